"""Token ids from a Hugging Face `tokenizer.json`, which also holds the truncation rule."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from deadpan.classify.encodings import Inputs


class Tokens:
    def __init__(self, tokenizer: Tokenizer, context_characters: int = 0) -> None:
        self._tokenizer = tokenizer
        self._context_characters = context_characters

    def ids(self, text: str, context: str | None) -> list[int]:
        ids: list[int] = self._tokenizer.encode(*self._pair(text, context)).ids
        return ids

    def ids_in_parallel(self, texts: Sequence[str], contexts: Sequence[str | None]) -> list[list[int]]:
        pairs = (self._pair(text, context) for text, context in zip(texts, contexts, strict=True))
        encoded = self._tokenizer.encode_batch_fast([pair if pair[1] else pair[0] for pair in pairs])
        return [encoding.ids for encoding in encoded]

    def _pair(self, text: str, context: str | None) -> tuple[str, str | None]:
        return text, (context or "")[: self._context_characters] or None

    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        # One post a run. An int8 graph scales its activations over the whole run, so in a shared one
        # a post's score would depend on its neighbours. It also spares all padding.
        for text, context in zip(texts, contexts, strict=True):
            yield {"input_ids": np.array([self.ids(text, context)], dtype=np.int64)}


def load(folder: Path, tokenizer: str, context_characters: int = 0) -> Tokens:
    return Tokens(Tokenizer.from_file(str(folder / tokenizer)), context_characters)
