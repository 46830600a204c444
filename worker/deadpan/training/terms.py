"""What a new bundle learned from, and on what terms."""

from collections.abc import Iterator
from pathlib import Path

from deadpan.classify.bundle import Bundle
from deadpan.classify.manifest import Source
from deadpan.errors import DeadpanError
from deadpan.training.settings import DEFAULT_ENCODER, TrainSettings

_PERMISSIVE = {"apache-2.0", "mit", "bsd-2-clause", "bsd-3-clause", "cc0-1.0", "cc-by-4.0", "cc-by-sa-4.0"}


def sources_of(settings: TrainSettings, ancestors: list[Bundle]) -> list[Source]:
    """A bundle inherits the sources of those that it starts from or stands behind."""
    terms = settings.terms or ("said to allow commercial use" if settings.commercial else "not stated")
    sources = [Source(name="the files given to deadpan train", terms=terms, commercial=settings.commercial)]
    sources += _encoder(settings)
    return sources + [source for bundle in ancestors for source in bundle.manifest.sources]


def pretrained_source(name: str) -> Source:
    """With the licence on the model's own card."""
    from huggingface_hub import ModelCard

    folder = Path(name)
    try:
        licence = ModelCard.load(folder / "README.md" if folder.is_dir() else name).data.get("license")
    except (OSError, ValueError):
        licence = None
    shown = folder.resolve().name if folder.is_dir() else name
    return Source(name=shown, terms=str(licence or "not stated"), commercial=str(licence) in _PERMISSIVE)


def _encoder(settings: TrainSettings) -> Iterator[Source]:
    fresh_transformer = settings.architecture == "transformer" and not settings.start_from
    if name := settings.encoder or (DEFAULT_ENCODER if fresh_transformer else None):
        source = pretrained_source(name)
        if settings.commercial and not source.commercial:
            raise DeadpanError(f"--commercial refuses the encoder {name} (terms: {source.terms}); name another")
        yield source
