import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import point_sets

from eesp._core.branch_and_bound import Suffix, repetitive


@given(point_sets(st.integers(5, 8), st.integers(1, 3)), st.integers(2, 3))
def test_every_suffix_is_solved_under_a_ceiling_just_above_its_optimum(points, n_groups):
    units = np.column_stack([np.ones(len(points)), points])

    def least(size):
        return naive.least_criterion(units[-size:, :-1], units[-size:, -1], n_groups)

    def guess(labels):
        if len(labels):
            found = naive.criterion(units[-len(labels) :, :-1], units[-len(labels) :, -1], labels)
            assert found == pytest.approx(least(len(labels)), rel=1e-8, abs=1e-9)
        return Suffix(1.001 * least(len(labels) + 1) + 1e-10, np.zeros(len(labels) + 1, int))

    *_, whole = repetitive(units, np.ones(len(units)), n_groups, points.shape[1], guess)
    assert whole.value == pytest.approx(least(len(units)), rel=1e-8, abs=1e-9)
