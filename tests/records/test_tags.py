"""Languages and countries by name."""

import subprocess
import sys

import pytest

from deadpan import Detector


@pytest.fixture(scope="module")
def fast():
    return Detector("fast")


@pytest.mark.parametrize(
    ("lang", "country", "expected"),
    [
        ("Spanish", "Mexico", ("es", "MX", "declared")),
        (" español ", "ESPAÑA", ("es", "ES", "declared")),
        ("espanol", "CUB", ("es", "CU", "declared")),
        ("spa", "484", ("es", "MX", "declared")),
        ("spagnolo", "Messico", ("es", "MX", "declared")),
        ("Spanish (Cuba)", "Spain", ("es", "CU", "declared")),
        ("Mexican Spanish", None, ("es", "MX", "declared")),
        ("Spanish", "Atlantis", ("es", None, "declared")),
        ("Italian", "Italy", ("it", None, "declared")),
        ("Deutsch", None, ("de", None, "declared")),
        ("Unknown", "México", ("es", "MX", "detected")),
        ("Unknown language", None, ("es", None, "detected")),
    ],
)
def test_a_name_is_as_good_as_a_code(fast, lang, country, expected):
    flag = fast.score("Mañana vamos todos a la playa con los niños", lang, country=country)
    assert (flag.lang, flag.variant, flag.lang_source) == expected


def test_ordinary_codes_load_no_tables():
    program = "from deadpan.records.tags import *; parse_tag('es-MX'), parse_tag('und'), parse_country('mx')"
    subprocess.run([sys.executable, "-c", f"{program}; import sys; assert 'babel' not in sys.modules"], check=True)
