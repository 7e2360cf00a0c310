"""Time and memory of a call, and of a command."""

import os
import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Callable
from typing import Any

Row = dict[str, Any]
_ENOUGH_SECONDS = 0.6
_MOST_REPEATS = 30
# A child's peak memory starts at its parent's, so the parent has to be small.
_LAUNCHER = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def timed(call: Callable[[], Any]) -> tuple[float, Any]:
    """The median seconds over as many calls as fit in a moment, and the result.

    The first call is dropped if a second is affordable, since it may compile.
    """
    times: list[float] = []
    while len(times) < 2 or (sum(times[1:]) < _ENOUGH_SECONDS and len(times) < _MOST_REPEATS):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        if times[0] > 20:
            return times[0], result
    return statistics.median(times[1:]), result


def peak_megabytes(call: Callable[[], Any]) -> float:
    """Allocated during a call. numpy and numba both report to tracemalloc."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def command(*arguments: object, **environment: str) -> tuple[float, float]:
    """Wall seconds and peak resident megabytes of one run of ``eesp``."""
    words = [sys.executable, "-c", _LAUNCHER, sys.executable, "-m", "eesp", *map(str, arguments)]
    seconds, kilobytes = subprocess.check_output(words, env=os.environ | environment).split()
    return float(seconds), float(kilobytes) / 1e3


def duration(seconds: float) -> str:
    unit, size = ("s", 1.0) if seconds >= 1 else ("ms", 1e-3) if seconds >= 1e-3 else ("µs", 1e-6)
    return f"{float(f'{seconds / size:.3g}'):g} {unit}"


def case_row(case: str, seconds: float, **more: Any) -> Row:
    return {"case": case, "time": duration(seconds), **more}
