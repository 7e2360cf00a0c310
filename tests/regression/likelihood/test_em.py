"""The parts of the likelihood and the EM loop, in every combination."""

from dataclasses import replace
from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from regression.likelihood import twin
from scipy import stats
from scipy.special import expit
from strategies import generators

from eesp.regression.groups import stack
from eesp.regression.likelihood import em, reference
from eesp.regression.likelihood.model import from_run
from eesp.regression.likelihood.parameters import Variant
from eesp.regression.likelihood.rows import from_data

KINDS = ("rows", "subjects", "random intercept", "poisson", "binomial")
each_kind = pytest.mark.parametrize("kind", KINDS)
few = settings(max_examples=settings().max_examples // 5)


def draw_variant(rng, kind, has_subjects, has_concomitant):
    variant = Variant(shared=[(), (2,), (1, 2)][rng.integers(3)])
    if kind in ("poisson", "binomial"):
        return variant._replace(family=kind)
    variant = variant._replace(
        own_scales=rng.random() < 0.5,
        noise=str(rng.choice(["constant", "growing", "weights"])),
    )
    if not has_concomitant:
        variant = variant._replace(mixing=str(rng.choice(["constant", "means", "covariances"])))
    if kind == "random intercept":
        return variant._replace(random_intercept=True)
    outliers = str(rng.choice(["none", "scattered", "bands"]))
    may_have_law = outliers != "none" and not has_subjects and not has_concomitant
    return variant._replace(
        t_errors=rng.random() < 0.5,
        outliers=outliers,
        outliers_by_x=may_have_law and rng.random() < 0.5,
    )


def without_priors(variant):
    """Outliers and the covariates' law have priors, and growing noise is fitted by moments."""
    noise = "constant" if variant.noise == "growing" else variant.noise
    return variant._replace(outliers="none", outliers_by_x=False, mixing="constant", noise=noise)


def problem(rng, kind, n_units, has_priors=True):
    """Rows of two groups with counts and weights, a variant, and a first fit to the true groups."""
    has_subjects = kind in ("subjects", "random intercept")
    if kind in ("poisson", "binomial"):
        has_subjects = rng.random() < 0.5
    has_concomitant = rng.random() < 0.3
    variant = draw_variant(rng, kind, has_subjects, has_concomitant)
    if not has_priors:
        variant = without_priors(variant)
    units = np.arange(n_units).repeat(rng.integers(1, 4, n_units) if has_subjects else 1)
    n = len(units)
    labels = units % 2
    X = np.column_stack([rng.normal(size=n_units)[units] + labels / 2, rng.normal(size=n)])
    centres = 2 * labels + X[:, 0] * (labels - 0.5) + X[:, 1] / 4
    columns = {"counts": rng.integers(1, 4, n) * 1.0, "weights": rng.uniform(0.5, 1.5, n)}
    if has_subjects:
        columns["subjects"] = units
    if has_concomitant:
        columns["concomitant"] = np.vstack([np.ones(n), rng.normal(size=n_units)[units]])
    if variant.family == "gaussian":
        y = 2 * centres + rng.normal(size=n_units)[units] + rng.normal(size=n) / 2
    else:
        columns["offset"] = rng.uniform(-0.5, 0.5, n)
    if kind == "poisson":
        y = rng.poisson(np.exp(1 + centres + columns["offset"]))
    if kind == "binomial":
        columns["trials"] = rng.integers(10, 30, n) * 1.0
        y = rng.binomial(columns["trials"].astype(int), expit(centres - 1 + columns["offset"]))
    if variant.outliers != "none":
        y[: n // 8] += rng.choice([-15, 15], n // 8) + rng.normal(0, 3, n // 8)
        labels[: n // 8] = em.OUTLIER
    rows = from_data(stack(X, y * 1.0), **columns)
    if has_priors:
        unit_design = rows.of_units(rows.design).copy()
        unit_design[2] *= not has_subjects  # it changes between a subject's rows
        rows = replace(rows, reference=reference.read(rows.design, rows.response, unit_design))
    start = em.fit_partitions(rows, labels[None], 2, variant)
    return rows, variant, em.run(rows, start, variant, 2).parameters


def assert_same_run(first, second):
    for name, ours in first.parameters._asdict().items():
        assert np.allclose(ours, getattr(second.parameters, name), rtol=1e-6, atol=1e-8), name
    assert first.sums["log_likelihood"] == pytest.approx(second.sums["log_likelihood"], rel=1e-8)


def log_likelihood(rows, parameters, variant):
    return em.expected_sums(rows, parameters, variant)["log_likelihood"][0]


@each_kind
@few
@given(generators)
def test_the_likelihood_against_scipy(kind, rng):
    rows, variant, parameters = problem(rng, kind, 16)
    joint, conditional = twin.log_densities(rows, parameters, variant)
    counts = rows.counts if rows.subjects is None else np.ones(rows.n_units)
    model = from_run(em.run(rows, parameters, variant, 0), 0, variant, rows.reference)
    assert em.expect(rows, parameters, variant).log_densities[0] == pytest.approx(joint)
    assert model.sums["log_likelihood"][0] == pytest.approx(counts @ joint, rel=1e-9)
    assert model.classify(rows).log_likelihood == pytest.approx(counts @ conditional, rel=1e-9)
    assert np.add.reduceat(model.log_densities(rows), rows.firsts) == pytest.approx(conditional)


@few
@given(generators)
def test_the_covariates_are_whitened_after_scipys_transform(rng):
    design = np.vstack([np.ones(200), rng.lognormal(size=200), rng.normal(size=200)])
    design[2] += design[1]
    transform = reference.read(design, rng.normal(size=200), design).transform
    standard = (design[1:] - transform.medians) / transform.deviations
    powers = transform.powers[:, 0]
    bent = np.array([stats.yeojohnson(x, p) for x, p in zip(standard, powers, strict=True)])
    points = transform(design)
    assert np.allclose(points, transform.whitening @ (bent - bent.mean(axis=1, keepdims=True)))
    assert np.allclose(np.cov(points, bias=True), np.eye(2), atol=1e-4)
    assert powers == pytest.approx([stats.yeojohnson(x)[1] for x in standard], abs=0.3)


@each_kind
@few
@given(generators)
def test_without_priors_no_step_lowers_the_likelihood(kind, rng):
    rows, variant, parameters = problem(rng, kind, 60, has_priors=False)
    values = []
    for _ in range(20):
        found = em.expected_sums(rows, parameters, variant)
        values.append(found["log_likelihood"][0])
        parameters = em.maximise(found, rows, parameters, variant)
    assert np.diff(values).min() > -1e-8
    assert values[-1] > values[0]


def free_directions(parameters, variant):
    """For each free parameter, its field and the entries of the field that move with it."""
    for j in range(3):
        for groups in [slice(None)] if j in variant.shared else [0, 1]:
            yield "coefficients", (0, groups, j)
    for j in range(parameters.logits.shape[2]):
        yield "logits", (0, 1, j)
    if variant.family == "gaussian":
        for groups in [0, 1] if variant.own_scales else [slice(None)]:
            yield "variances", (0, groups)
    if variant.random_intercept:
        yield "subject_variance", 0


@each_kind
@few
@given(generators)
def test_without_priors_em_ends_where_the_likelihood_is_level(kind, rng):
    rows, variant, parameters = problem(rng, kind, 100, has_priors=False)
    run = em.run(rows, parameters, variant, 5000, 1e-9)
    directions = list(free_directions(parameters, variant))
    model = from_run(run, 0, variant, rows.reference)
    assert model.n_parameters == len(directions) + variant.t_errors
    for field, place in directions:
        ends = []
        for change in (-1e-5, 1e-5):
            values = getattr(run.parameters, field).copy()
            values[place] += change * (values[place] if "variance" in field else 1)
            moved = run.parameters._replace(**{field: values})
            if rows.concomitant is None:  # constant shares are kept as logarithms that add to one
                moved = moved._replace(logits=moved.logits - np.log(np.exp(moved.logits).sum()))
            ends.append(log_likelihood(rows, moved, variant))
        assert abs(ends[1] - ends[0]) / 2e-5 < 0.02, (field, place)


@pytest.mark.parametrize("kind", KINDS[:3])
@few
@given(generators)
def test_with_priors_em_settles(kind, rng):
    rows, variant, parameters = problem(rng, kind, 100)
    assert em.run(rows, parameters, variant, 2000, 1e-4).converged


@each_kind
@few
@given(generators)
def test_counts_equal_expanded_rows(kind, rng):
    rows, variant, parameters = problem(rng, kind, 30)
    expanded = replace(rows, counts=None).take(np.arange(len(rows)).repeat(rows.counts.astype(int)))
    assert_same_run(em.run(rows, parameters, variant, 3), em.run(expanded, parameters, variant, 3))


@each_kind
@few
@given(generators)
def test_a_bootstraps_draws_equal_copies_of_whole_units(kind, rng):
    rows, variant, parameters = problem(rng, kind, 30)
    is_drawn_twice = rng.random(rows.n_units) < 0.5
    again = np.flatnonzero(rows.by_row(is_drawn_twice))
    assert again[0] < len(rows) - 3  # or two copies of the last subject would run together
    copied = rows.take(np.concatenate([np.arange(len(rows)), again]))
    drawn = em.run(rows, parameters, variant, 3, draws=1.0 + is_drawn_twice[None])
    assert_same_run(drawn, em.run(copied, parameters, variant, 3))


@each_kind
@few
@given(generators)
def test_blocks_equal_one_pass(kind, rng):
    rows, variant, parameters = problem(rng, kind, 30)
    draws = rng.exponential(size=(1, rows.n_units))
    whole = em.run(rows, parameters, variant, 2, draws=draws)
    model = from_run(whole, 0, variant, rows.reference)

    def answers():
        return [*model.classify(rows), model.memberships(rows), model.log_densities(rows)]

    expected = answers()
    with mock.patch("eesp.regression.likelihood.rows._NUMBERS_IN_A_BLOCK", 33):
        assert len(list(rows.blocks())) >= 3
        assert_same_run(whole, em.run(rows, parameters, variant, 2, draws=draws))
        for found, right in zip(answers(), expected, strict=True):
            assert np.allclose(found, right)


@each_kind
@few
@given(generators)
def test_the_order_of_the_rows_does_not_matter(kind, rng):
    rows, variant, parameters = problem(rng, kind, 30)
    places = rows.by_row(rng.permutation(rows.n_units))
    shuffled = rows.take(np.lexsort([rng.random(len(rows)), places]))
    assert_same_run(em.run(rows, parameters, variant, 3), em.run(shuffled, parameters, variant, 3))


@each_kind
@few
@given(generators)
def test_models_that_run_together_do_not_affect_each_other(kind, rng):
    rows, variant, _ = problem(rng, kind, 30)
    labels = rows.by_row(rng.integers(2, size=(3, rows.n_units)))
    labels[:, -1] = labels[:, -1] if variant.outliers == "none" else em.OUTLIER
    together = em.run(rows, em.fit_partitions(rows, labels, 2, variant), variant, 3)
    alone = em.run(rows, em.fit_partitions(rows, labels[2:], 2, variant), variant, 3)
    assert_same_run(from_run(together, 2, variant, rows.reference), alone)
