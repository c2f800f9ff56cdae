"""What a candidate predicts at some parameters: new data, survival curves and hidden states."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.kernels.mixing import log_mixed
from bayesmove.laws.law import Bounds
from bayesmove.laws.length import ITEM
from bayesmove.models.likelihood import given_positive
from bayesmove.models.terms import AnimalEffect, covariates_of
from bayesmove.observations.empirical import as_recorded
from bayesmove.observations.grid import turn_errors, with_errors
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import ANGLE, LENGTH
from bayesmove.problem.parameters import BY_ANIMAL
from bayesmove.symbolic import Point, as_draws, evaluate, n_draws_in, points_in

if TYPE_CHECKING:
    from bayesmove.models.candidate import Candidate

_MOST_AT_ONCE = 10_000
# Where every observation has a law of its own, so many of them stand for all.
_MOST_ITEMS = 200


class Response(NamedTuple):
    """Curves over a covariate's `values`, by label, with a row for each draw."""

    covariate: str
    values: FloatArray
    curves: dict[str, FloatArray]


def is_one_law(candidate: Candidate) -> bool:
    """Whether every length has the same forecast."""
    model = candidate.model
    return not (model.has_memory or candidate.animals or model.lengths[0].varies_by_item)


def simulate(candidate: Candidate, point: Point, rng: np.random.Generator) -> dict[str, FloatArray]:
    """By stream, values for each step or observation, before any binning or censoring."""
    parts = []
    for _, run, run_point in candidate.runs(point):
        like, process = run.observations, run.model.process
        states = process.draw_states(run_point, run.data, like.n_simulated, rng)
        if run.model.lengths[0].varies_by_item:
            repeats = 1 if like.starts_segment is not None else like.scored_count.astype(int)
            run_point = run_point | {ITEM: np.repeat(like.index, repeats)}
        parts.append(run.likelihood.emissions.draw(run_point, states, like, rng))
    return {stream: np.concatenate([part[stream] for part in parts]) for stream in parts[0]}


def recorded(
    drawn: dict[str, FloatArray],
    like: Observations,
    rng: np.random.Generator,
    given: FloatArray | None = None,
) -> dict[str, FloatArray]:
    """Binned, censored and blurred as the data were. Turns may follow `given` lengths."""
    lengths = as_recorded(drawn[LENGTH], like, rng)[0]
    return blurred(drawn, like, lengths if given is None else given, rng) | {LENGTH: lengths}


def blurred(
    drawn: dict[str, FloatArray], like: Observations, lengths: FloatArray, rng: np.random.Generator
) -> dict[str, FloatArray]:
    if ANGLE not in drawn or like.streams[ANGLE].errors is None:
        return drawn
    errors = turn_errors(lengths, like.cell, like.support.lower)
    return drawn | {ANGLE: with_errors(drawn[ANGLE], errors, like.sample.in_space, rng)}


def with_new_animals(candidate: Candidate, point: Point, rng: np.random.Generator) -> Point:
    """The point with every animal drawn afresh from its population, if it has one."""
    return point | {
        parameter.name + BY_ANIMAL: term.drawn(parameter, point, rng)
        for parameter in candidate.layout.parameters
        for term in parameter.terms
        if isinstance(term, AnimalEffect)
    }


def survival(candidate: Candidate, x: FloatArray, point: Point) -> FloatArray:
    """P(X > x) for a positive length picked at random. Draws may lead, as from `against_rows`."""
    first = candidate.layout.parameters[0]
    n_leading = np.ndim(point[first.name]) - len(first.full_shape)
    total: Any = 0.0
    for _, run, run_point in candidate.runs(point, n_leading):
        if n := run.observations.n:
            total += n / candidate.observations.n * _survival_in(run, x, run_point)
    return total


def _survival_in(run: Candidate, x: FloatArray, point: Point) -> FloatArray:
    observations, formula = run.observations, run.likelihood.log_survival
    bounds = Bounds.of(observations.support)
    if not run.model.lengths[0].varies_by_item:
        return np.exp(evaluate(formula, x, bounds, point))
    items, shares = _representatives(observations)
    by_item = point | {ITEM: np.tile(items, x.shape[-1])}
    logs = evaluate(formula, np.repeat(x, len(items), axis=-1), bounds, by_item)
    return np.exp(logs).reshape(*logs.shape[:-1], -1, len(items)) @ shares


