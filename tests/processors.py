"""Making this machine compute as an older x86 processor would.

`python tests/processors.py [TARGET ...]` builds and verifies the book on each target that this
machine can run. `python tests/processors.py --results` prints the results that the tests compare.
"""

import hashlib
import json
import os
import subprocess
import sys
import warnings

import llvmlite.binding as llvm
import numpy as np

_NUMPY_AVX512 = "X86_V4 AVX512_ICL AVX512_SPR"
# Each target restricts numba, numpy, OpenBLAS and the C library's exp and log.
TARGETS = {
    "avx512": {"OPENBLAS_CORETYPE": "SkylakeX"},
    "avx2": {
        "NUMBA_CPU_NAME": "haswell",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": _NUMPY_AVX512,
        "OPENBLAS_CORETYPE": "Haswell",
    },
    "sse4": {
        "NUMBA_CPU_NAME": "nehalem",
        "NUMBA_CPU_FEATURES": "",
        "NPY_DISABLE_CPU_FEATURES": f"X86_V3 {_NUMPY_AVX512}",
        "OPENBLAS_CORETYPE": "Nehalem",
        "GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX,-AVX2,-FMA,-FMA4",
    },
}
_NEEDS = {"avx512": "avx512vl", "avx2": "avx2", "sse4": "sse4.2"}


def available():
    features = llvm.get_host_cpu_features()
    return [target for target in TARGETS if features.get(_NEEDS[target])]


def studies():
    """Data sets of Tables 2, 6 and 7 on which the order of a sum once decided a label."""
    from eesp._core.seeds import PAPER_SEED
    from eesp.studies.orujov.optimisers import clean_dataset

    for design, count in (("K2-par-p2", 40), ("K3-par", 20), ("K3-cross", 20), ("K4-par", 4)):
        for record in clean_dataset(range(count), PAPER_SEED, design):
            figures = [f"{record[name]:.6f}" for name in ("gap", "gap_again", "accuracy")]
            yield f"{design} {record['replication']} {record['method']}", figures


def labels():
    """Each estimator's labels, on smooth data and on data that are full of exact ties."""
    from eesp import ClusterwiseRegression, ExactKMeans, sample_partitions
    from eesp.regression.methods import METHODS

    rng = np.random.default_rng(0)
    x = rng.uniform(0, 10, (60, 1))
    y = rng.choice([-1, 2], 60) * x[:, 0] + rng.normal(size=60)
    for name, X, response in (("smooth", x, y), ("tied", x.round(), y.round())):
        for method in METHODS:
            fit = ClusterwiseRegression(2 if method == "exact" else 3, method=method)
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                fit.fit(X, response)
            yield f"{name} {method}", fit.labels_
    grid = 0.1 * np.indices((6, 6)).reshape(2, -1).T
    cube = np.indices((3, 3, 3)).reshape(3, -1).T
    blobs = rng.normal(size=(90, 3)) + 4 * rng.integers(2, size=(90, 3))
    for name, points in (("grid", grid), ("cube", cube), ("blobs", blobs)):
        for K in (2, 3, 4, 5):
            yield f"{name} k-means {K}", ExactKMeans(K).fit(points).labels_
        yield f"{name} tree", ExactKMeans(3, scaffold="mst").fit(points).labels_
        yield f"{name} sampler", sample_partitions(points, n_sweeps=50, warn=False).labels


def results():
    digests = {name: hashlib.sha256(found.tobytes()).hexdigest()[:8] for name, found in labels()}
    return dict(studies()) | digests


def verify_the_book(target):
    """With a cache of its own, so that no study is taken from another target's build."""
    out = f"_build/{target}"
    environment = os.environ | TARGETS[target] | {"EESP_CACHE": f"{out}-cache"}
    for command in ("book", "verify"):
        subprocess.run(
            [sys.executable, "-m", "eesp", command, "--out", out], env=environment, check=True
        )


if __name__ == "__main__":
    if sys.argv[1:] == ["--results"]:
        json.dump(results(), sys.stdout, indent=0)
    else:
        for target in sys.argv[1:] or available():
            verify_the_book(target)
