"""A hidden chain whose states last as long as a walk through their phases does.

`phases` has a column for each phase, in order of state, and the rows named below. At each step a
phase is kept, or gives way to the next, or ends its state's run. `jumps` says which state follows.
A step so costs as much as there are phases, however long the runs.
"""

import numpy as np

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.fast.jit import kernel, summing_kernel
from bayesmove.fast.vector_math import stack_space
from bayesmove.kernels.mixing import States, scale_emissions

# The chances of staying, of arriving from the phase before, and of ending the run; those of being
# the phase in which a run starts, and in which a segment does; and the phase's state.
STAY, ARRIVE, LEAVE, ENTER, FIRST, STATE = range(6)
# Keeps the messages of phases that are ruled out from becoming slow, subnormal numbers.
_FLOOR = 1e-150
# Messages are kept for so many rows at a time, and worked out again on the way back.
_BLOCK = 12_000
_MOST_RIVAL_RUNS = 128


@kernel
def _ends(states: States, phases: FloatArray) -> np.ndarray:
    """Where each state's phases start, and where the last end. Unsigned, for unchecked indices."""
    ends = np.zeros(len(states) + 1, np.uint64)
    for p in range(phases.shape[1]):
        ends[int(phases[STATE, p]) + 1] = p + 1
    return ends


@summing_kernel
def _forward(
    states: States,
    emissions: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
    first_row: int,
    messages: FloatArray,
    forecasts: FloatArray,
) -> float:
    """The log-likelihood of as many rows as `messages` has after its first.

    A message is p(phase | earlier y), after a leading 0. `forecasts` gets their sums by state.
    """
    n, ends, one = len(states), _ends(states, phases), np.uint64(1)
    stay, arrive, leave, enter = phases[STAY], phases[ARRIVE], phases[LEAVE], phases[ENTER]
    leaving = stack_space(states)
    loglik, product = 0.0, 1.0
    for k in range(len(messages) - 1):
        t, now, following = np.uint64(first_row + k), messages[k], messages[k + 1]
        if starts_segment[t]:
            for p in range(ends[n]):
                now[p + one] = phases[FIRST, p]
        total = 0.0
        for i in range(n):
            held, out = 0.0, 0.0
            for p in range(ends[i], ends[i + 1]):
                held += now[p + one]
                out += now[p + one] * leave[p]
            forecasts[i, t], leaving[i] = held, out * emissions[i, t]
            total += held * emissions[i, t]
        for j in range(n):
            scale, inflow = emissions[j, t] / total, 0.0
            for i in range(n):
                inflow += leaving[i] * jumps[i, j]
            inflow /= total
            for p in range(ends[j], ends[j + 1]):
                kept = now[p + one] * stay[p] + now[p] * arrive[p]
                following[p + one] = scale * kept + inflow * enter[p] + _FLOOR
        product *= total
        if product < 1e-100:
            loglik, product = loglik + np.log(product), 1.0
    return loglik + np.log(product)


@summing_kernel
def _step_back(
    states: States,
    ends: IntArray,
    is_ordered: bool,
    phases: FloatArray,
    jumps: FloatArray,
    later: FloatArray,
    now: FloatArray,
    entered: FloatArray,
) -> None:
    """From what each phase is worth at the next row to what it is worth once this row is seen.

    `entered` gets the worth of a new run of each state.
    """
    n, one = len(states), np.uint64(1)
    stay, arrive, leave, enter = phases[STAY], phases[ARRIVE], phases[LEAVE], phases[ENTER]
    for j in range(n):
        worth = 0.0
        for p in range(ends[j], ends[j + 1]):
            worth += enter[p] * later[p]
        entered[j] = worth
    for i in range(n):
        ended = 0.0
        for j in range(n):
            ended += jumps[i, j] * entered[j]
        for p in range(ends[i], ends[i + 1]):
            now[p] = stay[p] * later[p] + leave[p] * ended
        for p in range(ends[i] + one, ends[i + 1] if is_ordered else ends[i]):
            now[p - one] += arrive[p] * later[p]


