"""From a sample to fitted models and the answer on Lévy walks, before any of it is put in words."""

from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd

from bayesmove.checks.animals import AnimalEffects, animal_effects
from bayesmove.comparison.fitting import with_checks, with_maximum, with_posterior
from bayesmove.comparison.look_alikes import find_look_alike
from bayesmove.comparison.settings import Settings
from bayesmove.errors import InputError
from bayesmove.models.admission import admit, on_the_same_rows
from bayesmove.models.candidate import Candidate
from bayesmove.observations.cutoff import Cutoff, cutoff_of
from bayesmove.observations.observations import BELOW, Observations
from bayesmove.observations.select import select
from bayesmove.output.progress import Show
from bayesmove.scores.fit import INTERRUPTED, Fit
from bayesmove.scores.table import by_aic_alone, model_table
from bayesmove.tracks.samples import Steps, Values
from bayesmove.verdict.levy import Levy, Stance, coverage, judge, stance
from bayesmove.verdict.ranking import Ranking, rank
from bayesmove.verdict.text import explained_by

_TOO_FEW = "There are too few distinct lengths to search for a tail."
_UNEQUAL = "No tail is searched for in a table of bins."
_STOPPED = "The comparison was interrupted before that could be tested."


@dataclass(frozen=True)
class ModelTable:
    """Models fitted to one set of observations, in the order in which they were listed."""

    listed: dict[str, Fit]
    is_interrupted: bool = False

    @property
    def observations(self) -> Observations:
        return next(iter(self.listed.values())).candidate.observations

    @cached_property
    def _scores(self) -> pd.DataFrame:
        return model_table(self.listed, self.observations)

    @cached_property
    def table(self) -> pd.DataFrame:
        return by_aic_alone(self._scores) if self.ranking.criterion == "AIC" else self._scores

    @cached_property
    def ranking(self) -> Ranking:
        return rank(self._scores, self.listed)

    @property
    def fits(self) -> dict[str, Fit]:
        """The best first."""
        return {name: self.listed[name] for name in self.table.index}

    @property
    def stance(self) -> Stance:
        return stance(self.ranking, self.listed)

    @property
    def is_cut(self) -> bool:
        return self.observations.left_out.get(BELOW, 0) > 0


@dataclass(frozen=True)
class Analysis:
    """The table that was asked for, and that of the tail.

    Attributes:
        no_tail: Why there is no table of tails, if there should have been one.
        look_alike: A model with no power law that could explain a tail that passes for one.
        animals: What differences between animals account for, if there are several.
    """

    notes: list[str]
    main: ModelTable
    cutoff: Cutoff | None
    animals: AnimalEffects | None
    tail: ModelTable | None = None
    no_tail: str | None = None
    look_alike: str | None = None
    is_interrupted: bool = False

    @property
    def levy(self) -> tuple[Levy, str]:
        main = self.main
        where = coverage(main.observations) if main.is_cut else "Over the whole range"
        return self._judge([(where, main.stance), *self._of_tail], self.no_tail)

    @property
    def levy_of_tail(self) -> tuple[Levy, str]:
        return self._judge(self._of_tail, None)

    @property
    def explained_by(self) -> str | None:
        leader = self.main.listed.get(self.main.ranking.leader or "")
        return explained_by(leader.model if leader else None, self.animals, self.levy[0])

    def _judge(self, stances: list[tuple[str, Stance]], no_tail: str | None) -> tuple[Levy, str]:
        if self.is_interrupted:
            return judge([], None, _STOPPED, False)
        is_pooling = bool(self.animals and self.animals.explain_heavy_tail)
        return judge(stances, self.look_alike, no_tail, is_pooling)

    @property
    def _of_tail(self) -> list[tuple[str, Stance]]:
        return [(coverage(self.tail.observations), self.tail.stance)] if self.tail else []


