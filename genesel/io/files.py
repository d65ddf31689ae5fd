"""Opening input files, for reading only, and the limit on their size."""

import bz2
import csv
import gzip
import hashlib
import io
import lzma
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np

from ..errors import GeneselError

MAX_VALUES = 1_000_000_000
_MAX_LINE = 50_000_000
_BLOCK = 1 << 20
_UNPACKERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}

Line = tuple[int, str]  # its number from 1, and its text without the line end


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def suffix(path: Path) -> str:
    """The file's ending in lower case, looking past that of its compression."""
    return (Path(path.stem) if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


@contextmanager
def blaming(name: object) -> Iterator[None]:
    """Turn whatever goes wrong with an input into one message that starts with its name."""
    try:
        yield
    except GeneselError as error:
        raise GeneselError(f"{name}: {error}") from None
    except UnicodeDecodeError:
        raise GeneselError(
            f"{name}: The file is not UTF-8 text. Save it with that encoding "
            "('CSV UTF-8' in Excel), or as .xlsx."
        ) from None
    except (EOFError, zlib.error, lzma.LZMAError, gzip.BadGzipFile) as error:
        raise GeneselError(
            f"{name}: The compressed file is truncated or damaged ({error})."
        ) from None
    except csv.Error as error:
        raise GeneselError(f"{name}: A quotation mark is never closed ({error}).") from None
    except OSError as error:
        raise GeneselError(f"{name}: {error.strerror or error}.") from None
    except MemoryError:
        raise GeneselError(
            f"{name}: The table does not fit in memory, where each value takes 8 bytes."
        ) from None


@contextmanager
def open_bytes(path: Path) -> Iterator[IO[bytes]]:
    with _UNPACKERS.get(path.suffix.lower(), open)(path, "rb") as file:
        yield file


@contextmanager
def open_lines(path: Path, errors: str = "strict") -> Iterator[Iterator[Line]]:
    with open_bytes(path) as raw, io.TextIOWrapper(raw, "utf-8-sig", errors) as file:
        yield _numbered(file)


def _numbered(file: IO[str]) -> Iterator[Line]:
    for number, line in enumerate(iter(lambda: file.readline(_MAX_LINE), ""), 1):
        if "\0" in line:
            raise GeneselError(
                f"Line {number:,} has NUL bytes, so the file is damaged or is not UTF-8 text."
            )
        if len(line) == _MAX_LINE:
            raise GeneselError(f"Line {number:,} is over the limit of {_MAX_LINE:,} characters.")
        yield number, line.rstrip("\n")


def check_size(rows: int, columns: int, roughly: str = "") -> None:
    if rows * columns > MAX_VALUES:
        raise GeneselError(
            f"The table has {roughly}{rows:,} rows × {columns:,} columns, which is over the limit "
            f"of {MAX_VALUES:,} values. Keep fewer samples or genes."
        )


def check_file_size(path: Path, columns: int, line_length: float) -> None:
    """Refuse a text table that is over the limit, before any of it is held in memory."""
    rows = int(_unpacked_size(path) / line_length)
    if rows * columns < MAX_VALUES / 2:
        return
    # Numbers differ in length by a factor of ten at most, so a nearer estimate needs a count.
    if rows * columns > 10 * MAX_VALUES:
        check_size(rows, columns, "about ")
    line_ends = 0
    with open_bytes(path) as file:
        while block := file.read(_BLOCK):
            if b"\0" in block:  # not text to the end, so only the estimate can speak
                check_size(rows, columns, "about ")
                return
            end = ord("\n" if b"\n" in block else "\r")
            line_ends += int(np.count_nonzero(np.frombuffer(block, np.uint8) == end))
            check_size(line_ends - 1, columns, "at least ")


def _unpacked_size(path: Path) -> float:
    size = path.stat().st_size
    unpack = _UNPACKERS.get(path.suffix.lower())
    if unpack is None:
        return size
    unpacked = 0
    with path.open("rb") as packed, unpack(packed) as file:
        while packed.tell() < _BLOCK / 2 and (block := file.read(_BLOCK)):
            unpacked += len(block)
        return size * unpacked / packed.tell()
