"""The table of parameters: each one's maximum likelihood beside its posterior."""

from collections.abc import Iterator, Mapping

import numpy as np
import pandas as pd

from bayesmove.arrays import FloatArray
from bayesmove.inference.chains import ROUGH
from bayesmove.scores.fit import Fit
from bayesmove.scores.sensitivity import power_sensitivity
from bayesmove.tracks.geometry import wrapped

POSTERIOR_COLUMNS = ["mean", "sd", "interval_low", "interval_high"]
_COLUMNS = ["mle", "ci_low", "ci_high", *POSTERIOR_COLUMNS]
_COLUMNS += ["prior_sensitivity", "likelihood_sensitivity"]


def parameter_table(fits: Mapping[str, Fit]) -> pd.DataFrame:
    frames = {name: estimates(fit) for name, fit in fits.items()}
    for name, fit in fits.items():
        frames[name] = pd.concat(
            [_with_sensitivity(frames[name], fit), *_derived(fit, frames[name])]
        )
    return pd.concat(frames, names=["model", "parameter"])


def estimates(fit: Fit) -> pd.DataFrame:
    """A row for each label."""
    layout, maximum = fit.layout, fit.maximum
    numbers = np.full((len(layout.labels), len(_COLUMNS)), np.nan)
    if maximum:
        numbers[:, 0], numbers[:, 1:3] = maximum.estimates, maximum.intervals
    if fit.chains:
        numbers[:, 3:7] = _summary(fit.chains.flat)
        numbers[fit.chains.falls_short(ROUGH), 3:7] = np.nan
    return pd.DataFrame(numbers, layout.labels, _COLUMNS).assign(
        on_boundary=np.isin(layout.labels, maximum.on_boundary if maximum else []),
        prior=[parameter.prior.text for parameter in layout.parameters for _ in parameter.labels],
    )


def _summary(draws: FloatArray) -> FloatArray:
    limits = np.quantile(draws, [0.025, 0.975], axis=0)
    return np.array([draws.mean(axis=0), draws.std(axis=0, ddof=1), *limits]).T


def _with_sensitivity(frame: pd.DataFrame, fit: Fit) -> pd.DataFrame:
    latent = [label for p in fit.layout.parameters if p.role == "latent" for label in p.labels]
    is_shown = (
        frame.index.isin(fit.layout.shared_labels)
        & ~frame.index.isin(latent)
        & frame["mean"].notna()
    )
    if fit.chains and fit.log_prior is not None and is_shown.any():
        draws = fit.chains.flat[:, is_shown]
        frame.loc[is_shown, "prior_sensitivity"] = power_sensitivity(draws, fit.log_prior)
        # The data act on a population through its latent members, which this would not see.
        if not latent:
            sensitivity = power_sensitivity(draws, fit.pointwise.loglik_by_draw)
            frame.loc[is_shown, "likelihood_sensitivity"] = sensitivity
    return frame


def _derived(fit: Fit, frame: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Rows for parameters in their usual form, such as the mean turn. They have no profiles."""
    layout = fit.layout
    estimate, draws = layout.as_point(frame["mle"].to_numpy()), fit.draws
    for source, derive in fit.candidate.derivations:
        for name, at_maximum in derive(estimate).items():
            labels = [label.replace(source.name, name) for label in source.labels]
            rows = frame.loc[source.labels, ["on_boundary", "prior"]].set_axis(labels)
            rows["mle"] = np.ravel(at_maximum)
            if frame.loc[source.labels, "mean"].notna().all():
                values = derive(draws)[name].reshape(-1, len(labels))
                if name == "mean_turn":
                    # Within half a turn of their circular mean, so that limits may pass ±π.
                    middle = np.angle(np.exp(1j * values).sum(axis=0))
                    values, rows["mle"] = (
                        middle + wrapped(x - middle) for x in (values, np.ravel(at_maximum))
                    )
                rows[POSTERIOR_COLUMNS] = _summary(values)
            yield rows
