import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from eesp.regression import rules


@given(st.floats(0.01, 0.45), st.floats(0.51, 1), st.integers(20, 400))
def test_the_ceiling_is_the_last_size_with_a_clean_majority(epsilon, accuracy, n):
    m = rules.largest_subsample(epsilon, accuracy)
    assert accuracy * (1 - epsilon) ** m > 0.5 >= accuracy * (1 - epsilon) ** (m + 1) - 1e-12
    m, clean = rules.largest_subsample(epsilon, accuracy, n), n - math.ceil(round(epsilon * n, 9))
    inside, outside = (accuracy * math.comb(clean, k) / math.comb(n, k) for k in (m, m + 1))
    assert inside + 1e-12 > 0.5 >= outside - 1e-12


def test_large_subsamples_are_solved_locally():
    assert rules.recommend("minimum", 500)["micro_solver"] == "exact"
    assert rules.recommend("minimum", 500, 3, 4, 0.1)["micro_solver"] == "local"


def test_a_percentage_is_not_taken_for_a_share():
    with pytest.raises(ValueError, match="contamination must be a number above 0 and below 1"):
        rules.largest_subsample(10)
