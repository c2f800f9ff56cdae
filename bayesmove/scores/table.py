"""The table of models and the table of parameters."""

from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtr

from bayesmove.arrays import FloatArray
from bayesmove.observations.observations import Angles, Observations
from bayesmove.scores.goodness import LEVEL_OF_EACH
from bayesmove.scores.information import (
    bootstrap_weights,
    criteria,
    stacking_weights,
    sum_and_error,
    sum_and_serial_error,
    weights,
)
from bayesmove.scores.sensitivity import power_sensitivity
from bayesmove.scores.standing import Bayesian, Classical, Standing
from bayesmove.tracks.geometry import wrapped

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


def model_table(standings: Mapping[str, Standing], observations: Observations) -> pd.DataFrame:
    """A row for each model, the best by LOO first and failed ones last. See `finished`."""
    count = observations.scored_count
    rows: dict[str, dict[str, Any]] = {}
    for name, each in standings.items():
        rows[name] = {
            "n_parameters": each.layout.n_free,
            "fits": each.fits,
            "failure": each.failure,
        }
        if each.classical:
            rows[name] |= _classical(each.classical, each.layout.n_free, observations)
        if each.bayesian:
            rows[name] |= _bayesian(each.bayesian, count)
    best = min(rows, key=lambda name: _rank(rows[name]))
    for name, each in standings.items():
        if each.bayesian:
            gaps = each.pointwise.loo - standings[best].pointwise.loo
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


def finished(
    table: pd.DataFrame,
    standings: Mapping[str, Standing],
    observations: Observations,
    rng: np.random.Generator,
) -> pd.DataFrame:
    """The table with the slower columns, which no verdict reads."""
    table, count = table.copy(), observations.scored_count
    scored = [name for name, each in standings.items() if each.bayesian]
    for name in scored:
        table.loc[name, ["vuong_z", "vuong_p_value"]] = vuong(
            standings[name], standings[table.index[0]], observations
        )
    if scored:
        pointwise = np.array([standings[name].pointwise.loo[count > 0] for name in scored])
        table.loc[scored, "stacking_weight"] = stacking_weights(pointwise, count[count > 0])
        table.loc[scored, "bootstrap_weight"] = bootstrap_weights(pointwise, count[count > 0], rng)
    return table


def _rank(row: dict[str, Any]) -> tuple[float, float]:
    return -row.get("elpd_loo", -np.inf), row.get("aic", np.inf)


def _paired(differences: FloatArray, observations: Observations) -> tuple[float, float]:
    total = sum_and_error if observations.starts_segment is None else sum_and_serial_error
    return total(differences, observations.scored_count)


def vuong(first: Standing, second: Standing, observations: Observations) -> tuple[float, float]:
    """Vuong's z for the first model over the second, and its two-sided p. NaN if nested."""
    a, b = first.model, second.model
    if (
        not (first.classical and second.classical)
        or a.name == b.name
        or a.contains(b)
        or b.contains(a)
        or np.isnan(first.classical.terms + second.classical.terms).any()
    ):
        return np.nan, np.nan
    total, error = _paired(first.classical.terms - second.classical.terms, observations)
    # Two models that have both reduced to a third are the same, and differ only by rounding.
    return (
        (total / error, float(2 * ndtr(-abs(total / error)))) if error > 1e-2 else (np.nan, np.nan)
    )


def check_table(standings: Mapping[str, Standing]) -> pd.DataFrame:
    """A row for each test of the lengths and each posterior predictive check."""
    rows: list[tuple[Any, ...]] = []
    for name, each in standings.items():
        if test := each.goodness:
            for label, statistic, p_value in (
                ("G-test", test.g_statistic, test.g_p_value),
                ("KS test", test.ks_distance, test.ks_p_value),
            ):
                rows.append(
                    (name, label, statistic, np.nan, np.nan, p_value, p_value >= LEVEL_OF_EACH)
                )
        if each.bayesian:
            rows += [(name, *astuple(check), check.passes) for check in each.bayesian.checks]
    columns = ["model", "check", "observed", "low", "high", "p_value", "passes"]
    return pd.DataFrame(rows, columns=columns).set_index(columns[:2])


