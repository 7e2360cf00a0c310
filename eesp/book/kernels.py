"""A Jupyter kernel in this interpreter, whatever the user has registered as ``python3``.

On Linux each is forked from a process that has done the imports, which take most of a chapter's
time.
"""

import multiprocessing
import multiprocessing.connection
import os
import sys
import threading
from collections.abc import Mapping
from contextlib import chdir
from pathlib import Path
from typing import Any

from jupyter_client.connect import LocalPortCache, port_names
from jupyter_client.manager import KernelManager
from threadpoolctl import threadpool_limits

_IMPORTS = [
    *(__name__, "ipykernel.kernelapp", "myst_nb.ext.glue", "eesp.book.chapter"),
    *("eesp.regression.estimator", "eesp.kmeans.estimator", "eesp.mixture.sampling"),
]


def _end_with_the_build() -> None:
    """Wait for the parent process to end, however it does, and then end this one."""
    multiprocessing.parent_process().join()  # type: ignore[union-attr]
    os._exit(1)


def _serve(connection_file: str, environment: Mapping[str, str]) -> None:
    """The kernel's process: take on the build's environment, and run IPython until killed."""
    import matplotlib
    from ipykernel.kernelapp import launch_new_instance

    threading.Thread(target=_end_with_the_build, daemon=True).start()
    os.environ.clear()
    os.environ.update(environment)
    os.chdir(Path(connection_file).parent)
    if os.name == "posix":  # else locks get names, and a kernel that is killed leaves those behind
        multiprocessing.set_start_method("fork", force=True)
    log = os.open("log", os.O_WRONLY | os.O_CREAT)
    for stream in (1, 2):
        os.dup2(log, stream)
    # The build already fills the cores, and threads of the BLAS would only wait for each other.
    threadpool_limits(1)
    matplotlib.use("module://matplotlib_inline.backend_inline")
    launch_new_instance(["-f", connection_file, "--HistoryManager.enabled=False"])


class JupyterKernel(KernelManager):
    """A kernel for papermill to execute one chapter in. It starts at once, in ``folder``."""

    has_kernel = True

    def __init__(self, folder: Path, environment: Mapping[str, str]) -> None:
        ports = {
            name: LocalPortCache.instance().find_available_port("127.0.0.1") for name in port_names
        }
        super().__init__(
            client_class="jupyter_client.asynchronous.AsyncKernelClient",
            connection_file=str(folder / "kernel.json"),
            **ports,
        )
        self.write_connection_file()
        context: Any = multiprocessing.get_context(
            "forkserver" if sys.platform == "linux" else "spawn"
        )
        context.set_forkserver_preload(_IMPORTS)
        self.process = context.Process(target=_serve, args=(self.connection_file, environment))
        with chdir(Path(__file__).parents[2]):  # the fork server imports first from where it starts
            self.process.start()
        self._clients: list[Any] = []

    async def _async_is_alive(self) -> bool:
        return self.is_alive()

    def is_alive(self) -> bool:
        return not multiprocessing.connection.wait([self.process.sentinel], 0)

    def client(self, **options: Any) -> Any:
        """A new client of this kernel, which ``close`` will stop."""
        self._clients.append(super().client(**options))
        return self._clients[-1]

    def close(self) -> None:
        for client in self._clients:
            client.stop_channels()
        self.process.kill()
        self.process.join()
