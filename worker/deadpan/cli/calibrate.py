"""`deadpan calibrate`."""

from pathlib import Path
from typing import Self

from pydantic import Field, model_validator

from deadpan.evaluation.samples import SampleSettings, read_sample
from deadpan.settings import Unused


class Options(SampleSettings):
    """Fit bundles' thresholds to a sample of your own feed, and write the bundles that have them.

    Without --precision or --flag-rate it only tightens them, as far as the sample shows that it must.
    """

    out: Path = Field(description="The folder for the calibrated bundles, to serve with --models.")
    precision: float | None = Field(None, gt=0, lt=1, description="The share of flags to be right. Needs labels.")
    flag_rate: float | None = Field(None, gt=0, lt=1, description="The share of posts to flag.")

    @model_validator(mode="after")
    def _one_aim(self) -> Self:
        if self.precision and self.flag_rate:
            raise ValueError("give --precision or --flag-rate, not both")
        return self

    def unused(self) -> Unused:
        yield from super().unused()
        yield ("sensitivity", "invert_risk"), "here, as it is applied when the bundles are served"
        yield ("polarity_field", "polarity_scale", "id_column"), "to thresholds"


def main(options: Options) -> int:
    from deadpan.classify.classifier import Classifier
    from deadpan.tuning.aims import Aim
    from deadpan.tuning.recalibration import recalibrate

    classifier = Classifier(options)
    rows = read_sample(options, classifier, "optional")
    print(recalibrate(classifier, rows, Aim(options.precision, options.flag_rate), options.out))
    print(f"\nServe them with --models {options.out}.")
    return 0
