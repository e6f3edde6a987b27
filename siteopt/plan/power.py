"""Audits megawatts, energy, water, what contracts earn, and clean scores, hour by hour."""

import math
from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from siteopt.case.schema import Site
from siteopt.case.values import in_year
from siteopt.dispatch.portfolio import Position, dispatch_portfolio
from siteopt.engineering.hours import Floats
from siteopt.plan.books import Books
from siteopt.plan.racks import Fleet
from siteopt.plan.schema import SiteYearRow
from siteopt.problem.periods import Period

Running = dict[tuple[str, int], float]


@dataclass
class PowerPeriod:
    period: Period
    sites: list[SiteYearRow] = field(default_factory=list)
    energy_mwh: float = 0.0
    clean_mwh: float = 0.0
    unmatched_mwh: float = 0.0
    grid_co2_t: float = 0.0
    storage_earnings_per_mw: dict[str, float] = field(default_factory=dict)


def clean_scores(periods: list[PowerPeriod]) -> tuple[float | None, float | None]:
    """Annual and hourly."""
    if not (load_mwh := sum(each.energy_mwh for each in periods)):
        return None, None
    hourly = round(1 - sum(each.unmatched_mwh for each in periods) / load_mwh, 12) + 0.0
    return sum(each.clean_mwh for each in periods) / load_mwh, hourly


def audit_power(
    books: Books, year: int, opened: dict[str, int], fleet: Fleet, contract_mw: Running, leased_mw: Running
) -> list[PowerPeriod]:
    """One calendar year, since clean scores and water are counted over that."""
    problem, limits = books.problem, books.problem.case.limits
    results, positions = [PowerPeriod(period) for period in problem.timeline.years[year]], {}
    for result in results:
        period, p = result.period, result.period.index
        load_mw: dict[str, Floats] = {name: np.zeros(period.season[1] - period.season[0]) for name in problem.markets}
        for name, site in problem.sites.items():
            if opened.get(name, math.inf) <= p or (name, p) in fleet.in_service or (name, p) in leased_mw:
                load_mw[site.market] += _site_load(books, fleet, site, leased_mw, result)
        for name in problem.markets:
            positions[name, p] = _position(books, name, load_mw[name], contract_mw, result)
    _check_water(books, year, results)

    target, load_mwh = in_year(limits.min_hourly_clean, year), sum(result.energy_mwh for result in results)
    dispatch = dispatch_portfolio(
        list(positions.values()), (1 - target) * load_mwh if target and load_mwh else math.inf
    )
    for (name, p), schedule in zip(positions, dispatch.schedules, strict=True):
        result = results[p - results[0].period.index]
        result.unmatched_mwh += schedule.unmatched_mwh
        for contract, earnings in zip(problem.markets[name].storage, schedule.earnings, strict=True):
            if mw := contract_mw.get((contract, p)):
                result.storage_earnings_per_mw[contract] = float(earnings) / mw
                books.ledger.pay(p, "storage_earnings", contract, -float(earnings))
    annual, hourly = clean_scores(results)
    if annual is not None and hourly is not None:
        at_least, least_annual = books.violations.at_least, in_year(limits.min_annual_clean, year)
        at_least("limits.min_annual_clean", None, year, "the annual score is", annual, least_annual, "share")
        if target:
            at_least("limits.min_hourly_clean", None, year, "the best hourly score is", hourly, target, "share")
    return results


def _position(books: Books, name: str, load_mw: Floats, contract_mw: Running, result: PowerPeriod) -> Position:
    period, market = result.period, books.problem.markets[name]
    net_load_mw, hours = load_mw.copy(), books.problem.markets.hours(name, period)
    result.grid_co2_t += float(load_mw @ market.co2_t_per_mwh[period.hours])
    for contract, output in market.outputs.items():
        if mw := contract_mw.get((contract, period.index)):
            delivered_mw = mw * output[period.hours]
            net_load_mw -= delivered_mw
            result.clean_mwh += float(delivered_mw.sum())
            books.ledger.pay(period.index, "clean_market_value", contract, -float(delivered_mw @ hours.price_per_mwh))
    storage_mw = np.array([contract_mw.get((contract, period.index), 0.0) for contract in market.storage])
    return Position(hours, net_load_mw, storage_mw)


def _site_load(books: Books, fleet: Fleet, site: Site, leased_mw: Running, result: PowerPeriod) -> Floats:
    problem, period, p = books.problem, result.period, result.period.index
    known, known_mw = problem.known_loads[site.name], in_year(site.load_mw, period.date)
    load_mw, facility_mw = known_mw * known.scale * known.shape.values[period.hours], known_mw
    racks, water_m3 = fleet.in_service.get((site.name, p), {}), 0.0
    for rack, count in racks.items():
        hall, mean_it_mw = problem.halls[site.name, rack.design.name], count * rack.it_mw * rack.system.load_factor
        load_mw += mean_it_mw * hall.draw.scale * hall.draw.shape.values[period.hours]
        facility_mw += count * rack.it_mw * hall.draw.peak
        water_m3 += mean_it_mw * len(load_mw) * hall.water_m3_per_mwh
    energy_mwh, grid_mw = float(load_mw.sum()), in_year(site.grid_mw, period.date)
    if site.name in problem.leases:
        grid_mw = leased_mw.get((site.name, p), 0.0) * problem.halls[site.name, site.name].draw.peak
    else:
        books.violations.at_most("grid_mw", site.name, period.date, "facility power is", facility_mw, grid_mw, "MW")
    pay, escalation = books.ledger.pay, problem.accounts.power_index(p)
    pay(p, "energy", site.name, float(load_mw @ problem.markets.hours(site.market, period).price_per_mwh))
    pay(p, "delivery", site.name, energy_mwh * site.delivery_per_mwh * escalation)
    kw_months = facility_mw * 1000 * 12 * period.length_years
    pay(p, "demand_charge", site.name, kw_months * site.demand_charge_per_kw_month * escalation)
    pay(p, "water", site.name, water_m3 * site.water_price_per_m3 * problem.accounts.opex_index(p))
    result.energy_mwh += energy_mwh
    result.sites.append(
        SiteYearRow(
            site=site.name,
            year=period.date,
            gpus=sum(rack.gpus * count for rack, count in racks.items()),
            it_mw=sum(rack.it_mw * count for rack, count in racks.items()),
            facility_mw=facility_mw,
            grid_mw=grid_mw,
            energy_mwh=energy_mwh,
            water_m3=water_m3,
        )
    )
    return load_mw


def _check_water(books: Books, year: int, results: list[PowerPeriod]) -> None:
    water_m3: defaultdict[str, float] = defaultdict(float)
    for row in (row for result in results for row in result.sites):
        water_m3[row.site] += row.water_m3
    for name, taken in water_m3.items():
        if (cap := books.problem.sites[name].water_m3) is not None:
            books.violations.at_most("water_m3", name, year, "cooling takes", taken, in_year(cap, year), "m3")
    cap_m3 = in_year(books.problem.case.limits.water_m3, year, math.inf)
    books.violations.at_most("limits.water_m3", None, year, "cooling takes", sum(water_m3.values()), cap_m3, "m3")
