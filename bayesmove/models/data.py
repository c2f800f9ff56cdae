"""Observations as the arrays that a likelihood reads."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from bayesmove.arrays import FloatArray
from bayesmove.laws.law import StreamData
from bayesmove.observations.observations import Observations
from bayesmove.symbolic import Tensor


class Data(NamedTuple):
    """Arrays, or the tensors that stand for them. `design` has a column for each covariate."""

    streams: dict[str, StreamData]
    count: Tensor
    starts_segment: Tensor
    design: dict[str, Tensor]

    @classmethod
    def of(cls, observations: Observations, design: Mapping[str, FloatArray], rows: slice) -> Data:
        item, starts = observations.index[rows], observations.starts_segment
        return cls(
            {name: StreamData.of(s.rows(rows), item) for name, s in observations.streams.items()},
            observations.count[rows].copy(),
            np.ones(len(item), bool) if starts is None else starts[rows].copy(),
            {name: column[rows].copy() for name, column in design.items()},
        )
