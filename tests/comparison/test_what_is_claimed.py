"""Priors, options and the methods paragraph say what was done, and change nothing else."""

import inspect
from dataclasses import fields

import numpy as np
import pymc as pm
import pytest

import bayesmove as bm
from bayesmove.inference import nuts
from bayesmove.output.methods import methods
from bayesmove.symbolic import INTERPRETED

ANIMALS = np.repeat(list("abcd"), [20, 40, 60, 30])
VALUES = bm.Values(
    np.random.default_rng(0).exponential(np.repeat([1, 3, 0.5, 6], [20, 40, 60, 30])),
    animals=ANIMALS,
)
OPTIONS = {"models": "exponential", "xmin": 0, "scale": 1, "draws": 300, "cores": 1}


@pytest.fixture(scope="module")
def result():
    return bm.compare(VALUES, pooling="complete,partial,none", **OPTIONS)


def test_no_prior_moves_an_aic_and_the_spread_takes_one_too(result):
    priors = {"rate": pm.Uniform.dist(0, 3), "rate_spread": pm.Gamma.dist(100, 1000)}
    other = bm.compare(VALUES, pooling="partial", priors={"exponential": priors}, **OPTIONS)
    name = "exponential:partial"
    assert other.table.loc[name, "aic"] == result.table.loc[name, "aic"]
    assert other[name].mle == result[name].mle
    assert other.parameters.loc[(name, "rate_spread"), "mean"] < 0.25
    with pytest.raises(bm.InputError, match="without partial pooling"):
        bm.compare(VALUES, priors={"exponential": priors}, **OPTIONS)


@pytest.mark.parametrize("pooling", ["partial", "none"])
def test_a_prior_that_leaves_the_domain_is_cut_off_in_every_pymc_model(pooling):
    priors = {"power_law": {"mu": pm.Normal.dist(2, 0.3)}}
    (fit,) = map(
        (
            r := bm.compare(
                VALUES, models="power_law", pooling=pooling, priors=priors, sampler="none"
            )
        ).__getitem__,
        r,
    )
    point = {x.name: np.full([n or 4 for n in x.type.shape], 0.9) for x in fit.model.value_vars}
    assert fit.model.compile_logp(fit.model.potentials, mode=INTERPRETED)(point) == -np.inf


@pytest.mark.parametrize("name", ["length", "scale", "angle"])
def test_a_covariate_may_have_any_name(name):
    rng = np.random.default_rng(0)
    steps = bm.Steps(
        rng.exponential(np.repeat([1, 9, 1], 30)),
        rng.normal(size=90),
        covariates={name: rng.normal(size=90)},
    )
    result = bm.compare(steps, models=f"hmm:~{name}", sampler="none")
    assert f"effect_{name}" in result[f"hmm:~{name}"].model.named_vars


def test_further_work_keeps_to_the_cores_and_draws_that_were_asked_for(result, monkeypatch):
    real, seen = nuts.nutpie.sample, set()

    def sample(target, **options):
        seen.add((options["cores"], options["draws"] % 300))
        return real(target, **options)

    monkeypatch.setattr(nuts.nutpie, "sample", sample)
    result.contrast_groups(dict(zip("abcd", "xxyy", strict=True)))
    assert seen == {(1, 0)}


def test_the_methods_claim_profiles_and_a_bootstrap_only_where_there_were_any():
    text = methods(bm.compare(VALUES, pooling="partial", **OPTIONS))[0]
    assert ("profile" in text, "bootstrap" in text, "textbook" in text) == (False, False, True)


def test_the_degrees_of_freedom_count_every_animals_parameters(result):
    assert result.table["g_df"]["exponential"] - result.table["g_df"]["exponential:unpooled"] == 3


def test_each_option_reaches_python_and_the_command_line(run):
    names, shown = [option.name for option in fields(bm.Options)], run("compare", "--help")[1]
    assert set(names) <= set(inspect.signature(bm.compare).parameters)
    assert [name for name in names if f"--{name.replace('_', '-')}" not in shown] == ["priors"]
