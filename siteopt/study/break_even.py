"""The highest price at which a plan would sign a contract, with its buildings and racks held."""

import math
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from siteopt.case.power_schema import Contract
from siteopt.problem.commitments import tranche_flows
from siteopt.problem.offers import Tranche
from siteopt.solver.clock import OutOfTime
from siteopt.solver.program import Linear
from siteopt.solver.resigning import resign, with_buildings_held
from siteopt.solver.workspace import Candidate, Workspace

_SMALL = 0.01
"""A small tranche, as a share of the portfolio's mean load."""
_PRICE_TOLERANCE = 0.05
_MOST_STEPS = 8


class BreakEvens:
    def __init__(self, space: Workspace, plan: Candidate) -> None:
        self._space, self._plan, self._held = space, plan, with_buildings_held(space, plan.x)

    def of(self, contract: Contract, capture_price: float) -> dict[str, Any]:
        try:
            return self._search(contract, capture_price)
        except OutOfTime:
            return {"note": "time ran out before its break-even price was found"}

    @cached_property
    def _mean_load_mw(self) -> float:
        steps = self._plan.audit.quarters or self._plan.audit.years
        return max(row.energy_mwh for row in steps) / (8760 * self._space.problem.timeline.step_years)

    def _search(self, contract: Contract, capture_price: float) -> dict[str, Any]:
        """At any lower price, what signing gains over the quantity signed is how much more could be paid for it."""
        space, offer = self._space, self._space.problem.offers["contracts"][contract.name]
        new = [
            (tranche, mw)
            for tranche, mw in space.model.tranches["contracts"]
            if tranche.offer is offer and tranche.is_new
        ]
        columns, per_price = space.program.columns(mw for _, mw in new), np.array([self._per_price(t) for t, _ in new])
        if not (contract.max_mw and per_price.any()):
            return {"note": "it has nothing to sell"}
        if space.problem.least_pinned("contracts", contract=contract.name):
            return {"note": "it is pinned"}
        small_mw = min(contract.max_mw, max(offer.least, _SMALL * self._mean_load_mw) or contract.max_mw)
        tolerance = _PRICE_TOLERANCE * small_mw * per_price.max() / 4
        if (without := resign(space, self._held.within(columns, upper=0.0), tolerance)) is None:
            return {"note": "no plan meets the targets without it"}
        listed = contract.price_per_kw_month if contract.is_storage else contract.price_per_mwh
        low = min(capture_price, listed or 0.0)
        for start in (low - 1 - abs(low) / 10, low - 1000 - 10 * abs(low)):
            price = start
            # A small tranche is worth the most, unless it must be large to replace another.
            for most_mw in (small_mw, math.inf):
                for _ in range(_MOST_STEPS):
                    coefficients = self._held.objective.coefficients.copy()
                    coefficients[columns] += (price - (listed or 0.0)) * per_price
                    priced = replace(self._held, objective=Linear(coefficients, self._held.objective.constant))
                    found = resign(space, priced.within(columns, upper=most_mw), tolerance)
                    if (
                        found is None
                        or without.value - found.value <= 2 * tolerance
                        or per_price @ found.x[columns] <= 0
                    ):
                        break
                    price += (without.value - found.value) / float(per_price @ found.x[columns])
                    if most_mw == small_mw and np.count_nonzero(per_price) == 1:
                        break
            if price > start:
                return {"break_even_price": price}
        return {"note": "the plan has no room for it at any price"}

    def _per_price(self, tranche: Tranche) -> float:
        """What one MW of a tranche adds to the objective for each unit of its price."""
        problem = self._space.problem
        at_one, at_none = (
            problem.accounts.present_value(
                tranche_flows(problem, replace(tranche, offer=replace(tranche.offer, price=price)))
            )
            for price in (1.0, 0.0)
        )
        return (at_one - at_none) / self._space.money_unit
