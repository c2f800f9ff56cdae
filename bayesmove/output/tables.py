"""A comparison's tables, rounded for reading."""

import math

import numpy as np
import pandas as pd

from bayesmove.observations.observations import Observations
from bayesmove.output.blocks import Table, significant


def _score(value: float) -> str:
    return f"{round(value, 1) + 0.0:.1f}" if abs(value) < 1e5 else significant(value)


def _total(value: float) -> str:
    return f"{value:.1f}" if abs(value) < 1e8 else significant(value)


def _share(value: float) -> str:
    if math.isnan(value):
        return "–"
    return "<0.01" if value < 0.01 else f"{value:.2f}"


def _p(value: float) -> str:
    return "<0.001" if value < 0.001 else significant(value, 2)


def _yes(value: object) -> str:
    return "–" if pd.isna(value) else "yes" if value else "no"


def _gap(delta: float, error: float) -> str:
    if math.isnan(delta):
        return "failed"
    return _score(delta) + (f" ± {_score(error)}" if error > 0 else "")


def _without_blanks(table: Table) -> Table:
    """Less the columns that hold nothing, as the Bayesian ones do where no sampler ran."""
    full = [row for row in table.rows if len(row) > 1]
    kept = [i for i in range(len(table.headings)) if not full or any(row[i] != "–" for row in full)]
    rows = [[row[i] for i in kept] if len(row) > 1 else row for row in table.rows]
    return Table([table.headings[i] for i in kept], rows)


def scores(table: pd.DataFrame) -> Table:
    rows = [
        [
            name,
            str(row.n_parameters),
            _score(row.delta_aic),
            _gap(row.delta_loo, row.se_delta_loo)
            if pd.notna(row.sampler) or pd.notna(row.failure)
            else "–",
            *map(_share, (row.aic_weight, row.loo_weight, row.waic_weight)),
            _yes(row.fits),
        ]
        for name, row in table.iterrows()
    ]
    headings = ["model", "K", "ΔAIC", "Δelpd LOO ± SE", "AIC wt", "LOO wt", "WAIC wt", "fits"]
    return _without_blanks(Table(headings, rows))


def totals(table: pd.DataFrame, *, with_angles: bool) -> Table:
    columns = {"loglik": "loglik", "elpd_waic": "elpd WAIC", "elpd_loo": "elpd LOO"}
    if with_angles:
        columns |= {"elpd_loo_lengths": "= lengths", "elpd_loo_angles": "+ angles"}
    rows = [
        [name, *map(_total, row[list(columns)]), _score(row.p_loo)]
        for name, row in table.iterrows()
    ]
    return _without_blanks(Table(["model", *columns.values(), "p_loo"], rows))


def weights(table: pd.DataFrame) -> Table:
    kinds = ["aicc_weight", "bic_weight", "bootstrap_weight", "stacking_weight"]
    rows = [
        [name, *map(_share, row[kinds]), _score(row.vuong_z), _p(row.vuong_p_value)]
        for name, row in table.iterrows()
    ]
    return Table(
        ["model", "AICc wt", "BIC wt", "bootstrap wt", "stacking wt", "Vuong z", "p"], rows
    )


def parameters(table: pd.DataFrame) -> Table:
    rows = []
    for name, of_model in table.groupby("model", sort=False):
        rows.append([name])
        for (_, label), row in of_model.iterrows():
            digits = _digits(row["mean"], row["sd"])
            rows.append(
                [
                    f"  {label}",
                    significant(row.mle, digits),
                    _interval(row.ci_low, row.ci_high, digits),
                    significant(row["mean"], digits),
                    _interval(row.interval_low, row.interval_high, digits),
                ]
            )
    return _without_blanks(
        Table(["parameter", "MLE", "95% profile", "mean", "95% posterior"], rows)
    )


def checks(table: pd.DataFrame) -> Table:
    rows = []
    for name, of_model in table.groupby("model", sort=False):
        rows.append([name])
        rows += [
            [
                f"  {label}",
                significant(row.observed),
                _interval(row.low, row.high, 3),
                _p(row.p_value),
                _yes(row.passes),
            ]
            for (_, label), row in of_model.iterrows()
        ]
    return Table(["check", "observed", "95% predicted", "p", "passes"], rows)


