"""Machine code, the interpreter and PyMC's own log density must agree, for every kind of model."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numba
import numpy as np
import nutpie
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest

import bayesmove as bm
from bayesmove.comparison.settings import Settings
from bayesmove.fast import backend, native
from bayesmove.inference.density import Posterior, log_likelihood, straightening
from bayesmove.inference.objective import Objective
from bayesmove.inference.population import population_of
from bayesmove.inference.recipe import Recipe
from bayesmove.laws.catalogue import LENGTH_LAWS
from bayesmove.laws.lengths.exponential import Exponential
from bayesmove.models.admission import admit
from bayesmove.models.model import Model
from bayesmove.models.names import PROCESSES
from bayesmove.observations.select import select
from bayesmove.problem.variables import variables_of
from bayesmove.symbolic import INTERPRETED, as_draws

RNG = np.random.default_rng(0)
LENGTHS = RNG.exponential(np.tile(np.repeat([1, 8], 6), 5))
ANGLES, ANIMALS = RNG.vonmises(0, LENGTHS / 2), np.repeat(list("abc"), 20)
STEPS = bm.Steps(LENGTHS, ANGLES, animals=ANIMALS)
RICH_STEPS = bm.Steps(
    LENGTHS * RNG.choice([0, np.nan, 1], 60, p=[0.1, 0.05, 0.85]),
    ANGLES,
    animals=ANIMALS,
    covariates={"length": RNG.normal(size=60)},
)
COUNTED = bm.Values([1, 2, 3, 5, 9, 30, 4], [40, 20, 9, 5, 2, 1, 3], [0, 0, 0, 0, 1, 0, 1])
IN_BINS = bm.Values.from_bins([1, 2, 3, 5, 10], [2, 3, 5, 10, None], [19, 6, 6, 3, 2])
LOMAX = str(Path(__file__).parents[2] / "models/lomax.py")
NARROW = {"exponential": {"rate": pm.Normal.dist(1, 0.3)}}

CASES = {name: (name, STEPS, {}) for name in [*LENGTH_LAWS, *PROCESSES]}
CASES |= {
    f"{name}, binned, censored, bounded": (name, COUNTED, {"xmax": 40}) for name in LENGTH_LAWS
}
CASES |= {
    "three states": ("hmm3:gamma", STEPS, {"xmin": 0}),
    "three components": ("mixture3", COUNTED, {}),
    "unlike states": ("hmm:exponential+power_law:wrapped_cauchy", STEPS, {}),
    "covariate, zeros": (
        "hmm:gamma:start:~length",
        RICH_STEPS,
        {"xmin": 0, "zero_mass": True, "angles": "von_mises"},
    ),
    "durations": ("hmm:dwell=negative_binomial+power_law", STEPS, {}),
    "unequal bins": ("power_law", IN_BINS, {}),
    "own law": (LOMAX, COUNTED, {"xmax": 40}),
    "own prior": ("exponential", STEPS, {"priors": NARROW}),
    "partial": ("exponential:partial", STEPS, {}),
    "partial, own prior": ("exponential:partial", STEPS, {"priors": NARROW}),
    "partial states": ("hmm:partial", STEPS, {}),
}


def candidate_for(models, sample, options):
    options = dict(options)
    settings = Settings.of({"models": models, "priors": options.pop("priors", None)})
    return admit(settings.candidates[:1], select(sample, **options), settings.priors, False)[0][0]


def posterior_for(candidate):
    if candidate.is_hierarchical:
        return Posterior(candidate, settings=population_of(candidate).settings())
    return Posterior(candidate, settings=straightening(candidate, is_centred=True))


def unconstrained(candidate, model, values):
    """PyMC's value variables at rows of reported values."""
    free = variables_of(candidate).free_values(values, candidate.extent.scale)
    return {
        model.rvs_to_values[rv].name: transform.forward(
            pt.as_tensor(free[rv.name]), *rv.owner.inputs
        ).eval(mode=INTERPRETED)
        if (transform := model.rvs_to_transforms[rv])
        else free[rv.name]
        for rv in model.free_RVs
    }


