"""What sweeps, recoveries and studies have in common: rows by cell, and how they are shown."""

import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from matplotlib.figure import Figure

from bayesmove.output.blocks import Block, Bullets, as_html, as_text
from bayesmove.output.figures import rendered
from bayesmove.output.folder import STUDY, write_folder
from bayesmove.output.strict_json import plain, to_json

_MOST_REASONS = 5


class Results(ABC):
    """Every comparison of a run.

    Attributes:
        cells: A row for each cell, with what sets it apart.
        plan: All that the run was asked to do.
    """

    def __init__(self, plan: dict[str, Any], rows: pa.Table) -> None:
        self.plan = plan
        self.cells = pd.DataFrame(plan["cells"]).rename_axis("cell")
        self._rows = rows

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each model in each comparison, or one with no model if that failed whole."""
        frame = self._rows.drop_columns("parameters").to_pandas()
        return self._with_cells(frame.astype({"n": "Int64", "fits": "boolean"}))

    @cached_property
    def parameters(self) -> pd.DataFrame:
        """A row for each estimate."""
        nested = self._rows["parameters"].combine_chunks()
        keys = self._rows.select(["cell", "replicate", "range", "model", "lowest"])
        frame = keys.take(pc.list_parent_indices(nested)).to_pandas()
        estimates = pa.Table.from_struct_array(nested.flatten()).to_pandas()
        return self._with_cells(frame.join(estimates.rename(columns={"truth": "true_value"})))

    @property
    def failures(self) -> pd.DataFrame:
        """The comparisons that failed whole, and the single models that failed, with reasons."""
        columns = ["cell", *self.cells, "replicate", "range", "model", "failure"]
        return self.table.loc[self.table["failure"].notna(), columns]

    @abstractmethod
    def tables(self) -> dict[str, pd.DataFrame]:
        """The tables that `export` writes, by name."""

    @abstractmethod
    def figures(self) -> dict[str, Figure]:
        """The figures that `export` writes, by name."""

    @abstractmethod
    def _blocks(self) -> Iterator[Block]: ...

    def to_dict(self) -> dict[str, Any]:
        return plain({name: table.to_dict("records") for name, table in self.tables().items()})

    def to_json(self) -> str:
        return to_json(self.to_dict())

    def export(self, folder: str | os.PathLike[str]) -> list[Path]:
        """Write the summary, the tables as CSV, and the figures as PDF and PNG."""
        files: dict[str, Any] = {f"{name}.csv": table for name, table in self.tables().items()}
        for name, figure in self.figures().items():
            files |= {f"{name}.{kind}": rendered(figure, kind) for kind in ("pdf", "png")}
        files["summary.txt"] = f"{self}\n"
        return write_folder(Path(folder).expanduser(), STUDY, files)

    def __repr__(self) -> str:
        return as_text(self._blocks())

    def _repr_html_(self) -> str:
        return as_html(self._blocks())

    @property
    def _axes(self) -> list[str]:
        """The settings that differ between cells."""
        varied = self.cells.drop(columns="truth", errors="ignore").nunique(dropna=False) > 1
        return list(varied.index[varied])

    def _with_cells(self, frame: pd.DataFrame) -> pd.DataFrame:
        joined = frame.join(self.cells, on="cell")
        return joined[["cell", *self.cells, *frame.columns.drop("cell")]]

    def _about_failures(self) -> Iterator[Block]:
        failures = self.failures
        if failures.empty:
            return
        n_whole = int(failures["model"].isna().sum())
        n_single = len(failures) - n_whole
        yield f"Failed: {n_whole:,} whole comparison(s) and {n_single:,} single fit(s)."
        text = (failures["model"] + ": ").fillna("") + failures["failure"]
        kinds = text.groupby(text.str.replace(r"[\d.,]+", "", regex=True)).agg(["size", "first"])
        common = kinds.nlargest(_MOST_REASONS, "size").itertuples(index=False)
        yield Bullets([f"{n:,} like this. {example}" for n, example in common])


def shown(value: Any) -> str:
    """A cell's setting, for a table or an axis."""
    return "default" if pd.isna(value) else f"{value:g}" if isinstance(value, float) else str(value)
