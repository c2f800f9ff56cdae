"""Model recovery: could data like the user's have told the fitted models apart?"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesmove.comparison.options import Options
from bayesmove.comparison.partial import Hierarchy
from bayesmove.errors import InputError
from bayesmove.models.base import Model, Point
from bayesmove.models.pooling import ByAnimal
from bayesmove.observations.observations import Observations
from bayesmove.output.layout import Block, Table
from bayesmove.scores.findings import Findings
from bayesmove.scores.replicates import replicate
from bayesmove.studies import plots
from bayesmove.studies.generators import as_sample
from bayesmove.studies.grid import data_identity, grid
from bayesmove.studies.runner import Cell, Job, run
from bayesmove.studies.store import Row
from bayesmove.studies.study import Study
from bayesmove.studies.study_file import task_seed
from bayesmove.studies.trial import Truth, trial
from bayesmove.tracks.samples import Steps
from bayesmove.tracks.turning import TurnMethod, find_turns

_RELIABLE = 0.8


def recovery(
    result: Findings,
    *,
    replicates: int = 20,
    sizes: Any = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> "Recovery":
    """Simulate from each fitted model, observe that as the real data were, and compare again.

    Args:
        result: What `compare` or `load` gave.
        replicates: How many data sets for each model and size.
        sizes: Numbers of lengths to try beside the data's own.

    `out`, `workers`, `scheduler` and `progress` are as for `study`.
    """
    observations, standings = result.observations.animals_apart(), result.standings
    fitted = {
        name: (each.model, each.layout.as_point(each.classical.maximum.values))
        for name, each in standings.items()
        if each.classical
    }
    if len(fitted) < 2:
        raise InputError("Recovery needs at least two fitted models. Compare more.")
    for standing in standings.values():
        for each in standing.layout.parameters:
            # Refuses a loaded result whose priors were stored only as text.
            each.prior.distribution(each.shape)
    given = result.provenance["options"] | {"bootstrap": 0, "seed": seed}
    given |= {"models": [each.model for each in standings.values()]}
    given |= {"pooling": "complete", "bin_width": None}
    if not observations.support.edges:
        given["bin_width"] = observations.support.bin_width
    if given["xmin"] == "auto":
        # The cut-off is now given, so no value is set aside at it.
        given["xmin"], observations = observations.support.xmin, replace(observations, left_out={})
    options = Options.of(given)
    others = [] if sizes is None else [each["steps"] for each in grid({"steps": sizes}, options)]
    steps = {observations.n, *others}
    cells = [
        {"generator": name, "truth": name, "steps": n} for name in fitted for n in sorted(steps)
    ]
    identity: dict[str, Any] = {
        "data": data_identity(observations.sample),
        "options": options.described(),
    }
    identity |= {"n": observations.n, "checks": True}
    job = Job(
        "recovery", cells, replicates, _Trials(cells, fitted, observations, options), identity
    )
    return Recovery(job.plan, run(job, out, workers, scheduler, progress))


@dataclass(frozen=True)
class _Trials:
    cells: list[Cell]
    fitted: dict[str, tuple[Model, Point]]
    observations: Observations
    options: Options

    def __call__(self, number: int, repeat: int) -> list[Row]:
        cell = self.cells[number]
        options = replace(self.options, seed=task_seed(self.options.seed, cell, repeat))
        rng = np.random.default_rng([options.seed, 1])
        model, point = self.fitted[cell["truth"]]
        if isinstance(model, ByAnimal) and model.is_partial:
            hierarchy = Hierarchy(model, self.observations)
            point = hierarchy.layout.as_point(hierarchy.with_new_animals(point, rng))
        synthetic = simulated(model, point, self.observations, cell["steps"], rng)
        return trial(as_sample(synthetic), options, Truth(), "leader")


def simulated(
    model: Model, point: Point, observations: Observations, n: int, rng: np.random.Generator
) -> Observations:
    design, sample = _resized(observations, n, rng), observations.sample
    if not (isinstance(sample, Steps) and sample.turn_rule and design.starts_segment is not None):
        return replicate(model, point, design, rng, by_animal=design.n_animals > 1)
    lengths = np.empty(len(design.length))
    for rows in design.animal_rows.values():
        lengths[rows] = _between_turns(model, point, design.rows(rows), *sample.turn_rule, rng)
    if design.zeros is not None:
        lengths[lengths == 0] = np.nan
    return replace(design, length=np.where(design.has_length, lengths, np.nan))


def _resized(observations: Observations, n: int, rng: np.random.Generator) -> Observations:
    """The same design with n lengths: a sequence is cut short or repeated."""
    if n == observations.n:
        return observations
    if observations.starts_segment is None:
        count = rng.multinomial(
            round(n * observations.n_scored / observations.n),
            observations.count / observations.count.sum(),
        ).astype(float)
        return replace(observations, count=count).rows(np.flatnonzero(count))
    # Each animal's track is cut or repeated by the same factor, so that all of them stay.
    parts, reached, so_far = [], 0, 0
    for own in observations.animal_rows.values():
        so_far += int(observations.has_length[own].sum())
        wanted = round(so_far * n / observations.n) - reached
        rows = np.tile(own, n // observations.n + 1)
        parts.append(rows[: np.searchsorted(observations.has_length[rows].cumsum(), wanted) + 1])
        reached += int(observations.has_length[parts[-1]].sum())
    return observations.rows(np.concatenate(parts))


def _between_turns(
    model: Model,
    point: Point,
    design: Observations,
    cosine: float,
    method: TurnMethod,
    rng: np.random.Generator,
) -> np.ndarray:
    """Flights with uniform turns, joined wherever turn identification would miss the turn."""
    n, lengths = len(design.length), np.empty(0)
    while len(lengths) < n:
        flights = np.concatenate([model.simulate(point, design, rng)[0] for _ in range(4)])
        heading, restarts = rng.uniform(-np.pi, np.pi, len(flights)), np.arange(len(flights)) == 0
        turns = np.flatnonzero(find_turns(heading, restarts, cosine, method) | restarts)
        # Summed from the flights: beside a huge one, coordinates would lose the short ones.
        lengths = np.append(lengths, abs(np.add.reduceat(flights * np.exp(1j * heading), turns)))
    return lengths[:n]


class Recovery(Study):
    """The result of `recovery`: a study whose generators are the fitted models."""

    def correct(self) -> pd.DataFrame:
        """The rows of `selection` in which the model picked is the one that made the data."""
        found = self.selection()
        return found[found["model"] == found["truth"]].reset_index(drop=True)

    @property
    def text(self) -> str:
        """Which models the verdict recovers, and at what size."""
        found, n, sentences = self.correct(), self.plan["n"], []
        for truth, own in found[found["criterion"] == "verdict"].groupby("truth", sort=False):
            rate = own.set_index("steps")["rate"]
            # Only a size from which on every larger one succeeds too.
            enough = rate.index[rate[::-1].cummin()[::-1] >= _RELIABLE]
            need = (
                f"{enough[0]:,} reach {_RELIABLE:.0%}"
                if len(enough)
                else f"no size tried, up to {rate.index[-1]:,}, reaches {_RELIABLE:.0%}"
            )
            sentences.append(
                f"If {truth} were true, the verdict would name it in {rate.get(n, np.nan):.0%} of "
                f"data sets of {n:,} lengths" + (f"; {need}." if len(rate) > 1 else ".")
            )
        return " ".join(sentences)

    def to_dict(self) -> dict[str, Any]:
        return {"text": self.text} | super().to_dict()

    def figures(self) -> dict[str, Figure]:
        found = self.selection()
        figures = {"confusion": plots.confusion(found[found["steps"] == self.plan["n"]])}
        if "steps" in self._axes:
            figures["sizes"] = plots.against_size(self.correct())
        return figures

    def _blocks(self) -> Iterator[Block]:
        yield from super()._blocks()
        found = self.selection()
        found = found[(found["criterion"] == "verdict") & (found["steps"] == self.plan["n"])]
        wrong = found[(found["model"] != found["truth"]) & (found["count"] > 0)]
        rows = [[r.truth, r.model, f"{r.rate:.0%}"] for r in wrong.itertuples()]
        if rows:
            yield Table([f"truth, at {self.plan['n']:,} lengths", "verdict instead", "share"], rows)
        yield self.text
