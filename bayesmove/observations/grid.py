"""How well a step's length and turn are known when positions are rounded to a grid."""

from functools import lru_cache

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.tracks.resolution import Cell

# In cells. Past this a grid's lengths lie so close together that a density describes them.
_REACH, _LEAST_WIDTH = 16.0, 0.55
# Finer sides add lengths to sum, and next to nothing to the result.
_LEAST_ASPECT = 0.15
# Without a grid, lengths that recur this closely are one length, known to this share of itself.
_EQUAL, FINEST_LENGTH = 1e-4, 0.01
# The variance below which a turn's error is too small to matter, in square radians.
_NEGLIGIBLE = 1e-4


@lru_cache(16)
def ring_edges(cell: Cell) -> FloatArray:
    """Edges of bins that hold as many rounded lengths as true ones. Below the first lie the zeros.

    A true move D is recorded as the grid's move d with probability Π (1 − |D − d| / side) over the
    axes. Integrating that over moves of evenly spread lengths and directions gives the range of
    lengths that d stands for. An edge is kept where those ranges end between two rounded lengths.
    """
    unit, n_axes = max(cell), len(cell)
    sides = np.maximum(np.array(cell) / unit, _LEAST_ASPECT)
    counts = np.indices((_REACH / sides + 2).astype(int)).reshape(n_axes, -1).T
    counts = counts[np.linalg.norm(counts * sides, axis=1) < _REACH + 0.5]
    moves, radii = counts * sides, np.linalg.norm(counts * sides, axis=1)
    widths = np.empty(len(moves))
    for which, n_nodes in ((radii < 2, 12), (radii >= 2, 3)):
        widths[which] = _lengths_stood_for(moves[which], sides, n_nodes)
    radii, shell = np.unique(radii.round(9), return_inverse=True)
    # Each move stands for its mirror images too.
    ends = np.cumsum(np.bincount(shell, widths * 2.0 ** (counts > 0).sum(axis=1)))[:-1]
    edges: list[float] = []
    for end in ends[abs((ends - radii[:-1]) / np.diff(radii) - 0.5) < 0.4]:
        if not edges or end - edges[-1] > _LEAST_WIDTH:
            edges.append(end)
    return unit * np.array(edges)


def _lengths_stood_for(moves: FloatArray, sides: FloatArray, n_nodes: int) -> FloatArray:
    roots, weights = np.polynomial.legendre.leggauss(n_nodes)
    # Squared, so that the nodes crowd in on the pole that a move of zero has.
    roots = (roots + 1) / 2
    offsets, weights = np.append(roots**2, -(roots**2)), np.tile(weights * roots, 2)
    index = np.indices([len(offsets)] * len(sides)).reshape(len(sides), -1).T
    shares = (weights * (1 - abs(offsets)))[index].prod(axis=1) * sides.prod()
    radii = np.linalg.norm(moves[:, None] + offsets[index] * sides, axis=-1)
    return (1 / (2 * np.pi * radii) if len(sides) == 2 else 1 / (4 * np.pi * radii**2)) @ shares


def recurring(lengths: FloatArray, origin: float) -> list[tuple[float, float]]:
    """A narrow bin round each length that many steps share, as at constant speed with no noise.

    Lengths that crowd just above a given `origin` are judged by their excess over it.
    """
    ordered, n_alike = np.sort(lengths), max(5, len(lengths) // 50)
    lasts = ordered[n_alike - 1 :]
    bins: list[tuple[float, float]] = []
    for length in np.unique(
        lasts[lasts - ordered[: len(lasts)] <= (lasts - origin) * _EQUAL]
    ).tolist():
        left, right = length * (1 - FINEST_LENGTH / 2), length * (1 + FINEST_LENGTH / 2)
        if not bins or left > bins[-1][1]:
            bins.append((left, right))
    return bins


def turn_errors(lengths: FloatArray, cell: Cell, shortest: float) -> FloatArray:
    """The variance that rounding adds to the turn into each step. One not scored is `shortest`."""
    after = 1 / np.fmax(lengths, max(shortest, min(cell) / 2))
    before = np.roll(after, 1)
    # Each of three fixes is off by a uniform amount, and the middle one tilts both steps.
    # A step of a cell or two may truly have been much shorter, and so says less of its heading.
    area = np.mean(np.square(cell))
    own = after**2 * (1 + np.minimum(area * after**2, 1))
    return area / 6 * (np.roll(own, 1) + before * after + own)


def are_on_a_lattice(turns: FloatArray) -> bool:
    """Whether the walker has only a few directions, whose turns no density describes."""
    turns = turns[abs(turns) > 1e-6]
    return len(turns) >= 30 and len(np.unique(np.arccos(np.cos(turns)).round(6))) <= 4


def blurs_turns(errors: FloatArray) -> bool:
    return bool(len(errors) and np.quantile(errors, 0.98) > _NEGLIGIBLE)


def with_errors(
    turns: FloatArray, errors: FloatArray, in_space: bool, rng: np.random.Generator
) -> FloatArray:
    """Simulated turns as they would be recorded."""
    ahead, aside = rng.normal(size=(2, len(turns))) * np.sqrt(errors)
    if not in_space:
        return np.angle(np.exp(1j * (turns + ahead)))
    return np.arccos(np.cos(turns + ahead) * np.cos(aside))
