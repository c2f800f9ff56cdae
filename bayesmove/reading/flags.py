"""What a file itself says of the quality of its fixes."""

from dataclasses import dataclass
from numbers import Real

import numpy as np
import pandas as pd

from bayesmove.arrays import BoolArray, IntArray
from bayesmove.errors import InputError
from bayesmove.reading.cells import FLAGS, as_text, flags
from bayesmove.reading.names import matches, words
from bayesmove.reading.table import Table, listed

CONTROL = "that are control steps"
_OTHER_SENSOR = "from another sensor"
_ROLES = ("visible", "outlier", "restored", "valid", "status", "class", "sensor", "case")
_NO_FIX = r"(no|bad|invalid|failed)[ _-]?(fix|gps|sats?|position|location)|unresolved qfp"
_FAILED = rf"{_NO_FIX}|no|bad|invalid|.*(failed|time[ d]*out).*"
# Movebank's numbers for them are its sensor-type-id.
_SENSORS = {
    "gps": "gps|gnss|fastloc|^653$",
    "argos": "argos|doppler|^82798$",
    "geolocator": "gls|geoloc|^3886361$",
    "radio": "vhf|radio|^673$",
}
# GPS is far the more precise, so it is taken even where it gave only this share of the fixes.
_LEAST_SHARE_OF_GPS = 0.1


@dataclass(frozen=True)
class Quality:
    """The options of `read_tracks` that concern those marks."""

    min_likelihood: float = 0.6
    sensor: str | None = None
    keep_all: bool = False

    def __post_init__(self) -> None:
        if not (isinstance(self.min_likelihood, Real) and 0 <= self.min_likelihood <= 1):
            raise InputError(f"--min-likelihood is {self.min_likelihood!r}. Give from 0 to 1.")


def flag_columns(table: Table) -> list[str]:
    return list(dict.fromkeys(name for role in _ROLES for name in matches(role, table.names)))


def flaws(
    source: str, marks: pd.DataFrame, frame: pd.DataFrame, animal: IntArray, quality: Quality
) -> dict[str, BoolArray]:
    """For each reason to leave rows out, those that the columns of `marks` give it."""
    reasons = {CONTROL: _is_set(source, marks, "case", 0) & ("case_" in marks)}
    if quality.sensor is not None:
        reasons[_OTHER_SENSOR] = ~_from_sensor(source, marks, quality.sensor)
    if quality.keep_all:
        return reasons
    is_outlier = _is_set(source, marks, "outlier", 1) & ~_is_set(source, marks, "restored", 1)
    reasons["marked as outliers"] = is_outlier | _is_set(source, marks, "visible", 0)
    # A plain status may be the animal's, such as "failed breeder".
    is_plain = [words(name) for name in matches("status", list(marks))] == [("status",)]
    has_failed = _says(marks, "status", _NO_FIX if is_plain else _FAILED)
    reasons["marked as failed"] = has_failed | _is_set(source, marks, "valid", 0)
    if "likelihood" in frame:
        is_doubtful = frame["likelihood"].to_numpy() < quality.min_likelihood
        reasons[f"with a likelihood below {quality.min_likelihood:g}"] = is_doubtful
    if quality.sensor is None and matches("sensor", list(marks)):
        has_position = frame.iloc[:, :2].notna().all(axis=1).to_numpy()
        reasons[_OTHER_SENSOR] = _from_lesser_sensors(marks, has_position, animal + 1)
    # Argos has no class of these letters.
    if _says(marks, "class", "[c-fh-y]").mean() < 0.1:
        reasons["of Argos class Z"] = _says(marks, "class", r"z|-9(\.0)?")
    return reasons


def _says(marks: pd.DataFrame, role: str, pattern: str) -> BoolArray:
    is_said = np.zeros(len(marks), bool)
    for name in matches(role, list(marks)):
        codes, distinct = pd.factorize(marks[name], use_na_sentinel=False)
        is_said |= as_text(pd.Series(distinct)).str.fullmatch(f"(?i){pattern}").to_numpy()[codes]
    return is_said


def _is_set(source: str, marks: pd.DataFrame, role: str, value: float) -> BoolArray:
    found = np.zeros(len(marks), bool)
    for name in matches(role, list(marks)):
        # Only Movebank's columns are sure to be flags. Another "outlier" may be a score.
        spellings = as_text(pd.Series(marks[name].unique())).str.lower().dropna()
        if spellings.isin(FLAGS).all() or {"visible", "marked"} & set(words(name)):
            found |= flags(source, marks[name]) == value
    return found


def _from_lesser_sensors(marks: pd.DataFrame, is_fix: BoolArray, animal: IntArray) -> BoolArray:
    kinds = np.array([_says(marks, "sensor", f".*({name}).*") for name in _SENSORS.values()])
    counts = np.array([np.bincount(animal, kind & is_fix) for kind in kinds])
    has_gps = counts[0] >= _LEAST_SHARE_OF_GPS * counts.sum(axis=0)
    best = np.where(has_gps, 0, counts.argmax(axis=0))
    return is_fix & kinds.any(axis=0) & (kinds.argmax(axis=0) != best[animal])


def _from_sensor(source: str, marks: pd.DataFrame, sensor: str) -> BoolArray:
    columns = [as_text(marks[name]).str.lower() for name in matches("sensor", list(marks))]
    for column in columns:
        if (is_from := column.str.contains(sensor.lower(), regex=False)).any():
            return is_from.to_numpy()
    seen = sorted({kind for column in columns for kind in column.dropna().unique()})
    raise InputError(f"{source} has no sensor {sensor!r}. It has {listed(seen) or 'none'}.")
