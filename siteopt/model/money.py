"""Money: present values, and the caps on spending."""

import math

import pyomo.core as pyo

from siteopt.case.values import in_year
from siteopt.model.context import Context, total


def add_money(model: Context) -> None:
    problem, block, limits = model.problem, model.block, model.problem.case.limits
    capex = {period: total(model.capex[period.index]) for period in problem.periods}
    spent = total(p.discount * (capex[p] + total(model.opex[p.index])) for p in problem.periods)
    credit = problem.timeline.discount(problem.case.horizon.last + 1) * total(model.credit)
    block.npv_cost = pyo.Expression(expr=spent - credit)
    block.npv_revenue = pyo.Expression(expr=total(p.discount * total(model.revenue[p.index]) for p in problem.periods))
    block.compute = pyo.Expression(expr=total(model.compute))

    yearly = {p: cap for p in problem.periods if (cap := in_year(limits.capex_per_year, p.year, math.inf)) < math.inf}
    model.rules("capex_per_year", {p.index: capex[p] <= model.money(cap) for p, cap in yearly.items()})
    if limits.capex is not None:
        model.rules("capex", {0: total(capex.values()) <= model.money(limits.capex)})
    if limits.npv_cost is not None:
        model.rules("npv_cost_cap", {0: block.npv_cost <= model.money(limits.npv_cost)})
