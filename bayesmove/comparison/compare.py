"""The main job: fit every model in both frameworks to one set of observations."""

from dataclasses import fields, replace
from inspect import Parameter, signature
from textwrap import fill
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from bayesmove.comparison.analysis import Analysis, ModelTable, analyse
from bayesmove.comparison.provenance import provenance
from bayesmove.comparison.result import Comparison
from bayesmove.comparison.settings import Input, Settings, as_data
from bayesmove.options import Options
from bayesmove.output.progress import progress_display
from bayesmove.scores.contrast import contrast_table
from bayesmove.scores.parameters import parameter_table
from bayesmove.scores.table import check_table, finished
from bayesmove.tracks.tracks import Tracks
from bayesmove.verdict.levy import Levy
from bayesmove.verdict.remarks import remarks
from bayesmove.verdict.text import reach_verdict


def compare(
    data: Input,
    *,
    count: ArrayLike | None = None,
    censored: ArrayLike | None = None,
    progress: bool = False,
    **options: Any,
) -> Comparison:
    """Compare movement models by AIC and by LOO and WAIC.

    After Ctrl-C it returns whatever had finished, and the result's `interrupted` is true.

    Raises:
        InputError: If the data or an option cannot be used. A model that cannot be fitted does
            not raise: it is shown as failed.

    Args:
        data: Lengths or durations, or a track's `steps()` or `bouts()`. A path or a DataFrame
            is read with the default options.
        count: How many times each value was seen.
        censored: True where a value is only a lower limit.
        progress: Whether to show progress on standard error.
        **options: The fields of `Options`.
    """
    settings = Settings.of(options)
    sample = as_data(data, settings.covariates, count, censored)
    sample = sample.steps() if isinstance(sample, Tracks) else sample
    # The matrices here are tiny, and BLAS threads would only spin.
    with threadpool_limits(1), progress_display(progress) as show:
        analysis = analyse(sample, settings, show)
        recorded = {k: v for k, v in settings.given.items() if k not in ("priors", "cores")}
        record = provenance(sample, recorded | {"models": list(analysis.main.listed)})
        tail = None
        if analysis.tail:
            tail = _result(analysis.tail, analysis.levy_of_tail, analysis, settings, record)
        whole = _result(analysis.main, analysis.levy, analysis, settings, record)
    notes = [*whole.data_notes, *analysis.notes]
    return replace(whole, tail=tail, cutoff=analysis.cutoff, data_notes=notes)


def _result(
    fitted: ModelTable,
    levy: tuple[Levy, str],
    analysis: Analysis,
    settings: Settings,
    record: dict[str, Any],
) -> Comparison:
    observations, fits = fitted.observations, fitted.fits
    table = finished(fitted.table, fits, observations, settings.rng("weights"))
    parameters, contrast = parameter_table(fits), contrast_table(fits, observations)
    return Comparison(
        table=table,
        parameters=parameters,
        checks=check_table(fits),
        contrast=contrast,
        on_request={},
        verdict=reach_verdict(table, contrast, fits, observations, levy, analysis.animals),
        cutoff=None,
        data_notes=observations.notes,
        remarks=[text for name in fits for text in remarks(fits[name], parameters.loc[name])],
        provenance=record,
        observations=observations,
        fits=fits,
        interrupted=analysis.is_interrupted,
        cores=settings.cores,
    )


# For help() and for completion, which would otherwise show only **options.
_OPTIONS = [p.replace(kind=Parameter.KEYWORD_ONLY) for p in signature(Options).parameters.values()]
_ARGUMENTS = [*list(signature(compare).parameters.values())[:-1], *_OPTIONS]
vars(compare)["__signature__"] = signature(compare).replace(parameters=_ARGUMENTS)
compare.__doc__ = str(compare.__doc__).split("**options")[0].rstrip(" ") + "\n".join(
    fill(f"{o.name}: {o.metadata['text']}", 100, initial_indent=" " * 8, subsequent_indent=" " * 12)
    for o in fields(Options)
)