def analyse(
    sample: Values | Steps,
    settings: Settings,
    show: Show = lambda *_: None,
    *,
    skip_unfit: bool = False,
) -> Analysis:
    """With `skip_unfit`, a named model that cannot score these data is left out, not refused.

    After Ctrl-C it gives what had finished, if anything had.
    """
    xmin, xmax = settings.xmin, settings.xmax
    if xmin == "auto" and settings.zero_mass:
        raise InputError("A mass at zero describes the whole range. Leave out xmin, or give 0.")
    too_few = _UNEQUAL if isinstance(sample, Values) and sample.edges else _TOO_FEW
    kept = ("bin_width", "resolution", "angles", "scale")
    within = partial(select, sample, **{name: getattr(settings, name) for name in kept})
    observations = within(xmin=settings.given_xmin, xmax=xmax, zero_mass=settings.zero_mass)
    cutoff = None
    if settings.searches_cutoff and not observations.support.edges:
        uncut = observations if xmax is None else within()
        report = partial(show, "cut-off", "bootstrap")
        cutoff = cutoff_of(
            uncut, settings.bootstrap, settings.seed, report, observations.support.upper
        )
    if xmin == "auto":
        if cutoff is None:
            raise InputError(f"{too_few} Give xmin a number.")
        observations = within(xmin=cutoff.xmin, xmax=xmax, is_tail=True)
    may_skip = skip_unfit or settings.models is None
    candidates, notes = admit(settings.candidates, observations, settings.priors or {}, may_skip)
    is_cut = observations.left_out.get(BELOW, 0) > 0
    whole = within(xmax=xmax) if is_cut else candidates[0].observations
    animals = animal_effects(observations)
    if animals and is_cut and not animals.explain_heavy_tail:
        of_whole = animal_effects(whole)
        animals = of_whole if of_whole and of_whole.explain_heavy_tail else animals

    main = _fit_all(candidates, settings, show, "")
    analysis = Analysis(notes, main, cutoff, animals, is_interrupted=main.is_interrupted)
    # A tail has too few lengths of each animal for parameters of their own.
    rivals = {c.model.pooled.name: c.model.pooled for c in candidates if not c.model.has_memory}
    has_tail = xmin is None and len(rivals) > 1 and any(m.levy_exponent for m in rivals.values())
    try:
        if has_tail and cutoff is None:
            analysis = replace(
                analysis, no_tail=too_few if settings.tail else "The tail was not compared."
            )
        elif has_tail and cutoff and not main.is_interrupted:
            above = within(xmin=cutoff.xmin, xmax=xmax, is_tail=True)
            tail = _fit_all(
                on_the_same_rows(list(rivals.values()), above), settings, show, "tail, "
            )
            analysis = replace(analysis, tail=tail, is_interrupted=tail.is_interrupted)
        is_supported = (analysis.tail or main).stance.levy == "supported"
        if (
            is_supported
            and (is_cut or main.stance.levy != "supported")
            and not analysis.is_interrupted
        ):
            show("look-alikes", "fitting the whole range", 0)
            look_alike = find_look_alike(whole, {} if is_cut else main.fits, settings)
            analysis = replace(analysis, look_alike=look_alike)
    except KeyboardInterrupt:
        return replace(analysis, is_interrupted=True)
    return analysis


def _fit_all(
    candidates: list[Candidate], settings: Settings, show: Show, prefix: str
) -> ModelTable:
    """Every maximum comes first, so that the classical table is whole however sampling ends."""
    fits = {candidate.model.name: Fit(candidate) for candidate in candidates}
    later = [with_posterior, with_checks] if settings.checked == "all" else [with_posterior]
    queue = [(name, with_maximum) for name in fits] + [(n, stage) for n in fits for stage in later]
    try:
        while queue:
            name, stage = queue[0]
            fits[name] = stage(fits[name], settings, partial(show, prefix + name))
            del queue[0]
    except KeyboardInterrupt:
        if not any(fit.is_fitted for fit in fits.values()):
            raise
        for name in dict(queue):
            fits[name] = replace(fits[name], failure=fits[name].failure or INTERRUPTED)
        return ModelTable(fits, is_interrupted=True)
    if settings.checked == "leader" and (leader := ModelTable(fits).ranking.leader):
        fits[leader] = with_checks(fits[leader], settings, partial(show, prefix + leader))
    return ModelTable(fits)
