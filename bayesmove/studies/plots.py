"""Figures of sweeps, recoveries and studies."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmove.errors import InputError
from bayesmove.output.figures import COLOURS, as_plain_text, panels
from bayesmove.studies.results import shown

_MOST_NUMBERED, _MOST_TICKS = 200, 30
_NAMES = {"aic": "AIC", "bic": "BIC", "waic": "WAIC", "loo": "LOO", "verdict": "verdict"}


def weight_maps(
    weights: pd.DataFrame, cells: pd.DataFrame, axes: Sequence[str], models: Sequence[str]
) -> Figure:
    """One setting runs across each map, and all the others down it."""
    if unknown := set(models) - set(weights["model"]):
        raise InputError(f"{unknown.pop()} was not fitted here.")
    sizes = {name: cells[name].nunique(dropna=False) for name in axes if name != "generator"}
    across = [max(sizes, key=sizes.__getitem__)] if sizes else []
    down = [name for name in axes if name not in across]
    (column, x_labels), (row, y_labels) = (_places(cells, names) for names in (across, down))
    height = min(0.75 + 0.24 * len(y_labels), 8)
    figure, grid_axes = panels(2 * len(models), per_row=2, height=height)
    figure.set_figwidth(max(6.4, 4.6 + 0.075 * max(map(len, y_labels))))
    for i, ax in enumerate(grid_axes):
        model, kind = models[i // 2], ("aic", "loo")[i % 2]
        of_model = weights[weights["model"] == model]
        values = np.full((len(y_labels), len(x_labels)), np.nan)
        values[row[of_model["cell"]], column[of_model["cell"]]] = of_model[f"{kind}_weight"]
        _heat_map(ax, values, x_labels, [] if i % 2 else y_labels)
        ax.set_title(f"{as_plain_text(model)}: {_NAMES[kind]} weight", fontsize=9)
    figure.supxlabel(", ".join(across), fontsize=10)
    figure.supylabel(", ".join(down), fontsize=10)
    return figure


def confusion(selection: pd.DataFrame) -> Figure:
    """For each criterion, how often each model is picked (columns) for each true one (rows)."""
    by_criterion = selection.groupby("criterion", sort=False)
    truths = list(selection["truth"].unique())
    outcomes = list(dict.fromkeys([*truths, *selection["model"]]))
    figure, axes = panels(by_criterion.ngroups, per_row=2, height=1.7 + 0.24 * len(truths))
    figure.set_figwidth(7.6)
    for i, (ax, (criterion, of_criterion)) in enumerate(zip(axes, by_criterion, strict=True)):
        rates = of_criterion.pivot(index="truth", columns="model", values="rate")
        values = rates.reindex(truths, columns=outcomes).to_numpy()
        _heat_map(ax, values, outcomes, [] if i % 2 else truths)
        ax.set_title(f"Picked by {_NAMES[criterion]}", fontsize=9)
    figure.supylabel("model that made the synthetic data", fontsize=10)
    return figure


def against_size(correct: pd.DataFrame) -> Figure:
    by_truth = correct.groupby("truth", sort=False)
    figure, axes = panels(by_truth.ngroups, per_row=3)
    for ax, (truth, of_truth) in zip(axes, by_truth, strict=True):
        for colour, (kind, rows) in zip(
            COLOURS, of_truth.groupby("criterion", sort=False), strict=False
        ):
            line = rows["steps"], rows["rate"], rows["mc_error"]
            ax.errorbar(*line, c=colour, marker="o", ms=3, lw=1.2, label=_NAMES[kind])
        ax.set(xscale="log", ylim=(-0.03, 1.03))
        ax.set_xticks(rows["steps"], map(shown, rows["steps"]))
        ax.minorticks_off()
        ax.set_title(as_plain_text(truth), fontsize=9)
    figure.supxlabel("lengths", fontsize=10)
    figure.supylabel("share picked rightly", fontsize=10)
    handles = axes[0].get_legend_handles_labels()
    figure.legend(*handles, frameon=False, loc="outside upper center", ncols=5, fontsize=9)
    return figure


def against_cutoff(parameters: pd.DataFrame, others: Sequence[str]) -> Figure:
    """Estimates with their 95% intervals, in a colour for each setting of the `others`."""
    which, labels = _places(parameters, others)
    groups = parameters.assign(which=which).groupby(["model", "parameter"])
    figure, axes = panels(groups.ngroups, per_row=3, height=1.9)
    handles = {}
    for ax, ((model, label), of_parameter) in zip(axes, groups, strict=True):
        for number, rows in of_parameter.sort_values("lowest").groupby("which"):
            colour, x = COLOURS[number % len(COLOURS)], rows["lowest"]
            ax.fill_between(
                x, rows["interval_low"], rows["interval_high"], color=colour, alpha=0.2, lw=0
            )
            (handles[labels[number]],) = ax.plot(x, rows["mean"], c=colour, lw=1.2)
        if label.startswith("rate"):
            ax.set_yscale("log")
        # An unbounded profile interval runs off the panel, and must not set its limits.
        low, high = ax.set_ylim(ax.get_ylim())
        colours = [COLOURS[which % len(COLOURS)] for which in of_parameter["which"]]
        ax.vlines(
            of_parameter["lowest"],
            of_parameter["ci_low"].clip(low),
            of_parameter["ci_high"].clip(upper=high),
            colours,
            lw=0.8,
        )
        ax.scatter(of_parameter["lowest"], of_parameter["mle"], 9, colours)
        if of_parameter["lowest"].max() > 8 * of_parameter["lowest"].min() > 0:
            ax.set_xscale("log")
        ax.set_title(as_plain_text(f"{model}: {label}"), fontsize=9)
        ax.tick_params(which="both", labelsize=8)
    figure.supxlabel(
        "cut-off (line and band: posterior; dot and bar: maximum likelihood)", fontsize=9
    )
    if others:
        place = {"frameon": False, "loc": "outside upper center", "ncols": 4}
        figure.legend(handles.values(), handles, title=", ".join(others), **place)  # type: ignore[call-overload]
    return figure


def _places(frame: pd.DataFrame, names: Sequence[str]) -> tuple[np.ndarray, list[str]]:
    texts = [", ".join(map(shown, row)) for row in frame[list(names)].to_numpy(object)]
    codes, labels = pd.factorize(pd.Series(texts))
    return codes, [as_plain_text(label) for label in labels]


def _heat_map(ax: Axes, values: np.ndarray, across: Sequence[str], down: Sequence[str]) -> None:
    ax.imshow(values, vmin=0, vmax=1, cmap="Blues", aspect="auto")
    for axis, labels in ((ax.xaxis, across), (ax.yaxis, down)):
        every = len(labels) // _MOST_TICKS + 1
        axis.set_ticks(range(0, len(labels), every), labels[::every], fontsize=8)
    if sum(map(len, across)) > 30:
        ax.tick_params("x", labelrotation=40, labelrotation_mode="xtick")
    for (y, x), value in np.ndenumerate(values) if values.size <= _MOST_NUMBERED else ():
        text = "–" if np.isnan(value) else f"{value:.2f}"
        ax.text(x, y, text, ha="center", va="center", size=7, c="w" if value > 0.55 else "k")
