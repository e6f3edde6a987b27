"""One problem, compiled: what every step of the search works on."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyomo.core as pyo

from siteopt.case.schema import ObjectiveKind
from siteopt.case.values import in_year
from siteopt.engineering.hours import Floats
from siteopt.model.build import build_model
from siteopt.model.context import MWH_PER_UNIT, Context, Expression, total
from siteopt.plan.proof import TWO_STAGES
from siteopt.plan.schema import Audit
from siteopt.problem.problem import Problem
from siteopt.solver.clock import Clock
from siteopt.solver.highs import MipResult, solve_mip
from siteopt.solver.layout import Layout
from siteopt.solver.program import Indices, Program, Variant
from siteopt.solver.relaxation import Relaxation

_NO_LIMIT = 1e30


@dataclass(frozen=True, eq=False)
class Goal:
    """What a search minimizes: the objective's value over `unit`, which is negative where more is better."""

    kind: ObjectiveKind
    unit: float
    variant: Variant

    def score(self, audit: Audit) -> float:
        return ((audit.npv_cost if self.kind == "min_cost" else audit.objective.value) or 0.0) / self.unit


@dataclass(frozen=True, eq=False)
class Candidate:
    """A plan that has passed the audit."""

    x: Floats
    audit: Audit


class Workspace:
    def __init__(self, problem: Problem, clock: Clock) -> None:
        self.problem, self.clock = problem, clock
        self.model = model = build_model(problem, clock.check)
        block, kind, self.money_unit = model.block, problem.case.objective, model.money_unit
        merit, merit_unit = _merit(model)
        block.least_merit = pyo.Constraint(expr=merit + block.zero >= -_NO_LIMIT)
        self.program = program = Program(block, clock)
        self.layout = Layout(model, program)
        # A yes-or-no column that is off by the solver's tolerance must not let a large quantity through.
        switches = np.concatenate([self.layout.choices, self.layout.sites, self.layout.tranches])
        leverage = np.abs(program.rows.values[np.isin(program.rows.columns, switches)]).max(initial=1.0)
        self._integrality = float(np.clip(1e-3 / leverage, 1e-10, 1e-6))
        self.npv_cost = program.linear(block.npv_cost)
        self._merit, self._merit_row = program.linear(merit), program.row(block.least_merit)
        objective, unit = self.npv_cost, self.money_unit
        if kind == "max_profit":
            objective, unit = program.linear(block.npv_cost - block.npv_revenue), -self.money_unit
        elif kind in TWO_STAGES:
            objective, unit = self._merit.scaled(-1), -merit_unit
        self.goal = Goal(kind, unit, Variant(objective, program.lower, program.upper))
        self.relaxation = Relaxation(model, program, self.goal.variant, self.npv_cost, clock)

    def cheapest(self, variant: Variant, x: Floats) -> Variant:
        """The variant that seeks the least cost for as much compute, or as little CO2, as `x` has."""
        floor = {self._merit_row: (self._merit.at(x) - self._merit.constant, math.inf)}
        return replace(variant, objective=self.npv_cost).with_rows(floor)

    def size(self, goal: Goal, x: Floats) -> float:
        """What a gap is a share of, at `x`."""
        value = abs(goal.variant.objective.at(x))
        return max(value, self.npv_cost.at(x)) if goal.kind == "max_profit" else value

    def mip(self, variant: Variant, whole: Indices, **options: Any) -> MipResult:
        options["mip_feasibility_tolerance"] = self._integrality
        return solve_mip(self.program, variant, self.relaxation.lasting_cuts(), whole, self.clock, **options)


def _merit(model: Context) -> tuple[Expression, float]:
    """Compute, or CO2 negated, at about the size that money has; and the value of 1 of it."""
    problem = model.problem
    if problem.case.objective == "min_carbon":
        most_mw = max(
            model.headroom_mw(s, p) + in_year(s.load_mw, p.date)
            for s in problem.sites.values()
            for p in problem.periods
        )
        unit = min(1.0, max(most_mw, 0.1) / 100)
        return -total(model.co2) / unit, -unit * MWH_PER_UNIT
    weighted = (problem.work[when].weight * units for when, units in model.service_units.items())
    unit = max(weighted, default=0.0) / 100 or 1.0
    return model.block.compute / unit, unit
