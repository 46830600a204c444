"""The options that architectures read."""

from pathlib import Path
from typing import Literal

from pydantic import Field, FilePath, PositiveFloat, PositiveInt

from deadpan.settings import Settings

PAPERS = ("courier", "aspie96", "scomodi")


class FitSettings(Settings):
    architecture: Literal["ngrams", "transformer", "courier", "aspie96", "scomodi"] = Field(
        "ngrams", description="ngrams, transformer, courier, aspie96 or scomodi."
    )
    seed: int = Field(0, ge=0, description="The same seed, data and machine give the same bundle.")
    epochs: PositiveInt | None = Field(None, description="Passes over the data. Default: the architecture's own.")
    encoder: str | None = Field(None, description="A pretrained encoder: a Hugging Face name or a folder.")
    batch_size: PositiveInt | None = Field(None, description="Rows a step, for the neural networks.")
    learning_rate: PositiveFloat | None = Field(None, description="The peak rate, for the neural networks.")
    checkpoint: Path | None = Field(
        None, description="transformer: saves the fine-tuned weights here, or if the file exists, takes them from it."
    )
    start_from: Path | None = Field(
        None, description="ngrams: a bundle to adapt, which suits a few hundred labels. A folder, or a name: en-fast."
    )
    bootstrap: bool = Field(False, description="Self-bootstrap: retrain on the surest positives, for precision.")
    word_vectors: FilePath | None = Field(
        None, description="courier and scomodi: word vectors as word2vec or GloVe text. --encoder can stand in."
    )
    emotion_lexicons: tuple[FilePath, ...] = Field(
        (), description="scomodi: files of words and their emotions, laid out as SEL or NRC EmoLex."
    )
    affect_lexicon: FilePath | None = Field(
        None, description="scomodi: a dictionary of affect, with pleasantness and imagery columns."
    )
    abusive_lexicons: tuple[FilePath, ...] = Field(
        (), description="scomodi: lists of abusive words, one a line or laid out as HurtLex."
    )
