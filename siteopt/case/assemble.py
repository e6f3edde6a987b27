"""One document from a case file, the tables that it names and the cases that it extends."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from siteopt.case.fields import raw_names, raw_rows
from siteopt.case.files import limits
from siteopt.case.files.content import locate, read_text, shown
from siteopt.case.files.document import Record, find_place
from siteopt.case.files.grid import parse_grid
from siteopt.case.files.yaml_file import parse_yaml
from siteopt.case.schema import SECTIONS, TABLES
from siteopt.case.tables import table_rows
from siteopt.case.values import clean_name
from siteopt.findings import Findings, Place, refuse, suggest


class Unreadable(list[Record]):
    """Stands for a table whose file was refused, so that nothing else is blamed for its missing rows."""


def assemble(path: Path, files: list[Path], findings: Findings) -> Record:
    """Read the case at `path`, and add every file that is read to `files`."""
    return _assemble(path, Place(), (), files, findings)


def _assemble(path: Path, named_at: Place, chain: tuple[Path, ...], files: list[Path], findings: Findings) -> Record:
    place = Place(shown(path), folder=path.parent)
    document = parse_yaml(read_text(path, limits.YAML_BYTES, named_at), place, findings)
    if path.resolve() in chain or len(chain) > limits.EXTENDS_DEPTH:
        message = f"cases extend each other in a circle, or more than {limits.EXTENDS_DEPTH} deep"
        raise refuse(named_at, message, "Remove one `extends`.")
    files.append(path)
    if not isinstance(document, Record):
        raise refuse(place, "this is not a case: it has no keys", "Start one with `siteopt init DIR`.")
    read_tables(document, files, findings)
    base = Record(place)
    if (parent := document.pop("extends", None)) is not None:
        parent_place = document.place_of("extends").named("extends")
        if not isinstance(parent, str):
            raise refuse(parent_place, "this is not a file name", "Write `extends: base.yaml`.")
        base = _assemble(locate(parent, parent_place), parent_place, (*chain, path.resolve()), files, findings)
        base.pop("name", None)
    return _extended(base, document, findings)


def read_tables(document: Record, files: list[Path], findings: Findings) -> None:
    """Replace each table that names a file with its rows, and give every row its name."""
    for table in TABLES:
        if isinstance(name := document.get(table), str):
            place = document.place_of(table).named(table)
            path = locate(name, place)
            document[table] = Unreadable()
            with findings.collect():
                text = read_text(path, limits.TABLE_BYTES, place)
                files.append(path)
                grid = parse_grid(text, Place(shown(path), folder=place.folder), limits.TABLE_ROWS)
                document[table] = table_rows(grid, table, findings)
        for row in raw_rows(document, table):
            key = "from" if row.get("name") is None else "name"
            if isinstance(row.get(key), str | int):
                row.put("name", clean_name(str(row[key])), row.place_of(key))


def _extended(base: Record, document: Record, findings: Findings) -> Record:
    merged = base.overlaid(document)
    for section in SECTIONS:
        if isinstance(base.get(section), Record) and isinstance(document.get(section), Record):
            merged[section] = base[section].overlaid(document[section])
    for table in TABLES:
        if isinstance(base.get(table), Unreadable):
            merged[table] = base[table]
        elif type(document.get(table)) is list:
            merged[table] = _merged_rows(base, document, table, findings)
    return merged


def _merged_rows(base: Record, document: Record, table: str, findings: Findings) -> list[Any]:
    rows: list[Any] = list(base[table]) if isinstance(base.get(table), list) else []
    inherited = {row["name"]: row for row in reversed(raw_rows(base, table)) if isinstance(row.get("name"), str)}
    for index, row in enumerate(document[table]):
        if not isinstance(row, Record):
            rows.append(row)
            continue
        name = str(row.get("name"))
        remove = str(row.pop("remove", False)).casefold()
        # Taken out, so that a second row of this name is kept and reported as a duplicate.
        earlier = inherited.pop(name, None)
        position = next((i for i, other in enumerate(rows) if other is earlier), 0) if earlier else len(rows)
        if remove in ("false", "no", "0"):
            rows[position : position + 1] = [earlier.overlaid(row) if earlier else row]
        elif earlier and remove in ("true", "yes", "1"):
            del rows[position]
        else:
            place = replace(find_place(document, (table, index)), cell=None)
            remedy = suggest(name, raw_names(base, table), "Delete the row instead.")
            findings.error(place, "`remove: true` must name a row of the case that this one extends", remedy)
    return rows
