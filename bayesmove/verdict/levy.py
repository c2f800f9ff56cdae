"""Whether the lengths are those of a Lévy walk, from the whole range and from the tail."""

from collections.abc import Mapping
from typing import Literal, NamedTuple

import numpy as np

from bayesmove.observations.observations import Observations
from bayesmove.scores.fit import Fit
from bayesmove.verdict.ranking import Ranking

type Levy = Literal["supported", "rejected", "undecided"]

# The posterior probability of 1 < mu ≤ 3 that counts for a Lévy walk, and against one.
_PROBABLE, _IMPROBABLE = 0.9, 0.5


class Stance(NamedTuple):
    """What one table says. `why` completes "On the tail, ..."."""

    levy: Levy
    why: str


def stance(ranking: Ranking, fits: Mapping[str, Fit]) -> Stance:
    in_range = {
        name: float(np.mean((fit.draws[exponent] > 1) & (fit.draws[exponent] <= 3)))
        for name, fit in fits.items()
        if (exponent := fit.model.levy_exponent) and fit.chains
    }
    chosen = ranking.chosen
    if any(fit.failure for fit in fits.values()):
        return Stance("undecided", "a model failed")
    if ranking.criterion == "AIC":
        return Stance("undecided", "no posterior was drawn, and the claim needs one")
    if len(in_range) in (0, len(fits)):
        return Stance("undecided", "no power law was compared with a rival of another kind")
    for name in ranking.tied:
        if any(law.levy_exponent for law in fits[name].model.process.laws):
            return Stance("undecided", f"{name} has a power law in its runs, and not in its steps")
    if chosen and chosen not in in_range:
        return Stance("rejected", f"{chosen} is preferred to the power laws")
    if all(in_range.get(name, 0) < _IMPROBABLE for name in ranking.tied):
        return Stance("rejected", "no power law with 1 < μ ≤ 3 is among the best models")
    if chosen is None:
        return Stance("undecided", "a power law cannot be told from its rivals")
    if not fits[chosen].passes_checks:
        return Stance("undecided", f"{chosen} is the best model but is not shown to fit")
    if in_range[chosen] < _PROBABLE:
        return Stance("undecided", f"the exponent of {chosen} may lie outside 1 < μ ≤ 3")
    shown = "> 0.99" if in_range[chosen] > 0.99 else f"= {in_range[chosen]:.2f}"
    where = " in its power-law component" if fits[chosen].model.has_states else ""
    why = f"{chosen} is the choice and fits, with P(1 < μ ≤ 3) {shown}{where}"
    return Stance("supported", why)


def coverage(tail: Observations) -> str:
    """How much of the data a cut range holds."""
    decades = np.log10(np.nanmax(tail.length) / tail.support.xmin) if tail.support.xmin else np.inf
    span = f" and {decades:.1f} decades" if np.isfinite(decades) else ""
    share = f"{tail.share_kept:.0%}" if tail.share_kept > 0.1 else f"{100 * tail.share_kept:.2g}%"
    return f"From {tail.support.xmin:.6g} up ({share} of the lengths{span})"


def judge(
    findings: list[tuple[str, Stance]],
    look_alike: str | None,
    missing: str | None,
    is_pooling: bool,
) -> tuple[Levy, str]:
    """Combine each range's stance, whose name opens a sentence.

    Args:
        look_alike: A model with no power law that fits the whole range, if only a tail supports.
        missing: Why there is no comparison of tails, if there should have been one.
        is_pooling: Whether differences between animals account for the heavy tail.
    """
    if look_alike or is_pooling:
        doubt = (
            "a power law fits, but only because animals that differ are pooled"
            if is_pooling
            else f"a power law fits, but may be a look-alike, since {look_alike} is not ruled out "
            "over the whole range"
        )
        findings = [
            (where, Stance("undecided", doubt) if s.levy == "supported" else s)
            for where, s in findings
        ]
    kinds = {stance.levy for _, stance in findings}
    reasons = " ".join(f"{where}, {stance.why}." for where, stance in findings)
    if "supported" in kinds:
        return "supported", f"A Lévy walk is supported. {reasons}"
    if kinds == {"rejected"} and not missing:
        return "rejected", f"A Lévy walk is rejected. {reasons}"
    return (
        "undecided",
        " ".join(
            filter(None, ["A Lévy walk is neither supported nor rejected.", reasons, missing])
        ),
    )


def turns(fits: Mapping[str, Fit]) -> str:
    """Whether the turns are uniform, judged by the best Lévy candidate."""
    for fit in fits.values():
        law = fit.candidate.turns
        names = (
            [p.name for p in law.parameters(is_bounded=False, is_component=False)] if law else []
        )
        is_levy = fit.model.levy_exponent and not fit.model.has_states
        if is_levy and names and set(names) <= set(fit.draws):
            # Together the intervals hold 95%.
            tail = 0.025 / len(names)
            limits = {name: np.quantile(fit.draws[name], [tail, 1 - tail]) for name in names}
            shown = ", ".join(
                f"{name} {low:.2g} to {high:.2g}" for name, (low, high) in limits.items()
            )
            if all(low <= 0 <= high for low, high in limits.values()):
                return f"The turns are consistent with uniform ({shown}), as a Lévy walk's are."
            return f"But the turns are not uniform ({shown}), as a Lévy walk's would be."
    return "Whether turns are uniform, as a Lévy walk's are, was not tested."
