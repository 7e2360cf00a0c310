import json
import zipfile

import pytest

from eesp.book import archiving, verification
from eesp.book.building import executed_notebooks
from eesp.book.exhibits import Exhibit
from eesp.book.manifest import check


@pytest.fixture
def archive(root):
    archiving.write(root / "out", executed_notebooks(root / "out", root), root / "a.zip", root)
    return root / "a.zip"


def rewrite(archive, changes):
    with zipfile.ZipFile(archive) as old:
        files = {name: old.read(name) for name in old.namelist()} | changes
    with zipfile.ZipFile(archive, "w") as new:
        for name, content in files.items():
            if content is not None:
                new.writestr(name, content)


def test_an_archive_holds_the_source_and_the_build(archive, root):
    manifest, tables = check(archive)
    expected = {
        "source/eesp/commands/main.py",
        "source/requirements.lock",
        "executed/one.ipynb",
        "html/index.html",
    }
    assert expected <= {*manifest["sha256"]} and not any(
        ".venv" in name for name in manifest["sha256"]
    )
    assert (manifest["format_version"], manifest["chapters"]["two"]["seed"]) == (1, 5)
    ours = verification.tables_of(executed_notebooks(root / "out", root))
    assert [*verification.differences(root / "out", ours, tables)] == []


@pytest.mark.parametrize(
    "change", [{"html/one.html": "x"}, {"html/one.html": None}, {"extra": "x"}]
)
def test_a_changed_missing_or_added_file_is_named(archive, change):
    rewrite(archive, change)
    with pytest.raises(ValueError, match=f"does not match its manifest.*{next(iter(change))}"):
        check(archive)


def test_an_archive_of_the_first_release_verifies(inputs, built):
    """Written by commit 41eb852 from this folder's two chapters, with most files left out."""
    manifest, tables = check(inputs / "archive_format_1.zip")
    assert manifest["format_version"] == 1 and len(tables) == 2
    ours = verification.tables_of(executed_notebooks(built / "out", built))
    assert [*verification.differences(built / "out", ours, tables)] == []


def test_a_later_format_is_refused(archive):
    rewrite(archive, {"manifest.json": json.dumps({"format_version": 2})})
    with pytest.raises(ValueError, match="newer format"):
        check(archive)


def test_a_stale_build_is_not_archived(root):
    with (root / "notebooks/two.py").open("a") as file:
        file.write("print('edited')\n")
    with pytest.raises(ValueError, match="two has not been built from this source"):
        archiving.write(root / "out", executed_notebooks(root / "out", root), root / "a.zip", root)


@pytest.mark.parametrize(
    ("content", "problem"),
    [
        ("a,ms\n0.50000001,9\n", None),
        ("a,ms\n0.51,7\n", "row 1, a: 0.51 against 0.5"),
        ("a,ms\n", "rows or columns differ"),
    ],
)
def test_tables_are_compared_without_their_times(tmp_path, content, problem):
    table = Exhibit("t", b"", timings=[[0, 1]])
    (tmp_path / "tables").mkdir()
    (tmp_path / table.path).write_text(content)
    found = [*verification.differences(tmp_path, {"t.csv": table}, {"t.csv": b"a,ms\n0.5,7\n"})]
    assert problem in found[0] if problem else not found
