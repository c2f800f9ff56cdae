import subprocess
import sys

import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from tests.synthetic import track


def with_depth(n, seed, **options):
    frame = bm.simulate_walk("composite_crw", n, switch=0.1, seed=seed, **options)
    return frame.assign(depth=np.random.default_rng(seed).normal(5, 2, len(frame)))


@pytest.fixture(scope="module")
def result():
    frame = with_depth(200, 0, animals=2)
    return bm.compare(
        frame, models="hmm,hmm:unpooled,hmm:~depth,mixture", sampler="none", tail=False
    )


def test_hmmlearn_scores_decodes_and_samples_the_fitted_model(result):
    peer, states = result["hmm"].to_hmmlearn(), result["hmm"].states()
    assert peer.score(peer.X_, peer.lengths_) == pytest.approx(result.table.loc["hmm", "loglik"])
    assert peer.aic(peer.X_, peer.lengths_) == pytest.approx(result.table.loc["hmm", "aic"])
    assert (peer.predict(peer.X_, peer.lengths_) == states["viterbi"]).all()
    assert peer.predict_proba(peer.X_, peer.lengths_)[:, 1] == pytest.approx(
        states["p_state1"].to_numpy()
    )
    rows, hidden = peer.sample(1500, random_state=0)
    mle, xmin = result["hmm"].mle, result.observations.support.xmin
    assert stats.kstest((rows[:, 0] - xmin) * mle["rate"][hidden], "expon").pvalue > 0.001
    assert np.cos(rows[hidden == 1, 1]).mean() > 0.95


def test_each_animals_own_model_is_handed_over(result):
    peers = [result["hmm:unpooled"].to_hmmlearn(name) for name in result.observations.animal_rows]
    assert sum(peer.score(peer.X_) for peer in peers) == pytest.approx(
        result.table.loc["hmm:unpooled", "loglik"]
    )


@pytest.mark.parametrize(
    ("name", "cause"),
    [("hmm:~depth", "constant"), ("mixture", "no HMM"), ("hmm:unpooled", "needs an animal")],
)
def test_what_hmmlearn_cannot_hold_is_refused(result, name, cause):
    with pytest.raises(bm.InputError, match=cause):
        result[name].to_hmmlearn()


def test_hmmlearn_is_imported_only_on_use():
    script = "import sys, bayesmove as bm; bm.compare; "
    script += "assert not {'hmmlearn', 'sklearn'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_new_tracks_are_decoded_as_hmmlearn_decodes_them(result):
    steps = track("composite_crw", 300, switch=0.1, seed=5).steps()
    steps.lengths = np.where(np.arange(300) == 7, 1e-9, steps.lengths)
    states, peer = result["hmm"].states(steps), result["hmm"].to_hmmlearn()
    assert states["p_state0"].to_numpy() == pytest.approx(
        peer.predict_proba(np.c_[steps.lengths, steps.angles])[:, 0]
    )
    assert (
        states.attrs["left_out"]["below xmin"]
        == (steps.lengths < result.observations.support.xmin).sum()
    )


def test_a_new_tracks_covariate_is_standardised_as_the_fitted_one_was(result):
    frame = with_depth(200, 0, animals=2)
    first = frame[frame["id"] == frame["id"].iloc[0]]
    whole, alone = (result["hmm:~depth"].states(each) for each in (frame, first))
    assert alone["p_state0"].to_numpy() == pytest.approx(
        whole["p_state0"][:200].to_numpy(), abs=1e-10
    )


def test_tracks_that_the_model_does_not_describe_are_refused(result):
    other = track("composite_crw", 100)
    with pytest.raises(bm.InputError, match="steps last 2"):
        result["hmm"].states(other.subsample(2))
    with pytest.raises(bm.InputError, match="needs the covariate"):
        result["hmm:~depth"].states(other)
    with pytest.raises(bm.InputError, match="none for newcomer"):
        result["hmm:unpooled"].states(bm.Steps([1, 2, 3], animals=["newcomer"] * 3))
