"""One build of the book. Nothing in the output folder changes until all of it has succeeded."""

import shutil
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import joblib
import nbformat
from filelock import FileLock, Timeout

from eesp._core.resources import SOURCES
from eesp._core.seeds import PAPER_SEED
from eesp._core.stored import cache_folder
from eesp.book import contents, rendering
from eesp.book.execution import Executor, read_source
from eesp.studies.runner import Runner, connect

PRODUCTS = ("html", "tables", "figures", "executed", "scorecard.csv", "eesp.pdf")
_MARKER = ".eesp-book"  # says that the products in a folder are ours to replace
# Each chapter spreads its studies over every core, so a few at a time keep them all busy.
_MOST_CHAPTERS_AT_ONCE = 4


def executed_notebooks(out: Path, sources: Path = SOURCES) -> dict[str, Any]:
    """The chapters that the last build in ``out`` executed."""
    files = {name: out / "executed" / f"{name}.ipynb" for name in contents.chapters(sources)}
    read = {name: nbformat.read(file, 4) for name, file in files.items() if file.is_file()}
    return {name: notebook for name, notebook in read.items() if "eesp" in notebook.metadata}


@dataclass
class Build:
    """The options of ``eesp book``, and the build that they describe."""

    out: Path
    profile: str = "paper"
    seed: int = PAPER_SEED
    n_datasets: int | None = None
    only: Sequence[str] = ()
    jobs: int | None = None
    scheduler: str | None = None
    fresh: bool = False
    pdf: bool = False
    sources: Path = SOURCES
    report: Callable[[str], None] = print

    def run(self) -> None:
        """Execute the chosen chapters, render the book in a staging folder, and move it to ``out``.

        With ``only``, the other chapters are taken from the last build.
        """
        known = contents.chapters(self.sources)
        chosen = {name for wanted in self.only for name in contents.find(wanted, known)}
        self._check()
        self.out.mkdir(parents=True, exist_ok=True)
        (self.out / _MARKER).touch()
        try:
            lock = FileLock(self.out / ".lock").acquire(timeout=0)
        except Timeout:
            raise RuntimeError(f"Another build is running in {self.out}.") from None
        staging = self.out.resolve() / ".staging"
        with lock:
            shutil.rmtree(staging, ignore_errors=True)
            try:
                notebooks = executed_notebooks(self.out, self.sources) if chosen else {}
                names = [name for name in known if name in chosen] if chosen else known
                notebooks |= self._execute(names, staging)
                self._render(known, notebooks, staging / "tree")
                self._publish(staging)
            finally:
                shutil.rmtree(staging, ignore_errors=True)
        if len(chosen) == 1:
            self.report(f"The chapter is at {self.out / 'html' / chosen.pop()}.html")
        self.report(f"The book is at {self.out / 'html' / 'index.html'}")

    def _check(self) -> None:
        """Raise at once for whatever would otherwise fail late, or replace the user's files."""
        Runner(self.profile, self.seed, self.n_datasets)  # validates them
        if self.pdf:
            rendering.require_tex()
        if self.scheduler:
            connect(self.scheduler, self.report).close()
        theirs = [name for name in PRODUCTS if (self.out / name).exists()]
        if theirs and not (self.out / _MARKER).exists():
            raise ValueError(
                f"{self.out} holds {', '.join(theirs)}, which a build would replace. "
                "Choose another folder with --out."
            )

    def _execute(self, names: list[str], staging: Path) -> dict[str, Any]:
        """The executed notebook of each of these chapters."""
        jobs = self.jobs or joblib.cpu_count()
        environment = {"EESP_JOBS": str(jobs), "EESP_CACHE": str(cache_folder())}
        if self.scheduler:
            environment["EESP_SCHEDULER"] = self.scheduler
        if self.fresh:
            environment["EESP_STUDY_CACHE"] = str(staging / "studies")
        parameters = {"profile": self.profile, "seed": self.seed, "n_datasets": self.n_datasets}
        # From the back: the chapters that can use one core only are late in the book, and should
        # not be left for last. The scorecard is early, and would wait for everyone's studies.
        sources = {name: contents.source_of(name, self.sources) for name in reversed(names)}
        self.report(f"Executing {len(names)} chapter(s) at the {self.profile} profile")
        notebooks = {}
        executor = Executor(parameters, environment)
        for name, notebook in executor.run(sources, min(jobs, _MOST_CHAPTERS_AT_ONCE)):
            notebooks[name] = notebook
            seconds = notebook.metadata["eesp"]["seconds"]
            self.report(f"[{len(notebooks):>2}/{len(names)}] {name} ({seconds:.0f} s)")
        return notebooks

    def _render(self, known: list[str], executed: dict[str, Any], tree: Path) -> None:
        """Render every chapter in ``tree``. One that was never executed has no outputs."""
        notebooks = {
            name: executed.get(name) or read_source(contents.source_of(name, self.sources))
            for name in known
        }
        rendering.stage(notebooks, self.sources, tree)
        # A chapter that has never run leaves links to its tables dangling.
        strict = len(executed) == len(known)
        self.report("Rendering the pages")
        rendering.render_html(tree, strict)
        if self.pdf:
            self.report("Rendering the PDF")
            rendering.render_pdf(tree, strict)

    def _publish(self, staging: Path) -> None:
        """Move the new products into place, and the old ones to the folder that is deleted."""
        for name in PRODUCTS:
            if (self.out / name).exists():
                (self.out / name).rename(staging / name)
            if (staging / "tree" / name).exists():
                (staging / "tree" / name).rename(self.out / name)
