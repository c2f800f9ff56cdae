"""A grid of ways to process and compare one data set."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.comparison.provenance import fingerprint
from bayesmove.comparison.settings import Settings
from bayesmove.errors import InputError, require_whole
from bayesmove.observations.select import MOST_ROWS
from bayesmove.output.strict_json import plain
from bayesmove.studies.runner import Cell
from bayesmove.tracks.samples import Sample, Steps, Values
from bayesmove.tracks.tracks import Tracks
from bayesmove.tracks.turning import METHODS

PROCESSING = ("subsample", "turn_cosine", "turn_method", "speed")
# Options of `compare` that may be lists.
VARIED_OPTIONS = ("xmin", "sampler", "angles")
FIXES = ("regular", "interpolate", "pool")
_MOST_CELLS = 10_000


def as_list(name: str, given: Any) -> list[Any]:
    items = plain(list(given)) if np.iterable(given) and not isinstance(given, str) else [given]
    if not items or any(isinstance(item, list | dict) for item in items):
        raise InputError(f"{name} is {given!r}, but it must be a value or a flat list of values.")
    return list(dict.fromkeys(plain(items)))


def grid(axes: Mapping[str, Any], options: Settings) -> list[Cell]:
    """Every combination of the values. An axis that is None is left out."""
    lists = {name: as_list(name, given) for name, given in axes.items() if given is not None}
    if "turn_method" in lists and "turn_cosine" not in lists:
        raise InputError("turn_method needs turn_cosine, such as 0.5.")
    if "speed" in lists and any(cosine != 1 for cosine in lists.get("turn_cosine", [])):
        raise InputError("Bouts need steps of one duration. Give speed or turn_cosine, not both.")
    if np.prod([float(len(values)) for values in lists.values()]) > _MOST_CELLS:
        raise InputError(f"The grid has over {_MOST_CELLS:,} cells, the limit. Ask for fewer.")
    for name, values in lists.items():
        for value in values:
            _check(name, value, options)
    return [dict(zip(lists, combination, strict=True)) for combination in product(*lists.values())]


def _check(name: str, value: Any, options: Settings) -> None:
    choices = {"turn_method": METHODS, "fixes": FIXES}.get(name)
    if choices and value not in choices:
        raise InputError(f"{name} has {value!r}. Choose from {', '.join(choices)}.")
    if name in ("subsample", "steps"):
        require_whole(name, value, 1, MOST_ROWS)
    if name == "turn_cosine" and not (isinstance(value, int | float) and -1 <= value <= 1):
        raise InputError(f"turn_cosine has {value!r}, but each must be from -1 to 1.")
    if name == "speed" and not (isinstance(value, int | float) and value > 0):
        raise InputError(f"speed has {value!r}, but each must be a number above 0.")
    options_in({name: value}, options)


def options_in(cell: Cell, options: Settings) -> Settings:
    return replace(options, **{name: cell[name] for name in VARIED_OPTIONS if name in cell})


def processed(data: Tracks | Steps | Values, cell: Cell) -> Steps | Values:
    if not isinstance(data, Tracks):
        return data
    tracks = data.subsample(cell.get("subsample", 1))
    tracks = tracks.turns(cell.get("turn_cosine", 1), cell.get("turn_method", "nonlocal"))
    return tracks.bouts(cell["speed"]) if "speed" in cell else tracks.steps()


def data_identity(data: Tracks | Sample) -> str:
    """Changes with anything in the data that could change a result."""
    rest: tuple[Any, ...]
    if isinstance(data, Tracks):
        frame = data.fixes.drop(columns="row")
        rest = (data.is_geographic, data.interval, data.turn_rule, data.cell)
    else:
        frame = pd.DataFrame({"length": data.lengths, "animal": data.animals})
        rest = (
            fingerprint(data),
            *(
                vars(data).get(key)
                for key in ("edges", "bin_width", "turn_rule", "cell", "in_space")
            ),
        )
    hashes = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    return hashlib.sha256(hashes.tobytes() + repr(rest).encode()).hexdigest()
