"""A comparison as it is read: what was scored, the tables, the remarks and the verdict."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from bayesmove.observations.observations import Observations
from bayesmove.output.layout import Block, Bullets, Table, as_html, as_text, significant
from bayesmove.scores.verdict import Verdict


@dataclass(frozen=True)
class Summary:
    observations: Observations
    data_notes: list[str]
    table: pd.DataFrame
    parameters: pd.DataFrame
    remarks: list[str]
    verdict: Verdict

    def to_text(self) -> str:
        return as_text(self._blocks())

    def to_html(self) -> str:
        return as_html(self._blocks())

    def _blocks(self) -> Iterator[Block]:
        yield _what_was_scored(self.observations)
        yield Bullets(self.data_notes)
        yield _scores(self.table)
        yield _parts(self.table, with_angles=self.observations.n_angles > 0)
        yield _parameters(self.parameters)
        yield f"Priors, with scale = {self.observations.scale:.6g}:"
        yield Bullets(
            [
                f"{name}: {'; '.join(priors.unique())}"
                for name, priors in self.parameters["prior"].groupby("model", sort=False)
            ]
        )
        if self.remarks:
            yield "Remarks:"
            yield Bullets(self.remarks)
        yield f"Verdict: {self.verdict.text}"


def _what_was_scored(observations: Observations) -> str:
    support = observations.support
    what = f"{observations.n:,} " + ("values" if observations.starts_segment is None else "lengths")
    if observations.n_angles:
        what += f" and {observations.n_angles:,} turning angles ({observations.angles})"
    if censored := observations.count[observations.censored].sum():
        what += f" ({censored:,.0f} censored)"
    if observations.n_animals > 1:
        what += f" of {observations.n_animals:,} animals"
    parts = [what, f"xmin = {support.xmin:g}"]
    if support.xmax is not None:
        parts.append(f"xmax = {support.xmax:g}")
    parts.append(f"bins of width {support.bin_width:g}" if support.bin_width else "continuous")
    left_out = "; ".join(f"{n:,} {reason}" for reason, n in observations.left_out.items())
    return f"Scored {', '.join(parts)}." + (f" Left out: {left_out}." if left_out else "")


def _score(value: float) -> str:
    return f"{value + 0.0:.1f}" if abs(value) < 1e5 else significant(value)


def _total(value: float) -> str:
    return f"{value:.1f}" if abs(value) < 1e8 else significant(value)


def _share(value: float) -> str:
    if math.isnan(value):
        return "–"
    return "<0.01" if value < 0.01 else f"{value:.2f}"


def _scores(table: pd.DataFrame) -> Table:
    rows = []
    for name, row in table.iterrows():
        gap = "failed" if math.isnan(row.delta_loo) else _score(row.delta_loo)
        if row.se_delta_loo > 0:
            gap += f" ± {_score(row.se_delta_loo)}"
        weights = map(_share, (row.aic_weight, row.loo_weight, row.waic_weight))
        rows.append([name, str(row.n_parameters), _score(row.delta_aic), gap, *weights])
    return Table(["model", "K", "ΔAIC", "Δelpd LOO ± SE", "AIC wt", "LOO wt", "WAIC wt"], rows)


def _parts(table: pd.DataFrame, *, with_angles: bool) -> Table:
    columns = {"loglik": "loglik", "elpd_loo": "elpd LOO"}
    if with_angles:
        columns |= {"elpd_loo_lengths": "= lengths", "elpd_loo_angles": "+ angles"}
    else:
        columns |= {"elpd_waic": "elpd WAIC"}
    rows = [
        [name, *map(_total, row[list(columns)]), _score(row.p_loo), _share(row.g_p_value)]
        for name, row in table.iterrows()
    ]
    return Table(["model", *columns.values(), "p_loo", "G-test p"], rows)


def _parameters(parameters: pd.DataFrame) -> Table:
    rows = []
    for name, own in parameters.groupby("model", sort=False):
        rows.append([name])
        for (_, label), row in own.iterrows():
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
    return Table(["parameter", "MLE", "95% profile", "mean", "95% posterior"], rows)


def _digits(mean: float, sd: float) -> int:
    """Three digits, or more where the spread is too small to show in three."""
    return 3 if not abs(mean) > 100 * sd > 0 else min(int(math.log10(abs(mean) / sd) + 2), 6)


def _interval(low: float, high: float, digits: int) -> str:
    return "–" if math.isnan(low) else f"({significant(low, digits)}, {significant(high, digits)})"
