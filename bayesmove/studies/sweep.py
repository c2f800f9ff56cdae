"""One data set under many choices of processing."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesmove.comparison.settings import Input, Settings, as_data
from bayesmove.errors import InputError
from bayesmove.observations.select import select
from bayesmove.output.blocks import Block, Table
from bayesmove.studies import plots, rates
from bayesmove.studies.grid import PROCESSING, data_identity, grid, options_in, processed
from bayesmove.studies.results import Results, shown
from bayesmove.studies.runner import Cell, Job, run
from bayesmove.studies.store import Row
from bayesmove.studies.trial import trial
from bayesmove.tracks.samples import Steps, Values
from bayesmove.tracks.tracks import Tracks

_PLANK_GRID = {"subsample": [1, 2, 5, 10, 20], "turn_cosine": [1, 0.9, 0.5, 0]}
_CUT_AT_SHARES = (0, 0.25, 0.5, 0.75, 0.9)
_MOST_NAMED = 4
_VOID = {rates.FAILED, rates.NOT_COMPARED}


def sweep(
    data: Input,
    *,
    xmin: Any = None,
    speed: Any = None,
    subsample: Any = None,
    turn_cosine: Any = None,
    turn_method: Any = None,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
    **options: Any,
) -> Sweep:
    """Compare the models at every combination of some choices, each a value or a list.

    With no choice given, a track is swept over the sampling steps and turn angles of Plank et al.,
    and values over five cut-offs.

    Args:
        xmin: Cut-offs. "auto" searches for one, and None takes the whole range and the tail.
        speed: Thresholds at which to compare bouts.
        subsample: Keep one fix in so many.
        turn_cosine: Cosines at which to identify turns; 1 identifies none.
        turn_method: "nonlocal", "local" or "autocorrelation".
        options: Those of `compare`, for every cell.

    `out`, `workers`, `scheduler` and `progress` are as for `study`.
    """
    count, censored = options.pop("count", None), options.pop("censored", None)
    common = Settings.of(options)
    given = as_data(data, common.covariates, count, censored)
    axes = {"speed": speed, "subsample": subsample, "turn_cosine": turn_cosine}
    axes |= {"turn_method": turn_method, "xmin": xmin}
    if not isinstance(given, Tracks):
        for name in PROCESSING:
            if axes[name] is not None:
                raise InputError(f"{name} needs a track, and these data have no positions.")
    if all(levels is None for levels in axes.values()):
        axes = _PLANK_GRID if isinstance(given, Tracks) else {"xmin": _cutoffs(given, common)}
    cells = grid(axes, common)
    identity = {"data": data_identity(given), "options": common.described()}
    job = Job("sweep", cells, 1, _Trials(given, cells, common), identity)
    return Sweep(job.plan, run(job, out, workers, scheduler, progress))


@dataclass(frozen=True)
class _Trials:
    data: Tracks | Steps | Values
    cells: list[Cell]
    options: Settings

    def __call__(self, number: int, _: int) -> list[Row]:
        cell = self.cells[number]
        return trial(processed(self.data, cell), options_in(cell, self.options))


def _cutoffs(sample: Steps | Values, options: Settings) -> list[float | None]:
    if options.zero_mass:
        raise InputError(
            "A mass at zero allows no cut-off, so there is nothing to sweep. Use compare."
        )
    if isinstance(sample, Values) and sample.edges:
        return [None, *[edge for edge in sample.edges if edge > 0][1:-3][:4]]
    whole = select(sample, bin_width=options.bin_width, resolution=options.resolution)
    lengths, count = whole.length[whole.has_length], whole.count[whole.has_length]
    cuts = np.quantile(lengths, _CUT_AT_SHARES, weights=count, method="inverted_cdf")
    # Rounded, since a continuous cut-off must not be one of the values.
    digits = 12 if whole.support.bin_width else 2
    return [None, *(float(f"{cut:.{digits}g}") for cut in np.unique(cuts)[1:])]


class Sweep(Results):
    """The result of `sweep`. Its scores are differences and weights within a cell."""

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """A row for each cell: the best model by each criterion, and the verdict."""
        picked = rates.picks(self.table).reset_index("replicate", drop=True)
        main = self.table[self.table["range"] == "main"]
        chosen = main[main["model"] == main["verdict"]].set_index("cell")
        picked = picked.assign(n=main.groupby("cell")["n"].first(), fits=chosen["fits"])
        return self._with_cells(picked.reset_index())

    @property
    def text(self) -> str:
        """Where the verdict holds, in words."""
        verdicts = self.verdicts
        said = {rates.CANNOT_TELL: "the data cannot tell", rates.FAILED: "the comparison failed"}
        said[rates.NOT_COMPARED] = "only one model could be scored"
        sentences = [
            self._where(verdicts["verdict"].map(lambda m: said.get(m, f"the verdict is {m}"))),
            self._where("a Lévy walk is " + verdicts["levy"][verdicts["levy"] != rates.FAILED]),
        ]
        is_scored = ~verdicts["aic"].isin(_VOID) & ~verdicts["loo"].isin(_VOID)
        is_named = verdicts["fits"].notna()
        if is_named.any():
            sentences.append(
                f"The chosen model fits in {verdicts['fits'].sum()} of {is_named.sum()}."
            )
        if is_scored.any():
            n_same = (verdicts["aic"] == verdicts["loo"])[is_scored].sum()
            sentences.append(
                f"AIC and LOO put the same model first in {n_same} of {is_scored.sum()}."
            )
        return " ".join(filter(None, sentences))

    def tables(self) -> dict[str, pd.DataFrame]:
        estimates = self.parameters.drop(columns=["replicate", "true_value", "rank"])
        table = self.table.drop(columns="replicate")
        return {"verdicts": self.verdicts, "table": table, "parameters": estimates}

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text} | super().to_dict()

    def plot_map(self, *models: str) -> Figure:
        """AIC weight beside LOO weight over the cells, for these models or for all."""
        main = self.table[self.table["range"] == "main"]
        return plots.weight_maps(main, self.cells, self._axes, models or sorted(set(main["model"])))

    def plot_estimates(self) -> Figure:
        """Each model's estimates against the cut-off."""
        main = self.parameters[self.parameters["range"] == "main"]
        # Parameters of turns and of switching exist only at the lowest cut-off.
        varies = main.groupby(["model", "parameter"])["lowest"].transform("nunique") > 1
        others = [axis for axis in self._axes if axis != "xmin"]
        return plots.against_cutoff(main[varies] if varies.any() else main, others)

    def figures(self) -> dict[str, Figure]:
        if self.parameters.empty:
            return {}
        return {"map": self.plot_map()} | (
            {"estimates": self.plot_estimates()} if "xmin" in self._axes else {}
        )

    def _where(self, outcomes: pd.Series) -> str:
        clauses = []
        for outcome, n in outcomes.value_counts().items():
            place = self._described(self.cells.loc[outcomes.index[outcomes == outcome]])
            share = f"all {n}" if n == len(self.cells) else f"{n} of {len(self.cells)}"
            clauses.append(f"{outcome} in {share} cells{place}")
        text = "; ".join(clauses)
        return text and f"{text[0].upper()}{text[1:]}."

    def _described(self, some: pd.DataFrame) -> str:
        """In brackets, the settings of some cells, if they are a block of the grid or few."""
        levels = {name: list(dict.fromkeys(map(shown, some[name]))) for name in self._axes}
        if len(some) == len(self.cells):
            return ""
        if len(some) == np.prod([len(values) for values in levels.values()]):
            parts = [
                f"{name} {', '.join(values)}"
                for name, values in levels.items()
                if len(values) < self.cells[name].nunique(dropna=False)
            ]
            return f" ({' with '.join(parts)})"
        if len(some) > _MOST_NAMED:
            return ""
        places = (
            " with ".join(f"{k} {shown(c[k])}" for k in levels) for c in some.to_dict("records")
        )
        return f" ({', '.join(places)})"

    def _blocks(self) -> Iterator[Block]:
        axes, rows = self._axes or list(self.cells), []
        for cell in self.verdicts.to_dict("records"):
            n = "–" if pd.isna(cell["n"]) else f"{cell['n']:,}"
            fits = "–" if pd.isna(cell["fits"]) else "yes" if cell["fits"] else "no"
            both = (
                "–"
                if {cell["aic"], cell["loo"]} & _VOID
                else "agree"
                if cell["aic"] == cell["loo"]
                else "differ"
            )
            setting = ", ".join(shown(cell[axis]) for axis in axes)
            rows.append([setting, n, cell["verdict"], fits, cell["levy"], both])
        yield Table([", ".join(axes), "n", "verdict", "fits", "Lévy", "AIC and LOO"], rows)
        yield from self._about_failures()
        yield self.text
