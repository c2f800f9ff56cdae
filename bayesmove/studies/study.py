"""Simulation studies: generators × sizes × processing × replicates."""

import os
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any

import pandas as pd
from matplotlib.figure import Figure

from bayesmove.errors import InputError
from bayesmove.output.blocks import Block, Bullets, Table, significant
from bayesmove.studies import plots, rates
from bayesmove.studies.rates import CANNOT_TELL, CRITERIA, FAILED, NOT_COMPARED
from bayesmove.studies.results import Results, shown
from bayesmove.studies.runner import run
from bayesmove.studies.study_file import Design, study_job

_CLASSIC = ("power_law", "exponential")
_MOST_PRINTED = 60


def study(
    design: Design,
    *,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Study:
    """Simulate, process and compare many times over, and summarise how each framework does.

    Args:
        design: A TOML file, or a dict with the same keys.
        out: A folder that receives results as they finish. The same call resumes there.
        workers: How many processes to start. By default one for each processor; 1 starts none.
        scheduler: In their place, a Dask scheduler's address, or a cluster or client.
        progress: Whether to show progress and the time left on standard error.
    """
    job = study_job(design)
    return Study(job.plan, run(job, out, workers, scheduler, progress))


class Study(Results):
    """The result of `study`. Rates are shares of all replicates, failed ones included."""

    def selection(self, among: Iterable[str] | None = None) -> pd.DataFrame:
        """How often AIC, BIC, WAIC, LOO and the verdict pick each model, or each of `among`."""
        models = self._models if among is None else list(among)
        if unknown := set(models) - set(self._models):
            raise InputError(f"{unknown.pop()} is not among {', '.join(self._models)}.")
        picked = self._picks if among is None else rates.picks(self.table, models)
        parts = [
            rates.rates(
                picked[kind],
                [*models, *([CANNOT_TELL] if kind == "verdict" else []), NOT_COMPARED, FAILED],
            )
            .rename(columns={"outcome": "model"})
            .assign(criterion=kind)
            for kind in picked.columns.drop(["levy", "explained_by"], errors="ignore")
        ]
        joined = pd.concat(parts).sort_values("cell", kind="stable", ignore_index=True)
        return self._with_cells(joined[["criterion", *joined.columns.drop("criterion")]])

    def weights(self) -> pd.DataFrame:
        """Each model's mean weight in both frameworks, over the replicates that scored it."""
        main = self.table[self.table["range"] == "main"].groupby(["cell", "model"])
        summary = main.agg(
            replicates=("loo_weight", "count"),
            aic_weight=("aic_weight", "mean"),
            aic_mc_error=("aic_weight", "sem"),
            loo_weight=("loo_weight", "mean"),
            loo_mc_error=("loo_weight", "sem"),
        )
        return self._with_cells(summary.reset_index())

    def levy(self) -> pd.DataFrame:
        """How often the verdict says each thing of a Lévy walk.

        The outcome "classic" is the power law beating the exponential by AIC, with no other rival,
        and "explained by animals" is the verdict's `explained_by`.
        """
        parts = []
        if self.plan["checks"]:
            outcomes = ["supported", "undecided", "rejected", FAILED]
            parts.append(rates.rates(self._picks["levy"], outcomes))
            cause = self._picks["explained_by"].replace("animals", "explained by animals")
            parts.append(rates.rates(cause, ["explained by animals"]))
        if set(_CLASSIC) <= set(self._models):
            winner = rates.picks(self.table, _CLASSIC)["aic"].replace(_CLASSIC[0], "classic")
            parts.append(rates.rates(winner, ["classic"]))
        joined = pd.concat(parts or [rates.rates(self._picks["aic"], [])])
        return self._with_cells(joined.sort_values("cell", kind="stable", ignore_index=True))

    def disagreement(self) -> pd.DataFrame:
        """How often AIC and LOO pick different models, by which of them has the true one."""
        picked = self._picks.join(self.cells["truth"], on="cell")
        outcome = pd.Series("neither right", picked.index).case_when(
            [
                ((picked[["aic", "loo"]] == FAILED).any(axis=1), FAILED),
                ((picked[["aic", "loo"]] == NOT_COMPARED).any(axis=1), NOT_COMPARED),
                (picked["aic"] == picked["loo"], "agree"),
                (picked["aic"] == picked["truth"], "aic right"),
                (picked["loo"] == picked["truth"], "loo right"),
            ]
        )
        possible = ["agree", "aic right", "loo right", "neither right", NOT_COMPARED, FAILED]
        return self._with_cells(rates.rates(outcome, possible))

    def estimates(self) -> pd.DataFrame:
        """Bias and 95% interval coverage of the true model's parameters, in both frameworks.

        Where parameters come from the priors, `rank_p_value` tests that their ranks in the
        posterior are uniform: simulation-based calibration.
        """
        drawn = self.cells.index[self.cells["generator"].isin(self.plan.get("from_prior", []))]
        return self._with_cells(rates.estimates(self.parameters, drawn))

    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "selection": self.selection(),
            "weights": self.weights(),
            "levy": self.levy(),
            "disagreement": self.disagreement(),
            "estimates": self.estimates(),
            "failures": self.failures,
        }

    def plot_map(self, *models: str) -> Figure:
        """Mean AIC weight beside mean LOO weight over the cells, for these models or for all."""
        return plots.weight_maps(self.weights(), self.cells, self._axes, models or self._models)

    def figures(self) -> dict[str, Figure]:
        return {"map": self.plot_map()} if self._models else {}

    @cached_property
    def _models(self) -> list[str]:
        return sorted(self.table["model"].dropna().unique())

    @cached_property
    def _picks(self) -> pd.DataFrame:
        return rates.picks(self.table)

    @cached_property
    def _is_compared(self) -> pd.DataFrame:
        """By cell and criterion, whether any replicate had rival models to pick from."""
        picked = self._picks[[*CRITERIA, "verdict"]]
        return (~picked.isin([NOT_COMPARED, FAILED])).groupby("cell").any()

    def _blocks(self) -> Iterator[Block]:
        total = len(self.cells) * self.plan["replicates"]
        yield (
            f"Synthetic data: {len(self.cells):,} cell(s) × {self.plan['replicates']:,} replicates"
            + (f", of which {len(self._picks):,} are done." if len(self._picks) < total else ".")
        )
        has_truth = self.cells["truth"].isin(self._models)
        if self._is_compared.any(axis=None) and (has_truth.any() or self.plan["checks"]):
            yield (
                "Percentages of replicates ± Monte Carlo error: in which each criterion picks the "
                "true model, and in which the verdict supports a Lévy walk."
            )
            yield self._picked_truth()
            explained = self._picks.join(self.cells, on="cell").groupby("generator", sort=False)
            yield Bullets(
                [
                    f"{name}: explained by animals in {n:,} of {len(names):,} replicates."
                    for name, names in explained
                    if (n := names["explained_by"].count())
                ]
            )
        if self._models and not has_truth.all():
            yield "Mean AIC weight / mean LOO weight:"
            yield self._mean_weights()
        estimates = self.estimates()
        if len(estimates) > 2 * _MOST_PRINTED:
            yield "Bias and coverage are in estimates(), or estimates.csv."
        elif len(estimates):
            yield "Bias, and the percentage of 95% intervals that cover the true value:"
            yield self._recovered(estimates)
        yield from self._about_failures()

    def _picked_truth(self) -> Table:
        picked = self._picks.join(self.cells["truth"], on="cell")
        columns = {
            kind: rates.rates(picked[kind] == picked["truth"], [True]) for kind in self._is_compared
        }
        columns["levy"] = rates.rates(picked["levy"], ["supported"])
        has_truth = self.cells["truth"].isin(self._models)[self._is_compared.index]
        is_shown = self._is_compared.mul(has_truth, axis=0).assign(levy=self.plan["checks"])
        axes, rows = [axis for axis in self._axes if axis != "generator"], []
        for name, of_generator in self.cells.loc[is_shown.index].groupby("generator", sort=False):
            rows.append([name])
            for number, cell in of_generator.iterrows():
                texts = [
                    _percent(*column.set_index("cell").loc[number, ["rate", "mc_error"]])
                    if is_shown.at[number, kind]
                    else "–"
                    for kind, column in columns.items()
                ]
                rows.append(["  " + ", ".join(shown(cell[axis]) for axis in axes), *texts])
        return Table([", ".join(axes), "AIC", "BIC", "WAIC", "LOO", "verdict", "Lévy"], rows)

    def _mean_weights(self) -> Table:
        rows = []
        for number, of_cell in self.weights().groupby("cell"):
            texts = {
                r.model: f"{r.aic_weight:.2f} / {r.loo_weight:.2f}" for r in of_cell.itertuples()
            }
            setting = ", ".join(shown(self.cells.at[number, axis]) for axis in self._axes)
            rows.append([setting, *(texts.get(name, "–") for name in self._models)])
        return Table([", ".join(self._axes), *self._models], rows)

    def _recovered(self, estimates: pd.DataFrame) -> Table:
        rows = []
        for number, of_cell in estimates.groupby("cell"):
            cell = self.cells.loc[number]
            rows.append(
                [", ".join(shown(cell[k]) for k in dict.fromkeys(["generator", *self._axes]))]
            )
            for label, sides in of_cell.groupby("parameter", sort=False):
                texts = {
                    side.framework: [
                        f"{significant(side.bias, 2)} ± {significant(side.bias_mc_error, 1)}",
                        _percent(side.coverage, side.coverage_mc_error),
                    ]
                    for side in sides.itertuples()
                }
                both = [t for side in ("mle", "posterior") for t in texts.get(side, ["–", "–"])]
                rows.append([f"  {label}", *both])
        return Table(["parameter", "MLE bias", "covered", "posterior bias", "covered"], rows)


def _percent(rate: float, error: float) -> str:
    return "–" if pd.isna(rate) else f"{100 * rate:.0f}±{100 * error:.0f}"
