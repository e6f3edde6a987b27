"""Audits sites, halls and racks: what they cost, what is in service each year, and whether it fits."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

from siteopt.case.consistency import positions_of
from siteopt.case.values import in_year
from siteopt.engineering.racks import systems_per_rack
from siteopt.plan.decisions import Decisions, HallOrder, RackPurchase
from siteopt.plan.ledger import Ledger
from siteopt.plan.rules import TOLERANCE, Violations
from siteopt.plan.schema import HallRow, RackRow, SiteRow
from siteopt.problem.problem import Problem, Rack

Fleet = dict[tuple[str, int], dict[Rack, float]]
"""Racks in service, by site and year."""


@dataclass
class Books:
    """What each part of the audit writes to."""

    problem: Problem
    ledger: Ledger
    violations: Violations = field(default_factory=Violations)
    notes: list[str] = field(default_factory=list)

    def within_horizon(self, item: str, what: str, year: int) -> bool:
        horizon = self.problem.case.horizon
        if outside := max(0, horizon.first - year, year - horizon.last):
            message = f"{what} outside the horizon, {horizon.first} to {horizon.last}, and left out of the figures"
            self.violations.add("horizon", item, year, outside, "years", message)
        return not outside

    def check_available(self, item: str, year: int, available_from: int | None) -> None:
        if available_from is not None and year < available_from:
            message = f"it is not available until {available_from}"
            self.violations.add("available_from", item, year, available_from - year, "years", message)


@dataclass(frozen=True)
class Estate:
    sites: list[SiteRow]
    halls: list[HallRow]
    racks: list[RackRow]
    fleet: Fleet


def audit_estate(books: Books, decisions: Decisions) -> Estate:
    opened = _open_sites(books, decisions)
    halls = [row for order in decisions.halls if order.count and (row := _order_halls(books, order, opened))]
    fleet: Fleet = defaultdict(lambda: defaultdict(int))
    racks = [bought for row in decisions.racks if row.count and (bought := _buy_racks(books, row, fleet))]
    _pay_for_waterside(books, halls)
    _check_space(books, halls, fleet)
    return Estate([SiteRow(site=site, opened=year) for site, year in opened.items()], halls, racks, dict(fleet))


def _open_sites(books: Books, decisions: Decisions) -> dict[str, int]:
    opened: dict[str, int] = {}
    for row in sorted(decisions.sites, key=lambda row: row.opened):
        if row.site in opened:
            books.violations.add("site_opens_once", row.site, row.opened, 1, "openings", "it is already open")
        elif books.within_horizon(row.site, "it opens", row.opened):
            opened[row.site] = row.opened
    horizon = books.problem.case.horizon
    for name, site in books.problem.sites.items():
        loaded = next((year for year in horizon.years if in_year(site.load_mw, year) > 0), None)
        if loaded is not None and opened.setdefault(name, loaded) > loaded:
            message = f"it has a load, but opens only in {opened[name]}"
            books.violations.add("site_open", name, loaded, opened[name] - loaded, "years", message)
            opened[name] = loaded
        if name in opened:
            books.ledger.pay(opened[name], "site_opening", name, site.open_cost)
            for year in range(opened[name], horizon.last + 1):
                books.ledger.pay(year, "site_fixed", name, site.fixed_cost_per_year)
    return opened


def _whole(books: Books, unit: str, item: str, year: int, count: float) -> float:
    if (off := abs(count - round(count))) <= TOLERANCE:
        return round(count)
    books.violations.add(f"whole_{unit}", item, year, off, unit, f"{count:g} is not a whole number of {unit}")
    return count


def _order_halls(books: Books, order: HallOrder, opened: dict[str, int]) -> HallRow | None:
    site, design = books.problem.sites[order.site], books.problem.designs[order.design]
    item, year, last_year = f"{order.design} at {order.site}", order.ordered, books.problem.case.horizon.last
    if not books.within_horizon(item, "halls are ordered", year):
        return None
    hall = books.problem.halls[site.name, design.name]
    count, ready = _whole(books, "halls", item, year, order.count), year + hall.lead_years
    if opened.get(site.name, math.inf) > year:
        books.violations.add("site_open", item, year, count, "halls", "halls are ordered, but the site is not open")
    if ready > last_year:
        message = f"the halls are ready in {ready}, after the horizon"
        books.violations.add("hall_ready", item, year, ready - last_year, "years", message)
    each = site.hall_cost_index * (design.cost_per_mw * design.hall_mw + design.cost_per_rack * positions_of(design))
    books.ledger.buy(year, "halls", site.name, count * each, ready, design.life_years)
    it_mw = count * design.hall_mw
    for period in books.problem.timeline.span(ready, design.life_years):
        books.ledger.pay(period.year, "hall_upkeep", site.name, it_mw * design.upkeep_per_mw_year)
    if design.needs_water_body and not site.waterside:
        books.violations.add("waterside", item, year, count, "halls", "the design needs a body of water")
    return HallRow(
        site=site.name,
        design=design.name,
        ordered=year,
        ready=ready,
        count=count,
        it_mw=it_mw,
        pue=hall.mean_pue,
        peak_pue=hall.draw.peak,
        water_l_per_kwh=hall.water_m3_per_mwh,
    )


def _pay_for_waterside(books: Books, halls: list[HallRow]) -> None:
    problem = books.problem
    wet = [row for row in halls if problem.designs[row.design].needs_water_body]
    for name in dict.fromkeys(row.site for row in wet):
        first_year = min(row.ordered for row in wet if row.site == name)
        books.ledger.pay(first_year, "waterside_works", name, problem.sites[name].waterside_cost)
        for year in range(first_year, problem.case.horizon.last + 1):
            books.ledger.pay(year, "waterside_upkeep", name, problem.sites[name].waterside_cost_per_year)


def _buy_racks(books: Books, purchase: RackPurchase, fleet: Fleet) -> RackRow | None:
    problem, year = books.problem, purchase.year
    design, system = problem.designs[purchase.design], problem.systems[purchase.system]
    item = f"{system.name} in {design.name} at {purchase.site}"
    if not books.within_horizon(item, "racks are bought", year):
        return None
    count = _whole(books, "racks", item, year, purchase.count)
    books.check_available(item, year, system.available_from)
    rack = problem.racks.get((design.name, system.name))
    if rack is None:
        rack = Rack(design, system, max(1, systems_per_rack(design.rack_kw, system.peak_kw, system.max_per_rack)))
        if design.cooling not in system.cooling:
            books.violations.add("cooling", item, year, count, "racks", f"it cannot use {design.cooling} cooling")
        books.violations.at_most("rack_kw", item, year, "one system draws", system.peak_kw, design.rack_kw, "kW")
    books.ledger.buy(year, "systems", purchase.site, count * rack.price, year, system.life_years)
    for period in problem.timeline.span(year, system.life_years):
        fleet[purchase.site, period.year][rack] += count
    row = purchase.model_dump() | {"count": count}
    return RackRow(**row, last_year=year + system.life_years - 1, gpus=count * rack.gpus)


def _check_space(books: Books, halls: list[HallRow], fleet: Fleet) -> None:
    problem = books.problem
    in_service: defaultdict[tuple[str, str, int], float] = defaultdict(float)
    for row in halls:
        for period in problem.timeline.span(row.ready, problem.designs[row.design].life_years):
            in_service[row.site, row.design, period.year] += row.count
    for (site, year), racks in fleet.items():
        for design in dict.fromkeys(rack.design.name for rack in racks):
            held = {rack: count for rack, count in racks.items() if rack.design.name == design}
            item, count = f"{design} at {site}", in_service[site, design, year]
            positions, hall_mw = count * positions_of(problem.designs[design]), count * problem.designs[design].hall_mw
            it_mw = sum(rack.it_mw * racks for rack, racks in held.items())
            books.violations.at_most("rack_positions", item, year, "halls hold", sum(held.values()), positions, "racks")
            books.violations.at_most("hall_mw", item, year, "racks draw", it_mw, hall_mw, "MW")
