"""Where a study's synthetic data come from: a walk, or a model."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.checks.replicates import replicate
from bayesmove.comparison.settings import Settings
from bayesmove.errors import InputError, require_whole
from bayesmove.models.admission import on_the_same_rows
from bayesmove.models.candidate import Candidate
from bayesmove.models.distribution import checked_parameter
from bayesmove.models.model import Model
from bayesmove.models.predictions import with_new_animals
from bayesmove.models.priors import with_priors
from bayesmove.observations.observations import CONDITIONED, Observations
from bayesmove.observations.select import select
from bayesmove.observations.streams import LENGTH
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.variables import variables_of
from bayesmove.reading.read import read_tracks
from bayesmove.simulate.observe import described, simulate_walk
from bayesmove.studies.grid import processed
from bayesmove.studies.runner import Cell
from bayesmove.studies.trial import Truth
from bayesmove.tracks.samples import Steps, Values

_RECORDING = ("animals", "irregular", "error")


@dataclass(frozen=True)
class WalkGenerator:
    """`given` holds the keyword arguments of `simulate_walk`."""

    walk: str
    given: dict[str, Any]

    def truth(self, cell: Cell) -> Truth:
        """The model that describes the unprocessed walk exactly, if there is one."""
        name, given = described(
            self.walk, {k: v for k, v in self.given.items() if k not in _RECORDING}
        )
        if name == "composite_crw":
            order = np.argsort(given["mean"], kind="stable")
            switch = np.take(given["switch"], order)
            vectors = {
                "rate": 1 / np.take(given["mean"], order),
                "kappa": np.take(given["kappa"], order),
            }
            has_memory = not np.isclose(switch.sum(), 1)
            vectors |= {"switch": switch} if has_memory else {"weight": switch[::-1]}
            values = {f"{key}[{i}]": vector[i] for key, vector in vectors.items() for i in (0, 1)}
            return Truth("hmm" if has_memory else "mixture", values)
        if name in ("crw", "brownian"):
            return Truth(
                "exponential", {"rate": 1 / given["mean"], "kappa": given.get("kappa", 0.0)}
            )
        if name == "lognormal":
            values = {"meanlog": np.log(given["median"]), "sdlog": given["sdlog"]}
            return Truth(name, values | {"kappa": given["kappa"]})
        # A stop-and-go walker's law is that of its bouts.
        if "mu" in given and (name != "stop_and_go" or "speed" in cell):
            model = "truncated_power_law" if given["rate"] else "power_law"
            return Truth(model, {key: given[key] for key in ("mu", "rate", "kappa")})
        return Truth()

    def check(self, cell: Cell, options: Settings) -> None:
        if "depth" in simulate_walk(self.walk, 10, **self.given) and (
            cell.get("turn_cosine", 1) != 1
            or "speed" in cell
            or cell.get("fixes", "regular") != "regular"
        ):
            raise InputError(f"{self.walk} has one coordinate, and can only be subsampled.")

    def draw(self, cell: Cell, options: Settings) -> tuple[Steps | Values, Truth]:
        frame = simulate_walk(self.walk, cell["steps"], seed=options.seed, **self.given)
        if "depth" in frame:
            tracks = read_tracks(frame, axis="depth").subsample(cell.get("subsample", 1))
            return tracks.reversals(), self.truth(cell)
        fixes = cell.get("fixes", "regular")
        interval = None if fixes == "pool" else 1.0
        covariates = _covariates(options.covariates, len(frame), options.seed)
        tracks = read_tracks(
            frame.assign(**covariates),
            covariates=list(covariates),
            interval=interval,
            interpolate=fixes == "interpolate",
            pool=fixes == "pool",
        )
        return processed(tracks, cell), self.truth(cell)


@dataclass(frozen=True)
class ModelGenerator:
    """Steps from a model at the `given` parameters or, with none given, at a draw of its priors."""

    model: Model
    given: dict[str, Any]
    animals: int = 1

    def truth(self, cell: Cell) -> Truth:
        return Truth(self.model.name)

    def check(self, cell: Cell, options: Settings) -> None:
        require_whole("animals", self.animals, 1)
        if self.model.pooling != "complete" and self.animals < 2:
            raise InputError(
                f"{self.model.name} needs several animals. Give the generator animals."
            )
        if cell.get("fixes", "regular") != "regular":
            raise InputError("A model as generator gives regular fixes. Use a walk for others.")
        if options.given_xmin is None or not (self.given or options.scale):
            raise InputError(
                "A model as generator needs a number for xmin in [compare], and for scale too if "
                "its parameters are drawn from the priors."
            )
        self._values(self._candidate(20, options), options)

    def draw(self, cell: Cell, options: Settings) -> tuple[Steps | Values, Truth]:
        candidate = self._candidate(cell["steps"], options)
        layout, values = candidate.layout, self._values(candidate, options)
        rng = np.random.default_rng([options.seed, 1])
        sample = as_sample(replicate(candidate, layout.as_point(values), rng))
        truth = Truth(
            self.model.name, dict(zip(layout.labels, values, strict=True)), not self.given
        )
        if cell.get("subsample", 1) == cell.get("turn_cosine", 1) == 1 and "speed" not in cell:
            return sample, truth
        assert isinstance(sample, Steps)
        angles = (
            sample.angles
            if candidate.observations.n_angles
            else rng.uniform(-np.pi, np.pi, len(sample))
        )
        frame = pd.DataFrame({"length": sample.lengths, "angle": angles, **sample.covariates})
        named = {} if sample.animals is None else {"id": sample.animals}
        tracks = read_tracks(frame.assign(**named), covariates=list(sample.covariates))
        return processed(tracks, cell), truth

    def _design(self, n_steps: int, options: Settings) -> Observations:
        """Observations of the right kind and number, whose lengths and angles mean nothing."""
        lower, size = options.given_xmin or 0.0, n_steps * self.animals
        span = options.xmax - lower if isinstance(options.xmax, int | float) else 1 + lower
        shares, angles = np.resize([0.1, 0.9], size), np.linspace(0.1, 0.9, size)
        names = np.repeat([f"synthetic-{i + 1}" for i in range(self.animals)], n_steps)
        width = options.bin_width or 0
        span += 0 if isinstance(options.xmax, int | float) else 10 * width
        covariates = _covariates([*self.model.covariates, *options.covariates], size, options.seed)
        return select(
            Steps(lower + span * shares, angles, animals=names, covariates=covariates),
            xmin=lower,
            xmax=None if options.xmax == "max" else options.xmax,
            bin_width=width,
            resolution=options.resolution or 0,
            angles=options.angles,
            scale=options.scale,
            zero_mass=options.zero_mass,
        )

    def _candidate(self, n_steps: int, options: Settings) -> Candidate:
        design, priors = self._design(n_steps, options), options.priors or {}
        return with_priors(on_the_same_rows([self.model], design)[0], priors)

    def _values(self, candidate: Candidate, options: Settings) -> np.ndarray:
        rng, layout = np.random.default_rng([options.seed, 0]), candidate.layout
        shared = [p for p in layout.parameters if p.role != "latent"]
        if not self.given:
            values = variables_of(candidate).draw_prior(1, options.scale or 1, rng)[0]
        elif {p.name for p in shared} == set(self.given):
            point = {p.name: checked_parameter(p, self.given[p.name]) for p in shared}
            values = layout.as_values(with_new_animals(candidate, point, rng))
        else:
            raise InputError(
                f"{self.model.name} takes all of {', '.join(p.name for p in shared)}, or none."
            )
        return Labelling(layout).relabel(values)


def _covariates(names: list[str], n: int, seed: int) -> dict[str, np.ndarray]:
    rng = np.random.default_rng([seed, 2])
    return {name: rng.normal(size=n) for name in dict.fromkeys(names)}


def as_sample(synthetic: Observations) -> Steps | Values:
    """Replicated observations as data, with any value on which the real ones were conditioned."""
    support, sample, index = synthetic.support, synthetic.sample, synthetic.index
    lengths = synthetic.streams[LENGTH].values
    animals = sample.animals if sample.animals is None or synthetic.n_animals > 1 else None
    if synthetic.starts_segment is not None:
        return Steps(
            np.where(synthetic.fate[index] == CONDITIONED, support.xmin, lengths),
            synthetic.angle,
            np.cumsum(synthetic.starts_segment),
            animals=None if animals is None else animals[index],
            covariates={name: values[index] for name, values in sample.covariates.items()},
            cell=synthetic.cell,
            in_space=sample.in_space,
        )
    count = np.append(synthetic.count, synthetic.left_out.get(CONDITIONED, 0))
    drawn = Values(
        np.append(lengths, support.xmin),
        count,
        np.append(synthetic.censored, False),
        animals=None if animals is None else animals[np.append(index, index[0])],
        cell=synthetic.cell,
    )
    drawn.edges = support.edges
    return drawn
