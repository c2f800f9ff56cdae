"""What all figures share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#D55E00", "#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#000000")


def figure_and_axes(ax: Axes | None) -> tuple[Figure, Axes]:
    """The caller's axes, or new ones that pyplot does not hold on to."""
    if ax is None:
        ax = Figure(figsize=(6.4, 4.6), dpi=150, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure, ax


def as_plain_text(name: object) -> str:
    """A user's name for a label, which Matplotlib would otherwise read as mathematics."""
    return str(name).replace("$", r"\$")
