"""Read a file, fit it, and report. ``options`` are a command's, by the names in ``data``."""

import json
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from eesp._core.jit import Floats
from eesp._core.text import printable
from eesp.files import edges, features, reading, writing
from eesp.files.columns import Columns
from eesp.files.conventions import Options

Settings = Mapping[str, Any]


def _save_plot(plot: Callable[[], Any], path: Path) -> None:
    """``plot`` draws, and returns the axes."""
    import matplotlib

    matplotlib.use("agg")
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        matplotlib.rc_context({"svg.fonttype": "none"}),  # so that the viewer's fonts are used
        writing.output(path) as part,
    ):
        plot().figure.savefig(part, dpi=150)
    lacks_letters = any("missing from" in str(warning.message) for warning in caught or [])
    if lacks_letters and path.suffix.lower() != ".svg":
        message = "The plot's font lacks some letters, which are boxes. An .svg keeps them."
        click.echo(message, err=True)


class _Job:
    """What the two commands share: the input, the outputs and the messages.

    ``mentioned`` is the text in which the user names columns.
    """

    def __init__(self, mentioned: str, options: Settings) -> None:
        self._options = options
        writing.check_destinations(options["file"], options["out"], options["plot"])
        self.table = reading.read(
            options["file"],
            mentioned,
            sheet=options["sheet"],
            encoding=options["encoding"],
            header_row=options["header_row"],
        )
        self.columns = Columns(self.table, Options(*(options[name] for name in Options._fields)))
        self.account = self.columns.account
        self.hints: list[str] = []  # what may explain an estimator's refusal
        self.parameters = {"time_limit": options["time_limit"], "random_state": options["seed"]}

    def fit(self, estimator: Any, *data: Any, **more: Any) -> None:
        """Fit an estimator. Its warnings become notes."""
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                estimator.fit(*data, **more)
            except ValueError as error:
                raise ValueError(" ".join([str(error), *self.hints])) from None
        self.account.notes += dict.fromkeys(str(warning.message) for warning in caught)

    def _json(self, record: dict[str, Any]) -> str:
        left_out = self.account.lines_left_out()
        rows = {"n_rows_used": len(self.table) - len(left_out), "rows_left_out": left_out}
        notes = {"notes": self.account.report()}
        return json.dumps(rows | record | notes, indent=2, allow_nan=False)

    def finish(
        self,
        summary: Callable[[], str],
        record: Callable[[], dict[str, Any]],
        results: Callable[[], Mapping[str, np.ndarray]],
        plot: Callable[[], Any],
    ) -> None:
        """Print and write what was asked for. Each argument is called only if it is needed."""
        for note in self.account.report():
            click.echo(printable(note), err=True)
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # those of refits
            text = self._json(record()) if self._options["as_json"] else summary()
            if self._options["out"]:
                writing.write_rows(self._options["out"], self.columns, results())
            if self._options["plot"]:
                _save_plot(plot, self._options["plot"])
        click.echo(text)


def _listed(names: str | None) -> list[str]:
    """The names in "a, b"."""
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def _regression(options: Settings, has_intercept: bool, parameters: Settings) -> Any:
    """The estimator that the options of ``eesp fit`` ask for."""
    from eesp.regression.estimator import ClusterwiseRegression
    from eesp.regression.methods import SWITCHES

    shared_keywords = {"auto": "auto", "all": "all", "none": None}
    answers: dict[str, bool | str] = {"auto": "auto", "yes": True, "no": False}
    return ClusterwiseRegression(
        options["k"],
        method=options["method"].lower(),
        fit_intercept=has_intercept,
        shared=shared_keywords.get(options["shared"].lower(), _listed(options["shared"])),
        random_intercept=answers[options["random_intercept"]],
        **{name: options[name] for name in ("family", "outliers", "n_starts", *SWITCHES)},
        **parameters,
    )


