"""One ONNX graph with its input encoding."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from deadpan.classify.encodings import load_encoding
from deadpan.classify.manifest import GraphSpec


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

    def logits(self, texts: Sequence[str], contexts: Sequence[str | None] | None = None) -> NDArray[np.float32]:
        """A row for each prepared text, and a column for each of `spec.outputs`."""
        if contexts is None or not self.spec.uses_context:
            contexts = [None] * len(texts)
        runs = [self._session.run(["logits"], inputs)[0] for inputs in self._encoding.encode(texts, contexts)]
        return np.concatenate(runs) if runs else np.empty((0, len(self.spec.outputs)), dtype=np.float32)
