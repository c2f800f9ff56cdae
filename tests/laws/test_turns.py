import numpy as np
import pytest
from scipy import stats

from bayesmove.laws import turns
from bayesmove.laws.catalogue import TURN_LAWS
from bayesmove.laws.law import StreamData
from bayesmove.observations.streams import Stream
from bayesmove.symbolic import evaluate


@pytest.mark.parametrize("name", TURN_LAWS)
@pytest.mark.parametrize("values", [(0.0, 0.0), (-2.0, 0.7), (30.0, -90.0)])
def test_turns_are_normalised_drawn_rightly_and_guessed_back(name, values, monkeypatch):
    law, grid = TURN_LAWS[name], np.linspace(-np.pi, np.pi, 200_001)
    point, stream = dict(zip(("ahead", "left"), values, strict=True)), Stream(grid)
    density = np.exp(evaluate(law.log_terms, point, StreamData.of(stream, np.arange(len(grid)))))
    below = np.cumsum(density) * (grid[1] - grid[0])
    drawn = law.draw(point, 5000, stream, np.random.default_rng(0))
    assert below[-1] == pytest.approx(1, abs=1e-4)
    assert stats.kstest(np.interp(drawn, grid, below), "uniform").pvalue > 1e-3
    mean = np.average(np.exp(1j * grid[1:]), weights=density[1:])
    monkeypatch.setattr(turns, "mean_turn", lambda *_: mean)
    assert next(law.guesses(None, None)) == pytest.approx(point, rel=0.07, abs=1e-6)
