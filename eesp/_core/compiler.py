"""Two changes to numba, through names that are private to it. It is therefore pinned from above.

numba optimises a function and makes machine code of it, and does both again in each of its callers.
Here a callee is only tidied, and all is done once, in the kernel that Python calls.

numba's cache is an index and numbered files, which two first runs can interleave. Here each kernel
is one file, named for all that it depends on.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from functools import cached_property
from typing import Any

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core import codegen, compiler, registry, serialize
from numba.core.caching import NullCache
from numba.core.runtime import rtsys

from eesp._core.fingerprint import code_digest
from eesp._core.stored import cache_folder, fetch, keep


class _Raw(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Whole(codegen.JITCodeLibrary):
    def _optimize_final_module(self) -> None:
        # A copy that is shared between kernels would order its sums as the first of them did.
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr:
                function.linkage = "internal"
        super()._optimize_final_module()


class _Compiler(compiler.Compiler):
    def compile_extra(self, function: Any) -> Any:
        state = self.state
        state.flags.no_compile = is_callee = state.flags.no_cpython_wrapper
        library = _Raw if is_callee else _Whole
        state.library = library(state.targetctx.codegen(), function.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(function)


class _Cache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._module, self._name = function.__module__, function.__qualname__
        # Taken at import, so that it describes the code that runs even if the file is edited.
        self._digest = code_digest(self._module)

    def _file(self, signature: Any, context: Any) -> Any:
        machine = context.codegen().magic_tuple(), numba.__version__, sys.version, np.__version__
        key = hashlib.sha256(repr((self._module, _spelt(signature), machine)).encode()).hexdigest()
        return cache_folder() / "kernels" / self._digest / f"{self._name}-{key[:24]}.gz"

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that loading needs of numba's slow set-up
        content = fetch(self._file(signature, context))
        return content and compiler.CompileResult._rebuild(context, *pickle.loads(content))

    def save_overload(self, signature: Any, result: Any) -> None:
        keep(self._file(signature, result.target_context), serialize.dumps(result._reduce()))


def _spelt(kind: Any) -> Any:
    """Types by name. That of a named tuple omits its module."""
    if isinstance(kind, tuple | numba.types.BaseTuple):
        parts: Any = getattr(kind, "types", kind)
        return repr(getattr(kind, "instance_class", "")), [*map(_spelt, parts)]
    return str(kind)


class _Callee(registry.CPUDispatcher):
    def add_overload(self, result: Any) -> None:
        """With no machine code, it is known to its callers by its description."""
        self.targetctx.insert_user_function(result.fndesc, result.fndesc, [result.library])
        self.overloads[tuple(result.signature.args)] = result._replace(entry_point=result.fndesc)


class Kernel(registry.CPUDispatcher):
    """A compiled function, for Python and for other kernels to call."""

    def __init__(self, function: Callable[..., Any], options: dict[str, Any]) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        if function.__module__.startswith("eesp."):  # other code has no digest
            self._cache = _Cache(function)

    @cached_property
    def _callee(self) -> Any:
        options = self.targetoptions | {"no_cpython_wrapper": True}
        return _Callee(self.py_func, targetoptions=options, pipeline_class=_Compiler)

    @property
    def _numba_type_(self) -> Any:
        return numba.types.Dispatcher(self._callee)
