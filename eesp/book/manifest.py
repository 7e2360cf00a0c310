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
    try:
        with archive.open(name) as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == digest  # type: ignore[call-overload]
    except (KeyError, EOFError, zipfile.BadZipFile, zlib.error):
        return False


def check(path: Path) -> tuple[dict[str, Any], dict[str, bytes]]:
    """An archive's manifest and tables, if every file is there, unchanged, with none added."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(archive.read(MANIFEST))
            if manifest["format_version"] > FORMAT_VERSION:
                raise ValueError(f"{path} has a newer format than this eesp reads. Upgrade eesp.")
            sums, names = manifest["sha256"], [n for n in archive.namelist() if not n.endswith("/")]
            damaged = [
                n
                for n in sorted({*sums, *names} - {MANIFEST})
                if not _is_intact(archive, n, sums.get(n))
            ]
            if damaged or len(names) > len({*names}):
                listed = ", ".join(damaged[:5]) or "a name that is there twice"
                raise ValueError(
                    f"{path} does not match its manifest. Changed, added or missing: {listed}."
                )
            tables = (
                name for name in sums if name.startswith("tables/") or name == "scorecard.csv"
            )
            return manifest, {Path(name).name: archive.read(name) for name in tables}
    except (KeyError, TypeError, json.JSONDecodeError, zipfile.BadZipFile, zlib.error) as error:
        raise ValueError(f"{path} is not an eesp archive, or is damaged: {error}.") from None
