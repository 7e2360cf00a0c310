"""The one runner: every study is replications of cells, run in parallel and cached."""

import hashlib
import json
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from functools import cache, partial
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
from filelock import FileLock
from joblib import Parallel, delayed
from tqdm import tqdm

from eesp._core.fingerprint import code_digest, source_of
from eesp._core.resources import DATA
from eesp._core.seeds import PAPER_SEED
from eesp._core.stored import fetch, keep

Record = dict[str, Any]  # one row of a study's results
Unit = Callable[..., Iterable[Record]]  # computes one replication of one cell
PROFILES = ("paper", "quick")
_QUICK_DIVISOR = 25  # the quick profile runs one replication in this many
_PATIENCE = 10  # seconds to wait for a scheduler


class Cell(NamedTuple):
    """The arguments of a unit, and how many replications of it the paper profile runs."""

    arguments: dict[str, Any]
    replications: int


def study(batch: int, together: bool = False, threaded: bool = True) -> Callable[[Unit], Unit]:
    """Declare ``unit(replication, seed, **arguments)``, whose results may then be cached.

    It must draw its random numbers from ``named_rng`` alone. ``batch`` replications share a file.
    With ``together``, the unit is given all those at once, and each record names its replication.
    A unit that is mostly Python should not be ``threaded``: its threads would only wait for each
    other. It then takes one core, unless there is a scheduler.
    """

    def declare(unit: Unit) -> Unit:
        # Taken at import, so that it describes the code that runs even if the file is edited.
        vars(unit).update(
            batch=batch, together=together, threaded=threaded, digest=code_digest(unit.__module__)
        )
        return unit

    return declare


@cache
def _environment() -> list[str]:
    """What results depend on besides the package's code."""
    data = hashlib.sha256(b"".join(map(source_of, sorted(DATA.glob("*.csv")))))
    libraries = ("arviz-stats", "numba", "numpy", "scikit-learn", "scipy")
    return [data.hexdigest(), *(version(library) for library in libraries)]


class _Batch(NamedTuple):
    """Some replications of one cell, which are computed together and share a file in the cache."""

    arguments: dict[str, Any]
    replications: tuple[int, ...]
    seed: int


def _file_name(batch: _Batch) -> str:
    key = json.dumps([batch, _environment()], sort_keys=True)
    return f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json.gz"


def _compute(unit: Unit, digest: str | None, index: int, batch: _Batch) -> tuple[int, bytes]:
    """Run a batch, perhaps on a worker. Returns ``index``, and the records and seconds as JSON."""
    if getattr(unit, "digest", None) != digest:
        raise RuntimeError("A worker has another version of eesp. Install the same one everywhere.")
    start = time.thread_time()
    if getattr(unit, "together", False):
        yielded = unit(batch.replications, batch.seed, **batch.arguments)
    else:
        yielded = (
            {"replication": replication, **record}
            for replication in batch.replications
            for record in unit(replication, batch.seed, **batch.arguments)
        )
    records = [batch.arguments | record for record in yielded]
    result = {"records": records, "seconds": time.thread_time() - start}
    return index, json.dumps(result, default=lambda array: array.tolist()).encode()


