"""How large a site could usefully grow. It tames a `grid_mw` of 1e9, written to mean "no limit"."""

import math
from collections import defaultdict

from siteopt.case.values import all_values
from siteopt.problem.assets import asset_flows, tax_terms
from siteopt.problem.hardware import Rack, early_exits, new_rack
from siteopt.problem.problem import Problem


def most_useful_mw(problem: Problem) -> float:
    """Some best plan has no more facility MW of racks than this at any site."""
    peak = max((hall.draw.peak for hall in problem.halls.values()), default=1.0)
    capex, racks = problem.case.limits.capex, problem.racks.values()
    prices = {rack: min(rack.price(period.date) for period in problem.periods) for rack in racks}
    most_mw = [
        rack.it_mw * capex / price if price and capex is not None else math.inf for rack, price in prices.items()
    ]
    by_money, held_mw = max(most_mw, default=0.0), sum(h.count * h.rack.it_mw for h in problem.held.racks.values())
    if _idle_racks_could_pay(problem):
        return peak * (held_mw + by_money)
    by_demand = len(problem.periods) * sum(rack.it_mw * (_busy_racks(problem, rack) + 1) for rack in racks)
    pinned = sum(math.ceil(pin.least) for pin in problem.pins if pin.table in ("racks", "retirements"))
    return peak * (held_mw + min(by_money, by_demand + pinned * max((rack.it_mw for rack in racks), default=0.0)))


def _busy_racks(problem: Problem, rack: Rack) -> float:
    """The most of these racks that all the work of any one period could fill at one site."""
    gpus: defaultdict[int, float] = defaultdict(float)
    for (_, p), work in problem.work.items():
        if rate := work.rates.get(rack.system.name):
            gpus[p] += work.most / rate + work.replica_gpus(rack.system.name)
    return max(gpus.values(), default=0.0) / rack.gpus


def _idle_racks_could_pay(problem: Problem) -> bool:
    """Load earns money at a negative price, raises the hourly score in clean hours, and lowers other sites' shares."""
    limits = problem.case.limits
    bills = (
        problem.markets.energy_bill_per_mw(problem.sites[site], hall.draw.shape, period)
        for (site, _), hall in problem.halls.items()
        for period in problem.periods
    )
    spreads_load = any(all_values(limits.min_hourly_clean)) or bool(limits.max_site_share)
    return spreads_load or any(bill < 0 for bill in bills) or _owning_could_pay(problem)


def _owning_could_pay(problem: Problem) -> bool:
    """Incentives and resale together can exceed the price."""
    subsidized = {tax_terms(site): site for site in problem.sites.values() if any(all_values(site.incentive_share))}
    new = (
        new_rack(problem.accounts, site, rack, period.index)
        for site in subsidized.values()
        for rack in problem.racks.values()
        for period in problem.periods
        if rack.system.resale
    )
    lots = (each for kept in new for each in (kept, *map(kept.retired_in, early_exits(problem.timeline, kept))))
    return any(problem.accounts.present_value(asset_flows(problem.accounts, each)) < 0 for each in lots)
