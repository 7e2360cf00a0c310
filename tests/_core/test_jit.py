"""Kernels, and their cache on disk."""

import os
import re
import shutil
import subprocess
import sys
from typing import NamedTuple

import numba
import numpy as np

from eesp._core import jit
from eesp._core.borrowing import borrowed
from eesp._core.resources import SOURCES

SCRIPT = """
import sys
import numpy as np
from eesp._core.sums import dot
for layout in sys.argv[1:]:
    values = np.array([3.0, 0, 1])
    values.flags.writeable = layout == "writable"
    print(dot(values, values))
print(sum(dot.stats.cache_misses.values()))
"""


def start(cache, *layouts, **options):
    command = [sys.executable, "-c", SCRIPT, *layouts]
    environment = os.environ | {"EESP_CACHE": str(cache)}
    environment.pop("NUMBA_CACHE_DIR", None)
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)


def compilations(process):
    *products, count = process.communicate()[0].split()
    assert process.returncode == 0 and set(products) == {"10.0"}
    return int(count)


def test_two_first_runs_both_save_and_damage_only_costs_a_compilation(tmp_path):
    racing = [start(tmp_path, layout) for layout in ("writable", "frozen")]
    assert [*map(compilations, racing)] == [1, 1]
    assert compilations(start(tmp_path, "writable", "frozen")) == 0
    for pattern in ("*.1.nbc", "*.nbi"):
        (file,) = tmp_path.rglob(pattern)
        content = file.read_bytes()
        file.write_bytes(content[:200] + b"xx" + content[202:])
        assert compilations(start(tmp_path, "writable", "frozen")) == 2
    assert compilations(start(tmp_path, "writable", "frozen")) == 0


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    for _ in range(2):  # nor does numba keep the code elsewhere, where it could go stale
        assert compilations(start(tmp_path / "file", "writable")) == 1


def test_an_edit_of_an_imported_module_is_compiled_afresh(tmp_path):
    shutil.copytree(SOURCES / "eesp/_core", tmp_path / "eesp/_core")
    (tmp_path / "eesp/__init__.py").touch()
    assert [compilations(start(tmp_path, "writable", cwd=tmp_path)) for _ in range(2)] == [1, 0]
    with (tmp_path / "eesp/_core/jit.py").open("a") as file:
        file.write("# An edit.\n")
    assert compilations(start(tmp_path, "writable", cwd=tmp_path)) == 1


def test_numbas_own_folder_is_used_if_it_is_set(tmp_path):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    script = SCRIPT + "import numba; assert numba.config.CACHE_DIR == " + repr(str(tmp_path))
    subprocess.run([sys.executable, "-c", script, "writable"], env=environment, check=True)
    assert any(tmp_path.rglob("*.nbc"))


def test_plain_python_gives_the_kernels_results():
    script = """
import numpy as np
import eesp
rng = np.random.default_rng(0)
X = rng.normal(size=(9, 2)) + np.arange(9)[:, None] // 3 * 6
print(eesp.ExactKMeans(3).fit(X).labels_)
print(eesp.ExactKMeans(3, scaffold="delaunay").fit(X).labels_)
for method in ("exact", "vote"):
    print(eesp.ClusterwiseRegression(method=method, n_replicates=5).fit(X[:, :1], X[:, 1]).labels_)
print(eesp.sample_partitions(X, n_sweeps=8, warn=False).labels)
"""
    printed = [
        subprocess.check_output(
            [sys.executable, "-c", script], env=os.environ | {"NUMBA_DISABLE_JIT": flag}
        )
        for flag in "01"
    ]
    assert printed[0] == printed[1]


class Record(NamedTuple):
    size: int
    values: np.ndarray


def test_a_borrowed_record_has_the_same_arrays_and_leaks_no_reference():
    @jit.kernel
    def fill(record):
        record = borrowed(record)
        record.values[: record.size] = 7.0

    values = np.zeros(3)
    references = sys.getrefcount(values)
    fill(Record(2, values))
    assert values.tolist() == [7, 7, 0]
    assert sys.getrefcount(values) == references


def test_only_numbas_documented_modules_are_imported():
    documented = {"numba", "numba.extending", "numba.core"}
    sources = "\n".join(file.read_text("utf-8") for file in (SOURCES / "eesp").rglob("*.py"))
    assert set(re.findall(r"(?m)^ *(?:from|import) (numba[\w.]*)", sources)) <= documented
    assert set(re.findall(r"from numba.core import (.*)", sources)) <= {"event", "cgutils"}
    assert os.environ.get("NUMBA_CACHE_DIR", "") == numba.config.CACHE_DIR
