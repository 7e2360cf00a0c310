import os
import subprocess
import sys

import numpy as np
import pytest
from numba.core.errors import NumbaError

from eesp._core import jit


def test_numbas_private_option_still_turns_reference_counting_off():
    def zeros(n):
        return np.zeros(n)

    assert jit.kernel(zeros)(2).tolist() == [0, 0]
    with pytest.raises((NumbaError, RuntimeError), match="zeros"):
        jit.inner(zeros)(2)


SCRIPT = """
import sys
import numpy as np
from eesp.regression.trimming import median
for layout in sys.argv[1:]:
    values = np.array([3.0, 0, 1, 0, 2, 0])
    values.flags.writeable = layout == "writable"
    print(median(values))
print(sum(median.stats.cache_misses.values()))
"""


def start(cache, *layouts, **options):
    command = [sys.executable, "-c", SCRIPT, *layouts]
    environment = os.environ | {"EESP_CACHE": str(cache)}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True, **options)


def compilations(process):
    *medians, count = process.communicate()[0].split()
    assert process.returncode == 0 and set(medians) == {"0.5"}
    return int(count)


def test_first_runs_at_once_share_no_file_and_damage_only_costs_a_compilation(tmp_path):
    racing = [start(tmp_path, layout) for layout in ("writable", "frozen")]
    assert [*map(compilations, racing)] == [1, 1]
    # No index, which they could have interleaved.
    first, second = (file for file in tmp_path.rglob("*") if file.is_file())
    assert compilations(start(tmp_path, "writable", "frozen")) == 0
    first.write_bytes(first.read_bytes()[:-100])
    second.write_bytes(second.read_bytes()[:900] + b"xx" + second.read_bytes()[902:])
    assert compilations(start(tmp_path, "writable", "frozen")) == 2
    assert compilations(start(tmp_path, "writable", "frozen")) == 0


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    resource = pytest.importorskip("resource")

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))

    assert compilations(start(tmp_path, "writable", preexec_fn=limit_files)) == 1
    assert not any(file.is_file() for file in tmp_path.rglob("*"))
