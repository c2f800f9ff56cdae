"""Choosing the speed that separates pauses from movement, after Mashanova et al. (2010)."""

from typing import NamedTuple

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import InputError
from bayesmove.reading.read import read_tracks
from bayesmove.simulate.observe import simulate_walk
from bayesmove.tracks.tracks import Tracks

_LEAST_TURNS = 30
# Standard errors, set high because every possible threshold is tried.
_CLEAR = 4.0
# A mean cosine above this is persistence; near zero, or below as location error makes it, is not.
_PERSISTENT = 0.15
_ARTIFICIAL_STEPS = 20_000


class Threshold(NamedTuple):
    """`speed` is None when the data suggest no threshold. `text` gives the reason either way."""

    speed: float | None
    text: str


class ArtefactCheck(NamedTuple):
    """The shares of steps below a threshold, in the data and in the constant-speed `artificial`."""

    share_slow: float
    share_slow_artificial: float
    could_be_artefact: bool
    text: str
    artificial: Tracks


def speeds_at_turns(tracks: Tracks) -> tuple[FloatArray, FloatArray]:
    """The speed of each step that starts with a known turn, and that turn."""
    known = np.isfinite(tracks.angles)
    return tracks.speeds[known], tracks.angles[known]


def suggest_threshold(tracks: Tracks) -> Threshold:
    """The speed below which turns show no forward persistence, and above which they do.

    A turn joins two steps. Sorting turns by the slower gives too low a threshold and by the faster
    too high a one, so the suggestion is the geometric mean of the two.
    """
    tracks.regular_interval("Speed thresholds")
    speeds = np.sort([tracks.speeds, np.roll(tracks.speeds, 1)], axis=0)
    known = np.isfinite(tracks.angles) & np.isfinite(speeds[1])
    (slower, faster), cosine = speeds[:, known], np.cos(tracks.angles[known])
    if len(cosine) < 2 * _LEAST_TURNS:
        return Threshold(None, "There are too few turns to suggest a speed threshold.")
    threshold = float(np.sqrt(_onset(slower, cosine) * _onset(faster, cosine)))
    below, above = cosine[faster < threshold], cosine[slower >= threshold]
    if not (len(below) and len(above)):
        why = (
            "turns are persistent even at the lowest speeds"
            if cosine.mean() > _PERSISTENT
            else "turns do not become clearly persistent at any speed"
        )
        return Threshold(None, f"The data suggest no speed threshold: {why}.")
    return Threshold(
        threshold,
        f"The data suggest a speed threshold of {threshold:.3g} per {tracks.time_unit}: the mean "
        f"cosine of the turns is {below.mean():.2f} below it and {above.mean():.2f} above.",
    )


def _onset(speed: FloatArray, cosine: FloatArray) -> float:
    """The speed at which persistence sets in; NaN if it never does, or is there from the start.

    The turns are split where their mean cosine steps up most, and the slower part is split again
    for as long as its upper end is still persistent.
    """
    order = np.argsort(speed)
    speed, cosine = speed[order], cosine[order]
    end = len(speed)
    while (split := _step_up(speed[:end], cosine[:end])) is not None:
        end = split
    if end == len(speed) or cosine[:end].mean() > _PERSISTENT + cosine[:end].std() / np.sqrt(end):
        return np.nan
    return float(np.sqrt(speed[end - 1] * speed[end]))


def _step_up(speed: FloatArray, cosine: FloatArray) -> int | None:
    n = len(speed)
    lower = np.arange(_LEAST_TURNS, n - _LEAST_TURNS + 1)
    lower = lower[speed[lower] > speed[lower - 1] * (1 + 1e-6)]
    if not len(lower):
        return None
    total = np.cumsum(cosine)
    above = (total[-1] - total[lower - 1]) / (n - lower)
    rise = (above - total[lower - 1] / lower) / np.sqrt(1 / lower + 1 / (n - lower))
    best = rise.argmax()
    is_clear = rise[best] > _CLEAR * cosine.std() and above[best] > _PERSISTENT
    return int(lower[best]) if is_clear else None


def artefact_check(tracks: Tracks, speed: float, seed: int = 0) -> ArtefactCheck:
    """Could sampling alone give the slow steps? A walker that turns between fixes looks slow.

    The artificial walker never stops. It flies straight and turns at random, as often as makes its
    sampled turns as persistent as the data's, at the speed that matches their 90th percentile.
    """
    interval = tracks.regular_interval("Artefact checks")
    speeds = tracks.speeds[tracks.is_step]
    persistence = np.cos(speeds_at_turns(tracks)[1])
    if not len(persistence):
        raise InputError(f"{tracks.source} has no turning angles, so there is nothing to check.")

    def walker(flight: float, scale: float = 1.0) -> Tracks:
        frame = simulate_walk("crw", _ARTIFICIAL_STEPS, mean=flight, kappa=0, speed=1, seed=seed)
        return read_tracks(
            frame.assign(time=frame.time * interval, x=frame.x * scale, y=frame.y * scale),
            keep_all=True,
        )

    flights = np.geomspace(0.05, 50, 8)
    reached = [np.nanmean(np.cos(walker(flight).angles)) for flight in flights]
    flight = float(np.exp(np.interp(persistence.mean(), reached, np.log(flights))))
    scale = np.quantile(speeds, 0.9) / np.nanquantile(walker(flight).speeds, 0.9)
    artificial = walker(flight, scale or speeds.max())
    observed = float(np.mean(speeds < speed))
    expected = float(np.mean(artificial.speeds[artificial.is_step] < speed))
    could_be = expected >= observed / 2
    conclusion = (
        "so they may be an artefact of sampling"
        if could_be
        else "so sampling does not explain them"
    )
    text = (
        f"{observed:.0%} of steps are slower than {speed:.3g}, against {expected:.0%} for a walker "
        f"of constant speed sampled alike, {conclusion}."
    )
    return ArtefactCheck(observed, expected, could_be, text, artificial)


def noise_floor(motionless: Tracks, quantile: float = 0.99) -> float:
    """The speed below which that share of a motionless animal's steps lie."""
    if not 0 < quantile <= 1:
        raise InputError(f"quantile is {quantile!r}, but it must be above 0 and at most 1.")
    return float(np.nanquantile(motionless.speeds, quantile))
