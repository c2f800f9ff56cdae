"""Figures of a comparison. A model has one colour and one dash in all of them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, NullFormatter

from bayesmove.arrays import FloatArray
from bayesmove.checks.residuals import loo_ranks, ranks
from bayesmove.models.names import DEFAULT_MODELS
from bayesmove.models.predictions import decode, responses, survival
from bayesmove.observations.empirical import Tally
from bayesmove.output.figures import COLOURS, as_plain_text, figure_and_axes, panels
from bayesmove.output.folder import file_name
from bayesmove.output.parameter_plots import plot_animals, plot_profiles, plot_responses
from bayesmove.output.track_plots import plot_states
from bayesmove.symbolic import against_rows, as_draws
from bayesmove.tracks.samples import Steps
from bayesmove.verdict.findings import Findings

_DASHES = ("-", "--", "-.", (0, (5, 1.5)), ":", (0, (3, 1, 1, 1, 1, 1)), (0, (8, 2, 2, 2)))
_MOST_POINTS = 1500
_BAND_DRAWS = 300


def all_figures(findings: Findings) -> dict[str, Figure]:
    figures = {"survival": plot_survival(findings), "frequency": plot_frequency(findings)}
    fitted = {name: fit for name, fit in findings.fits.items() if fit.is_fitted}
    if len(fitted) > 1:
        figures["weights"] = plot_weights(findings)
    if findings.table["elpd_loo"].count() > 1:
        figures["gains"] = plot_gains(findings)
    if fitted:
        figures["checks"] = plot_checks(findings)
    sample = findings.observations.sample
    for name, fit in fitted.items():
        if fit.model.has_memory and fit.model.has_density and isinstance(sample, Steps):
            states = decode(fit.candidate, fit.point)
            figures[f"states_{file_name(name)}"] = plot_states(
                sample, states, len(fit.model.lengths)
            )
    for name, fit in fitted.items():
        colour, stem = _colour(findings, name), file_name(name)
        if fit.profiles:
            figures[f"profiles_{stem}"] = plot_profiles(fit, colour)
        if curves := responses(fit.candidate, fit.draws or as_draws(fit.point)):
            figures[f"covariates_{stem}"] = plot_responses(name, curves, colour)
        if fit.layout.animals:
            figures[f"animals_{stem}"] = plot_animals(fit, colour)
    if findings.tail:
        figures["tail_survival"] = plot_survival(findings.tail)
    return figures


def _number(findings: Findings, name: str) -> int:
    """The default models keep their own, and others take those that are free."""
    usual, names = list(DEFAULT_MODELS), findings.provenance["options"]["models"]
    if name in usual:
        return usual.index(name)
    others = [other for other in dict.fromkeys([*names, *findings.fits]) if other not in usual]
    taken = {*names, *findings.fits}
    free = [i for i, default in enumerate(usual) if default not in taken]
    return [*free, *range(len(usual), len(usual) + len(others))][others.index(name)]


def _colour(findings: Findings, name: str) -> str:
    return COLOURS[_number(findings, name) % len(COLOURS)]


def _quantity(findings: Findings) -> str:
    return f"{as_plain_text(findings.observations.sample.quantity)}, x"


def _line(ax: Axes, findings: Findings, name: str, x: FloatArray, y: FloatArray) -> None:
    dash = _DASHES[_number(findings, name) % len(_DASHES)]
    ax.plot(x, y, c=_colour(findings, name), ls=dash, lw=1.6, label=as_plain_text(name))


def _tail_first(n: int) -> np.ndarray:
    """Some of n sorted items, spaced by rank from the largest, so that all of the tail is drawn."""
    if n <= _MOST_POINTS:
        return np.arange(n)
    ranks = np.concatenate([np.geomspace(1, n, _MOST_POINTS), np.linspace(1, n, _MOST_POINTS // 3)])
    return n - np.unique(ranks.round().astype(int))[::-1]


def _fitted_survival(findings: Findings, name: str, edges: FloatArray) -> FloatArray:
    """P(X > edge): a row at the maximum likelihood, then one for each of some posterior draws."""
    fit, support = findings.fits[name], findings.observations.support
    values = fit.values[None]
    if fit.chains:
        draws = fit.chains.flat
        values = np.vstack([values, draws[:: max(len(draws) // _BAND_DRAWS, 1)]])
    inside = np.clip(edges, support.lower, support.upper)
    point = against_rows(fit.layout.as_point(values))
    return np.nan_to_num(survival(fit.candidate, inside, point))


def _draw_fit(ax: Axes, findings: Findings, name: str, x: FloatArray, curves: FloatArray) -> None:
    if len(curves) > 1:
        band = np.maximum(np.quantile(curves[1:], [0.025, 0.975], axis=0), 1e-300)
        ax.fill_between(x, *band, color=_colour(findings, name), alpha=0.18, lw=0)
    _line(ax, findings, name, x, curves[0])


def _finish_fits(ax: Axes, findings: Findings, label: str, observed: FloatArray) -> None:
    ax.set(xlabel=_quantity(findings), ylabel=label)
    ax.set_ylim(observed.min() / 3, observed.max() * (1.3 if observed.max() == 1 else 3))
    bands = ", with 95% posterior bands" if findings.table["sampler"].count() else ""
    ax.set_title(f"Maximum-likelihood fits{bands}", fontsize=10)
    if ax.get_xlim()[1] > 8 * ax.get_xlim()[0]:
        ax.xaxis.set_minor_formatter(NullFormatter())
    ax.legend(frameon=False, loc="lower left")


def plot_survival(findings: Findings, ax: Axes | None = None) -> Figure:
    figure, ax = figure_and_axes(ax)
    tally, support = Tally.of(findings.observations), findings.observations.support
    half = support.bin_width / 2
    if support.edges or support.cells:
        tally = tally._replace(
            values=support.left(tally.values), ended=tally.ended + tally.censored
        )
    is_shown = (tally.ended > 0) & (tally.values > 0)
    values = tally.values[is_shown]
    observed = Tally.of(findings.observations).survival()[:-1][is_shown]
    shown = _tail_first(len(values))
    ax.loglog(values[shown], observed[shown], "o", ms=3, c="0.35", mew=0, label="data", zorder=1)
    grid = np.geomspace(values[0], values[-1], 120)
    for name, fit in findings.fits.items():
        if fit.is_fitted and fit.model.has_density:
            _draw_fit(ax, findings, name, grid, _fitted_survival(findings, name, grid - half))
    _finish_fits(ax, findings, "P(X ≥ x)", observed)
    return figure


def plot_frequency(findings: Findings) -> Figure:
    """Data and fits alike are averaged over the same widening classes."""
    figure, ax = figure_and_axes(None)
    support = findings.observations.support
    tally, width = Tally.of(findings.observations), support.bin_width
    values = tally.values[tally.values > 0]
    n_classes = int(np.clip(np.sqrt(findings.observations.n), 5, 25))
    edges = np.geomspace(values[0], values[-1] + (width or values[-1] * 1e-9), n_classes + 1)
    if width:
        edges = (np.unique(np.round(edges / width)) - 0.5) * width
    if support.cells:
        edges = np.unique([*support.left(edges), support.right(edges[-1])])
    if unequal := support.edges:
        edges = np.array([edge for edge in unequal if edge > 0])
    middles = np.sqrt((edges[:-1] + width / 2) * (edges[1:] - width / 2))
    observed = -np.diff(tally.survival()[np.searchsorted(tally.values, edges)]) / np.diff(edges)
    ax.loglog(middles[observed > 0], observed[observed > 0], "o", ms=4, c="0.25", label="data")
    for name, fit in findings.fits.items():
        if fit.is_fitted and fit.model.has_density:
            masses = -np.diff(_fitted_survival(findings, name, edges))
            _draw_fit(ax, findings, name, middles, masses / np.diff(edges))
    _finish_fits(ax, findings, "probability density", observed[observed > 0])
    return figure


def plot_weights(findings: Findings) -> Figure:
    figure, ax = figure_and_axes(None, height=3.2)
    kinds = {"aic": "AIC", "aicc": "AICc", "bic": "BIC", "waic": "WAIC", "loo": "LOO"}
    kinds |= {"bootstrap": "LOO, bootstrapped", "stacking": "stacking"}
    kinds = {kind: name for kind, name in kinds.items() if findings.table[f"{kind}_weight"].count()}
    weights = findings.table[[f"{kind}_weight" for kind in kinds]].fillna(0)
    for (name, model_weights), (_, ends) in zip(
        weights.iterrows(), weights.cumsum().iterrows(), strict=True
    ):
        bars = ax.barh(
            list(kinds.values()),
            model_weights,
            left=ends - model_weights,
            color=_colour(findings, name),
            ec="w",
            label=as_plain_text(name),
        )
        ax.bar_label(
            bars,
            [f"{w:.2f}" if w > 0.07 else "" for w in model_weights],
            label_type="center",
            color="w",
            weight="bold",
            size=8,
        )
    ax.set(xlabel="weight", xlim=(0, 1))
    ax.invert_yaxis()
    figure.legend(frameon=False, loc="outside upper center", ncols=3, fontsize=9)
    return figure


def plot_gains(findings: Findings) -> Figure:
    """Where a line rises, that model predicts the lengths there better than the best one does."""
    figure, ax = figure_and_axes(None)
    observations = findings.observations
    best, *others = (name for name, fit in findings.fits.items() if fit.scores)
    order = np.argsort(observations.length)[: observations.has_length.sum()]
    order = order[observations.length[order] > 0]
    shown = _tail_first(len(order))
    for name in others:
        gain = findings.fits[name].pointwise.loo - findings.fits[best].pointwise.loo
        running = np.cumsum((gain * observations.count)[order])
        _line(ax, findings, name, observations.length[order][shown], running[shown])
    ax.axhline(0, c=_colour(findings, best), label=as_plain_text(best))
    ax.set_xscale("log")
    ax.set_yscale("symlog", linthresh=10)
    ax.yaxis.set_major_formatter("{x:g}")
    ax.set_xlabel(_quantity(findings))
    ax.set_ylabel(f"elpd over {as_plain_text(best)}, summed up to x")
    ax.legend(frameon=False)
    return figure


def plot_checks(findings: Findings) -> Figure:
    checks = findings.checks.dropna(subset="low").reset_index()
    by_check = checks.groupby("check", sort=False)
    figure, (first, *rest) = panels(1 + by_check.ngroups, per_row=2)
    grid, n = np.linspace(0, 1, 201), findings.observations.n
    spread = 1.96 * np.sqrt(grid * (1 - grid) / n)
    first.fill_between(grid, -spread, spread, color="0.88", lw=0)
    for name, fit in findings.fits.items():
        if fit.is_fitted and fit.model.has_density:
            pit = (
                loo_ranks(fit.candidate, fit.draws)
                if fit.chains
                else ranks(fit.candidate, fit.point)
            )
            corners, shares = pit.cumulative()
            _line(first, findings, name, grid, 1 - np.interp(1 - grid, corners, shares) - grid)
    first.set(
        xlabel="LOO-PIT" if findings.table["sampler"].count() else "PIT",
        ylabel="ECDF − uniform",
        ylim=np.array([-4, 4]) * spread.max(),
    )
    for ax, (check, rows) in zip(rest, by_check, strict=True):
        places = np.arange(len(rows))
        observed = rows["observed"].iloc[0]
        colours = np.array([_colour(findings, n) for n in rows["model"]])
        # A heavy tail can predict lengths that would dwarf the rest of the panel.
        edge = max(observed * 1e3, 1)
        low, high = rows["low"].clip(upper=edge), rows["high"].clip(upper=edge)
        ax.hlines(places, low, high, list(colours), lw=5)
        ax.scatter(
            high[high == edge], places[high == edge], c=colours[high == edge], marker=">", s=70
        )
        ax.axvline(observed, c="0.1", lw=1)
        ax.set(yticks=[], ylim=(len(rows) - 0.4, -0.6), xlabel=check)
        if high.max() > 30 * low.min() > 0 and observed > 0:
            ax.set_xscale("log")
        else:
            ax.xaxis.set_major_locator(MaxNLocator(4))
    figure.legend(
        *first.get_legend_handles_labels(),
        frameon=False,
        loc="outside upper center",
        ncols=3,
        fontsize=9,
    )
    return figure
