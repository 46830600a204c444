"""`deadpan score --explain` gives each word the change that leaving it out really makes."""

import pytest

from deadpan.classify.classifier import Classifier


def scored(command, text, *arguments):
    return command("score", "--profile", "fast", "--text", text, *arguments).json


def test_each_effect_is_the_score_lost_without_that_word(command):
    words = ["Oh", "wonderful,", "another", "meeting", "today"]
    flag = scored(command, " ".join(words) + " https://example.org/a", "--explain")
    effects = [abs(part["effect"]) for part in flag["explanation"]]
    assert len(effects) >= 3
    assert effects == sorted(effects, reverse=True)
    for part in flag["explanation"]:
        rest = " ".join(word for word in words if word != part["word"])
        without = scored(command, rest, "--default-lang", "en")["irony"]
        assert part["effect"] == pytest.approx(flag["irony"] - without, abs=1e-4)


def test_the_deciding_word_of_the_longest_text_is_found_at_a_bounded_cost(command, monkeypatch):
    counts, score = [], Classifier.score
    monkeypatch.setattr(Classifier, "score", lambda self, posts: counts.append(len(posts)) or score(self, posts))
    flag = scored(command, "it is a day of work " * 1999 + "/s", "--explain", "--default-lang", "en")
    assert flag["explanation"][0]["word"] == "/s"
    assert 0 < sum(counts) <= 75


def test_a_skipped_post_has_no_words_and_a_lone_word_has_its_own(command):
    assert scored(command, "https://example.org/a", "--explain")["explanation"] == []
    (part,) = scored(command, "Obviously", "--explain", "--default-lang", "en")["explanation"]
    assert part["word"] == "Obviously"
    assert 0 < abs(part["effect"]) < 1
