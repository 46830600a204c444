import dataclasses

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan import Detector, adjust_polarity
from deadpan.classify import text as preparation

IRONIC = {
    "en": ["Great, cancelled again", "I just love waiting on hold for two hours"],
    "es": ["Genial, otra vez cancelado", "Qué maravilla, tres horas esperando el autobús"],
    "it": ["Che bello, un'altra ora di ritardo, grazie Trenitalia"],
}
PRAISE = {
    "en": ["Great service, thank you so much!", "I love this phone, the camera is amazing"],
    "es": ["Excelente servicio, muchas gracias", "Felicidades a todo el equipo por el gran trabajo"],
    "it": ["Servizio ottimo, grazie mille", "Complimenti a tutta la squadra per il grande lavoro"],
}
WORDS = sorted({word for texts in (*IRONIC.values(), *PRAISE.values()) for text in texts for word in text.split()})
words = st.sampled_from([*WORDS, "#fail", "🙃", "/s", "&amp;", "RT", "@ana:", "\ud83d", "\0", "\n"]) | st.text(
    max_size=4
)
texts = st.lists(words, max_size=12).map(" ".join)
posts = st.fixed_dictionaries({"id": st.just("1"), "text": texts, "lang": st.sampled_from([None, "en", "it", "es-MX"])})
quick = settings(max_examples=60, derandomize=True, deadline=None)


@pytest.fixture(scope="module", params=["fast", "accurate"])
def detector(request):
    return Detector(request.param)


@pytest.fixture(scope="module")
def fast():
    return Detector("fast")


@pytest.fixture(scope="module")
def balanced():
    return Detector("fast", "balanced")


@pytest.mark.parametrize("lang", PRAISE)
def test_praise_is_left_alone(detector, lang):
    assert {(flag.action, flag.ironic) for flag in detector.score_many(PRAISE[lang], lang)} == {("keep", False)}


@pytest.mark.parametrize("lang", IRONIC)
def test_plain_irony_loses_its_praise_by_default(lang):
    assert all(adjust_polarity(0.8, flag) < 0.8 for flag in Detector().score_many(IRONIC[lang], lang))


@quick
@given(st.lists(posts, max_size=8))
def test_a_flag_does_not_depend_on_its_batch(detector, batch):
    assert detector.score_many(batch) == [detector.score(post) for post in batch]


@quick
@given(
    posts, st.sampled_from(["{} https://t.co/a1", "{} www.example.org", "{} bit.ly/a1", "@ben_1 {}", "{} @b.c", "{} "])
)
def test_a_link_a_mention_or_a_space_changes_nothing(detector, post, form):
    assert detector.score(post | {"text": form.format(post["text"])}) == detector.score(post)


@quick
@given(posts)
def test_the_fields_of_a_flag_agree(fast, balanced, post):
    flag, other = fast.score(post), balanced.score(post)
    assert dataclasses.replace(other, ironic=flag.ironic, sarcastic=flag.sarcastic) == flag
    assert {"keep": flag.weight == 1, "discount": 0 <= flag.weight < 1, "invert": flag.weight < 0}[flag.action]
    assert bool(flag.ironic) == (flag.action != "keep")
    assert bool(flag.sarcastic) <= bool(flag.ironic) <= bool(other.ironic)
    assert (flag.sarcasm is None) == (flag.status == "skipped" or flag.lang == "es")
    assert (flag.sarcasm or 0) <= (flag.irony or 0)


@quick
@given(st.lists(words, min_size=1, max_size=12))
def test_skipping_the_middle_of_a_long_text_changes_nothing(parts):
    text = " ".join(parts * (4000 // len(" ".join([*parts, ""]))))
    whole = preparation._clean(text)
    assert preparation.prepare(text) == (preparation._ends(whole, whole) if len(whole) > 1001 else whole)


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Lovely work, thank you /s", "en"),
        ("Lovely work, thank you./S https://t.co/a1", "en"),
        ("Lovely work (/s)", "en"),
        ("I waited for 30 /s", "en"),
        ("Lovely work #Sarcasm #monday 🙃", "en"),
        ("Lovely work </sarcasm>", "en"),
        ("Lovely work #not", "en"),
        ("Excelente servicio #sarcasmo", "es"),
        ("Excelente servicio #Ironía", "es-MX"),
        ("Excelente servicio (nótese la ironía)", "es-CU"),
        ("Excelente servicio. Modo ironía off", "es-ES"),
        ("Servizio ottimo #ironia", "it"),
        ("Servizio ottimo #sarcasmo", "it"),
        ("Top /s", None),
    ],
)
def test_an_authors_closing_marker_inverts(fast, text, lang):
    flag = fast.score(text, lang)
    assert (flag.ironic, flag.action) == (True, "invert")


@pytest.mark.parametrize(
    "text",
    [
        "The wind reached 30 m/s",
        "The wind reached 30 m /s",
        "It downloads at 12 MB /s",
        "Bring your friend/s",
        "See https://example.org/s",
        "#sarcasm is hard to read, says the study",
        "I mean it, no #sarcasm",
        "Thank you, truly #nosarcasm",
        "Thank you, truly #notkidding",
        "Here I come, ready or #not",
        "Was that #sarcasm?",
    ],
)
def test_what_only_looks_like_a_marker_is_none(fast, text):
    assert fast.score(text, "en").irony < 1


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"lang": "ES_mx"}, ("es", "MX", "declared")),
        ({"lang": "es-Latn-CU", "country": "ES"}, ("es", "CU", "declared")),
        ({"lang": "es", "country": "mx"}, ("es", "MX", "declared")),
        ({"lang": "es-419", "country": "CU"}, ("es", "CU", "declared")),
        ({"lang": "es-AR", "country": "ES"}, ("es", None, "declared")),
        ({"lang": "en-GB"}, ("en", None, "declared")),
        ({"lang": "pt"}, ("pt", None, "declared")),
        ({"lang": "und", "country": "ES"}, ("es", "ES", "detected")),
        ({"lang": ""}, ("es", None, "detected")),
    ],
)
def test_the_route_comes_from_the_tag_then_the_country_then_the_text(fast, fields, expected):
    flag = fast.score({"text": "Mañana vamos todos a la playa con los niños"} | fields)
    assert (flag.lang, flag.variant, flag.lang_source) == expected
    assert flag.status == ("skipped" if flag.lang == "pt" else "scored")


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("I love you", "en"),
        ("Hola! Cómo estás ?", "es"),
        ("Grazie mille", "it"),
        ("Buongiorno a tutti #goodmorning #happy #love https://example.org/the-best-of-the-day", "it"),
        ("Não sei o que fazer hoje", "pt"),
        ("今日はいい天気ですね", None),
        ("😂😂", None),
    ],
)
def test_short_posts_links_and_hashtags_do_not_mislead_detection(fast, text, lang):
    assert fast.score(text).lang == lang


@pytest.mark.parametrize("text", ["", " \n", "https://example.org/a", "@ben", "\0", "\ud83d"])
def test_a_post_with_nothing_to_read_is_skipped(fast, text):
    flag = fast.score(text, "en")
    assert (flag.status, flag.reason, flag.irony, flag.action, flag.weight) == ("skipped", "no text", None, "keep", 1)


def test_only_positive_polarity_is_adjusted(fast):
    flag = fast.score("Lovely work /s", "en")
    for form in (flag, dataclasses.asdict(flag), flag.weight):
        assert [adjust_polarity(polarity, form) for polarity in (0.5, 0, -0.5)] == [0.5 * flag.weight, 0, -0.5]
