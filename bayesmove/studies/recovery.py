"""Model recovery: could data like the user's have told the fitted models apart?"""

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from bayesmove.checks.replicates import replicate
from bayesmove.comparison.compare import compare
from bayesmove.comparison.result import load
from bayesmove.comparison.settings import Settings
from bayesmove.errors import InputError
from bayesmove.models.candidate import Candidate
from bayesmove.models.model import Model
from bayesmove.models.predictions import simulate, with_new_animals
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import LENGTH
from bayesmove.output.blocks import Block, Table
from bayesmove.output.folder import RESULT_FILE
from bayesmove.reading.formats import Source
from bayesmove.studies import plots
from bayesmove.studies.generators import as_sample
from bayesmove.studies.grid import data_identity, grid
from bayesmove.studies.runner import Cell, Job, run
from bayesmove.studies.store import Row
from bayesmove.studies.study import Study
from bayesmove.studies.study_file import task_seed
from bayesmove.studies.trial import Truth, trial
from bayesmove.symbolic import Point
from bayesmove.tracks.geometry import directions
from bayesmove.tracks.samples import Steps
from bayesmove.tracks.turning import TurnMethod, find_turns
from bayesmove.verdict.findings import Findings

_RELIABLE = 0.8


def recovery(
    result: Findings | Source,
    *,
    replicates: int = 20,
    sizes: Any = None,
    seed: int = 0,
    out: str | os.PathLike[str] | None = None,
    workers: int | None = None,
    scheduler: Any = None,
    progress: bool = False,
) -> Recovery:
    """Simulate from each fitted model, observe that as the real data were, and compare again.

    Args:
        result: What `compare` or `load` gave, a saved result's folder, or data to compare first.
        replicates: How many data sets for each model and size.
        sizes: Numbers of lengths to try beside the data's own.

    `out`, `workers`, `scheduler` and `progress` are as for `study`.
    """
    result = _as_findings(result, progress)
    observations, fits = result.observations.animals_apart(), result.fits
    fitted = {name: (fit.model, fit.point) for name, fit in fits.items() if fit.is_fitted}
    if len(fitted) < 2:
        raise InputError("Recovery needs at least two fitted models. Compare more.")
    for fit in fits.values():
        fit.require_code()
        if fit.model.lengths[0].varies_by_item:
            raise InputError(
                f"{fit.model.name} is tied to its data's rows, so has no recovery. Leave it out."
            )
    given = result.provenance["options"] | {"bootstrap": 0, "seed": seed}
    given |= {"models": [fit.model for fit in fits.values()]}
    given |= {"pooling": "complete", "bin_width": None}
    # The synthetic steps carry the grid with them.
    given["resolution"] = 0 if given.get("resolution") == 0 else None
    if not observations.support.edges:
        given["bin_width"] = observations.support.bin_width
    if given["xmin"] == "auto":
        # The cut-off is now given, so no value is set aside at it.
        given["xmin"], observations = observations.support.xmin, replace(observations, left_out={})
    options = Settings.of(given)
    others = [] if sizes is None else [cell["steps"] for cell in grid({"steps": sizes}, options)]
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


def _as_findings(given: Findings | Source, progress: bool) -> Findings:
    if isinstance(given, Findings):
        return given
    if isinstance(given, str | os.PathLike):
        path = Path(given).expanduser()
        if path.is_dir() or path.name == RESULT_FILE:
            return load(path)
    return compare(given, progress=progress)


@dataclass(frozen=True)
class _Trials:
    cells: list[Cell]
    fitted: dict[str, tuple[Model, Point]]
    observations: Observations
    options: Settings

    def __call__(self, number: int, repeat: int) -> list[Row]:
        cell = self.cells[number]
        options = replace(self.options, seed=task_seed(self.options.seed, cell, repeat))
        rng = np.random.default_rng([options.seed, 1])
        model, point = self.fitted[cell["truth"]]
        candidate = Candidate.of(model, self.observations)
        synthetic = simulated(
            candidate, with_new_animals(candidate, point, rng), cell["steps"], rng
        )
        return trial(as_sample(synthetic), options, Truth(), "leader")


