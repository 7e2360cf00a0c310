import json
import os
import subprocess
import sys

import processors
import pytest


@pytest.mark.skipif("avx2" not in processors.available(), reason="needs an x86 with AVX2")
def test_a_processor_without_avx_or_fma_gives_the_same_results():
    # A machine that sets one of these itself does so for a reason, so its setting is kept.
    environment = processors.TARGETS["sse4"] | dict(os.environ)
    command = [sys.executable, processors.__file__, "--results"]
    with subprocess.Popen(command, env=environment, stdout=subprocess.PIPE) as older:
        ours = processors.results()
        theirs = json.load(older.stdout)
    assert theirs == ours
