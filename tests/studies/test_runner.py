import os
import shutil
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from pandas.testing import assert_frame_equal

import eesp
from eesp.studies import runner
from eesp.studies.orujov.contamination import contaminated_dataset
from eesp.studies.orujov.location import subsamples
from eesp.studies.runner import Cell, Runner

CELLS = [Cell({"share": 0.5, "gap": 4.0, "m": m}, 3) for m in (4, 5, 6)]


@pytest.fixture
def computed(monkeypatch):
    """The arguments of each batch that is really computed."""
    batches, compute = [], runner._compute

    def spy(unit, digest, index, batch):
        batches.append(batch.arguments)
        return compute(unit, digest, index, batch)

    monkeypatch.setattr(runner, "_compute", spy)
    return batches


@pytest.mark.parametrize(
    ("options", "full_size", "same_data", "count"),
    [
        ({}, True, True, 200),
        ({"seed": 7}, True, False, 200),
        ({"profile": "quick"}, False, False, 8),
        ({"n_datasets": 5}, False, False, 5),
    ],
)
def test_a_run_is_full_size_at_any_seed(options, full_size, same_data, count):
    made = Runner(**options)
    assert (made.full_size, made.same_data, made.count(200)) == (full_size, same_data, count)


def test_results_do_not_depend_on_workers_or_order():
    backwards = Runner(jobs=3).run(subsamples, CELLS[::-1])
    in_order = backwards.sort_values(["m", "replication"], ignore_index=True)
    assert_frame_equal(Runner(jobs=1).run(subsamples, CELLS), in_order, check_exact=True)


def test_a_stopped_run_resumes_with_the_same_results(tmp_path, computed):
    Runner(cache=tmp_path).run(subsamples, CELLS[:2])
    computed.clear()
    resumed = Runner(cache=tmp_path).run(subsamples, CELLS)
    assert computed == [CELLS[2].arguments]
    assert_frame_equal(resumed, Runner().run(subsamples, CELLS), check_exact=True)


@pytest.mark.parametrize(
    "damage", [lambda b: b"", lambda b: b[: len(b) // 2], lambda b: b[:90] + b"xx" + b[92:]]
)
def test_a_damaged_entry_is_recomputed(tmp_path, computed, damage):
    first = Runner(cache=tmp_path).run(subsamples, CELLS)
    file = next(tmp_path.rglob("*.gz"))
    file.write_bytes(damage(file.read_bytes()))
    assert_frame_equal(Runner(cache=tmp_path).run(subsamples, CELLS), first, check_exact=True)
    assert len(computed) == len(CELLS) + 1


def test_another_seed_is_not_served_from_the_cache(tmp_path):
    first, second = (Runner(seed=seed, cache=tmp_path).run(subsamples, CELLS) for seed in (1, 2))
    assert (first["upper_mean"] != second["upper_mean"]).all()


def test_an_edit_to_a_distant_callee_changes_the_key(tmp_path):
    shutil.copytree(Path(eesp.__file__).parent, tmp_path / "eesp")
    script = (
        "from eesp._core.fingerprint import code_digest as d;"
        "print(d('eesp.studies.orujov.optimisers'), d('eesp.regression.groups'),"
        "d('eesp._core.seeds'))"
    )

    def digests():
        return subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path).split()

    before = digests()
    with (tmp_path / "eesp/_core/least_squares.py").open("a") as file:
        file.write("BLOCK = 256\n")
    assert [a != b for a, b in zip(before, digests(), strict=True)] == [True, True, False]


def test_a_cache_that_cannot_be_written_does_no_harm(tmp_path):
    (tmp_path / "file").touch()
    found = Runner(cache=tmp_path / "file").run(subsamples, CELLS)
    assert_frame_equal(found, Runner().run(subsamples, CELLS), check_exact=True)


@pytest.fixture
def cluster(monkeypatch):
    """The address of a scheduler with no worker, and a way to start one."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    address, local = f"tcp://127.0.0.1:{port}", ["--host", "127.0.0.1", "--no-dashboard"]
    local += ["--dashboard-address", "127.0.0.1:0"]
    monkeypatch.setattr(runner, "_PATIENCE", 60)
    with ExitStack() as stack:

        def start(*arguments):
            command = [sys.executable, "-m", "dask", *arguments, *local]
            process = stack.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
            stack.callback(process.kill)
            return process

        start("scheduler", "--port", str(port))
        yield address, lambda: start("worker", address, "--nthreads", "1", "--no-nanny")


def test_one_late_worker_is_awaited_and_does_the_work(cluster, capsys):
    address, add_worker = cluster

    def where(replication, seed):
        yield {"process": os.getpid()}

    # Later than the ten seconds that joblib's Dask backend would wait.
    late = threading.Timer(12, add_worker)
    late.start()
    processes = Runner(scheduler=address).run(where, [Cell({}, 3)])["process"]
    assert processes.nunique() == 1 and os.getpid() not in set(processes)
    assert "Waiting for a worker" in capsys.readouterr().out


def test_a_cluster_that_loses_a_worker_gives_the_same_results(cluster, monkeypatch):
    address, add_worker = cluster
    cells = [Cell({"design": "K2-cross", "epsilon": i / 100}, 5) for i in range(12)]
    expected = Runner().run(contaminated_dataset, cells)
    workers, killed = [add_worker(), add_worker()], threading.Event()
    with runner.connect(address) as client:
        client.wait_for_workers(2, timeout=60)

    def kill_after_the_first(results, *_, **__):
        for result in results:
            workers[0].kill()
            killed.set()
            yield result

    monkeypatch.setattr(runner, "tqdm", kill_after_the_first)
    found = Runner(scheduler=address).run(contaminated_dataset, cells)
    assert killed.is_set()
    assert_frame_equal(found, expected, check_exact=True)
