"""Paths of synthetic walkers. Each lasts at least `n_steps` units of time and starts at 0."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.simulate.lengths import power_law_lengths
from bayesmove.simulate.phases import draw_phases

type Rng = np.random.Generator

_MOST_FLIGHTS = 50_000_000


class Path(NamedTuple):
    """Corners joined by straight lines. A position is x + iy."""

    times: FloatArray
    positions: np.ndarray


def composite_crw(
    n_steps: int,
    rng: Rng,
    mean: Sequence[float] = (1.0, 10.0),
    kappa: Sequence[float] = (0.0, 50.0),
    switch: Sequence[float] = (0.01, 0.01),
) -> Path:
    """Two phases, each with exponential steps and von Mises turns. The start is stationary."""
    leaving = np.array(switch, float)
    transitions = np.eye(2) + leaving[:, None] * np.array([[-1, 1], [1, -1]])
    phase = draw_phases(transitions, leaving[::-1] / leaving.sum(), np.arange(n_steps) == 0, rng)
    return _path(rng.exponential(np.take(mean, phase)), np.take(kappa, phase), rng)


def levy(
    n_steps: int,
    rng: Rng,
    mu: float = 2.25,
    xmin: float = 1.0,
    rate: float = 0.0,
    kappa: float = 0.0,
    speed: float | None = None,
) -> Path:
    """Flights ∝ x^-mu exp(-rate x). One a time step or, given `speed`, flown at that speed."""
    return truncated_levy(n_steps, rng, mu, xmin, np.inf, rate, kappa, speed)


def truncated_levy(
    n_steps: int,
    rng: Rng,
    mu: float = 2.25,
    xmin: float = 1.0,
    xmax: float = 100.0,
    rate: float = 0.0,
    kappa: float = 0.0,
    speed: float | None = None,
) -> Path:
    """A Lévy walk with no flight longer than `xmax`."""
    return _walk(lambda n: _flights(n, rng, mu, xmin, xmax, rate), n_steps, kappa, speed, rng)


def crw(
    n_steps: int, rng: Rng, mean: float = 1.0, kappa: float = 4.0, speed: float | None = None
) -> Path:
    """The correlated random walk: exponential steps and von Mises turns."""
    return _walk(lambda n: rng.exponential(mean, n), n_steps, kappa, speed, rng)


def crw_population(
    n_steps: int, rng: Rng, mean: float = 1.0, kappa: float = 4.0, spread: float = 1.0
) -> Path:
    """A correlated walk whose kappa is the animal's own: lognormal, with median `kappa`."""
    return crw(n_steps, rng, mean, kappa * rng.lognormal(0, spread))


def mixed_population(
    n_steps: int, rng: Rng, mean: float = 1.0, kappa: float = 0.0, spread: float = 1.5
) -> Path:
    """Exponential steps whose mean is the animal's own: lognormal, with median `mean`."""
    return crw(n_steps, rng, mean * rng.lognormal(0, spread), kappa)


def crw_3d(n_steps: int, rng: Rng, mean: float = 1.0, kappa: float = 4.0) -> Path:
    """A correlated walk in space, with von Mises–Fisher turns, seen along one axis (x)."""
    cosines = np.cos(turns_in_space(kappa, n_steps, rng))
    sideways = np.sqrt(np.maximum(1 - cosines**2, 0)) * np.cos(rng.uniform(0, np.pi, n_steps))
    # By symmetry about the axis, the heading's component along it is a Markov chain of its own.
    along, components = rng.uniform(-1, 1), []
    for ahead, aside in zip(cosines.tolist(), sideways.tolist(), strict=True):
        along = along * ahead + max(1 - along**2, 0) ** 0.5 * aside
        components.append(along)
    moves = rng.exponential(mean, n_steps) * components
    return Path(np.arange(n_steps + 1.0), np.append(0j, np.cumsum(moves)))


def brownian(n_steps: int, rng: Rng, mean: float = 1.0) -> Path:
    """Exponential steps and uniform turns."""
    return crw(n_steps, rng, mean, kappa=0.0)


def lognormal(
    n_steps: int, rng: Rng, median: float = 1.0, sdlog: float = 1.0, kappa: float = 0.0
) -> Path:
    """Lognormal steps, whose tail can pass for a power law."""
    return _path(rng.lognormal(np.log(median), sdlog, n_steps), kappa, rng)


