"""What the constraint families share: the block they add to, and the sums that several of them feed."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from statistics import median_low
from typing import Any

import pyomo.core as pyo

from siteopt.case.schema import Site
from siteopt.case.values import all_values, in_year
from siteopt.engineering.hours import HOURS_PER_YEAR, Floats
from siteopt.model.useful_size import most_useful_mw
from siteopt.problem.loads import LoadShape
from siteopt.problem.periods import Period
from siteopt.problem.problem import Problem, Rack, hall_cost
from siteopt.problem.site_sets import SiteSet, site_sets

Expression = Any
Key = tuple[Any, ...]
MWH_PER_UNIT = 1000.0
"""The model counts energy in GWh, power in MW, and money in `Context.money_unit`."""


@dataclass(frozen=True, eq=False)
class MatchedMarket:
    """The variables that cuts tie together, for one market in a year with an hourly target."""

    market: str
    shapes: Floats
    """Hourly net load per MW of each load shape and each clean contract."""
    mw: list[Expression]
    """The MW of each of `shapes`, then of each battery."""
    load_count: int
    unmatched: Expression
    earnings: Expression
    most_earned: Expression
    """The constraint that storage earns no more than it would with no target."""


@dataclass(frozen=True, eq=False)
class MatchedYear:
    period: Period
    target: float
    markets: list[MatchedMarket]
    allowance: Expression
    """The constraint on unmatched energy over all markets."""


def _sums() -> defaultdict[Any, list[Expression]]:
    return defaultdict(list)


@dataclass
class Context:
    problem: Problem
    block: Any
    money_unit: float
    capex: defaultdict[int, list[Expression]] = field(default_factory=_sums)
    opex: defaultdict[int, list[Expression]] = field(default_factory=_sums)
    revenue: defaultdict[int, list[Expression]] = field(default_factory=_sums)
    credit: list[Expression] = field(default_factory=list)
    compute: list[Expression] = field(default_factory=list)
    halls: dict[tuple[str, str, int], Expression] = field(default_factory=dict)
    """Halls in service, by site, design and period."""
    racks: defaultdict[tuple[str, int], list[tuple[Rack, Expression]]] = field(default_factory=_sums)
    """Racks in service, by site and period."""
    facility_mw: dict[tuple[str, int], Expression] = field(default_factory=dict)
    """By site and period."""
    loads: defaultdict[tuple[str, LoadShape, int], list[Expression]] = field(default_factory=_sums)
    """MW of each load shape, by market and period."""
    service_units: dict[tuple[str, int], float] = field(default_factory=dict)
    """The units that 1 of a `service` variable stands for, by workload and period."""
    matched_years: list[MatchedYear] = field(default_factory=list)

    def money(self, amount: float) -> float:
        return amount / self.money_unit

    def buy(self, period: Period, cost: float, count: Expression, in_service: int, life_years: int) -> None:
        self.capex[period.index].append(self.money(cost) * count)
        self.credit.append(self.money(cost * self.problem.timeline.credited_share(in_service, life_years)) * count)

    def variables(self, name: str, bounds: Mapping[Any, tuple[float, float]], whole: bool = False) -> Any:
        domain = pyo.Integers if whole else pyo.Reals
        self.block.add_component(name, pyo.Var(list(bounds), domain=domain, bounds=dict(bounds)))
        return self.block.component(name)

    def rules(self, name: str, relations: Mapping[Any, Expression]) -> Any:
        """Add a family of constraints. One between plain numbers is kept only if it fails."""
        never = self.block.zero >= 1
        kept = {key: never if rule is False else rule for key, rule in relations.items() if rule is not True}
        self.block.add_component(name, pyo.Constraint(list(kept), rule=kept))
        return self.block.component(name)

    def headroom_mw(self, site: Site, period: Period) -> float:
        """The most facility MW that racks at a site could draw."""
        cap_mw = min(each.most_mw(period.year) for each in self.site_sets if site.name in each.sites)
        free_mw = min(cap_mw, in_year(site.grid_mw, period.year)) - in_year(site.load_mw, period.year)
        return max(0.0, min(free_mw, self.useful_mw))

    @cached_property
    def site_sets(self) -> list[SiteSet]:
        return site_sets(self.problem.case)

    @cached_property
    def useful_mw(self) -> float:
        return most_useful_mw(self.problem)


def total(terms: Iterable[Expression]) -> Expression:
    return pyo.quicksum(terms)


def money_unit(problem: Problem) -> float:
    """A power of ten that makes the case's large payments some hundreds, since HiGHS's tolerances are absolute."""
    case, sites = problem.case, problem.case.sites
    prices = [abs(problem.markets[s.market].hours.price_per_mwh).mean() + abs(s.delivery_per_mwh) for s in sites]
    sizes_mw = [design.hall_mw for design in case.designs] + [mw for site in sites for mw in all_values(site.load_mw)]
    work = [(problem.workloads[name], each) for (name, _), each in problem.work.items() if each.most]
    kinds_of_payment = [
        [site.open_cost for site in sites],
        [site.fixed_cost_per_year for site in sites],
        [hall_cost(site, design) for site in sites for design in case.designs],
        [10 * rack.price for rack in problem.racks.values()],
        [float(price) * HOURS_PER_YEAR * max(sizes_mw, default=0.0) for price in prices],
        [problem.listed_payment_per_mw(contract) for contract in case.contracts],
        [abs(cost) * (each.least or 1) for w, each in work for cost in (w.cost_per_unit_year or {}).values()],
        [each.revenue_per_unit * (each.least or 1) for _, each in work],
    ]
    # Medians, because people rule an option out by giving it an enormous price.
    typical = max(1.0, *(median_low(payments) for payments in kinds_of_payment if payments))
    return float(10 ** (math.floor(math.log10(typical)) - 2))
