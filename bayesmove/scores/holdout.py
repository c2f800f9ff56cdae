"""Predicting whole animals, or the future, from the rest of the data.

log p(held out | the rest) is the log ratio of two normalising constants, so each costs one refit.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError, InputError
from bayesmove.inference.refits import Refitter
from bayesmove.observations.observations import Observations
from bayesmove.scores.fit import Fit
from bayesmove.scores.information import sum_and_error, sum_and_serial_error, weights

type Report = Callable[[str, float], None]

_MOST_ANIMALS = 500


def animal_folds(observations: Observations) -> dict[str, FloatArray]:
    """For each animal, how many observations of each row are its own."""
    sample, row_of = observations.sample, observations.row_of
    if not 2 <= observations.n_animals <= _MOST_ANIMALS or sample.animals is None:
        raise InputError(
            f"Leaving out animals needs from 2 to {_MOST_ANIMALS} of them, and there are "
            f"{observations.n_animals}. Name their column with --id."
        )
    count = sample.count * (observations.scored_count > 0)[row_of]
    items = np.flatnonzero((row_of >= 0) & (count > 0))
    by_animal = pd.Series(items).groupby(sample.animals[items], observed=True)
    return {
        str(name): np.bincount(row_of[rows], count[rows], len(observations.count))
        for name, rows in by_animal
    }


def future_fold(observations: Observations, start: float) -> dict[str, FloatArray]:
    """The steps after the first share `start` of each animal's."""
    if observations.starts_segment is None:
        raise InputError("Leaving out the future needs a sequence of steps, uncut by xmin or xmax.")
    if not 0 < start < 1:
        raise InputError(f"start is {start!r}, but it must be a share between 0 and 1.")
    animals = observations.sample.animals
    count = pd.Series(observations.scored_count)
    by_track = count.groupby(np.zeros(len(count)) if animals is None else animals.codes)
    return {"future": (count * (by_track.cumsum() > start * by_track.transform("sum"))).to_numpy()}


def holdout_table(
    fits: Mapping[str, Fit],
    observations: Observations,
    folds: dict[str, FloatArray],
    refitter_for: Callable[[Fit], Refitter],
    report: Report,
) -> pd.DataFrame:
    """A row for each model, best first, and a column of elpd for each fold if there are several."""
    scores, failures = {}, {}
    for name, fit in fits.items():
        try:
            refitter, elpd = refitter_for(fit), []
            for done, held_out in enumerate(folds.values()):
                report(name, done / len(folds))
                elpd.append(refitter.predict(held_out))
            scores[name] = np.array(elpd)
        except FitError as failure:
            scores[name], failures[name] = np.full(len(folds), np.nan), str(failure)
    table = pd.DataFrame({"elpd": {name: by_fold.sum() for name, by_fold in scores.items()}})
    table = table.sort_values("elpd", ascending=False).rename_axis("model")
    best = table.index[0]
    table["delta"] = table["elpd"] - table["elpd"].max()
    table["se_delta"] = np.nan
    for name in table.index.difference(list(failures)):
        if len(folds) > 1:
            error = sum_and_error(scores[name] - scores[best], np.ones(len(folds)))[1]
        else:
            # One fold has no spread, so its steps' LOO terms stand in for their forecasts.
            own_loo, best_loo = fits[name].pointwise.loo, fits[best].pointwise.loo
            error = sum_and_serial_error(own_loo - best_loo, *folds.values())[1]
        table.loc[name, "se_delta"] = error
    table["weight"] = weights(table["elpd"].to_numpy())
    table["failure"] = pd.Series(failures, dtype="str")
    by_fold = pd.DataFrame(scores, [f"elpd[{name}]" for name in folds]).T
    return table.join(by_fold) if len(folds) > 1 else table


def animal_table(fits: Mapping[str, Fit], observations: Observations) -> pd.DataFrame:
    """LOO by animal and model. AIC divides among animals only where each was fitted alone."""
    frames = {}
    for animal, count in animal_folds(observations).items():
        rows = {}
        for name, fit in fits.items():
            loo, aic = float(count @ fit.scores.loo) if fit.scores else np.nan, np.nan
            if fit.candidate.is_separable and fit.maximum and fit.maximum.terms is not None:
                n_free = fit.layout.n_free / len(fit.layout.animals)
                aic = 2 * (n_free - float(count @ fit.maximum.terms))
            if np.isfinite([loo, aic]).any():
                rows[name] = loo, aic
        scores = pd.DataFrame.from_dict(rows, "index", float, ["loo", "aic"])
        frames[animal] = pd.DataFrame(
            {
                "n": int(count @ (observations.has_length | observations.is_zero)),
                "delta_aic": scores["aic"] - scores["aic"].min(),
                "aic_weight": weights(-scores["aic"].to_numpy() / 2),
                "delta_loo": scores["loo"] - scores["loo"].max(),
                "loo_weight": weights(scores["loo"].to_numpy()),
            }
        ).sort_values("delta_loo", ascending=False)
    return pd.concat(frames, names=["animal", "model"])
