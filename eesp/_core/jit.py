"""How kernels are compiled and cached."""

import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
import platformdirs
from numba.core import event
from numpy.typing import NDArray

from eesp._core.fingerprint import code_digest

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])
# For a constant argument, numba compiles another copy of the callee, unless it is wrapped in this.
variable = cast(Callable[[int], int], np.int64)
_INLINED = {"_nrt": False, "forceinline": True, "no_cpython_wrapper": True}


def cache_folder() -> Path:
    """Where compiled kernels are kept."""
    return Path(os.environ.get("EESP_CACHE") or platformdirs.user_cache_dir("eesp"))


def _can_write(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return False
    return os.access(folder, os.W_OK)


def _compile(function: Function, **options: Any) -> Function:
    # numba's own key ignores callees in other files, so each version of the code gets a folder.
    folder = cache_folder() / "kernels" / code_digest(function.__module__)
    settings: Any = numba.config
    usual, settings.CACHE_DIR = settings.CACHE_DIR, str(folder)
    options = {"_nrt": True, "fastmath": False, "forceinline": False, **options}
    try:
        njit: Any = numba.njit
        decorate = njit(
            cache=_can_write(folder),
            nogil=True,
            error_model="numpy",
            no_cfunc_wrapper=True,
            **options,
        )
        return cast(Function, decorate(function))
    finally:
        settings.CACHE_DIR = usual


def kernel(function: Function) -> Function:
    """Compile on first use, and release the interpreter lock while running."""
    return _compile(function)


def inner(function: Function) -> Function:
    """A kernel that allocates nothing, and so is spared reference counting.

    ``_nrt`` is private to numba, which is therefore pinned from above.
    """
    return _compile(function, _nrt=False)


def inlined(function: Function) -> Function:
    """A kernel that is copied into other kernels, where constant sizes unroll it.

    It has no entry from Python, which spares a third of its compilation: never call it from there.
    """
    return _compile(function, **_INLINED)


def fused(function: Function) -> Function:
    """An `inlined` kernel whose products and sums may be rounded once, together."""
    return _compile(function, **_INLINED, fastmath={"contract"})


def vectorised(function: Function) -> Function:
    """An `inner` kernel whose sums may be reordered. Unlike full fastmath, infinities survive.

    Callers get their own copy. A shared one is ordered differently in the run that compiles it.
    """
    return _compile(function, _nrt=False, forceinline=True, fastmath={"reassoc", "contract", "nsz"})


class _CompileNotice(event.Listener):
    """Explains, once, the pause before the first result."""

    due = not os.environ.get("EESP_QUIET")

    def on_start(self, started: Any) -> None:
        if self.due and started.data["dispatcher"].py_func.__module__.startswith("eesp."):
            self.due = False
            print("eesp: compiling for this machine; later runs reuse it.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
