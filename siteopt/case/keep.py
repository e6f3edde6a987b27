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
from siteopt.findings import Place, refuse

_DATE_COLUMNS = {"sites": "opened", "halls": "ordered"}
_SIZE_COLUMNS = {"leases": "mw", "contracts": "mw", "rentals": "gpus"}
_TRUE = ("true", "yes", "1", "on", "y", "t")
_REMEDY = "Name a plan that `siteopt solve` saved."


@dataclass(frozen=True)
class _Decision:
    table: str
    row: dict[str, Any]
    place: Place

    def date(self, column: str | None = None) -> float:
        column = column or _DATE_COLUMNS.get(self.table, "year")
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


def keep_earlier_plan(document: Record, shelf: Shelf) -> None:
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
    decisions = [each for each in _read(keep["plan"], place, shelf) if each.date() < end_of(through)]
    _hold(document, [each for each in decisions if each.date() < first], first, place)
    allow_more = str(keep.get("allow_more")).casefold() in _TRUE
    _pin(document, [each for each in decisions if each.date() >= first], place, allow_more, through, first)
    del document["keep"]


def _read(name: str, place: Place, shelf: Shelf) -> list[_Decision]:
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
    return decisions + [_Decision("retirements", e.row | {"year": e.row["retired"]}, e.place) for e in early]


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
            since = each.date("ready" if each.table in ("halls", "retrofits") else None)
            row |= {each.size_column: each.size, "since": str(since), "cost": given.get("cost")}
            if spread and since > first:
                row["still_to_pay"] = (raw_number(row["cost"]) or 0) * (since - first) / (since - each.date())
        if each.table == "retrofits":
            row |= {"retrofit": None, "cost": None, "design": given.get("design"), "last_year": given.get("last_year")}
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
    if cost := raw_number(row.get("cost")):
        row["cost"] = cost * (held - count) / held
