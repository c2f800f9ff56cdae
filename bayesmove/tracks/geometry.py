"""Distances and directions, on the plane or on the WGS 84 ellipsoid."""

from typing import NamedTuple

import numpy as np
from pyproj import Geod, Transformer

from bayesmove.arrays import FloatArray

_ELLIPSOID = Geod(ellps="WGS84")


class Legs(NamedTuple):
    """From each position to the next. Headings are in radians, anticlockwise from east."""

    length: FloatArray
    leaving: FloatArray
    arriving: FloatArray  # differs from `leaving` on the ellipsoid, where meridians converge


def legs(x: FloatArray, y: FloatArray, is_geographic: bool) -> Legs:
    if not is_geographic:
        dx, dy = np.diff(x), np.diff(y)
        heading = np.arctan2(dy, dx)
        return Legs(np.hypot(dx, dy), heading, heading)
    forward, back, length = map(np.asarray, _ELLIPSOID.inv(x[:-1], y[:-1], x[1:], y[1:]))
    return Legs(length, np.radians(90 - forward), np.radians(270 - back))


def between(
    start: tuple[FloatArray, FloatArray],
    end: tuple[FloatArray, FloatArray],
    share: FloatArray,
    is_geographic: bool,
) -> tuple[FloatArray, FloatArray]:
    """The points a share of the way along each shortest path."""
    if not is_geographic:
        return start[0] + share * (end[0] - start[0]), start[1] + share * (end[1] - start[1])
    forward, _, length = _ELLIPSOID.inv(*start, *end)
    return _ELLIPSOID.fwd(*start, forward, share * length)[:2]


def cartesian(x: FloatArray, y: FloatArray, is_geographic: bool) -> FloatArray:
    """Coordinates × positions. On the ellipsoid, metres from the Earth's centre."""
    if not is_geographic:
        return np.array([x, y])
    to_centre = Transformer.from_pipeline("+proj=cart +ellps=WGS84")
    return np.array(to_centre.transform(x, y, np.zeros_like(x)))


def wrapped(angle: FloatArray) -> FloatArray:
    """The same angle in (-π, π]."""
    return np.pi - (np.pi - angle) % (2 * np.pi)
