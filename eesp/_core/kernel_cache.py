"""A folder for each kernel, in which numba keeps its machine code.

numba's own cache has three gaps, which are closed here from outside it.

- It keeps stale code when a callee in another file changes. So the folder is named for the source
  of everything that the kernel's module imports.
- Two first runs can interleave its index and its data files. So they are saved under a file lock.
- It loads damaged code. So each folder has a checksum, and is emptied if that does not fit.
"""

import os
import shutil
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import numba
import numpy as np
from filelock import FileLock
from numba.core import event

from eesp._core.fingerprint import code_digest
from eesp._core.stored import cache_folder

_LEAST_FREE_BYTES = 100_000_000  # numba raises an error if the disk fills while it saves
_folders: dict[Callable[..., Any], Path] = {}


def _checksum(folder: Path) -> str:
    checksum = 0
    for file in sorted(folder.glob("*/*")):
        checksum = zlib.crc32(file.read_bytes(), checksum)
    return str(checksum)


def _is_intact(folder: Path) -> bool:
    try:
        recorded = folder / "checksum"
        expected = recorded.read_bytes() if recorded.exists() else b"0"
        return _checksum(folder).encode() == expected
    except FileNotFoundError:  # another run is saving
        return False


def _lock(folder: Path) -> FileLock:
    return FileLock(folder.with_suffix(".lock"))


def _prepared_folder(function: Callable[..., Any]) -> Path | None:
    """An intact folder that can be written, or ``None`` if there can be none."""
    if not function.__module__.startswith("eesp."):  # other code has no digest
        return None
    root = Path(os.environ.get("NUMBA_CACHE_DIR") or cache_folder()).absolute()
    version = f"{code_digest(function.__module__)}-numpy{np.__version__}"
    folder = root / "kernels" / version / function.__name__
    with suppress(OSError):
        if not _is_intact(folder):
            with _lock(folder):
                if not _is_intact(folder):
                    shutil.rmtree(folder)
        folder.mkdir(parents=True, exist_ok=True)
        if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > _LEAST_FREE_BYTES:
            return folder
    return None


def cached_njit(function: Callable[..., Any], **options: Any) -> Any:
    """``numba.njit``, with a cache in the function's own folder if it can have one."""
    folder = _prepared_folder(function)
    if folder is None:
        return numba.njit(**options)(function)
    _folders[function] = folder
    # numba reads this setting when it wraps a function. The user's own functions keep theirs.
    config: Any = numba.config
    users_folder = config.CACHE_DIR
    config.CACHE_DIR = str(folder)
    try:
        return numba.njit(cache=True, **options)(function)
    finally:
        config.CACHE_DIR = users_folder


class _GuardSaving(event.Listener):
    """numba saves a kernel after it has compiled it, and before it lets go of its compiler lock."""

    saving: tuple[Path, FileLock] | None = None

    def on_start(self, started: Any) -> None:
        pass

    def on_end(self, ended: Any) -> None:
        with suppress(OSError):
            if ended.kind == "numba:compile":
                self._begin(_folders.get(ended.data["dispatcher"].py_func))
            elif self.saving:
                self._finish(*self.saving)

    def _begin(self, folder: Path | None) -> None:
        if folder:
            lock = _lock(folder)
            lock.acquire()
            self.saving = (folder, lock)

    def _finish(self, folder: Path, lock: FileLock) -> None:
        self.saving = None
        try:
            (folder / "checksum").write_bytes(_checksum(folder).encode())
        finally:
            lock.release()


_guard = _GuardSaving()
event.register("numba:compile", _guard)
event.register("numba:compiler_lock", _guard)
