"""Every fit of moveHMM and CCRWvsLW to the elk, by maximum likelihood."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import bayesmove as bm
from bayesmove.inference.maximum import maximise
from bayesmove.models.predictions import decode
from bayesmove.symbolic import evaluate
from tests.synthetic import prepared

# Each of theirs has a mass at zero and starts at 0. Lengths are in km there. In b their kappa
# cannot be negative and stops at 0, which ours passes.
MOVEHMM = {
    "a_gamma_vonmises": ("hmm:gamma:start", "von_mises"),
    "b_exponential_vonmises_mean0_stationary": ("hmm", "fitted"),
    "c_exponential_vonmises_stationary": ("hmm", "von_mises"),
    "d_weibull_wrapped_cauchy": ("hmm:weibull:start", "wrapped_cauchy"),
    "e_gamma_vonmises_dist_water": ("hmm:gamma:start:~dist_water", "von_mises"),
    "f_gamma_vonmises_3_states": ("hmm3:gamma:start", "von_mises"),
}


def movehmm(shared, fit):
    """Their fit, and our model on the elk as they score them."""
    peer = json.loads((shared / "reference/movehmm_elk.json").read_text())["fits"][fit]
    steps = bm.read_tracks(shared / "data/tracks/elk.csv", covariates="dist_water").steps()
    name, angles = MOVEHMM[fit]
    return peer, prepared(name, steps, xmin=0, angles=angles, zero_mass=True, resolution=0)


def in_km(loglik, observations):
    return loglik + observations.n * np.log(1000)


def movehmm_gap(shared, fit):
    """Our maximum, found from no starting values, less theirs."""
    peer, candidate = movehmm(shared, fit)
    maximum = maximise(candidate, profile=False)
    return in_km(maximum.loglik, candidate.observations) - peer["log_likelihood"]


@pytest.mark.parametrize("fit", MOVEHMM)
def test_has_movehmms_likelihood_and_states_at_its_estimates(shared, fit):
    peer, candidate = movehmm(shared, fit)
    observations, layout = candidate.observations, candidate.layout
    own = peer["estimates"]
    step = {name: np.array(each) for name, each in own["step"].items()}
    point = {"zero_mass": step["zero_mass"], "start": own["initial_distribution"]}
    if "sd" in step:
        point |= {"mean": 1000 * step["mean"], "shape": (step["mean"] / step["sd"]) ** 2}
    else:
        point |= {
            "rate": step.get("rate", 1 / step.get("scale", 1)) / 1000,
            "shape": step.get("shape"),
        }
    size = np.array(own["angle"]["concentration"])
    if observations.angles == "wrapped_cauchy":
        size = 2 * size / (1 - size**2)
    turn = size * np.exp(1j * np.array(own["angle"]["mean"]))
    point |= {"kappa": size, "ahead": turn.real, "left": turn.imag}
    logits = np.array(own["transition_logit_coefficients"]["intercept"])
    if slopes := own["transition_logit_coefficients"].get("dist_water"):
        # They standardise over all rows, and we over those that start a step.
        theirs = pd.read_csv(shared / "data/tracks/elk.csv")["dist_water"]
        ours, slopes = observations.sample.covariates["dist_water"], np.array(slopes) / theirs.std()
        logits += slopes * (ours.mean() - theirs.mean())
        point["effect_dist_water"] = slopes[[0, 1], [1, 0]] * ours.std(ddof=1)
    point |= {
        "transition": softmax(logits, axis=1),
        "switch": 1 - softmax(logits, axis=1).diagonal(),
    }
    point = layout.as_point(layout.as_values(point))

    assert layout.n_free == peer["n_parameters"]
    loglik = in_km(evaluate(candidate.likelihood.total, point, candidate.data), observations)
    assert loglik == pytest.approx(peer["log_likelihood"], abs=1e-6)
    # They also decode each animal's last row, which has no step.
    path = [int(state) - 1 for each in peer["viterbi_path"].values() for state in each[:-1]]
    assert (decode(candidate, point) == path).all()


# Each search compiles a model, so the other fits are left to tests.benchmarks.maxima.
def test_finds_movehmms_maximum_with_a_covariate(shared):
    assert movehmm_gap(shared, "e_gamma_vonmises_dist_water") == pytest.approx(0, abs=0.01)


@pytest.fixture(scope="module")
def ccrwvslw(shared):
    peer = json.loads((shared / "reference/ccrwvslw_elk.json").read_text())
    table = pd.read_csv(shared / "reference/ccrwvslw_elk_steps.csv")
    return peer["models"] | peer["variants"], bm.Steps(table["step_km"], table["turn_angle_rad"])


def best(name, steps, **options):
    """They score the smallest step, so xmin is given as a number and not conditioned on."""
    candidate = prepared(name, steps, **{"xmin": steps.lengths.min()} | options)
    return maximise(candidate, profile=False)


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
    loglik = best(ours, steps, xmax=xmax, angles="none").loglik - 162 * np.log(2 * np.pi)
    assert loglik == pytest.approx(fits[theirs]["log_likelihood"], abs=0.01)
    if theirs == "TLW_free":
        # TLW is the same with mu held above 1.
        assert loglik > fits["TLW"]["log_likelihood"]


# They hold one state to uniform turns and the other's to a mean of 0, so ours contain theirs.
CCRW = {
    "CCRW": ("hmm:start", {}),
    "CCRW_dn": ("hmm", {}),
    "CCRW_ww": ("hmm:weibull", {"xmin": 0, "angles": "wrapped_cauchy"}),
}


def test_betters_ccrwvslws_composite_walk(ccrwvslw):
    fits, steps = ccrwvslw
    assert best("hmm", steps).loglik > max(fits[each]["log_likelihood"] for each in CCRW)


@pytest.mark.parametrize("theirs", CCRW)
def test_has_ccrwvslws_likelihood_at_its_estimates(ccrwvslw, theirs):
    (fits, steps), (name, options) = ccrwvslw, CCRW[theirs]
    own = fits[theirs]["estimates"]
    point = {"switch": [1 - own["gII"], 1 - own["gEE"]], "start": [own.get("dI"), own.get("dE")]}
    if "rE" in own:
        point |= {"rate": [1 / own["scI"], 1 / own["scE"]], "shape": [own["shI"], own["shE"]]}
        point |= {"ahead": [0, 2 * own["rE"] / (1 - own["rE"] ** 2)], "left": [0, 0]}
    else:
        point |= {"rate": [own["lI"], own["lE"]], "kappa": [0, own["kE"]]}
    candidate = prepared(name, steps, **{"xmin": steps.lengths.min()} | options)
    point = candidate.layout.as_point(candidate.layout.as_values(point))
    at_theirs = evaluate(candidate.likelihood.total, point, candidate.data)
    assert at_theirs == pytest.approx(fits[theirs]["log_likelihood"], abs=1e-6)
