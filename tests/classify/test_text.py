"""What a model sees of a post, and whose words and markers count."""

import time

import pytest

from deadpan import Detector
from deadpan.classify.markers import find_marker
from deadpan.classify.text import prepare
from deadpan.records.post import MAX_TEXT_CHARACTERS


@pytest.fixture(scope="module")
def fast():
    return Detector("fast")


@pytest.mark.parametrize(
    "ending",
    [
        *("/s lol", "/s LMAO 😂", "/s hahaha", "/s jajaja", "/s ahahah", "/s :D", "/s xD", "/s ;-P", "/s <3", "/s -_-"),
        *(r"/s ¯\_(ツ)_/¯", "/s /lh", "/s /j /nm", "/s (obviously)", "/s, in case it wasn't clear", "#sarcasmo jeje"),
        *("/s\n\nEdit: typo", "/s\n\n**EDIT 2:** why the downvotes? " + "word " * 60, "/s\nEdito: errata"),
        *("#ironia\nModifica: refuso", "_/s_", "**/s**", "^(/s)", r"\/s", ">!/s!<", r"\[sarcasm\]", "/s &#x200B;"),
        *("/s [source](https://news.example/a_(b))", "/s ![gif](giphy|abc123)", "/s news.example/a/b...", "/s a.es"),
        *("/s :blob_tired:", "/s <a:sigh:123456789012>", "/s\n\n> It is a big improvement"),
        *("/s\nEdit typo", "/s ಠ_ಠ", "/s<br>", "/s via @ana", "/s /lighthearted", "/s r/trains", "Yeah no /s"),
        *("Oh no /s", "Of course not /s", "Claro que no /s", "Come no /s", "Late? No /s", 'So "fast" /s', "No. /s"),
    ],
)
def test_a_marker_still_closes_a_post(fast, ending):
    assert fast.score(f"The update is a big improvement {ending}", "en").action == "invert"


@pytest.mark.parametrize(
    ("text", "own"),
    [
        ("Really good headphones (no /s)", "Really good headphones"),
        ("The driver was lovely, not /s", "The driver was lovely"),
        ("Great write-up, and I say that without /s", "Great write-up, and I say that"),
        ("Great work, no need for a /s lol", "Great work lol"),
        ("Great work. This isn't /s", "Great work. This"),
        ("Great work, NO #sarcasm", "Great work"),
        ("Muy buen servicio (sin /s)", "Muy buen servicio"),
        ("Muy buen servicio, no es /s", "Muy buen servicio"),
        ("Servizio ottimo, senza /s", "Servizio ottimo"),
        ("Servizio ottimo (non è /s)", "Servizio ottimo"),
        ("&gt; Oh great, another delay.\n\nThey refunded me.", "They refunded me."),
        ("Well put:\r\n\r\n>Best railway ever /s\r\n> > Indeed", "Well put:"),
        ("> Best railway ever /s", ""),
        ("I loved it<blockquote>Sure<blockquote>Great</blockquote> /s</blockquote>", "I loved it"),
        ("I loved it <q>Great /s</q>", "I loved it"),
        ("[quote=ann]Great /s[/quote] I loved it", "I loved it"),
        ("I loved it. Odd review: “Wonderful service /s”", "I loved it. Odd review:"),
        ("I loved it, unlike 'it's wonderful /s'", "I loved it, unlike"),
        ('"Oh great, another delay, just what I needed" is unfair', "is unfair"),
        ("Mi hermana dijo «genial, otra vez tarde» pero llegó bien", "Mi hermana dijo pero llegó bien"),
        ("« Che bello, ancora ritardo », ha scritto lui. A me piace", ", ha scritto lui. A me piace"),
        ('"Wonderful service /s"', '"Wonderful service /s"'),
        ('He forgot the "/s"', 'He forgot the "/s"'),
    ],
)
def test_denied_markers_and_other_peoples_words_are_not_the_authors(text, own):
    assert prepare(text) == own
    assert find_marker(own) is None


@pytest.mark.parametrize(
    "text",
    [
        'What a "great" service, so "fast and friendly"',
        'They said "on time" and here we are',
        'Nothing says "we value your custom" like a locked door',
        'Delayed for "a mechanical issue with no update on departure time" again',
        '"Your call is very important to us, please hold" lol',
        "tHe TrAiNs ArE aLwAyS oN tImE",
        "'Cause I was just sitting there all day long doin' nothing",
        'My 5" phone is much better than their old and heavy 7" one',
        ">.< late again",
        ">50% of trains are late",
        "Trains > planes",
        "The /s is a Reddit habit",
    ],
)
def test_an_authors_own_words_stay_as_they_are(text):
    assert prepare(text) == text
    assert find_marker(text) is None


@pytest.mark.parametrize(
    ("text", "lang"),
    [
        ("Thanks, my order came and I adore it " + "❤️" * 5, "en"),
        ("My week " + "word " * 100, "en"),
        ("💗💓" * 100 + " Gracias, ya llegó mi pedido", "es"),
        ("Grazie, il pacco è arrivato " + ":heart_eyes: " * 9 + "<3 " * 20, "it"),
        ("ᴏʜ ᴡᴏɴᴅᴇʀꜰᴜʟ, ᴀɴᴏᴛʜᴇʀ ᴍᴏɴᴅᴀʏ ꜱᴛᴜᴄᴋ ɪɴ ᴛʀᴀꜰꜰɪᴄ", "en"),
        ("ǫᴜᴇ́ ʙɪᴇɴ, ᴏᴛʀᴀ ᴠᴇᴢ sɪɴ ʟᴜᴢ ᴇɴ ʟᴀ ᴏғɪᴄɪɴᴀ", "es"),
    ],
)
def test_decoration_does_not_hide_the_language(fast, text, lang):
    assert fast.score(text).lang == lang


@pytest.mark.parametrize(
    "unit",
    [
        *("\u0301\u0316", "\uff9e\u0334", "\u0f73", "\U0001d165\u0334", "@a-", "![", "](/("),
        *("[quote]", "<blockquote ", "> "),
        *("' a", '"a ', "/s ", "/s a", "#not ha", "a.", "\n ", "&amp;"),
    ],
)
def test_no_text_costs_quadratic_time(unit):
    text = f"é </ [/ ]( /s {unit * (MAX_TEXT_CHARACTERS // len(unit))}"
    started = time.process_time()
    find_marker(prepare(text))
    assert time.process_time() - started < 0.1
