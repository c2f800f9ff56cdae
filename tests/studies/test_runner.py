import os
import signal
import subprocess
import sys
import time
from functools import partial

import pandas as pd
import pymc as pm
import pytest
from distributed import LocalCluster

import bayesmove as bm
from bayesmove.studies import store
from bayesmove.studies.runner import Job, run

STUDY = """
replicates = 12
steps = [3, 60]
checks = false

[[generator]]
walk = "levy"

[compare]
models = "power_law,exponential"
sampler = "importance"
draws = 250
"""


@pytest.fixture(scope="module")
def design(tmp_path_factory):
    path = tmp_path_factory.mktemp("study") / "small.toml"
    path.write_text(STUDY)
    return path


@pytest.fixture(scope="module")
def serial(design):
    # Code rounds differently in the process that compiles it, so that is done first, and apart.
    bm.study(design, workers=1)
    command = [sys.executable, "-m", "bayesmove", "study", design, "--workers=1"]
    subprocess.run(command, cwd=design.parent, check=True, capture_output=True)
    return bm.load_study(design.parent / "small-results")


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 2}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster.scheduler_address


def assert_same(one, other):
    pd.testing.assert_frame_equal(one.table, other.table, check_exact=True)
    pd.testing.assert_frame_equal(one.parameters, other.parameters, check_exact=True)


def test_a_real_scheduler_gives_the_serial_result_and_outlives_its_workers(
    design, serial, address, tmp_path
):
    assert_same(bm.study(design, scheduler=address), serial)

    def trial(marker, cell, replicate):
        if cell == 1 and not marker.exists():
            marker.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        return [{"model": "m", "n": 10 * cell + replicate}]

    job = Job("study", [{}] * 3, 2, partial(trial, tmp_path / "killed"), {})
    assert run(job, None, None, address, False)["n"].to_pylist() == [0, 1, 10, 11, 20, 21]
    assert (tmp_path / "killed").exists()


def test_a_killed_run_resumes_on_local_processes_and_repeats_nothing(design, serial, tmp_path):
    script = tmp_path / "unguarded.py"
    call = f"bm.study({str(design)!r}, out='out', workers=int(sys.argv[1]), progress=True)"
    script.write_text(f"import sys\nimport bayesmove as bm\n{call}\n")
    child = subprocess.Popen([sys.executable, script, "1"], cwd=tmp_path)
    while len(list(tmp_path.glob("out/results/*.parquet"))) < 3:
        assert child.poll() is None
        time.sleep(0.01)
    child.kill()
    child.wait()
    n_done = len(bm.load_study(tmp_path / "out").table.drop_duplicates(["cell", "replicate"]))
    assert 3 <= n_done < 24
    resumed = subprocess.run(
        [sys.executable, script, "2"], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert resumed.stderr.startswith(f"study: {n_done} of 24")
    assert_same(bm.load_study(tmp_path / "out"), serial)


def test_failed_replicates_are_counted(serial):
    rates = serial.selection().query("model == 'failed' and criterion == 'verdict'")
    assert rates["rate"].tolist() == [1, 0]
    assert "12 whole comparison(s)" in str(serial)
    assert "Too few values" in str(serial)


def test_a_changed_study_is_refused_and_a_finished_one_is_not_rerun(tmp_path):
    calls = []
    job = partial(Job, "study", [{"a": 1}], trial=lambda *task: calls.append(task) or [{"n": 1}])
    for _ in range(2):
        run(job(3, identity={"seed": 1}), tmp_path, 1, None, False)
    assert calls == [(0, 0), (0, 1), (0, 2)]
    for changed, cause in (
        (job(4, identity={"seed": 1}), "replicates"),
        (job(3, identity={}), "seed"),
    ):
        with pytest.raises(bm.InputError, match=f"different {cause}"):
            run(changed, tmp_path, 1, None, False)


def test_a_stop_while_files_are_merged_duplicates_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(store, "_BATCHES_A_FILE", 3)
    job = Job("study", [{}], 10, lambda _, replicate: [{"n": replicate}], {})
    with monkeypatch.context() as patch:
        patch.setattr("pathlib.Path.unlink", lambda *_, **__: sys.exit())
        with pytest.raises(SystemExit):
            run(job, tmp_path, 1, None, False)
    assert run(job, tmp_path, 1, None, False)["n"].to_pylist() == list(range(10))
    assert len(pd.read_parquet(tmp_path / "results")) == 10


def test_a_folder_in_use_or_with_other_results_is_refused(tmp_path):
    with store.opened(tmp_path / "a", {}), pytest.raises(bm.InputError, match="Another run"):
        store.opened(tmp_path / "a", {}).__enter__()
    (tmp_path / "results").mkdir()
    with pytest.raises(bm.InputError, match="did not write it"):
        store.opened(tmp_path, {}).__enter__()


def test_a_task_whose_workers_died_is_tried_again_on_resuming(tmp_path):
    def job(rows):
        return Job(
            "study", [{}], 3, lambda _, replicate: rows if replicate == 1 else [{"n": 1}], {}
        )

    # No rows is what the cluster gives for a task that ended its workers.
    for _ in range(2):
        assert run(job(None), tmp_path, 1, None, False)["failure"].to_pylist() == [
            None,
            store.WORKERS_DIED,
            None,
        ]
    assert run(job([{"n": 7}]), tmp_path, 1, None, False)["n"].to_pylist() == [1, 7, 1]
    assert list(store.Store(tmp_path).read()["n"].to_pylist()) == [1, 7, 1]


@pytest.mark.parametrize("rates", [(0.01, 1000), (1.0001, 1.0002)])
def test_a_resume_with_another_prior_is_refused(tmp_path, rates):
    def sweep(rate):
        priors = {"exponential": {"rate": pm.Gamma.dist(2, rate)}}
        options = {"models": "exponential", "sampler": "none", "workers": 1, "xmin": [1]}
        return bm.sweep(range(1, 40), priors=priors, out=tmp_path, **options)

    assert sweep(rates[0]).table.equals(sweep(rates[0]).table)
    with pytest.raises(bm.InputError, match="different options"):
        sweep(rates[1])
