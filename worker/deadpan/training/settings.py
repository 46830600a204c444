"""The options that architectures read."""

from typing import Literal

from pydantic import Field, PositiveInt

from deadpan.settings import Settings


class FitSettings(Settings):
    architecture: Literal["ngrams", "transformer", "courier", "aspie96", "scomodi"] = Field(
        "ngrams", description="ngrams, transformer, courier, aspie96 or scomodi."
    )
    seed: int = Field(0, ge=0, description="The same seed, data and machine give the same bundle.")
    epochs: PositiveInt | None = Field(None, description="Passes over the data. Default: the architecture's own.")
    encoder: str | None = Field(None, description="A pretrained encoder: a Hugging Face name or a folder.")
    bootstrap: bool = Field(False, description="Self-bootstrap: retrain on the surest positives, for precision.")
