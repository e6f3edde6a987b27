"""The cut loop: solves the linear relaxation, and adds cuts until it agrees with the hours."""

import math
from collections import defaultdict
from collections.abc import Iterable

from siteopt.dispatch.market import MarketHours
from siteopt.engineering.hours import Floats
from siteopt.model.context import MWH_PER_UNIT, Context
from siteopt.solver.clock import Clock
from siteopt.solver.highs import Lp, LpSolution
from siteopt.solver.matching import VIOLATION, CutRow, Matching
from siteopt.solver.program import Program, Rows, Variant

_IDLE_ROUNDS = 8
_MOST_ROUNDS = 1000


class Relaxation:
    def __init__(self, model: Context, program: Program, variant: Variant, clock: Clock) -> None:
        self._lp, self._clock, self._matching = Lp(program, variant, clock), clock, Matching(model, program)
        self._rows: list[CutRow] = []
        self._lasting: defaultdict[MarketHours, dict[bytes, Floats]] = defaultdict(dict)
        """By market, the cuts that held some final solution in place. Integer searches get only these."""

    @property
    def lasting_cut_count(self) -> int:
        return sum(map(len, self._lasting.values()))

    def lasting_cuts(self) -> Rows:
        slots = self._matching.slots
        return Rows.of((0, math.inf, slot.columns, cut) for slot in slots for cut in self._lasting[slot.hours].values())

    def solve(self, variant: Variant) -> LpSolution | None:
        """One solve with the cuts found so far. None if infeasible."""
        return self._lp.solve(variant)

    def with_margin(self, variant: Variant, x: Floats, share: float) -> Variant:
        """Gives up a share of each year's allowance at `x`, since cuts approach a target from outside."""
        margins = {year.allowance_row: share * (1 - year.target) * year.load_mwh(x) for year in self._matching.years}
        return variant.with_rows({row: (-math.inf, -mwh / MWH_PER_UNIT) for row, mwh in margins.items()})

    def refine(self, variant: Variant, tolerance: float, meet_targets: bool = False) -> LpSolution | None:
        """Add cuts until real schedules would change the objective by about `tolerance` at most.

        With `meet_targets`, go on until real schedules also meet every target in full.
        """
        for slot in self._matching.slots:
            slot.centre = None
        solution = self._lp.solve(variant)
        for _ in range(_MOST_ROUNDS if self._matching.slots else 0):
            if solution is None:
                self._keep(self._rows)
                break
            new_rows, gain = self._cuts_at_dual_prices(solution)
            if gain <= tolerance or not new_rows:
                needed = self._cuts_from_real_schedules(solution, tolerance, meet_targets)
                if not needed:
                    x = solution.x
                    self._keep(row for row in self._rows if row.coefficients @ x[row.slot.columns] <= VIOLATION)
                    break
                new_rows += needed
            before = solution.value
            self._replace_idle_rows(solution, new_rows)
            solution = self._lp.solve(variant)
            if solution is not None and solution.value <= before + 1e-12 * abs(before):
                # Dropping cuts while the objective stands still could cycle.
                for row in self._rows:
                    row.idle_rounds = 0
        return solution

    def _cuts_at_dual_prices(self, solution: LpSolution) -> tuple[list[CutRow], float]:
        on_earnings = {slot: solution.row_duals[slot.most_earned_row] for slot in self._matching.slots}
        for row, dual in zip(self._rows, solution.cut_duals, strict=True):
            on_earnings[row.slot] -= dual * row.coefficients[-1]
        new_rows, gain = [], 0.0
        for year in self._matching.years:
            on_unmatched = solution.row_duals[year.allowance_row]
            for slot in year.slots if on_unmatched > 1e-12 else ():
                self._clock.check()
                rows, slot_gain = self._matching.at_prices(slot, solution.x, on_unmatched, on_earnings[slot])
                new_rows += rows
                gain += slot_gain
        return new_rows, gain

    def _cuts_from_real_schedules(self, solution: LpSolution, tolerance: float, meet_targets: bool) -> list[CutRow]:
        new_rows, tolerance = [], tolerance / len(self._matching.years)
        for year in self._matching.years:
            self._clock.check()
            real, price = (
                self._matching.reality(year, solution.x, tolerance / 4),
                solution.row_duals[year.allowance_row],
            )
            error = real.missing_earnings + price * real.excess_unmatched
            if error > tolerance or (real.excess_unmatched and (meet_targets or not price)):
                new_rows += real.cuts
        return new_rows

    def _keep(self, rows: Iterable[CutRow]) -> None:
        for row in rows:
            self._lasting[row.slot.hours][row.coefficients.tobytes()] = row.coefficients

    def _replace_idle_rows(self, solution: LpSolution, new_rows: list[CutRow]) -> None:
        for row in self._rows:
            slack = row.coefficients @ solution.x[row.slot.columns] > VIOLATION
            row.idle_rounds = row.idle_rounds + 1 if slack else 0
        self._lp.drop_cuts([index for index, row in enumerate(self._rows) if row.idle_rounds > _IDLE_ROUNDS])
        self._lp.add_cuts(Rows.of((0, math.inf, row.slot.columns, row.coefficients) for row in new_rows))
        self._rows = [row for row in self._rows if row.idle_rounds <= _IDLE_ROUNDS] + new_rows
