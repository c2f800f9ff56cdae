"""The grid to which positions were rounded, and steps that are only floating-point noise."""

import numpy as np

from bayesmove.arrays import FloatArray

# The side of a grid's cell along each axis. Empty where there is no grid.
type Cell = tuple[float, ...]

_MOST_STEPS, _MOST_ANIMALS = 20_000, 4
# Fewer steps than this could fall on a grid by chance.
_LEAST_STEPS = 12
# A grid shows in the steps of up to so many cells. Longer ones would need its spacing too exactly.
_REACHES = (3.5, 6.5, 16.5)
# Where trackers differ in precision, the coarsest counts if it made this share of the steps.
_LEAST_SHARE_ROUNDED = 0.2
# Stands for the side of an axis that was not rounded, as a share of the largest.
_UNROUNDED = 1e-3
# No animal's steps have a gap of a millionfold in their midst.
_NOISE_OCTAVES = 20


def find_cell(position: FloatArray, animal: np.ndarray) -> Cell:
    """From coordinates × fixes, in order of animal and time, and in their own units."""
    ends = np.flatnonzero(animal[1:] == animal[:-1]) + 1
    ends = ends[:: len(ends) // _MOST_STEPS + 1]
    moves = position[:, ends] - position[:, ends - 1]
    noise = 64 * np.spacing(np.median(abs(position[:, ends]), axis=1).max()) if len(ends) else 0.0
    is_moving = abs(moves).max(axis=0) > noise
    moves, animal = moves[:, is_moving], animal[ends][is_moving]
    if not is_moving.any():
        return ()
    decimal = _last_decimal(moves, noise)
    # Each animal may have been filmed at a scale of its own, and the coarsest would show most.
    names, counts = np.unique(animal, return_counts=True)
    largest = names[np.argsort(-counts)][: _MOST_ANIMALS if len(names) > 1 else 0]
    cell = _grid_of(moves, noise)
    for name in largest:
        own = _grid_of(moves[:, animal == name], noise)
        is_weighty = not cell or (animal == name).sum() >= max(
            100, _LEAST_SHARE_ROUNDED * len(animal)
        )
        if is_weighty and max(own, default=0) > 1.2 * max(cell, default=0):
            cell = own
    if cell and decimal < 5 * max(cell):
        return cell
    return (decimal,) * len(moves) if decimal else ()


def _grid_of(moves: FloatArray, noise: float) -> Cell:
    upright, slanted = _along_axes(moves, noise), _rotated(moves)
    # A slanted grid can happen to lie on a much finer upright one.
    if min(slanted, default=0) > 2 * max(upright) if all(upright) else slanted:
        return slanted
    # A microscope's slices are a grid along z alone.
    is_sliced = len(moves) == 3 and any(upright)
    return (
        tuple(side or _UNROUNDED * max(upright) for side in upright)
        if all(upright) or is_sliced
        else ()
    )


def _last_decimal(moves: FloatArray, noise: float) -> float:
    """The largest power of ten of which enough moves are multiples along every axis, or 0."""
    typical = np.median(abs(moves).max(axis=0))
    for power in range(int(np.log10(typical) + 1), int(np.log10(max(100 * noise, 1e-300))), -1):
        misses = abs(moves - np.round(moves / 10.0**power) * 10.0**power)
        if (misses <= noise).all(axis=0).mean() >= _LEAST_SHARE_ROUNDED:
            return 10.0**power
    return 0.0


def _along_axes(moves: FloatArray, noise: float) -> Cell:
    """0 for an axis with no spacing. One along which nothing moves takes the others'."""
    sides = [_spacing(abs(along[abs(along) > noise])) for along in moves]
    is_still = abs(moves).max(axis=1) <= noise
    return tuple(max(sides) if still else side for side, still in zip(sides, is_still, strict=True))


def _rotated(moves: FloatArray) -> Cell:
    """Degrees that were rounded and then projected lie on a grid at a slant."""
    if len(moves) != 2:
        return ()
    steps = moves[0] + 1j * moves[1]
    shortest = steps[abs(steps).argmin()]
    turned = steps[abs(steps) < _REACHES[-1] * abs(shortest)] * abs(shortest) / shortest
    cell = _along_axes(np.array([turned.real, turned.imag]), 0.2 * abs(shortest))
    # Steps along one line show no grid.
    return cell if all(cell) and (abs(turned.imag) > 0.2 * abs(shortest)).any() else ()


def _spacing(sizes: FloatArray) -> float:
    """The largest spacing of which the small sizes are nearly multiples, or 0.

    Only nearly, since pixels that are scaled to millimetres get rounded again for print.
    """
    if len(sizes) < _LEAST_STEPS:
        return 0.0
    guesses = np.quantile(sizes, [0, 0.01, 0.05, 0.2], method="lower")[:, None] / [1, 2, 3]
    for spacing in np.unique(guesses)[::-1]:
        for reach in _REACHES:
            near = sizes[sizes < reach * spacing]
            cells = np.round(near / spacing)
            spacing = near @ cells / (cells @ cells)
        agreement = np.cos(2 * np.pi * near / spacing)
        _, which, counts = np.unique(cells, return_inverse=True, return_counts=True)
        by_multiple = np.bincount(which, agreement) / counts
        is_shown = len(near) >= _LEAST_STEPS and len(counts) > 1 and (cells > 0).mean() > 0.95
        # Many steps of several multiples show a grid through coarser print.
        least = 0.7 if len(near) >= 200 and (counts >= 10).sum() > 3 else 0.95
        if is_shown and agreement.mean() > least and by_multiple.mean() > least - 0.05:
            return float(f"{spacing:.6g}")
    return 0.0


def without_noise(lengths: FloatArray) -> FloatArray:
    """Lengths with 0 for those of a pause whose coordinates differ only in their last bits."""
    octaves = np.frexp(lengths[lengths > 0])[1]
    if not len(octaves):
        return lengths
    counts = np.bincount(octaves - octaves.min())
    (seen,) = np.nonzero(counts)
    n_above = len(octaves) - np.cumsum(counts)[seen[:-1]]
    # The last few lengths of a heavy tail can lie that far apart.
    gaps = seen[:-1][(np.diff(seen) > _NOISE_OCTAVES) & (n_above >= _LEAST_STEPS)]
    if not len(gaps):
        return lengths
    return np.where(lengths < 2.0 ** int(octaves.min() + gaps[-1]), 0.0, lengths)


def spoken_cell(cell: Cell) -> str:
    sides = [f"{side:.3g}" for side in cell]
    return sides[0] if len(set(sides)) == 1 else " × ".join(sides)
