"""Tables as LaTeX and Markdown, with every cell kept as text."""

import re

from bayesmove.output.blocks import Table

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "Δ": r"$\Delta$",
        "±": r"$\pm$",
        "∞": r"$\infty$",
        "–": "--",
    }
)


def as_latex(table: Table) -> str:
    """A `tabular`, which needs the booktabs package."""

    def cell(text: str) -> str:
        escaped = " ".join(text.split()).translate(_LATEX)
        escaped = re.sub(r"(?<![\w-])-(?=\d|\$\\infty)", "$-$", escaped)
        if text.startswith("  "):
            return r"\quad " + escaped
        # The braces keep a leading [ or * from being read as an option of the line break before.
        return "{}" + escaped if escaped.startswith(("[", "*", "(")) else escaped

    def line(cells: list[str]) -> str:
        return " & ".join(map(cell, cells)) + r" \\"

    return "\n".join(
        [
            r"\begin{tabular}{l" + "r" * (len(table.headings) - 1) + "}",
            r"\toprule",
            line(list(table.headings)),
            r"\midrule",
            *(line(list(row)) for row in table.rows),
            r"\bottomrule",
            "\\end{tabular}\n",
        ]
    )


def as_markdown(table: Table) -> str:
    def line(cells: list[str]) -> str:
        escaped = [
            re.sub(r"[\\`*_\[\]<>|&~$#!]", r"\\\g<0>", " ".join(cell.split())) for cell in cells
        ]
        if len(cells) == 1 < len(table.headings):
            escaped = [f"**{escaped[0]}**", *[""] * (len(table.headings) - 1)]
        return f"| {' | '.join(escaped)} |\n"

    rule = "|:--" + "|--:" * (len(table.headings) - 1) + "|\n"
    return line(list(table.headings)) + rule + "".join(line(list(row)) for row in table.rows)
