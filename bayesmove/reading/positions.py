"""Tables of positions, or of step lengths and turning angles, as one record."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.errors import InputError, printable
from bayesmove.reading.coordinates import PAIRS
from bayesmove.reading.dates import EPOCH
from bayesmove.reading.flags import CONTROL, Quality
from bayesmove.reading.formats import Format
from bayesmove.reading.names import unit_of
from bayesmove.reading.rows import Rows
from bayesmove.reading.table import Table
from bayesmove.tracks.fixes import Record


def record_from(
    tables: Sequence[Table], wanted: Mapping[str, Any], form: Format, quality: Quality
) -> Record:
    """The rows of all tables in one frame, whose columns are named by role."""
    parts = [Rows(table, wanted, form, quality) for table in tables]
    first, notes, frames = parts[0], [], []
    stems = [printable(Path(table.source).stem) for table in tables]
    if len(set(stems)) < len(stems):
        stems = [f"{stem} ({i})" for i, stem in enumerate(stems, 1)]
    for table, part, stem in zip(tables, parts, stems, strict=True):
        roles = [role for role, _ in PAIRS] + ["z"]
        is_alike = all((role in part.frame) == (role in first.frame) for role in roles)
        units = {unit_of(each.taken.get("x", "")) for each in (part, first)} - {""}
        if not is_alike or len(units) > 1 or part.time_kind != first.time_kind:
            raise InputError(
                f"{table.source} and {tables[0].source} hold different kinds of coordinates, "
                "units or times. Read them separately."
            )
        notes += table.notes
        notes.append(f"Columns: {', '.join(f'{k} = {v}' for k, v in part.taken.items())}.")
        names = part.frame["animal"].array
        if len(tables) > 1:
            is_one = len(names.categories) == 1
            names = names.rename_categories(
                [stem if is_one else f"{stem}:{n}" for n in names.categories]
            )
        frames.append(part.frame.assign(animal=names))
    frame = pd.concat(frames).astype({"animal": "category"})
    if wanted.get("by") and "group" not in frame:
        frame["group"] = frame["animal"]

    time_unit = {None: "frame", "frames": "frame", "numbers": "time unit"}.get(first.time_kind, "s")
    if first.time_kind is None:
        notes.append("There is no time column, so rows are taken as equally spaced, in order.")
        by = [frame["animal"].array, (frame["flaw"] == CONTROL).to_numpy()]
        frame["time"] = frame.groupby(by, observed=True, dropna=False).cumcount().astype(float)
    if form.fps is not None:
        if time_unit == "s" or not 0 < form.fps < np.inf:
            raise InputError("--fps must be above 0, and goes with frames, not with timestamps.")
        frame["time"] /= form.fps
        time_unit = "s"
    source = tables[0].source if len(tables) == 1 else f"{len(tables)} files"
    epoch = EPOCH if all(part.is_utc for part in parts) else EPOCH.tz_localize(None)
    return Record(
        frame,
        source,
        time_unit,
        first.time_kind is not None,
        epoch if first.time_kind == "dates" else None,
        list(dict.fromkeys(notes)),
    )
