"""The numbered rows of a delimited text file, for messages that name the line."""

import csv
import gzip
import io
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO

from ..errors import GeneselError, listing

Row = tuple[int, list[str]]
BLANKS = {"", "-", "---", "NA", "N/A", "#N/A", "NAN", "NULL", "NONE", "<NA>"}
_LONGEST_LINE = 10_000_000


def fault(path: Path, line: int, problem: str) -> GeneselError:
    return GeneselError(f"{path.name}, line {line:,}: {problem}")


def rows(path: Path, member: str = "", separator: str = "") -> Iterator[Row]:
    """The line number and stripped cells of each row that is not blank.

    `member` is part of the name of the file to take from a zip archive that holds several.
    """
    try:
        with _opened(path, member) as text:
            lines = _lines(path, text)
            head = list(islice(lines, 200))
            yield from _split(chain(head, lines), separator or _separator(head))
    except FileNotFoundError:
        raise GeneselError(f"There is no file {str(path)!r}.") from None
    except (OSError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise GeneselError(f"{path.name} cannot be read: {error}.") from None


@contextmanager
def _opened(path: Path, member: str) -> Iterator[IO[str]]:
    raw: IO[bytes] | gzip.GzipFile
    if path.suffix.lower() == ".zip":
        with zipfile.ZipFile(path) as archive:
            names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
            wanted = names if len(names) == 1 else [n for n in names if member and member in n]
            if len(wanted) != 1:
                raise GeneselError(
                    f"{path.name} holds {len(names)} files ({listing(names)}). "
                    "Unzip it and pass the one to use."
                )
            raw = archive.open(wanted[0])
    else:
        raw = gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")  # noqa: SIM115
    # Ids are ASCII; a stray byte in a description is no reason to stop.
    with io.TextIOWrapper(raw, encoding="utf-8-sig", errors="replace") as text:
        yield text


def _lines(path: Path, text: IO[str]) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(_LONGEST_LINE), ""), 1):
        if "\0" in line:
            raise fault(path, number, "this is not UTF-8 text. Save it as tab-separated UTF-8.")
        if len(line) == _LONGEST_LINE:
            raise fault(path, number, f"the line is over {_LONGEST_LINE:,} characters long.")
        yield line


def _separator(head: list[str]) -> str | None:
    """Whichever of tab, semicolon and comma is in the most lines; None for spaces."""
    lines = [line for line in head if line.strip()]
    lines = [line for line in lines if line[0] not in "#!^"] or lines
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= len(lines) / 2 else None


def _split(lines: Iterator[str], separator: str | None) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        cells = line.split(separator)
        if '"' in line:
            # Line by line: annotation files hold lone quotes, which must not swallow later rows.
            reader = csv.reader(
                [line], delimiter=separator or " ", skipinitialspace=True, strict=True
            )
            with suppress(csv.Error):
                cells = next(reader)
        cells = list(map(str.strip, cells))
        if any(cells):
            yield number, cells
