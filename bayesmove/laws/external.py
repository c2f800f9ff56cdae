"""The observed variable of a user's PyMC model, as a law of lengths on a table's support."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import pytensor.tensor as pt
from pytensor.gradient import disconnected_grad
from pytensor.graph import clone_replace, vectorize_graph
from scipy.integrate import tanhsinh

from bayesmove.arrays import BoolArray, FloatArray, IntArray
from bayesmove.errors import FitError, InputError, NoMaximumError
from bayesmove.fast.digest import Digests
from bayesmove.laws.custom import N_STARTS, CustomLaw, Formula
from bayesmove.laws.identification import unpinned
from bayesmove.laws.inverse import exact_inverse
from bayesmove.laws.law import Bounds, StreamData
from bayesmove.laws.length import ITEM
from bayesmove.laws.numerical import TOLERANCE
from bayesmove.observations.observations import Observations
from bayesmove.observations.streams import LENGTH, Stream
from bayesmove.symbolic import Point, Tensor, evaluate

# Lengths that the user has worked out, or saved and read again, differ from ours by this much.
_SAME = 1e-6
_ITEMS_VERIFIED = 6
# Draws from the priors, at which a model's parameters are tried for whether they matter.
SOME_STARTS = slice(1, 1 + 2 * N_STARTS, 4)


class ItemFormula(NamedTuple):
    """A graph of a vector of lengths, in which each of `by_place` has an entry for each of them."""

    formula: Formula
    by_place: tuple[Tensor, ...]

    def __call__(self, x: Tensor, point: Point) -> Tensor:
        """The point's `ITEM` holds places in the observed vector. Draws lead as (draws, 1)."""
        places, (output, own_x, inputs) = point[ITEM], self.formula
        changes = {own_x: x + pt.zeros(places.shape)}
        for name, variable in inputs:
            value = pt.as_tensor(point[name])
            n_leading = value.ndim - variable.ndim
            changes[variable] = value.squeeze(n_leading - 1) if n_leading else value
        for variable in self.by_place:
            whole: Tensor = changes.get(variable, variable)
            changes[variable] = pt.take(whole, places, axis=whole.ndim - variable.ndim)
        return vectorize_graph(output, changes)


@dataclass(frozen=True, eq=False)
class PymcParts:
    """What is taken from the user's model.

    Attributes:
        priors: By parameter, its random variable and its transform.
        log_above: log P(X > x), before the table's bounds.
        starts: Points from the priors.
    """

    priors: dict[str, tuple[Tensor, Any]]
    log_above: Callable[[Tensor, Point], Tensor]
    observed: FloatArray
    is_discrete: bool
    starts: list[Point]


