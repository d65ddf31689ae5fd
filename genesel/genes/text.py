"""The numbered rows of a delimited text file, for messages that name the line."""

import csv
import io
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO
from zipfile import ZipFile

from ..errors import GeneselError, listing
from ..io.files import Line, blaming, numbered_lines, open_bytes

Row = tuple[int, list[str]]
BLANKS = {"", "-", "---", "NA", "N/A", "#N/A", "NAN", "NULL", "NONE", "<NA>"}


def fault(path: Path, line: int, problem: str) -> GeneselError:
    return GeneselError(f"{path.name}, line {line:,}: {problem}")


def rows(path: Path, member: str = "", separator: str = "") -> Iterator[Row]:
    """The line number and stripped cells of each row that is not blank.

    `member` is part of the name of the file to take from a zip archive that holds several.
    """
    # Ids are ASCII; a stray byte in a description is no reason to stop.
    with (
        blaming(path),
        _opened(path.expanduser(), member) as raw,
        io.TextIOWrapper(raw, "utf-8-sig", errors="replace") as text,
    ):
        lines = numbered_lines(text)
        head = list(islice(lines, 200))
        yield from _split(chain(head, lines), separator or _separator(head))


@contextmanager
def _opened(path: Path, member: str) -> Iterator[IO[bytes]]:
    with open_bytes(path) as file:
        if path.suffix.lower() != ".zip":
            yield file
            return
        archive = ZipFile(file)
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        wanted = names if len(names) == 1 else [n for n in names if member and member in n]
        if len(wanted) != 1:
            raise GeneselError(
                f"The archive holds {len(names)} files ({listing(names)}). "
                "Unzip it and pass the one to use."
            )
        yield archive.open(wanted[0])


def _separator(head: list[Line]) -> str | None:
    """Whichever of tab, semicolon and comma is in the most lines; None for spaces."""
    lines = [line for _, line in head if line.strip()]
    lines = [line for line in lines if line[0] not in "#!^"] or lines
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    best = max(counts, key=counts.__getitem__)
    return best if counts[best] >= len(lines) / 2 else None


def _split(lines: Iterator[Line], separator: str | None) -> Iterator[Row]:
    for number, line in lines:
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
