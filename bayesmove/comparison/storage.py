"""Saved results: `result.json`, and the netCDF file that it names.

The netCDF file holds every large array as a variable, and the rest as JSON in its attribute
`contents`. Its name carries its hash, so a new one never replaces an old one. `result.json` is
replaced last, in one step, and so always names a whole file.

The names of the classes below, and of their fields, are the format. Changing one needs a higher
`FORMAT` and a migration. Format 2 only added fields, whose defaults are right for format 1.
"""

import hashlib
import io
import json
import math
from dataclasses import fields, is_dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any, NoReturn

import numpy as np
import pandas as pd
import xarray as xr

from bayesmove.comparison.result import Comparison
from bayesmove.errors import InputError
from bayesmove.inference.chains import Chains
from bayesmove.inference.maximum import Maximum
from bayesmove.models.catalogue import find_model
from bayesmove.models.custom import Custom, domain_between
from bayesmove.models.data import Data
from bayesmove.models.layout import Layout
from bayesmove.models.parameters import Parameter, Prior
from bayesmove.models.pooling import ByAnimal
from bayesmove.observations.cutoff import Cutoff
from bayesmove.observations.observations import Observations
from bayesmove.observations.support import Support
from bayesmove.output.folder import REPORT, RESULT, RESULT_FILE, check_folder, write_folder
from bayesmove.output.strict_json import to_json
from bayesmove.scores.goodness import Goodness
from bayesmove.scores.pointwise import Pointwise
from bayesmove.scores.predictive import Check
from bayesmove.scores.standing import Bayesian, Classical, Standing
from bayesmove.scores.verdict import Verdict
from bayesmove.tracks.samples import Steps, Values

FORMAT = 2
_RECORDS = (Comparison, Observations, Support, Steps, Values, Cutoff, Verdict, Standing)
_FITS = (Classical, Maximum, Goodness, Bayesian, Chains, Pointwise, Check)
_CLASSES: dict[str, Any] = {each.__name__: each for each in (*_RECORDS, *_FITS)}
_MOST_INLINE, _WORTH_COMPRESSING = 32, 10_000


def save(result: Comparison, folder: Path) -> None:
    arrays: dict[str, np.ndarray] = {}
    contents = json.dumps(_encode(result, "result", arrays), allow_nan=False)
    variables = {
        name: ([f"{name}.axis{i}" for i in range(each.ndim)], each) for name, each in arrays.items()
    }
    large = [name for name, each in arrays.items() if each.size > _WORTH_COMPRESSING]
    stored = xr.Dataset(variables, attrs={"contents": contents}).to_netcdf(
        engine="h5netcdf", encoding={name: {"zlib": True, "complevel": 1} for name in large}
    )
    digest = hashlib.sha256(stored).hexdigest()
    header = {"bayesmove_format": FORMAT, "sha256": digest}
    files = {_arrays_file(digest): bytes(stored), RESULT_FILE: to_json(header | result.to_dict())}
    is_new = _arrays_file(digest) not in check_folder(folder, RESULT, files)
    write_folder(folder, RESULT, files)
    if is_new:
        # A report left there would describe the result that has just been replaced.
        write_folder(folder, REPORT, {})


def load(folder: str | PathLike[str]) -> Comparison:
    """Open a result that `Comparison.save` or `--out` wrote. Nothing is refitted."""
    path = Path(folder).expanduser()
    path = path if path.name == RESULT_FILE else path / RESULT_FILE
    if not path.is_file():
        raise InputError(f"{path} does not exist. Name a folder written by save or by --out.")
    try:
        header = json.loads(path.read_bytes())
        if header["bayesmove_format"] > FORMAT:
            raise InputError(
                f"{path} has format {header['bayesmove_format']}, and this bayesmove reads up to "
                f"{FORMAT}. Upgrade bayesmove."
            )
        arrays_path = path.with_name(_arrays_file(header["sha256"]))
        stored = arrays_path.read_bytes()
        if hashlib.sha256(stored).hexdigest() != header["sha256"]:
            raise ValueError(f"{arrays_path.name} has changed")
        dataset = xr.load_dataset(io.BytesIO(stored), engine="h5netcdf")
        return _decode(json.loads(dataset.attrs["contents"]), dataset, None)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, OSError) as error:
        raise InputError(
            f"{path.parent} is damaged, or is no saved result ({type(error).__name__}: {error}). "
            "Restore it from a copy, or run the comparison again."
        ) from None


def _arrays_file(digest: str) -> str:
    return f"result-{digest[:12]}.nc"