@pytest.mark.parametrize("case", CASES)
def test_the_sampled_density_is_the_pymc_models_on_both_paths(case, monkeypatch):
    candidate = candidate_for(*CASES[case])
    fast, model = posterior_for(candidate), candidate.graph().pymc
    position = np.random.default_rng(1).normal(0, 0.3, fast.size)
    steps = 1e-5 * np.eye(fast.size)
    around = np.vstack([position, position + steps, position - steps])
    log_densities, values = fast.at_each(around)
    log_density, gradient = fast(position)
    up, down = np.split(log_densities[1:], 2)
    assert gradient == pytest.approx((up - down) / 2e-5, rel=1e-5, abs=1e-4)

    theirs = unconstrained(candidate, model, values)
    up, down = np.split(np.hstack([x.reshape(len(x), -1) for x in theirs.values()])[1:], 2)
    log_jacobian = np.linalg.slogdet((up - down) / 2e-5)[1]
    logp = model.compile_logp(mode=INTERPRETED)({name: x[0] for name, x in theirs.items()})
    assert log_density == pytest.approx(logp + log_jacobian, abs=1e-5)
    if not candidate.is_hierarchical:
        assert fast.to_positions(values[:1])[0] == pytest.approx(position, abs=1e-7)

    monkeypatch.setenv("BAYESMOVE_PLAIN", "1")
    plain = Posterior(candidate, settings=fast.settings)
    assert type(plain.program) is not type(fast.program)
    assert plain(position)[0] == pytest.approx(log_density, rel=1e-10)
    assert plain(position)[1] == pytest.approx(gradient, rel=1e-7, abs=1e-7)
    assert plain.to_values(position[None]) == pytest.approx(values[:1], rel=1e-10)


@pytest.mark.parametrize("case", [case for case in CASES if "partial" not in case])
def test_the_optimisers_likelihood_is_the_sum_of_the_pointwise_terms(case):
    candidate = candidate_for(*CASES[case])
    objective, layout = Objective(candidate), candidate.layout
    start = objective.to_coordinates(layout.as_values(next(candidate.starts())))
    at = np.clip(start + np.random.default_rng(0).uniform(0.1, 0.3, len(start)), *objective.box.T)
    terms = candidate.terms(as_draws(layout.as_point(objective.to_values(at))))
    loglik, gradient = objective(at)
    assert loglik == pytest.approx(sum(t.joint[0] @ candidate.count[t.rows] for t in terms))
    slopes = [(objective(at + e)[0] - objective(at - e)[0]) / 2e-6 for e in 1e-6 * np.eye(len(at))]
    assert gradient == pytest.approx(slopes, rel=1e-5, abs=1e-4)


def test_the_unpooled_pymc_model_is_the_sum_of_what_was_sampled():
    candidate = candidate_for("hmm:unpooled", STEPS, {})
    parts = [Posterior(group.problem) for group in candidate.groups.values()]
    positions = np.random.default_rng(0).normal(0, 0.5, (3, 1, 6))
    logs, values = zip(*(p.at_each(x) for p, x in zip(parts, positions, strict=True)), strict=True)
    model = candidate.graph().pymc
    point = unconstrained(candidate, model, candidate.layout.from_animals(np.stack(values, 1)))
    logp = model.compile_logp(mode=INTERPRETED)({name: x[0] for name, x in point.items()})
    assert logp == pytest.approx(np.sum(logs))


@pytest.mark.parametrize("case", ["hmm", "three states", "covariate, zeros"])
def test_any_weighting_of_an_hmms_terms_has_the_right_gradient(case):
    model, rng = candidate_for(*CASES[case]).graph().pymc, np.random.default_rng(0)
    terms = pt.concatenate(model.logp(model.observed_RVs, sum=False))
    point = {x.name: rng.normal(0, 0.5, x.type.shape) for x in model.value_vars}
    weights = rng.normal(size=sum(x.type.shape[0] for x in model.observed_RVs))
    outputs = [terms @ weights, *pytensor.grad(terms @ weights, model.value_vars)]
    function = model.compile_fn(outputs, inputs=model.value_vars, mode=INTERPRETED)
    direction = {name: rng.normal(size=x.shape) for name, x in point.items()}
    up, down = (function({k: point[k] + s * direction[k] for k in point})[0] for s in (1e-6, -1e-6))
    along = sum((g * d).sum() for g, d in zip(function(point)[1:], direction.values(), strict=True))
    assert along == pytest.approx((up - down) / 2e-6, rel=1e-5)


