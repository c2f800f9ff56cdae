"""Profile-likelihood intervals."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.stats import chi2

from bayesmove.arrays import FloatArray, IntArray
from bayesmove.inference.objective import Objective
from bayesmove.inference.optimise import covariance_root, curvature

DROP = float(chi2.ppf(0.95, 1) / 2)

type Peak = tuple[FloatArray, float]


class Profiler:
    """Finds how far each number ranges while the log-likelihood stays within `DROP` of its top.

    The limits are the extremes of that whole region, even where it has several parts.
    """

    def __init__(
        self, objective: Objective, peaks: Sequence[Peak], ordered: list[IntArray]
    ) -> None:
        """`peaks` are the known local maxima, highest first. See `Identification` for `ordered`."""
        self.objective, self.ordered = objective, ordered
        identity = np.eye(len(objective.box))
        self.gaps = np.vstack([identity[:0], *(-np.diff(identity[run], axis=0) for run in ordered)])
        self.best, self.top = peaks[0]
        self.inside = [point for point, loglik in peaks if loglik > self.top - DROP]
        # A lower peak can still carry the profile once a number is held far from the top.
        self.nearby = [point for point, loglik in peaks if loglik > self.top - 5 * DROP][:6]
        self.above_top: list[FloatArray] = []
        precision = curvature(objective, self.best)
        self.root = covariance_root(precision, widest=1.0)
        self.units = 1 / np.sqrt(np.maximum(np.diag(precision), 1.0))

    def interval(self, index: int) -> tuple[float, float]:
        """The limits in the user's units: the domain's own ends where the data set none."""
        domain = self.objective.domains[index]
        limits = [self._limit(index, side) for side in (0, 1)]
        low, high = (
            end if limit is None else float(domain.entry_link.backward(np.array(limit)))
            for limit, end in zip(limits, domain.ends, strict=True)
        )
        return low, high

    def curve(self, index: int, values: FloatArray) -> FloatArray:
        """The profile log-likelihood at rising values of one number."""
        objective = self.objective
        targets = np.clip(
            objective.domains[index].entry_link.forward(values), *objective.box[index]
        )
        middle = int(np.searchsorted(targets, objective.linked(self.best, index)[0]))
        logliks = np.full(len(values), -np.inf)
        for outwards in (range(middle, len(values)), range(middle - 1, -1, -1)):
            point = self.best
            for i in outwards:
                held = [self._hold(index, targets[i], start) for start in (point, *self.nearby[1:])]
                proper = [peak for peak in held if not objective.has_collapsed(*peak)]
                point, logliks[i] = max(proper, key=lambda peak: peak[1], default=(point, np.nan))
        return logliks

    def _limit(self, index: int, side: int) -> float | None:
        objective, sign = self.objective, 2 * side - 1
        edge = objective.box[index, side]
        point = max(self.inside, key=lambda inside: sign * objective.linked(inside, index)[0])
        reached, slope = objective.linked(point, index)
        step = 2.2 * np.linalg.norm(self.root @ slope)
        while sign * (edge - reached) > 1e-9:
            trial = reached + sign * min(step, abs(edge - reached))
            optimum, loglik = self._hold(index, trial, point)
            if loglik < self.top - DROP:
                trial = self._crossing(index, reached, trial, point)
                rivals = [self._hold(index, trial, start) for start in self._rivals()]
                rivals = [peak for peak in rivals if not objective.has_collapsed(*peak)]
                optimum, loglik = max(rivals, key=lambda peak: peak[1], default=(point, -np.inf))
                # At a cliff, as where a support ends, the crossing gets no further.
                if loglik < self.top - DROP + 1e-4 or abs(trial - reached) < 1e-6 * step:
                    return trial
            else:
                step *= 2
            point, reached = optimum, trial
            self.inside.append(point)
        return None

    def _rivals(self) -> list[FloatArray]:
        """Other starts from which a limit must be confirmed."""
        if len(self.nearby) == 1:
            # A search that set out from another limit may hold some number at the end of its range,
            # where its link is so flat that it never comes back.
            return [self.best] if len(self.best) > 1 else []
        # The points farthest out in each coordinate stand for the region's different arms.
        inside = np.array(self.inside)
        extremes = np.unique([inside.argmin(axis=0), inside.argmax(axis=0)])
        return [*self.nearby, *inside[extremes]]

    def _crossing(self, index: int, within: float, beyond: float, start: FloatArray) -> float:
        def shortfall(linked: float) -> float:
            nonlocal start
            optimum, loglik = self._hold(index, linked, start)
            if loglik >= self.top - DROP:
                start = optimum
            # The root of the drop is close to linear, so few steps are needed.
            return np.sqrt(np.clip(self.top - loglik, 0, 1e6)) - np.sqrt(DROP)

        known = {within: min(shortfall(within), -1e-12)}
        known[beyond] = shortfall(beyond)
        if known[beyond] <= 0:
            return beyond
        return brentq(
            lambda x: known[x] if x in known else shortfall(x),
            within,
            beyond,
            xtol=1e-7 * abs(beyond - within),
        )

    def _moved(self, point: FloatArray, index: int, linked: float) -> FloatArray:
        """The point with one number set, and any that it would pass pushed along."""
        moved = self.objective.moved(point, index, linked)
        for run in self.ordered:
            for place in np.flatnonzero(run == index):
                before, after = run[:place], run[place + 1 :]
                moved[before] = np.maximum(moved[before], moved[index])
                moved[after] = np.minimum(moved[after], moved[index])
        return moved

    def _hold(self, index: int, linked: float, start: FloatArray) -> Peak:
        """The local maximum with one number held, and the components kept in order."""
        objective, units, gaps = self.objective, self.units, self.gaps
        start = self._moved(start, index, linked)
        first = objective(start)[0]
        if not np.isfinite(first):
            return start, -np.inf
        if len(start) == 1:
            return start, first

        def cost(shift: FloatArray) -> tuple[float, FloatArray]:
            loglik, gradient = objective(start + units * shift)
            if not (np.isfinite(loglik) and np.isfinite(gradient).all()):
                return 1e10 + self.top - first, np.zeros_like(shift)
            return self.top - loglik, -gradient * units

        held = {
            "type": "eq",
            "fun": lambda shift: objective.linked(start + units * shift, index)[0] - linked,
            "jac": lambda shift: objective.linked(start + units * shift, index)[1] * units,
        }
        ordered = {
            "type": "ineq",
            "fun": lambda shift: gaps @ (start + units * shift),
            "jac": lambda _: gaps * units,
        }
        result = minimize(
            cost,
            np.zeros(len(start)),
            jac=True,
            method="SLSQP",
            bounds=(objective.box - start[:, None]) / units[:, None],
            constraints=[held, ordered] if len(gaps) else [held],
            options={"ftol": 1e-9 + 1e-14 * abs(self.top), "maxiter": 200},
        )
        # Whatever the optimiser reports, score a point that meets the constraints exactly.
        point = self._moved(start + units * result.x, index, linked)
        loglik = objective(point)[0]
        if not loglik > first or (gaps @ point < -1e-6).any():
            point, loglik = start, first
        if loglik > self.top + 1e-4:
            self.above_top.append(point)
        return point, loglik
