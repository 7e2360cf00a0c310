"""Prints Markdown tables of timings, on one core."""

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
@click.option("--only", multiple=True, help="Run only these tables.")
def main(outside: Path | None, only: tuple[str, ...]) -> None:
    """Time eesp beside its peers."""
    from benchmarks import clustering, commands, files, maps, regression

    tables: dict[str, Callable[[], Iterator[dict[str, Any]]]] = {
        "default": regression.default_fit,
        "replicates": regression.replicates,
        "exact-regression": regression.exact,
        "methods": regression.methods,
        "exact-kmeans": partial(clustering.exact, outside),
        "line": clustering.on_a_line,
        "scaffolds": clustering.scaffolds,
        "maps": partial(maps.maps, outside),
        "files": files.files,
        "commands": commands.commands,
    }
    if outside:
        tables["optima"] = partial(clustering.published_optima, outside)
    if unknown := set(only) - set(tables):
        raise click.UsageError(f"No table {unknown.pop()!r}; there are {', '.join(tables)}.")
    versions = (f"{name} {version(name)}" for name in ("numba", "numpy", "scikit-learn", "ckwrap"))
    click.echo(f"Python {platform.python_version()}, {', '.join(versions)}.")
    for table in (tables[name] for name in only or tables):
        body = tabulate(list(table()), "keys", "github", disable_numparse=True)
        click.echo(f"\n### {getattr(table, 'func', table).__doc__}\n\n{body}")


main()
