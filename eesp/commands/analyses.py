"""Read a file, fit it, and report."""

import json
import re
import sys
import warnings
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import click
import numpy as np
import pandas as pd

from eesp._core.resources import replacing
from eesp._core.text import printable
from eesp.files import edges, reading, writing
from eesp.files.cells import folded
from eesp.files.columns import Columns

_COUNTER = re.compile(r"|rownames?|#|unnamed: \d+", re.IGNORECASE)
_IDENTIFIER = re.compile(
    r"(.*[\W_]|.*[a-z](?=[A-Z]))?(?i:id|index|row|no\.?|nr\.?|number|code|key)|(?i:id)[\W_].*"
)


def _save(plot: Callable[[], Any], path: Path) -> None:
    import matplotlib

    matplotlib.use("agg")
    with (
        warnings.catch_warnings(record=True, action="always") as caught,
        matplotlib.rc_context({"svg.fonttype": "none"}),  # so that the viewer's fonts are used
        replacing(path) as part,
    ):
        plot().figure.savefig(part, dpi=150)
    if path.suffix.lower() != ".svg" and any("missing from" in str(w.message) for w in caught):  # type: ignore[union-attr]
        click.echo(
            "The plot's font lacks some letters, which are boxes. An .svg keeps them.", err=True
        )


class _Job:
    """What the two commands share: the input, the outputs and the messages."""

    def __init__(self, mentioned: str, **options: Any) -> None:
        self._out: Path | None = options["out"]
        self._plot: Path | None = options["plot"]
        self._as_json = options["as_json"]
        writing.check_destinations(options["file"], self._out, self._plot)
        table = reading.read(options["file"], mentioned, options["sheet"], options["encoding"])
        settings = (options[name] for name in ("decimal", "dates", "case", "missing"))
        self.columns = Columns(table, *settings)
        self.hints: list[str] = []  # what may explain a refusal
        self.shared = {"time_limit": options["time_limit"], "random_state": options["seed"]}
        self.weights = table.index(options["weights"]) if options["weights"] else None

    def fit(self, estimator: Any, *data: Any, **more: Any) -> None:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            try:
                estimator.fit(*data, **more)
            except ValueError as error:  # a column taken for a factor is the usual cause
                factors = self.columns.factors if len(data) > 1 else []
                raise ValueError(" ".join([str(error), *factors, *self.hints])) from None
        self.columns.notes += dict.fromkeys(str(warning.message) for warning in caught)

    def finish(
        self,
        summary: Callable[[], str],
        record: Callable[[], dict[str, Any]],
        rows: Callable[[], Mapping[str, np.ndarray]],
        plot: Callable[[], Any],
    ) -> None:
        notes, lines = self.columns.account(), self.columns.table.lines
        for note in notes:
            click.echo(printable(note), err=True)
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", UserWarning)  # of refits
            if self._as_json:
                left_out = lines[sorted(self.columns.left_out)].tolist()
                facts = {"n_rows_used": len(lines) - len(left_out), "rows_left_out": left_out}
                text = json.dumps(facts | record() | {"notes": notes}, indent=2, allow_nan=False)
            else:
                text = summary()
            if self._out:
                writing.write_rows(self._out, self.columns, rows())
            if self._plot:
                _save(plot, self._plot)
        click.echo(text)


def _listed(names: str | None) -> list[str]:
    return [name.strip() for name in (names or "").split(",") if name.strip()]


def regress(formula: str, k: int | str, method: str, **options: Any) -> None:
    from eesp.files.formula import Extras, design
    from eesp.regression.estimator import MAX_COVARIATES, ClusterwiseRegression
    from eesp.regression.methods import SWITCHES
    from eesp.regression.summary import as_record

    job = _Job(formula, **options)
    named = {
        "sample_weight": options["weights"],
        "counts": options["counts"],
        "trials": options["trials"],
    }
    extras = Extras(
        numbers={role: job.columns.table.index(name) for role, name in named.items() if name},
        offset=options["offset"],
        concomitant=" + ".join(_listed(options["concomitant"])),
    )
    problem = design(formula, job.columns, MAX_COVARIATES, extras)
    X = problem.X
    y = problem.y
    if X.shape[1] == 0 and options["family"] == "gaussian" and "groups" not in problem.more:
        raise ValueError("The formula has no covariate. To cluster one column, use eesp cluster.")
    keywords = {"auto": "auto", "all": "all", "none": None}
    answers: dict[str, bool | str] = {"auto": "auto", "yes": True, "no": False}
    fit = ClusterwiseRegression(
        k,
        method=method.lower(),
        fit_intercept=problem.intercept,
        shared=keywords.get(options["shared"].lower(), _listed(options["shared"])),
        random_intercept=answers[options["random_intercept"]],
        **{name: options[name] for name in ("family", "outliers", "n_starts", *SWITCHES)},
        **job.shared,
    )
    job.fit(fit, X, y, **problem.more)
    more = {
        name: value
        for name, value in problem.more.items()
        if name not in ("sample_weight", "counts")
    }

    def rows() -> dict[str, np.ndarray]:
        memberships = fit.membership(X, y, **more)
        own = memberships[np.arange(len(y)), fit.labels_]
        results = {"group": fit.labels_, "membership": own, "outlier": fit.outliers_}
        if options["outlier_probability"]:
            results["outlier_probability"] = fit.outlier_probability_
        return results | {f"membership_{k}": column for k, column in enumerate(memberships.T)}

    def plot() -> Any:
        return fit.plot(X, y, against=problem.only_variable if X.shape[1] > 1 else None, **more)

    job.finish(fit.summary, lambda: as_record(fit), rows, plot)


