import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import bayesmove as bm
from bayesmove.comparison.settings import Settings
from bayesmove.studies import rates, study_file
from bayesmove.studies.study_file import study_job, task_seed

QUICK = {"models": "power_law,exponential", "sampler": "importance", "draws": 250}
DESIGN = {"replicates": 3, "steps": 200, "generator": [{"walk": "levy", "mu": 2}], "compare": QUICK}


def test_a_replicate_has_the_scores_and_verdict_of_compare():
    study = bm.study(DESIGN | {"processing": {"subsample": 2}}, workers=1)
    for replicate, rows in study.table.groupby("replicate"):
        seed = task_seed(0, study.plan["cells"][0], replicate)
        tracks = bm.read_tracks(bm.simulate_walk("levy", 200, mu=2, seed=seed)).subsample(2)
        result = bm.compare(tracks, seed=seed, **QUICK)
        assert set(rows["levy"]) == {result.verdict.levy}
        for own, (_, found) in zip((result, result.tail), rows.groupby("range"), strict=True):
            assert found["delta_loo"].tolist() == pytest.approx(own.table["delta_loo"].tolist())
            assert found["delta_aic"].tolist() == pytest.approx(own.table["delta_aic"].tolist())
    assert study.selection().groupby("criterion")["rate"].sum().tolist() == pytest.approx([1] * 5)
    assert json.loads(study.to_json(), parse_constant=pytest.fail)["levy"]


def test_a_criterion_that_compared_nothing_is_given_no_rate():
    classical = bm.study(DESIGN | {"compare": QUICK | {"sampler": "none"}}, workers=1)
    assert "100±0 100±0 – – 100±0" in " ".join(str(classical).split())
    alone = bm.study(DESIGN | {"compare": QUICK | {"models": "power_law"}}, workers=1)
    assert "picks the" not in str(alone)


def test_bias_and_coverage_match_the_exponentials_exact_values():
    generator = {"model": "exponential", "rate": 2.0}
    options = QUICK | {"models": "exponential", "xmin": 0, "angles": "none"}
    design = {"replicates": 150, "steps": 8, "checks": False}
    study = bm.study(design | {"generator": generator, "compare": options}, workers=1)
    mle = study.estimates().set_index("framework").loc["mle"]
    # n / Σx has mean rate × n / (n − 1), and variance rate² n² / ((n − 1)² (n − 2)).
    assert mle["bias"] == pytest.approx(2 / 7, abs=3 * mle["bias_mc_error"])
    assert mle["bias_mc_error"] == pytest.approx(16 / 7 / np.sqrt(6 * 150), rel=0.3)
    assert study.estimates()["coverage"].tolist() == pytest.approx([0.95] * 2, abs=0.055)


def test_calibration_passes_and_notices_ranks_that_are_off():
    options = QUICK | {"models": "power_law", "xmin": 1, "scale": 2}
    design = {"replicates": 80, "steps": 30, "checks": False, "compare": options}
    study = bm.study(design | {"generator": {"model": "power_law"}}, workers=1)
    assert (study.estimates()["rank_p_value"].dropna() > 0.005).tolist() == [True, True]
    skewed = study.parameters.assign(rank=study.parameters["rank"] ** 3)
    assert rates.estimates(skewed, [0])["rank_p_value"].max() < 0.005


@pytest.mark.parametrize("source", [{"walk": "crw"}, {"model": "exponential", "rate": 0.1}])
def test_any_generator_gives_the_covariates_and_processing_that_are_asked_for(source):
    options = Settings.of({"models": "hmm:~depth", "xmin": 0, "bin_width": 1, "angles": "none"})
    generator = study_file._generator(dict(source), options)[1]
    sample = generator.draw({"steps": 40, "subsample": 2}, options)[0]
    assert len(sample.covariates["depth"]) == len(sample) >= 15


def test_rates_have_exact_limits():
    outcomes = pd.Series(list("aaabbbbbbb"), pd.Index([0] * 10, name="cell"))
    for row in rates.rates(outcomes, "abc").itertuples():
        assert (row.low, row.high) == pytest.approx(tuple(binomtest(row.count, 10).proportion_ci()))
        assert row.mc_error == pytest.approx((outcomes == row.outcome).std(ddof=0) / np.sqrt(10))


@pytest.mark.parametrize(
    "path", sorted(Path(__file__).parents[2].glob("docs/studies/*.toml")), ids=lambda p: p.stem
)
def test_the_kept_study_files_are_valid(path):
    assert study_job(path).cells


def test_a_run_in_the_released_format_opens():
    study = bm.load_study(Path(__file__).with_name("saved") / "format-1")
    assert study.selection().query("criterion == 'aic'")["count"].sum() == 3
    assert len(study.estimates()) == 4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"replicate": 3}, "no key 'replicate'"),
        ({"replicates": 0}, "replicates is 0"),
        ({"replicates": 10**8}, "the limit"),
        ({"steps": [100, 1.5]}, "steps is 1.5"),
        ({"generator": []}, "no \\[\\[generator"),
        ({"generator": [{"walk": "levy", "mu": [2, 3]}]}, "must be one number"),
        ({"generator": [{"walk": "levy"}] * 2}, "Two generators"),
        ({"generator": [{"model": "hmm"}]}, "needs a number for xmin"),
        ({"processing": {"xmin": 2}}, "goes in \\[compare"),
        ({"processing": {"turn_cosine": [60]}}, "from -1 to 1"),
        ({"compare": {"models": "levy"}}, "Unknown model"),
        ({"generator": {"walk": "crw_3d"}, "processing": {"speed": 1}}, "one coordinate"),
        ({"compare": {"drawz": 1}}, "no option 'drawz'"),
    ],
)
def test_a_bad_study_is_refused_before_it_starts(change, cause):
    with pytest.raises(bm.InputError, match=cause):
        study_job(DESIGN | change)
