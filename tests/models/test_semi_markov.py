import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import integrate, stats
from scipy.special import logsumexp

import bayesmove as bm
from bayesmove.errors import FitError
from bayesmove.models.names import find_model
from bayesmove.symbolic import evaluate
from tests.synthetic import prepared


def walk_in_runs(seed, n, draw_run):
    """Slow, tortuous runs of geometric duration between fast, straight ones."""
    rng = np.random.default_rng(seed)
    durations = np.ravel([[rng.geometric(0.3), min(draw_run(rng), n)] for _ in range(n)])
    is_fast = np.repeat(np.arange(2 * n) % 2, durations)[:n]
    return bm.Steps(rng.exponential(1 + 19 * is_fast), rng.vonmises(0, 8 * is_fast))


def pareto(mu):
    return lambda rng: round(0.5 * (1 - rng.random()) ** (-1 / (mu - 1)))


def log_durations(law, longest, **values):
    point = {f"dwell_{name}": np.full(2, value) for name, value in values.items()}
    process = find_model(f"hmm:dwell={law}").process
    return process.log_durations(point | {"age": np.array(9.0)}, longest)[:, 0]


@pytest.mark.parametrize("mu", [1.1, 1.5, 2, 3, 8])
@pytest.mark.parametrize("shift", [0, 2, 40])
def test_power_laws_are_exact_far_out(mu, shift):
    values = {"mu": mu, "shift": shift} if shift else {"mu": mu}
    chances, reaching = log_durations(
        "shifted_power_law" if shift else "power_law", 10**5, **values
    )
    exact = (1 - mu) * np.log1p(np.arange(10**5 + 1) / (0.5 + shift))
    matters = exact[1:] > -40
    assert reaching[matters] == pytest.approx(exact[:-1][matters], abs=2e-3)
    exact_chances = exact[:-1] + np.log(-np.expm1(np.diff(exact)))
    assert abs(chances - exact_chances)[matters].max() < 0.01


@pytest.mark.parametrize(("mu", "rate"), [(0, 0.2), (0.6, 0.05), (1.0, 0.01), (1.7, 0.007)])
def test_truncated_power_laws_match_quadrature(mu, rate):
    def mass(low, high):
        return integrate.quad(lambda x: x**-mu * np.exp(-rate * x), low, high, epsabs=0)[0]

    ages = np.array([1, 2, 10, 100, 1000])
    exact = [np.log(mass(age - 0.5, age + 0.5) / mass(0.5, 60 / rate)) for age in ages]
    chances = log_durations("truncated_power_law", 1000, mu=mu, rate=rate)[0]
    assert chances[ages - 1] == pytest.approx(exact, abs=2e-3)


@pytest.mark.parametrize(
    ("law", "values", "exact"),
    [
        ("poisson", {"extra": 13.0}, stats.poisson(13, loc=1)),
        ("negative_binomial", {"extra": 6.0, "shape": 0.7}, stats.nbinom(0.7, 0.7 / 6.7, loc=1)),
        ("lognormal", {"meanlog": 2.0, "sdlog": 1.5}, stats.lognorm(1.5, scale=np.exp(2))),
        ("weibull", {"rate": 0.1, "shape": 2.5}, stats.weibull_min(2.5, scale=10)),
        ("gamma", {"mean": 12.0, "shape": 3.0}, stats.gamma(3, scale=4)),
    ],
)
def test_other_laws_are_exact_at_the_first_ages(law, values, exact):
    beyond = exact.sf(np.arange(65) + 0.5) / exact.sf(0.5)
    assert np.exp(log_durations(law, 64, **values)[0]) == pytest.approx(
        -np.diff(beyond), rel=1e-3, abs=1e-12
    )


def test_runs_too_long_for_their_phases_fail_the_fit():
    process = find_model("hmm:dwell=poisson").process
    process.verify({"dwell_extra": np.array([3.0, 30.0])}, 5000)
    with pytest.raises(FitError, match=r"state 1.*subsample"):
        process.verify({"dwell_extra": np.array([3.0, 200.0])}, 5000)


def loglik(name, steps, point):
    candidate = prepared(name, steps, xmin=0)
    point = {"rate": np.array([1, 0.05]), "kappa": np.array([0.1, 7.0])} | point
    return evaluate(candidate.likelihood.total, point, candidate.data)


