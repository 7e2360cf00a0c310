"""``eesp fit`` and ``eesp cluster``: their options. The work is in ``analyses``."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_FILE = click.Path(dir_okay=False, path_type=Path)


def _encoding(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    """Python's own name for an encoding."""
    try:
        return name and codecs.lookup(name).name
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding.") from None


_SHARED_OPTIONS = [
    click.option(
        "--out", type=_FILE, help="Write the rows with their groups, as .csv, .tsv or .xlsx."
    ),
    click.option("--plot", type=_FILE, help="Write a picture, as .png, .pdf or .svg."),
    click.option("--json", "as_json", is_flag=True, help="Print JSON in place of the summary."),
    click.option("--weights", metavar="COLUMN", help="The column that holds each row's weight."),
    click.option(
        "--sheet",
        metavar="NAME",
        help="The sheet of a workbook to read. By default, the first visible one with data.",
    ),
    click.option(
        "--header-row",
        type=click.IntRange(0),
        metavar="N",
        help="The row that names the columns, counting from 1; or 0 if there is none. "
        "By default it is looked for.",
    ),
    click.option(
        "--encoding",
        callback=_encoding,
        metavar="NAME",
        help="The encoding of a text file that is not Unicode or Windows-1252, such as cp1251.",
    ),
    click.option(
        "--decimal",
        type=click.Choice([".", ","]),
        help="The decimal mark, for a file in which 1,234 could be read in two ways.",
    ),
    click.option(
        "--dates",
        type=click.Choice(["dmy", "mdy", "ymd"]),
        help="The order of day, month and year, for dates such as 01/02/24.",
    ),
    click.option(
        "--case",
        type=click.Choice(["keep", "merge"]),
        help="Keep levels such as AA and aa apart, or merge them into one.",
    ),
    click.option(
        "--missing",
        multiple=True,
        metavar="CODE",
        help="A code that means no value, such as -999. May be given more than once.",
    ),
    click.option(
        "--time-limit",
        type=float,
        default=60.0,
        show_default=True,
        metavar="SECONDS",
        help="When an exact search stops with the best that it has found.",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0),
        default=0,
        show_default=True,
        metavar="N",
        help="The seed of the random starts.",
    ),
]


def _with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_SHARED_OPTIONS):
        command = option(command)
    return command


def _switch(name: str, about: str, *words: str) -> Any:
    """An option that fixes a choice which BIC would otherwise make."""
    choices = click.Choice(["auto", *words], case_sensitive=False)
    return click.option(
        f"--{name}", type=choices, default="auto", help=f"{about} By default, BIC chooses."
    )


def _cluster_counts(context: click.Context, parameter: click.Parameter, text: str) -> range:
    """The numbers of clusters in "3" or "2-8"."""
    ends = re.fullmatch(r"\s*(\d+)\s*(?:(?:[-–:]|\.\.)\s*(\d+)\s*)?", text)
    counts = range(int(ends[1]), int(ends[2] or ends[1]) + 1) if ends else None
    if not counts:
        raise click.BadParameter(f"{text!r} is neither a whole number nor a range such as 2-8.")
    return counts


