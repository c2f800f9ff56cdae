import numpy as np
import pymc as pm
import pytest

import bayesmove as bm
from bayesmove.models.prior_text import distribution_text

VALUES = np.random.default_rng(0).pareto(1, 50) + 1


@pytest.mark.parametrize(
    ("priors", "cause"),
    [
        ({"levy": {}}, "with models from"),
        ({"power_law": {"rate": pm.Exponential.dist(1)}}, "no parameter 'rate'"),
        ({"power_law": {"mu": 2.0}}, "PyMC distribution"),
        ({"power_law": {"mu": pm.Flat.dist()}}, "proper"),
        ({"power_law": {"mu": pm.Normal.dist(1, 1)}}, "impossible values"),
        ({"mixture": {"rate": pm.Exponential.dist([1, 2])}}, "components share"),
        ({"mixture": {"weight": pm.Dirichlet.dist([1, 5])}}, "alike"),
    ],
)
def test_unusable_priors_are_refused(priors, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.compare(VALUES, priors=priors)


def test_a_prior_on_a_rate_applies_to_rate_times_scale():
    priors = {"exponential": {"rate": pm.Gamma.dist(30, 10)}}
    result = bm.compare(VALUES, xmin=1, models="exponential", priors=priors, scale=20)
    row = result.parameters.loc["exponential", "rate"]
    shape, rate = 30 + 50, 10 * 20 + (VALUES - 1).sum()
    assert row["mean"] == pytest.approx(shape / rate, rel=0.01)
    assert row["prior"].startswith("rate × scale ~ Gamma")


@pytest.mark.parametrize(
    ("distribution", "text"),
    [
        (pm.Gamma.dist(2, 0.01), "Gamma(2, 0.01)"),
        (pm.Exponential.dist(3), "Exponential(3)"),
        (pm.HalfNormal.dist(1.23456), "HalfNormal(1.23456)"),
        (pm.Dirichlet.dist([2, 2]), "Dirichlet([2, 2])"),
        (pm.Truncated.dist(pm.Gamma.dist(2, 3), 1, 4), "Truncated(Gamma(2, 3), 1, 4)"),
    ],
)
def test_a_prior_prints_as_it_was_written(distribution, text):
    assert distribution_text(distribution) == text


def test_priors_that_cannot_be_written_out_are_still_told_apart():
    def text(power):
        return distribution_text(
            pm.CustomDist.dist(dist=lambda size: pm.Gamma.dist(2, 1, size=size) ** power)
        )

    assert text(2) == text(2) != text(3)
