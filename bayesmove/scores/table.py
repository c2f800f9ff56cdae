"""The table of models, and that of their checks."""

from collections.abc import Mapping
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesmove.arrays import FloatArray
from bayesmove.checks.goodness import LEVEL_OF_EACH
from bayesmove.inference.chains import Chains
from bayesmove.inference.search import Maximum
from bayesmove.observations.observations import Observations
from bayesmove.scores.fit import Fit
from bayesmove.scores.information import (
    bootstrap_weights,
    criteria,
    stacking_weights,
    sum_and_error,
    sum_and_serial_error,
    weights,
)
from bayesmove.scores.pointwise import Pointwise

_COLUMNS = """
    loglik n_parameters aic delta_aic aic_weight aicc aicc_weight bic bic_weight
    elpd_loo se_loo p_loo delta_loo se_delta_loo loo_weight
    elpd_waic se_waic p_waic waic_weight stacking_weight bootstrap_weight elpd_loo_two_sided
    loglik_lengths loglik_angles elpd_loo_lengths elpd_loo_angles
    vuong_z vuong_p_value fits g_statistic g_df g_p_value ks_distance ks_p_value
    max_pareto_k n_refitted n_high_pareto_k loo_allowance
    sampler ess ess_tail r_hat divergences sampler_runs sampler_pareto_k why_no_aic failure
""".split()  # noqa: SIM905
_WHOLE = ("n_parameters", "g_df", "n_refitted", "n_high_pareto_k", "divergences", "sampler_runs")
_KINDS = dict.fromkeys(_WHOLE, "Int64") | {
    "sampler": "str",
    "why_no_aic": "str",
    "failure": "str",
    "fits": "boolean",
}


def model_table(fits: Mapping[str, Fit], observations: Observations) -> pd.DataFrame:
    """A row for each model, the best by LOO first, then the rest by AIC. See `finished`."""
    count = observations.scored_count
    rows: dict[str, dict[str, Any]] = {}
    for name, fit in fits.items():
        rows[name] = {"n_parameters": fit.layout.n_free, "fits": fit.passes_checks}
        rows[name] |= {"why_no_aic": fit.why_no_aic, "failure": fit.failure}
        if fit.goodness:
            rows[name] |= asdict(fit.goodness)
        if fit.maximum:
            rows[name] |= _classical(fit.maximum, fit.layout.n_free, observations)
        if fit.scores:
            rows[name] |= _bayesian(*fit.posterior, count)
    best = min(rows, key=lambda name: _rank(rows[name]))
    for name, fit in fits.items():
        if fit.scores:
            gaps = fit.scores.loo - fits[best].pointwise.loo
            rows[name]["delta_loo"], rows[name]["se_delta_loo"] = _paired(gaps, observations)
    names = sorted(rows, key=lambda name: _rank(rows[name]))
    columns: dict[str, Any] = {key: [rows[name].get(key) for name in names] for key in _COLUMNS}
    columns = {
        key: pd.array(items, _KINDS[key]) if key in _KINDS else np.array(items, float)
        for key, items in columns.items()
    }
    columns["delta_aic"] = columns["aic"] - np.fmin.reduce(columns["aic"])
    for criterion in ("aic", "aicc", "bic"):
        columns[f"{criterion}_weight"] = weights(-columns[criterion] / 2)
    for score in ("loo", "waic"):
        columns[f"{score}_weight"] = weights(columns[f"elpd_{score}"])
    return pd.DataFrame(columns, pd.Index(names, name="model"))


def by_aic_alone(table: pd.DataFrame) -> pd.DataFrame:
    """For when likely winners have no LOO: weights among the rest would crown a worse model."""
    relative = dict.fromkeys(("delta_loo", "se_delta_loo", "loo_weight", "waic_weight"), np.nan)
    return table.assign(**relative).sort_values("aic", kind="stable")