@summing_kernel
def _pull_back(
    states: States,
    emissions: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
    saved: tuple[FloatArray, FloatArray],
    weight: float,
    cotangents: FloatArray,
    forecasts: FloatArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """The gradient of `weight` × the log-likelihood + Σ cotangents × forecasts."""
    (n, n_rows), ends, one = emissions.shape, _ends(states, phases), np.uint64(1)
    by_log, by_phase, by_jump = np.empty((n, n_rows)), np.zeros(phases.shape), np.zeros((n, n))
    by_stay, by_arrive = by_phase[STAY], by_phase[ARRIVE]
    by_leave, by_enter, leave = by_phase[LEAVE], by_phase[ENTER], phases[LEAVE]
    checkpoints, block = saved
    is_ordered = phases[ARRIVE].any()
    later, now = np.full(phases.shape[1], weight), np.empty(phases.shape[1])
    entered, leaving = np.empty(n), stack_space(states)
    for b in range(len(checkpoints) - 1, -1, -1):
        messages = block[: min(_BLOCK, n_rows - b * _BLOCK) + 1]
        if b < len(checkpoints) - 1:
            for p in range(block.shape[1]):
                messages[0, p] = checkpoints[b, p]
            _forward(
                states, emissions, phases, jumps, starts_segment, b * _BLOCK, messages, forecasts
            )
        for k in range(len(messages) - 2, -1, -1):
            t, message = np.uint64(b * _BLOCK + k), messages[k]
            _step_back(states, ends, is_ordered, phases, jumps, later, now, entered)
            total, mean = 0.0, 0.0
            for i in range(len(states)):
                total += forecasts[i, t] * emissions[i, t]
                mean += forecasts[i, t] * cotangents[i, t] if cotangents.size else 0.0
            for i in range(len(states)):
                scale, ended, smoothed, out = emissions[i, t] / total, 0.0, 0.0, 0.0
                direct = cotangents[i, t] - mean if cotangents.size else 0.0
                for j in range(len(states)):
                    ended += jumps[i, j] * entered[j]
                for p in range(ends[i], ends[i + 1]):
                    seen = scale * message[p + one]
                    by_stay[p] += seen * later[p]
                    by_leave[p] += seen * ended
                    smoothed += seen * now[p]
                    out += seen * leave[p]
                    now[p] = scale * now[p] + direct
                by_log[i, t], leaving[i] = smoothed, out
                for p in range(ends[i], ends[i + 1] if is_ordered else ends[i]):
                    by_arrive[p] += scale * message[p] * later[p]
            for j in range(len(states)):
                inflow = 0.0
                for i in range(len(states)):
                    inflow += leaving[i] * jumps[i, j]
                    by_jump[i, j] += leaving[i] * entered[j]
                for p in range(ends[j], ends[j + 1]):
                    by_enter[p] += inflow * later[p]
            later, now = now, later
            if starts_segment[t] or t == 0:
                for p in range(len(later)):
                    by_phase[FIRST, p] += later[p]
                    later[p] = weight
    return by_log, by_phase, by_jump


@kernel
def _filter(
    states: States,
    log_emissions: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
) -> tuple[float, FloatArray, FloatArray, tuple[FloatArray, FloatArray]]:
    """The log-likelihood, the forecasts, the scaled emissions, and the saved messages.

    Those are each block's first, and all of the last block's.
    """
    n_rows, width = log_emissions.shape[1], phases.shape[1] + 1
    emissions, forecasts = np.empty(log_emissions.shape), np.empty(log_emissions.shape)
    offsets, loglik = np.empty(n_rows), 0.0
    scale_emissions(states, log_emissions, emissions, offsets)
    block = np.empty((min(_BLOCK, n_rows) + 1, width))
    checkpoints = np.empty((-(-n_rows // _BLOCK), width))
    for k in range(len(block)):
        block[k, 0] = 0.0
    for p in range(1, width):
        block[-1, p] = phases[FIRST, p - 1]
    for b in range(len(checkpoints)):
        for p in range(width):
            checkpoints[b, p] = block[0, p] = block[-1, p]
        messages = block[: min(_BLOCK, n_rows - b * _BLOCK) + 1]
        loglik += _forward(
            states, emissions, phases, jumps, starts_segment, b * _BLOCK, messages, forecasts
        )
    for t in range(n_rows):
        loglik += offsets[t]
    return loglik, forecasts, emissions, (checkpoints, block)


@kernel
def run_likelihood(
    states: States,
    with_gradients: BoolArray,
    log_emissions: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
) -> tuple[FloatArray, FloatArray, FloatArray, FloatArray]:
    """The log-likelihood. Its gradient for the emissions is p(state_t | all y)."""
    loglik, forecasts, emissions, saved = _filter(
        states, log_emissions, phases, jumps, starts_segment
    )
    if not with_gradients.item():
        return np.array(loglik), forecasts, np.zeros(phases.shape), np.zeros(jumps.shape)
    by_log, by_phase, by_jump = _pull_back(
        states, emissions, phases, jumps, starts_segment, saved, 1.0, np.empty((0, 0)), forecasts
    )
    return np.array(loglik), by_log, by_phase, by_jump


@kernel
def run_forecasts(
    states: States,
    log_emissions: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
) -> tuple[FloatArray]:
    """p(state_t | earlier y)."""
    return (_filter(states, log_emissions, phases, jumps, starts_segment)[1],)


@kernel
def run_forecasts_pullback(
    states: States,
    cotangents: FloatArray,
    _: FloatArray,
    log_emissions: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
) -> tuple[FloatArray, FloatArray, FloatArray]:
    _, forecasts, emissions, saved = _filter(states, log_emissions, phases, jumps, starts_segment)
    return _pull_back(
        states, emissions, phases, jumps, starts_segment, saved, 0.0, cotangents, forecasts
    )


@summing_kernel
def _backward(
    states: States,
    emissions: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
    later: FloatArray,
    messages: FloatArray,
    given_others: FloatArray,
) -> None:
    """Carry `later` ∝ p(later y | phase) to the first row, and fill any `given_others`."""
    n, ends, one = len(states), _ends(states, phases), np.uint64(1)
    now, entered, is_ordered = np.empty(len(later)), np.empty(n), phases[ARRIVE].any()
    for t in range(emissions.shape[1] - 1, -1, -1):
        _step_back(states, ends, is_ordered, phases, jumps, later, now, entered)
        total, whole = 0.0, 0.0
        for i in range(n):
            for p in range(ends[i], ends[i + 1]):
                total += emissions[i, t] * now[p]
            if given_others.size:
                share, message = 0.0, messages[t]
                for p in range(ends[i], ends[i + 1]):
                    share += message[p + one] * now[p]
                given_others[i, t], whole = share, whole + share
        for i in range(n):
            scale = emissions[i, t] / total
            for p in range(ends[i], ends[i + 1]):
                later[p] = 1.0 if starts_segment[t] else scale * now[p] + _FLOOR
            if given_others.size:
                given_others[i, t] /= whole


@kernel
def pass_backward(
    states: States,
    logs: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
    later: FloatArray,
) -> None:
    """Carry each draw's message from the end of some rows to their start."""
    emissions, offsets, none = np.empty(logs.shape[1:]), np.empty(logs.shape[2]), np.empty((0, 0))
    for d in range(len(logs)):
        scale_emissions(states, logs[d], emissions, offsets)
        _backward(states, emissions, phases[d], jumps[d], starts_segment, later[d], none, none)


@kernel
def pass_both_ways(
    states: States,
    logs: FloatArray,
    phases: FloatArray,
    jumps: FloatArray,
    starts_segment: BoolArray,
    earlier: FloatArray,
    later: FloatArray,
) -> tuple[FloatArray, FloatArray]:
    """For each draw, p(state_t | earlier y) and p(state_t | all other y). Messages carry on."""
    forecasts, given_others = np.empty(logs.shape), np.empty(logs.shape)
    emissions, offsets = np.empty(logs.shape[1:]), np.empty(logs.shape[2])
    messages = np.zeros((logs.shape[2] + 1, phases.shape[2] + 1))
    for d in range(len(logs)):
        scale_emissions(states, logs[d], emissions, offsets)
        for p in range(phases.shape[2]):
            messages[0, p + 1] = earlier[d, p]
        _forward(states, emissions, phases[d], jumps[d], starts_segment, 0, messages, forecasts[d])
        for p in range(phases.shape[2]):
            earlier[d, p] = messages[-1, p + 1]
        _backward(
            states,
            emissions,
            phases[d],
            jumps[d],
            starts_segment,
            later[d],
            messages,
            given_others[d],
        )
    return forecasts, given_others


@kernel
def duration_tables(states: States, phases: FloatArray, opening: int, longest: int) -> FloatArray:
    """log P(a run lasts a steps) and log P(at least a), as (2, states, a − 1).

    `opening` is ENTER, or FIRST for a segment's first run, whose state's chance it then includes.
    """
    tables, ends = np.empty((2, len(states), longest)), _ends(states, phases)
    held = phases[opening].copy()
    for i in range(len(states)):
        low, high, log_scale = int(ends[i]), int(ends[i + 1]), 0.0
        for age in range(longest):
            total, out = 1e-300, 1e-300
            for p in range(low, high):
                total, out = total + held[p], out + held[p] * phases[LEAVE, p]
            tables[0, i, age] = log_scale + np.log(out)
            tables[1, i, age] = log_scale = log_scale + np.log(total)
            for p in range(high - 1, low - 1, -1):
                arriving = held[p - 1] * phases[ARRIVE, p] if p > low else 0.0
                held[p] = (held[p] * phases[STAY, p] + arriving) / total + _FLOOR
    return tables


def viterbi(
    logs: FloatArray, phases: FloatArray, jumps: FloatArray, starts_segment: BoolArray
) -> IntArray:
    """The most probable sequence of states, which is not that of the most probable phases."""
    firsts = np.union1d(0, np.flatnonzero(starts_segment))
    longest, states = np.diff(firsts, append=logs.shape[1]).max(), tuple(range(len(logs)))
    tables = np.array([duration_tables(states, phases, row, longest) for row in (FIRST, ENTER)])
    with np.errstate(divide="ignore"):
        log_jumps = np.log(jumps)
    parts = np.split(np.maximum(logs, -1e100), firsts[1:], axis=1)
    return np.concatenate([_best_runs(part.copy(), tables, log_jumps) for part in parts])


@kernel
def _best_runs(logs: FloatArray, tables: FloatArray, log_jumps: FloatArray) -> IntArray:
    """Of the rows at which each state's current run may have begun, only the likeliest are kept."""
    n, n_rows = logs.shape
    begun, score = (
        np.zeros((n, _MOST_RIVAL_RUNS), np.int64),
        np.full((n, _MOST_RIVAL_RUNS), -np.inf),
    )
    best_start, came_from = np.zeros((n_rows, n), np.int64), np.zeros((n_rows + 1, n), np.int64)
    opening, ending = np.zeros(n), np.zeros(n)
    for t in range(n_rows):
        for i in range(n):
            weakest, lowest = 0, np.inf
            for r in range(_MOST_RIVAL_RUNS):
                so_far = score[i, r] + tables[min(begun[i, r], 1), 1, i, t - begun[i, r]]
                if so_far < lowest:
                    weakest, lowest = r, so_far
            begun[i, weakest], score[i, weakest], ending[i] = t, opening[i], -np.inf
            for r in range(_MOST_RIVAL_RUNS):
                score[i, r] += logs[i, t]
                # The last run need not have ended.
                law = tables[min(begun[i, r], 1), int(t == n_rows - 1), i, t - begun[i, r]]
                if score[i, r] + law > ending[i]:
                    ending[i], best_start[t, i] = score[i, r] + law, begun[i, r]
        for j in range(n):
            opening[j] = -np.inf
            for i in range(n):
                if ending[i] + log_jumps[i, j] > opening[j]:
                    opening[j], came_from[t + 1, j] = ending[i] + log_jumps[i, j], i
    path, end, state = np.empty(n_rows, np.int64), n_rows, ending.argmax()
    while end > 0:
        start = best_start[end - 1, state]
        path[start:end] = state
        end, state = start, came_from[start, state]
    return path


@kernel
def follow(
    states: States, phases: FloatArray, jumps: FloatArray, restarts: BoolArray, chances: FloatArray
) -> IntArray:
    """A sequence of states, from three uniform numbers for each row."""
    ends, path, p = _ends(states, phases), np.empty(len(restarts), np.int64), 0
    for t in range(len(path)):
        state = int(phases[STATE, p])
        if t == 0 or restarts[t]:
            p = _picked(phases[FIRST], chances[t, 0])
        elif chances[t, 0] < phases[LEAVE, p]:
            state = _picked(jumps[state], chances[t, 1])
            low, high = int(ends[state]), int(ends[state + 1])
            p = low + _picked(phases[ENTER, low:high], chances[t, 2])
        elif chances[t, 0] > phases[LEAVE, p] + phases[STAY, p]:
            p = min(p + 1, int(ends[state + 1]) - 1)
        path[t] = int(phases[STATE, p])
    return path


@kernel
def _picked(weights: FloatArray, chance: float) -> int:
    for i in range(len(weights)):
        chance -= weights[i]
        if chance < 0:
            return i
    return int(weights.argmax())
