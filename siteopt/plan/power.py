"""Audits megawatts, energy, contracts, storage and clean scores, hour by hour."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from siteopt.case.schema import Site
from siteopt.case.values import in_year
from siteopt.dispatch.portfolio import Position, dispatch_portfolio
from siteopt.engineering.hours import HOURS_PER_YEAR, Floats
from siteopt.plan.decisions import Tranche
from siteopt.plan.estate import Books, Estate
from siteopt.plan.schema import ContractRow, SiteYearRow


@dataclass
class PowerYear:
    year: int
    sites: list[SiteYearRow] = field(default_factory=list)
    energy_mwh: float = 0.0
    grid_co2_t: float = 0.0
    annual_clean: float | None = None
    hourly_clean: float | None = None
    earnings_per_mw: dict[str, float] = field(default_factory=dict)
    """What each running contract earned in the market."""


def audit_tranches(books: Books, tranches: Sequence[Tranche]) -> list[ContractRow]:
    rows = []
    for tranche in tranches:
        contract, name, year = books.problem.contracts[tranche.contract], tranche.contract, tranche.year
        if tranche.mw and books.within_horizon(name, "it is signed", year):
            books.check_available(name, year, contract.available_from)
            books.violations.at_least("min_mw", name, year, "the tranche has", tranche.mw, contract.min_mw, "MW")
            rows.append(ContractRow(contract=name, year=year, mw=tranche.mw, last_year=year + contract.term_years - 1))
    for (name, year), count in Counter((row.contract, row.year) for row in rows).items():
        books.violations.at_most("one_tranche_a_year", name, year, "it has", count, 1, "tranches")
    return rows


def audit_power(books: Books, estate: Estate, tranches: list[ContractRow], year: int) -> PowerYear:
    problem, limits, result = books.problem, books.problem.case.limits, PowerYear(year)
    load_mw: defaultdict[str, Floats] = defaultdict(lambda: np.zeros(HOURS_PER_YEAR))
    opened = {row.site for row in estate.sites if row.opened <= year}
    for site in problem.sites.values():
        if site.name in opened or (site.name, year) in estate.fleet:
            load_mw[site.market] += _site_load(books, estate, site, result)
    water_m3, cap_m3 = sum(row.water_m3 for row in result.sites), in_year(limits.water_m3, year, math.inf)
    books.violations.at_most("limits.water_m3", None, year, "cooling takes", water_m3, cap_m3, "m3")

    running_mw = _pay_sellers(books, tranches, year)
    clean_mwh, positions = 0.0, {}
    for name, market in problem.markets.items():
        net_load_mw, hours = load_mw[name].copy(), problem.hours(name, year)
        result.grid_co2_t += float(net_load_mw @ market.co2_t_per_mwh)
        for contract, output in market.outputs.items():
            if mw := running_mw.get(contract):
                net_load_mw -= mw * output
                clean_mwh += mw * float(output.sum())
                result.earnings_per_mw[contract] = float(output @ hours.price_per_mwh)
                books.ledger.pay(year, "clean_market_value", contract, -mw * result.earnings_per_mw[contract])
        storage_mw = np.array([running_mw.get(contract, 0.0) for contract in market.storage])
        positions[name] = Position(hours, net_load_mw, storage_mw)

    target = in_year(limits.min_hourly_clean, year)
    allowed_mwh = (1 - target) * result.energy_mwh if target and result.energy_mwh else math.inf
    dispatch = dispatch_portfolio(list(positions.values()), allowed_mwh)
    for name, schedule in zip(positions, dispatch.schedules, strict=True):
        for contract, earnings in zip(problem.markets[name].storage, schedule.earnings, strict=True):
            if contract in running_mw:
                result.earnings_per_mw[contract] = earnings / running_mw[contract]
                books.ledger.pay(year, "storage_earnings", contract, -float(earnings))
    if result.energy_mwh:
        result.annual_clean = annual = clean_mwh / result.energy_mwh
        result.hourly_clean = hourly = round(1 - dispatch.unmatched_mwh / result.energy_mwh, 12) + 0.0
        at_least, least_annual = books.violations.at_least, in_year(limits.min_annual_clean, year)
        at_least("limits.min_annual_clean", None, year, "the annual score is", annual, least_annual, "share")
        if target:
            at_least("limits.min_hourly_clean", None, year, "the best hourly score is", hourly, target, "share")
    return result


def npv_after_horizon(books: Books, tranches: list[ContractRow], last: PowerYear) -> float:
    problem, total = books.problem, 0.0
    for row in tranches:
        for year in range(last.year + 1, row.last_year + 1):
            net = _payment(books, row, year) - row.mw * last.earnings_per_mw[row.contract]
            total += net * problem.timeline.discount(year)
    return total


def _site_load(books: Books, estate: Estate, site: Site, result: PowerYear) -> Floats:
    problem, year = books.problem, result.year
    known, known_mw = problem.known_loads[site.name], in_year(site.load_mw, year)
    load_mw, facility_mw = known_mw * known.scale * known.shape.values, known_mw
    racks, water_m3 = estate.fleet.get((site.name, year), {}), 0.0
    for rack, count in racks.items():
        hall, mean_it_mw = problem.halls[site.name, rack.design.name], count * rack.it_mw * rack.system.load_factor
        load_mw += mean_it_mw * hall.draw.scale * hall.draw.shape.values
        facility_mw += count * rack.it_mw * hall.draw.peak
        water_m3 += mean_it_mw * HOURS_PER_YEAR * hall.water_m3_per_mwh
    energy_mwh, grid_mw = float(load_mw.sum()), in_year(site.grid_mw, year)
    books.violations.at_most("grid_mw", site.name, year, "facility power is", facility_mw, grid_mw, "MW")
    books.ledger.pay(year, "energy", site.name, float(load_mw @ problem.hours(site.market, year).price_per_mwh))
    books.ledger.pay(year, "delivery", site.name, energy_mwh * site.delivery_per_mwh)
    books.ledger.pay(year, "demand_charge", site.name, 12 * site.demand_charge_per_kw_month * facility_mw * 1000)
    books.ledger.pay(year, "water", site.name, water_m3 * site.water_price_per_m3)
    if site.water_m3 is not None:
        books.violations.at_most(
            "water_m3", site.name, year, "cooling takes", water_m3, in_year(site.water_m3, year), "m3"
        )
    result.energy_mwh += energy_mwh
    result.sites.append(
        SiteYearRow(
            site=site.name,
            year=year,
            gpus=sum(rack.gpus * count for rack, count in racks.items()),
            it_mw=sum(rack.it_mw * count for rack, count in racks.items()),
            facility_mw=facility_mw,
            grid_mw=grid_mw,
            energy_mwh=energy_mwh,
            water_m3=water_m3,
        )
    )
    return load_mw


def _payment(books: Books, row: ContractRow, year: int) -> float:
    contract = books.problem.contracts[row.contract]
    return row.mw * books.problem.listed_payment_per_mw(contract) * (1 + contract.escalator) ** (year - row.year)


def _pay_sellers(books: Books, tranches: list[ContractRow], year: int) -> dict[str, float]:
    """Returns the MW that run under each contract."""
    contracts = books.problem.contracts
    running_mw: dict[str, float] = {}
    for row in tranches:
        if row.year <= year <= row.last_year:
            running_mw[row.contract] = running_mw.get(row.contract, 0.0) + row.mw
            line = "storage_toll" if contracts[row.contract].is_storage else "clean_payments"
            books.ledger.pay(year, line, row.contract, _payment(books, row, year))
    for name, mw in running_mw.items():
        books.violations.at_most("max_mw", name, year, "running tranches total", mw, contracts[name].max_mw, "MW")
    return running_mw
