"""Figures of one model's parameters."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.interpolate import Akima1DInterpolator

from bayesmove.inference.profile import DROP
from bayesmove.models.base import Response
from bayesmove.models.pooling import OWN
from bayesmove.output.figures import as_plain_text, panels
from bayesmove.scores.standing import Standing

_MOST_NAMED = 20


def plot_profiles(standing: Standing, colour: str) -> Figure:
    """Each parameter's profile likelihood over its posterior, both scaled to a top of one."""
    assert standing.classical
    assert standing.bayesian
    name, curves = as_plain_text(standing.model.name), standing.classical.profiles
    figure, axes = panels(len(curves), per_row=2 if len(curves) in (2, 4) else 3, height=1.9)
    for ax, (label, (values, heights)), draws in zip(
        axes, curves.items(), standing.bayesian.chains.flat.T, strict=True
    ):
        is_log = values[-1] > 30 * values[0] > 0 and label.startswith("rate")
        forward, spaced = (np.log, np.geomspace) if is_log else (np.asarray, np.linspace)
        counts, edges = np.histogram(draws, spaced(values[0], values[-1], 31))
        ax.stairs(
            counts / counts.max(),
            edges,
            fill=True,
            color=colour,
            alpha=0.5,
            label="posterior",
        )
        known, grid = np.isfinite(heights), spaced(values[0], values[-1], 120)
        if known.sum() > 2:
            smooth = Akima1DInterpolator(forward(values[known]), heights[known], method="makima")
            ax.plot(
                grid,
                np.exp(np.minimum(smooth(forward(grid)), 0)),
                c="0.1",
                lw=1.3,
                label="profile likelihood",
            )
        ax.axhline(np.exp(-DROP), c="0.4", lw=0.8, ls=":", label="its 95% level")
        ax.set(
            xlabel=as_plain_text(label),
            yticks=[],
            ylim=(0, 1.08),
            xscale="log" if is_log else "linear",
        )
        if not is_log:
            ax.xaxis.set_major_locator(MaxNLocator(3))
            ax.ticklabel_format(axis="x", scilimits=(-2, 4), useOffset=False)
    handles = axes[0].get_legend_handles_labels()
    figure.legend(
        *handles, title=name, frameon=False, loc="outside upper center", ncols=3, fontsize=9
    )
    return figure


def plot_responses(name: str, responses: list[Response], colour: str) -> Figure:
    """The chance of each move against each covariate, with the others at their means."""
    curves = [(each, label, drawn) for each in responses for label, drawn in each.curves.items()]
    figure, axes = panels(len(curves), per_row=2 if len(curves) < 6 else 3)
    for ax, (response, label, drawn) in zip(axes, curves, strict=True):
        low, middle, high = np.quantile(drawn, [0.025, 0.5, 0.975], axis=0)
        ax.fill_between(response.values, low, high, color=colour, alpha=0.2, lw=0)
        ax.plot(response.values, middle, c=colour)
        ax.set(xlabel=as_plain_text(response.covariate), ylabel=f"P({label})", ylim=(0, None))
    figure.suptitle(as_plain_text(name), fontsize=10)
    return figure


def plot_animals(standing: Standing, colour: str) -> Figure:
    """Each animal's posterior median and 95% interval, over the population's interval."""
    names, draws, entries = standing.model.animals, standing.draws, []
    for each in (p for p in standing.layout.parameters if p.is_individual):
        own = draws[each.name].reshape(-1, len(names), len(each.labels) // len(names))
        shared = draws.get(each.name.removesuffix(OWN), np.empty((0, own.shape[2])))
        for i in range(own.shape[2]):
            label = each.labels[i].removesuffix(f" of {names[0]}")
            entries.append((label, own[..., i], shared.reshape(-1, own.shape[2])[:, i]))
    per_row = 2 if len(entries) in (2, 4) else 3
    figure, axes = panels(len(entries), per_row, height=1.1 + 0.11 * min(len(names), _MOST_NAMED))
    places = np.arange(len(names))
    for i, (ax, (label, own, shared)) in enumerate(zip(axes, entries, strict=True)):
        if len(shared):
            ax.axvspan(*np.quantile(shared, [0.025, 0.975]), color="0.88", lw=0)
        low, middle, high = np.quantile(own, [0.025, 0.5, 0.975], axis=0)
        ax.hlines(places, low, high, colour, lw=1)
        ax.plot(middle, places, "o", c=colour, ms=2.5)
        is_named = i % per_row == 0 and len(names) <= _MOST_NAMED
        ax.set_yticks(places if is_named else [], map(as_plain_text, names * is_named), fontsize=7)
        ax.set(xlabel=as_plain_text(label), ylim=(len(names) - 0.4, -0.6))
        if high.max() > 30 * low.min() > 0:
            ax.set_xscale("log")
        else:
            ax.xaxis.set_major_locator(MaxNLocator(3))
    figure.suptitle(as_plain_text(standing.model.name), fontsize=10)
    return figure
