"""Finds the cuts that a solution of the relaxation breaks."""

import math
from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from siteopt.dispatch.cuts import cut_from
from siteopt.dispatch.market import LEAST_UNMATCHED, Dispatch, MarketHours, Weights
from siteopt.dispatch.portfolio import Position, dispatch_portfolio
from siteopt.engineering.hours import Floats
from siteopt.model.context import MWH_PER_UNIT, Context, MatchedYear
from siteopt.solver.program import Indices, Program

VIOLATION = 2e-7
"""A cut broken by less is within the LP's own tolerance."""
_DESPERATE = 30
"""A price on unmatched energy this many times the market's."""


@dataclass(eq=False)
class Slot:
    """One market in one period. Its columns are MW of shapes and batteries, then unmatched energy, then earnings."""

    hours: MarketHours
    shapes: Floats
    load_mwh_per_mw: Floats
    columns: Indices
    most_earned_row: int
    centre: Floats | None = None
    """A running mean of recent solutions. Cuts taken there stop the LP from zigzagging."""

    def position(self, point: Floats) -> Position:
        mw = np.maximum(point[:-2], 0)
        return Position(self.hours, mw[: len(self.shapes)] @ self.shapes, mw[len(self.shapes) :])


@dataclass(eq=False)
class CutRow:
    """`coefficients` @ x[slot.columns] >= 0."""

    slot: Slot
    coefficients: Floats
    idle_rounds: int = 0


@dataclass(frozen=True, eq=False)
class TargetYear:
    slots: list[Slot]
    target: float
    allowance_row: int

    def load_mwh(self, x: Floats) -> float:
        return sum(float(x[slot.columns[: len(slot.load_mwh_per_mw)]] @ slot.load_mwh_per_mw) for slot in self.slots)


@dataclass(frozen=True)
class Reality:
    """How real schedules fall short of a solution in one year, in the model's units."""

    excess_unmatched: float
    missing_earnings: float
    cuts: list[CutRow]


class Matching:
    def __init__(self, model: Context, program: Program) -> None:
        self._money_unit = model.money_unit
        self.years = [_target_year(model, program, year) for year in model.matched_years]
        self.slots = [slot for year in self.years for slot in year.slots]
        self._pool: defaultdict[MarketHours, list[Floats]] = defaultdict(list)
        """Every cut found, by market: one year's cut holds in all with the same prices."""

    def at_prices(self, slot: Slot, x: Floats, on_unmatched: float, on_earnings: float) -> tuple[list[CutRow], float]:
        """Cuts from a dispatch at the LP's own prices, and what they could add to its value."""
        weights = LEAST_UNMATCHED
        if on_earnings and slot.hours.batteries:
            weights = Weights(1.0, on_unmatched / on_earnings * self._money_unit / MWH_PER_UNIT)
        point = x[slot.columns]
        slot.centre = point if slot.centre is None else (slot.centre + point) / 2
        cuts = [self._cut_at(slot, point, weights)]
        if slot.centre is not point:
            cuts.append(self._cut_at(slot, slot.centre, weights))
        if weights.unmatched > _DESPERATE * (1 + np.abs(slot.hours.price_per_mwh).mean()):
            # The LP is paying with earnings for a target that may be out of reach. Only this cut can tell it so.
            cuts.append(self._cut_at(slot, point, LEAST_UNMATCHED))
        gain = on_unmatched * max(0.0, -float(cuts[0] @ point)) / cuts[0][-2]
        pool = np.array(self._pool[slot.hours])
        return _broken(slot, point, [*cuts, pool[np.argmin(pool @ point)]]), gain

    def reality(self, year: TargetYear, x: Floats, tolerance: float) -> Reality:
        """Dispatch the whole portfolio as the audit will."""
        load_mwh = year.load_mwh(x)
        allowed_mwh = (1 - year.target) * load_mwh if load_mwh > 1e-6 else math.inf
        positions = [slot.position(x[slot.columns]) for slot in year.slots]
        real = dispatch_portfolio(positions, allowed_mwh, tolerance * self._money_unit)
        rows = []
        for index, slot in enumerate(year.slots):
            rows += _broken(slot, x[slot.columns], [self._pooled(slot, trial[index]) for trial in real.trials])
        excess = max(0.0, real.unmatched_mwh - allowed_mwh - 1e-9 * load_mwh) / MWH_PER_UNIT
        missing = sum(float(x[slot.columns[-1]]) for slot in year.slots) - real.earnings / self._money_unit
        return Reality(excess, max(0.0, missing), rows)

    def _cut_at(self, slot: Slot, point: Floats, weights: Weights) -> Floats:
        held = slot.position(point)
        return self._pooled(slot, slot.hours.dispatch(held.net_load_mw, held.storage_mw, weights))

    def _pooled(self, slot: Slot, dispatch: Dispatch) -> Floats:
        cut = cut_from(slot.hours, slot.shapes, dispatch)
        on_unmatched = cut.weights.unmatched * MWH_PER_UNIT
        on_earnings = cut.weights.earnings * self._money_unit if slot.hours.batteries else 0.0
        coefficients = np.append(-cut.slopes, [on_unmatched, -on_earnings]) / (max(on_unmatched, on_earnings) or 1)
        self._pool[slot.hours].append(coefficients)
        return coefficients


def _broken(slot: Slot, point: Floats, cuts: list[Floats]) -> list[CutRow]:
    distinct = {cut.tobytes(): cut for cut in cuts}
    return [CutRow(slot, cut) for cut in distinct.values() if cut @ point < -VIOLATION]


def _target_year(model: Context, program: Program, year: MatchedYear) -> TargetYear:
    slots = [
        Slot(
            model.problem.markets.hours(matched.market, matched.period),
            matched.shapes,
            matched.shapes[: matched.load_count].sum(axis=1),
            program.columns([*matched.mw, matched.unmatched, matched.earnings]),
            program.row(matched.most_earned),
        )
        for matched in year.markets
    ]
    return TargetYear(slots, year.target, program.row(year.allowance))
