"""The main job: fit every model in both frameworks to one set of observations."""

import os
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, Literal

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from bayesmove.comparison.analysis import Contest, analyse
from bayesmove.comparison.fitting import Settings
from bayesmove.comparison.options import Input, Options, as_data
from bayesmove.comparison.provenance import provenance
from bayesmove.comparison.result import Comparison
from bayesmove.errors import require_whole
from bayesmove.inference.sampling import Sampler
from bayesmove.models.catalogue import Wanted
from bayesmove.models.priors import Priors
from bayesmove.observations.observations import Angles
from bayesmove.output.progress import progress_display
from bayesmove.scores.animals import AnimalEffects
from bayesmove.scores.contrast import contrast_table
from bayesmove.scores.levy import Levy
from bayesmove.scores.remarks import remarks
from bayesmove.scores.table import check_table, finished, parameter_table
from bayesmove.scores.verdict import reach_verdict
from bayesmove.tracks.tracks import Tracks


def compare(
    data: Input,
    *,
    models: Wanted = None,
    count: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    xmin: float | Literal["auto"] | None = None,
    xmax: float | Literal["max"] | None = None,
    bin_width: float | None = None,
    angles: Angles = "fitted",
    pooling: str | Iterable[str] = "complete",
    zero_mass: bool = False,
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
        models: Names such as "gamma" or "hmm3:weibull", models from `custom_model`, or paths of
            model files; as a list or separated by commas. By default power_law, exponential,
            truncated_power_law and mixture, and hmm for a sequence of steps.
        count: How many times each value was seen.
        censored: True where a value is only a lower limit.
        xmin: The smallest value kept, or "auto" for the start of the tail. By default the
            smallest positive value, with the tail in a second table.
        xmax: The largest value kept, or "max" for the largest seen. Models end there.
        bin_width: The resolution of the values; 0 for continuous. By default it is detected.
        angles: "fitted" gives every model von Mises turns centred on 0 or π, and "von_mises" and
            "wrapped_cauchy" estimate the centre too. "uniform" fits turns only in models with
            memory, and "none" scores lengths alone.
        pooling: Animals share all parameters ("complete"), come from one population ("partial"),
            or are fitted alone ("none"). Several give a row each.
        zero_mass: Whether every model scores lengths of zero, by a probability of its own.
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
    require_whole("cores", cores, 1)
    given: dict[str, Any] = {"xmin": xmin, "xmax": xmax, "bin_width": bin_width, "angles": angles}
    given |= {"pooling": pooling, "zero_mass": zero_mass}
    given |= {"tail": tail, "bootstrap": bootstrap, "scale": scale, "sampler": sampler}
    given |= {"draws": draws, "max_refits": max_refits, "seed": seed}
    options = Options(models=models, priors=priors, **given)
    sample = as_data(data, count, censored, options.names)
    sample = sample.steps() if isinstance(sample, Tracks) else sample
    settings = Settings(int(seed), int(cores), sampler, draws, max_refits)
    # The matrices here are tiny, and BLAS threads would only spin.
    with threadpool_limits(1), progress_display(progress) as show:
        found = analyse(sample, options, settings, show)
        given = {"models": [each.name for each in found.models]} | given
        record = provenance(sample, given | {"pooling": options.pooling})
        of_tail = (
            _result(found.tail, found.levy_of_tail, found.animals, settings, record)
            if found.tail
            else None
        )
        whole = _result(found.main, found.levy, found.animals, settings, record)
    notes = [*whole.data_notes, *found.notes]
    return replace(whole, tail=of_tail, cutoff=found.cutoff, data_notes=notes)


def _result(
    contest: Contest,
    levy: tuple[Levy, str],
    animals: AnimalEffects | None,
    settings: Settings,
    record: dict[str, Any],
) -> Comparison:
    observations, standings = contest.observations, contest.standings
    table = finished(contest.table, standings, observations, settings.rng("weights"))
    parameters, contrast = (
        parameter_table(standings, observations.angles),
        contrast_table(standings, observations),
    )
    return Comparison(
        table=table,
        parameters=parameters,
        checks=check_table(standings),
        contrast=contrast,
        on_request={},
        verdict=reach_verdict(table, contrast, standings, observations, levy, animals),
        cutoff=None,
        data_notes=observations.notes,
        remarks=[
            text
            for name, each in standings.items()
            for text in remarks(each, parameters.loc[name], observations)
        ],
        provenance=record,
        observations=observations,
        standings=standings,
    )
