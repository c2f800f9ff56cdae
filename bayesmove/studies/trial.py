"""One comparison, as the rows that are stored."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from bayesmove.comparison.analysis import ModelTable, analyse
from bayesmove.comparison.settings import Settings
from bayesmove.scores.fit import Fit
from bayesmove.scores.parameters import estimates
from bayesmove.studies.store import SCORES, Row
from bayesmove.tracks.samples import Steps, Values


class Truth(NamedTuple):
    """The model that made the data, its parameters by label, and whether priors gave them."""

    model: str | None = None
    values: Mapping[str, float] = {}
    is_drawn: bool = False


def trial(
    sample: Steps | Values,
    options: Settings,
    truth: Truth | None = None,
    checked: Literal["all", "leader", "none"] = "all",
) -> list[Row]:
    """A row for each model and range. Given a `truth`, only a fixed one gets profile intervals."""
    profiled = None if truth is None else frozenset[str]()
    if truth and truth.model and truth.values and not truth.is_drawn:
        profiled = frozenset([truth.model.removesuffix(":unpooled")])
    settings = replace(options, cores=1, profiled=profiled, checked=checked)
    analysis = analyse(sample, settings, skip_unfit=True)
    if analysis.is_interrupted:
        raise KeyboardInterrupt
    levy = None if checked == "none" else analysis.levy[0]
    tables = {"main": analysis.main} | ({"tail": analysis.tail} if analysis.tail else {})
    return [
        row | {"range": name, "levy": levy, "explained_by": analysis.explained_by}
        for name, fitted in tables.items()
        for row in _rows(fitted, truth or Truth())
    ]


def _rows(fitted: ModelTable, truth: Truth) -> Iterator[Row]:
    table, observations = fitted.table, fitted.observations
    # Only differences are kept, since scores of different data must never be compared.
    table = table.assign(
        delta_bic=table["bic"] - table["bic"].min(),
        delta_waic=table["elpd_waic"] - table["elpd_waic"].max(),
    )
    for name, scores in table[SCORES].to_dict("index").items():
        fit = fitted.listed[name]
        yield scores | {
            "model": name,
            "n": observations.n_scored,
            "lowest": observations.support.xmin,
            "fits": fit.passes_checks,
            "verdict": fitted.ranking.chosen,
            "sampled_by": fit.chains.sampler if fit.chains else None,
            "failure": fit.failure,
            "parameters": list(_estimates(fit, truth.values if name == truth.model else {})),
        }


def _estimates(fit: Fit, truths: Mapping[str, float]) -> Iterator[Row]:
    labels = fit.layout.labels
    if set(labels) <= set(truths):
        # Numbered by the rule that numbered the draws, or a calibration would rank unlike things.
        truths = dict(
            zip(labels, fit.labelling.relabel(np.array([truths[k] for k in labels])), strict=True)
        )
    columns = ["mle", "ci_low", "ci_high", "mean", "interval_low", "interval_high"]
    for index, numbers in enumerate(estimates(fit)[columns].to_numpy().tolist()):
        truth = truths.get(labels[index])
        rank = (
            None if truth is None or not fit.chains else (fit.chains.flat[:, index] < truth).mean()
        )
        yield dict(zip(columns, numbers, strict=True)) | {
            "parameter": labels[index],
            "truth": truth,
            "rank": rank,
        }
