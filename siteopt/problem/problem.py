"""A case resolved into what the model and the audit both start from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from siteopt.case.case import Case, hourly_values
from siteopt.case.consistency import rack_size, units_range
from siteopt.case.schema import Contract, Design, Market, Site, System, Workload
from siteopt.case.values import Series
from siteopt.dispatch.hourly_lp import Battery
from siteopt.dispatch.market import MarketHours
from siteopt.engineering.hours import HOURS_PER_YEAR, Floats
from siteopt.problem.periods import Timeline


@dataclass(frozen=True, eq=False)
class LoadShape:
    """Hourly MW for each MW of something. Loads of one shape are summed before they meet the hours."""

    values: Floats

    @cached_property
    def mwh(self) -> float:
        return float(self.values.sum())


FLAT = LoadShape(np.ones(HOURS_PER_YEAR))


@dataclass(frozen=True)
class Draw:
    """The grid load of one MW of IT power or of known load: `scale` x `shape`, and `peak` against MW caps."""

    shape: LoadShape
    scale: float
    peak: float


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
    co2_t_per_mwh: Floats
    outputs: dict[str, Floats]
    """Hourly output per MW of each clean contract."""
    storage: list[str]
    """The storage contracts, in the order of `hours.batteries`."""


class Problem:
    def __init__(self, case: Case) -> None:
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
        self.known_loads = {site.name: _known_load(case, site) for site in case.sites}

    def hall_draw(self, site: Site, design: Design) -> Draw:
        return Draw(FLAT, design.pue, design.peak_pue or design.pue)

    def units_range(self, workload: Workload, year: int) -> tuple[float, float]:
        """The least and the most units that a plan may serve."""
        least, most = units_range(workload, year)
        return least, least if self.case.objective == "min_cost" else most

    def trading_earnings_per_mw(self, contract: Contract) -> float:
        """What a contract's output, or its battery, earns in a year at market prices."""
        market = self.markets[contract.market]
        if contract.is_storage:
            return float(market.hours.trading_earnings_per_mw[market.storage.index(contract.name)])
        return float(market.outputs[contract.name] @ market.hours.price_per_mwh)

    def listed_payment_per_mw(self, contract: Contract) -> float:
        """What a tranche pays its seller in its first year."""
        if contract.is_storage:
            return 12_000 * (contract.price_per_kw_month or 0.0)
        return (contract.price_per_mwh or 0.0) * float(self.markets[contract.market].outputs[contract.name].sum())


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
    return PowerMarket(hours, co2, outputs, [contract.name for contract in storage])


def _known_load(case: Case, site: Site) -> Draw:
    if isinstance(site.load_shape, Series):
        return Draw(LoadShape(hourly_values(case, "sites", site, "load_shape")), 1.0, 1.0)
    return Draw(FLAT, site.load_shape, 1.0)
