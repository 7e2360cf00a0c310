import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from eesp._core import sums


@given(st.integers(0, 2**31), st.integers(0, 70))
def test_the_compiled_sums_have_the_bits_of_the_plain_ones(seed, n):
    left, right = np.random.default_rng(seed).standard_cauchy((2, n))
    for compiled, columns in ((sums.total, (left,)), (sums.dot, (left, right))):
        terms = np.prod(columns, axis=0)
        plain = sums._whole_rounds(columns, n // 8)
        for term in terms[8 * (n // 8) :]:
            plain += term
        assert compiled(*columns) == plain
        assert plain == pytest.approx(math.fsum(terms), abs=1e-13 * np.abs(terms).sum())
