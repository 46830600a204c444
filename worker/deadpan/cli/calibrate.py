"""`deadpan calibrate`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from deadpan.evaluation.samples import SampleSettings, direct


class Options(SampleSettings):
    """Fit the cautious thresholds to a sample of your own feed, and write the bundles that have them."""

    out: Path = Field(description="The folder for the calibrated bundles, to serve with --models.")
    precision: float | None = Field(None, gt=0, lt=1, description="The share of flags to be right. Needs labels.")
    flag_rate: float | None = Field(None, gt=0, lt=1, description="The share of posts to flag. Default: 0.05.")

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if self.precision and self.flag_rate:
            raise ValueError("give --precision or --flag-rate, not both")
        return self


def main(options: Options) -> int:
    from deadpan.classify.classifier import Classifier
    from deadpan.files.tables import read_rows
    from deadpan.tuning.recalibration import Aim, recalibrate

    rows = list(read_rows(options.files, options, "optional"))
    classifier = Classifier(options)
    direct(rows, classifier, options)
    print(recalibrate(classifier, rows, Aim(options.precision, options.flag_rate), options.out))
    print(f"\nServe them with --models {options.out}.")
    return 0
