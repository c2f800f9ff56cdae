import json
from pathlib import Path

import numpy as np
import pymc as pm
import pytensor.tensor as pt
import pytest
from scipy import optimize, stats

import bayesmove as bm
from bayesmove.models.names import named_models
from tests.synthetic import prepared

FILES = Path(__file__).parents[2] / "models"
VALUES = np.random.default_rng(0).pareto(1.2, 300) * 10 + 1
WIDE = pm.LogNormal.dist(0, 3)


@pytest.mark.parametrize(
    ("file", "third"), [("mashanova_2010", "truncated_power_law"), ("plank_2013", "mixture")]
)
def test_a_papers_candidates(run, saved, file, third):
    options = ["--models", FILES / f"{file}.py", "--xmin", 5, "--sampler", "importance", "--json"]
    found = json.loads(run("compare", saved("\n".join(map(str, VALUES))), *options)[1])
    assert set(found["models"]) == {"power_law", "exponential", third}


def test_changed_priors():
    steep = np.random.default_rng(0).pareto(4, 200) + 1
    row = bm.compare(steep, xmin=1, models=FILES / "levy_priors.py").parameters.loc[
        "power_law", "mu"
    ]
    assert row["mle"] > 4 > 3 > row["interval_high"]


def test_a_new_distribution_binned_and_bounded_matches_scipy_and_is_saved(tmp_path):
    whole = np.round(VALUES)
    result = bm.compare(
        whole, xmin=2, xmax=200, models=[named_models(FILES / "lomax.py")[0][0], "power_law"]
    )
    kept = whole[(whole >= 2) & (whole <= 200)]

    def cost(logs):
        law = stats.lomax(np.exp(logs[0]), scale=np.exp(logs[1]))
        return -np.log(
            (law.sf(kept - 0.5) - law.sf(kept + 0.5)) / (law.sf(1.5) - law.sf(200.5))
        ).sum()

    best, row = optimize.minimize(cost, [0, 2], method="Nelder-Mead"), result.table.loc["lomax"]
    assert row["aic"] == pytest.approx(2 * best.fun + 4, abs=1e-4)
    assert (row["elpd_loo"], row["elpd_waic"]) == pytest.approx((-row["aic"] / 2,) * 2, abs=1)
    assert (result.verdict.model, result.verdict.fits) == ("lomax", True)
    loaded = bm.load(result.save(tmp_path))
    assert loaded.to_json() == result.to_json()
    assert "lack the fit of lomax" in loaded.report(tmp_path / "page.html").read_text()


def test_a_kernel_too_sharp_for_the_normaliser_is_caught():
    model = bm.custom_model("peak", lambda x, width: -(((x - 100) / width) ** 2), {"width": WIDE})
    candidate = prepared(model, np.random.default_rng(0).normal(100, 1, 200), xmin=1)
    candidate.verify({"width": 30.0})
    with pytest.raises(bm.FitError, match="too sharply peaked"):
        candidate.verify({"width": 1.0})


@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (("gamma", lambda x, a: -a * x, {"a": WIDE}), {}, "is taken"),
        (("mine", lambda x, a: -a * x, {"b": WIDE}), {}, "cannot be called with x and b"),
        (("mine", lambda x, a: pt.sum(-a * x), {"a": WIDE}), {}, "not sum them"),
        (("mine", lambda x, a: -a * x, {"a": 1.0}), {}, "PyMC distribution"),
        (("mine", lambda x, a: -a * x, {"a": pm.Normal.dist()}), {"rates": "a"}, "from 0"),
    ],
)
def test_a_bad_model_is_explained(arguments, options, cause):
    with pytest.raises(bm.InputError, match=cause):
        bm.custom_model(*arguments, **options)


def test_an_error_in_a_model_file_names_its_line(run, saved):
    code, _, err = run(
        "compare", saved("1\n2\n"), "--models", saved("x = 1\nMODELS = y\n", "mine.py")
    )
    assert (code, "mine.py, line 2: NameError" in err) == (2, True)
