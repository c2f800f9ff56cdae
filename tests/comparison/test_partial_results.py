"""Results that lack some or all of their posteriors."""

import json
import signal
from contextlib import suppress

import numpy as np
import pytest

import bayesmove as bm
from bayesmove.comparison import fitting
from bayesmove.inference.sampling import Sampler
from tests.synthetic import steps_from, track

STEPS = steps_from("hmm", 300)


def failing_for(monkeypatch, name, error):
    real = Sampler.sample

    def sample(self, problem, maximum):
        if problem.model.name == name:
            raise error
        return real(self, problem, maximum)

    monkeypatch.setattr(Sampler, "sample", sample)


def test_no_sampler_gives_the_classical_half_with_states_and_figures(monkeypatch, tmp_path):
    full = bm.compare(STEPS, models="hmm", draws=250)
    monkeypatch.setattr(Sampler, "sample", None)
    result = bm.compare(STEPS, sampler="none")
    assert result.table["elpd_loo"].isna().all()
    assert result.table["failure"].isna().all()
    assert result.table["aic"].is_monotonic_increasing
    assert result.table.loc["hmm", "aic"] == full.table.loc["hmm", "aic"]
    assert (result.verdict.model, result.verdict.fits, result.verdict.levy) == (
        "hmm",
        True,
        "undecided",
    )
    assert result.verdict.text.startswith("By AIC")
    assert not {"LOO", "failed", "posterior)"} & set(str(result).split())
    states = result["hmm"].states()
    assert (states["viterbi"] == full["hmm"].states()["viterbi"]).all()
    assert states["p_state0"].to_numpy() == pytest.approx(
        full["hmm"].states()["p_state0"], abs=0.15
    )
    assert states["p_state0_low"].isna().all()
    names = {path.name for path in result.export(tmp_path)}
    assert {"states_hmm.png", "profiles_hmm.png", "survival.png", "hmm_states.csv"} <= names
    assert "leave-one-out" not in (tmp_path / "report.html").read_text()
    assert bm.load(tmp_path).to_json() == result.to_json()
    with pytest.raises(bm.FitError, match="sampler was none"):
        _ = result["hmm"].posterior


def test_without_a_sampler_ties_are_by_half_the_aic_and_no_levy_walk_is_claimed():
    verdict = bm.compare(steps_from("power_law", 500), sampler="none").verdict
    assert (verdict.model, verdict.tied_with, verdict.levy) == (
        "power_law",
        ["truncated_power_law"],
        "undecided",
    )


def test_pooling_without_a_sampler():
    tracks = track("mixed_population", 60, animals=4)
    result = bm.compare(
        tracks, models="exponential,hmm:partial", pooling="partial,none", sampler="none"
    )
    assert result.table["aic"].isna().to_dict() == {
        "exponential:unpooled": False,
        "exponential:partial": False,
        "hmm:partial": True,
    }
    assert "sampler is none" in result["hmm:partial"].failure
    assert "animals_exponential_partial" in result.figures()


@pytest.mark.parametrize(
    "error", [bm.FitError("it did not converge"), np.linalg.LinAlgError("singular")]
)
def test_a_failed_sampler_leaves_the_maximum_usable_and_no_false_winner(monkeypatch, error):
    failing_for(monkeypatch, "hmm", error)
    result = bm.compare(STEPS, models="exponential,hmm", draws=250)
    assert str(error) in result["hmm"].failure
    assert (result.verdict.model, result.verdict.levy) == ("hmm", "undecided")
    assert len(result["hmm"].states()) == 300
    assert "states_hmm" in result.figures()
    # The exponential is the only model with a LOO, and must not win by that.
    assert result.table.index[0] == "hmm"
    assert result.table[["loo_weight", "stacking_weight", "delta_loo"]].isna().all(axis=None)
    medians = result.derived().loc["quantile[0.5]", "mle"]
    assert medians["average"] == pytest.approx(medians["hmm"])
    assert "LOO wt" not in str(result)


def test_ctrl_c_keeps_what_had_finished(monkeypatch, run, tmp_path):
    failing_for(monkeypatch, "mixture", KeyboardInterrupt)
    bm.simulate_walk("composite_crw", 300).to_csv(tmp_path / "walk.csv", index=False)
    code, out, _ = run(
        "compare", tmp_path / "walk.csv", "--draws", 250, "--json", "--out", tmp_path / "out"
    )
    found, loaded = json.loads(out), bm.load(tmp_path / "out")
    assert (code, found["interrupted"], loaded.interrupted) == (130, True, True)
    assert loaded.table["aic"].notna().all()
    assert set(loaded.table["failure"].dropna().index) == {"mixture", "hmm"}
    assert loaded["exponential"].loo.elpd == pytest.approx(
        found["models"]["exponential"]["elpd_loo"]
    )
    assert (found["verdict"]["model"], found["verdict"]["levy"]) == ("hmm", "undecided")


def test_ctrl_c_in_the_tail_keeps_the_whole_range_and_claims_nothing(monkeypatch):
    from bayesmove.comparison import analysis

    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(analysis, "on_the_same_rows", interrupt)
    result = bm.compare(steps_from("power_law", 300), models="power_law,exponential", draws=250)
    assert (result.interrupted, result.tail, result.verdict.levy) == (True, None, "undecided")
    assert result.table["elpd_loo"].notna().all()


def test_ctrl_c_stops_a_study_and_records_no_failure(monkeypatch, tmp_path):
    failing_for(monkeypatch, "exponential", KeyboardInterrupt)
    with pytest.raises(KeyboardInterrupt):
        bm.sweep(STEPS.lengths, xmin=[1], models="exponential", workers=1, out=tmp_path)
    monkeypatch.undo()
    again = bm.sweep(STEPS.lengths, xmin=[1], models="exponential", workers=1, out=tmp_path)
    assert again.table["failure"].isna().all()


@pytest.mark.parametrize("disguise", [None, SystemError])
def test_ctrl_c_is_heeded_where_a_library_swallows_or_wraps_it(monkeypatch, disguise):
    def score(*arguments, **options):
        with suppress(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        if disguise:
            raise disguise
        return real(*arguments, **options)

    real = fitting.score_pointwise
    monkeypatch.setattr(fitting, "score_pointwise", score)
    # Workers of pytest-xdist may have inherited another handler.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        result = bm.compare([1.1**i for i in range(50)], models="exponential", tail=False)
    finally:
        signal.signal(signal.SIGINT, before)
    assert result.interrupted
    assert "SystemError" not in result["exponential"].failure
