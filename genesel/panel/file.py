"""panel.json: plain JSON, with a format version and a checksum."""

import hashlib
import json
from pathlib import Path
from typing import Any

from ..errors import GeneselError
from ..storage import atomic_path

FORMAT = "genesel-panel"
VERSION = 1
LARGEST_FILE = 500_000_000  # bytes; a usual panel takes 300 kB


def write(content: dict[str, Any], path: str | Path) -> None:
    """Write a panel's content, whole or not at all."""
    plain = json.loads(json.dumps(content, default=lambda array: array.tolist(), allow_nan=False))
    document = {"format": FORMAT, "format_version": VERSION, **plain}
    document["checksum"] = _checksum(document)
    with atomic_path(path) as scratch:
        scratch.write_text(json.dumps(document, indent=1) + "\n", encoding="utf-8")


def read(path: str | Path) -> dict[str, Any]:
    """A panel's content, or a message that says what is wrong with the file."""
    try:
        if Path(path).stat().st_size > LARGEST_FILE:
            raise GeneselError(f"{path} is far too large to be a panel.")
        text = Path(path).read_bytes()
    except OSError as error:
        raise GeneselError(f"Cannot read the panel {path}: {error.strerror}.") from None
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise GeneselError(
            f"{path} is not a whole panel file: it is cut short, or is not JSON ({error}). "
            "Copy panel.json again from the run that made it."
        ) from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise GeneselError(f"{path} is not a genesel panel. Give the panel.json of a run.")
    version = document.get("format_version")
    if isinstance(version, int) and version > VERSION:
        raise GeneselError(
            f"{path} has panel format version {version}, which is newer than this genesel reads "
            f"({VERSION}). Upgrade genesel."
        )
    if document.pop("checksum", None) != _checksum(document):
        raise GeneselError(
            f"{path} was edited or damaged after it was saved: its checksum does not match. "
            "Use the original, or choose a new panel."
        )
    return document


def _checksum(document: dict[str, Any]) -> str:
    """Of the content, so that spacing, key order and 1 for 1.0 make no difference."""
    canonical = json.dumps(json.loads(json.dumps(document), parse_int=float), sort_keys=True)
    return hashlib.sha256(canonical.encode()).hexdigest()
