"""Clusterwise regression."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import pandas as pd

from benchmarks import flexmix
from benchmarks.measure import Row, case_row, duration, peak_megabytes, timed
from eesp import ClusterwiseRegression
from eesp._core.seeds import named_rng
from eesp.regression.methods import METHODS
from eesp.regression.replicates import Replicates
from eesp.regression.stream import Stream
from eesp.studies.default_fit import sequential_ransac
from eesp.studies.designs import CROSSING, PARALLEL, Design, Sample
from eesp.studies.measures import agreement
from eesp.studies.scenarios import Scenario

# Groups, covariates, rows and the share of outliers.
_DEFAULT_CASES = (
    (2, 1, 300, 0.0),
    (2, 1, 300, 0.2),
    (3, 1, 300, 0.2),
    (3, 5, 300, 0.1),
    (2, 1, 100_000, 0.1),
    (3, 5, 100_000, 0.1),
    (2, 1, 1_000_000, 0.1),
    (3, 5, 1_000_000, 0.1),
)


def as_frame(sample: Sample) -> pd.DataFrame:
    return pd.DataFrame(sample.X).add_prefix("x").assign(y=sample.y)


def _draw(design: Design, replication: int = 0) -> Sample:
    return design.draw(named_rng("benchmark", replication))


def default_fit(most_rows: int) -> Iterator[Row]:
    """The default fit beside its peers"""
    for K, p, n, share in _DEFAULT_CASES:
        if n > most_rows:
            continue
        plan = Scenario(K, n, p, outliers="bands", share=share)
        runs = []
        for replication in range({300: 5, 100_000: 3}.get(n, 1)):
            sample = plan.draw(named_rng("benchmark", replication)).sample
            X, y, truth, outliers = sample
            fit = partial(ClusterwiseRegression(K).fit, X, y)
            seconds, model = timed(fit)
            results = {"eesp": (seconds, model.labels_)}
            results["RANSAC"] = timed(partial(sequential_ransac, X, y, K, named_rng("RANSAC")))
            if flexmix.is_installed() and n == 300:  # it is slow on the large ones
                theirs = flexmix.fit(as_frame(sample), K)
                results["flexmix"] = (theirs.seconds, theirs.labels)
            runs += [(name, s, agreement(z, truth, ~outliers)) for name, (s, z) in results.items()]
        means = pd.DataFrame(runs).groupby(0, sort=False).mean()
        row = {"n": f"{n:,}", "K": K, "p": p, "outliers": f"{share:.0%}"}
        for name, (seconds, accuracy) in means.iterrows():
            ratio = f", {seconds / means[1]['eesp']:.1f}×" * (name != "eesp")
            row[str(name)] = f"{duration(seconds)}{ratio} ({accuracy:.2f})"
        memory = peak_megabytes(fit) * 1e6 / (X.nbytes + y.nbytes)
        yield row | {"peak memory / input": f"{memory:.1f}"}


def replicates() -> Iterator[Row]:
    """Replicates and the vote"""
    for m, count in ((8, 20_000), (24, 1000)):
        for design in (CROSSING, PARALLEL):
            draw = Replicates(_draw(design).data, 2, m, Stream(named_rng("replicates"))).draw
            seconds = timed(partial(draw, count))[0] / count
            yield case_row(f"One admissible replicate, m = {m}, {design.label}", seconds)
    vote = partial(ClusterwiseRegression(method="vote").fit, *_draw(CROSSING)[:2])
    yield case_row("A vote through the estimator, B = 100, n = 200", timed(vote)[0])


def exact() -> Iterator[Row]:
    """Exact regression: the slowest of the parallel and crossing designs"""
    for K, p, n in ((2, 1, 1000), (2, 1, 10_000), (2, 1, 100_000), (3, 1, 60), (2, 3, 60)):
        designs = (replace(d, n=n, n_groups=K, n_covariates=p) for d in (PARALLEL, CROSSING))
        fits = [
            partial(ClusterwiseRegression(K, method="exact").fit, *_draw(d)[:2]) for d in designs
        ]
        seconds, models = zip(*map(timed, fits), strict=True)
        more = {
            "status": min(model.status_ for model in models),
            "MB": f"{peak_megabytes(fits[1]):.1f}",
        }
        yield case_row(f"K = {K}, p = {p}, n = {n:,}", max(seconds), **more)


def methods() -> Iterator[Row]:
    """Every method, and its growth at ten times the size"""
    samples = [_draw(replace(CROSSING, n=n)) for n in (10_000, 100_000)]
    for method in METHODS:
        fits = [partial(ClusterwiseRegression(method=method).fit, s.X, s.y) for s in samples]
        (small, _), (large, model) = map(timed, fits)
        yield {
            "method": method,
            "n = 10,000": duration(small),
            "n = 100,000": duration(large),
            "growth": f"{large / small:.1f}",
            "accuracy": f"{agreement(model.labels_, samples[1].labels):.3f}",
        }
