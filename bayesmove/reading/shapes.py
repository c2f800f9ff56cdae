"""Columns of point geometry, as GeoPandas, GeoParquet and well-known text hold them."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from pyproj import CRS, Proj, Transformer
from pyproj.exceptions import ProjError

from bayesmove.errors import InputError
from bayesmove.reading.cells import as_text, refuse
from bayesmove.reading.names import matches, words
from bayesmove.reading.table import Table

_BINARY = "0[01][0-9a-fA-F]{40,}"
_POINT = rf"(?i)point ?z?m? ?\(.*|{_BINARY}"
# A projection that stretches lengths by more than this, as Mercator's does, is undone.
_MOST_STRETCH = 0.01


def with_coordinates(table: Table) -> Table:
    """The table with columns for its points' coordinates, unless it has good ones already."""
    shaped = [n for n in table.names if words(n) in [("geometry",), ("geom",), ("wkt",)]]
    if table.crs is not None and not shaped:
        shaped = [name for name in table.names if table.mostly(name, _POINT)]
    has_pair = {role: bool(matches(role, table.names)) for role in ("lon", "x")}
    if not shaped or has_pair["lon"] or (has_pair["x"] and table.crs is None):
        return table
    try:
        found = _coordinates(table, table.load(shaped[:1])[shaped[0]])
    except ProjError as error:
        raise InputError(f"{table.source} has an unknown reference system: {error}") from None
    if has_pair["x"] and "x" in found:
        return table

    def load(names: list[str]) -> pd.DataFrame:
        return table.load([n for n in names if n not in found] or shaped).join(found)[names]

    found = found.drop(columns=table.names, errors="ignore")
    preview = table.preview.assign(**{n: found[n].to_numpy()[: len(table.preview)] for n in found})
    return replace(table, preview=preview, load=load)


def _coordinates(table: Table, column: pd.Series) -> pd.DataFrame:
    import shapely

    shapes = column.to_numpy(object, na_value=None)
    if not shapely.is_geometry(shapes).any():
        column = as_text(column)
        parse = shapely.from_wkb if table.mostly(str(column.name), _BINARY) else shapely.from_wkt
        shapes = parse(column.to_numpy(object, na_value=None), on_invalid="ignore")
    shapes = np.where(shapely.is_geometry(shapes), shapes, np.array(None))
    if (is_other := (shapely.get_type_id(shapes) != 0) & column.notna()).any():
        why = "which is not a point. Give a point for each fix, or columns of coordinates."
        refuse(table.source, column.astype("str"), is_other, why)
    shapes = np.where(shapely.is_empty(shapes), np.array(None), shapes)
    x, y, height = shapely.get_x(shapes), shapely.get_y(shapes), shapely.get_z(shapes)
    columns: dict[str, Any] = {"x": x, "y": y}
    crs = None if table.crs is None else CRS.from_user_input(table.crs)
    if crs is not None and (crs.is_geographic or crs.is_projected):
        lon, lat = Transformer.from_crs(crs, "OGC:CRS84", always_xy=True).transform(x, y)
        if crs.is_geographic or _stretches(crs, np.nanmedian(lon), np.nanmedian(lat)):
            columns = {"lon": lon, "lat": lat}
    if np.isfinite(height).any():
        columns["height"] = height
    return pd.DataFrame(columns, column.index)


def _stretches(crs: CRS, lon: float, lat: float) -> bool:
    factors = Proj(crs).get_factors(lon, lat)
    return _MOST_STRETCH < max(factors.tissot_semimajor - 1, 1 - factors.tissot_semiminor) < np.inf
