import ast
import re
import tomllib

import mutants
import pytest
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

import eesp
from eesp._core.fingerprint import _read
from eesp._core.resources import SOURCES
from eesp.book.execution import source_digest
from eesp.commands.main import main


def read(name):
    return (SOURCES / name).read_text("utf-8")


def test_one_version_everywhere():
    assert yaml.safe_load(read("CITATION.cff"))["version"] == eesp.__version__
    newest = re.search(r"^## (.*)", read("CHANGELOG.md"), re.M)[1]
    assert newest == re.sub(r"\.dev\d+", " (in development)", eesp.__version__)


def test_line_ends_do_not_change_a_digest(tmp_path):
    (tmp_path / "unix.py").write_bytes(b"a = 1\nb = 2\n")
    (tmp_path / "windows.py").write_bytes(b"a = 1\r\nb = 2\r\n")
    assert source_digest(tmp_path / "unix.py") == source_digest(tmp_path / "windows.py")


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


METHODS = {"regression", "kmeans", "mixture"}
BELOW = {
    "_core": set(),
    "scaffold": {"_core"},
    "files": {"_core"},
    **{method: {"scaffold", "_core"} for method in METHODS},
    "studies": {*METHODS, "scaffold", "_core"},
    "book": {"studies", *METHODS, "scaffold", "_core"},
    "commands": {"book", "files", "studies", *METHODS, "scaffold", "_core"},
}


def imported(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            yield from (prefix + alias.name for alias in node.names)


@pytest.mark.parametrize("file", sorted(SOURCES.glob("eesp/*/**/*.py")), ids=lambda file: file.stem)
def test_imports_run_one_way(file):
    package = file.relative_to(SOURCES).parts[1]
    used = {name.split(".")[1] for name in imported(file) if name.startswith("eesp.")}
    assert used <= {package, "__version__", *BELOW[package]}


def test_chapters_import_nothing_private():
    for file in SOURCES.glob("notebooks/**/*.py"):
        assert not [name for name in imported(file) if name.startswith("eesp._")], file


def test_the_cache_keys_see_every_import():
    for file in SOURCES.glob("eesp/**/*.py"):
        module = ".".join(file.relative_to(SOURCES).with_suffix("").parts)
        assert {name for name in imported(file) if name[:5] == "eesp."} <= _read(module)[1]


def test_no_module_lies_loose():
    assert {file.stem for file in SOURCES.glob("eesp/*.py")} == {"__init__", "__main__"}


def test_every_planted_fault_has_one_place():
    for module, (_, faults) in mutants.FAULTS.items():
        assert [right for right, _ in faults if read(f"eesp/{module}").count(right) != 1] == []
