"""What `compare` takes: loose values, or a sequence of steps."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import InputError
from bayesmove.tracks.geometry import cell_in_metres
from bayesmove.tracks.resolution import Cell, without_noise
from bayesmove.tracks.turning import TurnMethod


class Sample:
    """Lengths or durations, with where each came from.

    Attributes:
        rows: Each item's row in its file, or its place in a list, counted from 1.
        animals: Each item's animal, if known.
        groups: Each item's group, for `split`.
        quantity: What the numbers measure, for a figure's axis.
        rows_by_animal: For each animal, how many rows of its track were read and used.
        left_out: How many items processing has already dropped, by reason.
        notes: What reading and processing did, in sentences.
        covariates: By name, a number for each step, at the fix where it starts.
        cell: The sides of the grid to which the steps' positions were rounded, in units of length.
    """

    in_space = False

    def __init__(
        self,
        lengths: ArrayLike,
        label: str,
        *,
        rows: ArrayLike | None = None,
        animals: ArrayLike | None = None,
        groups: ArrayLike | None = None,
        source: str | None = None,
        quantity: str = "value",
        left_out: Mapping[str, int] | None = None,
        rows_by_animal: Mapping[str, Sequence[int]] | None = None,
        notes: Sequence[str] = (),
        cell: Sequence[float] = (),
    ) -> None:
        items = _one_dimensional(lengths, label)
        self.source = source
        self.quantity = quantity
        self.rows: IntArray = np.arange(1, len(items) + 1)
        if rows is not None:
            self.rows = self._matching(rows, "rows").to_numpy(np.int64)
        self.animals = None
        if animals is not None:
            self.animals = pd.Categorical(self._matching(animals, "animals"))
        self.groups = None if groups is None else pd.Categorical(self._matching(groups, "groups"))
        self.left_out = {reason: int(n) for reason, n in (left_out or {}).items() if n}
        self.rows_by_animal = {name: list(n) for name, n in (rows_by_animal or {}).items()}
        self.notes, self.cell = list(notes), tuple(cell)
        self.covariates: dict[str, FloatArray] = {}
        self.lengths = self._numbers(items, label)
        self._refuse(self.lengths < 0, self.lengths, label, "but it cannot be negative")

    @cached_property
    def count(self) -> FloatArray:
        return np.ones(len(self))

    @cached_property
    def censored(self) -> BoolArray:
        return np.zeros(len(self), bool)

    def __len__(self) -> int:
        return len(self.rows)

    def place(self, index: int) -> str:
        """Name an item the way its owner would look it up."""
        row = f"row {self.rows[index]}"
        return row if self.animals is None else f"{self.animals[index]}, {row}"

    def _matching(self, items: ArrayLike, label: str) -> pd.Series:
        series = _one_dimensional(items, label)
        if len(series) != len(self):
            raise InputError(
                f"{label} has {len(series):,} items for {len(self):,} values. Give one for each."
            )
        return series

    def _numbers(self, items: ArrayLike, label: str) -> FloatArray:
        series = self._matching(items, label)
        if series.dtype.kind in "mM":
            raise InputError(f"{label} holds times. Convert them to numbers, such as seconds.")
        numbers = pd.to_numeric(series, errors="coerce").to_numpy(np.float64, na_value=np.nan)
        is_text = np.isnan(numbers) & series.notna().to_numpy()
        self._refuse(is_text, series.array, label, "which is not a number")
        self._refuse(np.isinf(numbers), numbers, label, "but it must be finite")
        return numbers

    def _refuse(self, is_bad: BoolArray, items: Any, label: str, why: str) -> None:
        if is_bad.any():
            index = int(is_bad.argmax())
            item = items[index]
            shown = repr(item) if isinstance(item, str) else f"{item}".removesuffix(".0")
            where = f"{self.source}, row" if self.source else "Row"
            raise InputError(
                f"{where} {self.rows[index]}: {label} is {shown}, {why}. Correct or remove the row."
            )


class Values(Sample):
    """Lengths or durations in no particular order. NaN is a missing value.

    Args:
        values: The lengths or durations.
        count: How many times each was seen.
        censored: True where the end was not seen, so that the value is a lower limit.
        bin_width: The resolution, where it is known and need not be detected.
    """

    edges: tuple[float, ...] = ()

    def __init__(
        self,
        values: ArrayLike,
        count: ArrayLike | None = None,
        censored: ArrayLike | None = None,
        *,
        bin_width: float | None = None,
        label: str = "the value",
        **origin: Any,
    ) -> None:
        super().__init__(values, label, **origin)
        self.bin_width = bin_width
        if count is not None:
            given = self._numbers(count, "the count")
            self.count = np.where(np.isnan(self.lengths) & np.isnan(given), 1.0, given)
            is_whole = (self.count >= 0) & (self.count == np.round(self.count))
            self._refuse(~is_whole, given, "the count", "but it must be a whole number, 0 or more")
        if censored is not None:
            flags = self._numbers(censored, "censored")
            is_flag = np.isin(flags, (0, 1)) | np.isnan(self.lengths)
            self._refuse(~is_flag, flags, "censored", "but it must be 0 or 1")
            self.censored = flags == 1

    @classmethod
    def from_bins(
        cls, lower: ArrayLike, upper: ArrayLike, count: ArrayLike, **origin: Any
    ) -> Values:
        """Counts in bins of any widths. A missing or infinite `upper` makes the last bin open."""
        ends = cls(lower, count, label="the bin's lower edge", **origin)
        given = ends._matching(upper, "upper").replace(np.inf, np.nan)
        low, high = ends.lengths, ends._numbers(given, "the bin's upper edge")
        is_open = np.isnan(high) & ~np.isnan(low)
        ends._refuse(np.isnan(low) & ~np.isnan(high), low, "the bin's lower edge", "but is needed")
        ends._refuse(high <= low, high, "the bin's upper edge", "which is not above its lower one")
        edges = np.unique([low, high])
        edges = edges[np.isfinite(edges)]
        if len(edges) < 3:
            raise InputError("There are fewer than two closed bins. Give more.")
        following = np.append(edges, np.nan)[
            np.minimum(np.searchsorted(edges, low) + 1, len(edges))
        ]
        overlaps = (following != high) & np.isfinite(following)
        ends._refuse(overlaps, low, "the bin's lower edge", "and the bin overlaps another")
        # Classes such as 1-5 and 6-10 could end at 5, 5.5 or 6.
        is_stranded = (low > edges[0]) & ~np.isin(low, high)
        why = "where no bin ends: give true edges, and empty bins a count of 0"
        ends._refuse(is_stranded, low, "the bin's lower edge", why)
        high = np.where(is_open, 2 * edges[-1] - edges[-2], high)
        values = cls((low + high) / 2, count, is_open, bin_width=0.0, **origin)
        values.edges = tuple(edges.tolist())
        return values

    def split(self) -> dict[str, Values]:
        """The values of each group of `read_values(by=...)`, or else of each animal."""
        labels = self.animals if self.groups is None else self.groups
        if labels is None:
            raise InputError("These values have no groups or animals. Name a column with --by.")
        groups = {}
        for name, rows in pd.Series(labels).groupby(labels, observed=True).indices.items():
            groups[str(name)] = Values(
                self.lengths[rows],
                self.count[rows],
                self.censored[rows],
                bin_width=self.bin_width,
                rows=self.rows[rows],
                animals=None if self.animals is None else self.animals[rows],
                source=self.source,
                quantity=self.quantity,
                notes=[*self.notes, f"Group: {name}."],
            )
            groups[str(name)].edges = self.edges
        return groups

    def __repr__(self) -> str:
        censored = self.count[self.censored].sum()
        return f"<Values: {self.count.sum():,.0f}, of which {censored:,.0f} censored>"


class Steps(Sample):
    """A walk's steps in order, each paired with the turn at its start. NaN is missing.

    Args:
        lengths: The step lengths.
        angles: Turning angles in radians, anticlockwise. None scores lengths alone.
        segments: A label for each step. Nothing carries across a change of label or of animal.
        turns_identified: Whether steps join turning points, so that angles are not to be scored.
        covariates: By name, a number for each step, which may move an HMM's chain into it.
        turn_rule: The cosine and method that found those points, if known.
        interval: The duration of a step, if known.
        path: For figures: rows of x and y at each step's start, then at its end.
        is_geographic: Whether those are longitude and latitude.
        in_space: Whether steps have three dimensions, so that angles run from 0 to π.
    """

    def __init__(
        self,
        lengths: ArrayLike,
        angles: ArrayLike | None = None,
        segments: ArrayLike | None = None,
        *,
        covariates: Mapping[str, ArrayLike] | None = None,
        turns_identified: bool = False,
        turn_rule: tuple[float, TurnMethod] | None = None,
        interval: float | None = None,
        path: FloatArray | None = None,
        is_geographic: bool = False,
        in_space: bool = False,
        **origin: Any,
    ) -> None:
        origin.setdefault("quantity", "step length")
        super().__init__(lengths, "the step length", **origin)
        self.lengths, self.in_space = without_noise(self.lengths), in_space
        self.turns_identified, self.turn_rule = turns_identified, turn_rule
        self.interval, self.path, self.is_geographic = interval, path, is_geographic
        self.starts_segment = np.arange(len(self)) == 0
        if segments is not None:
            self.starts_segment |= changes(pd.factorize(self._matching(segments, "segments"))[0])
        if self.animals is not None:
            self.starts_segment |= changes(self.animals.codes)
        self.angles = np.full(len(self), np.nan)
        if angles is not None:
            given = self._numbers(angles, "the turning angle")
            too_wide = np.abs(given) > 2 * np.pi + 0.01
            self._refuse(too_wide, given, "the turning angle", "but angles must be in radians")
            self.angles = np.where(
                has_no_turn(self.lengths == 0, self.starts_segment), np.nan, given
            )
        self.covariates = {name: self._filled(name, x) for name, x in (covariates or {}).items()}

    def cell_at(self, resolution: float) -> Cell:
        """In units of length, for a resolution in those of the coordinates."""
        cell: Cell = (resolution, resolution)
        if self.is_geographic and self.path is not None:
            cell = cell_in_metres(cell, float(np.median(self.path[1])))
        return (*cell, cell[1]) if self.in_space else cell

    def _filled(self, name: str, items: ArrayLike) -> FloatArray:
        """A covariate, with each gap closed by the animal's value before it, or else after."""
        given = pd.Series(self._numbers(items, name))
        animals = np.zeros(len(self)) if self.animals is None else self.animals.codes
        values = given.groupby(animals).ffill().groupby(animals).bfill().to_numpy(copy=True)
        self._refuse(np.isnan(values), values, name, "as are all that animal's values")
        if n_missing := int(given.isna().sum()):
            self.notes.append(f"{n_missing:,} missing values of {name} take the value before.")
        if not np.ptp(values):
            raise InputError(f"The covariate {name} never varies, so has no effect. Leave it out.")
        self.notes.append(
            f"Effects of {name} are per standard deviation ({values.std(ddof=1):.4g}) from its "
            f"mean ({values.mean():.4g})."
        )
        return values

    def to_frame(self) -> pd.DataFrame:
        """One row a step: its animal, the row where it starts, its segment, length and angle."""
        return pd.DataFrame(
            {
                "animal": self.animals,
                "row": self.rows,
                "segment": np.cumsum(self.starts_segment) - 1,
                "length": self.lengths,
                "angle": self.angles,
            }
        )

    def __repr__(self) -> str:
        return (
            f"<Steps: {np.isfinite(self.lengths).sum():,} lengths and "
            f"{np.isfinite(self.angles).sum():,} angles in {self.starts_segment.sum():,} segments>"
        )


def has_no_turn(is_zero: BoolArray, starts_segment: BoolArray) -> BoolArray:
    """A zero step has no heading, so there is no turn into it or out of it."""
    return is_zero | (np.roll(is_zero, 1) & ~starts_segment)


def changes(labels: ArrayLike) -> BoolArray:
    """True at the first item and wherever the label differs from the one before."""
    labels = np.asarray(labels)
    return np.concatenate([[True], labels[1:] != labels[:-1]])[: len(labels)]


def _one_dimensional(items: Any, label: str) -> pd.Series:
    if isinstance(items, pd.DataFrame | np.ndarray) and items.ndim == 2 and items.shape[1] == 1:
        items = np.asarray(items)[:, 0]
    is_list = pd.api.types.is_list_like(items, allow_sets=False) and not isinstance(items, Mapping)
    if not is_list or getattr(items, "ndim", 1) != 1:
        raise InputError(
            f"Expected a flat list, array or Series for {label}, not this {type(items).__name__}."
        )
    return pd.Series(items)
