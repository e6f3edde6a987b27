"""How large a site could usefully grow. It tames a `grid_mw` of 1e9, written to mean "no limit"."""

import math
from collections import defaultdict

from siteopt.case.values import all_values
from siteopt.problem.problem import Problem, Rack


def most_useful_mw(problem: Problem) -> float:
    """Some best plan has no more facility MW of racks than this at any site."""
    peak = max((hall.draw.peak for hall in problem.halls.values()), default=1.0)
    capex = problem.case.limits.capex
    most_mw = [
        rack.it_mw * capex / rack.price if rack.price and capex is not None else math.inf
        for rack in problem.racks.values()
    ]
    by_money = max(most_mw, default=0.0)
    if _idle_racks_could_pay(problem):
        return peak * by_money
    by_demand = len(problem.periods) * sum(
        rack.it_mw * (_busy_racks(problem, rack) + 1) for rack in problem.racks.values()
    )
    return peak * min(by_money, by_demand)


def _busy_racks(problem: Problem, rack: Rack) -> float:
    """The most of these racks that all the work of any one period could fill at one site."""
    gpus: defaultdict[int, float] = defaultdict(float)
    for (_, year), work in problem.work.items():
        if rate := work.rates.get(rack.system.name):
            gpus[year] += work.most / rate + work.replica_gpus(rack.system.name)
    return max(gpus.values(), default=0.0) / rack.gpus


def _idle_racks_could_pay(problem: Problem) -> bool:
    """Load earns money at a negative price, raises the hourly score in clean hours, and lowers other sites' shares."""
    limits = problem.case.limits
    bills = (
        problem.energy_bill_per_mw(problem.sites[site], hall.draw.shape, period.year)
        for (site, _), hall in problem.halls.items()
        for period in problem.periods
    )
    return any(all_values(limits.min_hourly_clean)) or bool(limits.max_site_share) or any(bill < 0 for bill in bills)