def simulated(candidate: Candidate, point: Point, n: int, rng: np.random.Generator) -> Observations:
    design, sample = _resized(candidate.observations, n, rng), candidate.observations.sample
    if not (isinstance(sample, Steps) and sample.turn_rule and design.starts_segment is not None):
        return replicate(candidate.on(design), point, rng, by_animal=design.n_animals > 1)
    lengths = np.empty(len(design))
    for rows in design.animal_rows.values():
        lengths[rows] = _between_turns(
            candidate.on(design.rows(rows)), point, *sample.turn_rule, rng
        )
    return design.with_values({LENGTH: np.where(design.streams[LENGTH].is_scored, lengths, np.nan)})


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
    for animal_rows in observations.animal_rows.values():
        so_far += int(observations.has_length[animal_rows].sum())
        wanted = round(so_far * n / observations.n) - reached
        rows = np.tile(animal_rows, n // observations.n + 1)
        parts.append(rows[: np.searchsorted(observations.has_length[rows].cumsum(), wanted) + 1])
        reached += int(observations.has_length[parts[-1]].sum())
    return observations.rows(np.concatenate(parts))


def _between_turns(
    candidate: Candidate,
    point: Point,
    cosine: float,
    method: TurnMethod,
    rng: np.random.Generator,
) -> np.ndarray:
    """Flights with uniform turns, joined wherever turn identification would miss the turn."""
    n, lengths = len(candidate.observations), np.empty(0)
    while len(lengths) < n:
        flights = np.concatenate([simulate(candidate, point, rng)[LENGTH] for _ in range(4)])
        heading, restarts = rng.uniform(-np.pi, np.pi, len(flights)), np.arange(len(flights)) == 0
        in_space = candidate.observations.sample.in_space
        course = directions(
            heading, np.arcsin(rng.uniform(-1, 1, len(flights))) if in_space else None
        )
        turns = np.flatnonzero(find_turns(course, restarts, cosine, method) | restarts)
        # Summed from the flights: beside a huge one, coordinates would lose the short ones.
        moves = np.add.reduceat(flights[:, None] * course, turns)
        lengths = np.append(lengths, np.hypot.reduce(moves, axis=1))
    return lengths[:n]


class Recovery(Study):
    """The result of `recovery`: a study whose generators are the fitted models."""

    def correct(self) -> pd.DataFrame:
        """The rows of `selection` in which the model picked is the one that made the data."""
        selection = self.selection()
        return selection[selection["model"] == selection["truth"]].reset_index(drop=True)

    @property
    def text(self) -> str:
        """Which models the verdict recovers, and at what size."""
        correct_rates, n, sentences = self.correct(), self.plan["n"], []
        for truth, of_truth in correct_rates[correct_rates["criterion"] == "verdict"].groupby(
            "truth", sort=False
        ):
            rate = of_truth.set_index("steps")["rate"]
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
        selection = self.selection()
        figures = {"confusion": plots.confusion(selection[selection["steps"] == self.plan["n"]])}
        if "steps" in self._axes:
            figures["sizes"] = plots.against_size(self.correct())
        return figures

    def _blocks(self) -> Iterator[Block]:
        yield from super()._blocks()
        selection = self.selection()
        selection = selection[
            (selection["criterion"] == "verdict") & (selection["steps"] == self.plan["n"])
        ]
        wrong = selection[(selection["model"] != selection["truth"]) & (selection["count"] > 0)]
        rows = [[r.truth, r.model, f"{r.rate:.0%}"] for r in wrong.itertuples()]
        if rows:
            yield Table([f"truth, at {self.plan['n']:,} lengths", "verdict instead", "share"], rows)
        yield self.text
