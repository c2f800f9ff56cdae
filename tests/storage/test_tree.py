import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import bayesmove as bm
from bayesmove.models.likelihood import Likelihood

SAVED = Path(__file__).with_name("saved")
KEPT = sorted(SAVED.iterdir())


def same_where_stored(stored, found):
    """Later formats only add fields."""
    if isinstance(stored, dict):
        return all(same_where_stored(value, found[key]) for key, value in stored.items())
    return stored == found


@pytest.mark.parametrize("folder", KEPT, ids=lambda folder: folder.name)
def test_every_released_result_opens_whole_and_survives_todays_format(folder, tmp_path):
    loaded, stored = bm.load(folder), json.loads((folder / "result.json").read_text())
    del stored["bayesmove_format"], stored["sha256"]
    assert same_where_stored(stored, loaded.to_dict())
    again = bm.load(loaded.save(tmp_path))
    assert (again.to_json(), str(again)) == (loaded.to_json(), str(loaded))
    for name, fit in again.fits.items():
        means = dict(zip(fit.layout.labels, fit.chains.flat.mean(axis=0), strict=True))
        assert means == pytest.approx(
            {k: stored["models"][name]["parameters"][k]["mean"] for k in means}
        )
        pd.testing.assert_frame_equal(again[name].pointwise, loaded[name].pointwise)
        if fit.model.has_density:
            # Today's formulas give the stored draws the log-likelihoods that they had.
            terms = again[name].posterior["log_likelihood"]["y"].sum("observation")
            assert terms.to_numpy().ravel() == pytest.approx(fit.pointwise.loglik_by_draw)
    assert again.report(tmp_path / "page.html").read_text().count("<img") >= 5


def test_xarray_and_arviz_open_it_without_us(tmp_path):
    result = bm.load(SAVED / "format-2")
    script = """if True:
        import sys, arviz as az, xarray as xr
        tree = xr.open_datatree(sys.argv[1])
        assert "bayesmove" not in sys.modules
        print(az.summary(tree["models/hmm"], round_to="none").loc["rate[1]", "mean"])
        print(float(tree["table/numbers"].set_xindex("model").sel(model="hmm", column="aic")))
        print(float(tree["models/hmm/points"].sel(point="mle", parameter="switch[0]")))"""
    command = [sys.executable, "-c", script, *result.save(tmp_path).glob("*.nc")]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    own = result.parameters.loc["hmm"]
    expected = [
        own.loc["rate[1]", "mean"],
        result.table.loc["hmm", "aic"],
        own.loc["switch[0]", "mle"],
    ]
    assert list(map(float, printed.split())) == pytest.approx(expected)


def test_numbers_follow_their_labels_if_a_models_parameters_change_order(monkeypatch, tmp_path):
    from bayesmove.models import candidate

    result = bm.load(SAVED / "format-2")
    result.save(tmp_path)
    real = Likelihood.parameters.func
    monkeypatch.setattr(Likelihood, "parameters", property(lambda self: real(self)[::-1]))
    monkeypatch.setattr(candidate, "_layout", candidate._layout.__wrapped__)
    for folder in (tmp_path, SAVED / "format-2"):
        fit = bm.load(folder).fits["hmm"]
        assert fit.layout.labels[0] != result.fits["hmm"].layout.labels[0]
        assert (fit.draws["rate"] == result.fits["hmm"].draws["rate"]).all()
        assert (fit.point["switch"] == result.fits["hmm"].point["switch"]).all()


def test_names_that_a_file_system_would_read_as_paths_are_kept(tmp_path):
    rng = np.random.default_rng(0)
    steps = bm.Steps(
        rng.exponential(np.repeat([1, 9, 1], 30)),
        rng.normal(size=90),
        animals=np.repeat(["a/b", "ü%"], 45),
        covariates={"m/s": rng.normal(size=90)},
    )
    result = bm.compare(steps, models="hmm:~m/s", draws=250)
    loaded = bm.load(result.save(tmp_path))
    assert loaded.to_json() == result.to_json()
    pd.testing.assert_frame_equal(loaded["hmm:~m/s"].states(), result["hmm:~m/s"].states())
