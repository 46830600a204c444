"""A histogram that takes a whole batch. The client's own takes two locks for each value, or 5% of a fast post."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike
from prometheus_client.core import HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString


class Histogram(Collector):
    """For the event loop alone, which also serves the metrics."""

    def __init__(self, name: str, meaning: str, bounds: Sequence[float], labels: Sequence[str]) -> None:
        self._name, self._meaning, self._bounds, self._labels = name, meaning, bounds, labels
        self._counts = defaultdict[tuple[str, ...], np.ndarray](lambda: np.zeros(len(bounds) + 1))
        self._sums = defaultdict[tuple[str, ...], float](float)
        if not labels:
            self.observe([])

    def observe(self, values: ArrayLike, *labels: str) -> None:
        array = np.asarray(values, float)
        self._counts[labels] += np.bincount(np.searchsorted(self._bounds, array), minlength=len(self._bounds) + 1)
        self._sums[labels] += float(array.sum())

    def collect(self) -> Iterator[Metric]:
        family = HistogramMetricFamily(self._name, self._meaning, labels=self._labels)
        bounds = [*map(floatToGoString, self._bounds), "+Inf"]
        for labels, counts in self._counts.items():
            family.add_metric(labels, list(zip(bounds, counts.cumsum().tolist(), strict=True)), self._sums[labels])
        yield family
