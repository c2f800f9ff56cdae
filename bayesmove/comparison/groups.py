"""Contrasts between groups of animals, each a population of its own."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.comparison.settings import Settings
from bayesmove.errors import FitError, InputError
from bayesmove.observations.observations import Observations
from bayesmove.output.progress import Show
from bayesmove.scores.fit import Fit


def group_table(
    fits: Mapping[str, Fit],
    observations: Observations,
    groups: Mapping[str, str] | None,
    settings: Settings,
    show: Show,
) -> pd.DataFrame:
    """Each group is refitted: one population would shrink the groups towards each other."""
    candidates = [fit.candidate for fit in fits.values() if fit.candidate.is_hierarchical]
    if not candidates:
        raise InputError("Contrasts between groups need partial pooling. Add --pooling partial.")
    members = _members(observations, groups)
    rows: dict[str, dict[str, Any]] = {}
    for candidate in candidates:
        model, labels, draws = candidate.model, candidate.pooled.layout.labels, {}
        try:
            for done, (group, animals) in enumerate(members.items()):
                show(model.name, "fitting each group", done / len(members))
                sampler = settings.sampler_for(observations, model.name, group)
                draws[group] = sampler.sample(candidate.among(animals), None).flat
        except FitError as error:
            rows[model.name] = {"model": model.name, "failure": f"for {group}, {error}"}
            continue
        for first, second in combinations(draws, 2):
            for i, label in enumerate(labels):
                difference = draws[second][:, i] - draws[first][:, i]
                low, high = np.quantile(difference, [0.025, 0.975])
                rows[f"{model.name} {label}: {second} − {first}"] = {
                    "model": model.name,
                    "parameter": label,
                    "first": first,
                    "second": second,
                    "difference": difference.mean(),
                    "interval_low": low,
                    "interval_high": high,
                    "p_positive": (difference > 0).mean(),
                }
    columns = (
        "model parameter first second difference interval_low interval_high p_positive failure"
    )
    table = pd.DataFrame(
        list(rows.values()), pd.Index(list(rows), name="contrast"), columns.split()
    )
    return table.astype(dict.fromkeys(["parameter", "first", "second", "failure"], "str"))


def _members(observations: Observations, groups: Mapping[str, str] | None) -> dict[str, list[str]]:
    given: dict[str, Any] = {str(name): group for name, group in dict(groups or {}).items()}
    sample = observations.sample
    members: dict[str, list[str]] = {}
    for name in observations.animal_rows:
        if groups is None and sample.groups is not None and sample.animals is not None:
            groups_of_animal = sample.groups[sample.animals.astype(str) == name].dropna().unique()
            if len(groups_of_animal) > 1:
                raise InputError(
                    f"{name} is in {len(groups_of_animal)} groups. Give each animal one."
                )
            given[name] = next(iter(groups_of_animal), None)
        if given.get(name) is None:
            raise InputError(
                f"{name} has no group. Give a dict from animal to group, or read the file with by=."
            )
        members.setdefault(str(given[name]), []).append(name)
    if len(members) < 2 or min(map(len, members.values())) < 2:
        raise InputError("A contrast needs two groups or more, each of two animals or more.")
    return dict(sorted(members.items()))
