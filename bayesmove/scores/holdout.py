"""Predicting whole animals, or the future, from the rest of the data.

log p(held out | the rest) is the log ratio of two normalising constants, so each costs one refit.
"""

from collections.abc import Callable, Mapping

import numpy as np
import pandas as pd

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError, InputError
from bayesmove.observations.observations import Observations
from bayesmove.scores.information import sum_and_error, sum_and_serial_error, weights
from bayesmove.scores.refits import Predictor
from bayesmove.scores.standing import Standing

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
        str(name): np.bincount(row_of[own], count[own], len(observations.count))
        for name, own in by_animal
    }


def future_fold(observations: Observations, start: float) -> dict[str, FloatArray]:
    """The steps after the first share `start` of each animal's."""
    if observations.starts_segment is None:
        raise InputError("Leaving out the future needs a sequence of steps, uncut by xmin or xmax.")
    if not 0 < start < 1:
        raise InputError(f"start is {start!r}, but it must be a share between 0 and 1.")
    animals = observations.sample.animals
    count = pd.Series(observations.scored_count)
    own = count.groupby(np.zeros(len(count)) if animals is None else animals.codes)
    return {"future": (count * (own.cumsum() > start * own.transform("sum"))).to_numpy()}


def holdout_table(
    standings: Mapping[str, Standing],
    observations: Observations,
    folds: dict[str, FloatArray],
    refitter: Callable[[Standing], Predictor],
    report: Report,
) -> pd.DataFrame:
    """A row for each model, best first, and a column of elpd for each fold if there are several."""
    scores, failures = {}, {}
    for name, standing in standings.items():
        try:
            if standing.bayesian is None:
                raise FitError(standing.failure)
            own, found = refitter(standing), []
            for done, held_out in enumerate(folds.values()):
                report(name, done / len(folds))
                found.append(own.predict(held_out))
            scores[name] = np.array(found)
        except FitError as failure:
            scores[name], failures[name] = np.full(len(folds), np.nan), str(failure)
    table = pd.DataFrame({"elpd": {name: each.sum() for name, each in scores.items()}})
    table = table.sort_values("elpd", ascending=False).rename_axis("model")
    best = table.index[0]
    table["delta"] = table["elpd"] - table["elpd"].max()
    table["se_delta"] = np.nan
    for name in table.index.difference(list(failures)):
        if len(folds) > 1:
            error = sum_and_error(scores[name] - scores[best], np.ones(len(folds)))[1]
        else:
            # One fold has no spread, so its steps' LOO terms stand in for their forecasts.
            own_loo, best_loo = (standings[each].pointwise.loo for each in (name, best))
            error = sum_and_serial_error(own_loo - best_loo, *folds.values())[1]
        table.loc[name, "se_delta"] = error
    table["weight"] = weights(table["elpd"].to_numpy())
    table["failure"] = pd.Series(failures, dtype="str")
    by_fold = pd.DataFrame(scores, [f"elpd[{name}]" for name in folds]).T
    return table.join(by_fold) if len(folds) > 1 else table


def animal_table(standings: Mapping[str, Standing], observations: Observations) -> pd.DataFrame:
    """LOO by animal and model. AIC divides among animals only where each was fitted alone."""
    frames = {}
    for animal, count in animal_folds(observations).items():
        rows = {}
        for name, each in standings.items():
            if each.bayesian and each.classical:
                is_alone = not each.layout.shared_labels
                size = each.layout.n_free / len(each.model.animals) if is_alone else np.nan
                rows[name] = count @ each.pointwise.loo, 2 * (size - count @ each.classical.terms)
        own = pd.DataFrame.from_dict(rows, "index", float, ["loo", "aic"])
        frames[animal] = pd.DataFrame(
            {
                "n": int(count @ (observations.has_length | observations.is_zero)),
                "delta_aic": own["aic"] - own["aic"].min(),
                "aic_weight": weights(-own["aic"].to_numpy() / 2),
                "delta_loo": own["loo"] - own["loo"].max(),
                "loo_weight": weights(own["loo"].to_numpy()),
            }
        ).sort_values("delta_loo", ascending=False)
    return pd.concat(frames, names=["animal", "model"])
