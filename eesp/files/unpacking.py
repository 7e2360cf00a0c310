"""From a path to a file's bytes, decompressed; and from bytes to UTF-8."""

import bz2
import gzip
import io
import lzma
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from bs4 import UnicodeDammit

MAX_BYTES = 500_000_000
ZIP = b"PK\x03\x04"
_OPENERS: dict[bytes, Callable[[IO[bytes]], Any]] = {  # by a file's first bytes
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_ENCODINGS = ["utf-8", "windows-1252"]  # tried in turn, unless a byte order mark says otherwise
_UTF8_LETTER = re.compile(rb"[\xc2-\xd5][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")


def _check_size(n_bytes: int) -> None:
    if n_bytes > MAX_BYTES:
        raise ValueError(f"The file holds more than the limit of {MAX_BYTES // 10**6} MB.")


def _within_limit(stream: IO[bytes]) -> bytes:
    """What a stream of unknown length holds."""
    raw = stream.read(MAX_BYTES + 1)
    _check_size(len(raw))
    return raw


def _unzipped(raw: bytes) -> bytes:
    """The one file in a zip archive. A workbook is an archive too, and is returned as it is."""
    archive = zipfile.ZipFile(io.BytesIO(raw))
    if {"[Content_Types].xml", "mimetype"} & set(archive.namelist()):
        return raw
    # macOS adds a hidden file for each one that it packs.
    names = [name for name in archive.namelist() if not re.search(r"/$|(^|/)\.[^./]", name)]
    if len(names) != 1:
        raise ValueError(f"The archive holds {len(names)} files. Unpack the one that you want.")
    return _within_limit(archive.open(names[0]))


def _decompressed(raw: bytes) -> bytes:
    for signature, opener in _OPENERS.items():
        if raw.startswith(signature):
            return _within_limit(opener(io.BytesIO(raw)))
    return _unzipped(raw) if raw.startswith(ZIP) else raw


def contents(path: str) -> bytes:
    """What a file holds, once decompressed. ``path`` may be "-", for standard input."""
    if path == "-":
        raw = _within_limit(sys.stdin.buffer)
    else:
        _check_size(Path(path).stat().st_size)
        raw = Path(path).read_bytes()
    try:
        return _decompressed(raw)
    except (EOFError, OSError, lzma.LZMAError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"The file is damaged or incomplete: {error}.") from None


def as_utf8(raw: bytes, encoding: str | None) -> bytes:
    """Text is never altered: a byte that fits no encoding, or two that differ, is an error."""
    try:
        if encoding or not raw:
            return raw.decode(encoding or "utf-8").removeprefix("\ufeff").encode()
        found = UnicodeDammit(raw, user_encodings=_ENCODINGS)
        name = found.original_encoding or ""
        if not name.startswith("utf") and (name not in _ENCODINGS or _UTF8_LETTER.search(raw)):
            raw.decode("utf-8")  # raises, at the byte that spoils it
    except UnicodeDecodeError as error:
        before = raw[: error.start].decode(error.encoding, "replace")
        row = len((before + ".").splitlines())
        raise ValueError(
            f"Row {row} has the byte {raw[error.start]:#x}, which is not {encoding or 'UTF-8'}. "
            "Correct it, or give the file's true --encoding."
        ) from None
    if name == "utf-8":
        return raw.removeprefix(b"\xef\xbb\xbf")
    return (found.unicode_markup or "").encode()
