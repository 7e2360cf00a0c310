"""Turn jupytext sources into notebooks and execute them with papermill, several at a time."""

import hashlib
import os
import re
import tempfile
import threading
import time
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor, as_completed
from contextlib import suppress
from pathlib import Path
from typing import Any

import jupytext
import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpecManager
from jupyter_client.manager import KernelManager

from eesp._core.fingerprint import package_digest

_KERNELSPEC = {"name": "python3", "display_name": "Python 3", "language": "python"}


class ChapterError(RuntimeError):
    """A chapter did not run to its end."""


class _Kernel(KernelManager):
    """This interpreter, whatever kernel the user has registered as ``python3``."""

    def __init__(self) -> None:
        super().__init__(
            kernel_spec_manager=KernelSpecManager(kernel_dirs=[]),
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
        )
        self.clients: list[Any] = []

    def client(self, **options: Any) -> Any:
        self.clients.append(super().client(**options))
        return self.clients[-1]


def source_digest(source: Path) -> str:
    """Changes whenever the chapter or the package does."""
    return hashlib.sha256(source.read_bytes() + package_digest().encode()).hexdigest()


def read_source(source: Path) -> Any:
    notebook = jupytext.read(source)
    notebook.metadata.pop("jupytext", None)
    notebook.metadata.setdefault("kernelspec", _KERNELSPEC)
    notebook.metadata["language_info"] = {"name": "python"}
    return notebook


def _joined(outputs: list[Any]) -> list[Any]:
    """The kernel sends printed text in pieces, which may end in the middle of a line."""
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
        cell.metadata, cell.id = {"tags": tags} if tags else {}, f"cell-{len(cells)}"
        if cell.cell_type == "code":
            cell.outputs = _joined(cell.outputs)
        cells.append(cell)
    notebook.cells = cells


class Executor:
    """Executes chapters with the same parameters, and stops them all when one fails."""

    def __init__(self, parameters: Mapping[str, Any], environment: Mapping[str, str]) -> None:
        self._parameters = dict(parameters)
        self._environment = {**os.environ, "EESP_QUIET": "1", **environment}
        self._environment["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"
        # The build already fills the cores, and threads of the BLAS would only wait for each other.
        self._environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
        self._running: set[_Kernel] = set()
        self._lock, self._stopped = threading.Lock(), False

    def run(self, sources: Mapping[str, Path], jobs: int) -> Iterator[tuple[str, Any]]:
        """Each chapter's name and executed notebook, as it finishes."""
        with ThreadPoolExecutor(jobs) as pool:
            names = {pool.submit(self._execute, *item): item[0] for item in sources.items()}
            try:
                for future in as_completed(names):
                    yield names[future], future.result()
            finally:
                self._stop()

    def _stop(self) -> None:
        with self._lock:
            self._stopped = True
            for kernel in self._running:
                with suppress(AttributeError):  # it has just ended by itself
                    kernel.provisioner.process.kill()  # type: ignore[union-attr]

    def _execute(self, name: str, source: Path) -> Any:
        start, notebook, kernel = time.monotonic(), read_source(source), _Kernel()
        with tempfile.TemporaryDirectory() as folder, Path(folder, "log").open("w") as log:
            with self._lock:
                if self._stopped:
                    return None
                kernel.start_kernel(cwd=folder, env=self._environment, stdout=log, stderr=log)
                self._running.add(kernel)
            try:
                nbformat.write(notebook, file := Path(folder, "chapter.ipynb"))
                notebook = papermill.execute_notebook(
                    file, None, self._parameters, km=kernel, progress_bar=False
                )
            except (papermill.PapermillExecutionError, RuntimeError) as error:
                plain = re.sub(r"\x1b\[[\d;]*m", "", str(error))
                raise ChapterError(f"Chapter {name} failed: {plain}") from None
            finally:
                with self._lock:
                    self._running.discard(kernel)
                for client in kernel.clients:
                    client.stop_channels()
                kernel.shutdown_kernel(now=True)
        _tidy(notebook)
        notebook.metadata["eesp"] = self._parameters | {
            "seconds": round(time.monotonic() - start, 1),
            "source": source_digest(source),
        }
        return notebook
