"""Digests of source code, so that no cache outlives an edit."""

import hashlib
import re
from functools import cache
from pathlib import Path

_ROOT = Path(__file__).parents[2]
# Parsing the modules would take a tenth of a short command's time.
_IMPORT = re.compile(r"^ *(?:from|import) (eesp[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


def source_of(file: Path) -> bytes:
    """A text file's content, the same whether its lines end as on Unix or as on Windows."""
    return file.read_text("utf-8").encode()


def _source_file(module: str) -> Path | None:
    """The file of a dotted name, or None if that name is not a module of this package."""
    stem = _ROOT.joinpath(*module.split("."))
    files = (stem.with_suffix(".py"), stem / "__init__.py")
    return next((file for file in files if file.is_file()), None)


@cache
def _read(module: str) -> tuple[bytes, frozenset[str]]:
    """A module's source, and the names in this package that it imports."""
    file = _source_file(module)
    if file is None:
        return b"", frozenset()
    source = source_of(file)
    names: set[str] = set()
    for home, members in _IMPORT.findall(source.decode()):
        names |= {home, *(f"{home}.{member}" for member in re.findall(r"\w+", members))}
    return source, frozenset(names)


@cache
def code_digest(module: str) -> str:
    """Hash a module of this package together with all that it imports from the package."""
    reached = {module}
    waiting = [module]
    while waiting:
        _, imported = _read(waiting.pop())
        fresh = imported - reached
        reached |= fresh
        waiting.extend(fresh)
    digest = hashlib.sha256()
    for name in sorted(filter(_source_file, reached)):
        source, _ = _read(name)
        digest.update(name.encode() + b"\0" + source)
    return digest.hexdigest()[:20]


@cache
def package_digest() -> str:
    """Hash every module of this package."""
    files = (file for file in (_ROOT / "eesp").rglob("*.py") if "_sources" not in file.parts)
    return hashlib.sha256(b"\0".join(map(source_of, sorted(files, key=Path.as_posix)))).hexdigest()
