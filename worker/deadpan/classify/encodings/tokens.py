"""Token ids from a Hugging Face `tokenizer.json`, which also holds the truncation rule."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from deadpan.classify.encodings import Inputs


class Tokens:
    def __init__(self, tokenizer: Tokenizer, context_characters: int = 0, ends: Sequence[int] = ()) -> None:
        """Of a long text, `ends` keeps so many first and last characters: mock praise is often the last clause."""
        self._tokenizer = tokenizer
        self._context_characters = context_characters
        self._ends = ends

    def ids(self, text: str, context: str | None) -> NDArray[np.int64]:
        if self._ends and len(text) > sum(self._ends):
            text = f"{text[: self._ends[0]]} {text[-self._ends[1] :].partition(' ')[2]}"
        pair = (context or "")[: self._context_characters] or None
        return np.array(self._tokenizer.encode(text, pair).ids, dtype=np.int64)

    def encode(self, texts: Sequence[str], contexts: Sequence[str | None]) -> Iterator[Inputs]:
        # One post a run. An int8 graph scales its activations over the whole run, so in a shared one
        # a post's score would depend on its neighbours. It also spares all padding.
        for text, context in zip(texts, contexts, strict=True):
            yield {"input_ids": self.ids(text, context)[None]}


def load(folder: Path, tokenizer: str, context_characters: int = 0, ends: Sequence[int] = ()) -> Tokens:
    return Tokens(Tokenizer.from_file(str(folder / tokenizer)), context_characters, ends)
