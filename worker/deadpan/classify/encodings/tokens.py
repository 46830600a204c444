"""Token ids from a Hugging Face `tokenizer.json`, which also holds the truncation rule."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from deadpan.classify.encodings import Inputs


class Tokens:
    def __init__(self, tokenizer: Tokenizer) -> None:
        self._tokenizer = tokenizer

    def ids(self, text: str, context: str | None) -> list[int]:
        ids: list[int] = self._tokenizer.encode(text, context or None).ids
        return ids

    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        # One post a run. An int8 graph scales its activations over the whole run, so in a shared one
        # a post's score would depend on its neighbours. It also spares all padding.
        for text, context in zip(texts, contexts, strict=True):
            yield {"input_ids": np.array([self.ids(text, context)], dtype=np.int64)}


def load(folder: Path, tokenizer: str) -> Tokens:
    return Tokens(Tokenizer.from_file(str(folder / tokenizer)))
