"""A plan's folder: `plan.json`, a CSV file for each table, and the inputs that made it."""

import csv
import io
import json
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from siteopt.atomic import write_files
from siteopt.case.case import Case, origin_of
from siteopt.case.files import limits
from siteopt.case.files.content import shown
from siteopt.case.files.json_file import read_json
from siteopt.case.snapshot import SNAPSHOT_FILES, snapshot_files
from siteopt.findings import Finding, InputError, Place, refuse
from siteopt.plan.schema import PLAN_FORMAT, TABLE_COLUMNS, Plan

PLAN_FILE = "plan.json"
PREVIOUS = "previous"
_INPUTS = "inputs"
_WITHOUT_A_PLAN = ("infeasible", "no_plan")
_LEADING_KEYS = ("format", "case", "status")


def plan_json(plan: Plan) -> dict[str, Any]:
    data = plan.model_dump(mode="json")
    return {key: data[key] for key in _LEADING_KEYS} | data


def write_plan(plan: Plan, case: Case, folder: Path) -> None:
    check_destination(folder, case)
    files = {f"{_INPUTS}/{name}": text for name, text in snapshot_files(case).items()}
    for table, columns in TABLE_COLUMNS.items():
        files[f"{table}.csv"] = csv_text(columns, (row.model_dump().values() for row in getattr(plan, table)))
    files[PLAN_FILE] = _json_text(plan_json(plan))
    write_files(folder, _earlier_plan(folder) | {name: text.encode() for name, text in files.items()})


def _earlier_plan(folder: Path) -> dict[str, bytes]:
    """The plan that is about to be replaced, as files under `previous/`."""
    with suppress(InputError):
        if not (folder / PLAN_FILE).is_file() or read_plan_data(folder / PLAN_FILE).get("status") in _WITHOUT_A_PLAN:
            return {}
    paths = [*_saved_inputs(folder), *_tables(folder), folder / PLAN_FILE]
    return {f"{PREVIOUS}/{path.relative_to(folder)}": path.read_bytes() for path in paths if path.is_file()}


def _tables(folder: Path) -> list[Path]:
    return [folder / f"{table}.csv" for table in TABLE_COLUMNS]


def _saved_inputs(folder: Path) -> list[Path]:
    return [path for pattern in SNAPSHOT_FILES for path in sorted((folder / _INPUTS).glob(pattern))]


def check_destination(folder: Path, case: Case) -> None:
    """Refuse, before any solving, a folder that cannot be written or in which the user's own files would be lost."""
    place, remedy = Place(shown(folder)), "Choose another folder with -o."
    try:
        existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise refuse(place, f"{shown(existing)} is a file, not a folder", remedy)
        with tempfile.TemporaryFile(dir=existing):
            pass
    except OSError as error:
        raise refuse(place, f"the folder cannot be written ({error.strerror})", remedy) from None
    origin = origin_of(case)
    # Saved inputs may be solved again in place, as long as that leaves them the same case.
    at_risk = [*_tables(folder), folder / PLAN_FILE] + (_saved_inputs(folder) if origin.overrides else [])
    read = {path.resolve() for path in origin.files}
    clashes = [path for path in at_risk if path.resolve() in read]
    if not (folder / PLAN_FILE).is_file():
        clashes += [path for path in (*_tables(folder), *_saved_inputs(folder), folder / PREVIOUS) if path.exists()]
    if clashes:
        raise refuse(place, f"the results would overwrite {shown(clashes[0])}, which is yours", remedy)


def csv_text(columns: Sequence[str], rows: Iterable[Iterable[Any]]) -> str:
    stream = io.StringIO()
    writer = csv.writer(stream, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_as_text(cell) if isinstance(cell, str) else cell for cell in row] for row in rows)
    text = stream.getvalue()
    # Without the mark, Excel reads other than ASCII in a legacy encoding.
    return text if text.isascii() else "\ufeff" + text


def _as_text(cell: str) -> str:
    """Keeps a spreadsheet from running a name as a formula."""
    return "'" + cell if cell.startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _json_text(data: dict[str, Any]) -> str:
    """A row to a line, which is easy to edit by hand and to compare."""

    def dumps(value: Any) -> str:
        return json.dumps(value, ensure_ascii=False, allow_nan=False)

    def member(value: Any) -> str:
        if isinstance(value, list) and value:
            return "[\n" + ",\n".join(f"    {dumps(row)}" for row in value) + "\n  ]"
        return dumps(value)

    return "{\n" + ",\n".join(f"  {dumps(key)}: {member(value)}" for key, value in data.items()) + "\n}\n"


def plan_file(path: Path) -> Path:
    return path / PLAN_FILE if path.is_dir() else path


def read_plan_data(path: Path) -> dict[str, Any]:
    data, place = read_json(path, limits.PLAN_BYTES, Place()), Place(shown(path))
    if not isinstance(data, dict):
        raise refuse(place, "this is not a plan", "Give the plan.json that `siteopt solve` wrote, or one like it.")
    if data.get("format", PLAN_FORMAT) not in (PLAN_FORMAT, str(PLAN_FORMAT)):
        message = f"this version of siteopt reads plans of format {PLAN_FORMAT}, not {data['format']!r}"
        raise refuse(place.named("format"), message, "Upgrade siteopt.")
    return data


def read_plan(path: Path) -> Plan:
    path = plan_file(path)
    try:
        return Plan.model_validate(read_plan_data(path))
    except ValidationError as error:
        remedy = "For a plan written by hand, use `audit`, which works out the figures."
        raise InputError(
            Finding(Place(shown(path), field=".".join(map(str, detail["loc"]))), detail["msg"].lower(), remedy)
            for detail in error.errors()
        ) from None
