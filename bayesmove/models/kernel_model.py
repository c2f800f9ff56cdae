"""Models given by an unnormalised density."""

from abc import abstractmethod

from bayesmove.models.base import Model, Point
from bayesmove.models.data import Bounds
from bayesmove.models.symbolic import Tensor


class KernelModel(Model):
    """A model given by an unnormalised density and its integral. Bounds and bins follow."""

    @abstractmethod
    def log_kernel(self, x: Tensor, lower: Tensor, point: Point) -> Tensor:
        """The log density up to a constant, which may depend on the lower bound."""

    @abstractmethod
    def log_integral(
        self, left: Tensor, width: Tensor | None, lower: Tensor, point: Point
    ) -> Tensor:
        """The log integral of the kernel from `left` over `width`; None runs to infinity."""

    def log_bin_integral(self, left: Tensor, width: Tensor, lower: Tensor, point: Point) -> Tensor:
        """`log_integral` over one of many equal bins, for which a model may have a cheaper rule."""
        return self.log_integral(left, width, lower, point)

    def log_density(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        if bounds.width is None:
            mass = self.log_kernel(x, bounds.lower, point)
        elif bounds.width.ndim:
            mass = self.log_integral(bounds.left_edge(x), bounds.width, bounds.lower, point)
        else:
            # Integrate over the bin: far in the tail a difference of CDFs would be 0.
            mass = self.log_bin_integral(bounds.left_edge(x), bounds.width, bounds.lower, point)
        return mass - self._log_beyond(bounds.lower, bounds, point)

    def log_survival(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        return self._log_beyond(x, bounds, point) - self._log_beyond(bounds.lower, bounds, point)

    def _log_beyond(self, x: Tensor, bounds: Bounds, point: Point) -> Tensor:
        width = None if bounds.upper is None else bounds.upper - x
        return self.log_integral(x, width, bounds.lower, point)
