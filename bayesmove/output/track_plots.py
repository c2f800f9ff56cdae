"""Figures of tracks. Each takes optional axes and returns its Matplotlib figure."""

from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.movement.displacement import Displacement, Slope
from bayesmove.movement.threshold import speeds_at_turns
from bayesmove.output.figures import COLOURS, as_plain_text, figure_and_axes, panels
from bayesmove.tracks.samples import Steps
from bayesmove.tracks.tracks import Tracks

_MOST_POINTS = 20_000
_MOST_NAMES, _MOST_PANELS = 7, 6
# Not from the models' colours.
_STATE_COLOURS = ("#332288", "#999933", "#AA4499", "#44AA99", "#661100", "#88CCEE")


def plot_tracks(tracks: Tracks, ax: Axes | None = None) -> Figure:
    """Each animal's path from a dot, broken at gaps."""
    figure, ax = figure_and_axes(ax)
    tracks = tracks.located()
    for (name, x, y), colour in zip(_paths(tracks), cycle(COLOURS)):
        ax.plot(x, y, ".-", markevery=[0], c=colour, lw=0.7, label=as_plain_text(name))
    if 1 < len(tracks.animals) <= _MOST_NAMES:
        ax.legend(frameon=False, fontsize=8)
    _as_map(ax, tracks.is_geographic, tracks.fixes["y"])
    return figure


def plot_processing(before: Tracks, after: Tracks, ax: Axes | None = None) -> Figure:
    """The first animal's path before and after subsampling or turn identification."""
    figure, ax = figure_and_axes(ax)
    name, x, y = _paths(after.located(), like=before)[0]
    original = next(path for path in _paths(before.located()) if path[0] == name)
    ax.plot(*original[1:], c="0.65", lw=1, label="before")
    ax.plot(x, y, "o-", c=COLOURS[1], lw=0.7, ms=1.8, label="after")
    ax.set_title(as_plain_text(name), fontsize=10)
    ax.legend(frameon=False)
    _as_map(ax, before.is_geographic, before.fixes["y"])
    return figure


def plot_states(steps: Steps, states: IntArray, n_states: int) -> Figure:
    """Each animal's path, or else its lengths in order, coloured by state."""
    animals = np.zeros(len(steps), str) if steps.animals is None else steps.animals
    by_animal = pd.Series(states).groupby(animals, observed=True).indices
    figure, axes = panels(min(len(by_animal), _MOST_PANELS), 2, 4 if len(by_animal) == 1 else 2.8)
    for ax, (name, of_animal) in zip(axes, by_animal.items(), strict=False):
        of_animal = of_animal[np.isfinite(steps.lengths[of_animal])][:_MOST_POINTS]
        for state, colour in enumerate(_STATE_COLOURS[:n_states]):
            chosen = of_animal[states[of_animal] == state]
            if steps.path is None:
                ax.semilogy(steps.rows[chosen], steps.lengths[chosen], ".", c=colour, ms=3)
                ax.set(xlabel="row", ylabel="step length")
                continue
            x, y = (np.c_[steps.path[i::2, chosen].T, np.full(len(chosen), np.nan)] for i in (0, 1))
            if steps.is_geographic:
                centre = steps.path[0, of_animal[0]]
                x = (x - centre + 180) % 360 - 180 + centre
            ax.plot(
                x.ravel(),
                y.ravel(),
                c=colour,
                lw=0.8,
                zorder=3 - state / n_states,
                rasterized=len(of_animal) > 3000,
            )
            if state == 0:
                # Short steps can be too short to see.
                ax.plot(x[:, 0], y[:, 0], ".", c=colour, ms=2.5, mew=0, zorder=3, rasterized=True)
            _as_map(ax, steps.is_geographic, steps.path[1, of_animal])
        ax.set_title(
            as_plain_text(name) + (" (first part)" if len(of_animal) == _MOST_POINTS else ""),
            fontsize=10,
        )
        ax.tick_params(labelsize=8)
    handles = [
        Line2D([], [], c=colour, label=f"state {i}")
        for i, colour in enumerate(_STATE_COLOURS[:n_states])
    ]
    title = (
        f"The first {len(axes)} of {len(by_animal)} animals" if len(by_animal) > len(axes) else None
    )
    figure.legend(handles=handles, title=title, frameon=False, loc="outside upper center", ncols=3)
    return figure


def plot_speed(
    tracks: Tracks,
    threshold: float | None = None,
    animal: str | None = None,
    ax: Axes | None = None,
) -> Figure:
    """One animal's speed over time; by default the first's."""
    figure, ax = figure_and_axes(ax)
    animal = tracks.animals[0] if animal is None else animal
    if animal not in tracks.animals:
        raise InputError(f"There is no animal {animal!r}. Choose from {', '.join(tracks.animals)}.")
    rows = np.flatnonzero(tracks.fixes["animal"] == animal)
    shown = rows[:_MOST_POINTS]
    time = tracks.fixes["time"].to_numpy()[shown]
    ax.plot(time - time[0], tracks.speeds[shown], c=COLOURS[1], lw=0.5)
    if threshold is not None:
        ax.axhline(threshold, c=COLOURS[0], ls="--", label=f"threshold {threshold:.3g}")
        ax.legend(loc="upper right")
    part = f" (first {len(shown):,} of {len(rows):,} fixes)" if len(shown) < len(rows) else ""
    ax.set_title(as_plain_text(animal) + part, fontsize=10)
    ax.set(xlabel=f"time since the first fix ({tracks.time_unit})", ylabel=_speed_label(tracks))
    ax.set_ylim(bottom=0)
    return figure


