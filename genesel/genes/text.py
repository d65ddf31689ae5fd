"""The numbered rows of a delimited text file, for messages that name the line."""

import csv
import re
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from zipfile import ZipFile

from ..errors import GeneselError, listing
from ..io import blaming, read_text
from ..io.cells import likeliest_separator
from ..io.files import text_from

_MOST_BYTES = 2_000_000_000  # above BioGRID's file of all species
_LINE = re.compile("(?m)^.*")
_STRICT: dict = {"skipinitialspace": True, "strict": True}

Row = tuple[int, list[str]]
BLANKS = {"", "-", "---", "NA", "N/A", "#N/A", "NAN", "NULL", "NONE", "<NA>"}


def fault(path: Path, line: int, problem: str) -> GeneselError:
    return GeneselError(f"{path.name}, line {line:,}: {problem}")


def rows(path: Path, member: str = "", separator: str = "") -> Iterator[Row]:
    """The line number and stripped cells of each row that is not blank.

    `member` is part of the name of the file to take from a zip archive that holds several.
    """
    with blaming(path):
        path = path.expanduser()
        zipped = path.suffix.lower() == ".zip"
        text = _unzipped(path, member) if zipped else read_text(path, _MOST_BYTES)
    head = [line[0] for line in islice(_LINE.finditer(text), 200)]
    mark = separator or likeliest_separator([line for line in head if line[:1] not in "!^"])
    for number, line in enumerate(_LINE.finditer(text), start=1):
        cells = line[0].split(None if mark == " " else mark)
        if '"' in line[0]:
            # Line by line: annotation files hold lone quotes, which must not swallow later rows.
            with suppress(csv.Error):
                [cells] = csv.reader([line[0]], delimiter=mark, **_STRICT)
        if any(cells := list(map(str.strip, cells))):
            yield number, cells


def _unzipped(path: Path, member: str) -> str:
    with ZipFile(path) as archive:
        names = [n for n in archive.namelist() if not n.endswith("/") and "__MACOSX" not in n]
        wanted = names if len(names) == 1 else [n for n in names if member and member in n]
        if len(wanted) != 1:
            raise GeneselError(
                f"The archive holds {len(names)} files ({listing(names)}). "
                "Unzip it and pass the one to use."
            )
        return text_from(archive.open(wanted[0]), _MOST_BYTES)
