import naive
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import point_sets

from eesp._core.branch_and_bound import Suffix, repetitive


@given(point_sets(st.integers(5, 8), st.integers(1, 3)), st.integers(2, 3), st.booleans())
def test_every_suffix_is_solved_under_a_ceiling_just_above_its_optimum(points, n_groups, wary):
    units = np.column_stack([np.ones(len(points)), points])

    def least(size):
        return naive.least_criterion(units[-size:, :-1], units[-size:, -1], n_groups)

    def guess(labels):
        if len(labels) and not wary:
            found = naive.criterion(units[-len(labels) :, :-1], units[-len(labels) :, -1], labels)
            assert found == pytest.approx(least(len(labels)), rel=1e-8, abs=1e-9)
        return Suffix(1.001 * least(len(labels) + 1) + 1e-10, np.zeros(len(labels) + 1, int))

    offers = []

    def offer(labels):
        offers.append(naive.criterion(units[:, :-1], units[:, -1], labels))
        return min(*offers, 1.001 * least(len(units)) + 1e-10)

    weights, d = np.ones(len(units)), points.shape[1]
    *bounds, last = repetitive(units, weights, n_groups, d, guess, offer, wary)
    assert [min(offers), last] == pytest.approx([least(len(units))] * 2, rel=1e-8, abs=1e-9)
    assert max(bounds, default=0) <= min(offers)
