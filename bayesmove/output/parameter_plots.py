"""Figures of one model's parameters."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator
from scipy.interpolate import Akima1DInterpolator

from bayesmove.inference.profile import DROP
from bayesmove.models.predictions import Response
from bayesmove.output.figures import as_plain_text, panels
from bayesmove.problem.parameters import BY_ANIMAL
from bayesmove.scores.fit import Fit
from bayesmove.symbolic import as_draws

_MOST_NAMED = 20


def plot_profiles(fit: Fit, colour: str) -> Figure:
    """Each parameter's profile likelihood over its posterior, both scaled to a top of one."""
    name, curves = as_plain_text(fit.model.name), fit.profiles
    figure, axes = panels(len(curves), per_row=2 if len(curves) in (2, 4) else 3, height=1.9)
    for ax, (label, (values, logliks)) in zip(axes, curves.items(), strict=True):
        is_log = values[-1] > 30 * values[0] > 0 and label.startswith("rate")
        forward, spaced = (np.log, np.geomspace) if is_log else (np.asarray, np.linspace)
        if fit.chains:
            draws = fit.chains.flat[:, fit.layout.labels.index(label)]
            counts, edges = np.histogram(draws, spaced(values[0], values[-1], 31))
            ax.stairs(
                counts / counts.max(), edges, fill=True, color=colour, alpha=0.5, label="posterior"
            )
        known, grid = np.isfinite(logliks), spaced(values[0], values[-1], 120)
        if known.sum() > 2:
            smooth = Akima1DInterpolator(forward(values[known]), logliks[known], method="makima")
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
    curves = [(r, label, drawn) for r in responses for label, drawn in r.curves.items()]
    figure, axes = panels(len(curves), per_row=2 if len(curves) < 6 else 3)
    for ax, (response, label, drawn) in zip(axes, curves, strict=True):
        low, middle, high = np.quantile(drawn, [0.025, 0.5, 0.975], axis=0)
        ax.fill_between(response.values, low, high, color=colour, alpha=0.2, lw=0)
        ax.plot(response.values, middle, c=colour)
        ax.set(xlabel=as_plain_text(response.covariate), ylabel=f"P({label})", ylim=(0, None))
    figure.suptitle(as_plain_text(name), fontsize=10)
    return figure


def plot_animals(fit: Fit, colour: str) -> Figure:
    """Each animal's posterior median and 95% interval, over the population's interval."""
    names, draws, entries = fit.layout.animals, fit.draws or as_draws(fit.point), []
    for parameter in (p for p in fit.layout.parameters if p.animals):
        by_draw = draws[parameter.name].reshape(-1, len(names), len(parameter.labels) // len(names))
        shared = draws.get(parameter.name.removesuffix(BY_ANIMAL), np.empty((0, by_draw.shape[2])))
        for i in range(by_draw.shape[2]):
            label = parameter.labels[i].removesuffix(f" of {names[0]}")
            entries.append((label, by_draw[..., i], shared.reshape(-1, by_draw.shape[2])[:, i]))
    per_row = 2 if len(entries) in (2, 4) else 3
    figure, axes = panels(len(entries), per_row, height=1.1 + 0.11 * min(len(names), _MOST_NAMED))
    places = np.arange(len(names))
    for i, (ax, (label, by_draw, shared)) in enumerate(zip(axes, entries, strict=True)):
        if len(shared):
            ax.axvspan(*np.quantile(shared, [0.025, 0.975]), color="0.88", lw=0)
        low, middle, high = np.quantile(by_draw, [0.025, 0.5, 0.975], axis=0)
        ax.hlines(places, low, high, colour, lw=1)
        ax.plot(middle, places, "o", c=colour, ms=2.5)
        is_named = i % per_row == 0 and len(names) <= _MOST_NAMED
        ax.set_yticks(
            places if is_named else [], map(as_plain_text, names if is_named else []), fontsize=7
        )
        ax.set(xlabel=as_plain_text(label), ylim=(len(names) - 0.4, -0.6))
        if high.max() > 30 * low.min() > 0:
            ax.set_xscale("log")
        else:
            ax.xaxis.set_major_locator(MaxNLocator(3))
    figure.suptitle(as_plain_text(fit.model.name), fontsize=10)
    return figure
