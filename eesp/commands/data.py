"""``eesp fit`` and ``eesp cluster``: their options. The work is in ``analyses``."""

import codecs
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

_FILE = click.Path(dir_okay=False, path_type=Path)


def _encoding(context: click.Context, parameter: click.Parameter, name: str | None) -> str | None:
    try:
        return name and codecs.lookup(name).name
    except LookupError:
        raise click.BadParameter(f"{name!r} is not an encoding.") from None


def _common(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(
        [
            click.option(
                "--out", type=_FILE, help="Write the rows with their groups (.csv, .tsv, .xlsx)."
            ),
            click.option("--plot", type=_FILE, help="Write a picture (.png, .pdf, .svg)."),
            click.option(
                "--json", "as_json", is_flag=True, help="Print JSON in place of the summary."
            ),
            click.option("--weights", metavar="COLUMN", help="A column of row weights."),
            click.option(
                "--sheet", metavar="NAME", help="Of a workbook; by default the first with data."
            ),
            click.option(
                "--encoding",
                callback=_encoding,
                metavar="NAME",
                help="If not Unicode or Windows-1252.",
            ),
            click.option(
                "--decimal", type=click.Choice([".", ","]), help="Where 1,234 is ambiguous."
            ),
            click.option(
                "--dates", type=click.Choice(["dmy", "mdy", "ymd"]), help="Where 01/02/24 is."
            ),
            click.option(
                "--case",
                type=click.Choice(["keep", "merge"]),
                help="Where AA and aa may be one level.",
            ),
            click.option(
                "--missing",
                multiple=True,
                metavar="CODE",
                help="A code for no value, such as -999.",
            ),
            click.option(
                "--time-limit",
                type=float,
                default=60.0,
                show_default=True,
                help="Seconds, for exact searches.",
            ),
            click.option(
                "--seed", type=click.IntRange(0), default=0, show_default=True, metavar="N"
            ),
        ]
    ):
        command = option(command)
    return command


def _switch(name: str, about: str, *words: str) -> Any:
    choices = click.Choice(["auto", *words], case_sensitive=False)
    return click.option(
        f"--{name}", type=choices, default="auto", help=f"{about} auto chooses by BIC."
    )


def _cluster_counts(context: click.Context, parameter: click.Parameter, text: str) -> range:
    ends = re.fullmatch(r"\s*(\d+)\s*(?:(?:[-–:]|\.\.)\s*(\d+)\s*)?", text)
    if not ends or not (counts := range(int(ends[1]), int(ends[2] or ends[1]) + 1)):
        raise click.BadParameter(f"{text!r} is neither a whole number nor a range such as 2-8.")
    return counts


def _group_count(context: click.Context, parameter: click.Parameter, text: str) -> int | str:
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
    help="The number of groups.",
)
@click.option(
    "--method",
    default="auto",
    show_default=True,
    help="Or exact, adaptive, vote, mean, median, select, alternation, em, trimmed or "
    "trimmed-select.",
)
@click.option("--outliers/--no-outliers", default=True, help="Whether the model has outliers.")
@click.option("--outlier-probability", is_flag=True, help="Add it to the rows of --out.")
@click.option(
    "--family",
    type=click.Choice(["gaussian", "poisson", "binomial"], case_sensitive=False),
    default="gaussian",
    show_default=True,
    help="The law of the response in a group.",
)
@click.option(
    "--shared",
    default="auto",
    metavar="A,B|all|none",
    help="The covariates whose coefficients every group shares. auto chooses by BIC.",
)
@click.option("--counts", metavar="COLUMN", help="How many observations each row stands for.")
@click.option("--offset", metavar="TERM", help="A known term, such as log(exposure).")
@click.option("--trials", metavar="COLUMN", help="For the binomial family, the numbers of trials.")
@click.option("--concomitant", metavar="A,B", help="Covariates for membership alone.")
@click.option("--starts", "n_starts", type=int, metavar="N", help="How many random starts.")
@_switch("random-intercept", "Whether each subject has its own level.", "yes", "no")
@_switch("scales", "Whether the groups share one scale.", "equal", "own")
@_switch("mixing", "Whether membership depends on the covariates.", "constant", "covariates")
@_switch("errors", "The law of the errors.", "normal", "t")
@_switch("noise", "What the errors' scale follows.", "constant", "growing", "weights")
@_common
def fit(**options: Any) -> None:
    """Find groups of rows that follow different regressions.

    FILE is CSV, TSV or Excel, or - for standard input. FORMULA is like "y ~ x" or
    "log(unit price) ~ weight + C(region)". For repeated measures, "y ~ x | id".
    """
    from eesp.commands import analyses

    analyses.regress(**options)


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
    "--columns", multiple=True, metavar="A,B,...", help="By default, all that are numeric."
)
@click.argument("more_columns", nargs=-1, metavar="")
@click.option("--standardize", is_flag=True, help="Give each column unit variance first.")
@click.option(
    "--scaffold", help="mst, pruned-mst, knn, knn-mst, radius, gabriel, delaunay or path."
)
@click.option(
    "--edges",
    type=click.Path(exists=True, dir_okay=False),
    help="Keep clusters connected on a map: a file of the pairs of rows that touch.",
)
@click.option("--gap", type=float, default=0.0, help="Stop when proved this close, such as 0.01.")
@click.option("--neighbors", "n_neighbors", type=int, default=5, show_default=True, help="For knn.")
@click.option("--radius", type=float, help="For the radius scaffold.")
@click.option("--penalty", type=float, help="A price for each cluster, in place of -k.")
@_common
def cluster(**options: Any) -> None:
    """Cluster rows by k-means, with a certificate.

    FILE is CSV, TSV or Excel, or - for standard input.
    """
    from eesp.commands import analyses

    analyses.cluster(**options)
