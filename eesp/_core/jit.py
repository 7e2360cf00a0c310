"""The kinds of compiled kernel.

None may reorder or fuse its arithmetic, so each gives the same bits on every processor.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numpy as np
from numba.core import event
from numpy.typing import NDArray

from eesp._core.compiler import Kernel

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])
# For a constant argument, numba compiles another copy of the callee, unless it is wrapped in this.
variable = cast(Callable[[int], int], np.int64)


def _compile(function: Function, **options: Any) -> Function:
    # Whatever is left unsaid, numba takes from the first caller.
    defaults = {"_nrt": False, "fastmath": False, "forceinline": False, "error_model": "numpy"}
    fixed = {"nopython": True, "nogil": True, "no_cfunc_wrapper": True}
    return cast(Function, Kernel(function, defaults | fixed | options))


def kernel(function: Function) -> Function:
    """Compile on first use, and release the interpreter lock while running."""
    return _compile(function, _nrt=True)


def inner(function: Function) -> Function:
    """A kernel that allocates nothing, and so is spared reference counting."""
    return _compile(function)


def inlined(function: Function) -> Function:
    """An `inner` kernel that is copied into its callers, where constant sizes unroll it."""
    return _compile(function, forceinline=True)


class _CompileNotice(event.Listener):
    """Explains, once, the pause before the first result."""

    due = True

    def on_start(self, started: Any) -> None:
        is_ours = started.data["dispatcher"].py_func.__module__.startswith("eesp.")
        if self.due and is_ours and not os.environ.get("EESP_QUIET"):
            self.due = False
            print("eesp: compiling for this machine; later runs reuse it.", file=sys.stderr)

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