def _encode(node: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """JSON for anything in a result. Large arrays go into `arrays`, under their path."""

    def each_of(items: dict[str, Any]) -> dict[str, Any]:
        return {key: _encode(item, f"{name}.{key}", arrays) for key, item in items.items()}

    match node:
        case np.generic():
            return _encode(node.item(), name, arrays)
        case float() if not math.isfinite(node):
            return {"type": "float", "value": str(node)}
        case None | str() | int() | float():
            return node
        case list() | tuple():
            items = [_encode(item, f"{name}.{i}", arrays) for i, item in enumerate(node)]
            return items if isinstance(node, list) else {"type": "tuple", "items": items}
        case dict():
            return {"type": "dict", "items": each_of(node)}
        case np.ndarray() if node.size > _MOST_INLINE:
            arrays[name] = node
            return {"type": "variable", "name": name}
        case np.ndarray():
            parts = {"items": node.ravel().tolist(), "dtype": node.dtype.name, "shape": node.shape}
            return {"type": "array", **each_of(parts)}
        case pd.Categorical():
            parts = {"codes": node.codes, "categories": [str(each) for each in node.categories]}
            return {"type": "categorical", **each_of(parts)}
        case pd.DataFrame():
            flat = node.reset_index()
            columns = {key: [None if v is pd.NA else v for v in flat[key].tolist()] for key in flat}
            parts = {"columns": columns, "dtypes": flat.dtypes.map(str).to_dict()}
            return {"type": "frame", "index": list(node.index.names), **each_of(parts)}
        case Layout():
            priors = {key: prior.text for key, prior in node.model.pooled.priors}
            own = each_of({each.name: _declaration(each) for each in node.model.users_own})
            return {"type": "model", "name": node.model.name, "own_priors": priors, "own_laws": own}
    kind = type(node).__name__
    parts = (
        {f.name: getattr(node, f.name) for f in fields(node)} if is_dataclass(node) else vars(node)
    )
    return {"type": _CLASSES[kind].__name__, "fields": each_of(parts)}


def _decode(node: Any, dataset: xr.Dataset, observations: Observations | None) -> Any:
    def part(item: Any) -> Any:
        return _decode(item, dataset, observations)

    if not isinstance(node, dict):
        return [part(item) for item in node] if isinstance(node, list) else node
    match node["type"]:
        case "float":
            return float(node["value"])
        case "tuple":
            return tuple(part(node["items"]))
        case "dict":
            return {key: part(item) for key, item in node["items"].items()}
        case "variable":
            return np.array(dataset[node["name"]])
        case "array":
            return np.array(part(node["items"]), node["dtype"]).reshape(part(node["shape"]))
        case "categorical":
            return pd.Categorical.from_codes(part(node["codes"]), node["categories"])
        case "frame":
            frame = pd.DataFrame(part(node["columns"])).astype(part(node["dtypes"]))
            return frame.set_index(node["index"])
        case "model":
            assert observations is not None
            priors = tuple(
                (key, Prior(text, _not_stored)) for key, text in node["own_priors"].items()
            )
            own = {k: _without_code(k, **part(v)) for k, v in node.get("own_laws", {}).items()}
            model = find_model(node["name"], own)
            pooled = replace(model.pooled, priors=priors)
            model = replace(model, base=pooled) if isinstance(model, ByAnimal) else pooled
            model = model.for_data(observations)
            return Layout(model, model.parameters(Data.of(observations, slice(1))))
    kind = _CLASSES[node["type"]]
    parts: dict[str, Any] = {}
    for key, item in node["fields"].items():
        # A comparison's observations come before its models, whose parameters depend on them.
        parts[key] = _decode(item, dataset, parts.get("observations", observations))
    if is_dataclass(kind):
        return kind(**parts)  # type: ignore[operator]
    sample = object.__new__(kind)
    vars(sample).update(parts)
    return sample


def _declaration(model: Any) -> dict[str, Any]:
    """All of a user's model but its code, which a result must not be able to run."""
    parameters = [
        (each.name, each.domain.low, each.domain.high, each.domain.unit, each.prior.text)
        for each in model.declared
    ]
    return {
        "parameters": parameters,
        "levy_exponent": model.levy_exponent,
        "contained": model.contained,
    }


def _without_code(name: str, parameters: list[Any], **others: Any) -> Custom:
    declared = tuple(
        Parameter(key, domain_between(low, high, unit), Prior(text, _not_stored))
        for key, low, high, unit, text in parameters
    )
    return Custom(name=name, declared=declared, **others)


def _not_stored(shape: tuple[int, ...]) -> NoReturn:
    raise InputError(
        "This result has models or priors of your own, which are stored only as text. Run "
        "compare again for its PyMC model or for refits."
    )
