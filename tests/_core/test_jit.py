import numpy as np
import pytest
from numba.core.errors import NumbaError

from eesp._core import jit


def test_numbas_private_option_still_turns_reference_counting_off(monkeypatch):
    monkeypatch.setattr(jit, "_can_write", lambda folder: False)

    def zeros(n):
        return np.zeros(n)

    assert jit.kernel(zeros)(2).tolist() == [0, 0]
    with pytest.raises((NumbaError, RuntimeError), match="zeros"):
        jit.inner(zeros)(2)
