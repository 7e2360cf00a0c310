"""Counts, proportions and covariates for membership, against a general optimiser."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from regression.optimiser import maximise, mix, standard_errors
from scipy import stats
from scipy.special import expit

from eesp import ClusterwiseRegression

N = 400
each_family = pytest.mark.parametrize("family", ["poisson", "binomial"])


class Case(NamedTuple):
    """Two groups. Parameters are a₀, a₁, b₀, b₁, the log odds of group 1, and its slope in z."""

    family: str
    x: np.ndarray
    y: np.ndarray
    offset: np.ndarray
    trials: np.ndarray
    z: np.ndarray
    subjects: np.ndarray
    extras: tuple
    truth: np.ndarray

    @property
    def X(self):
        return pd.DataFrame({"x": self.x})

    @property
    def columns(self):
        """What the estimator is given beside X and y."""
        given = {"trials": self.trials} if self.family == "binomial" else {}
        if "offset" in self.extras:
            given["offset"] = self.offset
        if "concomitant" in self.extras:
            given["concomitant"] = pd.DataFrame({"z": self.z})
        if "subjects" in self.extras:
            given["groups"] = self.subjects
        return given

    def fit(self, method="em"):
        shared = ["x"] if "shared" in self.extras else None
        estimator = ClusterwiseRegression(2, method=method, family=self.family, shared=shared)
        return estimator.fit(self.X, self.y, **self.columns)

    def means(self, p):
        """Shape (2, n)."""
        slopes = p[[2, 2]] if "shared" in self.extras else p[2:4]
        predictors = p[:2, None] + slopes[:, None] * self.x + self.offset
        return np.exp(predictors) if self.family == "poisson" else self.trials * expit(predictors)

    def log_odds(self, p):
        return p[4] + p[5] * self.z * ("concomitant" in self.extras)

    def log_densities(self, p):
        """Shape (2, n)."""
        if self.family == "poisson":
            return stats.poisson.logpmf(self.y, self.means(p))
        return stats.binom.logpmf(self.y, self.trials, self.means(p) / self.trials)

    def log_likelihood(self, p):
        firsts = np.unique(self.subjects, return_index=True)[1]
        by_subject = np.add.reduceat(self.log_densities(p), firsts, axis=1)
        return mix(*by_subject, self.log_odds(p)[firsts]).sum()


def simulate(rng, family, *extras):
    subjects = np.arange(N) // (4 if "subjects" in extras else 1)
    case = Case(
        family=family,
        x=rng.uniform(0, 4, N),
        y=None,
        offset=rng.uniform(-0.7, 0.7, N) * ("offset" in extras),
        trials=rng.integers(10, 30, N),
        z=rng.normal(3, 2, N)[subjects],
        subjects=subjects,
        extras=extras,
        truth=np.array([0.5, 2.2, 0.3, 0.1, -1.0, 0.4]),
    )
    if family == "binomial":
        case.truth[:2] -= 2
    labels = rng.random(N)[subjects] < expit(case.log_odds(case.truth))
    means = np.where(labels, *case.means(case.truth)[::-1])
    if family == "poisson":
        return case._replace(y=rng.poisson(means))
    return case._replace(y=rng.binomial(case.trials, means / case.trials))


def parameters_of(fit):
    logits = fit.membership_coefficients()["estimate"]
    return np.array([*fit.intercept_, *fit.coef_[:, 0], *logits, 0.0])[:6]


@each_family
@pytest.mark.parametrize(
    ("extras", "n_parameters"),
    [
        ((), 2 + 2 + 1),
        (("offset",), 2 + 2 + 1),
        (("shared",), 2 + 1 + 1),
        (("concomitant",), 2 + 2 + 2),
        (("subjects",), 2 + 2 + 1),
        (("offset", "shared", "concomitant", "subjects"), 2 + 1 + 2),
    ],
)
def test_the_maximum_is_that_of_a_general_optimiser(rng, family, extras, n_parameters):
    case = simulate(rng, family, *extras)
    best, estimates = maximise(case.log_likelihood, case.truth)
    fit = case.fit()
    assert fit.log_likelihood_ == pytest.approx(best, abs=1e-3)
    assert fit.n_parameters_ == n_parameters
    n_units = N // 4 if "subjects" in extras else N
    assert fit.bic_ == pytest.approx(n_parameters * np.log(n_units) - 2 * best, abs=2e-3)
    assert fit.intercept_ == pytest.approx(estimates[:2], abs=2e-3)
    slopes = estimates[[2, 2]] if "shared" in extras else estimates[2:4]
    assert fit.coef_[:, 0] == pytest.approx(slopes, abs=2e-3)
    default = case.fit("auto")
    assert default.log_likelihood_ == pytest.approx(best, abs=0.05)
    assert default.n_parameters_ == n_parameters


@each_family
def test_predictions_and_scores_are_on_the_responses_scale(rng, family):
    case = simulate(rng, family, "offset", "concomitant")
    fit = case.fit()
    p = parameters_of(fit)
    means = case.means(p)
    logs = case.log_densities(p)
    prior = expit(case.log_odds(p))
    posterior = expit(case.log_odds(p) + logs[1] - logs[0])
    given = case.columns
    exposure = {name: given[name] for name in ("offset", "trials") if name in given}
    assert np.allclose(fit.predict_groups(case.X, **exposure), means.T)
    assert np.allclose(fit.predict(case.X, **given), (1 - prior) * means[0] + prior * means[1])
    assert np.allclose(
        fit.predict(case.X, case.y, **given), np.where(posterior > 0.5, means[1], means[0])
    )
    assert np.allclose(fit.membership(case.X, **given)[:, 1], prior)
    assert np.allclose(fit.membership(case.X, case.y, **given)[:, 1], posterior)
    scores = mix(*logs, case.log_odds(p))
    assert np.allclose(fit.score_samples(case.X, case.y, **given), scores)
    assert fit.score(case.X, case.y, **given) == pytest.approx(scores.mean())
    rates = case._replace(offset=0.0, trials=1).means(p)
    assert np.allclose(fit.predict_groups(case.X), rates.T)
    assert not fit.outliers_.any()


@each_family
def test_standard_errors_are_those_of_the_observed_information(rng, family):
    case = simulate(rng, family, "offset", "concomitant")
    fit = case.fit()
    estimates = maximise(case.log_likelihood, case.truth)[1]
    errors = standard_errors(case.log_likelihood, estimates)
    assert fit.coefficients()["std_error"].tolist() == pytest.approx(errors[[0, 2, 1, 3]], rel=0.25)
    table = fit.membership_coefficients(level=0.8)
    assert table[["group", "term"]].to_numpy().tolist() == [[1, "intercept"], [1, "z"]]
    assert table["estimate"].tolist() == pytest.approx(estimates[4:], abs=5e-3)
    assert table["std_error"].tolist() == pytest.approx(errors[4:], rel=0.25)
    reach = stats.t.ppf(0.9, N - 2) * table["std_error"]
    assert np.allclose(table["lower"], table["estimate"] - reach)
    assert np.allclose(table["upper"], table["estimate"] + reach)


@pytest.mark.parametrize(("family", "link"), [("poisson", "log"), ("binomial", "logit")])
def test_the_summary_names_the_family_and_shows_who_belongs_where(rng, family, link):
    case = simulate(rng, family, "concomitant", "subjects")
    text = case.fit().summary()
    assert f"{family} family, with a {link} link" in text
    assert "400 rows of 100 subjects" in text
    assert "scale" not in text
    membership = text.split("log odds of group 1 against group 0")[1]
    row = next(line for line in membership.splitlines() if line.startswith("z"))
    estimate, lower, upper = map(float, row.split()[1:])
    assert estimate == pytest.approx(maximise(case.log_likelihood, case.truth)[1][5], abs=5e-3)
    assert lower < estimate < upper


@pytest.mark.parametrize(("family", "extras"), [("poisson", ["offset"]), ("binomial", [])])
def test_the_plot_shows_rates_and_proportions(rng, family, extras):
    case = simulate(rng, family, *extras)
    fit = case.fit()
    ax = fit.plot(case.X, case.y, **case.columns)
    heights = case.y / (np.exp(case.offset) if family == "poisson" else case.trials)
    inverse_link = np.exp if family == "poisson" else expit
    for k in (0, 1):
        points = np.column_stack([case.x, heights])[fit.labels_ == k]
        assert np.allclose(ax.collections[k].get_offsets(), points)
        x, curve = ax.lines[k].get_data()
        assert np.allclose(curve, inverse_link(fit.intercept_[k] + fit.coef_[k, 0] * x))


def test_the_plot_shows_observed_proportions_beside_an_offset(rng):
    case = simulate(rng, "binomial", "offset")
    ax = case.fit().plot(case.X, case.y, **case.columns)
    heights = np.concatenate([points.get_offsets()[:, 1] for points in ax.collections])
    assert heights.min() >= 0
    assert heights.max() <= 1


@each_family
def test_auto_finds_two_groups_where_there_are_two_and_one_where_there_is_one(rng, family):
    estimator = ClusterwiseRegression("auto", family=family)
    for _ in range(2):
        case = simulate(rng, family, "offset")
        assert estimator.fit(case.X, case.y, **case.columns).n_clusters_ == 2
        means = case.means(case.truth)[0]
        is_count = family == "poisson"
        y = rng.poisson(means) if is_count else rng.binomial(case.trials, means / case.trials)
        assert estimator.fit(case.X, y, **case.columns).n_clusters_ == 1


def test_single_trials_with_one_group_are_logistic_regression(rng):
    x = rng.normal(size=200)
    y = rng.random(200) < expit(0.5 + x)
    best, estimates = maximise(
        lambda p: stats.bernoulli.logpmf(y, expit(p[0] + p[1] * x)).sum(), np.zeros(2)
    )
    fit = ClusterwiseRegression(1, family="binomial").fit(x[:, None], y)
    assert fit.log_likelihood_ == pytest.approx(best, abs=1e-4)
    assert [fit.intercept_[0], fit.coef_[0, 0]] == pytest.approx(estimates, abs=1e-3)
    assert fit.n_parameters_ == 2


def test_membership_in_three_groups_is_a_multinomial_logit_of_a_factor(rng):
    """The groups are far apart, so the log odds are those of the table of counts."""
    site = rng.choice(["north", "south"], 300)
    labels = np.where(site == "north", rng.choice(3, 300, p=[0.6, 0.3, 0.1]), rng.choice(3, 300))
    x = rng.uniform(0, 10, (300, 1))
    y = x[:, 0] + 30 * labels + rng.normal(size=300)
    fit = ClusterwiseRegression(3).fit(x, y, concomitant=pd.DataFrame({"site": site}))
    logs = np.log(pd.crosstab(labels, site).to_numpy())
    north, south = (logs[1:] - logs[0]).T
    table = fit.membership_coefficients()
    assert table["term"].tolist() == ["intercept", "site[south]"] * 2
    expected = np.column_stack([north, south - north]).ravel()
    assert table["estimate"].tolist() == pytest.approx(expected, abs=0.02)
