"""The options of `deadpan train`."""

from pathlib import Path
from typing import Annotated, Self

from pydantic import AfterValidator, Field, FilePath, StringConstraints, model_validator

from deadpan.files.columns import ColumnSettings, TextColumnSettings
from deadpan.records.tags import route_name
from deadpan.settings import POSITIONAL
from deadpan.training.settings import FitSettings

ESCALATED = 0.15


class TrainSettings(FitSettings, ColumnSettings):
    """Make a bundle from labelled JSON Lines, CSV, TSV or Excel files."""

    files: Annotated[tuple[Path, ...], POSITIONAL] = Field(min_length=1, description="The labelled files.")
    route: tuple[Annotated[str, AfterValidator(route_name)], ...] = Field(
        min_length=1, description="The routes that the bundle serves, such as de or es-AR."
    )
    out: Path = Field(description="The bundle's folder. A bundle that is already there is replaced.")
    dev: tuple[Path, ...] = Field((), description="Labelled files to choose on. Default: a fifth of the rows.")
    feed: tuple[Path, ...] = Field((), description="Samples of an ordinary feed, of which at most 1% is inverted.")
    sincere: tuple[Path, ...] = Field(
        (), description="Sincere posts, of which at most 1% is inverted. Default: the held-out sincere rows."
    )
    polarity: tuple[Path, ...] = Field(
        (), description="JSON Lines of posts with their literal and intended polarity, to fit the weights to."
    )
    distil: tuple[Path, ...] = Field((), description="JSON Lines of posts with a teacher's probabilities, to fit too.")
    behind: tuple[Path, ...] = Field((), description="Fast bundles that settle the clear cases before this model.")
    escalate: tuple[Annotated[str, StringConstraints(pattern=r"^([\w-]+=)?(0?\.\d+|1(\.0*)?)$")], ...] = Field(
        (), description=f"With --behind: the share of text that this model sees ({ESCALATED}), or ROUTE=SHARE."
    )
    traffic: tuple[Path, ...] = Field((), description="The posts of which --escalate is a share. Default: --feed.")
    about: FilePath | None = Field(None, description="Markdown for the card, such as the data's credits and terms.")

    @model_validator(mode="after")
    def _options_fit_the_architecture(self) -> Self:
        for option, architecture in (("start_from", "ngrams"), ("checkpoint", "transformer")):
            if getattr(self, option) and self.architecture != architecture:
                raise ValueError(f"--{option.replace('_', '-')} works only with --architecture {architecture}")
        if self.bootstrap and (self.checkpoint or self.distil):
            raise ValueError("--bootstrap cannot be used with --checkpoint or --distil")
        for name, _, _ in (share.rpartition("=") for share in self.escalate):
            if name and route_name(name) not in self.route:
                raise ValueError(f"--escalate names {name}, which is not a --route")
        return self

    def share_of(self, route: str) -> float:
        shares = {name and route_name(name): share for name, _, share in (s.rpartition("=") for s in self.escalate)}
        return float(shares.get(route) or shares.get("") or ESCALATED)

    def unlabelled(self) -> TextColumnSettings:
        """A sample shares its text column with the labelled files, and need have no other."""
        return TextColumnSettings.model_validate(self.model_dump(include={"text_column", "file_encoding"}))