def _group_count(context: click.Context, parameter: click.Parameter, text: str) -> int | str:
    """A number of groups, or "auto"."""
    if not (text.isdecimal() or text.lower() == "auto"):
        raise click.BadParameter(f"{text!r} is neither a whole number nor 'auto'.")
    return int(text) if text.isdecimal() else "auto"


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.argument("formula")
@click.option(
    "-k",
    default="2",
    callback=_group_count,
    show_default=True,
    metavar="N|auto",
    help="The number of groups, or auto to choose it.",
)
@click.option(
    "--method",
    default="auto",
    show_default=True,
    metavar="NAME",
    help="How to fit: auto is robust and needs no tuning, and exact gives certified least squares. "
    "The paper's methods are adaptive, vote, mean, median, select, alternation, em, trimmed and "
    "trimmed-select.",
)
@click.option(
    "--outliers/--no-outliers",
    default=True,
    help="Set aside rows that fit no group, as by default; or put every row in a group.",
)
@click.option(
    "--outlier-probability",
    is_flag=True,
    help="Add to --out each row's probability of being an outlier.",
)
@click.option(
    "--family",
    type=click.Choice(["gaussian", "poisson", "binomial"], case_sensitive=False),
    default="gaussian",
    show_default=True,
    help="The distribution of the response in a group: poisson is for counts, and binomial for "
    "successes.",
)
@click.option(
    "--shared",
    default="auto",
    metavar="A,B|all|none",
    help="The covariates whose coefficients every group shares. By default, BIC chooses.",
)
@click.option(
    "--counts",
    metavar="COLUMN",
    help="The column that says how many observations each row stands for.",
)
@click.option(
    "--offset",
    metavar="TERM",
    help="A term whose coefficient is fixed at 1, such as log(exposure).",
)
@click.option(
    "--trials",
    metavar="COLUMN",
    help="For the binomial family, the column with each row's number of trials.",
)
@click.option(
    "--concomitant",
    metavar="A,B",
    help="Covariates that bear on which group a row is in, and not on its response.",
)
@click.option("--starts", "n_starts", type=int, metavar="N", help="How many random starts to make.")
@_switch("random-intercept", "Whether each subject has its own level.", "yes", "no")
@_switch("scales", "Whether the groups have equal noise, or each its own.", "equal", "own")
@_switch("mixing", "Whether membership depends on the covariates.", "constant", "covariates")
@_switch("errors", "Whether the errors are normal, or have the heavier tails of t.", "normal", "t")
@_switch(
    "noise",
    "Whether the noise is constant, grows along the covariates, or is less in heavier rows.",
    "constant",
    "growing",
    "weights",
)
@_with_shared_options
def fit(**options: Any) -> None:
    """Find groups of rows that follow different regressions.

    FILE is CSV, TSV or Excel, or - for standard input. FORMULA is like "y ~ x" or
    "log(unit price) ~ weight + C(region)". For repeated measures, "y ~ x | id".
    """
    from eesp.commands import analyses

    analyses.regress(options)


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
@click.option(
    "-k",
    default="3",
    callback=_cluster_counts,
    show_default=True,
    metavar="N|A-B",
    help="The number of clusters, or a range to compare.",
)
@click.option(
    "--columns",
    multiple=True,
    metavar="A,B,...",
    help="The columns to cluster. By default, all that hold numbers, dates or times, but for IDs.",
)
@click.argument("more_columns", nargs=-1, metavar="")
@click.option(
    "--standardize",
    is_flag=True,
    help="Give each column unit variance first. Centres are printed in the file's own units.",
)
@click.option(
    "--scaffold",
    metavar="NAME",
    help="Keep each cluster connected in a graph of the rows: mst, pruned-mst, knn, knn-mst, "
    "radius, gabriel, delaunay or path.",
)
@click.option(
    "--edges",
    type=click.Path(exists=True, dir_okay=False),
    help="Keep clusters connected on a map: a file of the pairs of rows that touch.",
)
@click.option(
    "--gap",
    type=float,
    default=0.0,
    metavar="SHARE",
    help="Stop once the clusters are proved to be within this share of the optimum, such as 0.01.",
)
@click.option(
    "--neighbors",
    "n_neighbors",
    type=int,
    default=5,
    show_default=True,
    metavar="N",
    help="In the knn and knn-mst scaffolds, how many neighbours each row is joined to.",
)
@click.option(
    "--radius",
    type=float,
    metavar="DISTANCE",
    help="In the radius scaffold, how far apart two rows may be and still be joined.",
)
@click.option(
    "--penalty",
    type=float,
    metavar="PRICE",
    help="In place of -k, choose the number of clusters: each adds this to the sum of squares.",
)
@_with_shared_options
def cluster(**options: Any) -> None:
    """Cluster rows by k-means, with a certificate.

    FILE is CSV, TSV or Excel, or - for standard input.
    """
    from eesp.commands import analyses

    analyses.cluster(options)
