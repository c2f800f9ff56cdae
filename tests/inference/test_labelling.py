import numpy as np
import pytest

import bayesmove as bm


def two_states(seed, n=1000):
    rng = np.random.default_rng(seed)
    return rng, np.cumsum(rng.random(n) < 0.05) % 2


def assert_posterior_agrees_with_the_maximum(result, name):
    rows = result.parameters.loc[name]
    assert (abs(rows["mean"] - rows["mle"]) < rows["sd"]).all(), rows
    widths = (rows["interval_high"] - rows["interval_low"]) / (rows["ci_high"] - rows["ci_low"])
    assert widths.to_numpy() == pytest.approx(1, abs=0.2)
    assert not rows["on_boundary"].any()


@pytest.mark.parametrize(("seed", "sampler"), [(0, "nuts"), (1, "importance"), (2, "nuts")])
def test_states_that_differ_only_in_turning(seed, sampler):
    rng, state = two_states(seed)
    steps = bm.Steps(rng.exponential(1, len(state)), rng.vonmises(0, 10 * state))
    result = bm.compare(steps, models="hmm,mixture", sampler=sampler, tail=False)
    for name in result:
        assert_posterior_agrees_with_the_maximum(result, name)
    straight = int(result["hmm"].mle["kappa"].argmax())
    states = result["hmm"].states()
    assert ((states[f"p_state{straight}"] > 0.5) == state).mean() > 0.9
    assert ((states["viterbi"] == straight) == state).mean() > 0.9
    assert any("all their parameters identify" in remark for remark in result.remarks)


def test_states_that_differ_only_in_shape():
    rng, state = two_states(0)
    shape = np.where(state, 12, 1)
    steps = bm.Steps(rng.gamma(shape, 1 / shape), rng.vonmises(0, 1, len(state)))
    assert_posterior_agrees_with_the_maximum(
        bm.compare(steps, models="hmm:gamma", xmin=0), "hmm:gamma"
    )


def test_animals_whose_states_differ_only_in_turning_share_one_numbering():
    rng, state = two_states(0, 1200)
    steps = bm.Steps(
        rng.exponential(1, 1200), rng.vonmises(0, 10 * state), animals=np.repeat(list("abcd"), 300)
    )
    result = bm.compare(steps, models="hmm", pooling="partial,none", draws=500)
    kappa = result["hmm:partial"].animals()["mean"].unstack()[["kappa[0]", "kappa[1]"]].to_numpy()
    assert np.sort(kappa.min(axis=0))[1] > 6
    assert np.sort(abs(kappa).max(axis=0))[0] < 0.5
    alone = result["hmm:unpooled"].animals()
    assert (abs(alone["mean"] - alone["mle"]) < 1.5 * alone["sd"]).all()


def test_a_model_with_a_spare_state_gets_a_loo():
    rng, state = two_states(0, 400)
    steps = bm.Steps(rng.gamma(2, 0.5 + 4 * state), rng.vonmises(0, 5 * state))
    result = bm.compare(steps, models="hmm:gamma,hmm3:gamma", xmin=0)
    assert result.table["failure"].isna().all()
    assert result.table.loc["hmm3:gamma", "delta_loo"] == pytest.approx(-3, abs=3)
    assert result.verdict.model == "hmm:gamma"


def test_parameters_on_which_the_chains_disagree_are_withheld(monkeypatch):
    from bayesmove.inference import nuts

    def with_one_chain_apart(*arguments):
        run = real(*arguments)
        # Of a state that is never visited, nothing is known and nothing is predicted.
        run["position"][0, :, -1] += 3
        return run

    real, x = nuts._run, np.random.default_rng(0).exponential(1, 100)
    monkeypatch.setattr(nuts, "_run", with_one_chain_apart)
    monkeypatch.setattr(
        nuts, "_predictions", lambda _, values: np.random.default_rng(0).normal(size=len(values))
    )
    result = bm.compare(x, models="mixture", draws=250, max_refits=0)
    assert np.isnan(result.parameters.loc[("mixture", "weight[0]"), "mean"])
    assert result.table.loc["mixture", "r_hat"] > 1.05
    assert "Do not quote" in " ".join(result.remarks)
