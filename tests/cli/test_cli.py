import json
import subprocess
import sys

import numpy as np
import pytest


def test_demo(run, tmp_path):
    code, out, err = run("demo", "--out", tmp_path / "demo")
    assert code == 0
    assert "best model is hmm" in out
    assert "Synthetic" in err
    assert json.loads((tmp_path / "demo/result.json").read_text())["verdict"]["model"] == "hmm"
    assert run("report", tmp_path / "demo", "--out", tmp_path / "again.html")[0] == 0
    assert "best model is hmm" in (tmp_path / "again.html").read_text()


def test_words_are_a_power_law_above_seven(run, shared):
    found = json.loads(
        run("compare", shared / "data/tails/words.txt", "--xmin", "auto", "--json")[1]
    )
    assert (found["n"], found["bin_width"], found["verdict"]["model"]) == (2958, 1, "power_law")
    assert found["models"]["power_law"]["parameters"]["mu"]["mle"] == pytest.approx(1.95, abs=0.01)


def test_termites_go_from_positions_to_a_comparison_of_bouts(run, shared):
    files = sorted((shared / "data/tracks/termites_5fps").glob("*F_*after*"))
    options = ("--speed", 3.5, "--by", "animal", "--models", "power_law,exponential", "--json")
    first, second = json.loads(run("compare", *files, *options)[1])
    positions = np.loadtxt(files[0], skiprows=1, usecols=(2, 3))
    is_moving = np.hypot(*np.diff(positions, axis=0).T) >= 0.7
    assert (first["n"], first["bin_width"]) == ((is_moving[1:] & ~is_moving[:-1]).sum(), 0.2)
    assert second["group"] == files[1].stem
    assert first["homogeneity"]["df"] > 5


def test_one_group_that_is_too_small_does_not_stop_the_others(run, saved):
    rows = "".join(f"{x},big\n" for x in np.random.default_rng(0).exponential(1, 50))
    code, out, err = run(
        "compare",
        saved(f"length,site\n{rows}2,small\n"),
        "--by",
        "site",
        "--models",
        "exponential",
        "--json",
    )
    assert (code, [each["group"] for each in json.loads(out)]) == (1, ["big"])
    assert "group small was not compared" in err


def test_describe_reads_what_simulate_writes(run, tmp_path):
    path = tmp_path / "walk.csv"
    assert run("simulate", "stop_and_go", "--animals", 2, "--out", path)[0] == 0
    found = json.loads(run("describe", path, "--json", "--lags", "1-5", "--out", tmp_path / "d")[1])
    assert (found["n_steps"], len(found["slopes"])) == (2000, 2)
    assert 0.1 < found["threshold"]["speed"] < 0.6
    assert len(list((tmp_path / "d").glob("*.png"))) == 7
    code, out, _ = run("describe", path, "--turn-cosine", 0.5, "--out", tmp_path / "d")
    assert (code, (tmp_path / "d/processing.png").exists()) == (0, True)
    assert max(map(len, out.splitlines())) <= 80
    assert "exists" in run("simulate", "levy", "--out", path)[2]


def test_dive_records_go_through_reversals(run, tmp_path):
    run("simulate", "crw_3d", "--steps", 3000, "--out", tmp_path / "dive.csv")
    out = run(
        "compare",
        tmp_path / "dive.csv",
        "--reversals",
        "depth",
        "--models",
        "exponential",
        "--json",
    )[1]
    moves = np.diff(np.loadtxt(tmp_path / "dive.csv", delimiter=",", skiprows=1, usecols=2))
    assert json.loads(out)["n"] == (np.diff(np.sign(moves)) != 0).sum() - 1


NUMBERS = "\n".join(map(str, range(1, 30)))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("", [], "is empty"),
        ("length\n", [], "no rows of numbers"),
        ("length\n1\n2\nabc\n4\n", [], "row 4: column length holds 'abc'"),
        ("1\n2\n-3\n4\n", [], "row 3: column 1 holds '-3', but it cannot be negative"),
        ("1\n2\ninf\n4\n", [], "must be finite"),
        (NUMBERS, ["--xmin", 99], "above all the data"),
        (NUMBERS, ["--models", "levy"], "Unknown model"),
        (NUMBERS, ["--xmax", "big"], "a number or max"),
        (NUMBERS, ["--subsample", 2], "needs a track"),
        (NUMBERS, ["--interval", 2], "does not apply"),
        (b"length\n1\n\x81\xe9\n", [], "--encoding"),
    ],
)
def test_bad_input_gets_one_line(run, saved, text, options, cause):
    code, out, err = run("compare", saved(text), *options)
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert cause in err


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [
        (["compare", "--help"], "numpy"),
        (["simulate", "levy"], "pymc"),
        (["describe", "{}"], "pymc"),
    ],
)
def test_commands_import_only_what_they_need(saved, arguments, unwanted):
    path = saved("x,y\n0,0\n1,0\n1,2\n3,3\n")
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "bayesmove",
        *(each.format(path) for each in arguments),
    ]
    imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert " typer\n" in imports
    assert f" {unwanted}\n" not in imports