def regress(options: Settings) -> None:
    """``eesp fit``."""
    from eesp.files.formula import Extras, design
    from eesp.regression.estimator import MAX_COVARIATES
    from eesp.regression.summary import as_record

    job = _Job(options["formula"], options)
    names = {
        "sample_weight": options["weights"],
        "counts": options["counts"],
        "trials": options["trials"],
    }
    extras = Extras(
        numbers={role: job.table.index(name) for role, name in names.items() if name},
        offset=options["offset"],
        concomitant=" + ".join(_listed(options["concomitant"])),
    )
    problem = design(options["formula"], job.columns, MAX_COVARIATES, extras)
    X = problem.X
    y = problem.y
    if X.shape[1] == 0 and options["family"] == "gaussian" and "groups" not in problem.more:
        raise ValueError("The formula has no covariate. To cluster one column, use eesp cluster.")
    job.hints = job.columns.factor_hints  # a column taken for a factor is the usual cause
    fit = _regression(options, problem.intercept, job.parameters)
    job.fit(fit, X, y, **problem.more)
    only_for_fitting = ("sample_weight", "counts")
    more = {name: value for name, value in problem.more.items() if name not in only_for_fitting}

    def results() -> dict[str, np.ndarray]:
        memberships = fit.membership(X, y, **more)
        own = memberships[np.arange(len(y)), fit.labels_]
        found = {"group": fit.labels_, "membership": own, "outlier": fit.outliers_}
        if options["outlier_probability"]:
            found["outlier_probability"] = fit.outlier_probability_
        return found | {f"membership_{k}": column for k, column in enumerate(memberships.T)}

    def plot() -> Any:
        return fit.plot(X, y, against=problem.only_variable if X.shape[1] > 1 else None, **more)

    job.finish(fit.summary, lambda: as_record(fit), results, plot)


def _check_cluster_options(options: Settings) -> None:
    """Refuse options that contradict each other."""
    if options["more_columns"] and not options["columns"]:
        stray = options["more_columns"][0]
        raise ValueError(f"Unexpected argument {stray!r}. Name columns with --columns.")
    if len(options["k"]) > 1 and options["penalty"]:
        raise ValueError("--penalty chooses the number of clusters: drop it, or the range in -k.")
    if options["edges"] and options["scaffold"]:
        raise ValueError("--edges gives the scaffold: drop it, or --scaffold.")


def _map_of_used_rows(job: _Job, adjacency: Any) -> Any:
    """The adjacency without the rows that were left out. Its islands get a note."""
    used = np.flatnonzero(job.account.used)
    graph = adjacency.tocsr()[used][:, used]
    job.hints = edges.islands(graph, job.table.lines[used])
    job.account.notes += job.hints
    return graph


def _standard_units(X: pd.DataFrame) -> tuple[Floats, Floats]:
    """Each column's mean and standard deviation. A constant column gets 1 for the latter."""
    return X.mean().to_numpy(), X.std(ddof=0).where(X.nunique() > 1, 1.0).to_numpy()


def cluster(options: Settings) -> None:
    """``eesp cluster``."""
    from eesp.kmeans import summary
    from eesp.kmeans.estimator import ExactKMeans

    _check_cluster_options(options)
    wanted = options["columns"] + options["more_columns"]
    job = _Job(" ".join(wanted), options)
    adjacency = None
    name_column = None
    if options["edges"]:
        adjacency, name_column = edges.adjacency(options["edges"], job.table, options["encoding"])
    weight_column = job.table.index(options["weights"]) if options["weights"] else None
    X, weights = features.select(job.columns, wanted, weight_column, name_column)

    points = X
    if options["standardize"]:
        means, deviations = _standard_units(X)
        points = (X - means) / deviations
    parameters = {name: options[name] for name in ("n_neighbors", "radius", "penalty", "gap")}
    parameters["scaffold"] = options["scaffold"] and options["scaffold"].lower()
    if adjacency is not None:
        parameters["scaffold"] = _map_of_used_rows(job, adjacency)
    parameters |= job.parameters
    fits = [ExactKMeans(K, verbose=sys.stderr.isatty(), **parameters) for K in options["k"]]
    for fit in reversed(fits):  # so that too many clusters are refused at once
        job.fit(fit, points, sample_weight=weights)

    best = fits[0]
    by_k = []
    if len(fits) > 1:
        by_k = [summary.comparison(fit, points, weights) for fit in fits]
        silhouettes = [-1.0 if row["silhouette"] is None else row["silhouette"] for row in by_k]
        best = fits[np.argmax(silhouettes)]
    centres = best.cluster_centers_
    if options["standardize"]:
        centres = centres * deviations + means
        job.account.notes.append("The sum of squares is in standard units; the centres are not.")

    def text() -> str:
        head = f"{summary.by_k(by_k)}\n\nThe highest silhouette:\n" if by_k else ""
        return head + summary.summarise(best, centres)

    def record() -> dict[str, Any]:
        return summary.as_record(best, centres) | ({"by_k": by_k} if by_k else {})

    def plot() -> Any:
        from eesp.kmeans.plot import draw_by_k

        return draw_by_k(by_k) if by_k else best.plot(X if X.shape[1] <= 2 else points)

    job.finish(text, record, lambda: {"group": best.labels_}, plot)
