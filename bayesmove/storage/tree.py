"""Format 3: a result as a labelled DataTree, and that tree as records.

The names here are the format, and `docs/results.md` lists them. What is no array is JSON in its
node's attribute `facts`.
"""

import json
from dataclasses import asdict
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
import xarray as xr

from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import LENGTH
from bayesmove.scores.fit import Fit
from bayesmove.storage.records import Record
from bayesmove.tracks.samples import Sample, Steps
from bayesmove.verdict.findings import Findings

_TABLES = ("table", "parameters", "checks", "contrast")
_SAMPLE = ("source", "quantity", "left_out", "rows_by_animal", "notes", "cell")
_OF_STEPS = ("turns_identified", "turn_rule", "interval", "is_geographic", "in_space")
_MAXIMUM = ("loglik", "on_boundary", "spare_drop", "collapsed_loglik", "loglik_lengths")
_CHAINS = ("sampler", "ess", "attempts", "r_hat", "ess_tail", "divergences", "pareto_k", "evidence")
_SCORES = ("lppd", "loo", "loo_angles", "loo_two_sided", "p_waic", "pareto_k", "lowest")
_FLAGS = ("influential", "refitted")
_ARVIZ_NAMES = {"depth": "tree_depth", "logp": "lp"}
_DRAW = ("chain", "draw")


def as_tree(findings: Findings) -> xr.DataTree:
    return xr.DataTree.from_dict(
        _nodes(findings, "") | {"/sample": _sample(findings.observations.sample)}
    )


def draw_groups(fit: Fit) -> dict[str, dict[str, np.ndarray]]:
    """A posterior's arrays, by ArviZ's groups."""
    chains = fit.posterior[0]
    groups = {
        "posterior": fit.layout.as_point(chains.values.copy()),
        "sample_stats": {_ARVIZ_NAMES.get(name, name): x for name, x in chains.stats.items()},
        "log_prior": {"prior": np.reshape(fit.log_prior, chains.values.shape[:2])},  # type: ignore[arg-type]
    }
    return {name: group for name, group in groups.items() if group}


def _dataset(
    variables: dict[str, Any], facts: Any, coords: dict[str, Any] | None = None
) -> xr.Dataset:
    """Variables whose array is None are left out."""
    present = {name: variable for name, variable in variables.items() if variable[1] is not None}
    return xr.Dataset(present, coords, {"facts": json.dumps(facts, default=lambda x: x.item())})


def _nodes(findings: Findings, root: str) -> dict[str, xr.Dataset]:
    facts = {
        name: getattr(findings, name)
        for name in ("data_notes", "remarks", "provenance", "interrupted")
    }
    facts |= {
        "verdict": asdict(findings.verdict),
        "cutoff": findings.cutoff and asdict(findings.cutoff),
    }
    facts |= {"models": list(findings.fits), "on_request": list(findings.on_request)}
    nodes = {
        root or "/": _dataset({}, facts),
        f"{root}/observations": _observations(findings.observations),
    }
    nodes |= {f"{root}/{name}": _frame(getattr(findings, name)) for name in _TABLES}
    nodes |= {
        f"{root}/on_request/{name}": _frame(frame) for name, frame in findings.on_request.items()
    }
    for name, fit in findings.fits.items():
        path = f"{root}/models/{_node_name(name)}"
        nodes[path] = _fit(fit)
        dims, coords = fit.layout.dimensions()
        for group, arrays in draw_groups(fit).items() if fit.chains else ():
            axes = {key: dims.get(key, []) if group == "posterior" else [] for key in arrays}
            used = {axis: coords[axis] for drawn in axes.values() for axis in drawn}
            variables = {key: ([*_DRAW, *axes[key]], x) for key, x in arrays.items()}
            nodes[f"{path}/{group}"] = xr.Dataset(variables, used)
    return nodes | (_nodes(findings.tail, "/tail") if findings.tail else {})


def _node_name(name: str) -> str:
    """A slash would start a group."""
    return name.replace("%", quote("%")).replace("/", quote("/", safe="")).rstrip() or name


