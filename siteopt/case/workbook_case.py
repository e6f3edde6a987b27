"""A whole case from one workbook: a sheet of settings, and a sheet for each table."""

import re
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from siteopt.case.fields import shapes
from siteopt.case.files import limits
from siteopt.case.files.content import shown
from siteopt.case.files.document import Record
from siteopt.case.files.grid import Grid, plain_header
from siteopt.case.files.numbers import decimal_mark
from siteopt.case.files.sheets import Sheet
from siteopt.case.schema import SECTIONS, TABLES, CaseSchema
from siteopt.case.tables import HEADER_WITHIN_ROWS, Column, column_for, is_data, put_cell, table_rows
from siteopt.case.values import Shape
from siteopt.findings import Findings, Place, refuse, suggest

WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")
SETTINGS_SHEET, GUIDE_SHEET, LISTS_SHEET = "case", "guide", "lists"
RESERVED_SHEETS = (SETTINGS_SHEET, GUIDE_SHEET, LISTS_SHEET, *TABLES)
SETTINGS_HEADERS = ("setting", "value")
TOP_SETTINGS = {**shapes(CaseSchema), "extends": Shape.TEXT}


def workbook_document(path: Path, sheets: list[Sheet], findings: Findings) -> Record:
    place = Place(shown(path), folder=path.parent)
    by_name = {plain_header(sheet.name): sheet for sheet in reversed(sheets) if sheet.in_workbook}
    if SETTINGS_SHEET not in by_name:
        message = f"this is not a workbook with a sheet called '{SETTINGS_SHEET}'"
        raise refuse(place, message, "Start one with `siteopt init DIR --xlsx`.")

    def grid(name: str) -> Grid:
        read = by_name[name].grid(limits.TABLE_ROWS)
        return replace(read, place=replace(read.place, folder=path.parent))

    document = _settings(grid(SETTINGS_SHEET), findings)
    for table in TABLES:
        if table in by_name and any(grid(table).records):
            with findings.collect():
                rows = table_rows(grid(table), table, path.name, findings)
                if rows and document.get(table) is not None:
                    raise refuse(document.place_of(table), f"{table} is both a sheet and a setting", "Keep one.")
                if rows:
                    document.put(table, rows, grid(table).place)
    for name, sheet in by_name.items():
        missing = [table for table in TABLES if table not in document]
        if name not in TABLES and (meant := get_close_matches(name, missing, n=1, cutoff=0.8)):
            findings.warn(replace(place, sheet=sheet.name), "this sheet is not read", f"Did you mean '{meant[0]}'?")
    return document


def _settings(grid: Grid, findings: Findings) -> Record:
    for header in range(min(len(grid.records), HEADER_WITHIN_ROWS)):
        headers = [plain_header(cell) for cell in grid.cells(header)]
        if set(SETTINGS_HEADERS) <= set(headers):
            break
    else:
        raise refuse(grid.place, "the sheet has no headers 'setting' and 'value'", "Put them above the settings.")
    key_column, value_column = map(headers.index, SETTINGS_HEADERS)
    rows = {
        row: cells + [""] * len(headers)
        for row in range(header + 1, len(grid.records))
        if is_data(cells := grid.cells(row), [])
    }
    mark = decimal_mark((cells[value_column] for cells in rows.values()), grid.separator)
    document, seen = Record(grid.place), set()
    for row, cells in rows.items():
        name, text = cells[key_column], cells[value_column]
        with findings.collect():
            if not text:
                continue
            section, column = setting = _setting(name, grid.at(row, key_column))
            if setting in seen:
                raise refuse(grid.at(row, key_column), f"'{name}' is given twice", "Keep one of them.")
            seen.add(setting)
            if section and section not in document:
                document.put(section, Record(grid.at(row)), grid.at(row))
            put_cell(
                document[section] if section else document, column, text, mark, grid.at(row, value_column), findings
            )
    return document


def _setting(name: str, place: Place) -> tuple[str | None, Column]:
    if column := column_for(name, TOP_SETTINGS | dict.fromkeys(TABLES, Shape.TEXT)):
        return None, column
    section, *rest = re.split(r"[\s.:]+", name, maxsplit=1)
    model = SECTIONS.get(plain_header(section))
    if model and rest and (column := column_for(rest[0], shapes(model))):
        return plain_header(section), column
    known = [*TOP_SETTINGS, *(f"{section}.{field}" for section, model in SECTIONS.items() for field in shapes(model))]
    raise refuse(place, f"'{name[:60]}' is not a setting", suggest(name, known))
