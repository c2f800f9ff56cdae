"""Where a study's synthetic data come from: a walk, or a model."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from bayesmove.comparison.options import Options
from bayesmove.errors import InputError, require_whole
from bayesmove.models.base import Model
from bayesmove.models.data import Data
from bayesmove.models.distribution import checked_parameter
from bayesmove.models.layout import Layout
from bayesmove.models.priors import with_priors
from bayesmove.observations.observations import CONDITIONED, Observations
from bayesmove.observations.select import select
from bayesmove.reading.read import read_tracks
from bayesmove.scores.replicates import replicate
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

    def truth(self) -> Truth:
        """The model that describes the unprocessed walk exactly, if there is one."""
        name, own = described(
            self.walk, {k: v for k, v in self.given.items() if k not in _RECORDING}
        )
        if name == "composite_crw":
            order = np.argsort(own["mean"], kind="stable")
            switch = np.take(own["switch"], order)
            vectors = {
                "rate": 1 / np.take(own["mean"], order),
                "kappa": np.take(own["kappa"], order),
            }
            has_memory = not np.isclose(switch.sum(), 1)
            vectors |= {"switch": switch} if has_memory else {"weight": switch[::-1]}
            values = {f"{key}[{i}]": each[i] for key, each in vectors.items() for i in (0, 1)}
            return Truth("hmm" if has_memory else "mixture", values)
        if name in ("crw", "brownian"):
            return Truth("exponential", {"rate": 1 / own["mean"], "kappa": own.get("kappa", 0.0)})
        if name == "lognormal":
            values = {"meanlog": np.log(own["median"]), "sdlog": own["sdlog"]}
            return Truth(name, values | {"kappa": own["kappa"]})
        if "mu" in own:
            model = "truncated_power_law" if own["rate"] else "power_law"
            return Truth(model, {key: own[key] for key in ("mu", "rate", "kappa")})
        return Truth()

    def check(self, cell: Cell, options: Options) -> None:
        simulate_walk(self.walk, 10, **self.given)

    def draw(self, cell: Cell, options: Options) -> tuple[Steps | Values, Truth]:
        frame = simulate_walk(self.walk, cell["steps"], seed=options.seed, **self.given)
        if "depth" in frame:
            tracks = read_tracks(frame, axis="depth").subsample(cell.get("subsample", 1))
            return tracks.reversals(), self.truth()
        fixes = cell.get("fixes", "regular")
        interval = None if fixes == "pool" else 1.0
        tracks = read_tracks(
            frame, interval=interval, interpolate=fixes == "interpolate", pool=fixes == "pool"
        )
        return processed(tracks, cell), self.truth()


@dataclass(frozen=True)
class ModelGenerator:
    """Steps from a model at the `given` parameters or, with none given, at a draw of its priors."""

    model: Model
    given: dict[str, Any]
    animals: int = 1

    def truth(self) -> Truth:
        return Truth(self.model.name)

    def check(self, cell: Cell, options: Options) -> None:
        require_whole("animals", self.animals, 1)
        if options.given_xmin is None or not (self.given or options.scale):
            raise InputError(
                "A model as generator needs a number for xmin in [compare], and for scale too if "
                "its parameters are drawn from the priors."
            )
        self._values(self._layout(self._design(20, options), options), options)

    def draw(self, cell: Cell, options: Options) -> tuple[Steps | Values, Truth]:
        design = self._design(cell["steps"], options)
        layout = self._layout(design, options)
        values, rng = self._values(layout, options), np.random.default_rng([options.seed, 1])
        sample = as_sample(replicate(layout.model, layout.as_point(values), design, rng))
        truth = Truth(self.model.name, dict(zip(layout.labels, values, strict=True)))
        if cell.get("subsample", 1) == cell.get("turn_cosine", 1) == 1 and "speed" not in cell:
            return sample, truth
        assert isinstance(sample, Steps)
        frame = pd.DataFrame({"length": sample.lengths, "angle": sample.angles})
        named = {} if sample.animals is None else {"id": sample.animals}
        return processed(read_tracks(frame.assign(**named)), cell), truth

    def _design(self, n_steps: int, options: Options) -> Observations:
        """Observations of the right kind and number, whose lengths and angles mean nothing."""
        lower, size = options.given_xmin or 0.0, n_steps * self.animals
        span = options.xmax - lower if isinstance(options.xmax, int | float) else 1 + lower
        shares = np.resize([0.1, 0.9], size)
        names = np.repeat([f"synthetic-{i + 1}" for i in range(self.animals)], n_steps)
        width = options.bin_width or 0
        return select(
            Steps(lower + max(span, 2 * width) * shares, shares, animals=names),
            xmin=lower,
            xmax=None if options.xmax == "max" else options.xmax,
            bin_width=width,
            scale=options.scale,
        )

    def _layout(self, design: Observations, options: Options) -> Layout:
        data = Data.of(replace(design, angles=options.angles), slice(1))
        own = {
            name: each for name, each in (options.priors or {}).items() if name == self.model.name
        }
        (model,) = with_priors([self.model], own, data)
        return Layout(model, model.parameters(data))

    def _values(self, layout: Layout, options: Options) -> np.ndarray:
        if not self.given:
            return layout.draw_prior(options.scale or 1, np.random.default_rng([options.seed, 0]))
        names = [each.name for each in layout.parameters]
        if set(names) != set(self.given):
            raise InputError(f"{self.model.name} takes all of {', '.join(names)}, or none.")
        point = {p.name: checked_parameter(p, self.given[p.name]) for p in layout.parameters}
        return layout.relabel(layout.as_values(point))


def as_sample(synthetic: Observations) -> Steps | Values:
    """Replicated observations as data, with any value on which the real ones were conditioned."""
    support, sample = synthetic.support, synthetic.sample
    if synthetic.starts_segment is None:
        n_first = synthetic.left_out.get(CONDITIONED, 0)
        return Values(
            np.append(synthetic.length, support.xmin),
            np.append(synthetic.count, n_first),
            np.append(synthetic.censored, False),
        )
    return Steps(
        np.where(synthetic.fate[synthetic.index] == CONDITIONED, support.xmin, synthetic.length),
        synthetic.angle,
        np.cumsum(synthetic.starts_segment),
        animals=None if sample.animals is None else sample.animals[synthetic.index],
    )
