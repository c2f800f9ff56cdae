"""From *records*, the plain dicts and arrays that every format is read into, to today's objects."""

from dataclasses import replace
from typing import Any

import numpy as np

from bayesmove.checks.goodness import Goodness
from bayesmove.checks.predictive import Check
from bayesmove.inference.chains import Chains
from bayesmove.inference.search import Maximum
from bayesmove.models.candidate import Candidate
from bayesmove.models.names import stored_model
from bayesmove.observations.cutoff import Cutoff
from bayesmove.observations.observations import Extent, Observations
from bayesmove.observations.streams import LENGTH, Stream
from bayesmove.observations.support import Support
from bayesmove.scores.fit import Fit
from bayesmove.scores.pointwise import Pointwise
from bayesmove.tracks.samples import Steps, Values
from bayesmove.verdict.findings import Findings
from bayesmove.verdict.text import Verdict

type Record = dict[str, Any]

_AS_STORED = (
    "table",
    "parameters",
    "checks",
    "contrast",
    "on_request",
    "data_notes",
    "remarks",
    "provenance",
    "interrupted",
)


def restored[Kind: Findings](
    kind: type[Kind], record: Record, sample: Steps | Values | None = None
) -> Kind:
    sample = sample or _sample(record["sample"])
    observations = _observations(record["observations"], sample)
    return kind(
        **{name: record[name] for name in _AS_STORED},
        verdict=Verdict(**record["verdict"]),
        cutoff=record["cutoff"] and Cutoff(**_with_tuples(record["cutoff"])),
        observations=observations,
        fits={name: _fit(name, fit, observations) for name, fit in record["models"].items()},
        tail=record["tail"] and restored(kind, record["tail"], sample),
    )


def _with_tuples(record: Record) -> Record:
    def frozen(value: Any) -> Any:
        return tuple(map(frozen, value)) if isinstance(value, list) else value

    return {name: frozen(value) for name, value in record.items()}


def _sample(record: Record) -> Steps | Values:
    shared = (
        "rows",
        "animals",
        "groups",
        "source",
        "quantity",
        "left_out",
        "rows_by_animal",
        "cell",
    )
    origin = {name: record[name] for name in shared if name in record}
    sample: Steps | Values
    if "angles" in record:
        names = ["covariates", "turns_identified", "turn_rule", "interval", "path"]
        names += ["is_geographic", "in_space"]
        origin |= _with_tuples({name: record[name] for name in names if name in record})
        sample = Steps(
            record["lengths"], record["angles"], np.cumsum(record["starts_segment"]), **origin
        )
    else:
        columns = map(record.get, ("lengths", "count", "censored"))
        sample = Values(*columns, bin_width=record["bin_width"], **origin)  # type: ignore[arg-type]
        sample.edges = tuple(record.get("edges", ()))
    sample.notes = record["notes"]
    return sample


def _observations(record: Record, sample: Steps | Values) -> Observations:
    streams = {
        name: Stream(record[name], law, errors=record.get(f"{name}_errors"))
        for name, law in record["laws"].items()
    }
    streams[LENGTH] = replace(
        streams[LENGTH],
        support=Support(**_with_tuples(record["support"])),
        censored=record.get("censored"),
        has_zero_mass=record["has_zero_mass"],
    )
    return Observations(
        streams=streams,
        starts_segment=sample.starts_segment
        if isinstance(sample, Steps) and record["is_sequence"]
        else None,
        extent=Extent.of(streams[LENGTH], record["scale"]),
        sample=sample,
        cell=tuple(record.get("cell", ())),
        **{
            name: record[name]
            for name in ("count", "n_animals", "index", "row_of", "fate", "left_out", "notes")
        },
    )


def _fit(name: str, record: Record, observations: Observations) -> Fit:
    candidate = Candidate.of(stored_model(name, record["own_laws"], record["priors"]), observations)
    # By label, so that no change in the order of a model's parameters can mislabel a number.
    place = {label: i for i, label in enumerate(record["labels"])}
    order = [place[label] for label in candidate.layout.labels]

    def in_order(fields: Record, *names: str) -> Record:
        return fields | {k: fields[k][..., order] for k in names if fields.get(k) is not None}

    maximum = chains = None
    if stored := record.get("maximum"):
        fields = in_order(stored, "values", "estimates", "peaks", "pivot")
        maximum = Maximum(**fields | {"intervals": stored["intervals"][order]})
    if stored := record.get("chains"):
        chains = Chains(**_with_tuples(in_order(stored, "values", "mode", "pivot")))
    return Fit(
        candidate,
        maximum=maximum,
        chains=chains,
        scores=Pointwise(**record["scores"]) if chains else None,
        log_prior=record.get("log_prior"),
        goodness=record["goodness"] and Goodness(**record["goodness"]),
        checks=[Check(**check) for check in record["checks"]],
        **{key: record[key] for key in ("why_no_aic", "failure", "loglik_at_mode", "profiles")},
    )
