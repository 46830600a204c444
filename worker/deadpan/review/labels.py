"""The file of a person's labels. At every moment it holds only rows that `train`, `evaluate` and `calibrate` can read.

So an undone label is cut off its end, and a skipped post is noted in another file beside it.
"""

import fcntl
import hashlib
import os
from collections import Counter
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec

from deadpan.errors import DeadpanError
from deadpan.records.flag import Flag
from deadpan.records.post import Post
from deadpan.review.record import ReviewRecord

Label = Literal["mock_praise", "other_irony", "sincere_praise", "other", "skip"]
Opinion = Literal["mock_praise", "other_irony", "not_ironic"]
"""The model tells only these apart."""

_OPENING = b'{"text":"'


class _Row(msgspec.Struct, kw_only=True):
    text: str
    context: str | None = None
    lang: str | None = None
    id: str | int | None = None
    irony: int | bool
    praise: int | bool | None = None
    mock_praise: int | bool | None = None
    polarity: float | str | None = None
    reason: str | None = None
    stands_for: float = 1.0
    model: str | None = None
    model_said: Opinion | None = None

    @property
    def outcome(self) -> str:
        if self.model_said is None:
            return "unscored"
        truth = "mock_praise" if self.mock_praise else "other_irony" if self.irony else "not_ironic"
        return "right" if self.model_said == truth else "wrong"


class Entry(NamedTuple):
    """One line, as it was appended."""

    path: Path
    line: bytes
    digest: str
    outcome: str


def opinion(flag: Flag) -> Opinion | None:
    if flag.status != "scored":
        return None
    return "mock_praise" if flag.action == "invert" else "other_irony" if flag.ironic else "not_ironic"


def digest(post: Post | ReviewRecord | _Row) -> str:
    """The same words after the same parent need one label, whatever their id."""
    words = f"{len(post.text)} {post.text}{post.context or ''}"
    return hashlib.blake2b(words.encode(errors="replace"), digest_size=12).hexdigest()


class LabelFile:
    def __init__(self, path: Path) -> None:
        self.path, self._skipped = path, path.with_name(f"{path.name}.skipped")
        self.counts: Counter[str] = Counter()
        """Of `right`, `wrong`, `unscored` and `skipped`."""
        path.parent.mkdir(parents=True, exist_ok=True)
        self._lock = path.open("ab")
        try:
            fcntl.flock(self._lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            self.close()
            raise DeadpanError(f"another review is writing to {path}; give this one its own --labels") from None
        self._done = set(self._skipped.read_text(encoding="utf-8").split()) if self._skipped.exists() else set()
        self.counts["skipped"] = len(self._done)
        self._read()

    def __contains__(self, post: object) -> bool:
        return isinstance(post, Post | ReviewRecord) and digest(post) in self._done

    def __len__(self) -> int:
        return self.counts.total() - self.counts["skipped"]

    def add(self, record: ReviewRecord, label: Label) -> Entry:
        """It is on disk when this returns."""
        key = digest(record)
        if label == "skip":
            entry = Entry(self._skipped, f"{key}\n".encode(), key, "skipped")
        else:
            row = _row(record, label)
            entry = Entry(self.path, msgspec.json.encode(row) + b"\n", key, row.outcome)
        _append(entry.path, entry.line)
        self._done.add(key)
        self.counts[entry.outcome] += 1
        return entry

    def undo(self, entry: Entry) -> None:
        with entry.path.open("r+b") as file:
            start = file.seek(max(0, entry.path.stat().st_size - len(entry.line)))
            if file.read() != entry.line:
                raise DeadpanError(f"{entry.path} was changed by something else; take the label out of it yourself")
            file.truncate(start)
            os.fsync(file.fileno())
        self._done.discard(entry.digest)
        self.counts[entry.outcome] -= 1

    def close(self) -> None:
        self._lock.close()

    def _read(self) -> None:
        with self.path.open("r+b") as file:
            for number, line in enumerate(file, 1):
                if line.isspace():
                    continue
                try:
                    row = msgspec.json.decode(line, type=_Row)
                except (msgspec.DecodeError, UnicodeError) as error:
                    is_cut_short = not line.endswith(b"\n") and not isinstance(error, msgspec.ValidationError)
                    if not (is_cut_short and line.startswith(_OPENING[: len(line)])):
                        self.close()
                        raise DeadpanError(
                            f"{self.path}, line {number} is not a label; mend it, or name another --labels"
                        ) from None
                    file.truncate(file.tell() - len(line))  # The power failed before this label was confirmed.
                else:
                    self._done.add(digest(row))
                    self.counts[row.outcome] += 1


def _row(record: ReviewRecord, label: Label) -> _Row:
    return _Row(
        text=record.text,
        context=record.context,
        lang=record.post.lang,
        id=record.flag.id or None,
        irony=int(label in ("mock_praise", "other_irony")),
        praise=int(label == "sincere_praise"),
        mock_praise=int(label == "mock_praise"),
        polarity=record.polarity,
        reason=record.reason,
        stands_for=record.stands_for,
        model=record.flag.model,
        model_said=opinion(record.flag),
    )


def _append(path: Path, line: bytes) -> None:
    """By name each time, since an editor may have replaced the file. A full disk leaves no part of the line."""
    with path.open("a+b", buffering=0) as file:
        size = file.seek(0, os.SEEK_END)
        if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
            line = b"\n" + line
        try:
            while line:
                line = line[file.write(line) :]
            os.fsync(file.fileno())
        except OSError:
            file.truncate(size)
            raise