def contrast(table: pd.DataFrame) -> Table:
    parts = ["gap", "penalty", "influence", "prior", "averaging"]
    rows = [
        [name, *map(_score, row[parts]), "–" if pd.isna(row.reason) else row.reason]
        for name, row in table.iterrows()
    ]
    return Table(
        ["model", "gap", "= penalty", *(f"+ {part}" for part in parts[2:]), "reason"], rows
    )


def diagnostics(table: pd.DataFrame, parameter_table: pd.DataFrame) -> Table:
    sensitivity = parameter_table["prior_sensitivity"].groupby("model").max()
    rows = [
        [
            name,
            row.sampler if isinstance(row.sampler, str) else "–",
            significant(row.r_hat, 4),
            *(significant(size, 2) for size in (row.ess, row.ess_tail)),
            *(
                "–" if pd.isna(n) else str(n)
                for n in (row.divergences, row.n_refitted, row.n_high_pareto_k)
            ),
            _share(sensitivity[name]),
        ]
        for name, row in table.iterrows()
    ]
    headings = [
        "sampler",
        "R-hat",
        "ESS",
        "tail ESS",
        "divergences",
        "refitted",
        "high k",
        "prior sensitivity",
    ]
    return Table(["model", *headings], rows)


def on_request(kind: str, table: pd.DataFrame) -> Table:
    if kind == "groups":
        rows = [
            [f"{name} failed: {row.failure}"]
            if pd.notna(row.failure)
            else [
                name,
                significant(row.difference),
                _interval(row.interval_low, row.interval_high, 3),
                f"{row.p_positive:.2f}",
            ]
            for name, row in table.iterrows()
        ]
        return Table(["between groups", "difference", "95% posterior", "P(> 0)"], rows)
    if kind == "evidence":
        shares = ["bic_weight", "probability", "probability_wider"]
        rows = [
            [
                name,
                f"{row.log_evidence:.2f} ± {row.mc_error:.2f}" if row.mc_error >= 0 else "–",
                *map(_share, row[shares]),
            ]
            for name, row in table.iterrows()
        ]
        return Table(
            ["model", "log evidence ± MC", "BIC wt", "P(model)", "with wider priors"], rows
        )
    rows = [
        [name, _total(row.elpd), _gap(row.delta, row.se_delta), _share(row.weight)]
        for name, row in table.iterrows()
    ]
    return Table([f"leaving out {kind}", "elpd", "Δelpd ± SE", "weight"], rows)


def by_animal(observations: Observations) -> pd.DataFrame:
    """For each animal, the rows of its track, and its lengths by what became of them."""
    sample = observations.sample
    count = pd.Series(sample.count).astype(np.int64)
    animals = (
        np.full(len(sample), "")
        if sample.animals is None
        else sample.animals.rename_categories(str)
    )
    lengths = count.groupby([animals, observations.fate], observed=True).sum().unstack(fill_value=0)
    lengths = lengths.set_axis(list(lengths.index)).set_axis(list(lengths.columns), axis=1)
    if sample.rows_by_animal:
        rows = pd.DataFrame(sample.rows_by_animal, ["rows read", "rows used"]).T
        lengths = rows.join(lengths).fillna(0).astype(np.int64)
    return lengths.rename(index={"": "(all)"}).rename_axis("animal")


def animals(table: pd.DataFrame) -> Table:
    headings = [name.split(",")[0] for name in table.columns]
    return Table(
        ["animal", *headings], [[name, *(f"{n:,}" for n in row)] for name, row in table.iterrows()]
    )


def _digits(mean: float, sd: float) -> int:
    """Three digits, or more where the spread is too small to show in three."""
    return 3 if not abs(mean) > 100 * sd > 0 else min(int(math.log10(abs(mean) / sd) + 2), 6)


def _interval(low: float, high: float, digits: int) -> str:
    return "–" if math.isnan(low) else f"({significant(low, digits)}, {significant(high, digits)})"
