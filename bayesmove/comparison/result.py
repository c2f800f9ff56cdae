"""The result of `compare`."""

from collections.abc import Iterator
from dataclasses import asdict
from importlib.metadata import version
from os import PathLike
from pathlib import Path
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmove.comparison.model_fit import ModelFit
from bayesmove.observations.observations import Observations
from bayesmove.output.folder import write_folder
from bayesmove.output.strict_json import plain, to_json
from bayesmove.output.summary import Summary
from bayesmove.output.survival import plot_survival
from bayesmove.scores.remarks import remarks
from bayesmove.scores.standing import Standing
from bayesmove.scores.table import model_table, parameter_table
from bayesmove.scores.verdict import reach_verdict


class Comparison:
    """Every model's fit to one set of observations. Index it by a model's name.

    Attributes:
        table: A row for each model, the best by LOO first.
        parameters: The MLE and profile interval beside the posterior mean and interval.
        verdict: The conclusion, as fields and as text.
        notes: What was done to the data, and what to know about each fit.
        observations: What was scored, and what was left out.
    """

    def __init__(
        self,
        standings: dict[str, Standing],
        observations: Observations,
        notes: list[str],
        seed: int,
        *,
        xmin_was_given: bool,
    ) -> None:
        self.observations = observations
        self.seed = int(seed)
        self.table = model_table(standings, observations)
        self._standings = {name: standings[name] for name in self.table.index}
        self._fits = {name: ModelFit(each, observations) for name, each in self._standings.items()}
        self.parameters = parameter_table(self._standings)
        self.verdict = reach_verdict(
            self.table, self._standings, observations, xmin_was_given=xmin_was_given
        )
        self._remarks = [
            text for each in self._standings.values() for text in remarks(each, observations)
        ]
        self.data_notes = [*observations.notes, *notes]
        self.notes = [*self.data_notes, *self._remarks]

    @property
    def n(self) -> int:
        """The number of values or step lengths scored."""
        return self.observations.n

    def __getitem__(self, name: str) -> ModelFit:
        if name not in self._fits:
            raise KeyError(f"{name!r} is not in this comparison of {', '.join(self._fits)}.")
        return self._fits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._fits)

    def to_dict(self) -> dict[str, Any]:
        """Everything in the tables, with None for what is missing or unbounded."""
        observations, support = self.observations, self.observations.support
        models = self.table.to_dict("index")
        for (name, label), row in self.parameters.to_dict("index").items():
            row["ci"] = [row.pop("ci_low"), row.pop("ci_high")]
            row["interval"] = [row.pop("interval_low"), row.pop("interval_high")]
            models[name].setdefault("parameters", {})[label] = row
        return plain(
            {
                "n": self.n,
                "n_angles": observations.n_angles,
                "n_censored": int(observations.count[observations.censored].sum()),
                "n_animals": observations.n_animals,
                "xmin": support.xmin,
                "xmax": support.xmax,
                "bin_width": support.bin_width,
                "angles": observations.angles,
                "scale": observations.scale,
                "left_out": observations.left_out,
                "models": models,
                "tail": None,
                "verdict": asdict(self.verdict),
                "notes": self.notes,
                "seed": self.seed,
                "bayesmove": version("bayesmove"),
            }
        )

    def to_json(self) -> str:
        return to_json(self.to_dict())

    def plot_survival(self, ax: Axes | None = None) -> Figure:
        """The observed survival curve on log–log axes, with every fit and its posterior band."""
        return plot_survival(self._standings, self.observations, ax)

    def export(self, folder: str | PathLike[str]) -> list[Path]:
        """Write the JSON, the tables and the survival plot, replacing only an earlier export."""
        files: dict[str, Any] = {
            "summary.txt": f"{self}\n",
            "table.csv": self.table.reset_index(),
            "parameters.csv": self.parameters.reset_index(),
            **dict.fromkeys(["survival.png", "survival.pdf"], self.plot_survival()),
            "result.json": self.to_json(),
        }
        for name, each in self._standings.items():
            if each.model.has_memory and each.bayesian:
                files[f"{name}_states.csv"] = self[name].states()
        return write_folder(Path(folder), "comparison", files)

    def summary(self, *, data_notes: bool = True) -> Summary:
        notes = self.data_notes if data_notes else []
        return Summary(
            self.observations, notes, self.table, self.parameters, self._remarks, self.verdict
        )

    def __repr__(self) -> str:
        return self.summary().to_text()

    def _repr_html_(self) -> str:
        return self.summary().to_html()
