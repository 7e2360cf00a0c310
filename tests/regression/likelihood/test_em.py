import naive
import numpy as np
import pytest
from eesp.regression.likelihood.density import Variant
from hypothesis import given
from hypothesis import strategies as st
from strategies import generators

from eesp._core import elementary
from eesp._core.jit import kernel
from eesp.regression.groups import stack
from eesp.regression.likelihood import reference
from eesp.regression.likelihood.em import BANDED, STRAY, Prior
from eesp.regression.likelihood.model import Model, as_rows

variants = st.builds(Variant, st.integers(0, 3), *[st.booleans()] * 6)


def started(rng, variant, n, by_subject):
    """A model that has been fitted to the true partition of weighted rows, and no further."""
    subjects = np.sort(rng.integers(n // 3, size=n)) if by_subject else np.arange(n)
    X, labels = rng.normal(size=(n, 2)), subjects % 2
    y = X[:, 0] * (4 * labels - 2) + labels + rng.standard_t(4, n) * np.exp(X[:, 1] / 4)
    if variant.outliers:
        y[: n // 10] += rng.choice([-15, 15], n // 10) + rng.normal(0, 3, n // 10)
        labels[: n // 10] = BANDED if variant.outliers > 1 else STRAY
    rows = as_rows(stack(X, y), rng.uniform(0.5, 1.5, n), subjects if by_subject else None)
    shared = reference.read(rows.data, 3)._replace(rounding=0.0)
    model = Model(np.zeros((7, 4)), variant, shared, Prior(6.0, 5.0), True).blank(2, variant)
    return model.improved(rows, 0, 0.0, labels), rows, subjects


def objective(model):
    return model.log_likelihood + model.log_prior


@given(generators, variants, st.sampled_from([60, 1100]), st.booleans())
def test_the_likelihood_against_scipy(rng, variant, n, by_subject):
    model, rows, subjects = started(rng, variant, n, by_subject)
    design, y = rows.data[:-1].T, rows.data[-1]
    expected = naive.default_log_likelihood(design, y, model, rows.masses, subjects)
    assert model.log_likelihood == pytest.approx(expected, rel=1e-9)
    assert model.classify(rows).log_likelihood == pytest.approx(expected, rel=1e-9)


@given(generators, variants, st.booleans())
def test_no_step_lowers_the_objective(rng, variant, by_subject):
    model, rows, _ = started(rng, variant, 90, by_subject)
    values = [objective(model.improved(rows, n_steps, 0.0)) for n_steps in range(25)]
    assert values == sorted(values) and values[-1] > values[0]


@given(generators, variants, st.booleans())
def test_em_ends_where_the_objective_is_level(rng, variant, by_subject):
    model, rows, _ = started(rng, variant, 300, by_subject)
    model = model.improved(rows, 5000, 1e-10)
    for row, column in np.ndindex(model.parameters.shape):
        ends = []
        for change in (-1e-5, 1e-5):
            moved = model._replace(parameters=model.parameters.copy())
            moved.parameters[row, column] += change * ((row, column) != (7, 0))
            ends.append(objective(moved.recast(variant).improved(rows, 0, 0.0)))
        assert abs(ends[1] - ends[0]) / 2e-5 < 0.2, (row, column)


def test_exp_and_log(rng):
    both = kernel(lambda x: (elementary.exp(x), elementary.log(abs(x) ** 30)))
    for x in rng.uniform(-299, 299, 300) * rng.choice([1e-3, 1], 300):
        assert both(x) == pytest.approx((np.exp(x), 30 * np.log(abs(x))), rel=1e-13, abs=0)
    assert both(-np.inf)[0] == 0
