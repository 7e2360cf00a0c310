"""Lay the pages out as one source tree, and render it with jupyter-book."""

import json
import shutil
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import nbformat
import yaml

from eesp import __version__
from eesp._core.resources import DATA
from eesp.book import downloads, exhibits, indexes, origin, pages

_TEX_PACKAGES = "texlive-xetex latexmk fonts-freefont-otf texlive-fonts-recommended tex-gyre"
_QUICK = "Quick profile: these numbers come from small samples, not from the papers' sizes."


def _write(file: Path, content: bytes) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(content)


def _config(notebooks: Mapping[str, Any], sources: Path) -> dict[str, Any]:
    """The book's settings, with this version, and a banner if any chapter had the quick profile."""
    config = yaml.safe_load((sources / "_config.yml").read_text("utf-8"))
    sphinx = config["sphinx"]["config"]
    sphinx |= {"release": __version__, "version": __version__}
    if any(book.metadata.get("eesp", {}).get("profile") == "quick" for book in notebooks.values()):
        sphinx["html_theme_options"]["announcement"] = _QUICK
    return config


def stage(notebooks: Mapping[str, Any], sources: Path, tree: Path) -> None:
    """Fill ``tree`` with the pages, the tables, the figures and the executed notebooks."""
    for file in (sources / "book").rglob("*.*"):  # contents only: the install may be read-only
        _write(tree / file.relative_to(sources / "book"), file.read_bytes())
    references = downloads.authors(tree / "references.bib")
    install = origin.how_to_install()
    for name, notebook in notebooks.items():
        download = downloads.for_jupyter(notebook, references, install)
        _write(tree / "downloads" / f"{name}.ipynb", nbformat.writes(download).encode())
        _write(tree / "executed" / f"{name}.ipynb", nbformat.writes(notebook).encode())
        _write(tree / f"{name}.ipynb", nbformat.writes(pages.as_page(name, notebook)).encode())
        for exhibit in exhibits.in_notebook(notebook):
            _write(tree / exhibit.path, exhibit.content)
            if exhibit.shown:
                _write(tree / exhibit.shown_path, exhibit.shown.encode())
    for file in DATA.glob("*.csv"):  # for pages to offer
        _write(tree / "downloads" / file.name, file.read_bytes())
    if not all("eesp" in notebook.metadata for notebook in notebooks.values()):
        _write(tree / "findings.inc", pages.what_was_run(notebooks).encode())
    _write(tree / "software.bib", origin.bibtex().encode())
    _write(tree / "results.inc", indexes.of_results(notebooks).encode())
    _write(tree / "papers.inc", indexes.of_papers(notebooks).encode())
    _write(tree / "_toc.yml", (sources / "_toc.yml").read_bytes())
    config = _config(notebooks, sources)
    _write(tree / "_config.yml", json.dumps(config, ensure_ascii=False).encode())


def _run(command: list[str], folder: Path, what: str, advice: str = "") -> None:
    """Run a command quietly. If it fails, raise an error that quotes what it printed."""
    done = subprocess.run(
        command,
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        encoding="utf-8",
        errors="replace",
    )
    if done.returncode:
        last_output = done.stdout.splitlines()[-25:]
        first_errors = done.stderr.splitlines()[:40]
        raise RuntimeError("\n".join([f"{what} failed.{advice}", *last_output, *first_errors]))


def _jupyter_book(tree: Path, builder: str, strict: bool) -> Path:
    """Run a Sphinx builder, and return its folder. With ``strict``, a warning is an error."""
    command = [sys.executable, "-c", "from jupyter_book.cli.main import main; main()", "build"]
    command += [".", "--quiet", "--builder", builder]
    if strict:
        command += ["-W", "--keep-going"]
    _run(command, tree, "Rendering")
    return tree / "_build" / builder


def render_html(tree: Path, strict: bool) -> None:
    """Render the staged pages into ``tree / "html"``."""
    _jupyter_book(tree, "html", strict).rename(tree / "html")
    (tree / "html" / ".nojekyll").touch()


def require_tex() -> None:
    if missing := [tool for tool in ("xelatex", "latexmk") if not shutil.which(tool)]:
        raise RuntimeError(
            f"The PDF needs {', '.join(missing)}. On Debian or Ubuntu, install: {_TEX_PACKAGES}."
        )


def render_pdf(tree: Path, strict: bool) -> None:
    """Render the pages into ``tree / "eesp.pdf"``. This edits them, so render the HTML first."""
    for page in tree.rglob("*.ipynb"):  # paper cannot fold code away
        if page.relative_to(tree).parts[0] not in ("executed", "downloads", "html", "_build"):
            page.write_bytes(page.read_bytes().replace(b'"hide-input"', b'"remove-input"'))
    folder = _jupyter_book(tree, "latex", strict)
    command = ["latexmk", "-pdfxe", "-interaction=nonstopmode", "-halt-on-error", "eesp.tex"]
    _run(command, folder, "TeX", f" It needs these packages: {_TEX_PACKAGES}.")
    (folder / "eesp.pdf").rename(tree / "eesp.pdf")