def finished(
    table: pd.DataFrame,
    fits: Mapping[str, Fit],
    observations: Observations,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The table with the slower columns, which no verdict reads."""
    table, count = table.copy(), observations.scored_count
    for name, fit in fits.items():
        table.loc[name, ["vuong_z", "vuong_p_value"]] = vuong(
            fit, fits[table.index[0]], observations
        )
    scored = [name for name, fit in fits.items() if fit.scores]
    if table["loo_weight"].count():
        pointwise = np.array([fits[name].pointwise.loo[count > 0] for name in scored])
        table.loc[scored, "stacking_weight"] = stacking_weights(pointwise, count[count > 0])
        table.loc[scored, "bootstrap_weight"] = bootstrap_weights(pointwise, count[count > 0], rng)
    return table


def _rank(row: dict[str, Any]) -> tuple[float, float]:
    return -row.get("elpd_loo", -np.inf), row.get("aic", np.inf)


def _paired(differences: FloatArray, observations: Observations) -> tuple[float, float]:
    total = sum_and_error if observations.starts_segment is None else sum_and_serial_error
    return total(differences, observations.scored_count)


def vuong(first: Fit, second: Fit, observations: Observations) -> tuple[float, float]:
    """Vuong's z for the first model over the second, and its two-sided p. NaN if nested."""
    a, b = first.model, second.model
    one, other = (fit.maximum.terms if fit.maximum else None for fit in (first, second))
    if one is None or other is None or a.name == b.name or a.contains(b) or b.contains(a):
        return np.nan, np.nan
    total, error = _paired(one - other, observations)
    # Two models that have both reduced to a third are the same, and differ only by rounding.
    return (
        (total / error, float(2 * ndtr(-abs(total / error)))) if error > 1e-2 else (np.nan, np.nan)
    )


def check_table(fits: Mapping[str, Fit]) -> pd.DataFrame:
    """A row for each test of the lengths and each posterior predictive check."""
    rows: list[tuple[Any, ...]] = []
    for name, fit in fits.items():
        if test := fit.goodness:
            for label, statistic, p_value in (
                ("G-test", test.g_statistic, test.g_p_value),
                ("KS test", test.ks_distance, test.ks_p_value),
            ):
                rows.append(
                    (name, label, statistic, np.nan, np.nan, p_value, p_value >= LEVEL_OF_EACH)
                )
        rows += [(name, *astuple(check), check.passes) for check in fit.checks]
    columns = ["model", "check", "observed", "low", "high", "p_value", "passes"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])


def _classical(maximum: Maximum, n_parameters: int, observations: Observations) -> dict[str, Any]:
    loglik = maximum.loglik
    lengths = maximum.loglik_lengths if observations.n_angles else loglik
    row = {"loglik": loglik, "loglik_lengths": lengths, "loglik_angles": loglik - lengths}
    return row | criteria(loglik, n_parameters, observations.n_scored)._asdict()


def _bayesian(chains: Chains, scores: Pointwise, count: FloatArray) -> dict[str, Any]:
    loo, se_loo = sum_and_error(scores.loo, count)
    waic, se_waic = sum_and_error(scores.waic, count)
    doubt = np.maximum(scores.loo - scores.lowest, 0) * scores.unreliable
    return {
        "elpd_loo": loo,
        "se_loo": se_loo,
        "p_loo": count @ (scores.lppd - scores.loo),
        "elpd_waic": waic,
        "se_waic": se_waic,
        "p_waic": count @ scores.p_waic,
        "elpd_loo_two_sided": count @ scores.loo_two_sided,
        "elpd_loo_lengths": loo - count @ scores.loo_angles,
        "elpd_loo_angles": count @ scores.loo_angles,
        "max_pareto_k": np.fmax.reduce(scores.pareto_k),
        "n_refitted": count @ scores.refitted,
        "n_high_pareto_k": count @ scores.unreliable,
        "loo_allowance": count @ doubt,
        "sampler": chains.sampler,
        "sampler_pareto_k": chains.pareto_k,
        "ess": chains.ess,
        "ess_tail": chains.ess_tail,
        "r_hat": chains.r_hat,
        "divergences": chains.divergences,
        "sampler_runs": chains.attempts,
    }
