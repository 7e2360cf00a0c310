import os
from pathlib import Path

import numpy as np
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
