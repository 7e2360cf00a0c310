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
RATIONAL = "test_certificates.py"
MAPS = "kmeans/test_maps.py"
RECURRENCE = "scaffold/test_recurrence.py"
# For each module: its tests, and pairs of right and wrong code.
FAULTS = {
    "_core/branch_and_bound.py": (
        f"{BRANCHING} {EXACT} {RATIONAL} -k 'suffix or micro or planes or intercept'",
        [
            ("suffixes[depth + 1] >= cutoff", "suffixes[depth + 1] * 1.1 >= cutoff"),
            ("latest[depth, k - 1] == 0", "latest[depth, k - 1] <= 1"),
            ("cutoff = best * (1 -", "cutoff = best * (0.9 -"),
            ("cutoff = cost * (1.0 -", "cutoff = cost * (0.5 -"),
            ("at_least(cost, error)", "at_least(cost, 0.0)"),
        ],
    ),
    "_core/least_squares.py": (
        BRANCHING,
        [("(1.0 + weight * leverage)", "(1.0 + 0.9 * weight * leverage)")],
    ),
    "kmeans/conditioning.py": (
        f"{RATIONAL} -k 'frames or gaps'",
        [
            ("(1 - SUM_ERROR)) - error", "(1 - SUM_ERROR))"),
            ("_log2(cost) + 3 -", "_log2(cost) - 8 -"),
        ],
    ),
    "kmeans/semidefinite.py": (
        f"{KMEANS} {MAPS} -k 'relaxation or spectral or branch'",
        [
            ("gain += self._mean @ matrix @ self._mean", "gain += 0.0"),
            ("values[: self._K - 1].sum()", "values[: self._K - 2].sum()"),
            (".clip(0).sum() - self._penalty", ".clip(0).sum() - 2 * self._penalty"),
            ("0.0 if is_zero[j] else max(free, 0.0)", "0.0 if j == 1 else max(free, 0.0)"),
            ("[::-1][: K - 1].sum()", "[::-1][: K - 2].sum()"),
        ],
    ),
    "regression/exact/best_partition.py": (
        f"{RATIONAL} -k 'false and (planes or two)'",
        [("if 2 * error < SUM_ERROR", "if 0 < SUM_ERROR")],
    ),
    "_core/segmentation.py": (
        "_core/test_segmentation.py",
        [
            ("_beats(line, cost, stop, queue[tail], takeovers[tail])", "False"),
            ("(ahead[-1, -1] + slack)", "(ahead[-1, -1] + 0 * slack)"),
            ("np.minimum(lasts + 1, n_bins)", "np.minimum(firsts + 1, n_bins)"),
            ("starts[j - step] if", "starts[j - step] + 1 if"),
            ("starts[j + step] if", "max(starts[j + step] - 1, earliest) if"),
        ],
    ),
    "kmeans/column_generation.py": (
        f"{KMEANS} -k 'column or agree'",
        [
            ("while not incumbent.is_certified:", "while False:"),
            ("raise_bound(duals.sum() - K * top)", "raise_bound(duals.sum() - K * own)"),
            ("top - (incumbent.cutoff - bound)", "top - (incumbent.cutoff - bound) / 2"),
            ("shortfalls[candidates] < spare", "shortfalls[candidates] < spare / 2"),
            ("elif len(chosen) < K:", "elif len(chosen) < K - 1:"),
            ("if profits is None:\n        return", "if profits is None:\n        profits = {}"),
        ],
    ),
    "kmeans/pricing.py": (
        f"{KMEANS} -k 'pricing or margin'",
        [
            ("max(offset - half_width, 0.0)", "max(offset - half_width / 2, 0.0)"),
            ("bound += step * (2 * abs(moment) - mass * step)", "bound += 0.0"),
            ("if terms.highest[i] > 0.0:", "if terms.middle[i] > 0.0:"),
            ("if bound <= enough:", "if 0.95 * bound <= enough:"),
            ("farthest > spare", "farthest > spare / 4"),
            ("terms.highest >= -spare", "terms.highest >= -spare / 4"),
        ],
    ),
    "kmeans/spatial_branch_and_bound.py": (
        f"{KMEANS} -k spatial",
        [
            ("if bound >= cutoff:", "if 1.02 * bound >= cutoff:"),
            ("+ 2 * cell[_RADIUS]", "+ 0 * cell[_RADIUS]"),
            ("if far <= second and", "if far < second and"),
            ("if far <= second else", "if far <= 2 * second else"),
            ("if cell[_SSE] > 0.0:", "if False:"),
            ("slack / settled[k, _MASS]", "0.1 * slack / settled[k, _MASS]"),
            ("highs[top, k, 0], highs[top, cluster, 0]", "highs[top, k, 0], lows[top, cluster, 0]"),
            (
                "bounds[: top + 1].min(initial=ceiling)",
                "bounds.max(initial=ceiling)",
            ),
        ],
    ),
    "kmeans/unrestricted.py": (
        f"{KMEANS} kmeans/test_estimator.py -k penalty",
        [
            ("if penalty * K >= best.value", "if penalty * (K + 1) >= best.value"),
            ("rng, limit, ceiling)", "rng, limit, 0.1 * ceiling)"),
        ],
    ),
    "kmeans/restricted.py": (
        "kmeans/test_estimator.py -k any_graph",
        [("incumbent.raise_bound(free.lower_bound)", "incumbent.raise_bound(incumbent.value)")],
    ),
    "kmeans/branch_and_cut.py": (
        f"{MAPS} -k enumeration",
        [
            ("cutoff * (1 - SEARCH_TOLERANCE)", "cutoff * 0.8"),
            ("[(moved_to[groups], merged), (groups, parted)]", "[(groups, parted)]"),
            ("node.bound, own)", "node.bound, 1.1 * own)"),
            ("min(bound, least, self._incumbent.cutoff)", "min(bound, self._incumbent.cutoff)"),
        ],
    ),
    "kmeans/cuts.py": (
        f"{MAPS} -k cuts",
        [
            ("members[pair, s] &= via[s] >= 0", "members[pair, s] &= via[s] < 0"),
            ("min(Y[i, s], Y[j, s])", "max(Y[i, s], Y[j, s])"),
            ("is_triangle, -is_triangle]", "0 * is_triangle, -is_triangle]"),
        ],
    ),
    "kmeans/connected_moves.py": (
        f"{MAPS} -k moves",
        [("return n_searches <= 1", "return n_searches <= 2")],
    ),
    "regression/exact/two_lines.py": (
        f"{EXACT} {RATIONAL} -k 'two or box or undecided'",
        [
            ("square / (1 + count * leverage)", "square"),
            ("abs(side) <= u_reach + v_reach", "abs(side) <= u_reach"),
            ("<= units[i, _RANK] < last_split", "< units[i, _RANK] < last_split"),
            ("if lower >= cutoff:", "if lower >= 0.9 * cutoff:"),
            ("at_least(lower, error + other_error)", "at_least(lower, 0.0)"),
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
            ("REFUSED if frame[_K] == 2 else BLOCK", "REFUSED"),
            ("not (count or cost.collapsed)", "not count"),
            ("k - n_pieces + 1)", "max(1, k - n_pieces))"),
        ],
    ),
    "scaffold/trees.py": (
        f"{RECURRENCE} -k forest",
        [
            ("- best * (1 - SEARCH_TOLERANCE)", "- best * 0.9"),
            ("taken[i] * weight / (weight - taken[i])", "taken[i]"),
        ],
    ),
    "regression/adaptive.py": (
        "regression/test_kernels.py -k algorithm_2",
        [
            ("np.flatnonzero(~flagged) if", "np.arange(len(flagged)) if"),
            ("min(squares[i], cap)", "squares[i]"),
            ("losses = losses[:0]", "losses = losses[:]"),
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
        run = subprocess.run(
            command, cwd=tree / "tests", env=environment, capture_output=True, timeout=240
        )
    except subprocess.TimeoutExpired:
        return True  # a search that never ends
    finally:
        file.write_text(source, "utf-8")
    return run.returncode == 1


def main(chosen):
    missed = 0
    with tempfile.TemporaryDirectory() as folder:
        for name in ("eesp", "tests", "notebooks", "data"):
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
