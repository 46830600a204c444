"""A file or standard input as a stream of bytes, decompressed as it is read."""

import bz2
import codecs
import gzip
import io
import lzma
import os
import re
import stat
import sys
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, cast

from deadpan.errors import DeadpanError, first_line

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_READ_BYTES = 1 << 18
# Reddit's dumps are made with `zstd --long=31`.
_LONG_WINDOW: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 31}
_COMPRESSED_SUFFIXES = (".gz", ".gzip", ".zst", ".zstd", ".bz2", ".xz")
_DECOMPRESSORS: dict[bytes, Callable[[Any], Any]] = {
    rb"\x1f\x8b": gzip.open,
    rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18": lambda file: zstd.open(file, options=_LONG_WINDOW),
    rb"BZh[1-9](?:1AY&SY|\x17rE8P\x90)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}
_NOT_TEXT = {
    rb"PK\x03\x04": "a zip archive; unpack it, or if it is a workbook, give it as a FILE whose name ends in .xlsx",
    rb"\xd0\xcf\x11\xe0": "an Office document; if it is a workbook, give it as a FILE whose name ends in .xls",
    rb"(?s).{257}ustar[\x00 ]|7z\xbc\xaf|Rar!\x1a": "an archive of files; unpack it",
    rb"\x04\x22\x4d\x18|\xff\x06\x00\x00sNaPpY": "compressed with lz4 or Snappy; unpack it, or use gzip or zstd",
    rb"Obj\x01|ARROW1\x00|SQLite format 3\x00|%PDF-\d|\x80[\x04\x05]\x95": (
        "in a binary format that deadpan does not read; export it as JSON Lines, CSV or Parquet"
    ),
}


@dataclass
class Input:
    path: Path | None
    """None for standard input."""
    encoding: str
    file: io.BufferedReader
    stream: io.BufferedReader
    """What `file` holds, decompressed."""

    def __post_init__(self) -> None:
        status = os.fstat(self.file.fileno())
        self.is_pipe = not stat.S_ISREG(status.st_mode)
        self.head = self.stream.peek(1)
        self._size = status.st_size

    def __str__(self) -> str:
        return str(self.path or "standard input")

    @property
    def suffix(self) -> str:
        """`.csv` for posts.csv.gz."""
        name = Path(self.path.name.lower() if self.path else "")
        return (Path(name.stem) if name.suffix in _COMPRESSED_SUFFIXES else name).suffix

    def share_read(self) -> float | None:
        if self.is_pipe:
            return None
        return 1.0 if self.file.closed or not self._size else self.file.tell() / self._size

    def require_text(self) -> None:
        for signature, advice in _NOT_TEXT.items():
            if re.match(signature, self.head):
                raise DeadpanError(f"{self}: this is {advice}")
        is_wide = codecs.lookup(self.encoding).name.startswith(("utf-16", "utf-32"))
        if self.head.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) and not is_wide:
            raise self.wrong_encoding(1)

    def chunks(self) -> Iterator[bytes]:
        """In UTF-8. Each is what had arrived."""
        chunks = iter(lambda: self.stream.read1(_READ_BYTES), b"")
        if codecs.lookup(self.encoding).name == "utf-8":
            yield from chunks
            return
        try:
            yield from (text.encode("utf-8", "surrogatepass") for text in codecs.iterdecode(chunks, self.encoding))
        except UnicodeError:
            raise self.wrong_encoding() from None

    def wrong_encoding(self, line: int | None = None) -> DeadpanError:
        return DeadpanError(
            f"{self}{f', line {line}' if line else ''}: not {self.encoding} text; save the file as UTF-8, or name its "
            "encoding with --file-encoding (Excel's plain CSV is usually cp1252, and its Unicode text utf-16)"
        )


@contextmanager
def open_input(path: Path | None, encoding: str = "utf-8") -> Iterator[Input]:
    """Compression is known by a file's first bytes, whatever its name."""
    with ExitStack() as stack:
        file = stack.enter_context(path.open("rb")) if path else cast(io.BufferedReader, sys.stdin.buffer)
        head = file.peek(1)
        decompress = next((one for signature, one in _DECOMPRESSORS.items() if re.match(signature, head)), None)
        if decompress is None:
            yield Input(path, encoding, file, file)
            return
        try:
            yield Input(path, encoding, file, stack.enter_context(decompress(file)))
        except (EOFError, OSError, zlib.error, zstd.ZstdError, lzma.LZMAError) as error:
            raise DeadpanError(
                f"{path or 'standard input'}: the compressed data is damaged or cut short ({first_line(error)}); "
                "fetch the file again"
            ) from None