def plot_speed_angle(
    tracks: Tracks, threshold: float | None = None, ax: Axes | None = None
) -> Figure:
    """Each step's speed against the turn at its start."""
    figure, ax = figure_and_axes(ax)
    speed, angle = speeds_at_turns(tracks)
    shown = slice(None, None, len(speed) // _MOST_POINTS + 1)
    alpha = float(np.clip(30 / np.sqrt(len(speed[shown]) + 1), 0.2, 0.8))
    ax.plot(
        angle[shown], speed[shown], "o", c=COLOURS[1], ms=2, mew=0, alpha=alpha, rasterized=True
    )
    if threshold is not None:
        ax.axhline(threshold, c=COLOURS[0], ls="--", label=f"threshold {threshold:.3g}")
        ax.legend(loc="lower right")
    _angle_ticks(ax, tracks)
    ax.set(
        xlabel="turning angle",
        ylabel=_speed_label(tracks),
        yscale="log" if len(speed) else "linear",
    )
    return figure


def plot_angles(tracks: Tracks, ax: Axes | None = None) -> Figure:
    """A histogram of the turning angles, beside the uniform density."""
    figure, ax = figure_and_axes(ax)
    angles = tracks.angles[np.isfinite(tracks.angles)]
    # An odd number of bars, so that straight on is the middle of one.
    counts, edges = np.histogram(angles, 25, (0 if tracks.in_space else -np.pi, np.pi))
    ax.stairs(counts / max(len(angles), 1) / np.diff(edges), edges, fill=True, color=COLOURS[5])
    uniform = np.sin(edges) / 2 if tracks.in_space else np.full(len(edges), 1 / (2 * np.pi))
    ax.plot(edges, uniform, c="0.2", ls="--", label="uniform")
    _angle_ticks(ax, tracks)
    ax.set(xlabel="turning angle", ylabel="density")
    ax.legend(frameon=False)
    return figure


def plot_msd(
    displacement: Displacement, slopes: tuple[Slope, ...] | list[Slope] = (), ax: Axes | None = None
) -> Figure:
    """MSD ± SE on log–log axes, with any of `slopes` that are of the MSD."""
    return _plot_by_lag(displacement, "msd", slopes, ax)


def plot_rmsfd(
    displacement: Displacement, slopes: tuple[Slope, ...] | list[Slope] = (), ax: Axes | None = None
) -> Figure:
    """The same for the RMSFD."""
    return _plot_by_lag(displacement, "rmsfd", slopes, ax)


def _plot_by_lag(
    displacement: Displacement,
    statistic: str,
    slopes: tuple[Slope, ...] | list[Slope],
    ax: Axes | None,
) -> Figure:
    figure, ax = figure_and_axes(ax)
    table = displacement.spread(600)
    value, error = table[statistic].where(table[statistic] > 0), table[f"{statistic}_se"]
    label = statistic.upper()
    ax.plot(table["lag"], value.where(error.notna()), c=COLOURS[1], label=f"{label} ± SE")
    ax.plot(table["lag"], value, c=COLOURS[1], lw=0.8, ls=":", label="too long a lag for an SE")
    lower = (value - error).clip(lower=value / 10)
    ax.fill_between(table["lag"], lower, value + error, color=COLOURS[1], alpha=0.25, lw=0)
    for slope, colour in zip([s for s in slopes if s.statistic == statistic], cycle(COLOURS[::2])):
        ends = np.array([slope.first_lag, slope.last_lag])
        ax.plot(
            ends,
            slope.coefficient * ends**slope.slope,
            "--",
            c=colour,
            label=f"slope {slope.slope:.2f}",
        )
    if value.notna().any():
        ax.set(xscale="log", yscale="log")
    ax.set(xlabel=f"lag ({displacement.time_unit})", ylabel=label)
    ax.legend(frameon=False)
    return figure


def _paths(tracks: Tracks, like: Tracks | None = None) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Each animal's coordinates, with NaN at the cuts. Longitudes do not jump at the date line."""
    centre = np.degrees(
        np.angle(np.exp(1j * np.radians((like or tracks).fixes["x"].to_numpy())).mean())
    )
    paths = []
    for name, fixes in tracks.fixes.groupby("animal", observed=True):
        fixes = fixes.iloc[:: len(tracks) // (10 * _MOST_POINTS) + 1]
        x, y = fixes["x"].to_numpy(), fixes["y"].to_numpy()
        if tracks.is_geographic:
            x = np.unwrap((x - centre + 180) % 360 - 180 + centre, period=360)
        cuts = np.flatnonzero(np.diff(fixes["segment"])) + 1
        paths.append((str(name), np.insert(x, cuts, np.nan), np.insert(y, cuts, np.nan)))
    return paths


def _as_map(ax: Axes, is_geographic: bool, y: FloatArray) -> None:
    if is_geographic:
        ax.set(xlabel="longitude (°)", ylabel="latitude (°)")
        ax.set_aspect(1 / max(np.cos(np.radians(y.mean())), 0.05), "datalim")
    else:
        ax.set(xlabel="x", ylabel="y")
        ax.set_aspect(1, "datalim")
    ax.ticklabel_format(useOffset=False)
    ax.locator_params(nbins=5)


def _angle_ticks(ax: Axes, tracks: Tracks) -> None:
    shown = slice(2 if tracks.in_space else 0, None)
    ax.set_xticks(np.pi * np.linspace(-1, 1, 5)[shown], ["−π", "−π/2", "0", "π/2", "π"][shown])


def _speed_label(tracks: Tracks) -> str:
    return f"speed ({'m' if tracks.is_geographic else 'length'} per {tracks.time_unit})"