def _representatives(observations: Observations) -> tuple[IntArray, FloatArray]:
    """An item from each stratum of lengths, and its share. The longest each stand alone."""
    rows = np.flatnonzero(observations.has_length)
    rows = rows[np.argsort(-observations.length[rows], kind="stable")]
    extra = np.linspace(0, 1, _MOST_ITEMS + 1) ** 2 * max(len(rows) - _MOST_ITEMS, 0)
    ends = np.unique(np.minimum(extra.round().astype(int) + np.arange(len(extra)), len(rows)))
    counts = np.add.reduceat(observations.count[rows], ends[:-1])
    return observations.index[rows[(ends[:-1] + ends[1:] - 1) // 2]], counts / counts.sum()


def forecast_survival(candidate: Candidate, x: FloatArray, point: Point) -> FloatArray:
    """P(length_t > x_t | earlier steps, and that it is positive) for each row t."""
    parts = []
    for rows, run, run_point in candidate.runs(point):
        emissions, support = run.likelihood.emissions, run.observations.support
        if run.model.has_memory:
            passes = run.passes(as_draws(run_point))
            weights = np.concatenate([p.forecasts[0] for _, p in passes], axis=1).T
        else:
            weights = evaluate(run.model.process.weights, run_point)
        by_state = np.empty((rows.stop - rows.start, len(emissions.lengths)))
        for start in range(0, len(by_state), _MOST_AT_ONCE):
            some = slice(start, start + _MOST_AT_ONCE)
            for state, law in enumerate(emissions.lengths):
                in_state = emissions.in_state(run_point, state) | {
                    ITEM: run.observations.index[some]
                }
                by_state[some, state] = law.survival(x[rows][some], support, in_state)
        parts.append((given_positive(weights, run_point) * by_state).sum(axis=1))
    return np.concatenate(parts)


def state_probabilities(candidate: Candidate, draws: Point) -> FloatArray:
    """Of p(state_t | all y), the mean and 95% limits over the draws, as (3, states, rows)."""
    summaries = []
    for _, (emitted, forecasts, given_others) in candidate.passes(draws):
        before = forecasts if given_others is None else given_others
        smoothed = before * np.exp(emitted.logs - log_mixed(before, emitted.logs)[:, None])
        summaries.append([smoothed.mean(axis=0), *np.quantile(smoothed, [0.025, 0.975], axis=0)])
    return np.concatenate(summaries, axis=-1)


def decode(candidate: Candidate, point: Point) -> IntArray:
    """The most probable sequence of states at one point."""
    paths = []
    for _, run, run_point in candidate.runs(point):
        data = run.data
        logs = evaluate(run.likelihood.log_emissions, run_point, data)[0]
        paths.append(run.model.process.decode(logs, run_point, data))
    return np.concatenate(paths)


def responses(candidate: Candidate, draws: Point) -> list[Response]:
    """How each covariate acts, with the others at their means; for animals, in the population."""
    terms, curves_by_term = covariates_of(candidate.layout.parameters), []
    for term in terms:
        seen = candidate.fitted.sample.covariates[term.name]
        values = np.linspace(seen.min(), seen.max(), 60)
        design = {other.name: np.zeros(len(values)) for other in terms}
        design[term.name] = term.standardised(values, candidate.fitted)
        curves_by_term.append(
            Response(term.name, values, candidate.model.process.curves(draws, design))
        )
    return curves_by_term


def one_step_ahead(
    candidate: Candidate, draws: Point, rng: np.random.Generator
) -> dict[str, FloatArray]:
    """By stream, values of shape (draws, rows), given the real past and the row's length."""
    emissions, like = candidate.likelihood.emissions, candidate.observations
    states = np.empty((2, n_draws_in(draws), len(like)), np.int64)
    for rows, (emitted, forecasts, _) in candidate.passes(draws):
        logs = emitted.length_logs
        given_length = forecasts * np.exp(logs - log_mixed(forecasts, logs)[:, None])
        for i, chances in enumerate((forecasts, given_length)):
            uniform = rng.random(states[i, :, None, rows].shape)
            states[i, :, rows] = (np.cumsum(chances[:, :-1], axis=1) < uniform).sum(axis=1)
    drawn = {stream: np.empty(states.shape[1:]) for stream in like.streams}
    for draw, point in enumerate(points_in(draws)):
        for rows, run, run_point in candidate.runs(point):
            run_point = run_point | {ITEM: np.tile(run.observations.index, 2)}
            both = emissions.draw(run_point, states[:, draw, rows].ravel(), like, rng)
            for stream, values in both.items():
                drawn[stream][draw, rows] = values.reshape(2, -1)[int(stream != LENGTH)]
    flat, real = {k: v.ravel() for k, v in drawn.items()}, np.tile(like.length, states.shape[1])
    return {k: v.reshape(states.shape[1:]) for k, v in recorded(flat, like, rng, real).items()}
