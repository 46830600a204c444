"""The rounds of self-bootstrapping, around models whose answers are scripted."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.special import logit

from deadpan.records.post import Post
from deadpan.training.papers import bootstrap
from deadpan.training.settings import FitSettings
from deadpan.tuning.examples import Example, Examples

POSITIVES = 100


def examples():
    ironic = [Example(Post(f"ironic {i}"), {"irony": 1, "sarcasm": i % 2}) for i in range(POSITIVES)]
    return Examples.of(ironic + [Example(Post(f"sincere {i}"), {"irony": 0}) for i in range(50)])


def model(sure, probability, mistakes=0):
    """Gives `probability` to the positives in `sure`, and more still to the first `mistakes` sincere rows."""

    def answer(text):
        kind, number = text.split()
        if kind == "sincere":
            return 0.999 if int(number) < mistakes else 0.1
        return probability if int(number) in sure else 0.6 - int(number) / 1000

    return SimpleNamespace(logits=lambda texts, contexts: logit([[answer(text)] for text in texts]))


@pytest.fixture
def rounds(monkeypatch):
    def run(*models):
        seen, waiting = [], iter(models)

        def fit(train, dev, settings):
            assert (train.irony == 0).sum() == 50
            assert np.isfinite(train.sarcasm).sum() == POSITIVES
            seen.append([int(text.split()[1]) for text in train.select(train.irony == 1).texts])
            return next(waiting)

        monkeypatch.setattr(bootstrap, "fit", fit)
        return models.index(bootstrap.bootstrap(examples(), examples(), FitSettings()).model), seen[1:]

    return run


def test_positives_accumulate_until_a_round_is_no_better(rounds):
    chosen, seen = rounds(
        model(range(20), 0.96),
        model(range(20, 30), 0.91, mistakes=5),
        model(range(30, 40), 0.91, mistakes=1),
        model(range(40, 50), 0.91, mistakes=3),
    )
    assert seen == [list(range(20)), list(range(30)), list(range(40))]
    assert chosen == 2


def test_rounds_end_when_none_is_added(rounds):
    assert rounds(model(range(20), 0.96), model(range(50), 0.89)) == (1, [list(range(20))])


def test_a_model_that_is_sure_of_nothing_starts_from_its_surest(rounds):
    _, seen = rounds(model(range(50, 65), 0.94), model([], 0))
    assert seen == [list(range(50, 65))]
