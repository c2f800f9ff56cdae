"""Rates and means over replicates, each with its Monte Carlo error."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import beta, kstest

CRITERIA = ("aic", "bic", "waic", "loo")
FAILED, CANNOT_TELL, NOT_COMPARED = "failed", "cannot tell", "not compared"
TASK = ["cell", "replicate"]


def picks(table: pd.DataFrame, among: Iterable[str] | None = None) -> pd.DataFrame:
    """For each replicate, the model that each criterion picks, and what the verdict says."""
    tasks = table.drop_duplicates(TASK).set_index(TASK)
    scored = table[table["range"] == "main"]
    if among is not None:
        scored = scored[scored["model"].isin(among := list(among))]
    found = pd.DataFrame(index=tasks.index)
    n_scored = scored.groupby(TASK)[[f"delta_{each}" for each in CRITERIA]].count()
    n_scored = n_scored.reindex(found.index, fill_value=0)
    for criterion in CRITERIA:
        distance = scored[f"delta_{criterion}"].abs().dropna().sort_values(kind="stable")
        best = scored.loc[distance.index].drop_duplicates(TASK).set_index(TASK)["model"]
        # A model with no rival wins nothing, and AIC cannot judge a model that has none.
        needed = np.maximum(n_scored["delta_loo"], 2) if among is None else len(among)
        best = best.reindex(found.index).mask(n_scored[f"delta_{criterion}"] < needed, NOT_COMPARED)
        is_failed = tasks["model"].isna() | (
            n_scored[f"delta_{criterion}"] + n_scored["delta_loo"] == 0
        )
        found[criterion] = best.mask(is_failed, FAILED)
    if among is None:
        is_void = found["loo"].isin([FAILED, NOT_COMPARED])
        found["verdict"] = tasks["verdict"].fillna(CANNOT_TELL).mask(is_void, found["loo"])
        found["explained_by"] = tasks["explained_by"]
        found["levy"] = tasks["levy"].mask(tasks["model"].isna(), FAILED)
    return found


def rates(outcomes: pd.Series, possible: Iterable[Any]) -> pd.DataFrame:
    """Each cell's share of replicates with each outcome, with its error and exact 95% limits."""
    by_cell = outcomes.groupby("cell")
    counts = by_cell.value_counts().unstack(fill_value=0)
    counts = counts.reindex(by_cell.size().index, columns=list(possible), fill_value=0)
    found = counts.rename_axis(columns="outcome").stack().rename("count").reset_index()
    count, n = found["count"], found["cell"].map(by_cell.size())
    return found.assign(
        replicates=n,
        rate=count / n,
        mc_error=np.sqrt(count * (n - count) / n**3),
        low=np.nan_to_num(beta.ppf(0.025, count, n - count + 1), nan=0.0),
        high=np.nan_to_num(beta.ppf(0.975, count + 1, n - count), nan=1.0),
    )


def estimates(parameters: pd.DataFrame, from_prior: Iterable[int]) -> pd.DataFrame:
    """Bias and coverage of each parameter whose true value is known, in each framework."""
    known = parameters[parameters["true_value"].notna() & (parameters["range"] == "main")]
    columns = "cell model parameter framework replicates true_value bias bias_mc_error coverage"
    columns += " coverage_mc_error rank_p_value"
    return pd.DataFrame(_estimates(known, set(from_prior)), columns=columns.split())


def _estimates(known: pd.DataFrame, from_prior: set[int]) -> Iterator[tuple[Any, ...]]:
    sides = {"mle": ("mle", "ci"), "posterior": ("mean", "interval")}
    for key, group in known.groupby(["cell", "model", "parameter"], sort=False):
        for framework, (point, limits) in sides.items():
            own = group[group[point].notna()]
            truth, n = own["true_value"], len(own)
            if not n:
                continue
            with np.errstate(all="ignore"):
                bias = (own[point] - truth).mean(), (own[point] - truth).sem()
            coverage = truth.between(own[f"{limits}_low"], own[f"{limits}_high"]).mean()
            if own[f"{limits}_low"].isna().all():
                coverage = np.nan
            is_drawn = key[0] in from_prior
            is_ranked = is_drawn and framework == "posterior"
            yield (
                *key,
                framework,
                n,
                np.nan if is_drawn else truth.iloc[0],
                *bias,
                coverage,
                np.sqrt(coverage * (1 - coverage) / n),
                kstest(own["rank"], "uniform").pvalue if is_ranked else np.nan,
            )