def test_exponential_durations_are_the_hmm():
    steps, switch = walk_in_runs(0, 600, pareto(2)), np.array([0.3, 0.04])
    steps = bm.Steps(steps.lengths, steps.angles, np.arange(600) // 50)
    ours = loglik("hmm:dwell=exponential", steps, {"dwell_rate": -np.log1p(-switch)})
    assert ours == pytest.approx(loglik("hmm", steps, {"switch": switch}), abs=1e-9)


def test_a_long_track_matches_the_recursion_over_every_duration():
    steps, mu, rate = walk_in_runs(1, 1500, pareto(1.7)), 1.8, 0.4
    logs = stats.expon.logpdf(steps.lengths, scale=[[1], [20]])
    logs = np.cumsum(logs + stats.vonmises.logpdf(steps.angles, [[0.1], [7.0]]), axis=1)
    logs, ages = np.pad(logs, [(0, 0), (1, 0)]), np.arange(1501)
    reaching = np.array([-rate * ages, (1 - mu) * np.log1p(2 * ages)])
    ending = reaching[:, :-1] + np.log(-np.expm1(np.diff(reaching)))
    opens = np.full((2, 1501), np.log(0.5))
    for t in range(1, 1501):
        law = (ending if t < 1500 else reaching)[:, t - 1 :: -1]
        opens[::-1, t] = logsumexp(opens[:, :t] + law + logs[:, t, None] - logs[:, :t], axis=1)
    # At an age of 0 the first run starts with the record.
    point = {"dwell_rate": [rate], "dwell_mu": [mu], "age": 1e-12}
    ours = loglik("hmm:dwell=exponential+power_law", steps, point)
    assert ours == pytest.approx(logsumexp(opens[:, -1]), abs=0.01)


def test_a_power_law_of_durations_gets_both_fits_and_everything_after(tmp_path):
    name = "hmm:dwell=exponential+power_law"
    steps = walk_in_runs(2, 1500, pareto(2))
    result = bm.compare(steps, models=["hmm", name, "power_law"], tail=False, draws=250)
    mu = result.parameters.loc[(name, "dwell_mu[1]")]
    assert result.verdict.model == name
    assert result.verdict.levy == "undecided"
    assert mu["ci_low"] < 2 < mu["ci_high"]
    assert mu["mean"] == pytest.approx(mu["mle"], abs=0.05)
    row = result.table.loc[name]
    assert row["fits"]
    assert row["elpd_loo"] == pytest.approx(-row["aic"] / 2, abs=3)
    states = result[name].states()
    assert states.groupby("viterbi")["length"].mean().to_numpy() == pytest.approx([1, 20], rel=0.25)
    result.export(tmp_path)
    assert str(bm.load(tmp_path)) == str(result)
    with pytest.raises(bm.InputError):
        result[name].to_hmmlearn()


def test_a_users_own_law_and_three_states():
    lomax = bm.custom_model(
        "lomax",
        lambda x, mu, knee: -mu * pt.log1p(x / knee),
        priors={"mu": pm.Uniform.dist(1, 6), "knee": pm.LogNormal.dist(0, 3)},
        lengths=["knee"],
        levy_exponent="mu",
    )
    names = ["hmm:dwell=exponential+lomax", "hmm:dwell=exponential+shifted_power_law"]
    steps = walk_in_runs(3, 800, pareto(2))
    table = bm.compare(steps, models=[lomax, *names], sampler="none", tail=False).table
    assert table.loc[names[0], "loglik"] == pytest.approx(table.loc[names[1], "loglik"], abs=0.3)
    transition = np.array([[0.7, 0.1, 0.2], [0.05, 0.9, 0.05], [0.3, 0.1, 0.6]])
    emissions = {"rate": np.array([1, 0.2, 0.05]), "kappa": np.array([0.0, 2, 7])}
    moves = transition[~np.eye(3, dtype=bool)].reshape(3, 2)
    point = {"dwell_rate": -np.log(np.diag(transition)), "next": moves / moves.sum(axis=1)[:, None]}
    ours = loglik("hmm3:dwell=exponential", steps, emissions | point)
    assert ours == pytest.approx(loglik("hmm3", steps, emissions | {"transition": transition}))


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("hmm:dwell=levy", "no law of duration"),
        ("hmm3:dwell=poisson+gamma", "2 laws for 3 states"),
        ("hmm:dwell=poisson:~depth", "cannot take :~depth"),
        ("mixture:dwell=poisson", "cannot take :dwell"),
    ],
)
def test_names_that_make_no_model(name, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.compare([1, 2, 3], models=name)


def test_what_contains_what():
    def contains(name, other):
        return find_model(name).contains(find_model(other))

    assert contains("hmm:dwell=exponential+shifted_power_law", "hmm:dwell=exponential+power_law")
    assert contains("hmm:dwell=negative_binomial", "hmm")
    assert not contains("hmm:dwell=exponential+power_law", "hmm")
    assert not contains("hmm", "hmm:dwell=poisson")
