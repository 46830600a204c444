"""The real command, with the fault that the variable FAULT names put into its pipeline."""

import os
import sys
import time

from deadpan.cli.main import main
from deadpan.pipeline import Pipeline, RegistryUnavailableError

fault, _, argument = os.environ["FAULT"].partition("=")
real_process = Pipeline.process


def process(self, records):
    is_marked = any(argument.encode() in (record.value or b"") for record in records)
    if fault == "raise" and is_marked:
        raise ValueError(records[0].value)
    if fault == "hang" and is_marked:
        time.sleep(3600)
    if fault == "seconds-a-post":
        time.sleep(float(argument) * len(records))
    if fault == "no-registry-until" and not os.access(argument, os.F_OK):
        raise RegistryUnavailableError("the registry does not answer")
    return real_process(self, records)


Pipeline.process = process
sys.exit(main())
