"""Paragraphs and tables, laid out for an 80-column terminal or as HTML."""

import html
import math
import textwrap
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from bayesmove.errors import printable

WIDTH = 80


class Table(NamedTuple):
    """Rows of text under headings. The first column is aligned left and the rest right."""

    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


class Bullets(NamedTuple):
    items: Sequence[str]


type Block = str | Table | Bullets


def as_text(blocks: Iterable[Block]) -> str:
    return "\n\n".join(filter(None, map(_text, blocks)))


def as_html(blocks: Iterable[Block]) -> str:
    # The classes keep a notebook from reading a "$" in a name as mathematics.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(map(_html, blocks))}</div>'


def significant(value: float, digits: int = 3) -> str:
    if math.isnan(value):
        return "–"
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if 10 ** (digits - 1) <= abs(value) < 1e6:
        return f"{value:.0f}"
    if value == 0 or 1e-3 <= abs(value) < 1e6:
        return f"{value:#.{digits}g}".removesuffix(".") if value else "0"
    mantissa, exponent = f"{value:.{digits - 1}e}".split("e")
    return f"{mantissa}e{int(exponent)}"


def _text(block: Block) -> str:
    if isinstance(block, str):
        return textwrap.fill(printable(block), WIDTH, break_on_hyphens=False)
    if isinstance(block, Bullets):
        return "\n".join(
            textwrap.fill(printable(item), WIDTH, initial_indent="- ", subsequent_indent="  ")
            for item in block.items
        )
    lines = [list(map(printable, line)) for line in (block.headings, *block.rows)]
    # A row of one cell is a subheading, and may run across the columns.
    full = [line for line in lines if len(line) > 1]
    widths = [max(map(len, column)) for column in zip(*full, strict=True)]
    gap = "  " if sum(widths) + 2 * (len(widths) - 1) <= WIDTH else " "
    return "\n".join(
        gap.join(
            [line[0].ljust(widths[0]), *map(str.rjust, line[1:], widths[1:], strict=False)]
        ).rstrip()
        for line in lines
    )


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{html.escape(block)}</p>" if block else ""
    if isinstance(block, Bullets):
        items = "".join(f"<li>{html.escape(item)}</li>" for item in block.items)
        return f"<ul>{items}</ul>" if items else ""

    def row(cells: Sequence[str], tag: str) -> str:
        if len(cells) == 1:
            tag = "th"
        span = len(block.headings) - len(cells) + 1
        first = f'<{tag} colspan="{span}" style="text-align:left">{html.escape(cells[0])}</{tag}>'
        rest = (f'<{tag} style="text-align:right">{html.escape(c)}</{tag}>' for c in cells[1:])
        return f"<tr>{first}{''.join(rest)}</tr>"

    body = "".join(row(cells, "td") for cells in block.rows)
    head = row(block.headings, "th")
    return f'<div class="table"><table><thead>{head}</thead><tbody>{body}</tbody></table></div>'
