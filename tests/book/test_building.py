import nbformat
import pytest

from eesp._core.resources import SOURCES
from eesp.book import contents
from eesp.book.building import Build
from eesp.book.execution import ChapterError


def snapshot(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def test_a_build_writes_tables_pages_and_clean_notebooks(built):
    assert (built / "out/tables/orujov_table02.csv").read_text() == "seed\n5\n"
    pages = {name: (built / f"out/html/{name}.html").read_text() for name in ("index", "one")}
    assert all("Quick profile" in page for page in pages.values())
    assert 'href="two.html#orujov-table02"' in pages["index"]
    text = (built / "out/executed/one.ipynb").read_text()
    assert "/tmp" not in text and "start_time" not in text
    assert "seed = 5" in nbformat.reads(text, 4).cells[1].source


def test_only_executes_one_chapter_and_keeps_the_rest(root):
    Build(root / "out", "quick", seed=7, only=["two"], sources=root).run()
    seeds = [file.read_text().split()[1] for file in sorted((root / "out/tables").iterdir())]
    assert seeds == ["5", "7"]


@pytest.mark.parametrize(
    ("code", "message"), [("1 / 0", "ZeroDivisionError"), ("import os; os._exit(1)", "died")]
)
def test_a_failing_chapter_is_named_and_the_last_book_is_kept(root, code, message):
    with (root / "notebooks/one.py").open("a") as file:
        file.write("import time; time.sleep(3600)\n")
    with (root / "notebooks/two.py").open("a") as file:
        file.write(code)
    before = snapshot(root / "out")
    with pytest.raises(ChapterError, match=f"(?s)Chapter two failed.*{message}"):
        Build(root / "out", jobs=2, sources=root).run()
    assert snapshot(root / "out") == before


def test_a_partial_build_says_what_it_ran_and_links_to_the_source(root, monkeypatch):
    monkeypatch.setenv("GITHUB_REPOSITORY", "owner/name")
    (root / "book/index.md").write_text("# Front\n\n```{include} findings.inc\n```\n")
    said = []
    Build(root / "part", seed=7, only=["two"], sources=root, report=said.append).run()
    assert f"The chapter is at {root / 'part/html/two.html'}" in said
    assert "profile with seed 7" in (root / "part/html/index.html").read_text()
    page = (root / "part/html/two.html").read_text()
    assert "github.com/owner/name/blob/" in page and "mybinder.org/v2/gh/owner/name/" in page


def test_a_relative_cache_is_found_by_the_chapters(root, monkeypatch):
    monkeypatch.chdir(root)
    monkeypatch.setenv("EESP_CACHE", "cache")
    with (root / "notebooks/one.py").open("a") as file:
        file.write("from eesp.studies.orujov.location import subsamples\n")
        file.write("book.runner.run(subsamples, [({'share': 0.5, 'gap': 4.0, 'm': 4}, 1)])\n")
    Build(root / "out", only=["one"], sources=root).run()
    assert any((root / "cache/studies").rglob("*.gz"))


def test_a_folder_with_other_peoples_files_is_refused(tmp_path):
    (tmp_path / "figures").mkdir()
    with pytest.raises(ValueError, match="holds figures, which a build would replace"):
        Build(tmp_path).run()


@pytest.mark.parametrize("name", ["real_data", "orujov/real_data", "notebooks/orujov/real_data.py"])
def test_a_chapter_is_found_by_name_or_path(name):
    assert contents.find(name, contents.chapters()) == ["orujov/real_data"]


def test_a_mistyped_chapter_gets_suggestions():
    with pytest.raises(ValueError, match=r"not a chapter.*orujov/real_data"):
        contents.find("orujov/reel_data", contents.chapters())


def test_every_notebook_is_in_the_contents():
    files = {contents.source_of(name) for name in contents.chapters()}
    assert files == set((SOURCES / "notebooks").rglob("*.py"))
