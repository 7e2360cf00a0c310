"""Checking an archive against its manifest. This needs none of the book's tools."""

import hashlib
import json
import zipfile
import zlib
from pathlib import Path
from typing import Any

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


def _is_intact(archive: zipfile.ZipFile, name: str, digest: str | None) -> bool:
    """Whether the archive has this file, and the file has this checksum."""
    try:
        with archive.open(name) as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest  # type: ignore[call-overload]
    except (KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return False


def _require_match(path: Path, archive: zipfile.ZipFile, sums: dict[str, str]) -> None:
    """Raise unless the archive holds just the files that ``sums`` lists, each once and intact."""
    names = [name for name in archive.namelist() if not name.endswith("/")]
    to_check = sorted({*sums, *names} - {MANIFEST})
    damaged = [name for name in to_check if not _is_intact(archive, name, sums.get(name))]
    if damaged or len(names) > len(set(names)):
        listed = ", ".join(damaged[:5]) or "a name that is there twice"
        raise ValueError(
            f"{path} does not match its manifest. Changed, added or missing: {listed}."
        )


def check(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """An archive's manifest and tables, if every file is there, unchanged, with none added."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise ValueError(f"{path} has a newer format than this eesp reads. Upgrade eesp.")
            sums = manifest["sha256"]
            _require_match(path, archive, sums)
            tables = (
                name for name in sums if name.startswith("tables/") or name == "scorecard.csv"
            )
            return manifest, {Path(name).name: archive.read(name) for name in tables}
    except (KeyError, TypeError, json.JSONDecodeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not an eesp archive, or is damaged: {error}.") from None