def test_a_whole_comparison_runs_on_the_plain_path(monkeypatch):
    options = {"models": "exponential", "xmin": 0, "draws": 250, "cores": 2}
    fast = bm.compare(LENGTHS, **options).table.iloc[0]
    monkeypatch.setenv("BAYESMOVE_PLAIN", "1")
    monkeypatch.setattr(native, "run", None)
    plain = bm.compare(LENGTHS, **options).table.iloc[0]
    assert (plain.sampler, plain.aic) == ("nuts", pytest.approx(fast.aic))
    assert plain.elpd_loo == pytest.approx(fast.elpd_loo, abs=0.3)


def test_a_changed_formula_takes_effect_wherever_its_law_is_defined():
    def loglik(weight):
        class Weighted(Exponential):
            def log_terms(self, point, stream):
                return weight * super().log_terms(point, stream)

        return log_likelihood(
            candidate_for([Model((Weighted(),))], bm.Values(LENGTHS), {"xmin": 0})
        )(np.zeros(1))[0]

    assert (loglik(1.0), loglik(3.0)) == pytest.approx((-LENGTHS.sum(), -3 * LENGTHS.sum()))


def test_a_kernel_that_reads_a_variable_keeps_the_value_that_it_had_when_it_was_declared():
    power, prior, models = [], {"rate": pm.LogNormal.dist(0, 1)}, []

    def kernel(x, rate):
        return -rate * x ** power[-1]

    for value in (1.0, 2.0):
        power.append(value)
        models.append(bm.custom_model("mine", kernel, prior))
    slopes = [np.diff(bm.distribution(m, xmin=1, rate=1).logpdf([2, 3]))[0] for m in models]
    assert slopes == pytest.approx([-1, -5])


def test_machine_code_on_disk_is_loaded_without_building_a_graph():
    script = (
        "from tests.inference.test_backends import *\n"
        "Recipe.completed = None\n"
        "density = posterior_for(candidate_for(*CASES['three states']))\n"
        "print(repr(density(np.linspace(-1, 1, 15))[1].tolist()))"
    )
    here = posterior_for(candidate_for(*CASES["three states"]))(np.linspace(-1, 1, 15))[1].tolist()
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    root = Path(__file__).parents[2]
    there = subprocess.run(
        [sys.executable, "-c", script],
        cwd=root,
        env=environment,
        capture_output=True,
        text=True,
        check=True,
    )
    # To the last digit, whether this process compiled the code or loaded it.
    assert there.stdout.strip() == repr(here)


def keys_on_disk():
    keys = []
    for case in CASES.values():
        recipe = Recipe(candidate_for(*case), backend)
        keys.append(backend._key(recipe, recipe.log_likelihood, [*recipe.settings, *recipe.data]))
    return keys


def test_every_model_has_the_same_key_in_another_process():
    script = "from tests.inference.test_backends import *; print(keys_on_disk())"
    environment, root = os.environ | {"PYTHONHASHSEED": "7"}, Path(__file__).parents[2]
    there = subprocess.check_output([sys.executable, "-c", script], cwd=root, env=environment)
    assert ast.literal_eval(there.decode()) == keys_on_disk()
    assert None not in keys_on_disk()


def test_the_sampler_never_takes_an_exception_for_a_density():
    @numba.njit
    def density(arguments, data):
        x = arguments[native.N_FLAGS]
        if x > 1:
            raise ValueError
        return (np.array([-x * x / 2, -x]),)

    program = backend.Program(native.program(native.address_of(density), [(1, np.zeros(1))]), None)
    target = program.for_nutpie(
        np.zeros(native.N_FLAGS + 1), np.zeros(1), np.eye(1), lambda _: np.full(1, 0.3)
    )
    trace = nutpie.sample(target, draws=300, chains=1, seed=0, progress_bar=False)
    assert trace["posterior"]["shift"].max() <= 1
    assert trace["sample_stats"]["diverging"].any()
