"""`bayesmove simulate`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from bayesmove.cli.options import Seed, tell
from bayesmove.errors import InputError


def _own(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="The walk's own parameters")


def simulate(
    walk: Annotated[
        str,
        typer.Argument(
            help="composite_crw, levy, truncated_levy, crw, crw_population, mixed_population, "
            "crw_3d, brownian, lognormal or stop_and_go."
        ),
    ],
    steps: Annotated[int, typer.Option(help="Time steps for each animal.")] = 1000,
    animals: Annotated[int, typer.Option(help="How many animals.")] = 1,
    irregular: Annotated[float, typer.Option(help="CV of the gaps between fixes.")] = 0.0,
    error: Annotated[float, typer.Option(help="SD of location error.")] = 0.0,
    seed: Seed = 0,
    out: Annotated[Path | None, typer.Option(help="A new CSV file; else standard output.")] = None,
    mean: Annotated[str | None, _own("Mean step; for composite_crw two, as 1,10.")] = None,
    kappa: Annotated[str | None, _own("Concentration of turns; for composite_crw two.")] = None,
    switch: Annotated[str | None, _own("composite_crw: chance of leaving each phase.")] = None,
    mu: Annotated[float | None, _own("Exponent of flights or bouts.")] = None,
    xmin: Annotated[float | None, _own("Shortest flight.")] = None,
    xmax: Annotated[float | None, _own("truncated_levy: longest flight.")] = None,
    rate: Annotated[float | None, _own("Exponential cut-off of flights or bouts.")] = None,
    speed: Annotated[float | None, _own("Move at this speed, sampled in time.")] = None,
    spread: Annotated[float | None, _own("Populations: SD of log kappa, or of log mean.")] = None,
    median: Annotated[float | None, _own("lognormal: median step.")] = None,
    sdlog: Annotated[float | None, _own("lognormal: SD of log length.")] = None,
    pause: Annotated[float | None, _own("stop_and_go: mean pause.")] = None,
    jitter: Annotated[float | None, _own("stop_and_go: mean step in a pause.")] = None,
) -> None:
    """Write synthetic tracks as CSV, which compare and describe read."""
    from bayesmove.simulate.observe import simulate_walk

    if out and out.exists():
        raise InputError(f"{out} exists. Name a new file, or delete that one.")
    pairs = {"mean": mean, "kappa": kappa, "switch": switch}
    given: dict[str, Any] = {name: text.split(",") for name, text in pairs.items() if text}
    given |= {"mu": mu, "xmin": xmin, "xmax": xmax, "rate": rate, "speed": speed}
    given |= {"spread": spread, "pause": pause, "jitter": jitter, "median": median, "sdlog": sdlog}
    parameters = {name: value for name, value in given.items() if value is not None}
    frame = simulate_walk(
        walk, steps, animals=animals, irregular=irregular, error=error, seed=seed, **parameters
    )
    frame.to_csv(out or sys.stdout, index=False)
    if out:
        tell([f"Wrote {len(frame):,} synthetic positions to {out}."])
