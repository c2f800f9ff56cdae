"""A model fitted to each animal alone, with the fits joined into one standing."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.comparison.fitting import Settings, fit
from bayesmove.errors import FitError
from bayesmove.inference.chains import Chains
from bayesmove.inference.compiled import compile_model
from bayesmove.inference.maximum import Maximum
from bayesmove.models.data import Data
from bayesmove.models.layout import Layout
from bayesmove.models.pooling import OWN, ByAnimal
from bayesmove.observations.observations import Observations
from bayesmove.scores.pointwise import Pointwise
from bayesmove.scores.refits import Refitter
from bayesmove.scores.standing import Bayesian, Classical, Standing


def fit_unpooled(
    model: ByAnimal,
    observations: Observations,
    settings: Settings,
    show: Callable[[str, float], None],
) -> Standing:
    layout = Layout(model, model.parameters(Data.of(observations, slice(1))))
    size, fits = layout.n_free // len(model.animals), []
    for done, (name, rows) in enumerate(observations.animal_rows.items()):
        show("fitting each animal", done / len(model.animals))
        own = observations.rows(rows)
        if own.n < size + 2 or np.ptp(own.excess) == 0:
            why = f"{name} has too few distinct lengths for {size} parameters: pool partially"
            return Standing(layout, None, None, why)
        seed = int(settings.rng(model.name, name).integers(2**32))
        fits.append(fit(model.base, own, replace(settings, seed=seed), lambda *_: None))
        if fits[-1].failure:
            return Standing(layout, None, None, f"for {name}, {fits[-1].failure}")
    joiner = _Joiner(layout, fits[0].layout, observations)
    classical = joiner.classical([each.classical for each in fits if each.classical])
    return Standing(
        layout, classical, joiner.bayesian([e.bayesian for e in fits if e.bayesian]), None
    )


@dataclass(frozen=True)
class _Joiner:
    layout: Layout
    base: Layout
    observations: Observations

    def values(self, parts: Sequence[FloatArray]) -> FloatArray:
        point = self.base.as_point(np.stack(parts, axis=-2))
        return self.layout.as_values({name + OWN: each for name, each in point.items()})

    def by_row(self, parts: Sequence[np.ndarray]) -> np.ndarray:
        return np.concatenate(parts)[
            np.argsort(np.concatenate([*self.observations.animal_rows.values()]))
        ]

    def classical(self, fits: list[Classical]) -> Classical:
        maxima, names = [each.maximum for each in fits], self.layout.model.animals
        values = self.values([each.values for each in maxima])
        maximum = Maximum(
            loglik=sum(each.loglik for each in maxima),
            values=values,
            estimates=self.values([each.estimates for each in maxima]),
            intervals=self.values([each.intervals.T for each in maxima]).T,
            on_boundary=[
                f"{label} of {name}"
                for name, each in zip(names, maxima, strict=True)
                for label in each.on_boundary
            ],
            peaks=values[None],
            spare_drop=min(each.spare_drop for each in maxima),
            collapsed_loglik=None,
        )
        terms = self.by_row([each.terms for each in fits])
        return Classical(maximum, terms, sum(each.loglik_lengths for each in fits), None)

    def bayesian(self, fits: list[Bayesian]) -> Bayesian:
        def over_runs(name: str, worst: Callable[..., Any]) -> Any:
            found = [x for each in fits if (x := getattr(each.chains, name)) is not None]
            return worst(found) if found else None

        worst: dict[str, Callable[..., Any]] = {"sampler": max, "ess": min, "ess_tail": min}
        worst |= {"attempts": max, "r_hat": max, "divergences": sum, "pareto_k": max}
        chains = Chains(
            values=self.values([each.chains.values for each in fits]),
            mode=self.values([each.chains.mode for each in fits]),
            stats={},
            **{name: over_runs(name, how) for name, how in worst.items()},
        )
        parts = {f.name: [getattr(each.scores, f.name) for each in fits] for f in fields(Pointwise)}
        by_draw = np.sum(parts.pop("loglik_by_draw"), axis=0)
        scores = Pointwise(**{k: self.by_row(v) for k, v in parts.items()}, loglik_by_draw=by_draw)
        at_mode = sum(each.loglik_at_mode for each in fits)
        return Bayesian(chains, scores, [], at_mode, np.sum([e.log_prior for e in fits], axis=0))


@dataclass(frozen=True)
class UnpooledRefitter:
    """Animals share nothing, so their log evidence and their predictions add up."""

    standing: Standing
    observations: Observations
    rng: np.random.Generator
    cores: int

    @property
    def evidence(self) -> tuple[float, float]:
        found = np.array(
            [own.evidence for _, own in self._each(np.ones(len(self.observations.count)))]
        )
        return float(found[:, 0].sum()), float(np.linalg.norm(found[:, 1]))

    def predict(self, held_out: FloatArray) -> float:
        """A whole animal is predicted from the priors alone."""
        return sum(
            own.evidence[0] if (part >= own.observations.scored_count).all() else own.predict(part)
            for part, own in self._each(held_out)
        )

    def _each(self, held_out: FloatArray) -> Iterator[tuple[FloatArray, Refitter]]:
        model, layout, bayesian = self.standing.model, self.standing.layout, self.standing.bayesian
        if bayesian is None:
            raise FitError(self.standing.failure)
        assert isinstance(model, ByAnimal)
        chains = bayesian.chains
        for animal, rows in enumerate(self.observations.animal_rows.values()):
            if held_out[rows].any():
                own = self.observations.rows(rows)
                compiled = compile_model(model.base, Data.of(own))
                values = compiled.as_values(
                    model.of_animal(layout.as_point(chains.values), animal, 2)
                )
                mode = compiled.as_values(model.of_animal(layout.as_point(chains.mode), animal))
                drawn = replace(chains, values=values, mode=mode)
                yield (
                    held_out[rows],
                    Refitter(compiled, own, drawn, mode[None], self.rng, self.cores),
                )