@dataclass(frozen=True)
class PymcLaw(CustomLaw):
    """`places` has each item of the sample's place in the observed vector, once it is on data."""

    parts: PymcParts = field(default=None, repr=False)  # type: ignore[assignment]
    varies_by_item: bool = False
    why_no_evidence: str | None = None
    places: tuple[int, ...] | None = field(default=None, repr=False)

    description = "the user's PyMC model"
    has_joint_prior = True

    def __hash__(self) -> int:
        return hash(self.parts)

    def joint_prior(self) -> dict[str, tuple[Tensor, Any]]:
        variables, transforms = zip(*self.parts.priors.values(), strict=True)
        copies = zip(clone_replace(list(variables)), transforms, strict=True)
        return dict(zip(self.parts.priors, copies, strict=True))

    def guesses(self, observations: Observations, rows: BoolArray | None) -> Iterator[Point]:
        return iter(self.parts.starts)

    def identity(self) -> str:
        point = self._placeholders | {ITEM: pt.lvector()}
        graphs = [
            self.log_kernel(pt.vector(), None, point),
            *(rv for rv, _ in self.parts.priors.values()),
        ]
        digests = Digests()
        return repr([list(map(digests, graphs)), self.levy_exponent, sorted(self.special_cases)])

    def for_data(self, observations: Observations) -> PymcLaw:
        if self.parts.is_discrete and observations.support.bin_width != 1:
            raise InputError(
                f"{self.name} is a law of whole numbers, and these lengths are not in bins of "
                "width 1. Observe a continuous distribution, which is then binned for you."
            )
        if self.places is not None and not self.varies_by_item:
            return self
        lengths, observed = observations.sample.lengths, self.parts.observed
        is_observed, is_known = _is_among(lengths, observed), _is_among(observed, lengths)
        scored = np.flatnonzero(observations.row_of >= 0)
        scored = scored[observations.has_length[observations.row_of[scored]]]
        if not is_known.all() or not is_observed[scored].all():
            clash = (
                f"It observes {observed[~is_known][0]:.6g}, which is not in the data"
                if not is_known.all()
                else f"It lacks {lengths[scored[~is_observed[scored]][0]]:.6g}, which is scored"
            )
            raise InputError(
                f"{self.name} does not observe the lengths that are compared. {clash}. Observe "
                "steps.lengths, less any NaN, in the same units and not their logs."
            )
        if not self.varies_by_item:
            return replace(self, places=())
        items = np.flatnonzero(is_observed)
        if len(items) != len(observed) or not np.allclose(lengths[items], observed, _SAME, 0):
            raise InputError(
                f"{self.name} has parameters for each observation, so it must observe one length "
                "for each row of the data, in their order."
            )
        places = np.zeros(len(lengths), np.int64)
        places[items] = np.arange(len(items))
        return replace(self, places=tuple(places.tolist()))

    def require_pinned(self, maximum: Point, observations: Observations) -> None:
        stream = StreamData.of(observations.streams[LENGTH], observations.index)
        points = [*self.parts.starts[SOME_STARTS], {p.name: maximum[p.name] for p in self.declared}]
        if loose := unpinned(lambda p: evaluate(self.log_terms, p, stream), self.declared, points):
            raise NoMaximumError(f"the rows that are scored do not fix {', '.join(sorted(loose))}")

    def _at(self, formula: Any, x: Tensor, point: Point) -> Tensor:
        if self.varies_by_item and self.places:
            point = point | {ITEM: pt.as_tensor(np.array(self.places))[point[ITEM]]}
        return formula(x, point)

    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        return self._at(self.kernel, x, point)

    def log_kernel_at_nodes(self, nodes: Tensor, point: Point) -> Tensor:
        if not self.varies_by_item:
            return super().log_kernel_at_nodes(nodes, point)
        flat = point | {ITEM: pt.repeat(point[ITEM], nodes.shape[-1])}
        logs = self.log_kernel(nodes.ravel(), None, flat)
        return logs.reshape((*(logs.shape[i] for i in range(logs.ndim - 1)), -1, nodes.shape[-1]))

    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        beyond = self._log_above(left, point)
        if width is None:
            return beyond
        return beyond + pt.log(-pt.expm1(self._log_above(left + width, point) - beyond))

    def _log_above(self, x: Tensor, point: Point) -> Tensor:
        # Where no mass lies below x, or none above, the gradient of PyMC's formula is 0 / 0.
        known = disconnected_grad(self._at(self.parts.log_above, x, point))
        is_inside = (known < -1e-200) & (known > -np.inf)
        typical = float(np.median(self.parts.observed))
        return pt.switch(
            is_inside,
            self._at(self.parts.log_above, pt.switch(is_inside, x, typical), point),
            known,
        )

    def log_bin_integral(self, left: Tensor, width: Tensor, lower: Tensor, point: Point) -> Tensor:
        if self.parts.is_discrete:
            return self.log_kernel(left + width / 2, lower, point)
        # Far in the tail a difference of PyMC's CDFs has no digits left, so the density is summed.
        return super().log_bin_integral(left, width, lower, point)

    def draw(self, point: Point, n: int, like: Stream, rng: np.random.Generator) -> FloatArray:
        support = like.support
        assert support
        if not (self.varies_by_item or self.parts.is_discrete):
            return super().draw(point, n, like, rng)

        def log_survival(x: FloatArray, index: IntArray) -> FloatArray:
            at = point | {ITEM: point[ITEM][index]} if self.varies_by_item else point
            return evaluate(self.log_survival, x, Bounds.of(support), at)

        return exact_inverse(log_survival, 1 - rng.random(n), support)

    def verify(self, point: Point, observations: Observations) -> None:
        """The CDF must agree with the density's own integral, wherever the likelihood reads it."""
        support, lengths = observations.support, observations.length[observations.has_length]
        cuts = np.quantile(lengths, np.linspace(0, 1, 41), method="nearest")
        censored = support.left(
            observations.length[observations.censored & observations.has_length]
        )
        furthest = max(support.lower, *support.edges, censored.max(initial=0), support.xmax or 0)
        edges = np.unique([support.lower or cuts[0], *support.left(cuts), furthest])
        edges = edges[edges >= (support.lower or cuts[0])]
        items = observations.index[observations.has_length][np.argsort(lengths)]
        chosen = np.linspace(0, len(items) - 1, _ITEMS_VERIFIED if self.varies_by_item else 1)
        for item in items[chosen.astype(int)]:

            def at(formula: Any, x: Any, *others: Any, item: int = item) -> FloatArray:
                flat = np.ravel(x)
                return evaluate(
                    formula, flat, *others, point | {ITEM: np.full(len(flat), item)}
                ).reshape(np.shape(x))

            above = at(self.log_integral, edges, None, 0.0)
            # An error counts once for each observation that is normalised by it, or ends there.
            with np.errstate(all="ignore"):
                summed = self._summed_above(at, edges)
                uses = observations.n * np.exp(np.minimum(above - above[0], 0)) + 1
                # Where the CDF says that nothing is left, only the mass that it misses matters.
                missed = observations.n * np.exp(summed - above[0])
                errors = np.where(above == -np.inf, missed, abs(summed - above) * uses)
            error = np.max(errors[edges <= max(furthest, edges[0])])
            if support.bin_width and not self.parts.is_discrete:
                width, lefts = support.bin_width, support.left(cuts)
                finer = at(
                    self.log_bin_integral, lefts[:, None] + width * np.arange(8) / 8, width / 8, 0.0
                )
                gaps = at(self.log_bin_integral, lefts, width, 0.0) - np.logaddexp.reduce(
                    finer, axis=1
                )
                error += (
                    0
                    if self.varies_by_item and item != items[0]
                    else np.nanmean(abs(gaps)) * observations.n
                )
            if not error < TOLERANCE:
                raise FitError(
                    f"its log-likelihood could be off by {error:.2g}: PyMC's CDF does not match "
                    "the density this far out, or the density is not smooth. Try custom_model"
                )

    def _summed_above(self, at: Callable[..., FloatArray], edges: FloatArray) -> FloatArray:
        """log P(X > edge) from the density, but for what lies far past the last edge."""
        if self.parts.is_discrete:
            values = np.arange(edges[0] + 0.5, min(edges[-1], edges[0] + 1e6) + 1000)
            pieces = at(self.log_kernel, values, 0.0)
            far = values[-1] + 0.5
            places = np.searchsorted(values, edges)
        else:
            logs = np.log(np.append(edges, edges[-1] * 2.0 ** np.arange(1, 12)))
            ends = _ends_of_support(lambda u: at(self.log_kernel, np.exp(u), 0.0) > -np.inf, logs)
            logs = np.union1d(logs, ends)
            pieces = tanhsinh(
                lambda u: at(self.log_kernel, np.exp(u.real), 0.0) + u,
                logs[:-1],
                logs[1:],
                log=True,
                rtol=-25,
            ).integral
            far, places = np.exp(logs[-1]), np.searchsorted(logs, np.log(edges))
        pieces = np.nan_to_num(
            np.append(np.real(pieces), at(self.log_integral, far, None, 0.0)), nan=-np.inf
        )
        return np.logaddexp.accumulate(pieces[::-1])[::-1][places]


def _ends_of_support(is_inside: Callable[[FloatArray], BoolArray], grid: FloatArray) -> FloatArray:
    """By bisection. Quadrature fails across the jump that a density has there."""
    inside = is_inside(grid)
    (changes,) = np.nonzero(inside[:-1] != inside[1:])
    low, high = grid[changes], grid[changes + 1]
    for _ in range(50 if len(changes) else 0):
        middle = (low + high) / 2
        is_like_low = is_inside(middle) == inside[changes]
        low, high = np.where(is_like_low, middle, low), np.where(is_like_low, high, middle)
    return np.concatenate([low, high])


def _is_among(values: FloatArray, others: FloatArray) -> BoolArray:
    ordered = np.append(np.unique(others[np.isfinite(others)]), np.inf)
    nearest = ordered[
        np.minimum(np.searchsorted(ordered, values - _SAME * abs(values)), len(ordered) - 1)
    ]
    return nearest <= values + _SAME * abs(values)
