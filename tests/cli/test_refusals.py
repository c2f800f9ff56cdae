"""What cannot work is refused before the wait."""

import os
import re
import subprocess
import sys

import pytest

import bayesmove as bm
from bayesmove.output import folder

TRACK = bm.simulate_walk("composite_crw", 150, seed=1).to_csv(index=False)


@pytest.fixture
def no_work(monkeypatch):
    for name in ("compare", "describe", "sweep"):
        monkeypatch.setattr(bm, name, lambda *_, **__: pytest.fail("the work was started"))


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("compare", "survival.png"),
        ("compare", "hmm_states.csv"),
        ("compare", "tail_table.tex"),
        ("describe", "steps.csv"),
        ("sweep", "verdicts.csv"),
    ],
)
def test_a_clash_with_a_users_file(run, saved, no_work, command, name):
    own = saved("mine", name)
    code, _, errors = run(command, saved(TRACK, "track.csv"), "--out", own.parent)
    assert (code, own.read_text()) == (2, "mine")
    assert f"{name} exists" in errors


@pytest.mark.parametrize("command", ["compare", "describe", "sweep"])
@pytest.mark.parametrize("out", ["/proc/results", "{}/track.csv/results", "{}/a/" + "b" * 300])
def test_a_folder_that_cannot_be_written(run, saved, no_work, tmp_path, command, out):
    code, _, errors = run(command, saved(TRACK, "track.csv"), "--out", out.format(tmp_path))
    assert (code, [path.name for path in tmp_path.iterdir()]) == (2, ["track.csv"])
    assert "Name another folder" in errors


def test_every_name_that_is_written_is_one_that_is_checked(run, saved, tmp_path):
    track = saved(TRACK)
    commands = {
        folder.REPORT: ["compare", track, "--evidence", "--leave-out", "future"],
        folder.DESCRIPTION: ["describe", track, "--speed", 1, "--subsample", 2],
        folder.STUDY: ["sweep", track, "--models", "exponential", "--workers", 1],
    }
    for kind, arguments in commands.items():
        assert run(*arguments, "--out", tmp_path / kind)[0] == 0
        written = (tmp_path / kind / f".bayesmove-{kind}").read_text().splitlines()
        assert len(written) > 4
        assert [name for name in written if not re.fullmatch(folder.NAMES[kind], name)] == []


@pytest.mark.parametrize(
    "arguments",
    [
        ["compare", "--draws", 10**9],
        ["compare", "--cores", 10**6],
        ["sweep", "--workers", 10**4],
        ["recovery", "--sizes", 10**10],
    ],
)
def test_limits_are_stated(run, saved, arguments):
    code, _, errors = run(arguments[0], saved(TRACK), *arguments[1:])
    assert code == 2
    assert "the limit is" in errors


def test_recovery_takes_data_or_a_saved_result(saved, tmp_path):
    path = saved("length\n" + "\n".join(f"{1.07**i:.4f}" for i in range(60)))
    result = bm.compare(path)
    tables = [
        bm.recovery(each, replicates=1, workers=1).table
        for each in (result, path, result.save(tmp_path / "result"))
    ]
    assert tables[0].equals(tables[1])
    assert tables[0].equals(tables[2])


def test_a_home_that_cannot_be_written(saved, tmp_path):
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("PYTENSOR", "XDG", "NUMBA"))}
    arguments = [
        "compare",
        saved(TRACK),
        "--models",
        "exponential",
        "--sampler",
        "none",
        "--no-tail",
    ]
    done = subprocess.run(
        [sys.executable, "-m", "bayesmove", *arguments],
        env=kept | {"HOME": "/proc/home", "TMPDIR": str(tmp_path)},
        capture_output=True,
        text=True,
        check=False,
    )
    assert (done.returncode, "Warning" in done.stderr) == (0, False), done.stderr
    assert (tmp_path / f"bayesmove-{os.getuid()}/pytensor").is_dir()
