import json
from dataclasses import replace

import numpy as np
import pytest

import bayesmove as bm
from bayesmove.comparison.settings import Settings
from bayesmove.models.candidate import Candidate
from bayesmove.models.names import find_model
from bayesmove.observations.select import select
from bayesmove.problem.parameters import Prior
from bayesmove.studies.generators import as_sample
from bayesmove.studies.grid import data_identity
from bayesmove.studies.recovery import simulated
from tests.synthetic import track

QUICK = {"models": "power_law,exponential", "sampler": "importance", "draws": 250}


def exponential(observations):
    return Candidate.of(find_model("exponential"), observations)


def test_a_cell_is_the_comparison_itself_and_a_failed_one_is_shown(tmp_path):
    tracks = track("crw", 300)
    sweep = bm.sweep(tracks, subsample=[1, 3], xmin=[0.5, 1e6], seed=4, workers=1, **QUICK)
    result = bm.compare(tracks.subsample(3), xmin=0.5, seed=4, **QUICK)
    cell = sweep.table.query("subsample == 3 and xmin == 0.5").set_index("model")
    assert cell["delta_loo"].to_dict() == result.table["delta_loo"].to_dict()
    own = sweep.parameters.query("subsample == 3")
    assert own["ci_low"].tolist() == result.parameters["ci_low"].tolist()
    assert not {"aic", "loglik", "elpd_loo"} & set(sweep.table)
    assert "verdict is exponential in 2 of 4 cells (xmin 0.5)" in sweep.text
    assert "failed in 2 of 4 cells (xmin 1e+06)" in sweep.text
    assert {"map.png", "estimates.pdf", "table.csv"} <= {p.name for p in sweep.export(tmp_path)}
    shown = sweep.plot_map("exponential").axes[1].images[0].get_array()
    assert shown[0, 1] == cell.loc["exponential", "loo_weight"]


def test_sweep_recovery_and_study_from_the_command_line(run, saved, tmp_path):
    values = saved("\n".join(map(str, np.random.default_rng(0).pareto(1, 200) + 1)))
    options = [f"--{name}={value}" for name, value in QUICK.items()]
    code, out, _ = run("sweep", values, "--xmin", "1,2", "--workers", 1, "--json", *options)
    assert (code, [each["verdict"] for each in json.loads(out)["verdicts"]]) == (
        0,
        ["power_law"] * 2,
    )
    assert "needs a track" in run("sweep", values, "--subsample", "1,2")[2]
    bm.compare(bm.read_values(values), xmin=1, **QUICK).save(tmp_path / "result")
    code, out, _ = run("recovery", tmp_path / "result", "--replicates", 3, "--workers", 1, "--json")
    assert json.loads(out)["text"].count("would name it in 100% of data sets of 200") == 2
    code, _, err = run("study", saved("steps = = 3", "bad.toml"))
    assert (code, "line 1" in err) == (2, True)


@pytest.mark.parametrize("n", [30, 197, 500])
def test_recovery_keeps_the_gaps_segments_and_conditioning(n):
    frame = bm.simulate_walk("crw", 100, animals=2).drop(index=20)
    real = select(bm.read_tracks(frame).steps())
    point, rng = {"rate": 1.0, "kappa": 0.0}, np.random.default_rng(0)
    again = select(as_sample(simulated(exponential(real), point, n, rng)))
    assert again.n == pytest.approx(n, abs=1)
    assert again.n_animals == 2
    if n >= real.n:
        assert np.isnan(again.length[19:21]).all()
        assert (again.n, again.support) == (n, real.support)
        assert (again.starts_segment[:100] == real.starts_segment[:100]).all()


def test_recovery_identifies_turns_as_the_track_did():
    real = select(track("brownian", 8000).turns(0.0).steps(), xmin=0)
    rng = np.random.default_rng(0)
    again = simulated(exponential(real), {"rate": 1.0}, real.n, rng)
    assert np.mean(real.length) > 1.5
    assert np.mean(again.length) == pytest.approx(np.mean(real.length), rel=0.05)


def test_recovery_keeps_each_animals_flights_its_own():
    real = select(track("brownian", 600, animals=2).turns(0.0).steps(), xmin=0)
    candidate, rng = (
        Candidate.of(find_model("exponential:unpooled"), real),
        np.random.default_rng(0),
    )
    again = simulated(candidate, {"rate_by_animal": np.array([1, 0.01])}, real.n, rng)
    first, second = (again.length[rows].mean() for rows in again.animal_rows.values())
    assert second / first == pytest.approx(100, rel=0.3)


def test_recovery_with_zeros_keeps_the_numbers_of_lengths_and_angles():
    rng, walk = np.random.default_rng(0), track("crw", 4000).steps()
    lengths = walk.lengths * (rng.random(4000) > 0.3)
    point = {"rate": 1.0, "kappa": 1.0, "zero_mass": 0.3}
    real = select(bm.Steps(lengths, walk.angles), xmin=0, zero_mass=True)
    again = select(as_sample(simulated(exponential(real), point, real.n, rng)), xmin=0)
    assert again.n_angles == pytest.approx(real.n_angles, rel=0.08)
    values = select(bm.Values(lengths), xmin=0, zero_mass=True)
    assert simulated(exponential(values), point, 5000, rng).n == pytest.approx(5000, rel=0.05)


def test_anything_that_changes_a_result_changes_what_a_resumed_run_must_match():
    frame = bm.simulate_walk("crw", 20)
    data = [bm.read_tracks(frame), bm.read_tracks(frame, lon="x", lat="y"), bm.Values([1, 2])]
    data += [bm.Values([1, 2], animals=["a", "b"]), bm.Values([1, 2], bin_width=1)]
    assert len({data_identity(each) for each in data}) == len(data)
    narrow = Prior("mu ~ something narrow", lambda _: None)
    models = [find_model("power_law"), replace(find_model("power_law"), priors=(("mu", narrow),))]
    assert (
        Settings.of({"models": models[:1]}).described()
        != Settings.of({"models": models[1:]}).described()
    )


def test_a_model_without_a_rival_wins_nothing_and_a_misspelt_prior_is_refused():
    values = np.random.default_rng(0).exponential(1, 50)
    sweep = bm.sweep(values, xmin=0, workers=1, **QUICK)
    assert "one model could be scored" in sweep.text
    assert "AIC and LOO put" not in sweep.text
    for priors in ({"powerlaw": {}}, {"power_law": {"mu": 2}}):
        with pytest.raises(bm.InputError, match=r"[Pp]rior"):
            bm.sweep(values, xmin=1, priors=priors)
