"""`keep`: an earlier plan's decisions as rows of `pins` and `existing`, so that a saved case needs no other file."""

from dataclasses import dataclass
from typing import Any

from siteopt.case.estate_schema import PIN_FILTERS
from siteopt.case.fields import first_step, raw_names, raw_number, raw_rows
from siteopt.case.files import limits
from siteopt.case.files.content import locate, shown
from siteopt.case.files.document import Record, find_place, located
from siteopt.case.files.json_file import read_json
from siteopt.case.files.sheets import Shelf
from siteopt.case.quarters import end_of, read_date
from siteopt.case.values import clean_name
from siteopt.findings import Findings, Place, refuse
from siteopt.wording import money

_DATE_COLUMNS = {"sites": "opened", "halls": "ordered"}
_SIZE_COLUMNS = {"leases": "mw", "contracts": "mw", "plants": "mw", "upgrades": "mw", "rentals": "gpus"}
_TRUE = ("true", "yes", "1", "on", "y", "t")
_REMEDY = "Name a plan that `siteopt solve` saved."


@dataclass(frozen=True)
class _Decision:
    table: str
    row: dict[str, Any]
    place: Place

    def date(self, column: str | None = None) -> float:
        column = column or _DATE_COLUMNS.get(self.table, "signed" if "signed" in self.row else "year")
        if (date := read_date(self.row.get(column))) is None:
            raise refuse(self.place, f"it has no date in `{column}`", _REMEDY)
        return date

    @property
    def size_column(self) -> str:
        return _SIZE_COLUMNS.get(self.table, "count")

    @property
    def size(self) -> float:
        if (size := 1 if self.table == "sites" else raw_number(self.row.get(self.size_column))) is None:
            raise refuse(self.place, f"it has no number in `{self.size_column}`", _REMEDY)
        return size

    def names(self, leases: list[str]) -> dict[str, str]:
        names = {key: clean_name(str(self.row[key])) for key in PIN_FILTERS[self.table] if self.row.get(key)}
        if names.get("site") in leases:
            names = {"lease": names["site"], "system": names.get("system", "")}
        return names


def keep_earlier_plan(document: Record, shelf: Shelf, findings: Findings) -> None:
    keep, first = document.get("keep"), first_step(document)
    if not isinstance(keep, Record) or first is None or keep.keys() - {"plan", "through", "allow_more"}:
        return
    place = find_place(document, ("keep", "plan"))
    if keep.get("plan") is None and keep.get("through") is None:
        return
    if not isinstance(keep.get("plan"), str) or (through := read_date(keep.get("through"))) is None:
        raise refuse(place.named("keep"), "it needs a `plan` and a date", "Write {plan: reports/base, through: 2028}.")
    for table in ("existing", "pins"):
        document[table] = document.get(table) or []
        if not isinstance(document[table], list):
            return
    plan, decisions = _read(keep["plan"], place, shelf)
    decisions = [each for each in decisions if each.date() < end_of(through)]
    _carry_on(document, plan, first, place, findings)
    _hold(document, [each for each in decisions if each.date() < first], first, place)
    allow_more = str(keep.get("allow_more")).casefold() in _TRUE
    _pin(document, [each for each in decisions if each.date() >= first], place, allow_more, through, first)
    del document["keep"]


def _read(name: str, place: Place, shelf: Shelf) -> tuple[dict[str, Any], list[_Decision]]:
    path = locate(name, place)
    path = path / "plan.json" if path.is_dir() else path
    plan = read_json(path, limits.PLAN_BYTES, place)
    shelf.paths.append(path)
    tables = {table: plan.get(table) or [] for table in PIN_FILTERS} if isinstance(plan, dict) else {}
    if not tables or not all(type(rows) is list and all(type(r) is dict for r in rows) for rows in tables.values()):
        raise refuse(place, f"{shown(path)} is not a plan", _REMEDY)
    if plan.get("status") in ("infeasible", "no_plan") or not plan.keys() & tables.keys():
        raise refuse(place, f"{shown(path)} holds no decisions", _REMEDY)
    decisions = [
        _Decision(table, row, Place(shown(path), field=f"{table}, row {number}"))
        for table, rows in tables.items()
        for number, row in enumerate(rows, 1)
    ]
    early = [each for each in decisions if each.table == "racks" and each.row.get("retired")]
    return plan, decisions + [_Decision("retirements", e.row | {"year": e.row["retired"]}, e.place) for e in early]


