"""The survival plot."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmove.arrays import FloatArray
from bayesmove.models.base import Point, against_rows, as_draws
from bayesmove.models.catalogue import MODELS
from bayesmove.models.data import Bounds
from bayesmove.models.symbolic import evaluate
from bayesmove.observations.observations import Observations
from bayesmove.output.figures import COLOURS, figure_and_axes
from bayesmove.scores.standing import Standing

_DASHES = ("-", "--", "-.", (0, (5, 1.5)), ":", (0, (3, 1, 1, 1, 1, 1)))
_MOST_POINTS = 1500


def plot_survival(
    standings: Mapping[str, Standing], observations: Observations, ax: Axes | None = None
) -> Figure:
    figure, ax = figure_and_axes(ax)
    support, bounds = observations.support, Bounds.of(observations.support)
    values, survival = observed_survival(observations)
    values, survival = values[values > 0], survival[values > 0]
    # Spaced by rank from the largest, so that every point of the tail is drawn.
    shown = len(values) - np.unique(np.geomspace(1, len(values), _MOST_POINTS).round().astype(int))
    shown = shown if len(values) > _MOST_POINTS else slice(None)
    ax.loglog(values[shown], survival[shown], "o", ms=3, c="0.35", mew=0, label="data", zorder=1)
    grid = np.geomspace(values[0], values[-1], 160)
    left_edges = np.clip(grid - support.bin_width / 2, support.lower, support.upper * (1 - 1e-9))

    for name, each in standings.items():
        style = list(MODELS).index(name)

        def curves(draws: Point, standing: Standing = each) -> FloatArray:
            logs = evaluate(standing.model.log_survival, left_edges, bounds, against_rows(draws))
            return np.exp(logs)

        if each.bayesian:
            band = np.quantile(
                curves({key: draws[::8] for key, draws in each.draws.items()}), [0.025, 0.975], 0
            )
            ax.fill_between(grid, *np.maximum(band, 1e-300), color=COLOURS[style], alpha=0.18, lw=0)
        if each.classical:
            curve = curves(as_draws(each.compiled.as_point(each.classical.maximum.values)))[0]
            ax.plot(grid, curve, c=COLOURS[style], ls=_DASHES[style], lw=1.6, label=name)

    ax.set_ylim(survival.min() / 3, 1.3)
    ax.set_xlabel(f"{observations.sample.quantity}, x")
    ax.set_ylabel("P(X ≥ x)")
    ax.set_title("Maximum-likelihood fits, with 95% posterior bands", fontsize=10)
    ax.legend(frameon=False, loc="lower left")
    return figure


def observed_survival(observations: Observations) -> tuple[FloatArray, FloatArray]:
    """The values seen to end, and the Kaplan–Meier estimate of P(X ≥ value)."""
    scored = observations.has_length
    values, which = np.unique(observations.length[scored], return_inverse=True)
    count = observations.count[scored]
    ended = np.bincount(which, count * ~observations.censored[scored])
    leaving = np.bincount(which, count)
    # A value censored in a bin is known only to have reached it, so is not at risk there.
    at_risk = np.cumsum(leaving[::-1])[::-1] - (leaving - ended)
    beyond = np.cumprod(1 - ended / np.maximum(at_risk, 1))
    return values[ended > 0], np.concatenate([[1.0], beyond[:-1]])[ended > 0]
