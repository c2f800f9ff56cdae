"""`bayesmove describe`."""

import re
from pathlib import Path
from typing import Annotated

import typer

from bayesmove.cli.options import Files, Json, Out, Processing, Reading, Seed, tell, with_groups
from bayesmove.errors import InputError


@with_groups
def describe(
    files: Files,
    reading: Reading,
    processing: Processing,
    speed: Annotated[float | None, typer.Option(help="A threshold to check and draw.")] = None,
    lags: Annotated[str | None, typer.Option(help="Ranges for slopes, such as 1-20,21-60.")] = None,
    max_lag: Annotated[
        float | None, typer.Option(help="The longest lag, in units of time.")
    ] = None,
    overlap: Annotated[
        bool, typer.Option(help="Use all pairs, or ones that do not overlap.")
    ] = True,
    motionless: Annotated[
        Path | None, typer.Option(help="A still track, for the noise floor.")
    ] = None,
    seed: Seed = 0,
    out: Out = None,
    json: Json = False,
) -> None:
    """Summarise a track: steps, speed against angle, MSD, RMSFD and the Rayleigh test."""
    import bayesmove as bm
    from bayesmove.output.blocks import as_text
    from bayesmove.output.folder import DESCRIPTION, check_out
    from bayesmove.output.strict_json import to_json

    if out:
        check_out(out, DESCRIPTION)
    ranges = _ranges(lags) if lags else None
    before = bm.read_tracks(files, **reading.given())
    still = processing.apply(bm.read_tracks(motionless, **reading.given())) if motionless else None
    tracks = processing.apply(before)
    description = bm.describe(
        tracks,
        speed=speed,
        lags=ranges,
        max_lag=max_lag,
        overlap=overlap,
        motionless=still,
        seed=seed,
    )
    tell(tracks.notes)
    print(
        to_json(description.to_dict()) if json else as_text(description.blocks(data_notes=False)),
        flush=True,
    )
    if out:
        description.export(out, before)
        tell([f"Wrote the description, tables and figures to {out}."])


def _ranges(text: str) -> list[tuple[float, float]]:
    matches = [
        re.fullmatch(r" *(\d*\.?\d+) *[-–:] *(\d*\.?\d+) *", part) for part in text.split(",")
    ]
    if not all(matches):
        raise InputError(f"--lags is {text!r}. Write ranges like 1-20,21-60.")
    return [(float(match[1]), float(match[2])) for match in matches if match]