def stop_and_go(
    n_steps: int,
    rng: Rng,
    mu: float = 1.7,
    rate: float = 0.007,
    pause: float = 10.0,
    speed: float = 1.0,
    jitter: float = 0.05,
    kappa: float = 10.0,
) -> Path:
    """Bouts of persistent movement, ∝ t^-mu exp(-rate t) in whole steps, between pauses.

    Pauses are geometric with mean `pause`; in them the walker shifts by about `jitter` a step, in
    any direction. Moving steps lie within 40% of `speed`. The record opens with a pause.
    """
    n_bouts = n_steps // 2 + 1
    moves = np.floor(np.minimum(_flights(n_bouts, rng, mu, 0.5, np.inf, rate), n_steps) + 0.5)
    stays = np.column_stack([rng.geometric(1 / max(pause, 1), n_bouts), moves]).ravel()
    is_moving = _expand(np.arange(2 * n_bouts) % 2, stays.astype(np.int64), n_steps) == 1
    lengths = np.where(
        is_moving, speed * rng.uniform(0.6, 1.4, n_steps), jitter * rng.uniform(0, 2, n_steps)
    )
    return _path(lengths, kappa * (is_moving & np.roll(is_moving, 1)), rng)


def _expand(states: IntArray, stays: IntArray, n_steps: int) -> IntArray:
    stays = np.minimum(stays, n_steps)
    needed = np.searchsorted(np.cumsum(stays), n_steps) + 1
    return np.repeat(states[:needed], stays[:needed])[:n_steps]


def _flights(n: int, rng: Rng, mu: float, xmin: float, xmax: float, rate: float) -> FloatArray:
    if xmax <= xmin:
        raise InputError(f"xmax is {xmax:g}, but it must be above xmin, {xmin:g}.")
    if rate:
        # Beyond this the cut-off leaves no flight, and the proposal is proper for any mu.
        xmax = min(xmax, xmin + 40 / rate)
    if mu <= 1 and xmax == np.inf:
        raise InputError(f"mu is {mu:g}, but without xmax or rate it must be above 1.")
    of_steps = np.empty(0)
    while len(of_steps) < n:
        drawn = power_law_lengths(1 - rng.random(n), mu, xmin, xmax)
        if rate:
            drawn = drawn[rng.random(n) < np.exp(-rate * (drawn - xmin))]
        of_steps = np.append(of_steps, drawn)
    return of_steps[:n]


def _walk(
    draw: Callable[[int], FloatArray], n_steps: int, kappa: float, speed: float | None, rng: Rng
) -> Path:
    lengths = draw(n_steps)
    if speed is None:
        return _path(lengths, kappa, rng)
    distance = speed * n_steps
    if distance / lengths.mean() > _MOST_FLIGHTS:
        raise InputError(
            f"That takes over {_MOST_FLIGHTS:,} flights. Lower the speed or the steps."
        )
    while lengths.sum() < distance:
        lengths = np.append(lengths, draw(len(lengths)))
    lengths = np.minimum(lengths, distance)
    lengths = lengths[: np.searchsorted(np.cumsum(lengths), distance) + 1]
    return _path(lengths, kappa, rng)._replace(times=np.append(0, np.cumsum(lengths)) / speed)


def turns(kappa: ArrayLike, n: int, rng: Rng) -> FloatArray:
    """Von Mises turning angles. Negative kappa centres them on π."""
    return rng.vonmises(np.where(np.less(kappa, 0), np.pi, 0.0), np.abs(kappa), n)


def turns_in_space(kappa: float, n: int, rng: Rng) -> FloatArray:
    """The angles between successive steps, from 0 to π, under the von Mises–Fisher law."""
    size = max(abs(kappa), 1e-9)
    cosines = 1 + np.log1p(rng.random(n) * np.expm1(-2 * size)) / size
    return np.arccos(np.clip(np.copysign(1, kappa) * cosines, -1, 1))


def _path(lengths: FloatArray, kappa: ArrayLike, rng: Rng) -> Path:
    headings = np.cumsum(turns(kappa, len(lengths), rng)) + rng.uniform(0, 2 * np.pi)
    moves = lengths * np.exp(1j * headings)
    return Path(np.arange(len(lengths) + 1.0), np.append(0, np.cumsum(moves)))
