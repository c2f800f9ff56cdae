"""`bayesmove report`."""

from pathlib import Path
from typing import Annotated

import typer

from bayesmove.cli.options import tell


def report(
    folder: Annotated[Path, typer.Argument(help="A result written by --out or by save.")],
    out: Annotated[
        Path | None, typer.Option(help="A page (.html) or a folder; by default the result's own.")
    ] = None,
) -> None:
    """Write the report, tables and figures of a saved result, with no refit."""
    import bayesmove as bm

    result = bm.load(folder)
    if out and out.suffix.lower() in (".html", ".htm"):
        print(result.report(out))
        return
    out = out or (folder if folder.is_dir() else folder.parent)
    result.export(out, save=False)
    tell([f"Wrote the report, tables and figures to {out}."])
    print(out / "report.html")
