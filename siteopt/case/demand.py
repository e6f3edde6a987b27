"""A workload's demand in a year, with its growth."""

import math

from siteopt.case.compute_schema import Workload
from siteopt.case.values import in_year
from siteopt.engineering.hours import HOURS_PER_YEAR


def units_range(workload: Workload, year: int, first_year: int) -> tuple[float, float]:
    """The least and the most units that may be served, where the objective leaves a choice."""
    if workload.kind == "training":
        if not training_tokens(workload, year, first_year):
            return 0.0, 0.0
        runs = 1.0 if workload.demand is None else in_year(workload.demand, year)
        return runs, max(runs, in_year(workload.max_demand, year))
    demand = _grown(workload, workload.demand, year, first_year)
    if workload.max_demand is None:
        return demand, math.inf if workload.demand is None else demand
    return demand, max(demand, _grown(workload, workload.max_demand, year, first_year))


def training_tokens(workload: Workload, year: int, first_year: int) -> float:
    return _grown(workload, workload.tokens, year, first_year)


def efficiency(workload: Workload, year: int, first_year: int) -> float:
    return float((1 + workload.efficiency_gain_per_year) ** (year - first_year))


def revenue_per_unit_year(workload: Workload, year: int) -> float:
    tokens_per_unit = 1.0 if workload.demand_in == "tokens" else workload.output_tokens or 0.0
    millions_a_year = tokens_per_unit * HOURS_PER_YEAR * 3600 / 1e6
    return in_year(workload.revenue_per_unit_year, year) + millions_a_year * in_year(
        workload.revenue_per_million_tokens, year
    )


def _grown(workload: Workload, yearly: float | dict[int, float] | None, year: int, first_year: int) -> float:
    last_given = max(yearly) if isinstance(yearly, dict) else first_year
    return float(in_year(yearly, year) * (1 + workload.growth_per_year) ** max(0, year - last_given))
