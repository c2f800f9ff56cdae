"""The verdict in plain words. It claims only what was tested, and knows no model by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd

from bayesmove.models.data import Data
from bayesmove.observations.observations import Observations
from bayesmove.scores.goodness import LEVEL, GTest
from bayesmove.scores.standing import Standing

type Levy = Literal["supported", "rejected", "undecided"]

_ALWAYS_TIED, _NEVER_TIED = 4.0, 10.0
# The posterior probability of 1 < mu ≤ 3 that counts for a Lévy walk, and against one.
_PROBABLE, _IMPROBABLE = 0.9, 0.1


@dataclass(frozen=True)
class Verdict:
    """What the comparison shows.

    Attributes:
        model: The best by LOO or, among tied models, the one that all the rest contain.
            None if the data cannot tell.
        tied_with: The other models that tie; all that tie when `model` is None.
        fits: Whether that model, or the best of the tied, passes the G-test. None if untested.
        levy: Whether the lengths are those of a Lévy walk.
        explained_by: Always None: differences between animals are not tested.
    """

    model: str | None
    tied_with: list[str]
    fits: bool | None
    levy: Levy
    explained_by: str | None
    text: str

    def __str__(self) -> str:
        return self.text


def tied_models(table: pd.DataFrame) -> list[str]:
    """The best model by LOO and those that tie with it, best first."""
    scored = table[table["elpd_loo"].notna()]
    if scored.empty:
        return []
    # Observations that could not be corrected may flatter the leader.
    trail = -scored["delta_loo"] - scored["loo_allowance"].iloc[0]
    within_noise = (trail < 2 * scored["se_delta_loo"]) & (trail < _NEVER_TIED)
    return list(scored.index[(trail < _ALWAYS_TIED) | within_noise])


def reach_verdict(
    table: pd.DataFrame,
    standings: Mapping[str, Standing],
    observations: Observations,
    *,
    xmin_was_given: bool,
) -> Verdict:
    tied = tied_models(table)
    failed = [name for name, each in standings.items() if each.failure]
    if not tied:
        text = "No model could be fitted and scored, so there is no verdict."
        return Verdict(None, [], None, "undecided", None, text)
    simplest = [a for a in tied if all(a == b or a in standings[b].model.contains for b in tied)]
    chosen = simplest[0] if simplest else None
    leader = standings[chosen or tied[0]]
    test = leader.classical.g_test if leader.classical else None
    fits = None if test is None else test.passes

    sentences = [_ranking(table, standings, tied, chosen), _by_aic(table, chosen)]
    if failed:
        sentences.append(f"Missing from this ranking, because the fit failed: {_listed(failed)}.")
    sentences.append(_absolute_fit(leader.model.name, test))
    if chosen and leader.model.has_memory:
        sentences.append(_switching(table, standings, leader, observations))
    levy, why = _levy(standings, tied, chosen, fits, observations, xmin_was_given)
    sentences.append(why)
    if observations.n_animals > 1:
        sentences.append(
            f"The {observations.n_animals} animals are pooled. Differences between them can look "
            "like a heavy tail or like switching, and were not tested."
        )
    others = [name for name in tied if name != chosen]
    return Verdict(chosen, others, fits, levy, None, " ".join(filter(None, sentences)))


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _lead(table: pd.DataFrame, rival: str) -> str:
    gap, error = -table.at[rival, "delta_loo"], table.at[rival, "se_delta_loo"]
    return f"{gap:,.1f} ± {error:,.1f}" if gap < 1e6 else f"{gap:.2g} ± {error:.2g}"


def _ranking(
    table: pd.DataFrame, standings: Mapping[str, Standing], tied: list[str], chosen: str | None
) -> str:
    if chosen is None:
        return f"By LOO the data cannot tell {_listed(tied)} apart."
    named = f"{chosen} ({standings[chosen].model.description})"
    if others := [name for name in tied if name != chosen]:
        return (
            f"By LOO the choice is {named}: it ties with {_listed(others)}, "
            f"of which it is a special case."
        )
    if table["elpd_loo"].count() == 1:
        return f"Only {named} was scored, so nothing was compared."
    runner_up = table.index[1]
    return f"By LOO the best model is {named}, ahead of {runner_up} by {_lead(table, runner_up)}."


def _by_aic(table: pd.DataFrame, leader: str | None) -> str:
    if table["aic"].count() < 2:
        return ""
    best = table["aic"].idxmin()
    weight = table.at[best, "aic_weight"]
    shown = "above 0.99" if weight > 0.99 else f"{weight:.2f}"
    return f"AIC {'also ' if best == leader else ''}puts {best} first (weight {shown})."


def _absolute_fit(name: str, test: GTest | None) -> str:
    if test is None:
        return f"There are too few lengths or bins to test whether {name} fits."
    p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
    if test.passes:
        return f"The lengths pass the G-test under {name} ({p_value})."
    return (
        f"But {name} does not fit the lengths (G-test at {LEVEL:.0%}, {p_value}), so it is only "
        f"the least bad of these models. Its survival curve is off by up to {100 * test.gap:.2g} "
        f"percentage points, and it expects {test.expected:,.0f} lengths {test.place}, where "
        f"there are {test.observed:,.0f}."
    )


def _switching(
    table: pd.DataFrame,
    standings: Mapping[str, Standing],
    leader: Standing,
    observations: Observations,
) -> str:
    """Only the gap to the same model without memory is evidence of switching."""
    data = Data.of(observations, slice(1))
    twins = [
        name
        for name, each in standings.items()
        if each.bayesian
        and name in leader.model.contains
        and each.model.ordered_by == leader.model.ordered_by
        and each.model.fits_turns(data) == leader.model.fits_turns(data)
    ]
    if not twins:
        return (
            "This is no evidence of switching between states, which takes a comparison with the "
            "same model without memory, turns included."
        )
    return (
        f"Its lead of {_lead(table, twins[0])} over {twins[0]}, the same model without memory, "
        "shows that steps come in runs, as when an animal switches between states."
    )


def _levy(
    standings: Mapping[str, Standing],
    tied: list[str],
    chosen: str | None,
    fits: bool | None,
    observations: Observations,
    xmin_was_given: bool,
) -> tuple[Levy, str]:
    in_range = {
        name: float(np.mean((each.draws[exponent] > 1) & (each.draws[exponent] <= 3)))
        for name, each in standings.items()
        if (exponent := each.model.levy_exponent) and each.bayesian
    }
    undecided = "A Lévy walk is neither supported nor rejected"
    if any(each.failure for each in standings.values()):
        return "undecided", f"{undecided} while a model is missing."
    if len(in_range) in (0, len(standings)):
        return "undecided", f"{undecided}: that takes a power law and a rival without one."
    if chosen and fits and in_range.get(chosen, 0) >= _PROBABLE:
        probability = in_range[chosen]
        shown = "> 0.99" if probability > 0.99 else f"= {probability:.2f}"
        return "supported", (
            f"Among these models the lengths support a Lévy walk, with P(1 < μ ≤ 3) {shown}. "
            + _turns(standings[chosen], observations)
        )
    if any(in_range.get(name, 0) > _IMPROBABLE for name in tied):
        return "undecided", f"{undecided}."
    against = "no power law with 1 < μ ≤ 3 is among the best models"
    if xmin_was_given:
        return (
            "rejected",
            f"From {observations.support.xmin:g} up, a Lévy walk is rejected: {against}.",
        )
    return "undecided", (
        f"Over the whole range {against}, but a Lévy walk is defined by its tail, which was not "
        "tested on its own: set xmin to do that."
    )


def _turns(standing: Standing, observations: Observations) -> str:
    if observations.angles != "fitted":
        return "Whether turns are uniform, as a Lévy walk's are, was not tested."
    low, high = np.quantile(standing.draws[standing.model.turn_parameter().name], [0.025, 0.975])
    interval = f"(kappa {low:.2g} to {high:.2g})"
    if low <= 0 <= high:
        return f"The turns are consistent with uniform {interval}, as a Lévy walk's are."
    return f"But the turns are not uniform {interval}, as a Lévy walk's would be."
