"""Every fit of moveHMM and CCRWvsLW to the elk, by maximum likelihood."""

import json

import numpy as np
import pandas as pd
import pytest

import bayesmove as bm
from bayesmove.inference.maximum import maximise
from bayesmove.models.data import Data
from tests.synthetic import prepared

# Each of theirs has a mass at zero and starts at 0. Lengths are in km there.
MOVEHMM = {
    "a_gamma_vonmises": ("hmm:gamma:start", "von_mises"),
    "b_exponential_vonmises_mean0_stationary": ("hmm", "fitted"),
    "c_exponential_vonmises_stationary": ("hmm", "von_mises"),
    "d_weibull_wrapped_cauchy": ("hmm:weibull:start", "wrapped_cauchy"),
    "e_gamma_vonmises_dist_water": ("hmm:gamma:start:~dist_water", "von_mises"),
    "f_gamma_vonmises_3_states": ("hmm3:gamma:start", "von_mises"),
}


@pytest.mark.parametrize("fit", MOVEHMM)
def test_matches_movehmm(shared, fit):
    peer = json.loads((shared / "reference/movehmm_elk.json").read_text())["fits"][fit]
    steps = bm.read_tracks(shared / "data/tracks/elk.csv", covariates="dist_water").steps()
    name, angles = MOVEHMM[fit]
    compiled, observations = prepared(name, steps, xmin=0, angles=angles, zero_mass=True)
    maximum = maximise(compiled, observations, profile=False)
    loglik = maximum.loglik + observations.n * np.log(1000)
    assert compiled.n_free == peer["n_parameters"]
    if angles == "fitted":
        # Their kappa cannot be negative, and stops at 0. Without ours, the maxima are the same.
        assert loglik > peer["log_likelihood"] + 20
        compiled, observations = prepared(name, steps, xmin=0, angles="none", zero_mass=True)
        loglik = maximise(compiled, observations, profile=False).loglik
        loglik += observations.n * np.log(1000) - 725 * np.log(2 * np.pi)
        assert loglik == pytest.approx(peer["log_likelihood"], abs=0.01)
        return
    assert loglik == pytest.approx(peer["log_likelihood"], abs=0.01)
    # They also decode each animal's last row, which has no step.
    path = [int(state) - 1 for own in peer["viterbi_path"].values() for state in own[:-1]]
    point = compiled.as_point(maximum.values)
    assert (compiled.model.viterbi(point, observations) == path).all()
    if "effect_dist_water" in point:
        # Their standard deviation includes those four rows too.
        slopes = np.array(peer["estimates"]["transition_logit_coefficients"]["dist_water"])
        assert point["effect_dist_water"] == pytest.approx(slopes[[0, 1], [1, 0]], rel=0.01)


@pytest.fixture(scope="module")
def ccrwvslw(shared):
    peer = json.loads((shared / "reference/ccrwvslw_elk.json").read_text())
    table = pd.read_csv(shared / "reference/ccrwvslw_elk_steps.csv")
    return peer["models"] | peer["variants"], bm.Steps(table["step_km"], table["turn_angle_rad"])


def best(name, steps, **options):
    """They score the smallest step, so xmin is given as a number and not conditioned on."""
    compiled, observations = prepared(name, steps, **{"xmin": steps.lengths.min()} | options)
    maximum = maximise(compiled, observations, profile=False)
    return compiled, observations, maximum


@pytest.mark.parametrize(
    ("theirs", "ours", "xmax"),
    [
        ("LW", "power_law", None),
        ("TLW_free", "power_law", "max"),
        ("BW", "exponential", None),
        ("TBW", "exponential", "max"),
        # Their kappa stops at 0, so these are the two before.
        ("CRW", "exponential", None),
        ("TCRW", "exponential", "max"),
    ],
)
def test_matches_ccrwvslw_with_uniform_turns(ccrwvslw, theirs, ours, xmax):
    fits, steps = ccrwvslw
    loglik = best(ours, steps, xmax=xmax, angles="none")[2].loglik - 162 * np.log(2 * np.pi)
    assert loglik == pytest.approx(fits[theirs]["log_likelihood"], abs=0.01)
    if theirs == "TLW_free":
        # TLW is the same with mu held above 1.
        assert loglik > fits["TLW"]["log_likelihood"]


@pytest.mark.parametrize(
    ("theirs", "ours", "options"),
    [
        ("CCRW", "hmm:start", {}),
        ("CCRW_dn", "hmm", {}),
        ("CCRW_ww", "hmm:weibull", {"xmin": 0, "angles": "wrapped_cauchy"}),
    ],
)
def test_betters_ccrwvslw_which_holds_one_state_to_uniform_turns(ccrwvslw, theirs, ours, options):
    fits, steps = ccrwvslw
    compiled, observations, maximum = best(ours, steps, **options)
    assert maximum.loglik > fits[theirs]["log_likelihood"]
    own = fits[theirs]["estimates"]
    point = {"switch": [1 - own["gII"], 1 - own["gEE"]], "start": [own.get("dI"), own.get("dE")]}
    if "rE" in own:
        point |= {"rate": [1 / own["scI"], 1 / own["scE"]], "shape": [own["shI"], own["shE"]]}
        point |= {"ahead": [0, 2 * own["rE"] / (1 - own["rE"] ** 2)], "left": [0, 0]}
    else:
        point |= {"rate": [own["lI"], own["lE"]], "kappa": [0, own["kE"]]}
    at_theirs = compiled.likelihood(Data.of(observations))(compiled.as_values(point))[0]
    assert at_theirs == pytest.approx(fits[theirs]["log_likelihood"], abs=1e-6)
