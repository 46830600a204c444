"""The tables that SCoMoDI learns from its training texts."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np
from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import CountVectorizer

from deadpan.classify.encodings.scomodi import Table, Text, meaning
from deadpan.training.papers.word_vectors import word_vectors
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Examples

SPARE_WORDS = 20_000
"""The bundle also keeps this many of a vector file's commonest words, for those that training never met."""
MOST_TOPICS = 50
DEFAULT_TOPICS = 10


def unigram_table(texts: Sequence[Text]) -> Table | None:
    """Smoothed inverse document frequencies."""
    frequencies = Counter(stem for text in texts for stem in dict.fromkeys(text.stems))
    weights = [1 + math.log((1 + len(texts)) / (1 + count)) for count in frequencies.values()]
    return Table(frequencies, weights) if frequencies else None


def topic_table(texts: Sequence[Text], train: Examples, seed: int) -> Table | None:
    """How likely each phrase is under each LDA topic. There are as many of those as the rows have topics."""
    counter = CountVectorizer(analyzer=lambda text: text.phrases, min_df=2, max_df=0.1)
    try:
        counts = counter.fit_transform(texts)
    except ValueError:  # No phrase is both repeated and rare enough to tell topics apart.
        return None
    topics = min(len(set(train.topics)), MOST_TOPICS)
    lda = LatentDirichletAllocation(topics if topics > 1 else DEFAULT_TOPICS, random_state=seed).fit(counts)
    return Table(counter.get_feature_names_out(), (lda.components_ / lda.components_.sum(axis=1, keepdims=True)).T)


def vector_table(texts: Sequence[Text], settings: FitSettings) -> Table | None:
    vectors = word_vectors((word for text in texts for word in text.words), settings, SPARE_WORDS)
    if not vectors:
        return None
    # Without centring, what all words share puts every cosine close to 1.
    values = np.stack(list(vectors.values()))
    return Table(vectors, values - values.mean(axis=0))


def vocabulary_table(texts: Sequence[Text], train: Examples, vectors: Table) -> Table:
    """The meaning of each topic's ironic vocabulary, for the topics with the most ironic rows."""
    words: dict[str | None, list[str]] = {}
    ironic = np.flatnonzero(train.irony > 0.5).tolist()
    for row in ironic:
        words.setdefault(train.topics[row], []).extend(texts[row].words)
    topics = Counter(train.topics[row] for row in ironic).most_common(MOST_TOPICS)
    return Table(map(str, range(len(topics))), [meaning(words[topic], vectors) for topic, _ in topics])