def _frame(frame: pd.DataFrame) -> xr.Dataset:
    """Numbers are one matrix. A file with a variable for each column would be far slower."""
    texts = [name for name in frame if frame[name].dtype.kind not in "fiub"]
    numbers = frame.drop(columns=texts)
    coords = {
        name: ("row", frame.index.get_level_values(name).to_numpy(str))
        for name in frame.index.names
    }
    variables = {"numbers": (("row", "column"), numbers.to_numpy(float, na_value=np.nan))}
    variables |= {name: ("row", frame[name].fillna("").to_numpy(str)) for name in texts}
    facts = {"index": list(frame.index.names), "dtypes": frame.dtypes.map(str).to_dict()}
    return _dataset(variables, facts, coords | {"column": numbers.columns.to_numpy(str)})


def _labels(name: str, labels: pd.Categorical | None) -> dict[str, Any]:
    if labels is None:
        return {}
    names = labels.categories.map(str).to_numpy(str)
    return {name: ("item", labels.codes), f"{name}_names": (f"{name}_code", names)}


def _sample(sample: Sample) -> xr.Dataset:
    facts = {name: getattr(sample, name) for name in _SAMPLE}
    variables: dict[str, Any] = {"lengths": ("item", sample.lengths), "rows": ("item", sample.rows)}
    variables |= _labels("animals", sample.animals) | _labels("groups", sample.groups)
    if not isinstance(sample, Steps):
        variables |= {"count": ("item", sample.count), "censored": ("item", sample.censored)}
        return _dataset(
            variables, facts | {name: getattr(sample, name) for name in ("bin_width", "edges")}
        )
    variables |= {name: ("item", getattr(sample, name)) for name in ("angles", "starts_segment")}
    variables["path"] = ("coordinate", "item"), sample.path
    columns = np.array(list(sample.covariates.values())) if sample.covariates else None
    variables["covariates"] = ("covariate", "item"), columns
    coords = {"covariate": list(sample.covariates)} if sample.covariates else None
    return _dataset(variables, facts | {name: getattr(sample, name) for name in _OF_STEPS}, coords)


def _observations(observations: Observations) -> xr.Dataset:
    variables: dict[str, Any] = {
        name: ("row", s.values) for name, s in observations.streams.items()
    }
    variables |= {f"{name}_errors": ("row", s.errors) for name, s in observations.streams.items()}
    variables |= {name: ("row", getattr(observations, name)) for name in ("count", "index")}
    variables |= {
        "censored": ("row", observations.streams[LENGTH].censored),
        "row_of": ("item", observations.row_of),
    }
    facts = {
        name: getattr(observations, name)
        for name in ("scale", "n_animals", "left_out", "notes", "has_zero_mass", "cell")
    }
    facts |= {
        "support": asdict(observations.support),
        "is_sequence": observations.starts_segment is not None,
    }
    facts["laws"] = {name: stream.law for name, stream in observations.streams.items()}
    return _dataset(variables | _labels("fate", observations.fate), facts)


def _fit(fit: Fit) -> xr.Dataset:
    model, maximum, chains = fit.model, fit.maximum, fit.chains
    facts: dict[str, Any] = {
        name: getattr(fit, name) for name in ("why_no_aic", "failure", "loglik_at_mode")
    }
    facts |= {"priors": {name: prior.text for name, prior in model.priors}}
    facts |= {"own_laws": {law.name: law.declaration() for law in model.own_laws}}
    facts |= {
        "goodness": fit.goodness and asdict(fit.goodness),
        "checks": list(map(asdict, fit.checks)),
    }
    facts["profiles"] = {label: curve.tolist() for label, curve in fit.profiles.items()}
    points: dict[str, Any] = {}
    by_row: dict[str, Any] = {}
    variables: dict[str, Any] = {}
    if maximum:
        facts["maximum"] = {name: getattr(maximum, name) for name in _MAXIMUM}
        points |= {"maximum": maximum.values, "mle": maximum.estimates}
        points |= dict(zip(("ci_low", "ci_high"), maximum.intervals.T, strict=True))
        points |= {f"peak_{i}": peak for i, peak in enumerate(maximum.peaks)}
        by_row |= {} if maximum.terms is None else {"loglik": maximum.terms}
    if chains:
        facts["chains"] = {name: getattr(chains, name) for name in _CHAINS}
        points["posterior_mode"] = chains.mode
        by_row |= {name: getattr(fit.pointwise, name) for name in (*_SCORES, *_FLAGS)}
        variables["loglik_by_draw"] = ("sample", fit.pointwise.loglik_by_draw)
    if (pivot := fit.labelling.pivot) is not None:
        points |= {"pivot": pivot[0], "pivot_error": pivot[1]}
    coords: dict[str, Any] = {"parameter": fit.layout.labels}
    for name, rows, dims in (
        ("points", points, ("point", "parameter")),
        ("pointwise", by_row, ("score", "row")),
    ):
        if rows:
            variables[name] = (dims, np.array(list(rows.values()), float))
            coords[dims[0]] = list(rows)
    return _dataset(variables, facts, coords)


