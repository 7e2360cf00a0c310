import shutil

import pytest

from eesp._core.resources import SOURCES
from eesp.book.building import Build

CHAPTER = """# %% [markdown]
# # {name}
#
# *Orujov, section {number}.*

# %% tags=["parameters"]
profile, seed, n_datasets = "paper", 1, None

# %% [markdown]
# The seed was {{glue:text}}`seed:.1f`.

# %%
import pandas as pd
from eesp.book.chapter import Chapter

book = Chapter(profile, seed, n_datasets)
book.table(pd.DataFrame({{"seed": [seed]}}), "orujov_table0{number}", "The seed.")
book.glue(seed=seed)
"""


@pytest.fixture(scope="session")
def built(tmp_path_factory):
    """A book of two chapters, built once."""
    root = tmp_path_factory.mktemp("book")
    (root / "book").mkdir()
    (root / "notebooks").mkdir()
    shutil.copy(SOURCES / "_config.yml", root)
    (root / "book/references.bib").touch()
    (root / "book/index.md").write_text("# Front\n\n```{include} papers.inc\n```\n")
    (root / "_toc.yml").write_text("format: jb-book\nroot: index\nchapters: [file: one, file: two]")
    for number, name in enumerate(("one", "two"), 1):
        (root / f"notebooks/{name}.py").write_text(CHAPTER.format(name=name, number=number))
    Build(root / "out", "quick", seed=5, sources=root).run()
    return root


@pytest.fixture
def root(built, tmp_path):
    return shutil.copytree(built, tmp_path / "copy")
