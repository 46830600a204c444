"""Makes new posts from the corpora's, for the teachers to label.

A student learns only where it is shown the teacher's answer, and there are few Spanish and fewer Italian posts.
"""

import random
import re
from collections.abc import Sequence

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

from deadpan.classify.text import prepare
from deadpan.training.architectures.device import best_device, half_precision
from deadpan.training.architectures.token_table import TokenTable

_CLAUSE_END = re.compile(r"(?<=[.,!?:;])\s+")
_LONGEST_WORDS = 45
_MASK = "<mask>"


def recombine(texts: Sequence[str], count: int, draw: random.Random) -> list[str]:
    """Whole posts, their openings and endings, and the opening of one with the ending of another."""

    def cut() -> tuple[str, str]:
        clauses = _CLAUSE_END.split(draw.choice(texts))
        if len(clauses) == 1:
            return clauses[0].rstrip(".") + draw.choice(",."), clauses[0]
        place = draw.choice([1, draw.randrange(1, len(clauses))])
        return " ".join(clauses[:place]), " ".join(clauses[place:])

    def post() -> str:
        match draw.choices(["whole", "part", "joined"], [5, 2, 3])[0]:
            case "whole":
                return draw.choice(texts)
            case "part":
                return draw.choice(cut()).rstrip(",")
        # A short opening is often a bare verdict ("Great,"), and irony is its clash with what follows.
        return f"{min(cut()[0], cut()[0], key=len)} {cut()[1]}"

    def retyped(text: str) -> str:
        text = " ".join(text.split()[:_LONGEST_WORDS])
        return draw.choices([text, text.lower(), text.rstrip(".!")], [8, 1, 1])[0]

    return [retyped(post()) for _ in range(count)]


class Rewriter:
    """Replaces words with a masked language model's guesses, which brings in words that the corpora lack."""

    def __init__(self, encoder: str) -> None:
        self._device = best_device()
        self._model = AutoModelForMaskedLM.from_pretrained(encoder).to(self._device).eval()
        self._tokenizer = AutoTokenizer.from_pretrained(encoder).backend_tokenizer
        self._tokenizer.enable_truncation(96)
        self._pieces = [self._tokenizer.id_to_token(index) for index in range(self._tokenizer.get_vocab_size())]
        whole_words = [piece.startswith("▁") and len(piece) > 1 for piece in self._pieces]
        self._barred = ~torch.tensor(whole_words, device=self._device)

    @torch.no_grad()
    def rewrite(self, texts: Sequence[str], draw: random.Random) -> list[str]:
        masked = [_mask(text.replace(_MASK, ""), draw) for text in texts]
        ids = [encoding.ids for encoding in self._tokenizer.encode_batch_fast(masked)]
        table = TokenTable(ids, self._tokenizer.token_to_id("<pad>"), self._device)
        guesses: list[list[str]] = [[] for _ in texts]
        for batch in table.batches(np.arange(len(texts)), 1024):
            rows, tokens, mask = table.take(batch)
            gaps = tokens == self._tokenizer.token_to_id(_MASK)
            with half_precision(self._device):
                logits = self._model.lm_head(self._model.base_model(tokens, mask).last_hidden_state[gaps])
            best = logits.masked_fill(self._barred, -torch.inf).topk(40)
            chosen = best.indices.gather(1, torch.multinomial((best.values.float() / 1.3).softmax(dim=1), 1))
            for row, piece in zip(rows[gaps.nonzero()[:, 0]].tolist(), chosen.flatten().tolist(), strict=True):
                guesses[row].append(self._pieces[piece][1:])
        return [_fill(text, words) for text, words in zip(masked, guesses, strict=True)]


def _mask(text: str, draw: random.Random) -> str:
    """No two gaps touch, as each is filled without sight of the others."""
    share, words = draw.choice([0.0, 0.15, 0.3, 0.45]), text.split()
    for place, word in enumerate(words):
        if draw.random() < share and not (place and words[place - 1].startswith(_MASK)):
            words[place] = _MASK + word[len(word.rstrip('.,!?:;")')) :]
    return " ".join(words)


def _fill(text: str, words: Sequence[str]) -> str:
    parts = text.split(_MASK)
    return prepare("".join(part + word for part, word in zip(parts, [*words, ""], strict=False)))
