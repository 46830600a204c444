"""Pretrained vectors for words: from the user's file, or else from an encoder's input embeddings."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from deadpan.errors import DeadpanError, first_line
from deadpan.training.settings import FitSettings

Vectors = dict[str, NDArray[np.float32]]


def word_vectors(words: Iterable[str], settings: FitSettings, spare: int = 0) -> Vectors:
    """Vectors for those of the lower-case `words` that have one, and for the first `spare` words of a file."""
    if settings.word_vectors:
        return _from_file(settings.word_vectors, set(words), spare)
    return _from_encoder(settings.encoder, sorted(set(words))) if settings.encoder else {}


def _from_file(path: Path, wanted: set[str], spare: int) -> Vectors:
    vectors: Vectors = {}
    width = 0
    way_out = "give uncompressed word2vec or GloVe text in UTF-8: a word and its numbers on each line"
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                word, _, numbers = line.strip().replace("\t", " ").partition(" ")
                is_header = number == 1 and word.isdigit() and numbers.isdigit()
                word = word.lower()
                # These files list the commonest words first, so the first spelling of a word is the one to keep.
                if is_header or not word or word in vectors or (width and word not in wanted and number > spare):
                    continue
                try:
                    vector = np.array(numbers.split(), dtype=np.float32)
                except ValueError:
                    raise DeadpanError(f"{path}, line {number}: a value is not a number; {way_out}") from None
                width = width or len(vector)
                if not 0 < len(vector) == width or not np.isfinite(vector).all():
                    raise DeadpanError(f"{path}, line {number}: expected {width or 'some'} finite numbers; {way_out}")
                vectors[word] = vector
    except (OSError, UnicodeDecodeError) as error:
        raise DeadpanError(f"cannot read {path}: {error}; {way_out}") from None
    if wanted.isdisjoint(vectors):
        raise DeadpanError(f"{path} has none of the training texts' words; give vectors for their language")
    return vectors


def _from_encoder(name: str, words: list[str]) -> Vectors:
    from transformers import AutoModel, AutoTokenizer, logging

    logging.set_verbosity_error()  # It would report on layers that are not used here.
    try:
        tokenizer = AutoTokenizer.from_pretrained(name)
        table = AutoModel.from_pretrained(name).get_input_embeddings().weight.detach().float().numpy()
    except (OSError, ValueError) as error:
        cause = first_line(error)
        raise DeadpanError(f"cannot load the encoder {name}: {cause}; give a Hugging Face name or a folder") from None
    # After a space, byte-level tokenizers give the pieces that a word has inside a sentence.
    pieces = tokenizer([f" {word}" for word in words], add_special_tokens=False)["input_ids"] if words else []
    return {word: table[ids].mean(axis=0) for word, ids in zip(words, pieces, strict=True) if ids}
