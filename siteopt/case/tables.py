"""A grid of cells as the rows of one of the case's tables."""

import re
from dataclasses import dataclass
from typing import Any

from siteopt.case.fields import shapes
from siteopt.case.files.document import Record
from siteopt.case.files.grid import Grid, plain_header
from siteopt.case.files.numbers import DecimalMark, decimal_mark, read_number
from siteopt.case.files.yaml_file import parse_yaml
from siteopt.case.schema import TABLES
from siteopt.case.values import UNLIMITED, Shape
from siteopt.findings import Findings, Place, refuse, suggest

_ROW_KEYS = {"from": Shape.TEXT, "remove": Shape.FLAG}
_HAS_PARTS = (Shape.YEARLY, Shape.HOURLY, Shape.BY_NAME)
_TOTALS = {"total", "totals", "grand_total", "sum", "summe", "gesamt"}
_HEADER_WITHIN_ROWS = 50


@dataclass(frozen=True)
class Column:
    field: str
    shape: Shape
    part: str | None = None
    """The year, name or key that follows the field in the header, as in `grid_mw 2029`."""

    @property
    def is_numeric(self) -> bool:
        if self.shape is Shape.HOURLY:
            return self.part is None
        return self.shape in (Shape.NUMBER, Shape.WHOLE, Shape.YEARLY, Shape.BY_NAME)


def table_rows(grid: Grid, table: str, findings: Findings) -> list[Record]:
    fields = {**shapes(TABLES[table]), **_ROW_KEYS}
    header = _header_row(grid, table, fields)
    columns = _columns(grid, header, fields, findings)
    body = [index for index in range(header + 1, len(grid.rows)) if _is_data(grid.rows[index], grid.rows[header])]
    if body and _is_totals(grid.rows[body[-1]], columns):
        body.pop()
    numeric = (cell for row in body for i, cell in enumerate(grid.rows[row]) if i in columns and columns[i].is_numeric)
    mark = decimal_mark(numeric, grid.separator)
    records = []
    for row in body:
        record = Record(grid.at(row))
        for index, text in enumerate(grid.rows[row]):
            if not text:
                continue
            place = grid.at(row, index)
            if index in columns:
                with findings.collect():
                    _put(record, columns[index], cell_value(text, columns[index], mark, place, findings), place)
            elif index >= len(grid.rows[header]) or not grid.rows[header][index]:
                remedy = "Give its column a header. If a value holds the separator, put it in double quotes."
                findings.error(place, f"'{text[:60]}' is in a column with no header", remedy)
        records.append(record)
    return records


def cell_value(text: str, column: Column, mark: DecimalMark | None, place: Place, findings: Findings) -> Any:
    if column.shape is not Shape.TEXT and text[0] + text[-1] in ("{}", "[]"):
        return parse_yaml(text, place, findings)
    if column.shape is Shape.LIST:
        return [item.strip() for item in re.split(r"[,;|\n]", text) if item.strip()]
    if not column.is_numeric or text.casefold() == UNLIMITED:
        return text
    try:
        return read_number(text, mark)
    except ValueError as error:
        # The text stays in the row, so that the schema does not report the field as missing too.
        findings.error(place.named(column.field), *error.args)
        return text


def _column(header: str, fields: dict[str, Shape]) -> Column | None:
    if (plain := plain_header(header)) in fields:
        return Column(plain, fields[plain])
    for split in reversed(list(re.finditer(r"[\s._:\[(]+", header[:200]))):
        field, part = plain_header(header[: split.start()]), header[split.end() :]
        if fields.get(field) in _HAS_PARTS:
            part = part[:-1] if split[0][-1] + part[-1:] in ("[]", "()") else part
            return Column(field, fields[field], part if fields[field] is Shape.BY_NAME else plain_header(part))
    return None


def _header_row(grid: Grid, table: str, fields: dict[str, Shape]) -> int:
    known = [sum(_column(cell, fields) is not None for cell in row) for row in grid.rows[:_HEADER_WITHIN_ROWS]]
    if not any(known):
        remedy = f"Start the table with a row of field names, such as: {', '.join(list(fields)[:4])}."
        raise refuse(grid.place, f"no row of headers for {table} was found", remedy)
    return known.index(max(known))


def _columns(grid: Grid, header: int, fields: dict[str, Shape], findings: Findings) -> dict[int, Column]:
    columns: dict[int, Column] = {}
    for index, text in enumerate(grid.rows[header]):
        if not text or text.startswith("#"):
            continue
        column = _column(text, fields)
        if column is None:
            remedy = f"{suggest(plain_header(text), fields)} To keep a column of notes, start its header with '#'."
            findings.error(grid.at(header, index), f"'{text[:60]}' is not a field of this table", remedy)
        elif column in columns.values():
            findings.error(grid.at(header, index), f"the column '{text}' is given twice", "Keep one of them.")
        else:
            columns[index] = column
    return columns


def _is_data(cells: list[str], header: list[str]) -> bool:
    filled = [cell for cell in cells if cell]
    return bool(filled) and cells != header and not (len(filled) == 1 and filled[0].startswith("#"))


def _is_totals(cells: list[str], columns: dict[int, Column]) -> bool:
    """A row labelled as a total, with nothing but numbers beside the label."""
    texts = [cell for i, cell in enumerate(cells) if cell and not (i in columns and columns[i].is_numeric)]
    return len(texts) == 1 and plain_header(texts[0]) in _TOTALS


def _put(record: Record, column: Column, value: Any, place: Place) -> None:
    held = record.get(column.field)
    if held is not None and (column.part is None or not isinstance(held, Record)):
        message = "the field is given both as one value and in parts"
        raise refuse(place.named(column.field), message, "In each row, fill the plain column or the others.")
    if column.part is None:
        record.put(column.field, value, place)
        return
    if held is None:
        record.put(column.field, Record(place), place)
    record[column.field].put(column.part, value, place)
