"""The result of `compare`."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
from threadpoolctl import threadpool_limits

from bayesmove.arrays import FloatArray
from bayesmove.comparison.fitting import Settings
from bayesmove.comparison.groups import group_table
from bayesmove.comparison.model_fit import ModelFit
from bayesmove.comparison.partial import Hierarchy, PartialRefitter
from bayesmove.comparison.unpooled import UnpooledRefitter
from bayesmove.inference.compiled import compile_model
from bayesmove.inference.maximum import profile_curves
from bayesmove.models.data import Data
from bayesmove.models.pooling import ByAnimal
from bayesmove.output import fit_plots
from bayesmove.output.folder import REPORT, file_name, write_folder, write_page
from bayesmove.output.layout import as_html, as_text
from bayesmove.output.progress import progress_display
from bayesmove.output.report import report_files, report_page
from bayesmove.output.strict_json import plain, to_json
from bayesmove.output.summary import summary
from bayesmove.scores.findings import Findings
from bayesmove.scores.holdout import animal_folds, animal_table, future_fold, holdout_table
from bayesmove.scores.marginal import evidence_table
from bayesmove.scores.refits import Predictor, Refitter
from bayesmove.scores.standing import Standing
from bayesmove.scores.table import vuong

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type PathName = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Findings):
    """Every model's fit to one set of observations. Index it by a model's name.

    Its tables and verdict are described in `Findings`.
    """

    tail: "Comparison | None" = field(default=None)

    @property
    def n(self) -> int:
        """The number of values or step lengths scored."""
        return self.observations.n_scored

    @property
    def notes(self) -> list[str]:
        """What was done to the data, and what to know about each fit."""
        return [*self.data_notes, *self.remarks]

    def __getitem__(self, name: str) -> ModelFit:
        if name not in self._fits:
            raise KeyError(f"{name!r} is not in this comparison of {', '.join(self._fits)}.")
        return self._fits[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.standings)

    def vuong(self, first: str, second: str) -> tuple[float, float]:
        """Vuong's z, positive if `first` has the higher likelihood, and p. NaN if nested."""
        one, other = (self.standings[self[name].name] for name in (first, second))
        return vuong(one, other, self.observations)

    def leave_one_animal_out(self, *, progress: bool = False) -> pd.DataFrame:
        """Each model's elpd for whole animals that it has not seen: one refit for each animal."""
        return self._hold_out("animals", animal_folds(self.observations), progress)

    def leave_future_out(self, start: float = 0.5, *, progress: bool = False) -> pd.DataFrame:
        """Each model's elpd for the steps after a share of each track, each from those before."""
        return self._hold_out("future", future_fold(self.observations, start), progress)

    def by_animal(self) -> pd.DataFrame:
        """How well each model predicts each animal's own observations, against the best for it."""
        return animal_table(self.standings, self.observations)

    def contrast_groups(
        self, groups: Mapping[str, str] | None = None, *, progress: bool = False
    ) -> pd.DataFrame:
        """Differences between groups in each partially pooled model's population parameters.

        `groups` maps each animal to its group. By default they are those read with `by`.
        """
        with threadpool_limits(1), progress_display(progress) as show:
            table = group_table(self.standings, self.observations, groups, self._settings, show)
        self.on_request["groups"] = table
        return table

    def evidence(self) -> pd.DataFrame:
        """Marginal likelihoods and posterior model probabilities, beside the BIC weights."""
        with threadpool_limits(1):
            refitter = partial(self._refitter, "evidence")
            self.on_request["evidence"] = evidence_table(self.standings, self.table, refitter)
        return self.on_request["evidence"]

    def to_dict(self) -> dict[str, Any]:
        """Everything in the tables, with None for what is missing or unbounded."""
        observations, support = self.observations, self.observations.support
        models = self.table.to_dict("index")
        for name, row in self.contrast.to_dict("index").items():
            models[name] |= {"contrast": row, "checks": {}, "parameters": {}}
        for (name, label), row in self.checks.to_dict("index").items():
            models[name]["checks"][label] = row
        for (name, label), row in self.parameters.to_dict("index").items():
            row["ci"] = [row.pop("ci_low"), row.pop("ci_high")]
            row["interval"] = [row.pop("interval_low"), row.pop("interval_high")]
            models[name]["parameters"][label] = row
        return plain(
            {
                "n": self.n,
                "n_angles": observations.n_angles,
                "n_censored": int(observations.count[observations.censored].sum()),
                "n_animals": observations.n_animals,
                "xmin": support.xmin,
                "xmax": support.xmax,
                "bin_width": support.bin_width,
                "bin_edges": support.edges or None,
                "n_zeros": observations.n_zeros,
                "angles": observations.angles,
                "scale": observations.scale,
                "left_out": observations.left_out,
                "models": models,
                "cutoff": self.cutoff and asdict(self.cutoff),
                "tail": self.tail and self.tail.to_dict(),
                "on_request": {
                    kind: each.to_dict("index") for kind, each in self.on_request.items()
                },
                "verdict": asdict(self.verdict),
                "notes": self.notes,
                "provenance": self.provenance,
            }
        )

    def to_json(self) -> str:
        return to_json(self.to_dict())

    def plot_survival(self, ax: "Axes | None" = None) -> "Figure":
        """The observed survival curve on log–log axes, with every fit and its posterior band."""
        return fit_plots.plot_survival(self, ax)

    def figures(self) -> dict[str, "Figure"]:
        """Every figure of the report, by name."""
        self._add_profiles()
        return fit_plots.all_figures(self)

    def report(self, path: PathName, *, overwrite: bool = False) -> Path:
        """Write one self-contained HTML page. Unasked, it replaces only an earlier report."""
        return write_page(Path(path), report_page(self, self.figures()), overwrite)

    def save(self, folder: PathName) -> Path:
        """Store the whole result for `load`, replacing only an earlier one."""
        # Storage knows this class, so it cannot be imported first.
        from bayesmove.comparison.storage import save

        self._add_profiles()
        save(self, Path(folder))
        return Path(folder)

    def export(self, folder: PathName, *, save: bool = True) -> list[Path]:
        """Save the result, and write its report, tables and figures beside it."""
        files = report_files(self, self.figures())
        for name, each in self.standings.items():
            if each.model.has_memory and each.model.has_density and each.bayesian:
                files[f"{file_name(name)}_states.csv"] = self[name].states()
        if any(each.model.animals and each.bayesian for each in self.standings.values()):
            files["by_animal.csv"] = self.by_animal().reset_index()
        if save:
            self.save(folder)
        return write_folder(Path(folder), REPORT, files)

    def __repr__(self) -> str:
        return as_text(summary(self))

    def _repr_html_(self) -> str:
        return as_html(summary(self))

    @cached_property
    def _fits(self) -> dict[str, ModelFit]:
        return {name: ModelFit(each, self.observations) for name, each in self.standings.items()}

    def _add_profiles(self) -> None:
        """Only figures need the curves, but a saved result must give them without a refit."""
        for each in self.standings.values():
            is_due = each.model.has_density and not each.model.animals
            if is_due and each.classical and each.bayesian and not each.classical.profiles:
                compiled = compile_model(each.model, Data.of(self.observations))
                maximum, draws = each.classical.maximum, each.bayesian.chains.flat
                with threadpool_limits(1):
                    curves = profile_curves(compiled, self.observations, maximum, draws)
                each.classical.profiles.update(curves)
        if self.tail:
            self.tail._add_profiles()

    @property
    def _settings(self) -> Settings:
        return Settings(self.provenance["options"]["seed"], os.cpu_count() or 1)

    def _refitter(self, kind: str, standing: Standing) -> Predictor:
        assert standing.classical
        assert standing.bayesian
        model, observations, chains = standing.model, self.observations, standing.bayesian.chains
        rng, cores = self._settings.rng(model.name, kind), self._settings.cores
        if isinstance(model, ByAnimal):
            if model.is_partial:
                return PartialRefitter(Hierarchy(model, observations), chains, rng, cores)
            return UnpooledRefitter(standing, observations, rng, cores)
        maximum = standing.classical.maximum
        compiled = compile_model(model, Data.of(observations)).centred(maximum.has_spare_component)
        return Refitter(compiled, observations, chains, maximum.peaks, rng, cores)

    def _hold_out(self, kind: str, folds: dict[str, FloatArray], progress: bool) -> pd.DataFrame:
        with threadpool_limits(1), progress_display(progress) as show:
            self.on_request[kind] = holdout_table(
                self.standings,
                self.observations,
                folds,
                partial(self._refitter, kind),
                lambda name, share: show(name, f"leaving out {kind}", share),
            )
        return self.on_request[kind]
