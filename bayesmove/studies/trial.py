"""One comparison, as the rows that are stored."""

from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

import numpy as np

from bayesmove.comparison.analysis import Contest, analyse
from bayesmove.comparison.fitting import Settings
from bayesmove.comparison.options import Options
from bayesmove.scores.standing import Standing
from bayesmove.studies.store import SCORES, Row
from bayesmove.tracks.samples import Steps, Values


class Truth(NamedTuple):
    """The model that made the data, its parameters by label, and whether priors gave them."""

    model: str | None = None
    values: Mapping[str, float] = {}
    is_drawn: bool = False


def trial(
    sample: Steps | Values,
    options: Options,
    truth: Truth | None = None,
    checked: Literal["all", "leader", "none"] = "all",
) -> list[Row]:
    """A row for each model and range. Given a `truth`, only a fixed one gets profile intervals."""
    profiled = None if truth is None else frozenset[str]()
    if truth and truth.model and truth.values and not truth.is_drawn:
        profiled = frozenset([truth.model.removesuffix(":unpooled")])
    settings = Settings(
        options.seed, 1, options.sampler, options.draws, options.max_refits, profiled, checked
    )
    found = analyse(sample, options, settings, skip_unfit=True)
    levy = None if checked == "none" else found.levy[0]
    contests = {"main": found.main} | ({"tail": found.tail} if found.tail else {})
    return [
        row | {"range": name, "levy": levy, "explained_by": found.explained_by}
        for name, contest in contests.items()
        for row in _rows(contest, truth or Truth())
    ]


def _rows(contest: Contest, truth: Truth) -> Iterator[Row]:
    table, observations = contest.table, contest.observations
    # Only differences are kept, since scores of different data must never be compared.
    table = table.assign(
        delta_bic=table["bic"] - table["bic"].min(),
        delta_waic=table["elpd_waic"] - table["elpd_waic"].max(),
    )
    for name, scores in table[SCORES].to_dict("index").items():
        standing = contest.standings[name]
        yield scores | {
            "model": name,
            "n": observations.n_scored,
            "lowest": observations.support.xmin,
            "fits": standing.fits,
            "verdict": contest.ranking.chosen,
            "sampled_by": standing.bayesian.chains.sampler if standing.bayesian else None,
            "failure": standing.failure,
            "parameters": list(_estimates(standing, truth.values if name == truth.model else {})),
        }


def _estimates(standing: Standing, truths: Mapping[str, float]) -> Iterator[Row]:
    for index, label in enumerate(standing.layout.labels):
        row: Row = {"parameter": label, "truth": truths.get(label)}
        if standing.classical:
            maximum = standing.classical.maximum
            row["mle"] = maximum.estimates[index]
            row["ci_low"], row["ci_high"] = maximum.intervals[index]
        if standing.bayesian:
            draws = standing.bayesian.chains.flat[:, index]
            row["mean"] = draws.mean()
            row["interval_low"], row["interval_high"] = np.quantile(draws, [0.025, 0.975])
            row["rank"] = (draws < truths[label]).mean() if label in truths else None
        yield row
