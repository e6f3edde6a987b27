"""The best use of a given fleet, for a plan that does not say which GPUs serve what."""

import math
from collections import defaultdict
from typing import Any

import highspy

from siteopt.case.consistency import units_per_gpu
from siteopt.case.values import in_year
from siteopt.plan.decisions import Assignment
from siteopt.plan.work import GpuPools
from siteopt.problem.problem import Problem


def best_service(problem: Problem, pools: GpuPools, npv_cost_so_far: float) -> list[Assignment]:
    """Meets as much demand as can be met, then keeps to `limits.npv_cost`, then follows the case's objective."""
    highs = highspy.Highs()
    highs.silent()
    highs.setOptionValue("mip_rel_gap", 1e-9)
    highs.setOptionValue("mip_abs_gap", 0.0)
    # Each variable is the share of one pool of GPUs that a workload takes.
    shares: dict[tuple[str, str, str, int], Any] = {}
    by_pool = defaultdict(list)
    shortfall, cost, revenue, compute = (highs.expr() for _ in range(4))
    for workload in problem.workloads.values():
        for period in problem.periods:
            least, most = problem.units_range(workload, period.year)
            served, clusters = highs.expr(), highs.expr()
            for (site, system, year), gpus in pools.items():
                units = gpus * units_per_gpu(workload, problem.systems[system])
                if year != period.year or not units or not most or site not in (workload.sites or [site]):
                    continue
                share = shares[workload.name, site, system, year] = highs.addVariable(0, min(1, most / units))
                by_pool[site, system, year].append(share)
                served += units / (least or 1) * share
                cost += period.discount * (workload.cost_per_unit_year or {}).get(site, 0.0) * units * share
                revenue += period.discount * in_year(workload.revenue_per_unit_year, year) * units * share
                compute += workload.weight * units * share
                if workload.single_cluster:
                    chosen = highs.addBinary()
                    highs.addConstr(share <= min(1, most / units) * chosen)
                    clusters += chosen
            missing = highs.addVariable(0, 1 if least else 0)
            shortfall += missing
            highs.addConstr((1 if least else 0) <= served + missing <= most / (least or 1))
            if clusters.idxs:
                highs.addConstr(clusters <= 1)
    if not shares:
        return []
    for taken in by_pool.values():
        highs.addConstr(highs.qsum(taken) <= 1)
    goals = [shortfall]
    if (cap := problem.case.limits.npv_cost) is not None:
        unit, excess = max([1.0, *map(abs, cost.vals)]), highs.addVariable(0, math.inf)
        highs.addConstr(_trimmed(cost * (1 / unit)) - excess <= (cap - npv_cost_so_far) / unit)
        goals.append(highs.expr(excess))
    goals += {"min_cost": [cost], "max_profit": [cost - revenue], "max_compute": [-compute, cost]}[
        problem.case.objective
    ]
    values = _minimize_in_turn(highs, goals)
    return [
        Assignment(workload=workload, site=site, system=system, year=year, gpus=share * pools[site, system, year])
        for (workload, site, system, year), variable in shares.items()
        if (share := values[variable.index]) > 1e-9 * highs.getCol(variable.index)[3]
    ]


def _trimmed(expression: Any) -> Any:
    """Without the coefficients that HiGHS would drop with a warning."""
    trimmed = expression.simplify()
    kept = [(index, value) for index, value in zip(trimmed.idxs, trimmed.vals, strict=True) if abs(value) > 1e-8]
    trimmed.idxs, trimmed.vals = [index for index, _ in kept], [value for _, value in kept]
    return trimmed


def _minimize_in_turn(highs: highspy.Highs, goals: list[Any]) -> list[float]:
    values: list[float] = []
    for goal in goals:
        if not (size := max(map(abs, goal.simplify().vals), default=0.0)):
            continue
        scaled = _trimmed(goal * (100 / size))
        highs.minimize(scaled)
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            break
        values = highs.getSolution().col_value
        highs.addConstr(scaled <= highs.getObjectiveValue() + 1e-9)
    if not values:
        raise RuntimeError(f"the search for a service ended as {highs.getModelStatus()}")
    return values
