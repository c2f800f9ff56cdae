"""The entry point: every error that a user can cause ends as one line."""

import gc
import sys
from importlib.metadata import version
from typing import Annotated

import typer

from bayesmove.cli.compare import compare, demo
from bayesmove.cli.describe import describe
from bayesmove.cli.report import report
from bayesmove.cli.simulate import simulate
from bayesmove.cli.studies import recovery, study, sweep
from bayesmove.errors import InputError, printable

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
for command in (demo, compare, describe, simulate, sweep, recovery, study, report):
    app.command()(command)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"bayesmove {version('bayesmove')}")
        raise typer.Exit


@app.callback()
def _top(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Lévy walk, or something simpler? Movement models compared by AIC and by LOO/WAIC."""


def main(arguments: list[str] | None = None) -> None:
    # Greek letters must not stop a result from printing in an ASCII locale.
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="backslashreplace")
    # Imports and graphs make millions of objects that live on, and collecting only rescans them.
    gc.set_threshold(200_000)
    try:
        app(arguments, prog_name="bayesmove", obj=sys.argv[1:] if arguments is None else arguments)
    except (InputError, OSError) as error:
        print("Error:", printable(str(error)), file=sys.stderr)
        raise SystemExit(2) from None
