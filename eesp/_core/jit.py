"""How a function becomes a kernel, which is our word for one that numba compiles.

No kernel may reorder or fuse its arithmetic, so each gives the same bits on every processor.
"""

import os
import sys
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numba.extending import intrinsic
from numpy.typing import NDArray

from eesp._core.kernel_cache import cached_njit

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])
# For a constant argument, numba compiles another copy of the callee, unless it is wrapped in this.
variable = cast(Callable[[int], int], np.int64)
# Whatever is left unsaid, numba takes from the first caller.
_OPTIONS = {"nogil": True, "fastmath": False, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, keep the code on disk, and release the interpreter lock in a run."""
    return cast(Function, cached_njit(function, forceinline=False, **_OPTIONS))


def inlined(function: Function) -> Function:
    """A kernel that is copied into its callers, where constant sizes unroll it."""
    return cast(Function, cached_njit(function, forceinline=True, **_OPTIONS))


def instruction(typed_code: Callable[..., Any]) -> Callable[[Function], Function]:
    """In kernels, replace a function by one machine instruction, given as numba's ``intrinsic``.

    The function itself says what the instruction does, and runs under ``NUMBA_DISABLE_JIT``.
    """

    def replace(function: Function) -> Function:
        config: Any = numba.config
        return function if config.DISABLE_JIT else cast(Function, intrinsic(typed_code))

    return replace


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