def _carry_on(document: Record, plan: dict[str, Any], first: float, place: Place, findings: Findings) -> None:
    """A later horizon must not restart growth and escalation, nor refill a budget unnoticed."""
    base, horizon, limits = read_date(plan.get("growth_from")), document["horizon"], document.get("limits")
    if base is not None and base < first and horizon.get("growth_from") is None:
        horizon.put("growth_from", str(base), place)
    steps = plan.get("quarters") or plan.get("years")
    rows = [row for row in steps if type(row) is dict] if type(steps) is list else []
    spent = sum(raw_number(row.get("capex")) or 0 for row in rows if (read_date(row.get("year")) or first) < first)
    for field in ("capex", "npv_cost") if spent and isinstance(limits, Record) else ():
        if limits and limits.get(field) is not None:
            message = f"it counts from {first}, and not the {money(spent)} of capex that the earlier plan spent before"
            findings.warn(find_place(document, ("limits", field)), message, "Make sure that it is what is left.")


def _pin(
    document: Record, decisions: list[_Decision], place: Place, allow_more: bool, through: float, first: float
) -> None:
    leases, held_sites = raw_names(document, "leases"), {row.get("site") for row in raw_rows(document, "existing")}
    sums: dict[tuple[str, float, tuple[tuple[str, str], ...]], float] = {}
    for each in decisions:
        if each.table != "sites" or each.names(leases).get("site") not in held_sites:
            key = each.table, each.date(), tuple(each.names(leases).items())
            sums[key] = sums.get(key, 0.0) + each.size
    pins: list[dict[str, Any]] = [
        {"of": table, **dict(names), "year": str(date), "at_least": size} for (table, date, names), size in sums.items()
    ]
    for table in () if allow_more or end_of(through) <= first else PIN_FILTERS:
        pins.append(
            {"of": table, "last": str(through), "at_most": sum(n for key, n in sums.items() if key[0] == table)}
        )
    document["pins"] += [located({"name": f"kept-{number}", **pin}, place) for number, pin in enumerate(pins, 1)]


def _hold(document: Record, decisions: list[_Decision], first: float, place: Place) -> None:
    leases, finance = raw_names(document, "leases"), document.get("finance")
    spread = isinstance(finance, Record) and str(finance.get("hall_payments")).casefold() == "spread"
    rows: dict[object, Record] = {row.get("name"): row for row in raw_rows(document, "existing")}
    for number, each in enumerate(decisions, 1):
        names, given = each.names(leases), each.row
        if each.table in ("retirements", "retrofits"):
            source = given.get("existing") or (names.get("site"), given.get("from_design"), given.get("ordered"))
            _take_from(document, rows.get(str(source)), each.size)
        ended = given.get("last_year") and end_of(each.date("last_year")) <= first
        if each.table == "retirements" or (ended and not (given.get("retired") and each.date("retired") >= first)):
            continue
        row: dict[str, Any] = {"name": f"kept-{each.table}-{number}", **names}
        if each.table != "sites":
            since = each.date("ready" if each.table in ("halls", "retrofits") else "year")
            row |= {each.size_column: each.size, "since": str(since), "cost": given.get("cost")}
            cost, basis = raw_number(given.get("cost")) or 0.0, raw_number(given.get("tax_basis"))
            # A retrofitted hall is one asset from here on: the work, and what was left of the hall.
            hall = raw_number(given.get("hall_value")) or 0.0
            row |= {} if basis is None else {"cost": cost + hall, "tax_basis": basis + hall}
            if since >= first:
                unpaid = spread * cost * (since - first) / (since - each.date())
                row["still_to_pay"] = unpaid - (0.0 if basis is None else cost - basis)
        if each.table in _SIZE_COLUMNS:
            row |= {"cost": None, "still_to_pay": None} | ({"mw": None} if each.table == "upgrades" else {})
        if each.table == "retrofits":
            row |= {"retrofit": None, "design": given.get("design"), "last_year": given.get("last_year")}
        document["existing"].append(located({key: value for key, value in row.items() if value is not None}, place))
        if each.table == "halls":
            rows[str((names.get("site"), names.get("design"), given.get("ordered")))] = document["existing"][-1]


def _take_from(document: Record, row: Record | None, count: float) -> None:
    if row is None or not (held := raw_number(row.get("count"))):
        return
    if count >= held:
        # Its site stays open.
        for field in row.keys() - {"name", "site"}:
            del row[field]
        document["existing"] = [other for other in document["existing"] if other is not row or "site" in row]
        return
    row["count"] = held - count
    for field in ("cost", "tax_basis", "still_to_pay"):
        if amount := raw_number(row.get(field)):
            row[field] = amount * (held - count) / held
