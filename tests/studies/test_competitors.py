import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators

from eesp.studies.competitors import bounded, tclust
from eesp.studies.designs import CONTAMINATED
from eesp.studies.measures import parameter_error


@given(st.integers(1, 5), st.floats(1, 50), generators)
def test_bounded_variances_are_as_likely_as_any_on_a_grid(n_groups, ratio, rng):
    own, sizes = rng.lognormal(0, 2, (3, n_groups)), rng.uniform(1, 100, (3, n_groups))
    least = np.geomspace(own.min() / ratio, own.max(), 2000)[:, None, None]

    def cost(variances):
        return (sizes * (np.log(variances) + own / variances)).sum(axis=-1)

    best = bounded(own, sizes, ratio)
    assert (best.max(axis=1) <= ratio * best.min(axis=1) * (1 + 1e-12)).all()
    assert (cost(best) <= cost(own.clip(least, ratio * least)).min(axis=0) + 1e-6).all()


@pytest.mark.parametrize("epsilon", [0.0, 0.3])
def test_reweighting_recovers_the_lines_the_scales_and_the_good_rows(epsilon):
    plan, rng = CONTAMINATED["K2-cross"], np.random.default_rng(0)
    sample = plan.draw(rng, epsilon)
    fit = tclust(sample.X, sample.y, 2, rng)
    assert parameter_error(fit.theta, plan.theta) < 0.4
    assert np.sort(fit.scales) == pytest.approx(plan.group_scales, rel=0.25)
    assert fit.outliers[sample.outliers].all()
    assert fit.outliers[~sample.outliers].mean() < 0.06


def test_a_noise_free_group_cannot_take_the_variances_past_their_ratio():
    rng = np.random.default_rng(0)
    x = rng.uniform(-3, 3, 200)
    y = np.where(np.arange(200) < 60, x, 10 + rng.normal(size=200))
    scales = tclust(x[:, None], y, 2, rng, ratio=4).scales
    assert scales.max() / scales.min() == pytest.approx(2)
