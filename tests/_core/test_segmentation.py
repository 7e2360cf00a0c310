from unittest import mock

import naive
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from strategies import generators, point_sets

from eesp._core import segmentation
from eesp._core.segmentation import segment


@given(point_sets(st.integers(1, 40), st.just(1)), st.integers(1, 6), st.sampled_from([0, 1e8]))
def test_matches_the_quadratic_recurrence_with_groups_far_apart(points, n_runs, offset):
    values = points[:, 0] + offset * (np.arange(len(points)) % min(n_runs, 3))
    assume(len(np.unique(values)) >= n_runs)
    solution, least = segment(values, n_runs), naive.least_sse_on_a_line(values, n_runs)
    found = sum(naive.sse(values[block]) for block in naive.blocks_of(solution.labels))
    assert [found, solution.value] == pytest.approx([least, least], rel=1e-9, abs=1e-12)


@given(generators, st.integers(1, 4))
def test_weights_are_repeats(rng, n_runs):
    values, counts = rng.normal(size=12), rng.integers(1, 4, size=12)
    repeated = segment(np.repeat(values, counts), n_runs).value
    assert segment(values, n_runs, counts * 1.0).value == pytest.approx(repeated)


@given(
    generators,
    st.integers(2, 12),
    st.sampled_from(["normal", "lognormal", "uniform", "standard_cauchy"]),
)
def test_binning_rules_out_no_optimum(rng, n_runs, law):
    values, weights = getattr(rng, law)(size=3000), rng.choice([1.0, 50.0], 3000, p=[0.99, 0.01])
    with mock.patch.object(segmentation, "_FEWEST_TO_BIN", np.inf):
        expected = segment(values, n_runs, weights)
    assert np.array_equal(segment(values, n_runs, weights).labels, expected.labels)


@given(point_sets(st.integers(1, 40), st.just(1)), st.sampled_from([1e-3, 0.1, 1.0, 30.0]))
def test_a_penalty_in_one_pass(points, penalty):
    values, counts = points[:, 0], range(1, len(np.unique(points)) + 1)
    solution = segmentation.segment_penalised(values, penalty)
    least = min(segment(values, k).value + penalty * k for k in counts)
    found = sum(naive.sse(values[block]) + penalty for block in naive.blocks_of(solution.labels))
    assert [found, solution.value] == pytest.approx([least, least], rel=1e-9)
