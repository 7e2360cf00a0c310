"""Prints Markdown tables of timings and accuracy, on one core."""

import os
import platform
from collections.abc import Callable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import click
from tabulate import tabulate

# Set before numpy loads; R and the commands inherit them.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", EESP_QUIET="1")


@click.command()
@click.option(
    "--outside", type=click.Path(exists=True, path_type=Path), help="A folder of benchmark sets."
)
@click.option(
    "--most-rows", default=1_000_000, help="Skip larger cases of default, families and flexmix."
)
@click.option("--datasets", default=200, help="How many of each kind the calibration draws.")
@click.option("--only", multiple=True, help="The same as naming a table.")
@click.argument("names", nargs=-1, metavar="[TABLE]...")
def main(
    outside: Path | None,
    most_rows: int,
    datasets: int,
    only: tuple[str, ...],
    names: tuple[str, ...],
) -> None:
    """Measure eesp beside its peers: every table, or those that are named."""
    from benchmarks import (
        clustering,
        commands,
        families,
        files,
        flexmix,
        maps,
        mixtures,
        real_data,
        regression,
    )

    tables: dict[str, Callable[[], Iterator[dict[str, Any]]]] = {
        "default": partial(regression.default_fit, most_rows),
        "families": partial(families.growth, most_rows),
        "calibration": partial(families.calibration, datasets),
        "replicates": regression.replicates,
        "exact-regression": regression.exact,
        "methods": regression.methods,
        "exact-kmeans": partial(clustering.exact, outside),
        "line": clustering.on_a_line,
        "scaffolds": clustering.scaffolds,
        "sampler": partial(mixtures.mixtures, outside),
        "maps": partial(maps.maps, outside),
        "files": files.files,
        "commands": commands.commands,
    }
    if flexmix.is_installed():
        tables["flexmix"] = partial(families.beside_flexmix, most_rows)
    if outside:
        tables["real"] = partial(real_data.real_data, outside)
        tables["optima"] = partial(clustering.published_optima, outside)
    only += names
    if unknown := set(only) - set(tables):
        raise click.UsageError(f"No table {unknown.pop()!r}; there are {', '.join(tables)}.")
    versions = (f"{name} {version(name)}" for name in ("numba", "numpy", "scikit-learn", "ckwrap"))
    click.echo(f"Python {platform.python_version()}, {', '.join(versions)}.")
    for table in (tables[name] for name in only or tables):
        body = tabulate(list(table()), "keys", "github", disable_numparse=True)
        click.echo(f"\n### {getattr(table, 'func', table).__doc__}\n\n{body}")


main()
