"""The real command, with the fault that the variable FAULT names put into its pipeline."""

import os
import sys
import time

from deadpan.classify.classifier import Classifier
from deadpan.cli.main import main
from deadpan.pipeline import Pipeline

fault, _, argument = os.environ["FAULT"].partition("=")
real_begin, real_flag = Pipeline.begin, Classifier.flag


def begin(self, records):
    is_marked = any(argument.encode() in (record.value or b"") for record in records)
    if fault == "raise" and is_marked:
        raise ValueError(records[0].value)
    if fault == "hang" and is_marked:
        time.sleep(3600)
    return real_begin(self, records)


def flag(self, posts):
    if fault == "seconds-a-post":
        time.sleep(float(argument) * len(posts))
    return real_flag(self, posts)


Pipeline.begin, Classifier.flag = begin, flag
sys.exit(main())
