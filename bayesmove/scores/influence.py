"""Exact LOO for the observations that importance sampling cannot leave out."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bayesmove.errors import FitError
from bayesmove.inference.refits import Refitter
from bayesmove.kernels.mixing import log_mean_exp
from bayesmove.scores.pointwise import Pointwise


def with_refits(
    scores: Pointwise, refitter: Refitter, most: int, report: Callable[[float], None]
) -> Pointwise:
    """The scores with up to `most` unreliable rows refitted, the highest Pareto k first."""
    rows = np.flatnonzero(scores.unreliable)
    rows = rows[np.argsort(-scores.pareto_k[rows], kind="stable")][:most]
    changing = ("loo", "loo_two_sided", "loo_angles", "refitted")
    scores = replace(scores, **{name: getattr(scores, name).copy() for name in changing})
    for done, row in enumerate(rows.tolist()):
        report(done / len(rows))
        try:
            loo, (_, joint, lengths, two_sided) = refitter.leave_out(row)
        except FitError:
            # The row stays unreliable, which is reported and allowed for.
            continue
        scores.loo[row] = scores.loo_two_sided[row] = loo
        if two_sided is not None:
            scores.loo_two_sided[row] -= log_mean_exp(joint - two_sided)
        # Of the two parts, the steadier is estimated and the other takes the rest.
        if lengths.std() < (joint - lengths).std():
            scores.loo_angles[row] = loo - log_mean_exp(lengths)
        scores.refitted[row] = True
    return scores
