"""Sums over pairs of positions a given number of intervals apart.

Each function returns an array (blocks, sums, lags). The sums are the number of pairs, their
squared displacement, and their displacement along each axis. A pair belongs to the block of its
first position. `clock` counts intervals, and jumps by more than any lag between runs.
"""

import numpy as np
from numba import njit
from scipy.fft import irfft, next_fast_len, rfft

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.tracks.samples import changes

_BATCH_POINTS = 1 << 18


def all_pairs(
    position: FloatArray, clock: IntArray, block: IntArray, n_blocks: int, lags: range
) -> FloatArray:
    """By FFT, on windows twice the longest lag, each centred on its own mean position.

    One transform of a whole track would lose short displacements in the rounding of long ones.
    """
    width = lags.stop
    size = next_fast_len(2 * width, real=True)
    sums = np.zeros((n_blocks, 2 + len(position), len(lags)))
    firsts = np.flatnonzero(changes(clock // width) | changes(block))
    own_ends = np.append(firsts[1:], len(clock))
    ends = np.searchsorted(clock, clock[own_ends - 1] + width)
    has_pairs = clock[ends - 1] - clock[firsts] >= lags.start
    windows = np.array([firsts, own_ends, ends])[:, has_pairs]
    for batch in np.array_split(windows, windows.shape[1] * size // _BATCH_POINTS + 1, axis=1):
        if batch.size:
            correlations = _correlate(position, clock, batch, size, lags)
            owners = block[batch[0]]
            starts = np.flatnonzero(changes(owners))
            sums[owners[starts]] += np.add.reduceat(correlations, starts)
    return sums


def _correlate(
    position: FloatArray, clock: IntArray, windows: IntArray, size: int, lags: range
) -> FloatArray:
    firsts, own_ends, ends = windows
    counts = ends - firsts
    offsets = np.cumsum(counts) - counts
    window = np.repeat(np.arange(len(firsts)), counts)
    fix = np.arange(counts.sum()) + (firsts - offsets)[window]
    at = position[:, fix]
    at -= (np.add.reduceat(at, offsets, axis=1) / counts)[:, window]
    slot = window * size + clock[fix] - clock[firsts][window]
    is_own = fix < own_ends[window]

    def transforms(values: FloatArray | float) -> tuple[np.ndarray, np.ndarray]:
        grid = np.zeros((len(firsts), size))
        grid.ravel()[slot] = values
        later = rfft(grid)
        grid.ravel()[slot[~is_own]] = 0
        return (later if is_own.all() else rfft(grid)).conj(), later

    def at_lags(spectrum: np.ndarray) -> FloatArray:
        return irfft(spectrum, size)[:, lags.start : lags.stop]

    sums = np.empty((len(firsts), 2 + len(position), len(lags)))
    starts, ends_at = transforms(1.0)
    sums[:, 0] = np.round(at_lags(starts * ends_at))
    earlier, later = transforms((at**2).sum(axis=0))
    squared = earlier * ends_at + starts * later
    for axis, coordinate in enumerate(at):
        earlier, later = transforms(coordinate)
        squared -= 2 * earlier * later
        sums[:, 2 + axis] = at_lags(starts * later - earlier * ends_at)
    sums[:, 1] = at_lags(squared)
    sums *= sums[:, :1] > 0
    return sums


@njit(cache=True)
def separate_pairs(
    position: FloatArray,
    tick: IntArray,
    run_edges: IntArray,
    block: IntArray,
    n_blocks: int,
    first_lag: int,
    end_lag: int,
) -> FloatArray:
    """Only the pairs that start at a multiple of their lag, and so do not overlap."""
    sums = np.zeros((n_blocks, 2 + len(position), end_lag - first_lag))
    for run in range(len(run_edges) - 1):
        offset = run_edges[run]
        ticks = tick[offset : run_edges[run + 1]] - tick[offset]
        for lag in range(first_lag, min(end_lag, ticks[-1] + 1)):
            i = 0
            while True:
                due = (ticks[i] // lag + 1) * lag
                j = i + np.searchsorted(ticks[i : i + lag + 1], due)
                if j >= len(ticks):
                    break
                if ticks[j] == due and ticks[i] == due - lag:
                    of_block = sums[block[offset + i], :, lag - first_lag]
                    of_block[0] += 1
                    for axis in range(len(position)):
                        move = position[axis, offset + j] - position[axis, offset + i]
                        of_block[1] += move**2
                        of_block[2 + axis] += move
                i = j
    return sums
