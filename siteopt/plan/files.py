"""A plan's folder: `plan.json`, a CSV file for each table, and the inputs that made it."""

import csv
import io
import json
import re
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ValidationError

from siteopt.atomic import write_files
from siteopt.case.case import Case, origin_of
from siteopt.case.files import limits
from siteopt.case.files.content import shown
from siteopt.case.files.json_file import read_json
from siteopt.case.snapshot import SNAPSHOT_FILES, snapshot_files
from siteopt.findings import Finding, InputError, Place, refuse
from siteopt.plan.schema import PLAN_FORMAT, TABLE_COLUMNS, Plan, Saved

_Document = TypeVar("_Document", bound=Saved)
PLAN_FILE = "plan.json"
PREVIOUS = "previous"
INPUTS = "inputs"
EXPLANATION_FILE, EXPLAINED = "explanation.json", "explained"
COMPARISON_FILE, COMPARED = "comparison.json", "compared"
REPORT_FILES = ("report.html", "report.pdf", "report.xlsx", "report.pptx")
_ABOUT_A_PLAN = (EXPLANATION_FILE, EXPLAINED, *REPORT_FILES)
_WITHOUT_A_PLAN = ("infeasible", "no_plan")
_LEADING_KEYS = ("format", "case", "status")


def plan_json(plan: Plan) -> dict[str, Any]:
    data = plan.model_dump(mode="json")
    return {key: data[key] for key in _LEADING_KEYS} | data


def plan_files(plan: Plan, case: Case) -> dict[str, str]:
    files = {f"{INPUTS}/{name}": text for name, text in snapshot_files(case).items()}
    for table, columns in TABLE_COLUMNS.items():
        files[f"{table}.csv"] = csv_text(columns, (row.model_dump().values() for row in getattr(plan, table)))
    files[PLAN_FILE] = json_text(plan_json(plan))
    return files


def write_plan(plan: Plan, case: Case, folder: Path) -> None:
    check_destination(folder, case)
    files, earlier = plan_files(plan, case), _earlier_plan(folder)
    write_files(folder, earlier | {name: text.encode() for name, text in files.items()})
    for name in _ABOUT_A_PLAN if earlier else ():
        # They speak of the plan that was replaced, and go where it went.
        with suppress(OSError):
            shutil.rmtree(folder / PREVIOUS / name, ignore_errors=True)
            (folder / PREVIOUS / name).unlink(missing_ok=True)
            (folder / name).replace(folder / PREVIOUS / name)


def write_document(path: Path, document: Saved) -> None:
    write_files(path.parent, {path.name: json_text(document.model_dump(mode="json")).encode()})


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
    return [path for pattern in SNAPSHOT_FILES for path in sorted((folder / INPUTS).glob(pattern))]


def check_writable(folder: Path, option: str = "-o") -> None:
    place, remedy = Place(shown(folder)), f"Choose another folder with {option}."
    try:
        existing = next(path for path in (folder.absolute(), *folder.absolute().parents) if path.exists())
        if not existing.is_dir():
            raise refuse(place, f"{shown(existing)} is a file, not a folder", remedy)
        with tempfile.TemporaryFile(dir=existing):
            pass
    except OSError as error:
        raise refuse(place, f"the folder cannot be written ({error.strerror})", remedy) from None


def check_destination(folder: Path, case: Case) -> None:
    """Refuse, before any solving, a folder that cannot be written or in which the user's own files would be lost."""
    check_writable(folder)
    origin, place, remedy = origin_of(case), Place(shown(folder)), "Choose another folder with -o."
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
    is_formula = cell.startswith(("=", "+", "-", "@", "\t", "\r")) and not re.fullmatch(r"-\d+(\.\d+)?", cell)
    return "'" + cell if is_formula else cell


def json_text(data: dict[str, Any]) -> str:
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


def read_plan(path: Path, only: Sequence[str] | None = None) -> Plan:
    path = plan_file(path)
    data = {key: value for key, value in read_plan_data(path).items() if only is None or key in only}
    return _validated(path, Plan, data, "For a plan written by hand, use `audit`, which works out the figures.")


def read_document(path: Path, kind: type[_Document], remedy: str) -> _Document:
    data, known = read_json(path, limits.PLAN_BYTES, Place()), kind.model_fields["format"].default
    if isinstance(data, dict) and data.get("format") != known:
        message = f"this version of siteopt reads format {known} of this file, not {data.get('format')!r}"
        raise refuse(Place(shown(path), field="format"), message, "Upgrade siteopt.")
    return _validated(path, kind, data, remedy)


def _validated(path: Path, kind: type[_Document], data: Any, remedy: str) -> _Document:
    try:
        return kind.model_validate(data)
    except ValidationError as error:
        raise InputError(
            Finding(Place(shown(path), field=".".join(map(str, detail["loc"]))), detail["msg"].lower(), remedy)
            for detail in error.errors()
        ) from None
