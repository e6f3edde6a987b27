"""The figures of a case that could be eased to give it a plan, each with the values that it could take."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

from siteopt.case.case import Case
from siteopt.case.demand import units_range
from siteopt.case.fields import shapes
from siteopt.case.files import limits
from siteopt.case.schema import TABLES
from siteopt.case.values import Frozen, Shape, in_year
from siteopt.study.changes import Field, by_date, tidy

_CAPS = {
    "limits": (
        "capex", "npv_cost", "capex_per_year", "opex_per_year", "facility_mw", "max_sites", "max_site_share",
        "liquid_mw_per_period", "water_m3", "co2_t", "max_contracted_share", "collateral",
    ),
    "groups": ("facility_mw", "max_sites"),
    "sites": ("grid_mw", "water_m3", "permit_mwh", "land_acres", "floor_m2"),
    "systems": ("max_gpus_per_year",),
    "contracts": ("max_mw",),
    "leases": ("max_mw",),
    "plants": ("max_mw",),
    "rentals": ("max_gpus",),
}  # fmt: skip
_FLOORS = {
    "limits": ("min_annual_clean", "min_hourly_clean", "min_hedged_share"),
    "markets": ("min_annual_clean", "min_hourly_clean"),
    "sites": ("load_mw",),
}
_BY_CALENDAR_YEAR = ("_per_year", "water_m3", "co2_t", "permit_mwh", "_clean", "contracted_share", "hedged_share")
_MOST_MW = 9000.0
MONEY_FIELDS = ("capex", "npv_cost", "capex_per_year", "opex_per_year", "collateral")


@dataclass(frozen=True, eq=False)
class Lever:
    """One figure, at one date if it is yearly."""

    field: Field
    date: float | None
    given: float
    eased: tuple[float | None, ...]
    """From the least change to the greatest."""


Setting = Mapping[Lever, float | None]


def levers_of(case: Case) -> list[list[Lever]]:
    """In groups, each of which is one kind of remedy."""
    groups = [[each for row in _rows(case, t) for each in _levers(case, t, row, name, up)] for t, name, up in _fields()]
    groups += [list(_demand(case, index)) for index in range(len(case.workloads))]
    groups.append([Lever(Field("pins", pin.name, None), None, 0.0, (None,)) for pin in case.pins])
    if case.horizon.last_order is not None:
        groups.append([Lever(Field("horizon", None, "last_order"), None, case.horizon.last_order, (None,))])
    return [group for group in groups if group]


def overrides_for(setting: Setting, siblings: Mapping[Field, list[Lever]]) -> dict[Field, Any]:
    """Each changed field's whole new value. `siblings` has all its levers, by date."""
    values: dict[Field, Any] = {}
    for field in dict.fromkeys(lever.field for lever in setting):
        steps = [(each.date or 0, setting.get(each, each.given)) for each in siblings[field]]
        values[field] = by_date(steps) if steps[0][0] else tidy(steps[0][1])
    return values


def _fields() -> Iterator[tuple[str, str, bool]]:
    for fields, up in ((_CAPS, True), (_FLOORS, False)):
        yield from ((table, name, up) for table, names in fields.items() for name in names)


def _rows(case: Case, table: str) -> tuple[Any, ...]:
    return tuple(getattr(case, table)) if table in TABLES else (getattr(case, table),)


def _levers(case: Case, table: str, row: Frozen, name: str, up: bool) -> Iterator[Lever]:
    value, field = getattr(row, name), Field(table, getattr(row, "name", None), name)
    if value is None or not (up or value):
        return
    dates: list[Any] = [None]
    if shapes(type(row))[name] is Shape.YEARLY:
        dates = list(case.horizon.years if name.endswith(_BY_CALENDAR_YEAR) else case.horizon.dates)
    for date in dates:
        given = in_year(value, date or 0, math.inf if up and table in ("limits", "groups") else 0.0)
        if given < math.inf:
            yield Lever(field, date, given, _higher(len(case.sites), name, given) if up else _lower(name, given))


def _demand(case: Case, index: int) -> Iterator[Lever]:
    workload = case.workloads[index]
    demand = {date: units_range(workload, date, case.horizon.base)[0] for date in case.horizon.dates}
    for date, units in demand.items() if any(demand.values()) else ():
        runs = workload.kind == "training" and units <= 100
        eased = tuple(map(float, range(math.ceil(units) - 1, -1, -1))) if runs else _lower("demand", units)
        yield Lever(Field("workloads", workload.name, "demand"), date, units, eased)


@cache
def _higher(site_count: int, name: str, given: float) -> tuple[float, ...]:
    """With three digits, as people write limits."""
    if name == "max_sites":
        return tuple(map(float, range(int(given) + 1, site_count + 1)))
    if name == "max_site_share":
        return tuple(percent / 100 for percent in range(math.floor(100 * given + 1e-9) + 1, 101))
    scale = (
        1e9 if name in MONEY_FIELDS else 1e5 if name.endswith(("_m3", "_t", "_mwh", "_m2", "gpus", "_year")) else 100
    )
    least, most = max(given, scale / 1e4), min(max(100 * given, 100 * scale), limits.LARGEST_NUMBER / 10)
    most = max(given, _MOST_MW) if "_mw" in name and not name.endswith("mwh") else most
    exponents = range(
        math.floor(math.log10(min(given, least) if given > 0 else least)) - 2, math.ceil(math.log10(most))
    )
    values = (float(f"{digits}e{exponent}") for exponent in exponents for digits in range(100, 1000))
    return tuple(value for value in values if given < value <= most)


def _lower(name: str, given: float) -> tuple[float, ...]:
    if not given:
        return ()
    if name.startswith("min_"):
        return tuple(thousandths / 1000 for thousandths in range(math.ceil(1000 * given - 1e-9) - 1, -1, -1))
    return tuple(given * percent / 100 for percent in range(99, -1, -1))
