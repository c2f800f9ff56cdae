"""The verdict in plain words. It claims only what was tested, and knows no model by name."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from bayesmove.checks.animals import AnimalEffects
from bayesmove.models.model import Model
from bayesmove.observations.observations import Observations
from bayesmove.scores.fit import INTERRUPTED, Fit
from bayesmove.verdict.agreement import agreement
from bayesmove.verdict.levy import Levy, turns
from bayesmove.verdict.ranking import Ranking, rank


@dataclass(frozen=True)
class Verdict:
    """What the comparison shows.

    Attributes:
        model: The best by LOO, or by AIC where posteriors are lacking, or, among tied models,
            the one that all the rest contain. None if the data cannot tell.
        tied_with: The other models that tie; all that tie when `model` is None.
        fits: Whether that model, or the best of the tied, passes every check. None if untested.
        levy: Whether the lengths are those of a Lévy walk.
        explained_by: "animals" if differences between them account for the pooled result.
    """

    model: str | None
    tied_with: list[str]
    fits: bool | None
    levy: Levy
    explained_by: str | None
    text: str

    def __str__(self) -> str:
        return self.text


def reach_verdict(
    table: pd.DataFrame,
    contrast: pd.DataFrame,
    fits: Mapping[str, Fit],
    observations: Observations,
    levy: tuple[Levy, str],
    animals: AnimalEffects | None,
) -> Verdict:
    tied, chosen, criterion = ranking = rank(table, fits)
    scored = table["aic" if criterion == "AIC" else "elpd_loo"].dropna().index
    failed = [name for name, fit in fits.items() if fit.failure and name not in scored]
    if not tied:
        text = "No model could be fitted and scored, so there is no verdict."
        return Verdict(None, [], None, "undecided", None, text)
    leader = fits[chosen or tied[0]]
    sentences = [_ranking(table, fits, ranking), agreement(table, contrast)]
    if failed:
        how = "was interrupted" if fits[failed[0]].failure == INTERRUPTED else "failed"
        sentences.append(f"Missing from this ranking, because the fit {how}: {_listed(failed)}.")
    sentences.append(_absolute_fit(leader))
    if chosen and leader.model.has_memory and not (animals and animals.explain_runs):
        sentences.append(_switching(table, fits, leader, criterion))
    sentences.append(levy[1])
    if levy[0] == "supported":
        sentences.append(turns(fits))
    cause = explained_by(leader.model, animals, levy[0])
    if observations.n_animals > 1:
        sentences.append(_about_animals(leader.model, animals, observations.n_animals, cause))
    others = [name for name in tied if name != chosen]
    return Verdict(
        chosen, others, leader.passes_checks, levy[0], cause, " ".join(filter(None, sentences))
    )


def explained_by(leader: Model | None, animals: AnimalEffects | None, levy: Levy) -> str | None:
    if leader is None or animals is None or levy == "supported":
        return None
    is_explained = animals.explain_runs if leader.has_memory else animals.explain_heavy_tail
    return "animals" if is_explained else None


def _about_animals(leader: Model, animals: AnimalEffects | None, n: int, cause: str | None) -> str:
    if animals is None:
        return f"The {n} animals have too few lengths each to test whether they differ."
    patterns = {
        "the heavy tail": animals.explain_heavy_tail,
        "the runs of like steps": animals.explain_runs and leader.has_memory,
    }
    advice = "" if leader.pooling != "complete" else " Compare them with partial pooling."
    if explained := [name for name, holds in patterns.items() if holds]:
        claims = " So neither a Lévy walk nor switching is claimed." if cause else ""
        return (
            f"Differences between the {n} animals account for {_listed(explained)}: single "
            f"animals show no such thing.{claims}{advice}"
        )
    if leader.pooling != "complete":
        return f"The {n} animals are predicted best with parameters of their own."
    if animals.differ:
        return f"The {n} animals may differ, but that alone does not explain this result."
    return f"A test finds no difference between the {n} animals."


def _listed(names: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _lead(table: pd.DataFrame, leader: str, rival: str, criterion: str) -> str:
    if criterion == "AIC":
        return f"{table.at[rival, 'aic'] - table.at[leader, 'aic']:,.1f} in AIC"
    gap, error = -table.at[rival, "delta_loo"], table.at[rival, "se_delta_loo"]
    return f"{gap:,.1f} ± {error:,.1f}" if gap < 1e6 else f"{gap:.2g} ± {error:.2g}"


def _ranking(table: pd.DataFrame, fits: Mapping[str, Fit], ranking: Ranking) -> str:
    tied, chosen, criterion = ranking
    if chosen is None:
        return f"By {criterion} the data cannot tell {_listed(tied)} apart."
    named = f"{chosen} ({fits[chosen].model.description})"
    if others := [name for name in tied if name != chosen]:
        return (
            f"By {criterion} the choice is {named}: it ties with {_listed(others)}, "
            f"of which it is a special case."
        )
    scores = table["aic"] if criterion == "AIC" else -table["elpd_loo"]
    if scores.count() == 1:
        return f"Only {named} was scored, so nothing was compared."
    runner_up = scores.drop(chosen).idxmin()
    lead = _lead(table, chosen, runner_up, criterion)
    return f"By {criterion} the best model is {named}, ahead of {runner_up} by {lead}."


def _absolute_fit(leader: Fit) -> str:
    name, test = leader.model.name, leader.goodness
    if leader.failure and not leader.checks:
        return f"Whether {name} fits was not tested."
    if leader.passes_checks is None:
        return f"There are too few lengths or bins to test whether {name} fits."
    misfits = [
        f"the {check.name} is {check.observed:.3g}, where it predicts "
        f"{check.low:.3g} to {check.high:.3g}"
        for check in leader.failed_checks
    ]
    if test and leader.passes_checks:
        return f"The data pass every check of {name} (at 1% in all)."
    if test and not test.passes:
        misfits.insert(
            0,
            f"its survival curve is off by up to {100 * test.ks_distance:.2g} percentage points, "
            f"and it expects {test.expected:,.0f} lengths {test.place}, where there are "
            f"{test.observed:,.0f}",
        )
    return (
        f"But {name} does not fit (at 1%), so it is only the least bad of these models: "
        f"{'; '.join(misfits)}."
    )


def _switching(table: pd.DataFrame, fits: Mapping[str, Fit], leader: Fit, criterion: str) -> str:
    """Only the gap to the same model without memory is evidence of switching."""
    twin = fits.get(name := leader.model.without_memory.name)
    is_scored = twin and (twin.maximum if criterion == "AIC" else twin.scores)
    is_fair = twin and is_scored and twin.candidate.turns == leader.candidate.turns
    if not is_fair:
        return (
            "This is no evidence of switching between states, which takes a comparison with the "
            "same model without memory, turns included."
        )
    meaning = (
        "as when an animal switches between states"
        if leader.passes_checks
        else "though these states may not describe them"
    )
    return (
        f"Its lead of {_lead(table, leader.model.name, name, criterion)} over {name}, "
        f"the same model without memory, shows that steps come in runs, {meaning}."
    )
