"""What all figures share."""

import io
import warnings

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bayesmove.errors import printable

# Okabe and Ito's colours and then Tol's, which colour-blind readers can tell apart.
COLOURS: tuple[str, ...] = (
    "#D55E00",
    "#0072B2",
    "#E69F00",
    "#009E73",
    "#CC79A7",
    "#56B4E9",
    "#000000",
)
COLOURS += ("#882255", "#999933", "#777777")


def figure_and_axes(ax: Axes | None, height: float = 4.6) -> tuple[Figure, Axes]:
    """The caller's axes, or new ones that pyplot does not hold on to."""
    if ax is None:
        ax = Figure(figsize=(6.4, height), dpi=150, layout="constrained").add_subplot()
    ax.spines[["top", "right"]].set_visible(False)
    figure = ax.get_figure(root=True)
    assert figure is not None
    return figure, ax


def panels(n: int, per_row: int, height: float = 2.1) -> tuple[Figure, list[Axes]]:
    per_row = min(per_row, n)
    n_rows = -(-n // per_row)
    figure = Figure(figsize=(6.4, n_rows * height + 0.6), dpi=150, layout="constrained")
    return figure, [
        figure_and_axes(figure.add_subplot(n_rows, per_row, i + 1))[1] for i in range(n)
    ]


def rendered(figure: Figure, kind: str) -> bytes:
    """The figure as png, svg or pdf."""
    with io.BytesIO() as file, warnings.catch_warnings():
        # A name in a script that the font lacks is drawn as boxes; the tables have it in full.
        warnings.filterwarnings("ignore", "Glyph")
        figure.savefig(file, format=kind)
        # Laying out takes longer than drawing, and once serves every format.
        figure.set_layout_engine("none")
        return file.getvalue()


def as_plain_text(name: object) -> str:
    """A user's name for a label, which Matplotlib would otherwise read as mathematics."""
    return printable(str(name)).replace("$", r"\$")
