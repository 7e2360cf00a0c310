"""The tutorial and the reference of the last build, used as a reader would use them.

Their code runs in the interpreter that ``EESP_PYTHON`` names, which needs only ``pip install .``.
"""

import doctest
import functools
import inspect
import json
import os
import pkgutil
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

from bs4 import BeautifulSoup

from eesp._core.resources import SOURCES

HTML = Path(os.environ.get("EESP_BUILD", SOURCES / "_build")).resolve() / "html"
# Not resolved: a virtual environment's interpreter is a link to one outside it.
PYTHON = Path(shutil.which(os.environ.get("EESP_PYTHON", sys.executable))).absolute()
TUTORIAL, REFERENCE = HTML / "guide/own_data.html", HTML / "api.html"
INSTALL = "pip install ."

# Takes steps as JSON, and gives what each printed. Python is typed at a prompt, line by line.
READER = """
import code, contextlib, io, json, subprocess, sys

console, printed = code.InteractiveConsole(), []
for step in json.load(sys.stdin):
    with contextlib.redirect_stdout(io.StringIO()) as out, contextlib.redirect_stderr(out):
        if step is None:
            console = code.InteractiveConsole()
        elif isinstance(step, list):
            done = subprocess.run(step, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
            print(done.stdout.decode(), f"exit {done.returncode}" if done.returncode else "")
        else:
            for line in [*step.splitlines(), ""]:
                console.push(line)
    printed.append(out.getvalue())
assert not {"eesp.book", "IPython"} & {*sys.modules}, "That needs the book's own packages."
json.dump(printed, sys.stdout)
"""
NEW_PROMPT = None

FITTED = """
import numpy as np
import eesp
X = np.random.default_rng(0).normal(size=(40, 1)) + np.repeat([[0], [9]], 20, axis=0)
y = np.random.default_rng(1).normal(size=40) + np.tile([0, 20], 20)
ClusterwiseRegression = eesp.ClusterwiseRegression().fit(X, y)
ExactKMeans = eesp.ExactKMeans(2).fit(X)
Draws = eesp.sample_partitions(X, n_sweeps=50, warn=False)
NormalInverseWishart = Draws.base
"""


@functools.cache
def article(file):
    assert file.is_file(), "Run make book first."
    return BeautifulSoup(file.read_text("utf-8"), "html.parser").select_one("article.bd-article")


def lines(text):
    return [line.rstrip() for line in text.splitlines() if line.strip()]


def follow(steps, folder):
    """Take each step, a command's words or some Python, and compare what it should print."""
    done = subprocess.run(
        [PYTHON, "-I", "-c", READER],
        input=json.dumps([step for step, _ in steps]),
        cwd=folder,
        env=os.environ | {"EESP_QUIET": "1", "MPLBACKEND": "agg", "PYTHONUTF8": "1"},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    for (step, shown), printed in zip(steps, json.loads(done.stdout), strict=True):
        assert lines(printed) == lines(shown), f"{step}\n\nprinted:\n{printed}"


def tutorial_steps():
    """Each block in the page's order, with the output that stands before the next one."""
    steps = []
    for block in article(TUTORIAL).select("div.highlight pre"):
        text = block.get_text()
        if block.find_parent(class_="cell_output"):
            steps[-1][1] += text
        elif not block.find_parent(class_="highlight-console"):
            steps.append([text, ""])
        elif (command := text.strip().removeprefix("$ ")) != INSTALL:
            program, *arguments = shlex.split(command)
            assert program == "eesp"
            steps.append([[str(PYTHON.with_name(program)), *arguments], ""])
    return steps


def entries(kinds):
    """The reference's entries: each one's full name, its heading and its body."""
    found = article(REFERENCE).select(f"dl.py:is({kinds}) > dt")
    assert found
    return [(heading["id"], heading, heading.find_next_sibling("dd")) for heading in found]


def explained(body):
    """The parameters that have a description in the entry itself, and not in its members."""
    items = body.select(":scope > dl.field-list dd p")
    return {m[1] for item in items if (m := re.match(r"(\w+) \(.*\) – \S", item.get_text(), re.S))}


def test_the_tutorial_prints_what_it_shows(tmp_path):
    page = article(TUTORIAL)
    assert f"$ {INSTALL}" in page.get_text()
    (link,) = page.select("a.download[href$='.csv']")
    shutil.copy(TUTORIAL.parent / link["href"], tmp_path)
    steps = tutorial_steps()
    assert {type(step) for step, shown in steps if shown} == {str, list}
    follow(steps, tmp_path)


def test_each_example_of_the_reference_runs_by_itself(tmp_path):
    steps = []
    for block in article(REFERENCE).select("div.highlight pre"):
        examples = doctest.DocTestParser().get_examples(block.get_text())
        assert examples, block.get_text()
        steps += [(NEW_PROMPT, ""), *((example.source, example.want) for example in examples)]
    assert steps
    follow(steps, tmp_path)


def test_the_documented_attributes_are_those_of_a_fitted_object(tmp_path):
    names = [name.split(".")[-2:] for name, *_ in entries(".attribute, .property, .method")]
    steps = [(FITTED, ""), *((f"_ = {owner}.{name}", "") for owner, name in names)]
    for owner, ending in (("ClusterwiseRegression", "_"), ("ExactKMeans", "_"), ("Draws", "")):
        known = {"n_features_in_", *(name for whose, name in names if whose == owner)}
        results = f"{{n for n in vars({owner}) if n[0] != '_' and n.endswith({ending!r})}}"
        steps.append((f"{results} - {known}", "set()"))
    follow(steps, tmp_path)


def test_every_signature_is_shown_with_its_defaults():
    for name, heading, _ in entries(".class, .function, .method"):
        wanted = [
            p.name if p.default is p.empty else f"{p.name}={p.default!r}"
            for p in inspect.signature(pkgutil.resolve_name(name)).parameters.values()
            if p.name != "self"
        ]
        shown = [item.get_text() for item in heading.select(".sig-param")]
        assert [item for item in shown if item != "*"] == wanted, name


def test_every_parameter_is_explained():
    """A method may leave that to ``fit``, and ``Draws`` to its attributes."""
    bodies = {name: body for name, _, body in entries(".class, .function, .method")}
    attributes = {name for name, *_ in entries(".attribute")}
    for name, body in bodies.items():
        fit = bodies.get(f"{name.rpartition('.')[0]}.fit", body)
        known = {"self", *explained(body), *explained(fit)}
        parameters = inspect.signature(pkgutil.resolve_name(name)).parameters
        assert [p for p in parameters if p not in known and f"{name}.{p}" not in attributes] == []
