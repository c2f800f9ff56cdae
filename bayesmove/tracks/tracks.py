"""Tracks on one time step, and the steps, turns and bouts that come from them."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError, require_whole
from bayesmove.tracks.fixes import COVARIATE, starts_row
from bayesmove.tracks.geometry import Legs, axes_of, directions, legs, position_of, wrapped
from bayesmove.tracks.resolution import Cell, spoken_cell, without_noise
from bayesmove.tracks.samples import Steps, Values, changes
from bayesmove.tracks.spells import Spells, find_spells
from bayesmove.tracks.turning import METHODS, TurnMethod, find_turns

MOST_FIXES = 20_000_000
# Steps of more cells than this do not feel a grid.
_CELLS_FELT = 50
_RECORDED = ["length", "angle", "is_lost"]


@dataclass(frozen=True, eq=False, repr=False)
class Tracks:
    """The fixes of one or more animals. Build it with `read_tracks`; methods return new objects.

    Per-step arrays have an item for each fix, about the step that starts there.

    Attributes:
        fixes: Columns animal, row, time, x, y and any z. `tick` counts intervals within a `run`
            of fixes on one time grid, and nothing carries across a change of `segment`.
        interval: The time step. None once steps differ in duration.
        n_rows: The rows read, of which `left_out` counts the unused by reason.
        own_intervals: The median time between the fixes of each animal that was read.
        own_rows: The rows read for each of those animals.
        cell: The sides of the grid to which positions were rounded, in units of length.
        epoch: Where times were timestamps, the one from which they count seconds.
        turn_rule: The cosine and method that made the fixes turning points, if they are.
    """

    fixes: pd.DataFrame
    source: str
    interval: float | None
    time_unit: str
    is_geographic: bool
    n_rows: int
    left_out: dict[str, int]
    history: tuple[str, ...]
    own_intervals: dict[str, float]
    own_rows: dict[str, int]
    cell: Cell = ()
    epoch: pd.Timestamp | None = None
    turn_rule: tuple[float, TurnMethod] | None = None

    def __len__(self) -> int:
        return len(self.fixes)

    def __repr__(self) -> str:
        return f"<Tracks: {len(self):,} fixes of {len(self.animals):,} animal(s)>"

    @property
    def animals(self) -> list[str]:
        return list(self.fixes["animal"].unique())

    @property
    def turns_identified(self) -> bool:
        return self.turn_rule is not None

    @property
    def in_space(self) -> bool:
        return "z" in self.fixes

    @property
    def n_used(self) -> int:
        return self.n_rows - sum(self.left_out.values())

    @property
    def notes(self) -> list[str]:
        """What reading and processing did."""
        reasons = "".join(f", {n:,} {reason}" for reason, n in self.left_out.items())
        notes = [*self.history, f"Read {self.n_rows:,} rows: {self.n_used:,} used{reasons}."]
        n_segments = self.fixes["segment"][self.is_step].nunique()
        of_interval = (
            f" of {spoken_duration(self.interval, self.time_unit)}" if self.interval else ""
        )
        notes.append(
            f"They give {self.is_step.sum():,} steps{of_interval} in {n_segments:,} "
            f"segment(s){', in metres on the WGS 84 ellipsoid' * self.is_geographic}"
            f"{', in three dimensions' * self.in_space}."
        )
        if self.cell and self._feels_grid:
            notes.append(
                f"Positions lie on a grid of {spoken_cell(self.cell)}{' m' * self.is_geographic}."
            )
        moving = set(self.fixes["animal"][self.is_step].unique())
        idle = [
            name + (f" (fixes {spoken_duration(gap, self.time_unit)} apart)" if gap > 0 else "")
            for name, gap in self.own_intervals.items()
            if name not in moving
        ]
        if idle:
            named = ", ".join(idle[:10]) + (", …" if len(idle) > 10 else "")
            notes.append(f"{len(idle)} animal(s) have no such step and are left out: {named}.")
        return notes

    def to_frame(self) -> pd.DataFrame:
        """The fixes, with the length, speed and turning angle of the step that starts at each."""
        names = {"x": "lon", "y": "lat"} if self.is_geographic else {}
        frame = self.fixes[["animal", "row", "segment", "time", *axes_of(self.fixes)]]
        if self.epoch is not None:
            since = (frame["time"].to_numpy() * 1e6).round().astype("timedelta64[us]")
            frame["time"] = self.epoch + pd.TimedeltaIndex(since)
        return frame.rename(columns=names).assign(
            length=self.lengths, speed=self.speeds, angle=self.angles
        )

    @cached_property
    def is_step(self) -> BoolArray:
        """Whether the next fix is one interval on."""
        return np.append(~self._starts_segment[1:] & (np.diff(self.fixes["tick"]) == 1), False)

    @cached_property
    def lengths(self) -> FloatArray:
        lengths = (
            self.fixes["length"] if "length" in self.fixes else np.append(self._legs.length, 0)
        )
        return without_noise(np.where(self.is_step, lengths, np.nan))

    @cached_property
    def speeds(self) -> FloatArray:
        return self.lengths / np.where(self.is_step, np.diff(self.fixes["time"], append=0), np.nan)

    @cached_property
    def angles(self) -> FloatArray:
        """Turning angles in (-π, π], anticlockwise, or in space from 0 to π.

        NaN beside a missing or zero step, and where interpolation drew a straight line.
        """
        has_heading = self.lengths > 0
        is_known = has_heading & np.roll(has_heading, 1)
        if "angle" in self.fixes:
            turn = wrapped(self.fixes["angle"].to_numpy())
            # A table may know the turn into its first step.
            is_known |= has_heading & changes(self.fixes["burst"])
        else:
            turn = np.zeros(len(self))
            turn[1:-1] = self._legs.turns()
        return np.where(is_known & ~np.asarray(self.fixes.get("is_drawn", False)), turn, np.nan)

    def steps(self) -> Steps:
        """Each step with the turn at its start. Steps that touch a missed fix are missing."""
        spans = np.diff(self.fixes["tick"], append=0) * np.append(~self._starts_segment[1:], False)
        if spans.sum() > 5 * MOST_FIXES:
            raise InputError("The gaps hold too many missed fixes. Lower max_gap (--max-gap).")
        fix = np.repeat(np.arange(len(self)), spans)
        position = self.fixes[["x", "y"]].to_numpy().T
        return Steps(
            self.lengths[fix],
            self.angles[fix],
            self.fixes["segment"].to_numpy()[fix],
            covariates={
                name.removeprefix(COVARIATE): self.fixes[name].to_numpy()[fix]
                for name in self.fixes
                if name.startswith(COVARIATE)
            },
            turns_identified=self.turns_identified,
            turn_rule=self.turn_rule,
            interval=self.interval,
            path=None
            if "length" in self.fixes
            else np.vstack([position[:, fix], position[:, fix + 1]]),
            is_geographic=self.is_geographic,
            in_space=self.in_space,
            cell=self.cell,
            **self._origin(fix, "step length (m)" if self.is_geographic else "step length"),
        )

    def subsample(self, every: int) -> Tracks:
        """Keep the fixes at every so many intervals."""
        require_whole("subsample", every, 1)
        if every == 1:
            return self
        tracks = self.located()
        tick = tracks.fixes["tick"]
        tracks = replace(tracks, interval=self.interval and float(f"{self.interval * every:.12g}"))
        return tracks._keeping(
            tracks.fixes.assign(tick=tick // every)[tick % every == 0],
            "dropped by subsampling",
            f"Subsampled to one fix in {every}.",
        )

    def turns(self, cosine: float, method: TurnMethod = "nonlocal") -> Tracks:
        """Keep the turning points, where the cosine of the change in heading falls below `cosine`.

        The change is from the first step after the last turn ("nonlocal") or from the step before
        ("local"); "autocorrelation" takes the mean of the nonlocal cosines since the last turn.
        An animal's first and last fixes count as turning points, but the edges of a gap do not.
        """
        if not (isinstance(cosine, Real) and -1 <= cosine <= 1):
            raise InputError(f"The turn cosine is {cosine!r}, but it must be from -1 to 1.")
        if method not in METHODS:
            raise InputError(f"The turn method is {method!r}. Choose from {', '.join(METHODS)}.")
        if cosine == 1:
            return self
        tracks = self.located()
        fixes, path = tracks.fixes, tracks._legs
        # Headings are carried along the path, so that a geodesic keeps its own.
        heading = np.append(path.arriving - np.cumsum(path.arriving - path.leaving), 0)
        heading = np.where(tracks.lengths > 0, heading, np.nan)
        course = directions(heading, None if path.climb is None else np.append(path.climb, 0))
        restarts = ~np.roll(tracks.is_step, 1)
        is_first = changes(fixes["animal"].cat.codes)
        keep = (
            find_turns(course, restarts, float(cosine), method) | is_first | np.roll(is_first, -1)
        )
        unbroken = np.cumsum(restarts)[keep]
        kept = fixes[keep].assign(tick=np.arange(keep.sum()), run=unbroken, segment=unbroken)
        return replace(tracks, interval=None, turn_rule=(float(cosine), method))._keeping(
            kept,
            "between turning points",
            f"Turns were identified by the {method} method, at a cosine of {cosine:g}.",
        )

    def bouts(self, speed: float, kind: Literal["move", "pause"] = "move") -> Values:
        """The durations of runs of steps at or above a speed ("move"), or below it ("pause").

        A bout whose end was not seen is censored. One whose start was not seen is left out.
        """
        if not (isinstance(speed, Real) and 0 < speed < np.inf):
            raise InputError(f"speed is {speed!r}, but it must be a number above 0.")
        if kind not in ("move", "pause"):
            raise InputError(f"The kind of bout is {kind!r}. Choose move or pause.")
        interval = self.regular_interval("Bouts")
        is_moving = np.where(np.isnan(self.speeds), np.nan, self.speeds >= speed * (1 - 1e-9))
        spells = find_spells(is_moving, np.full(len(self), 1.0))
        spells = Spells(*(column[spells.state == (kind == "move")] for column in spells))
        if not spells.start_seen.any():
            low, high = np.nanmin(self.speeds), np.nanmax(self.speeds)
            raise InputError(
                f"No bout starts at a speed of {speed:g}: speeds run from {low:.3g} to {high:.3g} "
                f"per {self.time_unit}. Choose one between."
            )
        side = "at or above" if kind == "move" else "below"
        return self._as_values(
            spells._replace(total=spells.total * interval),
            f"{kind} duration ({self.time_unit}s)".replace("(ss)", "(s)"),
            f"Bouts are runs of steps {side} a speed of {speed:g} per {self.time_unit}.",
            bin_width=interval,
        )

    def reversals(self, axis: Literal["x", "y", "z"] | float = "x") -> Values:
        """Distances between reversals along x (east), y (north), z, or an angle in degrees from x.

        This is the projection method of Humphries et al. (2013). A halt is no reversal.
        """
        degrees = {"x": 0.0, "y": 90.0}.get(axis) if isinstance(axis, str) else axis
        tracks = self.located()
        path, along = tracks._legs, "z"
        if axis == "z" and path.climb is not None:
            share = np.sin(path.climb)
        elif degrees is None or not np.isfinite(degrees):
            axes = ", ".join(axes_of(self.fixes))
            raise InputError(f"The axis is {axis!r}. Give {axes}, or an angle in degrees.")
        else:
            share = np.cos(path.leaving - np.radians(degrees))
            share *= 1 if path.climb is None else np.cos(path.climb)
            along = f"the axis at {degrees:g}° from x"
        moves = tracks.lengths * np.append(np.where(np.abs(share) < 1e-12, 0, share), 0)
        fix = np.flatnonzero(moves != 0)
        spells = find_spells(np.sign(moves[fix]), np.abs(moves[fix]))
        return tracks._as_values(
            spells._replace(first=fix[spells.first]),
            "distance between reversals",
            f"Values are distances between reversals along {along}.",
            bin_width=self._side_along(axis, moves),
        )

    def _side_along(self, axis: str | float, moves: FloatArray) -> float | None:
        """The grid's spacing along one of its axes, if the short moves are multiples of it."""
        side = dict(zip("xyz", self.cell, strict=False)).get(str(axis))
        cells = abs(moves) / (side or np.nan)
        cells = cells[(cells > 0.5) & (cells < 10)]
        return side if len(cells) and (abs(cells - cells.round()) < 0.2).all() else None

    def split(self) -> dict[str, Tracks]:
        """A track for each group of `read_tracks(by=...)`, or else for each animal."""
        labels = self.fixes.get("group", self.fixes["animal"])
        stay = np.cumsum(changes(pd.factorize(labels)[0]))
        fixes = self.fixes.assign(segment=self.fixes["segment"] + stay)
        groups = {}
        for name, of_group in fixes.groupby(labels, observed=True):
            intervals = {
                animal: self.own_intervals[animal] for animal in of_group["animal"].unique()
            }
            groups[str(name)] = replace(self, own_intervals=intervals)._keeping(
                of_group, "in other groups", f"Group: {name}.", is_group=True
            )
        return groups

    def located(self) -> Tracks:
        """The track with positions that can be trusted.

        A table of steps gives them only as far as its next missing length or angle.
        """
        if "length" not in self.fixes:
            return self
        lost = self.fixes["is_lost"].cumsum()
        fixes = self.fixes.assign(
            run=self.fixes["run"] + lost, segment=self.fixes["segment"] + lost
        )
        return replace(self, fixes=fixes.drop(columns=_RECORDED))

    def regular_interval(self, needed_by: str) -> float:
        if self.interval is None:
            raise InputError(
                f"{needed_by} need steps of one duration, which pooling and turn identification "
                "do not give. Leave those out."
            )
        return self.interval

    @cached_property
    def _feels_grid(self) -> bool:
        lengths = legs(position_of(self.fixes.head(5000)), self.is_geographic).length
        return bool(((lengths > 0) & (lengths < _CELLS_FELT * max(self.cell))).mean() > 0.02)

    @cached_property
    def _starts_segment(self) -> BoolArray:
        return changes(self.fixes["segment"])

    @cached_property
    def _legs(self) -> Legs:
        return legs(position_of(self.fixes), self.is_geographic)

    def _keeping(
        self, fixes: pd.DataFrame, reason: str, note: str, is_group: bool = False
    ) -> Tracks:
        kept = int(starts_row(fixes).sum())
        if not is_group:
            # The fixes have new neighbours.
            fixes = fixes.drop(columns="is_drawn", errors="ignore")
        dropped = self.left_out.get(reason, 0) + max(self.n_used - kept, 0)
        tracks = replace(
            self,
            fixes=fixes.reset_index(drop=True),
            left_out=self.left_out | ({reason: dropped} if dropped else {}),
            history=(*self.history, note),
        )
        if not (is_group or tracks.is_step.any()):
            raise InputError(f"{self.source}: no step is left. {note} Ask for less.")
        return tracks

    def _origin(self, fix: IntArray, quantity: str, *notes: str) -> dict[str, Any]:
        used = self.fixes["animal"][starts_row(self.fixes)].value_counts()
        return {
            "rows_by_animal": {
                name: [self.own_rows[name], int(used[name])] for name in self.own_intervals
            },
            "rows": self.fixes["row"].to_numpy()[fix],
            "animals": None if "" in self.own_intervals else self.fixes["animal"].array[fix],
            "groups": self.fixes["group"].array[fix] if "group" in self.fixes else None,
            "source": self.source,
            "quantity": quantity,
            "notes": [*self.notes, *notes],
        }

    def _as_values(self, spells: Spells, quantity: str, note: str, **options: Any) -> Values:
        seen = spells.start_seen
        return Values(
            spells.total[seen],
            censored=~spells.end_seen[seen],
            left_out={"whose start was not seen": int((~seen).sum())},
            **self._origin(spells.first[seen], quantity, note),
            **options,
        )


def spoken_duration(duration: float, unit: str) -> str:
    if unit != "s":
        return f"{duration:g} {unit}{'' if duration == 1 else 's'}"
    for seconds, name in ((86400, "d"), (3600, "h"), (60, "min")):
        if duration >= seconds:
            return f"{duration / seconds:.4g} {name}"
    return f"{duration:g} s"
