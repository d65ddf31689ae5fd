"""panel.json: plain JSON, with a format version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import GeneselError
from ..storage import atomic_path

FORMAT = "genesel-panel"
VERSION = 3
# A usual panel takes 5 kB, or 300 kB if it needs the whole profile. These admit 1,000 genes.
LARGEST_FILE = 64_000_000  # bytes
_MOST_ITEMS = 2_500_000
_MOST_LISTS = 200_000  # with keys, which cost as much
_DEEPEST = 20


def document(content: dict[str, Any]) -> dict[str, Any]:
    """A panel's content as plain data, with its version and checksum."""
    try:
        text = json.dumps(content, default=lambda array: array.tolist(), allow_nan=False)
    except (AttributeError, TypeError, ValueError) as error:
        raise GeneselError(
            f"The panel's provenance must hold only text, finite numbers, lists and dicts: {error}."
        ) from None
    plain = {"format": FORMAT, "format_version": VERSION, **json.loads(text)}
    return plain | {"checksum": _checksum(plain)}


def write(content: dict[str, Any], path: str | Path) -> None:
    """Write a panel's content, whole or not at all, and never what `read` would refuse."""
    text = (json.dumps(document(content), indent=1) + "\n").encode()
    _parsed(text, path)
    with atomic_path(path) as scratch:
        scratch.write_bytes(text)


def read(path: str | Path) -> dict[str, Any]:
    """A panel's content, or a message that says what is wrong with the file."""
    try:
        with Path(path).open("rb") as file:
            stored = _parsed(file.read(min(Path(path).stat().st_size, LARGEST_FILE) + 1), path)
    except OSError as error:
        raise GeneselError(f"Cannot read the panel {path}: {error.strerror}.") from None
    if not isinstance(stored, dict) or stored.get("format") != FORMAT:
        raise GeneselError(f"{path} is not a genesel panel. Give the panel.json of a run.")
    version = stored.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise GeneselError(
            f"{path} has panel format version {version}, which is newer than this genesel reads "
            f"({VERSION}). Upgrade genesel."
        )
    if stored.get("checksum") != _checksum(stored):
        raise GeneselError(
            f"{path} was edited or damaged after it was saved: its checksum does not match. "
            "Use the original, or choose a new panel."
        )
    return stored


def with_arrays(fields: dict[str, Any]) -> dict[str, Any]:
    """Stored fields with their lists as arrays."""
    return {
        name: np.array(value) if isinstance(value, list) else value
        for name, value in fields.items()
    }


def _parsed(text: bytes, path: str | Path) -> Any:
    """Parsing takes far more memory than the text does, so its parts are counted first."""
    lists = sum(map(text.count, (b"[", b"{", b'":')))
    if len(text) > LARGEST_FILE or text.count(b",") > _MOST_ITEMS or lists > _MOST_LISTS:
        raise GeneselError(
            f"{path} is too large to be a panel: the limits are {LARGEST_FILE // 10**6} MB, "
            f"{_MOST_ITEMS:,} values and {_MOST_LISTS:,} lists and keys."
        )
    too_deep = GeneselError(f"{path} is nested over {_DEEPEST} levels deep, as no panel is.")
    try:
        stored = json.loads(text)
    except RecursionError:
        raise too_deep from None
    except ValueError as error:
        raise GeneselError(
            f"{path} is not a whole panel file: it is cut short, or is not JSON ({error}). "
            "Copy panel.json again from the run that made it."
        ) from None
    level: list[Any] = [[stored]]
    for _ in range(_DEEPEST + 1):
        parts = (part.values() if isinstance(part, dict) else part for part in level)
        level = [item for part in parts for item in part if isinstance(item, list | dict)]
    if level:
        raise too_deep
    return stored


def _checksum(stored: dict[str, Any]) -> str:
    """Of the content, so that spacing, key order and 1 for 1.0 make no difference."""
    content = {key: part for key, part in stored.items() if key != "checksum"}
    canonical = json.dumps(json.loads(json.dumps(content), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
