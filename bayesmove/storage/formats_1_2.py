"""Formats 1 and 2, read into records. This file is the only one that knows them.

They hold a graph of tagged objects as JSON in the attribute `contents`, with its large arrays as
variables. Format 2 only added fields.
"""

import json
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from bayesmove.storage.records import Record


def as_record(tree: xr.DataTree) -> Record:
    return _result(_decoded(json.loads(tree.attrs["contents"]), tree))


def _decoded(node: Any, arrays: xr.DataTree) -> Any:
    """An object becomes the dict of its fields."""
    if isinstance(node, list):
        return [_decoded(item, arrays) for item in node]
    if not isinstance(node, dict):
        return node

    def part(key: str) -> Any:
        return _decoded(node[key], arrays)

    def fields(key: str) -> Record:
        return {name: _decoded(item, arrays) for name, item in node.get(key, {}).items()}

    match node["type"]:
        case "float":
            return float(node["value"])
        case "tuple":
            return tuple(part("items"))
        case "dict":
            return fields("items")
        case "variable":
            return np.array(arrays[node["name"]])
        case "array":
            return np.array(part("items"), node["dtype"]).reshape(part("shape"))
        case "categorical":
            return pd.Categorical.from_codes(part("codes"), node["categories"])
        case "frame":
            return pd.DataFrame(part("columns")).astype(part("dtypes")).set_index(node["index"])
        case "model":
            return {"priors": node["own_priors"], "own_laws": fields("own_laws")}
    return fields("fields")


def _result(old: Record) -> Record:
    labels = old["parameters"].reset_index().groupby("model", sort=False)["parameter"].agg(list)
    return old | {
        "interrupted": False,
        "sample": old["observations"]["sample"],
        "observations": _observations(old["observations"]),
        "models": {name: _fit(fit, labels[name]) for name, fit in old["standings"].items()},
        "tail": old["tail"] and _result(old["tail"]),
    }


def _observations(old: Record) -> Record:
    zeros, has_angles = old.get("zeros"), old["angles"] != "none"
    is_censorable = old["censored"].any() or old["support"].get("edges")
    return old | {
        "length": old["length"] if zeros is None else np.where(zeros, 0.0, old["length"]),
        "laws": {"length": None, "angle": old["angles"]} if has_angles else {"length": None},
        "censored": old["censored"] if is_censorable else None,
        "has_zero_mass": zeros is not None,
        "is_sequence": old["starts_segment"] is not None,
    }


def _fit(old: Record, labels: list[str]) -> Record:
    classical, bayesian = old["classical"] or {}, old["bayesian"] or {}
    maximum = classical.get("maximum")
    why_no_aic = maximum.pop("absent", None) if maximum else None
    if maximum:
        terms = None if np.isnan(classical["terms"]).all() else classical["terms"]
        maximum |= {"terms": terms, "loglik_lengths": classical["loglik_lengths"]}
    return {
        "priors": old["layout"]["priors"],
        "own_laws": {name: _declaration(law) for name, law in old["layout"]["own_laws"].items()},
        "labels": labels,
        "maximum": None if why_no_aic else maximum,
        "why_no_aic": why_no_aic,
        "failure": old["failure"],
        "goodness": classical.get("goodness"),
        "profiles": classical.get("profiles", {}),
        "checks": [],
        "loglik_at_mode": np.nan,
    } | bayesian


def _declaration(old: Record) -> Record:
    parameters = [
        {"name": name, "range": [low, high], "unit": unit, "prior": prior}
        for name, low, high, unit, prior in old["parameters"]
    ]
    return old | {"parameters": parameters, "contains": old["contained"]}
