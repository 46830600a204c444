"""CSV and TSV, whatever separates their cells."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain, islice

from deadpan.errors import DeadpanError
from deadpan.files.formats import HEADER_SEARCH_ROWS, Grid, Likeness, header_rank
from deadpan.files.formats.streams import Input, open_input
from deadpan.records.post import MAX_RECORD_BYTES

SUFFIXES = frozenset({".csv", ".tsv", ".tab", ".txt"})

_SEPARATORS = ",;\t|"
_NO_SEPARATOR = "\udfff"  # `_lines` lets no surrogate through.
_UNDECODED = re.compile("[\ud800-\udfff]")
_QUOTED_CELL = re.compile(r'"(?:[^"]|"")*+"')


def delimited_grid(source: Input, likeness: Likeness | None) -> Grid:
    """From the header down, which is the row that `likeness` rates highest. With no `likeness`, there is no header."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    lines = _lines(source)
    top = list(islice(lines, HEADER_SEARCH_ROWS))
    if not top:
        return
    separators = "\t" if source.suffix == ".tsv" else _SEPARATORS
    start, separator, width = _by_header(top, likeness) if likeness else _by_widths(top, separators)
    if width == 1:
        separator = "\t" if source.suffix == ".tsv" else _NO_SEPARATOR
    first = top[start]

    def again() -> Iterator[str]:
        with open_input(source.path, source.encoding) as same:
            yield from islice(_lines(same), start, None)

    shows_quoting = '"' in first if likeness else all(map(_QUOTED_CELL.fullmatch, first.rstrip().split("\t")))
    quoted = separator != "\t" or shows_quoting or _quotes_are_syntax(again, width)
    reader = csv.reader(
        chain(top[start:], lines),
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=f"{separator} " in first if likeness else f'{separator} "' in first,
        strict=True,
    )
    number = start
    try:
        for number, cells in enumerate(reader, start + 1):
            yield number, cells
    except csv.Error as error:
        raise DeadpanError(
            f"{source}, row {number + 1}: a quoted cell does not close properly ({error}); "
            'put the whole cell in quotes and write each quote inside it as ""'
        ) from None


def _lines(source: Input) -> Iterator[str]:
    """With their endings."""
    with io.TextIOWrapper(source.stream, source.encoding, "surrogateescape", newline="") as file:
        number = 0
        try:
            while line := file.readline(MAX_RECORD_BYTES + 3):
                if not line.isascii() and _UNDECODED.search(line):
                    raise UnicodeError
                number += 1
                if len(line) > MAX_RECORD_BYTES + 2:
                    raise DeadpanError(f"{source}, row {number}: longer than the limit of 1 MiB; shorten or remove it")
                yield line.removeprefix("\ufeff") if number == 1 else line
        except UnicodeError:
            raise source.wrong_encoding(number + 1) from None


def _by_header(top: Sequence[str], likeness: Likeness) -> tuple[int, str, int]:
    """The header's place, its separator and its width."""
    splits = {separator: [_split(line, separator) for line in top] for separator in _SEPARATORS}
    start = max(range(len(top)), key=lambda row: max(header_rank(rows, row, likeness) for rows in splits.values()))
    separator = max(splits, key=lambda choice: (likeness(splits[choice][start]), len(splits[choice][start])))
    return start, separator, len(splits[separator][start])


def _by_widths(top: Sequence[str], separators: str) -> tuple[int, str, int]:
    """The same with no header: the separator is the one that gives most rows one width."""
    choices = [(0.5, 0, 1, ",")]
    for separator in separators:
        starts = (line[: MAX_RECORD_BYTES // len(top)] for line in top)
        rows = csv.reader(starts, delimiter=separator, quoting=csv.QUOTE_NONE if separator == "\t" else csv.QUOTE_ALL)
        widths = Counter(len(cells) for cells in rows if any(map(str.strip, cells)))
        for width, count in widths.most_common(1):
            # Posts are full of commas, so any other separator wins a tie.
            choices.append((count / widths.total() * (width > 1), 1 + (separator != ","), width, separator))
    _, _, width, separator = max(choices)
    return 0, separator, width


def _split(line: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    except csv.Error:
        return []


def _quotes_are_syntax(table: Callable[[], Iterator[str]], width: int) -> bool:
    """Whether a tab-separated table quotes its cells, as spreadsheets do, or holds them raw, as corpora do.

    Read the wrong way, a post that opens with a quote loses it, or swallows the rows below.
    """
    misfits, stray, escaped, needless, quoted_comma, bare_comma = 0, False, False, False, False, False
    for line in table():
        cells = line.rstrip("\r\n").split("\t")
        misfits += _misfit(cells, width)
        for cell in cells:
            if '"' not in cell:
                bare_comma |= "," in cell
            elif not _QUOTED_CELL.fullmatch(cell):
                stray = True
            elif '"' in cell[1:-1]:
                escaped = True
            elif "," in cell:
                quoted_comma = True
            else:
                needless |= cell != '""'
    if not stray:  # Excel also quotes every cell that holds a comma. No program quotes for no reason.
        return escaped or (quoted_comma and not bare_comma and not needless)
    # A stray quote is text, unless it opens a cell with a tab or line break, which shows in the rows' widths.
    try:
        when_quoted = sum(_misfit(cells, width) for cells in csv.reader(table(), delimiter="\t", strict=True))
    except csv.Error:
        return False
    return when_quoted < misfits or width == 1


def _misfit(cells: Sequence[str], width: int) -> bool:
    return len(cells) != width and any(map(str.strip, cells))
