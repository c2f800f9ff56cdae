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
    picked = pd.DataFrame(index=tasks.index)
    n_scored = scored.groupby(TASK)[[f"delta_{criterion}" for criterion in CRITERIA]].count()
    n_scored = n_scored.reindex(picked.index, fill_value=0)
    # With no sampler nothing has failed, though nothing has a LOO.
    is_classical = (n_scored["delta_loo"] == 0) & (
        scored.groupby(TASK)["failure"].count().reindex(picked.index) == 0
    )
    for criterion in CRITERIA:
        distance = scored[f"delta_{criterion}"].abs().dropna().sort_values(kind="stable")
        best = scored.loc[distance.index].drop_duplicates(TASK).set_index(TASK)["model"]
        # A model with no rival wins nothing, and AIC cannot judge a model that has none.
        needed = np.maximum(n_scored["delta_loo"], 2) if among is None else len(among)
        best = best.reindex(picked.index).mask(
            n_scored[f"delta_{criterion}"] < needed, NOT_COMPARED
        )
        is_failed = tasks["model"].isna() | (
            (n_scored[f"delta_{criterion}"] + n_scored["delta_loo"] == 0) & ~is_classical
        )
        picked[criterion] = best.mask(is_failed, FAILED)
    if among is None:
        basis = picked["loo"].mask(is_classical, picked["aic"])
        picked["verdict"] = (
            tasks["verdict"].fillna(CANNOT_TELL).mask(basis.isin([FAILED, NOT_COMPARED]), basis)
        )
        picked["explained_by"] = tasks["explained_by"]
        picked["levy"] = tasks["levy"].mask(tasks["model"].isna(), FAILED)
    return picked


def rates(outcomes: pd.Series, possible: Iterable[Any]) -> pd.DataFrame:
    """Each cell's share of replicates with each outcome, with its error and exact 95% limits."""
    by_cell = outcomes.groupby("cell")
    counts = by_cell.value_counts().unstack(fill_value=0)
    counts = counts.reindex(by_cell.size().index, columns=list(possible), fill_value=0)
    table = counts.rename_axis(columns="outcome").stack().rename("count").reset_index()
    count, n = table["count"], table["cell"].map(by_cell.size())
    return table.assign(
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
            estimated = group[group[point].notna()]
            truth, n = estimated["true_value"], len(estimated)
            if not n:
                continue
            with np.errstate(all="ignore"):
                bias = (estimated[point] - truth).mean(), (estimated[point] - truth).sem()
            coverage = truth.between(estimated[f"{limits}_low"], estimated[f"{limits}_high"]).mean()
            if estimated[f"{limits}_low"].isna().all():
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
                kstest(estimated["rank"], "uniform").pvalue if is_ranked else np.nan,
            )
