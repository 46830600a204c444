import random

import numpy as np
import pytest

from deadpan.classify.encodings.ngrams import POSTS_PER_RUN, Ngrams, TableSums
from deadpan.training.graphs.ngram_table import count_features


@pytest.mark.parametrize("columns", [2, 4, 14])
def test_serving_adds_up_the_rows_that_training_counts(columns):
    chance = random.Random(0)
    words = ["GREAT", "¿Él", "così", "🙃", "#1", "late", "!", "x" * 40]
    texts = [" ".join(chance.choices(words, k=chance.randrange(30))) for _ in range(POSTS_PER_RUN + 10)]
    texts += ["", "🙃" * 1001]
    table = np.random.default_rng(0).integers(-127, 128, (1 << 10, columns), dtype=np.int8)
    table[:, -1] = 127

    runs = TableSums(Ngrams(10), table).encode(texts, [None] * len(texts))

    expected = count_features(texts, 10).astype(np.int64) @ table
    assert np.concatenate([run["sums"] for run in runs]).tolist() == expected.tolist()
