import naive
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators, point_sets

from eesp.studies.raykov import baselines


@given(point_sets(st.integers(5, 20), st.just(2)), generators)
def test_dp_means_leaves_no_point_beyond_the_penalty(X, rng):
    for block in naive.blocks_of(baselines.dp_means(X, 2.0, rng)):
        assert ((X[block] - X[block].mean(axis=0)) ** 2).sum(axis=1).max() <= 2.0 + 1e-9
