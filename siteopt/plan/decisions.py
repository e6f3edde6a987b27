"""The decisions of a plan: all that the audit reads, from the solver or from a file edited by hand."""

from typing import Any

from pydantic import BaseModel, ConfigDict, ValidationError

from siteopt.case.values import Size, Text, Year, clean_name
from siteopt.findings import Findings, Place, closest, quoted, suggest
from siteopt.plan.schema import TABLE_COLUMNS, Audit, Plan
from siteopt.problem.problem import Problem


class Decision(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)


class Opening(Decision):
    site: Text
    opened: Year


class HallOrder(Decision):
    site: Text
    design: Text
    ordered: Year
    count: Size


class RackPurchase(Decision):
    site: Text
    design: Text
    system: Text
    year: Year
    count: Size


class Tranche(Decision):
    contract: Text
    year: Year
    mw: Size


class Assignment(Decision):
    """Of `gpus` and `units`, one may be left out."""

    workload: Text
    site: Text
    system: Text
    year: Year
    gpus: Size | None = None
    units: Size | None = None


class Decisions(Decision):
    sites: tuple[Opening, ...] = ()
    halls: tuple[HallOrder, ...] = ()
    racks: tuple[RackPurchase, ...] = ()
    contracts: tuple[Tranche, ...] = ()
    service: tuple[Assignment, ...] = ()


def decisions_from(data: dict[str, Any], problem: Problem, file: str | None) -> Decisions:
    findings = Findings()
    tables = {name: data[name] for name in Decisions.model_fields if data.get(name) is not None}
    for key in data.keys() - Plan.model_fields.keys() - Audit.model_fields.keys():
        if meant := closest(key, [name for name in Decisions.model_fields if name not in data]):
            findings.error(
                Place(file, field=key), f"{quoted(key)} is not a table of a plan", f"Did you mean '{meant}'?"
            )
    if not tables and not findings.errors:
        remedy = f"A plan has the tables {', '.join(Decisions.model_fields)}."
        findings.error(Place(file), "this file holds no decisions", remedy)
    _check_names(tables, problem, file, findings)
    try:
        decisions = Decisions.model_validate(tables)
    except ValidationError as error:
        for detail in error.errors():
            table, context = str(detail["loc"][0]), detail.get("ctx", {})
            remedy = context.get("remedy", f"A row of {table} has {', '.join(TABLE_COLUMNS[table])}.")
            message = context.get("message", detail["msg"].lower().replace("tuple", "list"))
            findings.error(_place(file, *detail["loc"]), message, remedy)
    findings.raise_errors()
    return decisions


def _check_names(tables: dict[str, Any], problem: Problem, file: str | None, findings: Findings) -> None:
    for table, rows in tables.items():
        for index, row in enumerate(rows if isinstance(rows, list | tuple) else ()):
            if not isinstance(row, dict):
                continue
            for key in ("site", "design", "system", "workload", "contract"):
                known = getattr(problem, f"{key}s")
                name = clean_name(str(row.get(key)))
                if key in TABLE_COLUMNS[table] and isinstance(row.get(key), str | int) and name not in known:
                    remedy = suggest(name, known, "Check that this is the plan's case.")
                    findings.error(_place(file, table, index, key), f"the case has no {key} {quoted(name)}", remedy)
            if table == "service" and row.get("gpus") is None and row.get("units") is None:
                findings.error(_place(file, table, index), "it has neither `gpus` nor `units`", "Give at least one.")


def _place(file: str | None, *steps: str | int) -> Place:
    return Place(file, field=", ".join(f"row {step + 1}" if isinstance(step, int) else step for step in steps))
