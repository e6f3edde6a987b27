"""A case resolved into what the model and the audit both start from."""

from dataclasses import dataclass

from siteopt.case.case import Case, hourly_values
from siteopt.case.compute_schema import System
from siteopt.case.consistency import positions_of, rack_size
from siteopt.case.schema import Contract, Design, Market, Site
from siteopt.case.values import in_year
from siteopt.dispatch.hourly_lp import Battery
from siteopt.dispatch.market import MarketHours
from siteopt.engineering.hours import Floats
from siteopt.findings import Findings
from siteopt.problem.loads import LoadShape, halls_of, known_load
from siteopt.problem.periods import Timeline
from siteopt.problem.work import resolve_work


@dataclass(frozen=True, eq=False)
class Rack:
    """A rack of one system in one design."""

    design: Design
    system: System
    systems: int

    @property
    def gpus(self) -> int:
        return self.systems * self.system.gpus

    @property
    def it_mw(self) -> float:
        return self.systems * self.system.peak_kw / 1000

    @property
    def price(self) -> float:
        return self.systems * self.system.price


@dataclass(frozen=True, eq=False)
class PowerMarket:
    hours: MarketHours
    mean_price_per_mwh: float | dict[int, float] | None
    co2_t_per_mwh: Floats
    outputs: dict[str, Floats]
    """Hourly output per MW of each clean contract."""
    storage: list[str]
    """The storage contracts, in the order of `hours.batteries`."""


class Problem:
    def __init__(self, case: Case, findings: Findings | None = None) -> None:
        """Raises InputError for work that nothing can serve, unless `findings` is there to take it."""
        self.case = case
        self.timeline = Timeline(case.horizon, case.finance.discount_rate)
        self.periods = self.timeline.periods
        self.sites = {site.name: site for site in case.sites}
        self.designs = {design.name: design for design in case.designs}
        self.systems = {system.name: system for system in case.systems}
        self.workloads = {workload.name: workload for workload in case.workloads}
        self.contracts = {contract.name: contract for contract in case.contracts}
        self.markets = {market.name: _power_market(case, market) for market in case.markets}
        self.racks = {
            (design.name, system.name): Rack(design, system, size)
            for design in case.designs
            for system in case.systems
            if (size := rack_size(design, system))
        }
        self.known_loads = {site.name: known_load(case, site) for site in case.sites}
        self.halls = halls_of(case)
        faults = findings or Findings()
        self.work = resolve_work(case, faults)
        if findings is None:
            faults.raise_errors()
        self._forecast_hours: dict[tuple[str, float], MarketHours] = {}
        self._market_bills: dict[tuple[MarketHours, LoadShape], float] = {}

    def hours(self, market: str, year: int) -> MarketHours:
        """A market's hours, with prices scaled to its forecast for `year` if it has one."""
        hours, forecast = self.markets[market].hours, self.markets[market].mean_price_per_mwh
        if forecast is None:
            return hours
        mean = in_year(forecast, year)
        if (market, mean) not in self._forecast_hours:
            price = hours.price_per_mwh * (mean / hours.price_per_mwh.mean())
            self._forecast_hours[market, mean] = MarketHours(price, hours.dirty_share, hours.batteries)
        return self._forecast_hours[market, mean]

    def energy_bill_per_mw(self, site: Site, shape: LoadShape, year: int) -> float:
        key = self.hours(site.market, year), shape
        if key not in self._market_bills:
            self._market_bills[key] = float(key[0].price_per_mwh @ shape.values)
        return self._market_bills[key] + site.delivery_per_mwh * shape.mwh

    def trading_earnings_per_mw(self, contract: Contract, year: int) -> float:
        """What a contract's output, or its battery, earns in a year at market prices."""
        market, hours = self.markets[contract.market], self.hours(contract.market, year)
        if contract.is_storage:
            return float(hours.trading_earnings_per_mw[market.storage.index(contract.name)])
        return float(market.outputs[contract.name] @ hours.price_per_mwh)

    def listed_payment_per_mw(self, contract: Contract) -> float:
        """What a tranche pays its seller in its first year."""
        if contract.is_storage:
            return 12_000 * (contract.price_per_kw_month or 0.0)
        return (contract.price_per_mwh or 0.0) * float(self.markets[contract.market].outputs[contract.name].sum())


def hall_cost(site: Site, design: Design) -> float:
    return site.hall_cost_index * (design.cost_per_mw * design.hall_mw + design.cost_per_rack * positions_of(design))


def _power_market(case: Case, market: Market) -> PowerMarket:
    contracts = [contract for contract in case.contracts if contract.market == market.name]
    storage = [contract for contract in contracts if contract.is_storage]
    hours = MarketHours(
        hourly_values(case, "markets", market, "price_per_mwh"),
        1 - hourly_values(case, "markets", market, "clean_share"),
        tuple(Battery(contract.hours or 0.0, contract.round_trip_efficiency or 1.0) for contract in storage),
    )
    outputs = {c.name: hourly_values(case, "contracts", c, "output") for c in contracts if not c.is_storage}
    co2 = hourly_values(case, "markets", market, "co2_t_per_mwh")
    return PowerMarket(hours, market.mean_price_per_mwh, co2, outputs, [contract.name for contract in storage])
