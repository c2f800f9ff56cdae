"""`bayesmove sweep`, `bayesmove recovery` and `bayesmove study`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesmove.cli.options import (
    INTERRUPTED,
    Columns,
    Files,
    Json,
    Reading,
    Running,
    Seed,
    Sweeping,
    number_or,
    processing,
    tell,
    with_groups,
)
from bayesmove.errors import InputError

if TYPE_CHECKING:
    from bayesmove.studies.results import Results

Resumed = Annotated[
    Path | None, typer.Option(help="A folder for the results. The same command resumes there.")
]


@with_groups
def sweep(
    files: Files,
    reading: Reading,
    columns: Columns,
    fitting: Sweeping,
    running: Running,
    xmin: Annotated[str | None, processing("Cut-offs, such as 2,5,auto.")] = None,
    speed: Annotated[str | None, processing("Thresholds at which to compare bouts.")] = None,
    subsample: Annotated[str | None, processing("Sampling steps, such as 1,2,5.")] = None,
    turn_cosine: Annotated[str | None, processing("Cosines of turns, such as 1,0.5.")] = None,
    turn_method: Annotated[str | None, processing("Of nonlocal,local,autocorrelation.")] = None,
    out: Resumed = None,
    json: Json = False,
) -> None:
    """Compare the models over a grid of cut-offs, thresholds, sampling steps and turn angles."""
    import bayesmove as bm
    from bayesmove.comparison.settings import Settings
    from bayesmove.reading.read import read

    axes = {
        "xmin": _listed("--xmin", xmin, partial(number_or, "auto", option="--xmin")),
        "speed": _listed("--speed", speed, float),
        "subsample": _listed("--subsample", subsample, int),
        "turn_cosine": _listed("--turn-cosine", turn_cosine, float),
        "turn_method": _listed("--turn-method", turn_method, str.lower),
    }
    settings = Settings.of(fitting.given())
    data = read(files, covariates=settings.covariates or None, **vars(columns), **reading.given())
    tell(data.notes)
    _run(partial(bm.sweep, data, **settings.given | axes), running, out, json)


@with_groups
def recovery(
    source: Annotated[Path, typer.Argument(help="A result of compare --out, or a data file.")],
    running: Running,
    replicates: Annotated[int, typer.Option(help="Data sets for each model and size.")] = 20,
    sizes: Annotated[
        str | None, typer.Option(help="Other numbers of lengths, up to 2 million: 200,5000.")
    ] = None,
    seed: Seed = 0,
    out: Resumed = None,
    json: Json = False,
) -> None:
    """Simulate from each fitted model and refit: could these data have told them apart?"""
    import bayesmove as bm

    options = {"replicates": replicates, "sizes": _listed("--sizes", sizes, int), "seed": seed}
    _run(partial(bm.recovery, source, **options), running, out, json)


@with_groups
def study(
    file: Annotated[Path, typer.Argument(help="The study, as TOML.")],
    running: Running,
    out: Resumed = None,
    json: Json = False,
) -> None:
    """Run a simulation study. Its results go by default to NAME-results, where it resumes."""
    import bayesmove as bm

    _run(partial(bm.study, file), running, out or Path(f"{file.stem}-results"), json)


def _listed(option: str, text: str | None, convert: Callable[[str], Any]) -> Any:
    if text is None:
        return None
    try:
        return [convert(item) for item in text.replace(",", " ").split()]
    except ValueError:
        kind = "whole numbers" if convert is int else "numbers"
        raise InputError(f"{option} is {text!r}. Give {kind} with commas between.") from None


def _run(job: Callable[..., Results], running: Running, out: Path | None, json: bool) -> None:
    from bayesmove.output.folder import STUDY, check_out

    if out:
        check_out(out, STUDY)
    try:
        result = job(out=out, progress=True, **vars(running))
    except KeyboardInterrupt:
        tell(["Stopped. Run the same command to resume." if out else "Stopped."])
        raise typer.Exit(INTERRUPTED) from None
    print(result.to_json() if json else result, flush=True)
    if out:
        result.export(out)
        tell([f"Wrote the results, tables and figures to {out}."])
    if result.table["failure"].notna().all():
        raise typer.Exit(1)
