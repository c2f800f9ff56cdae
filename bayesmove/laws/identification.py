"""Which parameters of a user's model the likelihood cannot fix."""

from collections.abc import Callable, Sequence

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.problem.parameters import Parameter
from bayesmove.symbolic import Point

_STEP, _ROUNDING = 1e-5, 1e-13


def unpinned(
    terms: Callable[[Point], FloatArray], declared: Sequence[Parameter], points: list[Point]
) -> set[str]:
    """Those that, at all these points, can move and change no term of the log-likelihood.

    A non-centred effect can, against its scale, and so can an effect on rows that are left out.
    """
    entries = [(p, at) for p in declared for at in np.ndindex(p.linked_shape)]
    names: set[str] = set()
    for point in points:
        slopes = []
        for parameter, at in entries:
            link, step = parameter.domain.link, np.zeros(parameter.linked_shape)
            step[at] = _STEP
            moved = (link.backward(link.forward(point[parameter.name]) + s) for s in (step, -step))
            up, down = (terms(point | {parameter.name: x}) for x in moved)
            with np.errstate(invalid="ignore"):
                slopes.append((up - down) * (abs(up - down) > _ROUNDING * (1 + abs(up))))
        jacobian = np.array(slopes)
        if not np.isfinite(jacobian).all():
            continue
        jacobian /= np.maximum(np.linalg.norm(jacobian, axis=1, keepdims=True), 1e-300)
        sizes, directions = np.linalg.eigh(jacobian @ jacobian.T)
        is_loose = np.linalg.norm(directions[:, sizes < 1e-12 * len(sizes)], axis=1) > 1e-3
        loose = {p for (p, _), flag in zip(entries, is_loose, strict=True) if flag}
        if not loose:
            return set()
        names = {p.name for p in [p for p in loose if p.shape] or loose}
    return names
