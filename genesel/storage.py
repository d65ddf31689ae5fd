"""Where files live, and how to write one without ever leaving half of it."""

import hashlib
import os
import tomllib
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import platformdirs

PACKAGE = Path(__file__).parent


def shipped(folder: str) -> Path:
    """The `data` or `notebooks` folder: inside an installed package, or beside a checkout's."""
    inside = PACKAGE / folder
    return inside if inside.is_dir() else PACKAGE.parent / folder


@cache
def facts(name: str) -> dict[str, Any]:
    """A TOML file of the `data` folder."""
    return tomllib.loads((shipped("data") / f"{name}.toml").read_text(encoding="utf-8"))


def cache_folder() -> Path:
    """The user's cache, which may not exist yet."""
    return Path(os.environ.get("GENESEL_CACHE") or platformdirs.user_cache_dir("genesel"))


def is_offline() -> bool:
    """Whether GENESEL_OFFLINE forbids all network use."""
    return os.environ.get("GENESEL_OFFLINE", "").strip().lower() not in ("", "0", "false", "no")


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


@contextmanager
def atomic_path(path: str | Path) -> Iterator[Path]:
    """A scratch path that replaces `path` only if the block succeeds."""
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    scratch = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)
