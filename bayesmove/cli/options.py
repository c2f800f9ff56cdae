"""Options that several commands share, and how they become a track."""

import sys
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, is_dataclass, make_dataclass
from functools import wraps
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from bayesmove.errors import InputError, printable
from bayesmove.options import Options

if TYPE_CHECKING:
    from bayesmove.tracks.tracks import Tracks

# The shell's exit status for Ctrl-C.
INTERRUPTED = 130

Files = Annotated[list[Path], typer.Argument(help="A file, or several with one animal each.")]
Out = Annotated[Path | None, typer.Option(help="A folder for the result, tables and figures.")]
Json = Annotated[bool, typer.Option("--json", help="Print strict JSON.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same result.")]


def _in(panel: str) -> Callable[[str], Any]:
    return lambda text: typer.Option(help=text, rich_help_panel=panel, show_default=False)


_column, _file, _time, processing, _fit, _run = map(
    _in, ("Columns, by name or number", "File format", "Time", "Processing", "Fitting", "Running")
)
_fixes = _in("Doubtful fixes")


@dataclass
class Reading:
    """The keyword arguments of `read_tracks`."""

    x: Annotated[str | None, _column("Planar x.")] = None
    y: Annotated[str | None, _column("Planar y.")] = None
    z: Annotated[str | None, _column("A third coordinate; or none.")] = None
    lon: Annotated[str | None, _column("Longitude in degrees.")] = None
    lat: Annotated[str | None, _column("Latitude in degrees.")] = None
    length: Annotated[str | None, _column("Step length, in a table of steps.")] = None
    angle: Annotated[str | None, _column("Turning angle, in a table of steps.")] = None
    time: Annotated[str | None, _column("Timestamps, seconds or frames; or none.")] = None
    id: Annotated[str | None, _column("The animal; or none.")] = None
    part: Annotated[str | None, _column("The part of the body to follow; or all.")] = None
    fps: Annotated[float | None, _time("Frames a second.")] = None
    date_order: Annotated[str | None, _time("dmy, mdy or ymd, if the dates leave it open.")] = None
    interval: Annotated[str | None, _time("The time step, such as 0.2 or 10min.")] = None
    tolerance: Annotated[float | None, _time("Jitter allowed in a step's duration (0.15).")] = None
    max_gap: Annotated[str | None, _time("Longer gaps cut the track (5 intervals).")] = None
    interpolate: Annotated[
        bool,
        typer.Option("--interpolate", help="Interpolate at the interval.", rich_help_panel="Time"),
    ] = False
    pool: Annotated[
        bool, typer.Option("--pool", help="Mix steps of unequal durations.", rich_help_panel="Time")
    ] = False
    max_speed: Annotated[
        float | None, _fixes("Leave out fixes that need more, per unit of time.")
    ] = None
    min_likelihood: Annotated[float | None, _fixes("Of a pose tracker's points (0.6).")] = None
    sensor: Annotated[str | None, _fixes("The kind of sensor to keep (GPS).")] = None
    keep_all: Annotated[
        bool,
        typer.Option(
            "--keep-all",
            help="Keep flagged fixes, placeholders, spikes and interpolated fixes.",
            rich_help_panel="Doubtful fixes",
        ),
    ] = False
    sep: Annotated[str | None, _file("The separator: a character, tab or space.")] = None
    decimal: Annotated[str | None, _file("The decimal mark: . or ,")] = None
    encoding: Annotated[str | None, _file("If not Unicode or Western, such as cp1250.")] = None
    sheet: Annotated[str | None, _file("The sheet of a spreadsheet.")] = None
    missing: Annotated[
        list[str] | None, _file("The file's mark of a missing value. Repeatable.")
    ] = None

    def given(self) -> dict[str, Any]:
        return {k: v for k, v in vars(self).items() if v is not None and v is not False}


@dataclass
class Processing:
    subsample: Annotated[int | None, processing("Keep one fix in so many.")] = None
    turn_cosine: Annotated[float | None, processing("Identify turns at this cosine.")] = None
    turn_method: Annotated[str | None, processing("nonlocal, local or autocorrelation.")] = None

    def apply(self, tracks: Tracks) -> Tracks:
        if self.turn_method and self.turn_cosine is None:
            raise InputError("--turn-method needs --turn-cosine, such as 0.5.")
        if self.subsample is not None:
            tracks = tracks.subsample(self.subsample)
        if self.turn_cosine is not None:
            method: Any = self.turn_method or "nonlocal"
            tracks = tracks.turns(self.turn_cosine, method)
        return tracks


class _Given:
    def given(self) -> dict[str, Any]:
        """As keyword arguments of `compare`."""
        given = dict(vars(self))
        for option in fields(Options):
            if (word := option.metadata.get("word")) and given.get(option.name) is not None:
                given[option.name] = number_or(word, given[option.name], f"--{option.name}")
        return given


def _fitting(*left_out: str) -> Any:
    """The fields of `Options` that can be typed, as a group of options."""
    typed = [
        (o.name, Annotated[o.metadata["typed"] | None, _fit(o.metadata["text"])], o.default)
        for o in fields(Options)
        if o.metadata["typed"] is not dict and o.name not in left_out
    ]
    return make_dataclass("Fitting", typed, bases=(_Given,))


if TYPE_CHECKING:
    Fitting = _Given
    Sweeping = _Given
else:
    Fitting, Sweeping = _fitting(), _fitting("xmin", "bootstrap", "cores")


@dataclass
class Columns:
    """What `read_values` takes beside the options of `Reading`."""

    column: Annotated[str | None, _column("Values to compare.")] = None
    count: Annotated[str | None, _column("How often each value was seen; or none.")] = None
    censored: Annotated[str | None, _column("True for a lower limit; or none.")] = None
    lower: Annotated[str | None, _column("In a table of bins, their lower edges.")] = None
    upper: Annotated[str | None, _column("Their upper edges.")] = None


@dataclass
class Running:
    workers: Annotated[
        int | None, _run("Processes to start: one a processor, and at most four.")
    ] = None
    scheduler: Annotated[str | None, _run("A Dask scheduler's address, in their place.")] = None


def number_or(word: str, given: str, option: str) -> Any:
    try:
        return word if given.strip().lower() == word else float(given)
    except ValueError:
        raise InputError(f"{option} is {given!r}, but it must be a number or {word}.") from None


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Show Typer the fields of each dataclass argument as options of their own."""
    parameters_by_name = signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in parameters_by_name.items()
        if is_dataclass(parameter.annotation)
    }

    @wraps(command)
    def flattened(**options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{key: options.pop(key) for key in signature(group).parameters})
        command(**options)

    parameters = [parameter for name, parameter in parameters_by_name.items() if name not in groups]
    parameters += [
        parameter for group in groups.values() for parameter in signature(group).parameters.values()
    ]
    parameters = [parameter.replace(kind=Parameter.KEYWORD_ONLY) for parameter in parameters]
    flattened.__signature__ = signature(command).replace(parameters=parameters)  # type: ignore[attr-defined]
    flattened.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return flattened


def tell(notes: Iterable[str]) -> None:
    for note in notes:
        print(printable(note), file=sys.stderr)
