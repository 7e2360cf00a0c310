import re
import tomllib

import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import eesp
from eesp.cli import main
from eesp.resources import SOURCES


def read(name):
    return (SOURCES / name).read_text("utf-8")


def test_one_version_everywhere():
    assert yaml.safe_load(read("CITATION.cff"))["version"] == eesp.__version__
    assert f"version = {{{eesp.__version__}}}" in read("book/citing.md")
    assert f"## {eesp.__version__}" in read("CHANGELOG.md")


def test_the_lock_meets_every_requirement_and_the_environment_uses_it():
    project = tomllib.loads(read("pyproject.toml"))["project"]
    pins = re.findall(r"^([\w.-]+)==(\S+)", read("requirements.lock"), re.M)
    for text in project["dependencies"] + sum(project["optional-dependencies"].values(), []):  # noqa: RUF017
        wanted = Requirement(text)
        versions = [version for name, version in pins if name == canonicalize_name(wanted.name)]
        assert versions and all(version in wanted.specifier for version in versions), text
    python, _, pip = yaml.safe_load(read("environment.yml"))["dependencies"]
    assert python.replace("python", ">") == project["requires-python"]
    assert pip == {"pip": ["-c requirements.lock", "-e .[book]"]}


def test_the_readme_example_runs(monkeypatch):
    monkeypatch.chdir(SOURCES)
    names = {}
    exec(re.search(r"```python\n(.*?)```", read("README.md"), re.S)[1], names)
    assert names["fit"].n_clusters_ == 2


@pytest.mark.parametrize("name", main.commands)
def test_the_manual_mentions_every_option(name):
    manual = "".join(
        read(f"book/{page}.md") for page in ("commands", "building", "citing", "maintaining")
    )
    for option in main.commands[name].params:
        assert option.opts[0] in manual or not option.opts[0].startswith("-")
