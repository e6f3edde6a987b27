"""Loads every hourly value of a case that is not a plain number."""

from functools import cache
from pathlib import Path

import numpy as np
from pydantic import ValidationError

from siteopt.case.case import FieldKey, LoadedSeries
from siteopt.case.fields import bounds, raw_rows, shapes
from siteopt.case.files import limits
from siteopt.case.files.content import locate, read_text, shown
from siteopt.case.files.document import Record, find_place
from siteopt.case.files.grid import Grid, parse_grid, plain_header
from siteopt.case.files.numbers import decimal_mark, read_number
from siteopt.case.modelled import modelled_names, modelled_series
from siteopt.case.schema import TABLES
from siteopt.case.values import Series, Shape
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.findings import Findings, Place, refuse, suggest


def load_series(document: Record, files: list[Path], findings: Findings) -> dict[FieldKey, LoadedSeries]:
    @cache
    def grid_of(path: Path) -> Grid:
        files.append(path)
        return parse_grid(read_text(path, limits.SERIES_BYTES, place), Place(shown(path)), limits.TABLE_ROWS)

    loaded = {}
    for table, model in TABLES.items():
        for row in raw_rows(document, table):
            for field in (name for name, shape in shapes(model).items() if shape is Shape.HOURLY):
                try:
                    source = Series.model_validate(row.get(field))
                except ValidationError:
                    continue
                key = table, str(row.get("name")), field
                place = find_place(document, key)
                with findings.collect():
                    if source.modelled:
                        if source.modelled not in modelled_names():
                            remedy = suggest(source.modelled, modelled_names())
                            raise refuse(place, f"no modelled shape is called '{source.modelled}'", remedy)
                        shape = modelled_series(source.modelled)
                        loaded[key] = LoadedSeries(shape.values, shape.description, modelled=True)
                    elif source.file and source.column:
                        grid = grid_of(locate(source.file, row[field].place_of("file")))
                        loaded[key] = _column(grid, source.column, place)
                    if key in loaded:
                        limit = bounds(model, field)
                        values = loaded[key].values
                        if values.min() < limit.get("ge", -np.inf) or values.max() > limit.get("le", np.inf):
                            raise refuse(
                                place, f"the series runs from {values.min():g} to {values.max():g}", "Check its unit."
                            )
    return loaded


def _column(grid: Grid, name: str, place: Place) -> LoadedSeries:
    headers = [plain_header(cell) for cell in grid.rows[0]] if grid.rows else []
    if plain_header(name) not in headers:
        raise refuse(place, f"{grid.place.file} has no column '{name}'", suggest(name, headers))
    column = headers.index(plain_header(name))
    cells = [row[column] if column < len(row) else "" for row in grid.rows[1:]]
    if len(cells) != HOURS_PER_YEAR:
        raise refuse(grid.place, f"the file has {len(cells):,} rows", "Give 8,760.")
    try:
        values = np.array(cells, dtype=float)
    except ValueError:
        mark = decimal_mark(cells, grid.separator)
        values = np.array([read_number(cell, mark) for cell in cells])
    return LoadedSeries(values, f"{grid.place.file}, column '{name}'")
