"""Which language a text is in."""

import re
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from deadpan.classify.bundle import GRAPH, Bundle, shipped
from deadpan.classify.markers import CUSTOM_EMOJI

OTHER = "other"
"""The detector's class for every language that it cannot name."""

LIKELY = 0.4
CONFIDENT = 0.95
CONFIDENT_CHARACTERS = 12  # A word or two is shared by many languages, however sure the model is.
DETECTED_CHARACTERS = 160

_HASHTAG = re.compile(r"#\w+")
_EMOJI = re.compile("[\u200d\u20e3\u2190-\u2bff\ufe0e\ufe0f\U0001f000-\U0001faff\U000e0020-\U000e007f]")
# Or a run of punctuation, such as "<3 <3 <3 <3 <3". One opening character for both lets the regex engine skip ahead.
_ASCII_EMOJI = re.compile(rf"[!-@](?:(?<=:){CUSTOM_EMOJI.removeprefix(':')}|[ -@]{{11,}})")
_LETTER = re.compile(r"[^\W\d_]")


def language_evidence(text: str) -> str:
    """The part of a prepared text that shows its language. Hashtags are often in another, so they count only alone."""
    # Emoji belong to no language, and a run of them would outvote the words.
    words = _ASCII_EMOJI.sub(" ", text if text.isascii() else _EMOJI.sub(" ", text))
    if words != text:
        text = " ".join(words.split())
    if "#" in text and _LETTER.search(plain := _HASHTAG.sub("", text)):
        text = " ".join(plain.split())
    if len(text) > DETECTED_CHARACTERS:
        # Only the start is read, so one word said over and over must not fill it.
        text = " ".join(word for word, _ in groupby(text[: 2 * DETECTED_CHARACTERS].split()))
    return text[:DETECTED_CHARACTERS] if _LETTER.search(text) else ""


class LanguageDetector:
    def __init__(self, commercial: bool) -> None:
        self._graph = Bundle.describe(shipped(commercial) / "language").graph(GRAPH)
        self.names = [None if name == OTHER else name for name in self._graph.spec.outputs]

    def detect(self, texts: Sequence[str]) -> list[tuple[str | None, bool]]:
        """For each prepared text: its language if one that has a name here is likely, and whether that is sure."""
        evidence = [language_evidence(text) for text in texts]
        logits = self._graph.logits(evidence)
        chances = 1 / np.exp(logits - logits.max(axis=1, keepdims=True)).sum(axis=1)
        return [
            (self.names[best], chance >= CONFIDENT and len(text) >= CONFIDENT_CHARACTERS)
            if text and chance >= LIKELY
            else (None, False)
            for text, best, chance in zip(evidence, logits.argmax(axis=1).tolist(), chances.tolist(), strict=True)
        ]
