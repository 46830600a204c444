"""What to tell someone whose file is wrong as a whole, or whose text is in another field."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from deadpan.errors import BadRecordError, DeadpanError
from deadpan.feeds.decoding import decode_json
from deadpan.feeds.reading import NoTextError
from deadpan.files.columns import EACH_ITEM, quote
from deadpan.files.formats.streams import Input
from deadpan.records.post import MAX_RECORD_BYTES

TELLING_RECORDS = 10
"""So many failures in a row are no accident."""

_LISTED = 3
_SAMPLED_ITEMS = 20
_DEEPEST = 6
_WORD = re.compile(r"(?<!\S)[^\W\d_]{2,}")
_TEXT_NAME = re.compile(
    r"(?:text|body|message|comment|content|tweet|post|review|caption|sentence|texto|mensaje|comentario|testo|commento)$",
    re.IGNORECASE,
)


def is_text_name(name: str) -> bool:
    """Such as `body` or `review_text`."""
    return name.strip().isidentifier() and _TEXT_NAME.fullmatch(name.strip().rpartition("_")[2]) is not None


def likely_text(records: Iterable[Any]) -> list[str]:
    """The fields that hold the most words, best first."""
    weights: Counter[str] = Counter()
    for record in records:
        for path, text in _strings(record, "", 0):
            words = len(_WORD.findall(text, 0, 500))
            weights[path] += 3 * words if _TEXT_NAME.search(path) else max(words - 1, 0)
    ranked = weights.most_common(_LISTED)
    return [path for path, weight in ranked if weight * 4 > ranked[0][1]]


def suggestion(records: Iterable[Any]) -> str:
    likely = likely_text(records)
    return f" (likely {' or '.join(quote(path, 80) for path in likely)})" if likely else ""


def no_text(records: Sequence[Any], name: str) -> str:
    cause = "no `text` field and no known feed's shape" if name == "text" else f"no text at {quote(name)}"
    return f"{cause}; name the right field with --text-column{suggestion(records)}"


def whole_file_fault(
    source: Input, failures: Sequence[tuple[Any, BadRecordError]], name: str | None
) -> DeadpanError | None:
    """Given the first records, none of which could be read. None if each has a fault of its own.

    `name` is the text's column, or None if a topic's mapping says where the text is.
    """
    documents = []
    for record, _ in failures:
        with suppress(BadRecordError):
            documents.append(decode_json(record) if isinstance(record, bytes) else record)
    records = [item for one in documents for item in (one if isinstance(one, list) else [one])]
    objects = [record for record in records if isinstance(record, dict)]
    if not objects:
        return _not_json(source, failures)
    if len(objects) == 1 and _is_from_pandas(objects[0]):
        return DeadpanError(f'{source}: a layout of pandas that is not read; use to_json(orient="records", lines=True)')
    unmapped = [error for _, error in failures if isinstance(error, NoTextError)]
    is_table = not isinstance(failures[0][0], bytes)
    is_one_kind = is_table or (len(objects) > 1 and len({frozenset(one) for one in objects}) == 1)
    is_page = any(EACH_ITEM in path for path in likely_text(objects[:_SAMPLED_ITEMS])[:1])
    if unmapped and (is_one_kind or is_page or len(objects) >= TELLING_RECORDS):
        return DeadpanError(f"{source}: {no_text(objects[: 10 * _SAMPLED_ITEMS], name) if name else unmapped[0]}")
    if len(failures) >= TELLING_RECORDS:
        return DeadpanError(f"{source}: none of the first {len(failures):,} records can be read: {failures[0][1]}")
    return None


def _not_json(source: Input, failures: Sequence[tuple[Any, BadRecordError]]) -> DeadpanError:
    record, error = failures[0]
    if not isinstance(record, bytes):
        return DeadpanError(f"{source}: {error}")
    if len(record) > MAX_RECORD_BYTES:
        return DeadpanError(f"{source}: {error}; write one post to a line, or an array of posts")
    if b"\0" in record or "\ufffd" in record.decode(errors="replace"):
        return source.wrong_encoding(1)
    cause = str(error).partition(";")[0]
    return DeadpanError(
        f"{source}: {cause}; write one JSON object to a line, end the name of a table in .csv or .tsv, "
        "or for one text to a line, use --input-format text"
    )


def _is_from_pandas(document: dict[str, Any]) -> bool:
    """`to_json`'s split, index and columns, or `to_dict`'s list."""
    if "text" in document and all(isinstance(column, list) for column in document.values()):
        return True
    by_row = [document, *document.values()][:2]
    return document.keys() >= {"columns", "data"} or any(
        isinstance(one, dict) and one and all(map(str.isdecimal, one)) for one in by_row
    )


def _strings(node: Any, path: str, depth: int) -> Iterator[tuple[str, str]]:
    if isinstance(node, str):
        yield path, node
    elif isinstance(node, dict) and depth < _DEEPEST:
        for name, value in node.items():
            yield from _strings(value, f"{path}.{name}" if path else name, depth + 1)
    elif isinstance(node, list) and EACH_ITEM not in path:
        for item in node[:_SAMPLED_ITEMS]:
            if isinstance(item, dict):
                yield from _strings(item, path and f"{path}[]", depth)
