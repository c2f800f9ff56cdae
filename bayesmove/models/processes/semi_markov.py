"""States that each last for a time drawn from a law of their own: hidden semi-Markov models."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Self

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.errors import FitError, InputError
from bayesmove.fast.ops import KernelLikelihood, KernelMap
from bayesmove.kernels import phases as kernels
from bayesmove.laws.durations import DURATION_LAWS, EXACT_AGES, LOWER, log_masses, phases_of
from bayesmove.laws.length import LengthLaw
from bayesmove.models.data import Data
from bayesmove.models.emissions import Emissions
from bayesmove.models.process import Emitted, Process, StatePass
from bayesmove.models.processes.markov import Markov
from bayesmove.models.processes.mixture import NUMBERS, Mixture
from bayesmove.observations.observations import Observations
from bayesmove.observations.select import select
from bayesmove.problem.domains import Above, Domain
from bayesmove.problem.parameters import Parameter, Prior, shares
from bayesmove.symbolic import Point, Tensor, against_rows, evaluate
from bayesmove.tracks.samples import Values, changes

DWELL = "dwell_"
_AGE = Parameter("age", Above(reach=(1e-3, 1e9)), Prior.of("age", pm.LogNormal, 5, 4))
# The most that classes of age may cost the log-likelihood, and the ages that are tested.
_TOLERANCE, _AGES_TESTED = 0.5, 20_000


@dataclass(frozen=True)
class SemiMarkov(Process):
    """`dwell_NAME` are the parameters of the durations' laws, in steps.

    A segment's first run began before the record did, and a power law has no equilibrium to say
    when. So with one, the walk has gone on for a geometric time, whose mean `age` is estimated.
    With three states or more, `next[i,j]` is the chance that the j-th of the others follows i.
    """

    durations: tuple[LengthLaw, ...] = ()
    estimates_start: bool = False

    keyword = "hmm"
    marker = "dwell="
    has_memory = True
    usage = ", start and dwell=LAW"

    @property
    def laws(self) -> tuple[LengthLaw, ...]:
        if len(self.durations) not in (1, self.n_states):
            raise InputError(
                f"dwell= names {len(self.durations)} laws for {self.n_states} states. Give one for "
                "all, or one for each."
            )
        return self.durations * (self.n_states // len(self.durations))

    @property
    def is_exchangeable(self) -> bool:
        return self.n_states == 2 and len(set(self.laws)) == 1

    @property
    def words(self) -> list[str]:
        names = [law.name for law in self.laws]
        dwell = self.marker + "+".join(names if len(set(names)) > 1 else names[:1])
        return [dwell, "start"] if self.estimates_start else [dwell]

    def with_word(self, word: str, laws: Mapping[str, LengthLaw]) -> Self | None:
        if not word.startswith(self.marker):
            return replace(self, estimates_start=True) if word == "start" else None
        known = {**DURATION_LAWS, **laws}
        names = [name.strip() for name in word.removeprefix(self.marker).split("+")]
        for name in names:
            if name not in known or known[name].has_joint_prior:
                usable = [name for name, law in known.items() if not law.has_joint_prior]
                raise InputError(
                    f"{name!r} is no law of duration. Choose from {', '.join(usable)}."
                )
        durations = tuple(known[name] for name in names)
        return replace(self, durations=durations if len(set(names)) > 1 else durations[:1])

    def describe(self, names: list[str], descriptions: list[str]) -> str:
        lasting = " and ".join(dict.fromkeys(law.description for law in self.laws))
        return (
            f"a {NUMBERS[self.n_states]}-state hidden semi-Markov model of "
            f"{' and '.join(dict.fromkeys(names))} lengths, whose runs last as {lasting}"
        )

    def contains(self, other: Process) -> bool:
        if isinstance(other, SemiMarkov):
            if other.n_states != self.n_states or other.estimates_start > self.estimates_start:
                return False
            theirs = [law.name for law in other.laws]
        elif Markov(self.n_states, self.estimates_start).contains(other):
            theirs = ["exponential"] * self.n_states
        else:
            return False
        pairs = zip(self.laws, theirs, strict=True)
        return all(name == law.name or name in law.special_cases for law, name in pairs)

    @property
    def without_memory(self) -> Process:
        return Mixture(self.n_states)

    @cached_property
    def _gathered(self) -> Emissions:
        return Emissions(self.laws)

    @property
    def has_power_law(self) -> bool:
        return any(law.levy_exponent for law in self.laws)

    def parameters(self) -> list[Parameter]:
        n, declared = self.n_states, list(map(_in_steps, self._gathered.parameters))
        declared += [_AGE] if self.has_power_law else []
        declared += [replace(shares("next", (n, n - 1)), follows_states=False)] if n > 2 else []
        return [*declared, shares("start", (n,))] if self.estimates_start else declared

    def _of_state(self, point: Point, state: int) -> Point:
        own = {p.name: point[DWELL + p.name] for p in self._gathered.parameters}
        return self._gathered.in_state(own, state)

    def jumps(self, point: Point) -> Tensor:
        n, first = self.n_states, point[self.parameters()[0].name]
        if n == 2:
            return 0 * first[..., 0, None, None] + (1 - np.eye(2))
        places = np.array([np.delete(np.eye(n), i, axis=0) for i in range(n)])
        return (point["next"][..., None] * places).sum(axis=-2)

    def _occupancy(self, point: Point) -> list[Tensor]:
        """For each state, the share of the rows in each of its phases."""
        forgetting = 1 / (1 + point["age"][..., None]) if self.has_power_law else 0.0
        visits = np.ones(2)
        if self.n_states > 2:
            visits = Markov(self.n_states).weights({"transition": self.jumps(point)})
        times = [
            visits[..., i, None] * phases_of(law, self._of_state(point, i)).occupancy(forgetting)
            for i, law in enumerate(self.laws)
        ]
        total = sum(time.sum(axis=-1, keepdims=True) for time in times)
        return [time / total for time in times]

    def weights(self, point: Point) -> Tensor:
        return pt.stack([shares.sum(axis=-1) for shares in self._occupancy(point)], -1)

    def phases(self, point: Point) -> Tensor:
        """The matrix that the kernels take."""
        columns = []
        for state, (law, first) in enumerate(zip(self.laws, self._occupancy(point), strict=True)):
            leave, enter, advance = phases_of(law, self._of_state(point, state))
            if self.estimates_start:
                first *= point["start"][..., state, None] / first.sum(axis=-1, keepdims=True)
            stay, arrive = 1 - leave, 0 * leave
            if advance is not None:
                # The last phase leads nowhere, so nothing rolls round to the first.
                stay, arrive = pt.maximum(stay - advance, 0), pt.roll(advance, 1, advance.ndim - 1)
            columns.append(pt.stack([stay, arrive, leave, enter, first, 0 * leave + state], -2))
        return pt.concatenate(columns, axis=-1)

    def _chain(self, point: Point) -> tuple[Tensor, Tensor]:
        return self.phases(point), self.jumps(point)

    def _chain_at(self, point: Point) -> list[FloatArray]:
        own = {p.name: point[p.name] for p in self.parameters()}
        return [np.ascontiguousarray(each) for each in evaluate(self._chain, own)]

    def log_likelihood(
        self, logs: list[Tensor], point: Point, data: Data, with_gradients: Tensor
    ) -> Tensor:
        kernel = KernelLikelihood(kernels.run_likelihood, self.n_states)
        return kernel(with_gradients, pt.stack(logs), *self._chain(point), data.starts_segment)[0]

    def log_forecasts(self, logs: list[Tensor], point: Point, data: Data) -> Tensor:
        kernel = KernelMap(kernels.run_forecasts, self.n_states, kernels.run_forecasts_pullback)
        return pt.log(kernel(pt.stack(logs), *self._chain(point), data.starts_segment))

    def passes(
        self, draws: Point, chunks: list[slice], emit: Callable[[slice], Emitted]
    ) -> Iterator[StatePass]:
        states, chain = tuple(range(self.n_states)), self._chain_at(draws)
        earlier = chain[0][:, kernels.FIRST].copy()
        later = [np.ones_like(earlier)]
        for emitted in map(emit, chunks[:0:-1]):
            later.append(later[-1].copy())
            restarts = emitted.data.starts_segment
            kernels.pass_backward(states, emitted.logs, *chain, restarts, later[-1])
        for emitted in map(emit, chunks):
            arguments = *chain, emitted.data.starts_segment, earlier, later.pop()
            yield StatePass(emitted, *kernels.pass_both_ways(states, emitted.logs, *arguments))

    def decode(self, logs: FloatArray, point: Point, data: Data) -> IntArray:
        phases, jumps = self._chain_at(point)
        return kernels.viterbi(logs, phases, jumps, data.starts_segment)

    def draw_states(self, point: Point, data: Data, n: int, rng: np.random.Generator) -> IntArray:
        states, restarts = tuple(range(self.n_states)), data.starts_segment
        return kernels.follow(states, *self._chain_at(point), restarts, rng.random((n, 3)))

    def log_durations(self, point: Point, longest: int) -> FloatArray:
        """log P(a run lasts a steps) and log P(at least a), as (2, states, a − 1)."""
        states = tuple(range(self.n_states))
        return kernels.duration_tables(states, self._chain_at(point)[0], kernels.ENTER, longest)

    def groupings(
        self, observations: Observations
    ) -> Iterator[tuple[IntArray, Callable[[IntArray], Point]]]:
        for states, _ in Markov(self.n_states).groupings(observations):
            yield states, self._guess

    def _guess(self, states: IntArray) -> Point:
        n, firsts = self.n_states, np.flatnonzero(changes(states))
        lengths = np.diff(firsts, append=len(states))
        point: Point = {}
        for state, (law, names) in enumerate(zip(self.laws, self._gathered.names, strict=True)):
            # Two more runs keep the guess finite.
            runs = Values(np.append(lengths[states[firsts] == state], [1, 4]))
            for name, value in next(law.guesses(select(runs, xmin=1, bin_width=1), None)).items():
                point.setdefault(DWELL + names[name], []).append(value)
        others = {
            "age": 100.0,
            "next": np.full((n, n - 1), 1 / (n - 1)),
            "start": np.full(n, 1 / n),
        }
        return {name: np.array(values) for name, values in point.items()} | others

    def with_state_unused(self, point: Point, state: int) -> Point | None:
        return None

    def verify(self, point: Point, n_rows: int) -> None:
        ages = np.arange(min(max(n_rows, EXACT_AGES), _AGES_TESTED)) + LOWER
        by_class, reaching = self.log_durations(point, len(ages))
        n_runs = n_rows / np.exp(reaching).sum()
        for state, law in enumerate(self.laws):
            own = against_rows(
                {k: np.asarray(v)[None] for k, v in self._of_state(point, state).items()}
            )
            if law.as_exponentials(LOWER, {k: pt.as_tensor(v) for k, v in own.items()}):
                continue
            exact = np.maximum(
                evaluate(partial(log_masses, law), ages, np.ones(len(ages)), own)[0], -700
            )
            exact, used = (logs - np.logaddexp.reduce(logs) for logs in (exact, by_class[state]))
            if not n_runs * np.exp(exact) @ (exact - used) < _TOLERANCE:
                raise FitError(
                    f"the runs of state {state} are too long and too regular for {law.name} "
                    f"durations, which are exact up to {EXACT_AGES} steps: subsample the track"
                )


def _in_steps(parameter: Parameter) -> Parameter:
    """A parameter of lengths as one of durations, which have no unit to scale by."""
    domain, prior = parameter.domain, parameter.prior
    subject, text = prior.text.split("~", 1)
    subject = subject.replace(domain.scaled_name(""), "")
    if domain.scaled_name(""):
        reach = (1e-9, 50.0 if domain.unit < 0 else 1e7)
        domain = Above(domain.low, reach=reach) if isinstance(domain, Above) else Domain()
    return replace(
        parameter,
        name=DWELL + parameter.name,
        domain=replace(domain, collapses=(False, False)),
        prior=replace(prior, text=f"{DWELL}{subject}~{text}"),
    )


PROCESS = SemiMarkov
