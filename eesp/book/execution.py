"""Turn jupytext sources into notebooks and execute them with papermill, several at a time."""

import hashlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill

from eesp._core.fingerprint import package_digest, source_of
from eesp.book.kernels import JupyterKernel

_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


class ChapterError(RuntimeError):
    """A chapter did not run to its end."""


def source_digest(source: Path) -> str:
    """A hash that changes whenever the chapter or the package does."""
    return hashlib.sha256(source_of(source) + package_digest().encode()).hexdigest()


def read_source(source: Path) -> Any:
    """A chapter's source file as a notebook that has not been executed."""
    notebook = jupytext.read(source)
    notebook.metadata.pop("jupytext", None)
    notebook.metadata.setdefault("kernelspec", _KERNELSPEC)
    notebook.metadata["language_info"] = {"name": "python"}
    return notebook


def _joined(outputs: list[Any]) -> list[Any]:
    """Join the pieces in which printed text arrives, since one may end in the middle of a line."""
    joined: list[Any] = []
    for output in outputs:
        if joined and output.output_type == "stream" and joined[-1].get("name") == output.name:
            joined[-1].text += output.text
        else:
            joined.append(output)
    return joined


def _tidy(notebook: Any) -> None:
    """Drop paths, timestamps and random ids, and fold the parameters used into their cell."""
    notebook.metadata.pop("papermill", None)
    cells: list[Any] = []
    for cell in notebook.cells:
        tags = cell.metadata.get("tags", [])
        if "injected-parameters" in tags and cells:
            cells[-1].source = cell.source.strip()
            continue
        cell.metadata = {"tags": tags} if tags else {}
        cell.id = f"cell-{len(cells)}"
        if cell.cell_type == "code":
            cell.outputs = _joined(cell.outputs)
        cells.append(cell)
    notebook.cells = cells


class Executor:
    """Executes chapters with the same parameters, and stops them all when one fails."""

    def __init__(self, parameters: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        self._parameters = dict(parameters)
        self._environment = {**os.environ, "EESP_QUIET": "1", **environment}
        self._running: set[JupyterKernel] = set()
        self._stopped = False
        self._lock = threading.Lock()  # guards the two above

    def run(self, sources: Mapping[str, Path], jobs: int) -> Iterator[tuple[str, Any]]:
        """Each chapter's name and executed notebook, as it finishes."""
        with ThreadPoolExecutor(jobs) as pool:
            names = {pool.submit(self._execute, name, file): name for name, file in sources.items()}
            try:
                for future in as_completed(names):
                    yield names[future], future.result()
            finally:
                self._stop()

    def _stop(self) -> None:
        with self._lock:
            self._stopped = True
            for kernel in self._running:
                kernel.process.kill()

    def _execute(self, name: str, source: Path) -> Any:
        """A chapter's executed notebook, or None if the build stopped before its turn."""
        start = time.monotonic()
        notebook = read_source(source)
        with tempfile.TemporaryDirectory() as folder:
            with self._lock:
                if self._stopped:
                    return None
                kernel = JupyterKernel(Path(folder), self._environment)
                self._running.add(kernel)
            try:
                file = Path(folder, "chapter.ipynb")
                nbformat.write(notebook, file)
                notebook = papermill.execute_notebook(
                    file, None, self._parameters, km=kernel, progress_bar=False
                )
            except (papermill.PapermillExecutionError, RuntimeError) as error:
                plain = re.sub(r"\x1b\[[\d;]*m", "", str(error))  # without the terminal's colours
                raise ChapterError(f"Chapter {name} failed: {plain}") from None
            finally:
                with self._lock:
                    self._running.discard(kernel)
                kernel.close()
        _tidy(notebook)
        notebook.metadata["eesp"] = self._parameters | {
            "seconds": round(time.monotonic() - start, 1),
            "source": source_digest(source),
        }
        return notebook
