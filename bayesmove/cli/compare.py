"""`bayesmove compare` and `bayesmove demo`."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesmove.cli import options as shared
from bayesmove.cli.options import (
    INTERRUPTED,
    Columns,
    Files,
    Fitting,
    Json,
    Out,
    Processing,
    Reading,
    Seed,
    number_or,
    tell,
    with_groups,
)
from bayesmove.errors import InputError

if TYPE_CHECKING:
    from bayesmove.comparison.result import Comparison
    from bayesmove.tracks.samples import Sample, Steps, Values


def demo(seed: Seed = 0, out: Out = None, json: Json = False) -> None:
    """Compare all five models on a synthetic composite correlated random walk."""
    import bayesmove as bm

    _check_out(out)
    tell(["Synthetic data: 1,000 steps of a walker that switches between two phases."])
    steps = bm.read_tracks(bm.simulate_walk("composite_crw", 1000, seed=seed)).steps()
    steps.notes = []
    _compare_one(steps, out, json, seed=seed)


@with_groups
def compare(
    context: typer.Context,
    files: Files,
    reading: Reading,
    processing: Processing,
    fitting: Fitting,
    columns: Columns,
    by: Annotated[
        str | None, typer.Option(help="One comparison a group: a column, or animal.")
    ] = None,
    groups: Annotated[
        str | None, typer.Option(help="Contrast the groups of animals in a column.")
    ] = None,
    leave_out: Annotated[
        str | None, typer.Option(help="Also predict: animals, future, or both.")
    ] = None,
    evidence: Annotated[bool, typer.Option("--evidence", help="Add marginal likelihoods.")] = False,
    out: Out = None,
    json: Json = False,
    speed: Annotated[str | None, shared.processing("Compare bouts at this speed, or auto.")] = None,
    bouts: Annotated[str | None, shared.processing("With --speed: move or pause.")] = None,
    reversals: Annotated[
        str | None,
        shared.processing(
            "Compare distances between reversals along x, y, or a column such as depth."
        ),
    ] = None,
) -> None:
    """Fit the models to a track or to values, and compare them by AIC and by LOO/WAIC."""
    from bayesmove.comparison.settings import Settings
    from bayesmove.reading.read import read

    _check_out(out)
    settings = Settings.of(fitting.given())
    if settings.sampler == "none" and (groups or leave_out or evidence):
        raise InputError("--groups, --leave-out and --evidence need posteriors. Choose a sampler.")
    if groups and (by or all(model.pooling != "partial" for model in settings.candidates)):
        raise InputError("--groups goes with --pooling partial, and without --by.")
    axis = reversals if reversals not in ("x", "y") else None
    data = read(
        files,
        by=by or groups,
        axis=axis,
        covariates=settings.covariates or None,
        **vars(columns),
        **reading.given(),
    )
    samples = _samples(data, processing, speed, bouts, reversals, by)
    options = settings.given | {
        "evidence": evidence,
        "leave_out": _held_out_kinds(leave_out),
        "command": context.obj,
        "groups": bool(groups),
    }
    if by:
        _compare_groups(samples, out, json, **options)
    else:
        _compare_one(samples[""], out, json, **options)


def _held_out_kinds(text: str | None) -> list[str]:
    kinds = re.findall(r"\w+", (text or "").lower().replace("both", "animals,future"))
    if set(kinds) - {"animals", "future"}:
        raise InputError(f"--leave-out is {text!r}. Choose from animals, future and both.")
    return kinds


def _check_out(out: Path | None) -> None:
    from bayesmove.output.folder import REPORT, RESULT, check_out

    if out:
        check_out(out, RESULT, REPORT)


def _samples(
    data: Any,
    processing: Processing,
    speed: str | None,
    bouts: Any,
    reversals: str | None,
    by: str | None,
) -> dict[str, Any]:
    """What to compare in each group, or the error that prevents it."""
    import bayesmove as bm

    if bouts and not speed:
        raise InputError("--bouts needs --speed, the threshold between pause and movement.")
    if speed and reversals:
        raise InputError("--speed and --reversals ask for different values. Give one.")
    if isinstance(data, bm.Values):
        if speed or reversals or processing != Processing():
            raise InputError(
                "The input is read as values, but processing needs a track. Name --x and --y."
            )
        return dict(data.split()) if by else {"": data}
    tracks = processing.apply(data)
    threshold = None if speed is None else number_or("auto", speed, "--speed")
    if threshold == "auto":
        threshold, why = bm.suggest_threshold(tracks)
        if threshold is None:
            raise InputError(f"{why} Give --speed a number.")
        tell([why])

    def sample(of_group: bm.Tracks) -> Steps | Values | InputError:
        try:
            if threshold is not None:
                return of_group.bouts(threshold, bouts or "move")
            return (
                of_group.reversals("y" if reversals == "y" else "x")
                if reversals
                else of_group.steps()
            )
        except InputError as error:
            if not by:
                raise
            return error

    return {
        name: sample(of_group)
        for name, of_group in (tracks.split() if by else {"": tracks}).items()
    }


def _run(
    sample: Steps | Values,
    leave_out: Sequence[str] = (),
    evidence: bool = False,
    groups: bool = False,
    command: Sequence[str] = (),
    **options: Any,
) -> Comparison:
    import bayesmove as bm

    result = bm.compare(sample, progress=True, **options)
    tell(result.data_notes)
    if command:
        result.provenance["command"] = shlex.join(["bayesmove", *command])
    extras: dict[str, Any] = {"--evidence": lambda **_: result.evidence()} if evidence else {}
    extras |= {"--groups": result.contrast_groups} if groups else {}
    for kind in leave_out:
        hold_out = result.leave_future_out if kind == "future" else result.leave_one_animal_out
        extras[f"--leave-out {kind}"] = hold_out
    for option, compute in extras.items() if not result.interrupted else ():
        try:
            compute(progress=True)
        except InputError as error:
            # The comparison itself stands, and must not be lost.
            tell([f"Skipped {option}. {error}"])
        except KeyboardInterrupt:
            return replace(result, interrupted=True)
    return result


def _text(result: Comparison) -> str:
    from bayesmove.output.blocks import as_text
    from bayesmove.output.summary import summary

    return as_text(summary(result, data_notes=False))


def _compare_one(sample: Steps | Values, out: Path | None, json: bool, **options: Any) -> None:
    result = _run(sample, **options)
    print(result.to_json() if json else _text(result), flush=True)
    if out:
        result.export(out)
        tell([f"Wrote the result, report, tables and figures to {out}."])
    if result.interrupted:
        raise typer.Exit(INTERRUPTED)
    if not any(fit.is_fitted for fit in result.fits.values()):
        raise typer.Exit(1)


def _compare_groups(samples: dict[str, Any], out: Path | None, json: bool, **options: Any) -> None:
    import bayesmove as bm
    from bayesmove.output.blocks import as_text
    from bayesmove.output.folder import file_name
    from bayesmove.output.strict_json import to_json

    compared: dict[str, Sample] = {}
    entries, errors, is_stopped = [], {}, False
    # Numbered, since names can clash once they are made safe for a path.
    folders = [out and out / f"{i}-{file_name(name)[:60]}" for i, name in enumerate(samples, 1)]
    for folder in folders:
        _check_out(folder)
    for folder, (name, sample) in zip(folders, samples.items(), strict=True):
        try:
            if isinstance(sample, InputError):
                raise sample
            result = _run(sample, **options)
        except InputError as error:
            errors[name] = str(error)
            continue
        except KeyboardInterrupt:
            if not compared:
                raise
            is_stopped = True
            break
        compared[name] = sample
        entries.append({"group": name} | result.to_dict())
        if not json:
            print(f"=== {name} ===\n\n{_text(result)}\n", flush=True)
        if folder:
            result.export(folder)
        if is_stopped := result.interrupted:
            break
    if not compared:
        raise InputError(next(iter(errors.values())))
    test = None
    try:
        lower = options["xmin"] if isinstance(options["xmin"], float) else 0.0
        upper = options["xmax"] if isinstance(options["xmax"], float) else float("inf")
        g_test = bm.homogeneity(compared, lower, upper)
        test = {"statistic": g_test.statistic, "df": g_test.df, "p_value": g_test.p_value}
        if not json:
            print(as_text([str(g_test)]))
    except InputError as error:
        tell([f"The groups were not tested against each other. {error}"])
    if json:
        print(to_json([entry | {"homogeneity": test} for entry in entries]))
    tell(f"Error: group {name} was not compared. {error}" for name, error in errors.items())
    if errors or is_stopped:
        raise typer.Exit(INTERRUPTED if is_stopped else 1)
