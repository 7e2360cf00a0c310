"""The ``eesp`` command. Each subcommand imports what it needs only when it runs."""

import atexit
import gc
import io
import sys
from typing import Any

import click

from eesp import __version__
from eesp.commands.book import archive, book, verify
from eesp.commands.data import cluster, fit


class _Commands(click.Group):
    """Reports every expected failure as a plain message with a non-zero exit."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (click.exceptions.Exit, click.Abort, BrokenPipeError):
            raise
        except KeyboardInterrupt:
            raise click.Abort from None  # click itself would print an empty line first
        except click.UsageError as error:
            click.echo(f"Error: {error.format_message()}", err=True)
            sys.exit(error.exit_code)
        except MemoryError:
            raise click.ClickException("There is not enough memory for this input.") from None
        except (ValueError, RuntimeError, OSError) as error:
            raise click.ClickException(str(error)) from error


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="eesp")
def main() -> None:
    """Robust clusterwise regression, exact k-means, and the book about them."""
    # A console or a pipe may have an encoding, such as cp1252, that lacks a letter of a name.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # Imports make many objects and little garbage; sweeping them is a fifth of a short run.
    gc.set_threshold(1_000_000)
    atexit.register(gc.freeze)


for command in (fit, cluster, book, verify, archive):
    main.add_command(command)
