"""R's flexmix as a peer."""

import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from eesp._core.jit import Ints

TOLERANCE = 1e-6  # its own default


class Result(NamedTuple):
    seconds: float  # without starting R or reading the data
    log_likelihood: float
    labels: Ints


@cache
def is_installed() -> bool:
    if not shutil.which("Rscript"):
        return False
    probe = subprocess.run(["Rscript", "-e", "library(flexmix)"], capture_output=True)
    return probe.returncode == 0


def fit(
    frame: pd.DataFrame,
    n_groups: int | str,
    family: str = "gaussian",
    n_starts: int = 1,
    tolerance: float = TOLERANCE,
) -> Result:
    """``flexmix.R`` says what the frame's columns must be called."""
    script = Path(__file__).with_name("flexmix.R")
    with tempfile.TemporaryDirectory() as folder:
        data = Path(folder, "data.csv")
        labels = Path(folder, "labels")
        frame.to_csv(data, index=False)
        arguments = [script, data, n_groups, family, n_starts, tolerance, labels]
        printed = subprocess.check_output(["Rscript", *map(str, arguments)])
        seconds, log_likelihood = map(float, printed.split())
        return Result(seconds, log_likelihood, np.loadtxt(labels, dtype=np.int64))
