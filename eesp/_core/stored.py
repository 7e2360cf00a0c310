"""Files that only save time. One that is missing, damaged or unwritable does no harm."""

import gzip
import os
import zlib
from contextlib import suppress
from pathlib import Path

import platformdirs

from eesp._core.resources import replacing


def cache_folder() -> Path:
    """The folder that ``EESP_CACHE`` names, or else the user's usual one for caches."""
    return Path(os.environ.get("EESP_CACHE") or platformdirs.user_cache_dir("eesp")).absolute()


def fetch(file: Path) -> bytes | None:
    """What ``keep`` wrote to a file, or None if the file is missing, empty or damaged."""
    try:
        return gzip.decompress(file.read_bytes()) or None
    except (OSError, EOFError, zlib.error):  # gzip holds a checksum
        return None


def keep(file: Path, content: bytes) -> None:
    """Write a compressed file, if that is possible.

    A reader sees the whole file or none of it, however many write at once.
    """
    with suppress(OSError):
        file.parent.mkdir(parents=True, exist_ok=True)
        with replacing(file) as part:
            part.write_bytes(gzip.compress(content, compresslevel=1))
