"""The posterior of any problem, by the sampler asked for, or by NUTS where that fails."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.errors import FitError
from bayesmove.inference import nuts
from bayesmove.inference.chains import STANDARD, Chains, Standard
from bayesmove.inference.density import Posterior, straightening
from bayesmove.inference.importance import sample_importance
from bayesmove.inference.maximum import joined
from bayesmove.inference.modes import Mode, find_modes
from bayesmove.inference.objective import Objective
from bayesmove.inference.population import population_of
from bayesmove.inference.search import Maximum, has_spare_state
from bayesmove.problem.labelling import Labelling
from bayesmove.problem.problem import Problem

_WORST: dict[str, Callable[..., Any]] = {"sampler": max, "ess": min, "ess_tail": min}
_WORST |= {"attempts": max, "r_hat": max, "divergences": sum, "pareto_k": max}


@dataclass(frozen=True)
class Sampler:
    """How to sample. `report` hears the share done of each run."""

    method: Literal["nuts", "importance"]
    draws: int
    cores: int
    rng: np.random.Generator
    standard: Standard = STANDARD
    report: Callable[[float], None] = lambda _: None

    def sample(self, problem: Problem, maximum: Maximum | None) -> Chains:
        if problem.is_hierarchical:
            return self._of_population(problem)
        if maximum is None:
            return self.from_afar(Posterior(problem))
        if problem.groups:
            return self._by_group(problem, maximum)
        density = posterior_of(problem, maximum)
        labelling = Labelling(problem.layout, maximum.pivot)
        return self.near(density, maximum.peaks, labelling, is_spare(problem, maximum))

    def near(
        self, density: Posterior, starts: FloatArray, labelling: Labelling, has_spare_state: bool
    ) -> Chains:
        """Sample near the modes above some rows of values."""
        modes = find_modes(density, density.to_positions(starts))
        check, plan = Objective(density.problem).refuse_collapsed, nuts.NEARLY_NORMAL
        # With a spare state, a posterior has far arms that a proposal can miss altogether, and the
        # weights would not show that.
        if has_spare_state and density.problem.layout.n_states == 2:
            plan = nuts.ONE_STATE_SPARE
        elif has_spare_state:
            # The shape of any one mode would mislead.
            plan, modes[0] = nuts.WANDERING_STATE, modes[0]._replace(root=np.eye(density.size) / 10)
        elif self.method == "importance":
            chains = sample_importance(density, modes, labelling, self.draws, self.rng, self.report)
            if chains and chains.ess >= self.standard.ess:
                check(chains.flat)
                return chains
        return self._nuts(density, modes, labelling, plan, check)

    def _nuts(
        self,
        density: Posterior,
        modes: list[Mode],
        labelling: Labelling,
        plan: nuts.Plan,
        check: Callable[[FloatArray], None] = lambda _: None,
    ) -> Chains:
        return nuts.sample_nuts(
            density,
            modes,
            labelling,
            plan,
            self.draws,
            self.cores,
            self.standard,
            self.rng,
            check,
            self.report,
        )

    def _of_population(self, problem: Problem) -> Chains:
        population = population_of(problem)
        density = Posterior(problem, settings=population.settings())
        modes = find_modes(density, np.zeros((1, density.size)))
        labelling = Labelling(problem.layout, population.pivot)
        chains = self._nuts(density, modes, labelling, nuts.CAREFUL)
        if chains.divergences and self.standard is STANDARD:
            with suppress(FitError):
                again = self._nuts(density, modes, labelling, nuts.MORE_CAREFUL)
                chains = replace(again, attempts=(chains.attempts or 1) + (again.attempts or 1))
        return chains

    def from_afar(self, density: Posterior) -> Chains:
        """Sample from the problem's best start, with no help from a mode."""
        layout = density.problem.layout
        starts = np.array([layout.as_values(point) for point in density.problem.starts()])
        positions = np.nan_to_num(density.to_positions(starts), posinf=5.0, neginf=-5.0)
        start = positions[density.at_each(positions)[0].argmax()]
        chains = self._nuts(
            density, [Mode(start, np.eye(len(start)) / 2, 0.0)], Labelling(layout), nuts.UNAIDED
        )
        return replace(chains, mode=np.median(chains.flat, axis=0))

    def _by_group(self, problem: Problem, maximum: Maximum) -> Chains:
        parts, generators = [], self.rng.spawn(len(problem.groups))
        for i, (name, group) in enumerate(problem.groups.items()):
            self.report(i / len(generators))
            sampler = replace(self, rng=generators[i], report=lambda _: None)
            try:
                parts.append(sampler.sample(group.problem, maximum.parts[i]))
            except FitError as error:
                raise FitError(f"for {name}, {error}") from error
        known = {k: [x for part in parts if (x := getattr(part, k)) is not None] for k in _WORST}
        return Chains(
            values=joined(problem, [part.values for part in parts]),
            mode=joined(problem, [part.mode for part in parts]),
            pivot=maximum.pivot,
            **{name: _WORST[name](values) for name, values in known.items() if values},
        )


def is_spare(problem: Problem, maximum: Maximum | None) -> bool:
    return maximum is not None and has_spare_state(problem, maximum.spare_drop)


def posterior_of(
    problem: Problem, maximum: Maximum | None, *others: tuple[int, Problem]
) -> Posterior:
    """Centring helps where one of two states is spare, and otherwise hinders."""
    is_centred = problem.layout.n_states == 2 and is_spare(problem, maximum)
    return Posterior(problem, others, straightening(problem, is_centred=is_centred))