def as_record(tree: xr.DataTree, sample: Record | None = None) -> Record:
    """The inverse of `as_tree`, as far as `records` needs it."""
    record, sample = _read(tree), sample or _read(tree["sample"])
    if "covariate" in sample:
        sample["covariates"] = dict(
            zip(sample.pop("covariate").tolist(), sample["covariates"], strict=True)
        )
    record |= {name: _read_frame(tree[name]) for name in _TABLES}
    record["on_request"] = {
        name: _read_frame(tree[f"on_request/{name}"]) for name in record["on_request"]
    }
    record["models"] = {
        name: _read_fit(tree[f"models/{_node_name(name)}"]) for name in record["models"]
    }
    record["tail"] = as_record(tree.children["tail"], sample) if "tail" in tree.children else None
    return record | {"observations": _read(tree["observations"]), "sample": sample}


def _read(node: Any) -> Record:
    record = {
        str(name): np.array(x) for name, x in node.to_dataset(inherit=False).variables.items()
    }
    for name in [name.removesuffix("_names") for name in record if name.endswith("_names")]:
        record[name] = pd.Categorical.from_codes(record[name], record.pop(f"{name}_names").tolist())
    return record | json.loads(node.attrs["facts"])


def _read_frame(node: Any) -> pd.DataFrame:
    stored = _read(node)
    columns = dict(zip(stored["column"].tolist(), stored["numbers"].T, strict=True))
    for name in {*stored["index"], *stored["dtypes"]} - set(columns):
        text = pd.Series(stored[name], dtype="str")
        columns[name] = text if name in stored["index"] else text.mask(text == "")
    return (
        pd.DataFrame(columns)
        .set_index(stored["index"])[list(stored["dtypes"])]
        .astype(stored["dtypes"])
    )


def _read_fit(node: Any) -> Record:
    record = _read(node)
    points, by_row = (
        dict(zip(record.get(axis, ()), record.get(name, ()), strict=True))
        for axis, name in (("point", "points"), ("score", "pointwise"))
    )
    pivot = np.array([points["pivot"], points["pivot_error"]]) if "pivot" in points else None
    record["labels"] = record["parameter"].tolist()
    record["profiles"] = {label: np.array(curve) for label, curve in record["profiles"].items()}
    if "maximum" in record:
        record["maximum"] |= {
            "values": points["maximum"],
            "estimates": points["mle"],
            "pivot": pivot,
        }
        record["maximum"] |= {
            "intervals": np.array([points["ci_low"], points["ci_high"]]).T,
            "peaks": np.array([points[name] for name in points if name.startswith("peak_")]),
            "terms": by_row.get("loglik"),
        }
    if "chains" in record:
        draws = [x.to_numpy() for x in node["posterior"].data_vars.values()]
        ours = {theirs: name for name, theirs in _ARVIZ_NAMES.items()}
        stats = node["sample_stats"].data_vars if "sample_stats" in node.children else {}
        record["chains"] |= {
            "values": np.concatenate([x.reshape(*x.shape[:2], -1) for x in draws], axis=-1),
            "stats": {ours.get(name, name): x.to_numpy() for name, x in stats.items()},
            "mode": points["posterior_mode"],
            "pivot": pivot,
        }
        record["scores"] = {name: by_row[name] for name in _SCORES} | {
            name: by_row[name] > 0 for name in _FLAGS
        }
        record["scores"]["loglik_by_draw"] = record["loglik_by_draw"]
        record["log_prior"] = node["log_prior"]["prior"].to_numpy().ravel()
    return record
