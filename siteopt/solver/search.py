"""The search for a plan and for the bound that proves it. Only the clock can make two runs differ."""

import math
from collections.abc import Callable
from contextlib import suppress

from siteopt.engineering.hours import Floats
from siteopt.solver.clock import OutOfTime
from siteopt.solver.dive import dive
from siteopt.solver.finish import finish
from siteopt.solver.highs import MipResult
from siteopt.solver.improve import GROUP_SITES, improvements
from siteopt.solver.workspace import Candidate, Goal, Workspace

AGREEMENT = 1e-9
"""A value and a bound this close are the same number."""


class Search:
    def __init__(
        self, space: Workspace, goal: Goal, gap: float, report: Callable[["Search"], None], start: Candidate | None = None
    ) -> None:
        self.space, self.goal, self.gap, self._report = space, goal, gap, report
        self.best = start
        self.bound = -math.inf
        """On the goal's score, for the whole case. Infinite if the case is infeasible."""
        self.phase = ""
        self.out_of_time = False
        self._draft: Floats | None = None
        """The best draft that has not been finished yet."""
        self._rounding_loss = 0.0

    @property
    def score(self) -> float:
        return self.goal.score(self.best.audit) if self.best else math.inf

    @property
    def proven(self) -> bool:
        return self.best is not None and self._within_gap(self.score, self.bound, self.best.x)

    def run(self) -> None:
        try:
            self._search()
        except OutOfTime:
            if self._draft is not None and self.goal.variant.objective.at(self._draft) < self.score:
                with suppress(OutOfTime):
                    self._finish(self._draft)
            self.out_of_time = not self.proven

    def _search(self) -> None:
        space, variant = self.space, self.goal.variant
        self._enter("bounding")
        relaxed = space.relaxation.solve(variant)
        if relaxed is not None:
            self.bound = relaxed.value
            relaxed = space.relaxation.refine(variant, space.size(self.goal, relaxed.x) * min(self.gap / 20, 1e-4))
        if relaxed is None:
            self.bound = self.score
            return
        self.bound = relaxed.value
        if self.proven:
            return
        self._enter("first plan")
        draft = dive(space, variant, relaxed.x)
        if draft is not None and variant.objective.at(draft) < self.score:
            self._finish(draft)
        if self.best and len(space.problem.sites) > GROUP_SITES:
            self._improve(self.best.x, relaxed.x)
        self._prove()

    def _improve(self, draft: Floats, relaxed: Floats) -> None:
        objective = self.goal.variant.objective
        for seed in range(100):
            if self.proven:
                return
            self._enter("improving")
            before = objective.at(draft)
            for self._draft in improvements(self.space, self.goal, draft, relaxed, self.gap, seed):
                draft = self._draft
                if self._within_gap(objective.at(draft) + self._rounding_loss, self.bound, draft):
                    break
            if self._draft is not None:
                self._finish(draft)
            if before - objective.at(draft) < (before - self.bound) / 20:
                return

    def _prove(self) -> None:
        """Branch and bound on the whole case. Racks and tranches stay fractional while that can still prove the gap."""
        space, layout = self.space, self.space.layout
        whole, gap, presolve = layout.structure, self.gap, "choose"
        while not self.proven:
            self._enter("proving" if self.best else "first plan")
            size = space.size(self.goal, self.best.x) if self.best else 0.0
            if size and self._rounding_loss > size * self.gap / 2:
                whole = layout.integers
            room = gap - (self._rounding_loss / size if size and whole is layout.structure else 0.0)
            cuts_before, bound_before = space.relaxation.lasting_cut_count, self.bound
            found = space.mip(
                self.goal.variant,
                whole,
                start=self.best.x if self.best else None,
                enough=self._watch,
                mip_rel_gap=max(0.0, 0.98 * room),
                mip_abs_gap=max(0.0, 0.98 * room) * (space.npv_cost.at(self.best.x) if self.best and self.goal.kind == "max_profit" else 0.0),
                presolve=presolve,
            )
            if found.bound == math.inf and presolve != "off":
                presolve, self.bound = "off", bound_before
                continue
            self.bound = max(self.bound, min(found.bound, self.score))
            if found.x is not None and found.value < self.score - AGREEMENT * size:
                self._draft = found.x
                space.clock.check()
                self._finish(found.x)
            if self.proven or found.bound == math.inf:
                return
            space.clock.check()
            if space.relaxation.lasting_cut_count > cuts_before and found.x is not None:
                continue
            if whole is layout.structure and (self.best is None or gap < self.gap or not gap):
                whole, gap = layout.integers, self.gap
            elif gap:
                gap = gap / 2 if gap > self.gap / 8 else 0.0
            else:
                return

    def _watch(self, running: MipResult) -> bool:
        if running.bound > self.bound:
            self.bound = min(running.bound, self.score)
            self._report(self)
        return self.proven

    def _finish(self, draft: Floats) -> None:
        clock = self.space.clock
        started = clock.elapsed_seconds
        self._enter("finishing a plan" if self.best else "first plan")
        self._draft = None
        with clock.using_reserve():
            candidate = finish(self.space, self.goal, draft, self.gap)
        clock.reserve_seconds = min(1.3 * (clock.elapsed_seconds - started), (clock.deadline - clock.started) / 4)
        if candidate:
            score = self.goal.score(candidate.audit)
            self._rounding_loss = max(0.0, score - self.goal.variant.objective.at(draft))
            if score < self.score:
                self.best = candidate
        self._report(self)

    def _within_gap(self, score: float, bound: float, x: Floats) -> bool:
        size = abs(score)
        if self.goal.kind == "max_profit":
            size = max(size, self.space.npv_cost.at(x))
        return score - bound <= max(self.gap * (1 - 1e-4), AGREEMENT) * size + 1e-9

    def _enter(self, phase: str) -> None:
        self.phase = phase
        self._report(self)
