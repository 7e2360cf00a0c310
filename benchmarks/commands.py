"""The command line, start-up included."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

from benchmarks.measure import Row, case_row, command
from benchmarks.regression import as_frame
from eesp._core.seeds import named_rng
from eesp.regression.methods import METHODS
from eesp.studies.scenarios import Scenario


def _best(case: str, *arguments: object) -> Row:
    seconds, megabytes = min(command(*arguments) for _ in range(2))
    return case_row(case, seconds, MB=f"{megabytes:.0f}")


def commands() -> Iterator[Row]:
    """Commands"""
    with tempfile.TemporaryDirectory() as folder:
        files = {n: Path(folder, f"{n}.csv") for n in (300, 100_000, 1_000_000)}
        for n, file in files.items():
            sample = Scenario(n=n, outliers="bands", share=0.1).draw(named_rng("benchmark")).sample
            as_frame(sample).to_csv(file, index=False, float_format="%.5f")
        fit = ("fit", files[300], "y ~ x0")
        cluster = ("cluster", files[300])
        yield _best("`eesp --help`", "--help")
        for arguments in (fit, cluster):
            seconds = command(*arguments, EESP_CACHE=str(Path(folder, arguments[0])))[0]
            yield case_row(f"The first `eesp {arguments[0]}`, on an empty cache", seconds)
        yield _best("`eesp fit`, 300 rows", *fit)
        others = [_best(m, *fit, "--method", m) for m in list(METHODS)[1:]]
        slowest = max(others, key=lambda row: float(row["time"].split()[0]))
        yield slowest | {"case": f"The same by the slowest other method, {slowest['case']}"}
        yield _best("`eesp cluster`, 300 rows", *cluster)
        for n in (100_000, 1_000_000):
            arguments = ("fit", files[n], "y ~ x0")
            yield _best(f"`eesp fit --out`, {n:,} rows", *arguments, "--out", Path(folder, "o.csv"))