@dataclass
class Runner:
    """Runs studies at a profile, on this machine's cores or on a Dask cluster."""

    profile: str = "paper"
    seed: int = PAPER_SEED
    n_datasets: int | None = None
    jobs: int = -1
    scheduler: str | None = None
    cache: Path | None = None
    progress: bool = False
    # Told the processor seconds that a study took when it was computed.
    on_finish: Callable[[float], None] = field(default=lambda seconds: None, repr=False)
    _frames: dict[Any, pd.DataFrame] = field(default_factory=dict, init=False, repr=False)

    def __post_init__(self) -> None:
        if self.profile not in PROFILES:
            raise ValueError(f"profile must be 'paper' or 'quick'; got {self.profile!r}.")
        if self.n_datasets is not None and self.n_datasets < 2:
            raise ValueError(f"n_datasets must be at least 2; got {self.n_datasets!r}.")

    @property
    def full_size(self) -> bool:
        """Whether every study runs its full number of replications, at whatever seed."""
        return self.profile == "paper" and self.n_datasets is None

    @property
    def same_data(self) -> bool:
        """Whether the studies run on the very data sets of Orujov's paper."""
        return self.full_size and self.seed == PAPER_SEED

    def count(self, paper: int) -> int:
        """How many replications stand for ``paper`` of them."""
        if paper == 1:  # nothing is replicated
            return 1
        if self.full_size:
            return paper
        return self.n_datasets or max(2, paper // _QUICK_DIVISOR)

    def run(self, unit: Unit, cells: Iterable[Cell]) -> pd.DataFrame:
        """A row for each record, with its cell's arguments and its replication."""
        batches = self._batches(cells, size=getattr(unit, "batch", 1))
        key = (unit, json.dumps(batches, default=repr))
        if key not in self._frames:
            results = [json.loads(text) for text in self._results(unit, batches)]
            self.on_finish(sum(result["seconds"] for result in results))
            self._frames[key] = pd.DataFrame([row for done in results for row in done["records"]])
        return self._frames[key].copy(deep=False)

    def _batches(self, cells: Iterable[Cell], size: int) -> list[_Batch]:
        batches = []
        for arguments, paper_count in cells:
            replications = range(self.count(paper_count))
            for first in replications[::size]:
                some = tuple(replications[first : first + size])
                batches.append(_Batch(arguments, some, self.seed))
        return batches

    def _results(self, unit: Unit, batches: list[_Batch]) -> list[bytes]:
        """The JSON of each batch, in order. What the cache lacks is computed and kept there."""
        # Code outside the package has no digest, so nothing would say when its results go stale.
        has_digest = unit.__module__.startswith("eesp.") and "digest" in vars(unit)
        if self.cache is None or not has_digest:
            return [text for _, text in sorted(self._compute_all(unit, dict(enumerate(batches))))]
        folder = self.cache / f"{unit.__module__}.{unit.__name__}-{vars(unit)['digest']}"
        files = [folder / _file_name(batch) for batch in batches]
        with ExitStack() as stack:
            with suppress(OSError):  # chapters that share a study compute it once
                stack.enter_context(FileLock(folder / "lock"))
            texts = {index: text for index, file in enumerate(files) if (text := fetch(file))}
            missing = {index: batch for index, batch in enumerate(batches) if index not in texts}
            for index, text in self._compute_all(unit, missing):
                keep(files[index], text)
                texts[index] = text
        return [texts[index] for index in range(len(batches))]

    def _compute_all(self, unit: Unit, batches: dict[int, _Batch]) -> Iterator[tuple[int, bytes]]:
        """Each batch's index and JSON, in the order in which they finish."""
        if not batches:
            return
        compute = partial(_compute, unit, getattr(unit, "digest", None))
        with ExitStack() as stack:
            if self.scheduler is None:  # kernels release the interpreter lock, so threads will do
                jobs = self.jobs if getattr(unit, "threaded", True) else 1
                threads = Parallel(
                    jobs, backend="threading", return_as="generator_unordered", batch_size=1
                )
                results = threads(delayed(compute)(*item) for item in batches.items())
            else:
                client = stack.enter_context(connect(self.scheduler))
                futures = client.map(compute, [*batches], [*batches.values()], pure=False)
                results = (future.result() for future in _dask().as_completed(futures))
            yield from tqdm(
                results, unit.__name__, len(batches), leave=False, disable=not self.progress
            )


def _dask() -> Any:
    try:
        return import_module("distributed")
    except ImportError:
        raise RuntimeError("A scheduler needs Dask: install the extra eesp[dask].") from None


def connect(address: str, report: Callable[[str], None] = print) -> Any:
    """A client of the Dask scheduler at an address, once that has a worker."""
    try:
        client = _dask().Client(address, timeout=_PATIENCE)
    except (OSError, ValueError) as error:
        raise RuntimeError(f"No Dask scheduler answers at {address}: {error}") from None
    if not client.nthreads():
        report(f"Waiting for a worker to join {address}. Ctrl-C gives up.")
        client.wait_for_workers(1)
    return client
