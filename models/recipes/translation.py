"""Word-for-word translation, by likeness in a multilingual encoder.

The result is poor prose, but it carries words and their order, which is all that a fast model reads. It lends
Spanish and Italian the everyday irony that only the English corpora have, and lends Italian Spanish's everyday posts.
"""

import re
from collections import Counter
from collections.abc import Sequence

import torch

from deadpan.training.architectures.word_network import pretrained_vectors

WORDS = 14_000
_WORD = re.compile(r"[^\W\d_]+(?:'[a-z]{1,2}\b)?")


class Lexicon:
    """A language's commonest words, with their vectors."""

    def __init__(self, texts: Sequence[str], encoder: str) -> None:
        common = Counter(_WORD.findall(" ".join(texts).lower())).most_common(WORDS)
        self.words = [word for word, _ in common]
        counts = torch.tensor([float(count) for _, count in common])
        self.log_shares = (counts / counts.sum()).log()
        # The encoder's output is aligned across languages. Its input would match words by their spelling.
        self.vectors = torch.nn.functional.normalize(pretrained_vectors(self.words, encoder).chunk(2, dim=1)[1])


def dictionary(source: Lexicon, target: Lexicon) -> dict[str, list[str]]:
    """Each word's nearest few. Words that are near to everything, or far rarer or commoner, are marked down."""
    likeness = source.vectors @ target.vectors.T
    likeness -= likeness.topk(10, dim=0).values.mean(dim=0) / 2
    likeness -= 0.05 * (source.log_shares[:, None] - target.log_shares).abs()
    # A word that the target's posts only quote from the source's language would otherwise translate as itself.
    shares = dict(zip(source.words, source.log_shares.tolist(), strict=True))
    foreign = torch.tensor([shares.get(word, -99) for word in target.words]) > target.log_shares + 2
    likeness[:, foreign] = -1
    best = likeness.topk(3, dim=1)
    close = best.values >= best.values[:, :1] - 0.03
    return {
        word: [target.words[index] for index, near in zip(indices, flags, strict=True) if near]
        for word, indices, flags in zip(source.words, best.indices.tolist(), close.tolist(), strict=True)
    }


def translate(text: str, words: dict[str, list[str]]) -> str:
    def translated(match: re.Match[str]) -> str:
        written, choices = match[0], words.get(match[0].lower())
        if not choices:
            return written
        word = choices[len(text) % len(choices)]
        if len(written) == 1 or written.islower():
            return word
        return word.upper() if written.isupper() else word.capitalize()

    return _WORD.sub(translated, text)