def _names_rows(name: str, values: np.ndarray) -> bool:
    """Whole numbers under a name such as CustomerID, or a count of the rows under any."""
    values = values[~np.isnan(values)]
    if (values != values.round()).any():
        return False
    is_keyed = name.lower().endswith("id") and len(np.unique(values)) == len(values)
    is_count = len(values) > 10 and values[0] in (0, 1) and (np.diff(values) == 1).all()
    return bool(is_keyed or is_count or _IDENTIFIER.fullmatch(name))


def _features(
    columns: Columns, wanted: tuple[str, ...], weights: int | None, name_column: int | None
) -> tuple[pd.DataFrame, Any]:
    table, known = columns.table, {folded(name) for name in columns.table.names}
    names = [n for text in wanted for n in ([text] if folded(text) in known else text.split(","))]
    chosen = [table.index(name.strip()) for name in names if name.strip()]
    likely = chosen or [
        j
        for j, name in enumerate(table.names)
        if j not in (weights, name_column)
        and not _COUNTER.fullmatch(name)
        and columns.looks_numeric(j)
    ]
    kinds: dict[int, bool | None] = dict.fromkeys(likely, False if chosen else None)
    loaded = columns.load(kinds | ({} if weights is None else {weights: False}))
    found = {j: values for j in likely if isinstance(values := loaded[j], np.ndarray)}
    if not chosen:
        is_data = columns.used
        found = {j: v for j, v in found.items() if not _names_rows(table.names[j], v[is_data])} or (
            found if len(table.names) == 1 else {}
        )
    if not found:
        raise ValueError("The file has no numeric column of measurements. Choose with --columns.")
    if skipped := [
        repr(n) for j, n in enumerate(table.names) if n and not chosen and j not in found
    ]:
        columns.notes.append(f"Columns not clustered: {', '.join(skipped)}. Choose with --columns.")
    for j in [*found, *([] if weights is None else [weights])]:
        table.index(table.names[j])  # refuses a name that is there twice
        columns.leave_out_missing(j, loaded[j])
    used = columns.used if columns.left_out else slice(None)
    frame = pd.DataFrame({table.names[j]: values[used] for j, values in found.items()})
    return frame, None if weights is None else loaded[weights][used]


def cluster(
    k: range,
    columns: tuple[str, ...],
    more_columns: tuple[str, ...],
    standardize: bool,
    **options: Any,
) -> None:
    from eesp.kmeans import summary
    from eesp.kmeans.estimator import ExactKMeans

    if more_columns and not columns:
        raise ValueError(f"Unexpected argument {more_columns[0]!r}. Name columns with --columns.")
    if len(k) > 1 and options["penalty"]:
        raise ValueError("--penalty chooses the number of clusters: drop it, or the range in -k.")
    if options["edges"] and options["scaffold"]:
        raise ValueError("--edges gives the scaffold: drop it, or --scaffold.")
    job = _Job(" ".join(columns + more_columns), **options)
    adjacency = name_column = None
    if options["edges"]:
        adjacency, name_column = edges.adjacency(
            options["edges"], job.columns.table, options["encoding"]
        )
    X, weights = _features(job.columns, columns + more_columns, job.weights, name_column)
    centre, scale = (
        (X.mean(), X.std(ddof=0).where(X.nunique() > 1, 1.0)) if standardize else (0.0, 1.0)
    )
    settings = {name: options[name] for name in ("n_neighbors", "radius", "penalty", "gap")}
    settings["scaffold"] = options["scaffold"] and options["scaffold"].lower()
    if adjacency is not None:
        used = np.flatnonzero(job.columns.used)
        settings["scaffold"] = adjacency.tocsr()[used][:, used]
        job.hints = edges.islands(settings["scaffold"], job.columns.table.lines[used])
        job.columns.notes += job.hints
    Z, fits = (X - centre) / scale if standardize else X, list[ExactKMeans]()
    for count in reversed(k):  # so that too many are refused at once
        fits.insert(0, ExactKMeans(count, verbose=sys.stderr.isatty(), **settings, **job.shared))
        job.fit(fits[0], Z, sample_weight=weights)
    table = [summary.comparison(fit, Z, weights) for fit in fits] if len(k) > 1 else []
    silhouettes = [-1.0 if row["silhouette"] is None else row["silhouette"] for row in table]
    fit = fits[np.argmax(silhouettes or [0])]
    centres = fit.cluster_centers_ * np.asarray(scale) + np.asarray(centre)
    if standardize:
        job.columns.notes.append("The sum of squares is in standard units; the centres are not.")
    head = f"{summary.by_k(table)}\n\nThe highest silhouette:\n" if table else ""

    def plot() -> Any:
        from eesp.kmeans.plot import draw_by_k

        return draw_by_k(table) if table else fit.plot(X if X.shape[1] <= 2 else Z)

    job.finish(
        lambda: head + summary.summarise(fit, centres),
        lambda: summary.as_record(fit, centres) | ({"by_k": table} if table else {}),
        lambda: {"group": fit.labels_},
        plot,
    )
