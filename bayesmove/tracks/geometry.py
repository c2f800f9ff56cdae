"""Distances and directions, on the plane or on the WGS 84 ellipsoid, and perhaps with a height.

A position is an array of coordinates × fixes: x and y, or longitude and latitude, then any z.
"""

from typing import NamedTuple

import numpy as np
import pandas as pd
from pyproj import Geod, Transformer

from bayesmove.arrays import FloatArray

_ELLIPSOID = Geod(ellps="WGS84")


class Legs(NamedTuple):
    """From each position to the next. Headings are in radians, anticlockwise from east."""

    length: FloatArray
    leaving: FloatArray
    arriving: FloatArray  # differs from `leaving` on the ellipsoid, where meridians converge
    climb: FloatArray | None = None  # the angle above the level

    def turns(self) -> FloatArray:
        """Between successive legs: anticlockwise in (-π, π], or in space from 0 to π."""
        turn = self.leaving[1:] - self.arriving[:-1]
        if self.climb is None:
            return wrapped(turn)
        # The haversine formula, which stays exact for slight turns.
        level = np.cos(self.climb[1:]) * np.cos(self.climb[:-1]) * np.sin(turn / 2) ** 2
        return 2 * np.arcsin(np.sqrt(np.minimum(np.sin(np.diff(self.climb) / 2) ** 2 + level, 1)))


def axes_of(fixes: pd.DataFrame) -> list[str]:
    return ["x", "y", "z"] if "z" in fixes else ["x", "y"]


def position_of(fixes: pd.DataFrame) -> FloatArray:
    return np.array([fixes[axis].to_numpy() for axis in axes_of(fixes)])


def legs(position: FloatArray, is_geographic: bool) -> Legs:
    if is_geographic:
        forward, back, length = _ELLIPSOID.inv(*position[:2, :-1], *position[:2, 1:])
        level = Legs(np.asarray(length), np.radians(90 - forward), np.radians(270 - back))
    else:
        dx, dy = np.diff(position[:2])
        heading = np.arctan2(dy, dx)
        level = Legs(np.hypot(dx, dy), heading, heading)
    if len(position) == 2:
        return level
    rise = np.diff(position[2])
    return level._replace(length=np.hypot(level.length, rise), climb=np.arctan2(rise, level.length))


def directions(heading: FloatArray, climb: FloatArray | None = None) -> FloatArray:
    """A unit vector in each row."""
    level = np.array([np.cos(heading), np.sin(heading)])
    return (level if climb is None else np.vstack([level * np.cos(climb), np.sin(climb)])).T.copy()


def between(
    start: FloatArray, end: FloatArray, share: FloatArray, is_geographic: bool
) -> FloatArray:
    """The points a share of the way along each shortest path."""
    points = start + share * (end - start)
    if is_geographic:
        forward, _, length = _ELLIPSOID.inv(*start[:2], *end[:2])
        points[:2] = _ELLIPSOID.fwd(start[0], start[1], forward, share * length)[:2]
    return points


def cartesian(position: FloatArray, is_geographic: bool) -> FloatArray:
    """On the ellipsoid, metres from the Earth's centre."""
    if not is_geographic:
        return position
    to_centre = Transformer.from_pipeline("+proj=cart +ellps=WGS84")
    height = position[2] if len(position) == 3 else np.zeros(position.shape[1])
    return np.array(to_centre.transform(position[0], position[1], height))


def cell_in_metres(cell: tuple[float, ...], latitude: float) -> tuple[float, ...]:
    """From degrees east and north. Any third side is in metres already."""
    squared = 1 - _ELLIPSOID.es * np.sin(np.radians(latitude)) ** 2
    east = _ELLIPSOID.a * np.cos(np.radians(latitude)) / np.sqrt(squared)
    north = _ELLIPSOID.a * (1 - _ELLIPSOID.es) / squared**1.5
    return (*(np.radians(cell[:2]) * [east, north]).tolist(), *cell[2:])


def wrapped(angle: FloatArray) -> FloatArray:
    """The same angle in (-π, π]."""
    return np.pi - (np.pi - angle) % (2 * np.pi)
