"""SCoMoDI's support vector machine, and the five-fold ablation that chooses its features."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.metrics import f1_score
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.model_selection import StratifiedKFold
from sklearn.svm import SVC
from tqdm import tqdm

FOLDS = 5
GAMMA = 0.01

Matrix = NDArray[np.float32]
Rows = NDArray[np.intp]
Parts = tuple[str, ...]


def machine(kernel: str) -> SVC:
    return SVC(C=5, kernel=kernel, gamma=GAMMA, class_weight="balanced")


@dataclass(frozen=True)
class _Fold:
    fitted: Rows
    held_out: Rows
    columns: Mapping[str, Matrix]


class Ablation:
    """Scores sets of features. Squared distances add up over features, so the unigrams' are computed only once."""

    def __init__(
        self,
        unigrams: csr_array | None,
        columns: Callable[[Rows], Mapping[str, Matrix]],
        ironic: NDArray[np.bool_],
        seed: int,
    ) -> None:
        """`columns` gives the other features of every row, having read the labels of only the rows that it is given."""
        self._ironic = ironic
        self._unigram_distances = 0 if unigrams is None else euclidean_distances(unigrams, squared=True)
        splits = StratifiedKFold(FOLDS, shuffle=True, random_state=seed).split(ironic, ironic)
        self._folds = [_Fold(fitted, held_out, columns(fitted)) for fitted, held_out in splits]
        self._margins: dict[Parts, NDArray[np.float64]] = {}

    def margins(self, parts: Parts) -> NDArray[np.float64]:
        """Each row's decision value from the machine that did not see it."""
        if parts not in self._margins:
            margins = np.empty(len(self._ironic))
            for fold in self._folds:
                distances = self._unigram_distances if "unigrams" in parts else 0
                if others := [fold.columns[part] for part in parts if part != "unigrams"]:
                    distances = distances + euclidean_distances(np.hstack(others), squared=True)
                kernel = np.exp(-GAMMA * np.take(distances, fold.fitted, axis=1))
                fitted = machine("precomputed").fit(kernel[fold.fitted], self._ironic[fold.fitted])
                margins[fold.held_out] = fitted.decision_function(kernel[fold.held_out])
            self._margins[parts] = margins
        return self._margins[parts]

    def macro_f1(self, parts: Parts) -> float:
        return float(f1_score(self._ironic, self.margins(parts) > 0, average="macro"))

    def eliminate(self, parts: Parts, candidates: Sequence[Parts]) -> Parts:
        """Drop the candidate whose absence helps most, again and again, until every one that is left helps."""
        while True:
            trials = [rest for candidate in candidates if (rest := without(parts, candidate)) not in ((), parts)]
            best = max(tqdm(trials, "ablation", disable=None, leave=False), key=self.macro_f1, default=parts)
            if self.macro_f1(best) <= self.macro_f1(parts):
                return parts
            parts = best


def without(parts: Parts, dropped: Parts) -> Parts:
    return tuple(part for part in parts if part not in dropped)
