import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, Phase, settings

os.environ.update(MPLBACKEND="agg", EESP_QUIET="1")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    phases=[Phase.generate] if "EESP_NO_SHRINKING" in os.environ else list(Phase),
    max_examples=int(os.environ.get("EESP_EXAMPLES", 60)),
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def inputs():
    return Path(__file__).parent / "data"


@pytest.fixture
def lines(inputs):
    return pd.read_csv(inputs / "two_lines.csv")


@pytest.fixture
def saved(tmp_path):
    def save(text, encoding="utf-8"):
        (tmp_path / "in.csv").write_bytes(text.encode(encoding))
        return tmp_path / "in.csv"

    return save
