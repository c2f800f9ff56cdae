import itertools
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pymc as pm
import pytest

import bayesmove as bm
from bayesmove.inference import density

# Synthetic results, one for each released format. They are never regenerated.
KEPT = sorted(Path(__file__).with_name("saved").glob("format-?"))


@pytest.fixture(scope="module")
def small():
    values = bm.Values([1, 2, 3, 5, 9, 30], [40, 20, 9, 5, 2, 1], [0, 0, 0, 0, 1, 0])
    priors = {"power_law": {"mu": pm.Uniform.dist(1, 4)}}
    return bm.compare(values, models="power_law,exponential", priors=priors, draws=250)


@pytest.mark.parametrize("folder", KEPT, ids=lambda folder: folder.name)
def test_released_results_open_whole_and_report_without_a_refit(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(density, "_function", None)
    loaded, stored = bm.load(folder), json.loads((folder / "result.json").read_text())
    found = loaded.to_dict()
    assert found["verdict"] == stored["verdict"]
    for name, model in stored["models"].items():
        assert model.items() <= found["models"][name].items()
        assert loaded[name].loo.elpd == pytest.approx(model["elpd_loo"])
    assert loaded.tail.n == stored["tail"]["n"]
    assert float(loaded["hmm"].posterior.posterior["rate"][..., 1].mean()) == pytest.approx(
        stored["models"]["hmm"]["parameters"]["rate[1]"]["mean"]
    )
    assert loaded.report(tmp_path / "a.html").read_text().count("<img") >= 9


def test_a_result_comes_back_as_it_was(small, tmp_path):
    loaded = bm.load(small.save(tmp_path))
    assert (loaded.to_json(), str(loaded)) == (small.to_json(), str(small))
    for name in ("table", "parameters", "checks", "contrast"):
        pd.testing.assert_frame_equal(getattr(loaded, name), getattr(small, name))
    pd.testing.assert_frame_equal(loaded["power_law"].pointwise, small["power_law"].pointwise)
    # The free variable needs the prior's code, which is not stored.
    draws = small["power_law"].posterior.posterior.to_dataset().drop_vars("mu_free")
    assert loaded["power_law"].posterior.posterior.to_dataset().equals(draws)
    assert bm.load(loaded.save(tmp_path / "again")).to_json() == small.to_json()
    with pytest.raises(bm.InputError, match="priors of your own"):
        _ = loaded["power_law"].model


def test_a_save_that_stops_at_any_point_leaves_a_whole_result(small, tmp_path, monkeypatch):
    earlier, real = bm.load(KEPT[0]), Path.replace
    seen = []
    for stop in range(4):
        calls = itertools.count()

        def replace(self, target, stop=stop, calls=calls):
            if next(calls) == stop:
                raise KeyboardInterrupt
            return real(self, target)

        earlier.save(tmp_path)
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", replace)
            with pytest.raises(KeyboardInterrupt):
                small.save(tmp_path)
        seen.append(bm.load(tmp_path).n)
    assert seen == [earlier.n] * 3 + [small.n]
    assert len(list(small.save(tmp_path).glob("*.nc"))) == 1


@pytest.mark.parametrize(
    ("pattern", "change", "cause"),
    [
        ("*.json", lambda data: data[:100], "damaged"),
        ("*.json", lambda data: b"[1]", "damaged"),
        ("*.json", lambda data: data.replace(b'format": 1', b'format": 99'), "Upgrade"),
        ("*.nc", lambda data: data[:-9] + bytes(np.arange(9, dtype=np.uint8)), "has changed"),
    ],
)
def test_a_damaged_or_newer_result_is_explained(tmp_path, pattern, change, cause):
    path = next(shutil.copytree(KEPT[0], tmp_path / "copy").glob(pattern))
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(bm.InputError, match=cause):
        bm.load(path.parent)


def test_other_files_are_not_overwritten(small, saved):
    mine = saved("mine", "result.json")
    with pytest.raises(bm.InputError, match="did not write it"):
        small.save(mine.parent)
    with pytest.raises(bm.InputError, match="not a bayesmove report"):
        small.report(mine)
    assert mine.read_text() == "mine"
