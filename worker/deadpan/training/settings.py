"""The options of `deadpan train`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, Field, FilePath, PositiveFloat, PositiveInt, StringConstraints, model_validator

from deadpan.classify.manifest import GraphSpec
from deadpan.files.columns import ColumnSettings, TextColumnSettings
from deadpan.records.tags import route_name
from deadpan.settings import POSITIONAL, Settings, Unused

PAPERS = ("courier", "aspie96", "scomodi")
DEFAULT_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
ESCALATED = 0.15

_LEXICONS = ("emotion_lexicons", "affect_lexicon", "abusive_lexicons")
_NETWORK = ("epochs", "batch_size", "learning_rate")
_READ_BY = {
    "ngrams": ("encoder",),
    "transformer": ("encoder", "checkpoint", *_NETWORK),
    "courier": ("encoder", "word_vectors", *_NETWORK),
    "aspie96": _NETWORK,
    "scomodi": ("encoder", "word_vectors", *_LEXICONS),
}


class FitSettings(Settings, title="fitting"):
    """Those that architectures read."""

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
        None, description="A bundle to adapt to a few hundred labels: a folder, or a name such as accurate or en-fast."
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


class ThresholdSettings(Settings, title="thresholds"):
    dev: tuple[Path, ...] = Field((), description="Labelled files to choose on. Default: a fifth of the rows.")
    feed: tuple[Path, ...] = Field((), description="Samples of an ordinary feed, of which at most 1% is inverted.")
    sincere: tuple[Path, ...] = Field(
        (), description="Sincere posts, of which at most 1% is inverted. Default: the held-out sincere rows."
    )
    polarity: tuple[Path, ...] = Field(
        (), description="JSON Lines of posts with their literal and intended polarity, to fit the weights to."
    )


class CascadeSettings(Settings, title="cascade"):
    behind: tuple[Path, ...] = Field((), description="Fast bundles that settle the clear cases before this model.")
    escalate: tuple[Annotated[str, StringConstraints(pattern=r"^([\w-]+=)?(0?\.\d+|1(\.0*)?)$")], ...] = Field(
        (), description=f"With --behind: the share of text that this model sees ({ESCALATED}), or ROUTE=SHARE."
    )
    traffic: tuple[Path, ...] = Field((), description="The posts of which --escalate is a share. Default: --feed.")


class TermsSettings(Settings, title="terms"):
    terms: str | None = Field(None, description="The terms of your files, for the manifest: a licence, or our own.")
    commercial: bool = Field(
        False, description="Your files allow commercial use. Takes the commercial bundles, and refuses other terms."
    )
    about: FilePath | None = Field(None, description="Markdown for the card, such as the data's credits.")


class TrainSettings(TermsSettings, CascadeSettings, ThresholdSettings, FitSettings, ColumnSettings):
    """Make a bundle from labelled JSON Lines, CSV, TSV or Excel files."""

    files: Annotated[tuple[Path, ...], POSITIONAL] = Field(min_length=1, description="The labelled files.")
    route: tuple[Annotated[str, AfterValidator(route_name)], ...] = Field(
        min_length=1, description="The routes that the bundle serves, such as de or es-AR."
    )
    out: Path = Field(description="The bundle's folder. A bundle that is already there is replaced.")
    distil: tuple[Path, ...] = Field((), description="JSON Lines of posts with a teacher's probabilities, to fit too.")

    @model_validator(mode="after")
    def _options_agree(self) -> Self:
        if self.bootstrap and (self.checkpoint or self.distil):
            raise ValueError("--bootstrap cannot be used with --checkpoint or --distil")
        for name, _, _ in (share.rpartition("=") for share in self.escalate):
            if name and route_name(name) not in self.route:
                raise ValueError(f"--escalate names {name}, which is not a --route")
        return self

    def unused(self) -> Unused:
        yield from self.unused_for([*self.files, *self.dev, *self.feed, *self.sincere, *self.traffic])
        if self.start_from:
            from deadpan.classify.bundle import name_bundle  # It imports onnxruntime, which --help does without.

            yield ("encoder", "checkpoint", "bootstrap", "behind", "word_vectors", *_LEXICONS), "with --start-from"
            inherited = name_bundle(self.start_from, self.commercial).manifest.architecture
            beside = f"with --start-from {self.start_from}, which is {inherited}"
            yield (_NETWORK if inherited == "ngrams" else ()), beside
            yield (["architecture"] if inherited != self.architecture else ()), beside
        else:
            read = _READ_BY[self.architecture] + (_NETWORK if self.architecture == "ngrams" and self.encoder else ())
            yield sorted(set().union(*_READ_BY.values()) - set(read)), f"with --architecture {self.architecture}"
        if not self.behind:
            yield ("escalate", "traffic"), "without --behind"

    def served_routes(self, known: Iterable[str]) -> list[str]:
        """Those named, and every known variant of a language that is named bare."""
        return list(dict.fromkeys([*self.route, *(name for name in known if name.partition("-")[0] in self.route)]))

    def for_graph(self, spec: GraphSpec) -> Self:
        """For adapting one of a bundle's graphs. The options for networks are the transformer's."""
        if spec.encoding == "ngrams":
            return self.model_copy(update={"architecture": "ngrams", **dict.fromkeys(_NETWORK)})
        return self.model_copy(update={"architecture": "transformer"})

    def share_of(self, route: str) -> float:
        shares = {name and route_name(name): share for name, _, share in (s.rpartition("=") for s in self.escalate)}
        return float(shares.get(route) or shares.get("") or ESCALATED)

    def unlabelled(self) -> TextColumnSettings:
        """A sample shares its text column with the labelled files, and need have no other."""
        return TextColumnSettings.model_validate(
            self.model_dump(include={"text_column", "file_encoding", "feeds", "topic"})
        )
