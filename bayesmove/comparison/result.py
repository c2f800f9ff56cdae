"""The result of `compare`."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd
import xarray as xr
from threadpoolctl import threadpool_limits

from bayesmove.arrays import FloatArray
from bayesmove.comparison.groups import group_table
from bayesmove.comparison.model_fit import ModelFit
from bayesmove.comparison.settings import Settings
from bayesmove.comparison.trees import predictive_tree
from bayesmove.errors import InputError
from bayesmove.inference.refits import Refitter, refitter_of
from bayesmove.inference.search import profile_curves
from bayesmove.output import fit_plots
from bayesmove.output.blocks import as_html, as_text
from bayesmove.output.folder import REPORT, file_name, write_folder, write_page
from bayesmove.output.progress import progress_display
from bayesmove.output.report import report_files, report_page
from bayesmove.output.strict_json import plain, to_json
from bayesmove.output.summary import summary
from bayesmove.scores.derived import derived_table
from bayesmove.scores.evidence import evidence_table
from bayesmove.scores.fit import Fit
from bayesmove.scores.holdout import animal_folds, animal_table, future_fold, holdout_table
from bayesmove.scores.table import vuong
from bayesmove.storage.folder import read_result, write_result
from bayesmove.verdict.findings import Findings

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

type PathName = str | os.PathLike[str]


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Findings):
    """Every model's fit to one set of observations. Index it by a model's name.

    Its tables and verdict are described in `Findings`. Further work keeps to its seed, its draws
    and its `cores`.
    """

    tail: Comparison | None = field(default=None)
    cores: int | None = None

    @property
    def n(self) -> int:
        """The number of values or step lengths scored."""
        return self.observations.n_scored

    @property
    def notes(self) -> list[str]:
        """What was done to the data, and what to know about each fit."""
        return [*self.data_notes, *self.remarks]

    def __getitem__(self, name: str) -> ModelFit:
        if name not in self._by_name:
            raise KeyError(f"{name!r} is not in this comparison of {', '.join(self._by_name)}.")
        return self._by_name[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.fits)

    def vuong(self, first: str, second: str) -> tuple[float, float]:
        """Vuong's z, positive if `first` has the higher likelihood, and p. NaN if nested."""
        one, other = (self.fits[self[name].name] for name in (first, second))
        return vuong(one, other, self.observations)

    def predictive(
        self, name: str, *, draws: int = 1000, whole_tracks: bool = False
    ) -> xr.DataTree:
        """A tree for ArviZ's predictive checks, with a variable for each of `length` and `angle`.

        It has so many posterior draws, each with a data set, and the prior with 100 data sets.
        Under a model with memory each step is drawn given the real steps before it, as LOO-PIT
        needs. With `whole_tracks` a track follows its own steps, and shows the model's runs.
        """
        fit = self.fits[self[name].name]
        fit.require_code()
        with threadpool_limits(1):
            return predictive_tree(fit, draws, whole_tracks, self._settings.rng(name, "predictive"))

    def derived(
        self,
        quantiles: Sequence[float] = (0.5, 0.95),
        survival: Sequence[float] = (),
        *,
        weight: str | None = None,
    ) -> pd.DataFrame:
        """A length's mean, its `quantiles` and P(X > x) at `survival`, by model and on average.

        `weight` is one of the table's: loo, waic, stacking, bootstrap, aic, aicc or bic. By default
        it is loo, or aic where there are no posteriors.
        """
        kinds = [
            c.removesuffix("_weight")
            for c in self.table
            if c.endswith("_weight") and self.table[c].count()
        ]
        weight = weight or ("loo" if "loo" in kinds else "aic")
        if (kind := weight.lower().removesuffix("_weight")) not in kinds:
            raise InputError(f"weight is {weight!r}. This table has {', '.join(kinds) or 'none'}.")
        with threadpool_limits(1):
            return derived_table(self.fits, self.table[f"{kind}_weight"], quantiles, survival)

    def leave_one_animal_out(self, *, progress: bool = False) -> pd.DataFrame:
        """Each model's elpd for whole animals that it has not seen: one refit for each animal."""
        return self._hold_out("animals", animal_folds(self.observations), progress)

    def leave_future_out(self, start: float = 0.5, *, progress: bool = False) -> pd.DataFrame:
        """Each model's elpd for the steps after a share of each track, each from those before."""
        return self._hold_out("future", future_fold(self.observations, start), progress)

    def by_animal(self) -> pd.DataFrame:
        """How well each model predicts each animal's own observations, against the best for it."""
        return animal_table(self.fits, self.observations)

    def contrast_groups(
        self, groups: Mapping[str, str] | None = None, *, progress: bool = False
    ) -> pd.DataFrame:
        """Differences between groups in each partially pooled model's population parameters.

        `groups` maps each animal to its group. By default they are those read with `by`.
        """
        self._require_posteriors()
        with threadpool_limits(1), progress_display(progress) as show:
            table = group_table(self.fits, self.observations, groups, self._settings, show)
        self.on_request["groups"] = table
        return table

    def evidence(self) -> pd.DataFrame:
        """Marginal likelihoods and posterior model probabilities, beside the BIC weights."""
        self._require_posteriors()
        with threadpool_limits(1):
            refitter = partial(self._refitter, "evidence")
            self.on_request["evidence"] = evidence_table(self.fits, self.table, refitter)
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
                "resolution": observations.cell or None,
                "n_zeros": observations.n_zeros,
                "angles": observations.angles,
                "scale": observations.scale,
                "left_out": observations.left_out,
                "models": models,
                "cutoff": self.cutoff and asdict(self.cutoff),
                "tail": self.tail and self.tail.to_dict(),
                "on_request": {
                    kind: table.to_dict("index") for kind, table in self.on_request.items()
                },
                "verdict": asdict(self.verdict),
                "interrupted": self.interrupted,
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
        self._add_profiles()
        write_result(self, self.to_dict(), Path(folder))
        return Path(folder)

    def export(self, folder: PathName, *, save: bool = True) -> list[Path]:
        """Save the result, and write its report, tables and figures beside it."""
        files = report_files(self, self.figures())
        for name, fit in self.fits.items():
            if fit.model.has_memory and fit.model.has_density and fit.is_fitted:
                files[f"{file_name(name)}_states.csv"] = self[name].states()
        if any(fit.layout.animals and fit.is_fitted for fit in self.fits.values()):
            files["by_animal.csv"] = self.by_animal().reset_index()
        if save:
            self.save(folder)
        return write_folder(Path(folder), REPORT, files)

    def __repr__(self) -> str:
        return as_text(summary(self))

    def _repr_html_(self) -> str:
        return as_html(summary(self))

    @cached_property
    def _by_name(self) -> dict[str, ModelFit]:
        return {name: ModelFit(fit) for name, fit in self.fits.items()}

    def _add_profiles(self) -> None:
        """Only figures need the curves, but a saved result must give them without a refit."""
        for fit in self.fits.values():
            if fit.maximum and fit.has_code and not (fit.profiles or fit.layout.animals):
                with threadpool_limits(1):
                    draws = fit.chains.flat if fit.chains else None
                    fit.profiles.update(profile_curves(fit.candidate, fit.maximum, draws))
        if self.tail:
            self.tail._add_profiles()

    @property
    def _settings(self) -> Settings:
        options = self.provenance["options"]
        return Settings.of(
            {"seed": options["seed"], "draws": options["draws"], "cores": self.cores}
        )

    def _require_posteriors(self) -> None:
        if not any(fit.chains for fit in self.fits.values()):
            raise InputError("That needs posteriors, and there are none. Compare with a sampler.")

    def _refitter(self, kind: str, fit: Fit) -> Refitter:
        chains, settings = fit.posterior[0], self._settings
        fit.require_code()
        rng = settings.rng(fit.model.name, kind)
        return refitter_of(fit.candidate, chains, fit.maximum, rng, settings.n_cores)

    def _hold_out(self, kind: str, folds: dict[str, FloatArray], progress: bool) -> pd.DataFrame:
        self._require_posteriors()
        with threadpool_limits(1), progress_display(progress) as show:
            self.on_request[kind] = holdout_table(
                self.fits,
                self.observations,
                folds,
                partial(self._refitter, kind),
                lambda name, share: show(name, f"leaving out {kind}", share),
            )
        return self.on_request[kind]


def load(folder: PathName) -> Comparison:
    """Open a result that `Comparison.save` or `--out` wrote. Nothing is refitted."""
    return read_result(Comparison, folder)
