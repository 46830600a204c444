"""What the shipped bundles are for, on written posts about subjects that they never learned from."""

import numpy as np
import pytest

from deadpan import DeadpanError, Detector
from deadpan.classify.graph import Graph
from deadpan.training.data.written import written_posts

LANGUAGES = ["en", "es", "it"]


@pytest.fixture(scope="module")
def accurate():
    return Detector()


def flags(detector, lang, kind):
    posts = [post for post in written_posts("test", lang) if post.kind == kind and not post.context]
    return detector.score_many([post.text for post in posts], lang)


def inverted(some):
    return np.mean([flag.action == "invert" for flag in some])


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Great, cancelled again", "en"),
        ("I just love waiting on hold for two hours", "en"),
        ("tHe TrAiNs ArE aLwAyS oN tImE", "en"),
        ("Best service in town...NOT!", "en"),
        ("Genial, otra vez cancelado", "es"),
        ("Qué maravilla, tres horas esperando el autobús", "es-MX"),
        ("Terzo giorno senza internet e nessuno risponde. Complimenti", "it"),
        ("Che bello, un'altra ora di ritardo, grazie Trenitalia", "it"),
    ],
)
def test_plain_mock_praise_is_inverted_by_default(accurate, text, lang):
    flag = accurate.score(text, lang)
    assert (flag.action, flag.ironic) == ("invert", True)
    assert flag.weight < 0 < flag.mock_praise <= flag.irony


@pytest.mark.parametrize("lang", LANGUAGES)
@pytest.mark.parametrize(
    ("profile", "commercial", "least"), [("accurate", False, 0.35), ("fast", False, 0.05), ("accurate", True, 0.3)]
)
def test_mock_praise_is_told_from_praise_in_the_same_words(lang, profile, commercial, least):
    """The floors are under the figures in docs/models.md, and catch a broken bundle."""
    detector = Detector(profile, commercial=commercial)
    assert inverted(flags(detector, lang, "mock praise")) >= least
    assert inverted(flags(detector, lang, "praise")) <= (0.07 if commercial else 0.04)


def test_the_parent_decides_a_reply_that_could_be_either(accurate):
    news = ["We can't refund this order, and your case is now closed.", "Your full refund has been sent today."]
    bad, good = (accurate.score("Thanks a lot, that's really helpful", "en", context=parent) for parent in news)
    assert (bad.action, good.action) == ("invert", "keep")


@pytest.mark.parametrize("lang", LANGUAGES)
def test_a_discount_is_worth_making(accurate, lang):
    weights = [flag.weight for flag in flags(accurate, lang, "mock praise") if flag.action == "discount"]
    assert weights and max(weights) <= 0.61


def test_more_risk_inverts_more_and_moves_no_probability():
    low, usual, high = (flags(Detector("fast", invert_risk=risk), "en", "mock praise") for risk in (0.002, 0.01, 0.05))
    assert inverted(low) < inverted(usual) < inverted(high)
    assert all(a.weight >= b.weight >= c.weight for a, b, c in zip(low, usual, high, strict=True))
    assert [(flag.irony, flag.mock_praise) for flag in low] == [(flag.irony, flag.mock_praise) for flag in high]
    with pytest.raises(DeadpanError, match="invert_risk"):
        Detector(invert_risk=0.5)


def test_a_repeat_gets_the_same_flag_without_a_second_run(monkeypatch):
    detector, runs, run = Detector(), [], Graph._run
    second = detector._pipeline.classifier.routes["en"].bundle.graph("model.onnx")
    monkeypatch.setattr("deadpan.classify.graph.REMEMBERED_POSTS", 4)
    monkeypatch.setattr(Graph, "_run", lambda g, texts, c: runs.extend(texts * (g is second)) or run(g, texts, c))
    texts = [f"Great, cancelled again, and only {count} hours late" for count in range(12)]
    first, again = (detector.score_many(texts[:3] * 2, "en") for _ in range(2))
    assert (first, runs) == (again, texts[:3])
    detector.score_many(texts[3:], "en")
    assert detector.score(texts[0], "en") == first[0]
    assert runs == [*texts, texts[0]]  # By then it was forgotten.
