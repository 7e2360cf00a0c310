"""Five labelled data sets: in full on the MST, and in samples small enough to certify."""

import itertools
from collections.abc import Iterator
from functools import cache

import numpy as np
import pandas as pd
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score
from sklearn.utils import resample

from eesp._core.geometry import sse
from eesp._core.jit import Ints
from eesp._core.search import Deadline
from eesp._core.seeds import named_rng
from eesp.kmeans import branch_and_cut
from eesp.kmeans.incumbent import Incumbent, best_of_starts
from eesp.scaffold import coverage, graphs
from eesp.scaffold.trees import solve_forest
from eesp.studies.datasets import UCI, uci
from eesp.studies.measures import ATTAINED
from eesp.studies.raykov import baselines, designs
from eesp.studies.runner import Cell, Record, Runner, study

N_SINGLE_STARTS = 20
SAMPLE_SIZE = 15
SAMPLES_EACH = 20
N_COUNTED_STARTS = 200  # so that a fraction of them is known to within 7 points
N_BOUND_STARTS = 100
N_BOUND_ROUNDS = 8
SAMPLE_SCAFFOLDS = ("MST", "2-NN", "2-NN-MST", "5-NN")
_load = cache(uci)


def _scores(method: str, data: str, labels: Ints) -> Record:
    X, truth = _load(data)
    ari = adjusted_rand_score(truth, labels)
    nmi = normalized_mutual_info_score(truth, labels)
    return {"method": method, "sse": sse(X, labels), "ari": ari, "nmi": nmi}


@study(batch=1)
def full_data(replication: int, seed: int, data: str) -> Iterator[Record]:
    X = _load(data).X
    K = _load(data).n_classes
    rng = named_rng("uci", data, seed=seed)
    exact = solve_forest(X, np.ones(len(X)), graphs.build(X, "mst"), K, Deadline(None))
    assert exact
    yield _scores("exact on the MST", data, exact.labels)
    for name in ("Lloyd", "k-means++") * N_SINGLE_STARTS:
        yield _scores(name, data, baselines.kmeans(X, K, name, rng))
    best = baselines.kmeans(X, K, "k-means++ ×20", rng)
    needs = {"rank": coverage.covering_rank(X, best)}
    for name in ("MST", "Gabriel"):
        needs[name] = int(graphs.pieces(designs.scaffold(X, name), best).max()) + 1
    yield _scores("k-means++ ×20", data, best) | needs
    yield _scores("single linkage", data, baselines.single_linkage(X, K))


def full_results(runner: Runner) -> pd.DataFrame:
    return runner.run(full_data, (Cell({"data": name}, 1) for name in UCI))


@study(batch=100)
def single_start(replication: int, seed: int, data: str) -> Iterator[Record]:
    whole = _load(data)
    rng = named_rng("uci single start", data, replication, seed=seed)
    yield {"sse": sse(whole.X, baselines.kmeans(whole.X, whole.n_classes, "k-means++", rng))}


def start_results(runner: Runner) -> pd.DataFrame:
    """Single starts of k-means++, each with the tree's gain over it and the winner."""
    starts = runner.run(single_start, (Cell({"data": name}, N_COUNTED_STARTS) for name in UCI))
    on_trees = full_results(runner).query("method == 'exact on the MST'").set_index("data")
    gain = 1 - starts["data"].map(on_trees["sse"]) / starts["sse"]
    return starts.assign(gain=gain, tree_wins=gain > ATTAINED, tree_loses=gain < -ATTAINED)


@study(batch=1)
def unrestricted_range(replication: int, seed: int, data: str) -> Iterator[Record]:
    """By counts of starts and rounds, and not by the clock, so that it regenerates."""
    X = _load(data).X
    K = _load(data).n_classes
    rng = named_rng("uci bound", data, seed=seed)
    best = Incumbent(X, np.ones(len(X)), K)
    endless = Deadline(None)
    best.offer(best_of_starts(X, best.weights, K, N_BOUND_STARTS, rng, endless))
    for _ in itertools.islice(branch_and_cut.search(best, rng), N_BOUND_ROUNDS):
        pass
    yield {"best": best.value, "bound": best.lower_bound}


def range_results(runner: Runner) -> pd.DataFrame:
    return runner.run(unrestricted_range, (Cell({"data": name}, 1) for name in UCI))


@study(batch=1)
def enriched_iris(replication: int, seed: int) -> Iterator[Record]:
    """The summary's "H2", read as the tree with each point's two nearest neighbours added."""
    X = _load("Iris").X
    K = _load("Iris").n_classes
    found = designs.optimum_on(X, designs.scaffold(X, "2-NN-MST"), K)
    assert found and found.labels is not None
    work = {"states": found.states, "transitions": found.transitions}
    yield _scores("exact on 2-NN-MST", "Iris", found.labels) | work


def enriched_results(runner: Runner) -> pd.DataFrame:
    return runner.run(enriched_iris, [Cell({}, 1)])


@study(batch=10)
def small_sample(replication: int, seed: int, data: str) -> Iterator[Record]:
    whole = _load(data)
    state = named_rng("uci sample", data, replication, seed=seed).integers(2**31)
    X = resample(
        whole.X, replace=False, n_samples=SAMPLE_SIZE, stratify=whole.labels, random_state=state
    )
    least = designs.optimum(X, whole.n_classes).value
    fits = {
        n: designs.optimum_on(X, designs.scaffold(X, n), whole.n_classes) for n in SAMPLE_SCAFFOLDS
    }
    yield {name: bool(fit and designs.covers(fit.value, least)) for name, fit in fits.items()}


def sample_results(runner: Runner) -> pd.DataFrame:
    return runner.run(small_sample, (Cell({"data": name}, SAMPLES_EACH) for name in UCI))
