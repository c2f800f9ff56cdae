"""From a sample to fitted models and the answer on Lévy walks, before any of it is put in words."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from bayesmove.comparison.fitting import Settings, fit, with_checks
from bayesmove.comparison.look_alikes import find_look_alike
from bayesmove.comparison.options import Options
from bayesmove.comparison.partial import fit_partial
from bayesmove.comparison.unpooled import fit_unpooled
from bayesmove.errors import InputError
from bayesmove.models.base import Model
from bayesmove.models.catalogue import choose_models
from bayesmove.models.data import Data
from bayesmove.models.pooling import ByAnimal
from bayesmove.models.priors import with_priors
from bayesmove.observations.cutoff import Cutoff, cutoff_of
from bayesmove.observations.observations import BELOW, Observations
from bayesmove.observations.select import select
from bayesmove.output.progress import Show
from bayesmove.scores.animals import AnimalEffects, animal_effects
from bayesmove.scores.levy import Levy, Stance, coverage, judge, stance
from bayesmove.scores.ranking import Ranking, rank
from bayesmove.scores.standing import Standing
from bayesmove.scores.table import model_table
from bayesmove.scores.verdict import explained_by
from bayesmove.tracks.samples import Steps, Values

_TOO_FEW = "There are too few distinct lengths to search for a tail."
_UNEQUAL = "No tail is searched for in a table of bins."


@dataclass(frozen=True)
class Contest:
    """Models fitted to one set of observations, the best first."""

    observations: Observations
    standings: dict[str, Standing]
    table: pd.DataFrame
    ranking: Ranking

    @property
    def stance(self) -> Stance:
        return stance(self.ranking, self.standings)

    @property
    def is_cut(self) -> bool:
        return self.observations.left_out.get(BELOW, 0) > 0


@dataclass(frozen=True)
class Analysis:
    """The contest that was asked for, and that of the tail.

    Attributes:
        no_tail: Why there is no contest of tails, if there should have been one.
        look_alike: A model with no power law that could explain a tail that passes for one.
        animals: What differences between animals account for, if there are several.
    """

    models: list[Model]
    notes: list[str]
    main: Contest
    tail: Contest | None
    cutoff: Cutoff | None
    no_tail: str | None
    look_alike: str | None
    animals: AnimalEffects | None

    @property
    def levy(self) -> tuple[Levy, str]:
        main = self.main
        where = coverage(main.observations) if main.is_cut else "Over the whole range"
        return judge(
            [(where, main.stance), *self._of_tail], self.look_alike, self.no_tail, self._is_pooling
        )

    @property
    def levy_of_tail(self) -> tuple[Levy, str]:
        return judge(self._of_tail, self.look_alike, None, self._is_pooling)

    @property
    def explained_by(self) -> str | None:
        leader = self.main.standings.get(self.main.ranking.leader or "")
        return explained_by(leader.model if leader else None, self.animals, self.levy[0])

    @property
    def _is_pooling(self) -> bool:
        return bool(self.animals and self.animals.explain_heavy_tail)

    @property
    def _of_tail(self) -> list[tuple[str, Stance]]:
        return [(coverage(self.tail.observations), self.tail.stance)] if self.tail else []


def analyse(
    sample: Values | Steps,
    options: Options,
    settings: Settings,
    show: Show = lambda *_: None,
    *,
    skip_unfit: bool = False,
) -> Analysis:
    """With `skip_unfit`, a named model that cannot score these data is left out, not refused."""
    xmin, xmax = options.xmin, options.xmax
    if xmin == "auto" and options.zero_mass:
        raise InputError("A mass at zero describes the whole range. Leave out xmin, or give 0.")
    too_few = _UNEQUAL if isinstance(sample, Values) and sample.edges else _TOO_FEW
    within = partial(
        select, sample, bin_width=options.bin_width, angles=options.angles, scale=options.scale
    )
    observations, cutoff = (
        within(xmin=options.given_xmin, xmax=xmax, zero_mass=options.zero_mass),
        None,
    )
    if options.searches_cutoff and not observations.support.edges:
        cutoff = cutoff_of(
            observations if xmax is None else within(),
            options.bootstrap,
            options.seed,
            partial(show, "cut-off", "bootstrap"),
            observations.support.upper,
        )
    if xmin == "auto":
        if cutoff is None:
            raise InputError(f"{too_few} Give xmin a number.")
        observations = within(xmin=cutoff.xmin, xmax=xmax, is_tail=True)
    if any(each.pooled is not each for each in options.candidates):
        observations = observations.animals_apart()
    may_skip = skip_unfit or options.models is None
    models, notes = choose_models(options.candidates, observations, may_skip)
    models = with_priors(models, options.priors or {}, Data.of(observations, slice(1)))
    main = _contest(models, observations, settings, show, "")

    tail, no_tail = None, None
    # A tail has too few lengths of each animal for parameters of their own.
    rivals = list(dict.fromkeys(each.pooled for each in models if not each.has_memory))
    if xmin is None and len(rivals) > 1 and any(each.levy_exponent for each in rivals):
        if cutoff is None:
            no_tail = too_few if options.tail else "The tail was not compared."
        else:
            above = within(xmin=cutoff.xmin, xmax=xmax, is_tail=True)
            tail = _contest(rivals, above, settings, show, "tail, ")

    look_alike = None
    is_supported = (tail or main).stance.levy == "supported"
    if is_supported and (main.is_cut or main.stance.levy != "supported"):
        show("look-alikes", "fitting the whole range", 0)
        whole, fitted = (within(xmax=xmax), {}) if main.is_cut else (observations, main.standings)
        look_alike = find_look_alike(whole, fitted, settings)
    animals = animal_effects(observations)
    if animals and main.is_cut and not animals.explain_heavy_tail:
        of_whole = animal_effects(within(xmax=xmax))
        animals = of_whole if of_whole and of_whole.explain_heavy_tail else animals
    return Analysis(models, notes, main, tail, cutoff, no_tail, look_alike, animals)


def _contest(
    models: list[Model], observations: Observations, settings: Settings, show: Show, prefix: str
) -> Contest:
    standings = {}
    for model in models:
        standing = _fitter(model)(model, observations, settings, partial(show, prefix + model.name))
        if settings.checked == "all":
            standing = with_checks(standing, observations, settings)
        standings[model.name] = standing
    table = model_table(standings, observations)
    ranking = rank(table, standings)
    if settings.checked == "leader" and (leader := ranking.leader):
        standings[leader] = with_checks(standings[leader], observations, settings)
    return Contest(observations, {name: standings[name] for name in table.index}, table, ranking)


def _fitter(model: Model) -> Callable[..., Standing]:
    if not isinstance(model, ByAnimal):
        return fit
    return fit_partial if model.is_partial else fit_unpooled