def _classical(fit: Classical, n_parameters: int, observations: Observations) -> dict[str, Any]:
    loglik = fit.maximum.loglik
    lengths = fit.loglik_lengths if observations.n_angles else loglik
    row = {"loglik": loglik, "loglik_lengths": lengths, "loglik_angles": loglik - lengths}
    if test := fit.goodness:
        row |= {name: value for name, value in asdict(test).items() if name in _COLUMNS}
    return (
        row
        | criteria(loglik, n_parameters, observations.n_scored)._asdict()
        | {"why_no_aic": fit.maximum.absent}
    )


def _bayesian(fit: Bayesian, count: FloatArray) -> dict[str, Any]:
    scores, chains = fit.scores, fit.chains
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


def parameter_table(standings: Mapping[str, Standing], angles: Angles) -> pd.DataFrame:
    """A row for each number: the MLE and its profile interval, then the posterior's summary."""
    frames = {}
    for name, each in standings.items():
        labels = each.layout.labels
        frame = pd.DataFrame(
            np.nan,
            labels,
            ["mle", "ci_low", "ci_high", "mean", "sd", "interval_low", "interval_high"],
        )
        frame[["prior_sensitivity", "likelihood_sensitivity"]] = np.nan
        frame["on_boundary"] = False
        if each.classical:
            maximum = each.classical.maximum
            frame["mle"], frame[["ci_low", "ci_high"]] = maximum.estimates, maximum.intervals
            frame["on_boundary"] = frame.index.isin(maximum.on_boundary)
        if each.bayesian:
            draws = each.bayesian.chains.flat
            frame["mean"], frame["sd"] = draws.mean(axis=0), draws.std(axis=0, ddof=1)
            frame[["interval_low", "interval_high"]] = np.quantile(draws, [0.025, 0.975], axis=0).T
            shared = frame.index.isin(each.layout.shared_labels)
            if shared.any():
                for kind, logs in (
                    ("prior", each.bayesian.log_prior),
                    ("likelihood", each.pointwise.loglik_by_draw),
                ):
                    frame.loc[shared, f"{kind}_sensitivity"] = power_sensitivity(
                        draws[:, shared], logs
                    )
            if any(p.is_effect for p in each.layout.parameters):
                # The data act on a population through its animals, which this would not see.
                frame["likelihood_sensitivity"] = np.nan
        frame["prior"] = [p.prior.text for p in each.layout.parameters for _ in p.labels]
        frames[name] = pd.concat([frame, *_derived(each, angles, frame)])
    return pd.concat(frames, names=["model", "parameter"])


def _derived(standing: Standing, angles: Angles, frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Rows for the mean turn and its concentration, which have no profile intervals."""
    model, layout = standing.model, standing.layout
    if not (standing.classical and (values := model.turn_values(standing.draws, angles))):
        return
    law, estimate = model.turn_law(angles), layout.as_point(standing.classical.maximum.estimates)
    source = next(each for each in layout.parameters if each.name == law.parameters[0].name)
    at_maximum = law.derived(*model.turn_values(estimate, angles))
    for name, draws in law.derived(*values).items():
        draws, best = draws.reshape(len(draws), -1), np.ravel(at_maximum[name])
        if name == "mean_turn":
            # Angles are taken within half a turn of their circular mean, so limits may pass ±π.
            middle = np.angle(np.exp(1j * draws).sum(axis=0))
            draws, best = (middle + wrapped(each - middle) for each in (draws, best))
        low, high = np.quantile(draws, [0.025, 0.975], axis=0)
        yield (
            frame.loc[source.labels, ["on_boundary", "prior"]]
            .set_axis([label.replace(source.name, name) for label in source.labels])
            .assign(
                mle=best,
                mean=draws.mean(axis=0),
                sd=draws.std(axis=0, ddof=1),
                interval_low=low,
                interval_high=high,
            )
        )
