"""The main job: fit every model in both frameworks to one set of observations."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from numbers import Integral
from typing import Any, Literal

import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from bayesmove.comparison.fitting import Settings, fit
from bayesmove.comparison.look_alikes import find_look_alike
from bayesmove.comparison.provenance import provenance
from bayesmove.comparison.result import Comparison
from bayesmove.errors import InputError
from bayesmove.inference.sampling import Sampler
from bayesmove.models.base import Model
from bayesmove.models.catalogue import choose_models
from bayesmove.models.data import Data
from bayesmove.models.priors import Priors, with_priors
from bayesmove.observations.cutoff import Cutoff, cutoff_of
from bayesmove.observations.observations import BELOW, Angles, Observations
from bayesmove.observations.select import select
from bayesmove.output.progress import Show, progress_display
from bayesmove.reading.read import read
from bayesmove.scores.contrast import contrast_table
from bayesmove.scores.levy import Levy, Stance, coverage, judge, stance
from bayesmove.scores.ranking import rank
from bayesmove.scores.remarks import remarks
from bayesmove.scores.standing import Standing
from bayesmove.scores.table import check_table, model_table, parameter_table
from bayesmove.scores.verdict import reach_verdict
from bayesmove.tracks.samples import Steps, Values
from bayesmove.tracks.tracks import Tracks

_TOO_FEW = "There are too few distinct lengths to search for a tail."


def compare(
    data: ArrayLike | Values | Steps | Tracks,
    *,
    models: str | Iterable[str] | None = None,
    count: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    xmin: float | Literal["auto"] | None = None,
    xmax: float | Literal["max"] | None = None,
    bin_width: float | None = None,
    angles: Angles = "fitted",
    tail: bool = True,
    bootstrap: int = 0,
    priors: Priors | None = None,
    scale: float | None = None,
    sampler: Sampler | None = None,
    draws: int | None = None,
    max_refits: int = 4,
    seed: int = 0,
    cores: int | None = None,
    progress: bool = False,
) -> Comparison:
    """Compare movement models by AIC and by LOO and WAIC.

    Args:
        data: Lengths or durations, or a track's `steps()` or `bouts()`. A path or a DataFrame
            is read with the default options.
        models: Names, as a list or separated by commas. By default power_law, exponential,
            truncated_power_law and mixture, and hmm for a sequence of steps.
        count: How many times each value was seen.
        censored: True where a value is only a lower limit.
        xmin: The smallest value kept, or "auto" for the start of the tail. By default the
            smallest positive value, with the tail in a second table.
        xmax: The largest value kept, or "max" for the largest seen. Models end there.
        bin_width: The resolution of the values; 0 for continuous. By default it is detected.
        angles: "fitted" gives every model von Mises turns, "uniform" only those with memory,
            and "none" scores lengths alone.
        tail: False leaves out that second table.
        bootstrap: How many resamples to give the tail's cut-off an interval and a p-value.
        priors: PyMC distributions to replace defaults: `{"power_law": {"mu": pm.Uniform.dist(1,
            3)}}`. A prior for a rate applies to rate × `scale`.
        scale: The reference length for priors. By default the median.
        sampler: "nuts", or "importance", which gives way to NUTS where its checks fail. By default
            NUTS up to 10,000 steps or distinct values.
        draws: Posterior draws kept from each of four chains. By default 1,000, or 250 above
            50,000 steps or distinct values.
        max_refits: The most observations a model is refitted without, for a high Pareto k.
        seed: The same seed gives the same result, on any number of cores.
        cores: The most chains to run at once. By default one for each processor.
        progress: Whether to show progress on standard error.

    Raises:
        InputError: If the data or an option cannot be used. A model that cannot be fitted does
            not raise: it is shown as failed.
    """
    cores = cores if cores is not None else os.cpu_count() or 1
    _check_whole(
        draws=(250 if draws is None else draws, 250),
        max_refits=(max_refits, 0),
        seed=(seed, 0),
        cores=(cores, 1),
        bootstrap=(bootstrap, 0),
    )
    if sampler not in (None, "nuts", "importance"):
        raise InputError(f"sampler is {sampler!r}. Choose nuts or importance.")
    sample = _as_sample(data, count, censored)
    settings = Settings(int(seed), int(cores), sampler, draws, max_refits)
    within = partial(select, sample, bin_width=bin_width, angles=angles, scale=scale)
    # The matrices here are tiny, and BLAS threads would only spin.
    with threadpool_limits(1), progress_display(progress) as show:
        observations, cutoff = within(xmin=None if xmin == "auto" else xmin, xmax=xmax), None
        if xmin == "auto" or (xmin is None and tail):
            upper = observations.support.upper
            report = partial(show, "cut-off", "bootstrap")
            cutoff = cutoff_of(
                observations if xmax is None else within(), bootstrap, seed, report, upper
            )
        elif bootstrap:
            raise InputError("bootstrap concerns a searched cut-off. Leave xmin unset, or 'auto'.")
        above_cutoff = partial(within, xmax=xmax, is_tail=True)
        if xmin == "auto":
            if cutoff is None:
                raise InputError(f"{_TOO_FEW} Give xmin a number.")
            observations = above_cutoff(xmin=cutoff.xmin)
        chosen, notes = choose_models(models, observations)
        chosen = with_priors(chosen, priors or {}, Data.of(observations, slice(1)))
        options: dict[str, Any] = {
            "models": [each.name for each in chosen],
            "xmin": xmin,
            "xmax": xmax,
        }
        options |= {"bin_width": bin_width, "angles": angles, "tail": tail, "bootstrap": bootstrap}
        options |= {"scale": scale, "sampler": sampler, "draws": draws, "max_refits": max_refits}
        record = provenance(sample, options | {"seed": seed})

        main = _contest(chosen, observations, settings, show, "")
        is_cut = observations.left_out.get(BELOW, 0) > 0
        findings = [(coverage(observations) if is_cut else "Over the whole range", main.stance)]
        second, missing = None, None
        if xmin is None:
            missing = _TOO_FEW if tail else "The tail was not compared."
            rivals = [each for each in chosen if not each.has_memory]
            if not any(each.levy_exponent for each in rivals) or len(rivals) < 2:
                missing = None
            elif cutoff is not None:
                second = _contest(rivals, above_cutoff(xmin=cutoff.xmin), settings, show, "tail, ")
                findings.append((coverage(second.observations), second.stance))
                missing = None
        look_alike = None
        if findings[-1][1].levy == "supported" and (is_cut or main.stance.levy != "supported"):
            show("look-alikes", "fitting the whole range", 0)
            whole, fitted = (within(xmax=xmax), {}) if is_cut else (observations, main.standings)
            look_alike = find_look_alike(whole, fitted, settings)
    of_tail = second.result(judge(findings[1:], look_alike, None), [], record) if second else None
    return main.result(judge(findings, look_alike, missing), notes, record, of_tail, cutoff)


@dataclass(frozen=True)
class _Contest:
    """Models fitted to one set of observations, before the verdict that may need two."""

    observations: Observations
    standings: dict[str, Standing]
    table: pd.DataFrame
    stance: Stance

    def result(
        self,
        levy: tuple[Levy, str],
        notes: list[str],
        record: dict[str, Any],
        tail: Comparison | None = None,
        cutoff: Cutoff | None = None,
    ) -> Comparison:
        observations, standings = self.observations, self.standings
        parameters, contrast = parameter_table(standings), contrast_table(standings, observations)
        return Comparison(
            table=self.table,
            parameters=parameters,
            checks=check_table(standings),
            contrast=contrast,
            on_request={},
            verdict=reach_verdict(self.table, contrast, standings, observations, levy),
            tail=tail,
            cutoff=cutoff,
            data_notes=[*observations.notes, *notes],
            remarks=[
                text
                for name, each in standings.items()
                for text in remarks(each, parameters.loc[name], observations)
            ],
            provenance=record,
            observations=observations,
            standings=standings,
        )


def _contest(
    models: list[Model], observations: Observations, settings: Settings, show: Show, prefix: str
) -> _Contest:
    standings = {
        each.name: fit(each, observations, settings, partial(show, prefix + each.name))
        for each in models
    }
    table = model_table(standings, observations, settings.rng("weights"))
    standings = {name: standings[name] for name in table.index}
    return _Contest(observations, standings, table, stance(rank(table, standings), standings))


def _as_sample(
    data: ArrayLike | Values | Steps | Tracks, count: ArrayLike | None, censored: ArrayLike | None
) -> Values | Steps:
    if isinstance(data, str | os.PathLike | pd.DataFrame):
        data = read(data)
    if not isinstance(data, Values | Steps | Tracks):
        return Values(data, count, censored)
    if count is not None or censored is not None:
        raise InputError("count and censored go with a plain list of values. Leave them out.")
    return data.steps() if isinstance(data, Tracks) else data


def _check_whole(**options: tuple[object, int]) -> None:
    for name, (value, least) in options.items():
        if not isinstance(value, Integral) or int(value) < least:
            raise InputError(
                f"{name} is {value!r}, but it must be a whole number, {least} or more."
            )
