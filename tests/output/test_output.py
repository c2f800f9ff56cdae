import numpy as np
import pytest
from scipy import stats

import bayesmove as bm
from bayesmove.observations.empirical import Tally
from bayesmove.observations.select import select
from bayesmove.output.folder import write_folder


def test_observed_survival_is_kaplan_meier():
    rng = np.random.default_rng(0)
    values, censored = rng.exponential(1, 50), rng.random(50) < 0.3
    tally = Tally.of(select(bm.Values(values, censored=censored), xmin=0))
    x, survival = tally.values, tally.survival()[:-1]
    peer = stats.ecdf(stats.CensoredData.right_censored(values, censored)).sf
    assert survival == pytest.approx(peer.evaluate(x - 1e-12))


def test_an_export_replaces_only_an_earlier_one(tmp_path):
    write_folder(tmp_path, "kind", {"a.txt": "1", "stale.txt": "1"})
    (tmp_path / "mine.txt").write_text("mine")
    with pytest.raises(bm.InputError, match="did not write it"):
        write_folder(tmp_path, "kind", {"a.txt": "2", "mine.txt": "2"})
    write_folder(tmp_path, "kind", {"a.txt": "3"})
    assert {each.name: each.read_text() for each in tmp_path.glob("*.txt")} == {
        "a.txt": "3",
        "mine.txt": "mine",
    }


def test_a_failed_export_leaves_the_earlier_one_whole(tmp_path):
    write_folder(tmp_path, "kind", {"a.txt": "1"})
    with pytest.raises(TypeError):
        write_folder(tmp_path, "kind", {"a.txt": "2", "b.png": None})
    assert (tmp_path / "a.txt").read_text() == "1"
