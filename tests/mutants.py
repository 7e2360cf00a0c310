"""Plants a fault in each bound and pruning rule, and checks that the tests notice: `make mutants`.

Arguments choose the modules whose paths contain them.
"""

import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

ROOT = Path(__file__).parents[1]
KMEANS, EXACT = "kmeans/test_unrestricted.py", "regression/exact/test_solvers.py"
BRANCHING = "_core/test_branch_and_bound.py"
RECURRENCE = "scaffold/test_recurrence.py"
# For each module: its tests, and pairs of right and wrong code.
FAULTS = {
    "_core/branch_and_bound.py": (
        f"{BRANCHING} {EXACT} -k 'suffix or micro'",
        [
            (
                "suffixes[depth + 1] >= cutoff",
                "suffixes[depth + 1] * 1.1 >= cutoff",
            ),
            ("latest[depth, k - 1] > 0", "latest[depth, k - 1] > 1"),
            ("cutoff = best * (1.0 -", "cutoff = best * (0.9 -"),
            ("so_far, so_far * (1.0 -", "so_far, so_far * (0.9 -"),
        ],
    ),
    "_core/least_squares.py": (
        BRANCHING,
        [("(1.0 + weight * leverage)", "(1.0 + 0.9 * weight * leverage)")],
    ),
    "_core/segmentation.py": (
        "_core/test_segmentation.py",
        [
            ("(ahead[-1, -1] + slack)", "(ahead[-1, -1] + 0 * slack)"),
            ("np.minimum(lasts + 1, m)", "np.minimum(firsts + 1, m)"),
            ("starts[j - step] if", "starts[j - step] + 1 if"),
            ("starts[j + step] if", "max(starts[j + step] - 1, earliest) if"),
        ],
    ),
    "kmeans/column_generation.py": (
        f"{KMEANS} -k 'column or agree'",
        [
            ("while not incumbent.is_certified:", "while False:"),
            ("duals.sum() - K * (top + slack)", "duals.sum() - K * (own + slack)"),
            ("top - (incumbent.cutoff - bound)", "top - (incumbent.cutoff - bound) / 2"),
            ("shortfalls[open_] < spare", "shortfalls[open_] < spare / 2"),
            ("elif len(chosen) < K:", "elif len(chosen) < K - 1:"),
            ("if profits is None:\n        return", "if profits is None:\n        profits = {}"),
        ],
    ),
    "kmeans/pricing.py": (
        f"{KMEANS} -k pricing",
        [
            ("max(offset - radius, 0.0)", "max(offset - radius / 2, 0.0)"),
            ("bound += step * (2 * abs(pull) - mass * step)", "bound += 0.0"),
            ("if terms[0, i] > 0.0:", "if terms[2, i] > 0.0:"),
            ("if bound <= enough", "if 0.95 * bound <= enough"),
            (".sum(axis=1) > spare", ".sum(axis=1) > spare / 4"),
            ("terms[0] >= -spare", "terms[0] >= -spare / 4"),
        ],
    ),
    "kmeans/repetitive_branch_and_bound.py": (
        f"{KMEANS} -k repetitive",
        [("min(value, incumbent.cutoff)", "min(value, 0.9 * incumbent.cutoff)")],
    ),
    "kmeans/spatial_branch_and_bound.py": (
        f"{KMEANS} -k spatial",
        [
            ("if bound >= cutoff:", "if 1.02 * bound >= cutoff:"),
            ("+ 2 * cell[_RADIUS]", "+ 0 * cell[_RADIUS]"),
            ("if far <= second else", "if far <= 2 * second else"),
            ("if cell[_SSE] > 0.0:", "if False:"),
            ("slack / settled[k, _MASS]", "0.1 * slack / settled[k, _MASS]"),
            ("highs[top, k, 0], highs[top, cluster, 0]", "highs[top, k, 0], lows[top, cluster, 0]"),
            (
                "bounds[: top + 1].min(initial=incumbent.cutoff)",
                "bounds.max(initial=incumbent.cutoff)",
            ),
        ],
    ),
    "kmeans/unrestricted.py": (
        f"{KMEANS} kmeans/test_estimator.py -k 'parts or penalty'",
        [
            ("total += part.value", "total += 2 * part.value"),
            ("or not _certify(part, rng, deadline):", "or _certify(part, rng, deadline) is None:"),
            ("if penalty * K >= best.value", "if penalty * (K + 1) >= best.value"),
            ("limit, best.value - penalty * K)", "limit, 0.1 * (best.value - penalty * K))"),
        ],
    ),
    "kmeans/restricted.py": (
        "kmeans/test_estimator.py -k any_graph",
        [("free if graphs.admits(graph, free.labels) else None", "free")],
    ),
    "regression/exact/two_lines.py": (
        f"{EXACT} -k 'two_lines or box or undecided'",
        [
            ("square / (1 + count * leverage)", "square"),
            ("abs(side) < u_reach + v_reach", "abs(side) < u_reach"),
            ("<= units[i, _RANK] < last_split", "< units[i, _RANK] < last_split"),
            ("if lower >= best * (1.0", "if lower >= best * (0.9"),
            ("_LAST_SPLIT] + 1", "_LAST_SPLIT] + 2"),
        ],
    ),
    "scaffold/blocks.py": (
        RECURRENCE,
        [
            ("if staying == k - 1:", "if staying >= k - 2:"),
            ("size(node[BLOCK]) >= k - 1", "size(node[BLOCK]) >= k"),
        ],
    ),
    "scaffold/recurrence.py": (
        RECURRENCE,
        [
            ("alive = least <= search", "alive = 1.2 * least <= search"),
            ("2 if frame[_K] == 2 else 1", "2"),
            ("not (count or cost.collapsed)", "not count"),
            ("k - n_pieces + 1)", "max(1, k - n_pieces))"),
        ],
    ),
    "scaffold/trees.py": (
        f"{RECURRENCE} -k forest",
        [
            ("best * (1 - RELATIVE_TOLERANCE)", "best * 0.9"),
            ("masses[i] * mass / (mass - masses[i])", "masses[i]"),
        ],
    ),
    "regression/adaptive.py": (
        "regression/test_kernels.py -k algorithm_2",
        [
            ("np.flatnonzero(~flagged))", "np.arange(len(flagged)))"),
            ("min(squares[i], cap)", "squares[i]"),
            ("**2), losses[:0]", "**2), losses"),
        ],
    ),
}


def is_caught(tree, module, tests, right, wrong):
    file = tree / "eesp" / module
    source = file.read_text("utf-8")
    file.write_text(source.replace(right, wrong), "utf-8")
    command = [sys.executable, "-m", "pytest", "-xq", *shlex.split(tests)]
    environment = os.environ | {"PYTHONPATH": str(tree), "EESP_NO_SHRINKING": "1"}
    try:
        run = subprocess.run(command, cwd=tree / "tests", env=environment, capture_output=True)
    finally:
        file.write_text(source, "utf-8")
    return run.returncode == 1


def main(chosen):
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in ("eesp", "tests", "data"):
            shutil.copytree(ROOT / name, Path(folder, name))
        shutil.copy(ROOT / "pyproject.toml", folder)
        for module, (tests, faults) in FAULTS.items():
            if chosen and not any(part in module for part in chosen):
                continue
            assert not is_caught(Path(folder), module, tests, "", ""), f"{tests} fail as they are"
            for right, wrong in faults:
                caught = is_caught(Path(folder), module, tests, right, wrong)
                print("caught" if caught else "MISSED", module, repr(wrong), flush=True)
                missed += not caught
    return missed


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
