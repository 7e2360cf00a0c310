"""Which chapters there are."""

import difflib
import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import yaml

from eesp._core.resources import SOURCES


def _pages(entry: Any) -> Iterator[str]:
    """The files that an entry of the table of contents names, at any depth."""
    if "file" in entry:
        yield entry["file"]
    for key in ("parts", "chapters", "sections"):
        for child in entry.get(key, ()):
            yield from _pages(child)


def source_of(chapter: str, sources: Path = SOURCES) -> Path:
    return sources / "notebooks" / f"{chapter}.py"


def chapters(sources: Path = SOURCES) -> list[str]:
    """The pages of the table of contents that are notebooks, in order."""
    pages = _pages(yaml.safe_load((sources / "_toc.yml").read_text("utf-8")))
    return [page for page in pages if source_of(page, sources).is_file()]


@cache
def taught(chapter: str) -> SimpleNamespace:
    """The plain code that a chapter teaches: its cells that are tagged ``twin``.

    Later chapters build on it, and the tests hold the package's kernels to it.
    """
    source = source_of(chapter)
    names = {"__name__": chapter}
    for cell in re.split(r"^(?=# %%)", source.read_text("utf-8"), flags=re.M):
        if '"twin"' in cell.partition("\n")[0]:
            exec(compile(cell, f"<{chapter}>", "exec"), names)
    return SimpleNamespace(**names)


def find(wanted: str, known: list[str]) -> list[str]:
    """The chapters that a name, a path, a whole part or an unambiguous fragment stands for."""
    name = Path(wanted).as_posix().removesuffix(".py").removesuffix(".ipynb")
    name = name.rpartition("notebooks/")[2]
    if part := [chapter for chapter in known if f"{chapter}/".startswith(f"{name}/")]:
        return part
    found = [chapter for chapter in known if Path(chapter).name == name]
    found = found or [chapter for chapter in known if name in chapter]
    if len(found) == 1:
        return found
    near = found or difflib.get_close_matches(name, known) or known
    problem = "fits several chapters" if found else "is not a chapter"
    raise ValueError(f"{wanted!r} {problem}. Try one of: {', '.join(near)}.")
