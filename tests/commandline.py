"""Running the command as a user would."""

import json

from click.testing import CliRunner

from eesp.commands.main import main


def run(*arguments, **options):
    return CliRunner().invoke(main, [*map(str, arguments)], catch_exceptions=False, **options)


def fitted(file, formula="y ~ x", *options):
    result = run("fit", file, formula, "--json", *options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def clustered(file, *options):
    result = run("cluster", file, "--json", *options)
    assert result.exit_code == 0, result.stderr
    return json.loads(result.stdout)


def slopes(record):
    return [next(iter(group["coef"].values())) for group in record["groups"]]


def refusal(*arguments):
    result = run(*arguments)
    assert result.exit_code != 0 and not result.stdout and result.stderr.count("\n") == 1
    return result.stderr
