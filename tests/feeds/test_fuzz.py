"""No record can stop the stream. FUZZ_EXAMPLES=20000 searches for longer."""

import copy
import json
import os
from itertools import cycle, islice

from hypothesis import given, settings
from hypothesis import strategies as st

from deadpan.errors import BadRecordError
from deadpan.feeds.decoding import decode_json
from deadpan.feeds.reader import Reader
from deadpan.feeds.settings import FeedSettings
from feeds.payloads import EVENTS, PAGES, SHAPES
from feeds.records import record

EXAMPLES = int(os.environ.get("FUZZ_EXAMPLES", "150"))
fuzz = settings(max_examples=EXAMPLES, derandomize=True, deadline=None, database=None)

SEEDS = [*(shape() for shape in SHAPES.values()), *PAGES.values(), *EVENTS.values()]
UNREAD = {"entities", "extended_entities", "user", "users", "source"}


def places(node, path=()):
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else ()
    for step, child in children:
        if step not in UNREAD:
            yield (*path, step)
            yield from places(child, (*path, step))


NAMES = sorted({path[-1] for seed in SEEDS for path in places(seed) if isinstance(path[-1], str)} | {"deadpan"})
pieces = [
    '"',
    "\\",
    "[",
    "]",
    "{",
    "}",
    "<p",
    ">",
    "&#",
    "9" * 50,
    "\ud83d",
    "\0",
    "t1",
    "update",
    "delete",
    "es-",
    "é",
]
texts = st.lists(st.sampled_from(pieces), max_size=6).map("".join)
names = st.sampled_from(NAMES) | texts
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | texts | st.sampled_from(SEEDS),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(names, inner, max_size=4),
    max_leaves=6,
)


@st.composite
def altered_documents(draw):
    document = copy.deepcopy(draw(st.sampled_from([seed for seed in SEEDS if seed])))
    *path, step = draw(st.sampled_from(list(places(document))))
    node = document
    for part in path:
        node = node[part]
    if draw(st.booleans()):
        del node[step]
        if isinstance(node, dict):
            node[draw(names)] = draw(values)
    else:
        node[step] = draw(values)
    return document


@st.composite
def altered_bytes(draw):
    value = json.dumps(draw(st.sampled_from(SEEDS))).encode()
    start = draw(st.integers(0, len(value)))
    return value[:start] + draw(st.binary(max_size=3)) + value[start + draw(st.integers(0, 3)) :]


@fuzz
@given((altered_documents() | values).map(lambda document: json.dumps(document).encode()) | altered_bytes())
def test_any_value_is_flagged_ignored_or_refused(pipeline, enriching, value):
    [outcome], [enriched] = pipeline.process([record(value)]), enriching.process([record(value)])
    assert outcome.kind == enriched.kind
    if outcome.kind == "flagged":
        assert [json.loads(one.value)["id"] for one in outcome.messages] == [flag.id for flag in enriched.flags] != []
        json.loads(enriched.messages[0].value.decode(errors="replace"))
    else:
        assert outcome.reason.isascii()


@fuzz
@given(altered_documents())
def test_skipping_unread_fields_never_changes_a_reading(document):
    def reading(value):
        try:
            return Reader(FeedSettings()).read(value)
        except BadRecordError:
            return None

    value = json.dumps(document).encode()
    assert reading(value) == reading(decode_json(value))


@fuzz
@given(st.lists(st.tuples(st.booleans(), texts), min_size=1, max_size=5), st.integers(62, 66))
def test_nesting_is_measured_exactly_whatever_the_strings_hold(pipeline, layers, levels):
    inner = 1
    for is_array, text in islice(cycle(layers), levels - 1):
        inner = [text, inner] if is_array else {text: inner}
    [outcome] = pipeline.process([record({"text": "a", "x": inner})])
    assert outcome.kind == ("bad" if levels > 64 else "flagged")
