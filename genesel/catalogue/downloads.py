"""Files that may not be bundled: fetched once from a pinned address, and verified on each use."""

import os
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..errors import GeneselError, check_choice
from ..storage import cache_folder, is_offline, sha256, shipped

TIMEOUT_SECONDS = 30


@dataclass(frozen=True)
class Download:
    """Where a file comes from, and what it must be."""

    url: str
    sha256: str
    size: int


_TABLE = pd.read_csv(shipped("data") / "downloads.csv")
DOWNLOADS = {row.file: Download(row.url, row.sha256, row.bytes) for row in _TABLE.itertuples()}


def cached(file_name: str) -> Path | None:
    """The path of an intact copy of a download, or None. Never uses the network."""
    check_choice("download", file_name, DOWNLOADS)
    expected = DOWNLOADS[file_name].sha256
    return next((path for path in _copies(file_name) if sha256(path) == expected), None)


def fetch(file_name: str) -> Path:
    """The path of an intact copy of a download, which is fetched if there is none."""
    if path := cached(file_name):
        return path
    download = DOWNLOADS[file_name]
    folder = next((folder for folder in _folders() if _is_writable(folder)), _folders()[0])
    by_hand = f"save {download.url} as {folder / file_name}"
    if is_offline():
        damaged = _copies(file_name)
        state = f"{damaged[0]} is damaged" if damaged else f"{file_name} has not been downloaded"
        raise GeneselError(
            f"{state}, and GENESEL_OFFLINE forbids downloads. Unset it, or {by_hand}."
        )

    import pooch  # slow to import, and rarely needed

    pooch.get_logger().setLevel("WARNING")  # its notice would be a red box in a notebook
    try:
        pooch.retrieve(
            download.url,
            known_hash=f"sha256:{download.sha256}",
            fname=file_name,
            path=folder,
            downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS),
        )
    except OSError as error:  # the errors of requests are OSErrors too
        raise GeneselError(
            f"Could not download {file_name} ({error}). Try again, or {by_hand}."
        ) from None
    except ValueError:
        raise GeneselError(
            f"The download of {file_name} is corrupt: its SHA-256 checksum is not the expected "
            f"one, so it was discarded. Try again, or {by_hand}."
        ) from None
    return folder / file_name


def _folders() -> list[Path]:
    """GENESEL_DATA, then the user's cache, which takes what a read-only GENESEL_DATA lacks."""
    chosen = os.environ.get("GENESEL_DATA")
    return [*([Path(chosen).expanduser()] if chosen else []), cache_folder() / "downloads"]


def _copies(file_name: str) -> list[Path]:
    return [folder / file_name for folder in _folders() if (folder / file_name).is_file()]


def _is_writable(folder: Path) -> bool:
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    return os.access(nearest, os.W_OK)
