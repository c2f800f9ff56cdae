"""Synthetic walks that owe nothing to the package's own simulators."""

import numpy as np
import pandas as pd


def walk(seed, n=200, mean=10.0, start=(5000.0, 8000.0), lengths=None, kappa=0.0):
    """n steps an hour apart, exponential unless `lengths` are given."""
    rng = np.random.default_rng(seed)
    lengths = rng.exponential(mean, n) if lengths is None else lengths
    headings = np.cumsum(rng.vonmises(0, kappa, len(lengths)))
    place = complex(*start) + np.append(0, np.cumsum(lengths * np.exp(1j * headings)))
    time = pd.date_range("2024-01-10", periods=len(place), freq="h")
    return pd.DataFrame({"time": time, "x": place.real, "y": place.imag})


def levy_walk(seed, mu, n=500, start=(0.0, 0.0)):
    flights = (1 - np.random.default_rng([seed, 1]).random(n)) ** (-1 / (mu - 1))
    return walk(seed, lengths=flights, start=start)


def sampled_in_time(frame, interval):
    """The same path, travelled at a speed of 1."""
    covered = np.append(0, np.cumsum(lengths_of(frame)))
    time = np.arange(min(len(frame), int(covered[-1] / interval))) * interval
    return pd.DataFrame({"time": time, **{c: np.interp(time, covered, frame[c]) for c in "xy"}})


def lengths_of(frame):
    return np.hypot(np.diff(frame["x"]), np.diff(frame["y"]))
