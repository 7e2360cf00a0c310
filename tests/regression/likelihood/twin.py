"""The mixture's density, one row and one subject at a time, with every law from scipy.stats.

It reads the rows and the parameters of one model, and calls no function of the likelihood.
"""

import numpy as np
from scipy import stats
from scipy.special import expit, log_softmax, logsumexp


def one_model(parameters):
    """The first of the B models, without that axis."""
    return type(parameters)(*(array[0] for array in parameters))


def noise_factor(rows, i, model, variant):
    if variant.noise == "weights":
        return 1 / np.sqrt(rows.weights[i])
    if variant.noise == "growing":
        x = rows.design[:, i] if rows.has_intercept else np.append(1, rows.design[:, i])
        return max(model.noise_slopes @ x, 0.05)
    return 1.0


def predictor(rows, i, k, model):
    offset = 0.0 if rows.offset is None else rows.offset[i]
    return model.coefficients[k] @ rows.design[:, i] + offset


def log_response(rows, i, k, model, variant):
    """log fₖ(y | x)."""
    y = rows.response[i]
    centre = predictor(rows, i, k, model)
    if variant.family == "poisson":
        return stats.poisson.logpmf(y, np.exp(centre))
    if variant.family == "binomial":
        return stats.binom.logpmf(y, 1 if rows.trials is None else rows.trials[i], expit(centre))
    scale = np.sqrt(model.variances[k]) * noise_factor(rows, i, model, variant)
    if variant.t_errors:
        return stats.t.logpdf(y, 4, centre, scale)
    return stats.norm.logpdf(y, centre, scale)


def log_outlying_response(rows, i, model, variant):
    """log c(y | x)."""
    y = rows.response[i]
    trend = rows.reference.trend @ rows.design[:, i]
    factor = noise_factor(rows, i, model, variant)
    scattered = stats.cauchy.logpdf(y, trend, model.outlier_scale * factor)
    if variant.outliers == "scattered":
        return scattered
    centres = trend + np.array([-1, 1]) * model.band_distance * factor
    bands = stats.norm.logpdf(y, centres, np.sqrt(model.band_variance) * factor)
    shares = [1 - model.band_share, model.band_share / 2, model.band_share / 2]
    return logsumexp([scattered, *bands], b=shares)


def log_law(point, k, model, variant):
    """log gₖ(x), over the standard normal law. The outliers' is at k = -1."""
    if variant.mixing == "constant" and not variant.outliers_by_x:
        return 0.0
    own = stats.multivariate_normal.logpdf(point, model.means[k], model.covariances[k])
    return own - stats.norm.logpdf(point).sum()


def log_priors(rows, i, point, model, variant):
    """log πₖ gₖ(x) for each group."""
    z = np.ones(1) if rows.concomitant is None else rows.concomitant[:, i]
    laws = [log_law(point, k, model, variant) for k in range(len(model.variances))]
    return log_softmax(model.logits @ z) + laws


def of_row(rows, i, model, variant):
    """The log density of a row's x and y together, and that of its x."""
    point = rows.transformed[:, i]
    priors = log_priors(rows, i, point, model, variant)
    responses = [log_response(rows, i, k, model, variant) for k in range(len(priors))]
    joint = logsumexp(priors + responses)
    marginal = logsumexp(priors)
    if variant.outliers == "none":
        return joint, marginal
    shares = [1 - model.outlier_share, model.outlier_share]
    law = log_law(point, -1, model, variant)
    outlying = law + log_outlying_response(rows, i, model, variant)
    return logsumexp([joint, outlying], b=shares), logsumexp([marginal, law], b=shares)


def log_responses_of_subject(rows, own, k, model, variant):
    """The log density in group k of the responses in the rows ``own``."""
    if variant.random_intercept:
        centres = [predictor(rows, i, k, model) for i in own]
        noise = [model.variances[k] * noise_factor(rows, i, model, variant) ** 2 for i in own]
        covariance = np.diag(noise) + model.subject_variance
        return stats.multivariate_normal.logpdf(rows.response[own], centres, covariance)
    total = 0.0
    for i in own:
        log = log_response(rows, i, k, model, variant)
        if variant.outliers != "none":
            outlying = log_outlying_response(rows, i, model, variant)
            log = logsumexp([log, outlying], b=[1 - model.outlier_share, model.outlier_share])
        total += log
    return total


def of_subject(rows, subject, model, variant):
    """As ``of_row``. A row is repeated as often as it counts."""
    own = np.flatnonzero(rows.subjects == subject)
    if rows.counts is not None:
        own = own.repeat(rows.counts[own].astype(int))
    priors = log_priors(rows, own[0], rows.transformed[:, subject], model, variant)
    responses = [log_responses_of_subject(rows, own, k, model, variant) for k in range(len(priors))]
    return logsumexp(priors + responses), logsumexp(priors)


def log_densities(rows, parameters, variant):
    """For each unit, the log density of x and y together, and that of y given x."""
    model = one_model(parameters)
    if rows.subjects is None:
        pairs = [of_row(rows, i, model, variant) for i in range(len(rows))]
    else:
        pairs = [of_subject(rows, subject, model, variant) for subject in np.unique(rows.subjects)]
    joint, marginal = np.transpose(pairs)
    return joint, joint - marginal
