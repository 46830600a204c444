"""One ONNX graph with its input encoding."""

from collections.abc import Sequence
from hashlib import blake2b
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from deadpan.classify.encodings import load_encoding
from deadpan.classify.encodings.ngrams import Ngrams
from deadpan.classify.manifest import GraphSpec

REMEMBERED_POSTS = 30_000
"""A slow graph keeps its answers for between this many and twice as many posts, in about 12 MB. Retweets repeat."""


class Graph:
    def __init__(self, path: Path, spec: GraphSpec) -> None:
        options = onnxruntime.SessionOptions()
        # A worker is one core. More workers scale better than more threads.
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        options.enable_mem_pattern = False  # It plans memory for each input shape, and ours never repeat.
        options.log_severity_level = 4  # Failures are raised; they need not be printed too.
        self.spec = spec
        self._session = onnxruntime.InferenceSession(path, options, providers=["CPUExecutionProvider"])
        self._encoding = load_encoding(spec.encoding, path.parent, spec.encoding_options)
        if isinstance(self._encoding, Ngrams):
            self._encoding = self._encoding.for_graph(self._session)
        self._recent: dict[bytes, bytes] = {}
        self._older: dict[bytes, bytes] = {}

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None] | None = None) -> NDArray[np.float32]:
        """A row for each prepared text, and a column for each of `spec.outputs`."""
        if contexts is None or not self.spec.uses_context:
            contexts = [None] * len(texts)
        if self.spec.encoding == "ngrams":  # It answers about as fast as it could look an answer up.
            return self._run(texts, contexts)
        # By digest, so that no text is kept and a long one takes no more room.
        keys = [
            blake2b(f"{text}\0{context}".encode(), digest_size=16).digest()
            for text, context in zip(texts, contexts, strict=True)
        ]
        known = {key: answer for key in keys if (answer := self._recent.get(key) or self._older.get(key))}
        new = {key: row for row, key in enumerate(keys) if key not in known}
        answers = self._run([texts[row] for row in new.values()], [contexts[row] for row in new.values()])
        known.update(zip(new, map(np.ndarray.tobytes, answers), strict=True))
        for key, answer in known.items():
            if len(self._recent) >= REMEMBERED_POSTS:
                self._older, self._recent = self._recent, {}
            self._recent[key] = answer
        return (
            np.frombuffer(b"".join(map(known.__getitem__, keys)), np.float32).reshape(len(keys), -1)
            if keys
            else answers
        )

    def _run(self, texts: Sequence[str], contexts: Sequence[str | None]) -> NDArray[np.float32]:
        runs = [self._session.run(["logits"], inputs)[0] for inputs in self._encoding.encode(texts, contexts)]
        return np.concatenate(runs) if runs else np.empty((0, len(self.spec.outputs)), dtype=np.float32)
