"""Which version this is, and where its source is published."""

import os
import shutil
import subprocess
from functools import cache

import yaml

from eesp import __version__
from eesp._core.resources import SOURCES

_GITHUB = "https://github.com/"


def git(*arguments: str) -> str | None:
    """What git prints, if the project is a checkout."""
    if not (SOURCES / ".git").exists() or not shutil.which("git"):
        return None
    done = subprocess.run(["git", "-C", SOURCES, *arguments], capture_output=True, encoding="utf-8")
    return None if done.returncode else done.stdout


@cache
def commit() -> str | None:
    """The hash of the commit that is checked out, or None outside a checkout."""
    return (git("rev-parse", "HEAD") or "").strip() or None


def _revision() -> str:
    return commit() or f"v{__version__}"


def repository() -> str | None:
    """The address in the citation file or, in GitHub's workflow, that of the repository."""
    cited = yaml.safe_load((SOURCES / "CITATION.cff").read_text("utf-8")).get("repository-code")
    hosted = os.environ.get("GITHUB_REPOSITORY")
    return cited or (hosted and f"{_GITHUB}{hosted}")


def links(chapter: str) -> list[str]:
    """Markdown links to a chapter's published source and, if that is on GitHub, to Binder."""
    address = repository()
    if not address:
        return []
    revision = _revision()
    file = f"notebooks/{chapter}.py"
    found = [f"[source]({address}/blob/{revision}/{file})"]
    if address.startswith(_GITHUB):
        binder = address.replace(_GITHUB, "https://mybinder.org/v2/gh/")
        found.append(f"[launch on Binder]({binder}/{revision}?labpath={file})")
    return found


def install_step() -> str:
    """How to install this very version with the book's tools, as a clause in Markdown."""
    if address := repository():
        return f'run `pip install "eesp[book] @ git+{address}@{_revision()}"`'
    return 'run `pip install ".[book]"` in its source folder'


def how_to_install() -> str:
    """The sentence that tells the reader of a downloaded notebook what to install."""
    version = f"eesp {__version__}" + (f" at commit {commit()}" if commit() else "")
    return f"This notebook needs {version}: {install_step()}."


def bibtex() -> str:
    """The BibTeX entry that cites this version."""
    fields = {
        "author": "{The eesp contributors}",
        "title": "eesp: an executable companion to two papers on exact clustering",
        "year": "2027",
        "version": __version__,
        "note": commit() and f"Commit {commit()}",
        "url": repository(),
    }
    lines = [f"  {name} = {{{value}}}" for name, value in fields.items() if value]
    return "@software{eesp,\n" + ",\n".join(lines) + "\n}\n"
