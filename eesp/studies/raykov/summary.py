"""Our counterparts to the numbers that the summary quotes. The designs differ, so none is
scored."""

from collections.abc import Iterator

import pandas as pd

from eesp.scaffold import graphs, recurrence
from eesp.scaffold.costs import squared_error
from eesp.studies import scoring
from eesp.studies.raykov import planar, posterior, shapes, uci
from eesp.studies.runner import Runner
from eesp.studies.scoring import Estimate, mean

Figures = Iterator[tuple[str, Estimate]]


def _of_the_plane(runner: Runner) -> Figures:
    for method, runs in planar.fixed_k_results(runner).groupby("method"):
        yield f"samples covered of 120, {method}", mean(runs["covered"], 120)
        yield f"mean SSE gap (%), {method}", mean(runs["gap"], 100)
        yield f"mean VI (bits), {method}", mean(runs["vi"])
    delaunay = planar.unknown_k_results(runner).query("method == 'Delaunay'")
    for objective, covered in delaunay.groupby("objective")["covered"]:
        yield f"Delaunay covers, of 120, {objective}", mean(covered, 120)
    pairs = planar.factorisation_results(runner)
    yield "pairs that agree, of 32", mean(pairs["agree"], 32)
    yield (
        "pairs that store more, of 32",
        mean(pairs["states_factorised"] > pairs["states_basic"], 32),
    )
    X = shapes.moons(shapes.NOISE_LEVELS[0], 0, runner.seed).X
    counted = recurrence.solve(squared_error(X), graphs.build(X, "mst"), 2, count=True)
    yield "partitions of the moons' MST", Estimate(counted.partitions)


def _of_uci(full: pd.DataFrame, samples: pd.DataFrame) -> Figures:
    for data, runs in full.groupby("data"):
        exact = runs[runs["method"] == "exact on the MST"].iloc[0]
        yield f"ARI on the MST, {data}", Estimate(exact["ari"])
        yield f"NMI on the MST, {data}", Estimate(exact["nmi"])
        for rival in ("Lloyd", "k-means++"):
            gains = 1 - exact["sse"] / runs.loc[runs["method"] == rival, "sse"]
            yield f"SSE gain over {rival} (%), {data}", mean(gains, 100)
    for name in uci.SAMPLE_SCAFFOLDS:
        yield f"samples covered of 100, {name}", mean(samples[name], 100)


def figures(runner: Runner) -> scoring.Reproduction:
    ours = dict(_of_the_plane(runner))
    ours.update(_of_uci(uci.full_results(runner), uci.sample_results(runner)))
    for (target, sampler), runs in posterior.results(runner).groupby(["target", "sampler"]):
        ours[f"acceptance (%), {target}, {sampler}"] = mean(runs["acceptance"], 100)
        ours[f"similarity RMSE ×1000, {target}, {sampler}"] = mean(runs["rmse"], 1000)
    return scoring.reproduce(
        "scaffold_summary",
        ["section", "quantity"],
        lambda row, _: ours[row["quantity"]]._replace(unscored=scoring.OTHER_DESIGN),
    )
