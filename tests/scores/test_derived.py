import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.models.candidate import Candidate
from bayesmove.models.names import find_model
from bayesmove.observations.select import select
from bayesmove.scores.derived import quantities

X = np.random.default_rng(0).exponential(2, 200) + 1


def at(model, values, sample=X, **options):
    candidate = Candidate.of(find_model(model), select(bm.Values(sample), **options))
    return [
        x[0] for x in quantities(candidate, np.array([values], float), [0.5, 0.99], [3]).values()
    ]


@pytest.mark.parametrize(
    ("model", "values", "options", "peer"),
    [
        ("exponential", [0.3], {"xmin": 1}, stats.expon(1, 1 / 0.3)),
        ("power_law", [2.01], {"xmin": 1}, stats.pareto(1.01)),
        ("power_law", [1.9], {"xmin": 1}, stats.pareto(0.9)),
        ("power_law", [1.5], {"xmin": 1, "xmax": 50}, stats.truncpareto(0.5, 50)),
        ("gamma", [3, 400], {"xmin": 0}, stats.gamma(400, scale=3 / 400)),
        ("lognormal", [1, 6], {"xmin": 0}, stats.lognorm(6, scale=np.e)),
        ("weibull", [0.5, 0.4], {"xmin": 0}, stats.weibull_min(0.4, scale=2)),
    ],
)
def test_quantities_match_scipy(model, values, options, peer):
    assert at(model, values, **options) == pytest.approx(
        [peer.mean(), *peer.ppf([0.5, 0.99]), peer.sf(3)], rel=1e-5
    )


@pytest.mark.parametrize("rate", [0.4, 0.002])
def test_binned_quantities_are_those_of_the_whole_numbers(rate):
    peer = stats.geom(-np.expm1(-rate))
    assert at("exponential", [rate], np.round(X)) == pytest.approx(
        [peer.mean(), *peer.ppf([0.5, 0.99]), peer.sf(3)], rel=1e-5
    )


def test_the_average_mixes_the_posteriors_by_the_chosen_weight():
    result = bm.compare(X[:40], models="exponential,truncated_power_law", xmin=1, draws=500)
    draws = {name: result[name].derived(survival=[8]) for name in result}
    rate = result["exponential"].posterior.posterior["rate"].to_numpy()
    assert draws["exponential"]["mean"].to_numpy() == pytest.approx(1 + 1 / rate)
    for weight in ("loo", "bic"):
        rows, shares = (
            result.derived(survival=[8], weight=weight).loc["survival[8]"],
            result.table[f"{weight}_weight"],
        )
        assert rows.loc["average", "mle"] == pytest.approx(
            sum(w * np.exp(result[n].distribution.logsf(8)) for n, w in shares.items())
        )
        below = sum(
            w * (draws[n]["survival[8]"] <= rows.loc["average", "interval_high"]).mean()
            for n, w in shares.items()
        )
        assert float(below) == pytest.approx(0.975, abs=0.002)
    with pytest.raises(bm.InputError, match="start at xmin=1"):
        result.derived(survival=[0.5])
    with pytest.raises(bm.InputError, match="weight is 'dic'"):
        result.derived(weight="dic")
