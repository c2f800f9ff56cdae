"""`describe`: a track's summary, turning angles, speed threshold and displacement statistics."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from bayesmove.errors import InputError
from bayesmove.movement.displacement import Displacement, Slope, Statistic, msd
from bayesmove.movement.rayleigh import Rayleigh, rayleigh
from bayesmove.movement.threshold import (
    ArtefactCheck,
    Threshold,
    artefact_check,
    noise_floor,
    speeds_at_turns,
    suggest_threshold,
)
from bayesmove.output.blocks import Block, Bullets, Table, as_html, as_text, significant
from bayesmove.output.folder import DESCRIPTION, write_folder
from bayesmove.output.strict_json import plain, to_json
from bayesmove.reading.read import Sources, read_tracks
from bayesmove.tracks.tracks import Tracks, spoken_duration

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_STATISTICS: tuple[Statistic, ...] = ("msd", "rmsfd")
_MOST_ANIMALS_SHOWN = 30
_SPEED_CLASSES = 8


@dataclass(frozen=True, eq=False, repr=False)
class Description:
    """What `describe` finds. What needs steps of one duration is None without them.

    Attributes:
        animals: A row for each animal.
        by_speed: The turns' mean cosine in classes of speed, each with as many turns.
        speed: The threshold in use: the user's, or else the suggested one.
    """

    tracks: Tracks
    animals: pd.DataFrame
    by_speed: pd.DataFrame
    rayleigh: Rayleigh
    threshold: Threshold | None
    speed: float | None
    artefact: ArtefactCheck | None
    noise_floor: float | None
    displacement: Displacement | None
    slopes: list[Slope]

    def to_dict(self) -> dict[str, Any]:
        """Everything, with the displacement statistics at up to 100 lags, evenly spread in log."""
        tracks, artefact = self.tracks, self.artefact and self.artefact._asdict()
        return plain(
            {
                "rows": {"read": tracks.n_rows, "used": tracks.n_used, "left_out": tracks.left_out},
                "n_steps": tracks.is_step.sum(),
                "n_angles": self.rayleigh.n,
                "interval": tracks.interval,
                "time_unit": tracks.time_unit,
                "animals": self.animals.reset_index().to_dict("records"),
                "by_speed": self.by_speed.to_dict("records"),
                "rayleigh": self.rayleigh._asdict(),
                "threshold": self.threshold and self.threshold._asdict(),
                "artefact": artefact and {k: v for k, v in artefact.items() if k != "artificial"},
                "noise_floor": self.noise_floor,
                "displacement": self.displacement and self.displacement.spread(100).to_dict("list"),
                "slopes": [slope._asdict() for slope in self.slopes],
                "notes": tracks.notes,
            }
        )

    def figures(self, before: Tracks | None = None) -> dict[str, "Figure"]:
        """Every figure that applies, by name. `before` is the track as it was before processing."""
        # Matplotlib takes longer to import than a description takes to make.
        from bayesmove.output import track_plots as plots

        figures = {
            "tracks": plots.plot_tracks(self.tracks),
            "speed": plots.plot_speed(self.tracks, self.speed),
        }
        if self.rayleigh.n:
            figures["speed_angle"] = plots.plot_speed_angle(self.tracks, self.speed)
            figures["angles"] = plots.plot_angles(self.tracks)
        if self.artefact:
            figure = plots.plot_speed_angle(self.artefact.artificial, self.speed)
            figure.suptitle("A synthetic walker of constant speed, sampled alike", fontsize=10)
            figures["speed_angle_artificial"] = figure
        for name, plot in zip(_STATISTICS, (plots.plot_msd, plots.plot_rmsfd), strict=True):
            if self.displacement and (self.displacement.table[name] > 0).any():
                figures[name] = plot(self.displacement, self.slopes)
        if before is not None and before is not self.tracks:
            figures["processing"] = plots.plot_processing(before, self.tracks)
        return figures

    def export(self, folder: str | PathLike[str], before: Tracks | None = None) -> list[Path]:
        """Write the JSON, the tables and the figures, replacing only an earlier export."""
        from bayesmove.output.figures import rendered

        files: dict[str, Any] = {
            "description.txt": f"{self}\n",
            "description.json": to_json(self.to_dict()),
            "animals.csv": self.animals.reset_index(),
            "steps.csv": self.tracks.to_frame(),
        }
        if self.displacement:
            files["displacement.csv"] = self.displacement.table
        files |= {
            f"{name}.png": rendered(figure, "png") for name, figure in self.figures(before).items()
        }
        return write_folder(Path(folder), DESCRIPTION, files)

    def blocks(self, *, data_notes: bool = True) -> Iterator[Block]:
        yield Bullets(self.tracks.notes if data_notes else [])
        yield from self._animal_blocks()
        test = self.rayleigh
        if test.n > 1:
            p_value = "p < 0.001" if test.p_value < 0.001 else f"p = {test.p_value:.2g}"
            yield (
                f"Rayleigh test of {test.n:,} turning angles: mean resultant length "
                f"{test.resultant_length:.3f}, mean angle {np.degrees(test.mean_angle):.0f}°. "
                + (test.caveat or f"Against uniform turns, {p_value}.")
            )
            yield Table(
                ["speed after the turn", "turns", "mean cosine"],
                [
                    [f"{significant(low)} to {significant(high)}", f"{n:,}", f"{cosine:.2f}"]
                    for low, high, n, cosine in self.by_speed.itertuples(index=False)
                ],
            )
        sentences = [finding.text for finding in (self.threshold, self.artefact) if finding]
        if self.noise_floor is not None:
            is_noise = self.speed is not None and self.speed <= self.noise_floor
            warning = ", above the threshold, so noise alone would make bouts" if is_noise else ""
            sentences.append(
                f"The motionless track's noise floor is {self.noise_floor:.3g}{warning}."
            )
        yield " ".join(sentences)
        yield from self._displacement_blocks()

    def _animal_blocks(self) -> Iterator[Block]:
        rows = [
            [
                _shortened(str(name)) or "(one animal)",
                spoken_duration(row.interval, self.tracks.time_unit),
                *(f"{row[count]:,.0f}" for count in ("fixes", "steps", "zero_steps")),
                *map(significant, (row.median_step, row.longest_step)),
            ]
            for name, row in self.animals.head(_MOST_ANIMALS_SHOWN).iterrows()
        ]
        if len(self.animals) > len(rows):
            rows.append([f"and {len(self.animals) - len(rows):,} more"])
        yield Table(["animal", "own interval", "fixes", "steps", "zero", "median", "longest"], rows)

    def _displacement_blocks(self) -> Iterator[Block]:
        if self.displacement is None:
            yield "Steps differ in duration, so there is no speed threshold, MSD or RMSFD."
            return
        yield Table(
            [f"lag ({self.tracks.time_unit})", "pairs", "MSD ± SE", "RMSFD ± SE"],
            [
                [
                    f"{row.lag:g}",
                    f"{row.pairs:,}",
                    _with_error(row.msd, row.msd_se),
                    _with_error(row.rmsfd, row.rmsfd_se),
                ]
                for row in self.displacement.spread(8).itertuples()
            ],
        )
        yield Bullets(
            [
                f"Slope of log {slope.statistic.upper()} over lags {slope.first_lag:g} to "
                f"{slope.last_lag:g}: {_with_error(slope.slope, slope.se)}"
                for slope in self.slopes
            ]
        )

    def __repr__(self) -> str:
        return as_text(self.blocks())

    def _repr_html_(self) -> str:
        return as_html(self.blocks())


def describe(
    tracks: Tracks | Sources,
    *,
    speed: float | None = None,
    lags: Sequence[tuple[float, float]] | None = None,
    max_lag: float | None = None,
    overlap: bool = True,
    motionless: Tracks | Sources | None = None,
    seed: int = 0,
) -> Description:
    """Summarise tracks before any model is fitted.

    Args:
        tracks: Or a file or data frame, which is read with the defaults.
        speed: A threshold to check and draw, in place of the suggested one.
        lags: Ranges of lags for slopes, in units of time. By default 1–10 and 10–100 intervals.
        max_lag, overlap: See `msd`.
        motionless: The track of something that did not move, for the noise floor.
        seed: For the artificial track of the artefact check.
    """
    if speed is not None and not 0 < speed < np.inf:
        raise InputError(f"speed is {speed!r}, but it must be a number above 0.")
    tracks = _as_tracks(tracks)
    threshold = artefact = displacement = None
    slopes = []
    if tracks.interval is not None or lags or max_lag or speed:
        threshold = suggest_threshold(tracks)
        speed = speed or threshold.speed
        artefact = artefact_check(tracks, speed, seed) if speed else None
        displacement = msd(tracks, max_lag, overlap=overlap)
        step = displacement.table["lag"].iloc[0]
        for first, last in lags or [(step, 10 * step), (10 * step, 100 * step)]:
            # A track may be too short for a default range, but the user's own must be met.
            with suppress(*([] if lags else [InputError])):
                slopes += [displacement.slope(first, last, statistic) for statistic in _STATISTICS]
    return Description(
        tracks,
        _animal_table(tracks),
        _by_speed(tracks),
        rayleigh(tracks),
        threshold,
        speed,
        artefact,
        None if motionless is None else noise_floor(_as_tracks(motionless)),
        displacement,
        slopes,
    )


def _as_tracks(given: Tracks | Sources) -> Tracks:
    return given if isinstance(given, Tracks) else read_tracks(given)


def _animal_table(tracks: Tracks) -> pd.DataFrame:
    steps = pd.DataFrame({"length": tracks.lengths, "is_zero": tracks.lengths == 0})
    table = steps.groupby(tracks.fixes["animal"], observed=True).agg(
        fixes=("length", "size"),
        steps=("length", "count"),
        zero_steps=("is_zero", "sum"),
        median_step=("length", "median"),
        longest_step=("length", "max"),
    )
    return table.assign(interval=[tracks.own_intervals[name] for name in table.index])


def _by_speed(tracks: Tracks) -> pd.DataFrame:
    speed, angle = speeds_at_turns(tracks)
    edges = np.quantile(speed, np.linspace(0, 1, _SPEED_CLASSES + 1)[1:-1]) if len(speed) else speed
    turns = pd.DataFrame({"speed": speed, "cosine": np.cos(angle)})
    return turns.groupby(np.searchsorted(edges, speed * (1 - 1e-9))).agg(
        slowest=("speed", "min"),
        fastest=("speed", "max"),
        turns=("speed", "size"),
        mean_cosine=("cosine", "mean"),
    )


def _with_error(value: float, error: float) -> str:
    return significant(value) + ("" if np.isnan(error) else f" ± {significant(error, 2)}")


def _shortened(name: str) -> str:
    return name if len(name) <= 20 else f"{name[:10]}…{name[-9:]}"
