"""Reading and writing files, without start-up."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.measure import Row, duration, peak_megabytes, timed
from eesp._core.seeds import named_rng
from eesp.files.columns import Columns
from eesp.files.reading import read
from eesp.files.writing import write_rows

_NAMES = [*"abcdefgh"]


def _loaded(file: Path) -> Columns:
    columns = Columns(read(str(file)))
    columns.load(dict.fromkeys(range(len(_NAMES))))
    return columns


def _row(case: str, ours: float, theirs: float, memory: str = "") -> Row:
    peer = f"{duration(theirs)}, {theirs / ours:.1f}×"
    return {"case": case, "eesp": duration(ours), "pandas": peer, "memory / file": memory}


def files() -> Iterator[Row]:
    """Files of eight numbers a row"""
    frame = pd.DataFrame(named_rng("benchmark").normal(size=(10**6, 8)).round(6), columns=_NAMES)
    with tempfile.TemporaryDirectory() as folder:
        file, book = Path(folder, "rows.csv"), Path(folder, "rows.xlsx")
        frame.to_csv(file, index=False)
        memory = peak_megabytes(lambda: _loaded(file)) * 1e6 / file.stat().st_size
        ours, theirs = timed(lambda: _loaded(file))[0], timed(lambda: pd.read_csv(file))[0]
        yield _row("Reading 1,000,000 rows of CSV", ours, theirs, f"{memory:.1f}")
        frame = frame[:100_000]
        frame.to_csv(file, index=False)
        columns, results = _loaded(file), {"group": np.ones(len(frame), int)}
        ours = timed(lambda: write_rows(book, columns, results))[0]
        theirs = timed(lambda: frame.assign(**results).to_excel(book, index=False))[0]
        yield _row("Writing 100,000 rows of .xlsx", ours, theirs)
