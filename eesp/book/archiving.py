"""One file that holds a version's source and its whole build, with a manifest of checksums."""

import hashlib
import json
import platform
import zipfile
from collections.abc import Iterator, Mapping
from importlib.metadata import distributions
from pathlib import Path
from typing import Any

from eesp import __version__
from eesp._core.resources import SOURCES, replacing
from eesp.book import contents, origin, verification
from eesp.book.building import PRODUCTS
from eesp.book.execution import source_digest
from eesp.book.manifest import FORMAT_VERSION, MANIFEST

_PACKAGE = Path(__file__).parent.parent
# Named one by one, so that nothing else that lies in a checkout is published with it.
_SOURCE_ENTRIES = (
    *(".ci", ".github", "benchmarks", "book", "data", "notebooks", "tests"),
    *(".gitattributes", "postBuild"),
    *("_config.yml", "_toc.yml", "environment.yml", "pyproject.toml", "requirements.lock"),
    *("CHANGELOG.md", "CITATION.cff", "LICENSE", "Makefile", "README.md"),
)


def _files_in(path: Path) -> Iterator[Path]:
    """The path itself if it is a file, and otherwise every file under it."""
    return (file for file in (path, *sorted(path.rglob("*"))) if file.is_file())


def _source_files() -> dict[str, Path]:
    """The source by relative name: what git tracks or, outside a checkout, what was installed."""
    if tracked := origin.git("ls-files", "-z"):
        return {name: SOURCES / name for name in tracked.split("\0") if (SOURCES / name).is_file()}
    files = {}
    for file in _PACKAGE.rglob("*.py"):
        if "_sources" not in file.relative_to(_PACKAGE).parts:
            files[file.relative_to(_PACKAGE.parent).as_posix()] = file
    for entry in _SOURCE_ENTRIES:
        for file in _files_in(SOURCES / entry):
            if {"__pycache__", ".ipynb_checkpoints"}.isdisjoint(file.parts):
                files[file.relative_to(SOURCES).as_posix()] = file
    return files


def _describe(notebooks: Mapping[str, Any], sources: Path) -> dict[str, Any]:
    """The manifest without its checksums. Every chapter must have been built from this source."""
    for name in contents.chapters(sources):
        run = notebooks[name].metadata["eesp"] if name in notebooks else {}
        if run.get("source") != source_digest(contents.source_of(name, sources)):
            raise ValueError(f"Chapter {name} has not been built from this source. Run eesp book.")
    parameters = ("profile", "seed", "n_datasets")
    timed = (table for table in verification.tables_of(notebooks).values() if table.timings)
    commit = origin.commit()
    return {
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "commit": commit,
        "uncommitted_changes": commit
        and bool(origin.git("status", "--porcelain", "--untracked-files=no")),
        "chapters": {
            name: {key: book.metadata["eesp"][key] for key in parameters}
            for name, book in notebooks.items()
        },
        "python": platform.python_version(),
        "packages": dict(sorted((found.name, found.version) for found in distributions())),
        "timing_files": sorted(table.path for table in timed),
    }


def write(out: Path, notebooks: Mapping[str, Any], target: Path, sources: Path = SOURCES) -> None:
    """Pack the source and the build in ``out``, whose notebooks these are, into ``target``."""
    manifest = _describe(notebooks, sources)
    sums = {}
    files = {f"source/{name}": file for name, file in sorted(_source_files().items())}
    files |= {
        file.relative_to(out).as_posix(): file
        for name in PRODUCTS
        for file in _files_in(out / name)
    }
    with (
        replacing(target) as part,
        zipfile.ZipFile(part, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive,
    ):
        for name, file in files.items():
            archive.write(file, name)
            sums[name] = hashlib.sha256(file.read_bytes()).hexdigest()
        archive.writestr(MANIFEST, json.dumps(manifest | {"sha256": sums}, indent=1))
