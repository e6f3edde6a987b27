"""The search for a plan and for the bound that proves it. Only the clock can make two runs differ."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain, count
from typing import cast

from siteopt.engineering.hours import Floats
from siteopt.plan.proof import AGREEMENT, TWO_STAGES
from siteopt.plan.schema import Audit, Figures
from siteopt.problem.problem import Problem
from siteopt.solver.clock import Clock, OutOfTime
from siteopt.solver.dive import first_draft
from siteopt.solver.finish import finish
from siteopt.solver.highs import MipResult
from siteopt.solver.improve import GROUP_SITES, improvements
from siteopt.solver.program import Indices
from siteopt.solver.start import drafts_like
from siteopt.solver.workspace import Candidate, Goal, Workspace

_LOOSE_GAP = 0.2
_MANY_RACK_COLUMNS = 2000
"""Beyond this, a search for the best rounding of racks takes longer than finding a better draft."""


class Search:
    def __init__(
        self,
        space: Workspace,
        goal: Goal,
        gap: float,
        report: Callable[["Search"], None],
        start: Candidate | None = None,
        starts: Sequence[Figures] = (),
        improve: bool = True,
        prove: bool = True,
    ) -> None:
        """`starts` are plans of this case or of one like it. Without `prove`, it ends when its plan stops improving."""
        self._starts, self._may_improve, self._must_prove = starts, improve, prove
        self.space, self.goal, self.gap, self._report = space, goal, gap, report
        self.best = start
        self.bound = -math.inf
        """On the goal's score, for the whole case. Infinite if the case is infeasible."""
        self.phase = ""
        self.out_of_time = False
        self._draft: Floats | None = None
        """The best draft that has not been finished yet."""

    @property
    def score(self) -> float:
        return self.goal.score(self.best.audit) if self.best else math.inf

    @property
    def least_score(self) -> float:
        """The bound, in the objective's own unit."""
        return min(self.bound, self.score) * abs(self.goal.unit)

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
            self.bound = max(self.bound, relaxed.value)
            relaxed = space.relaxation.refine(variant, space.size(self.goal, relaxed.x) * min(self.gap / 50, 1e-3))
        if relaxed is None:
            self.bound = self.score
            return
        self.bound = max(self.bound, relaxed.value)
        if self.proven:
            return
        self._enter("first plan")
        warm = (draft for plan in self._starts for draft in drafts_like(space, variant, plan, relaxed.x))
        for draft in chain(warm, (first_draft(space, variant, x) for x in [relaxed.x])):
            if draft is not None and variant.objective.at(draft) < self.score:
                self._finish(draft)
            if self.proven:
                return
        if self.best and self._may_improve and (len(space.problem.sites) > GROUP_SITES or not self._must_prove):
            self._improve(self.best.x, relaxed.x)
        if self._must_prove or not self.best:
            self._prove()

    def _improve(self, draft: Floats, relaxed: Floats) -> None:
        objective, hurry = self.goal.variant.objective, len(self.space.layout.racks) > _MANY_RACK_COLUMNS
        for seed in count():
            if self.proven:
                return
            self._enter("improving")
            before = objective.at(draft)
            for better in improvements(self.space, self.goal, draft, relaxed, self.gap, seed):
                self._draft = draft = better
                if self._within_gap(objective.at(draft), self.bound, draft):
                    self._finish(draft, hurry)
                    if self.proven:
                        return
            if self._draft is not None:
                self._finish(draft, hurry)
            if before - objective.at(draft) <= max(0.0, before - self.bound) / 20:
                return

    def _prove(self) -> None:
        """Branch and bound on the whole case. Racks and tranches stay fractional while that can still prove the gap."""
        space, layout = self.space, self.space.layout
        whole, gap = layout.structure, self.gap
        while not self.proven:
            cuts_before = space.relaxation.lasting_cut_count
            found = self._branch(whole, gap)
            if found.x is not None and found.value < self.score - AGREEMENT * abs(found.value):
                self._finish(found.x, hurry=False)
            if self.proven or found.bound == math.inf:
                return
            space.clock.check()
            if space.relaxation.lasting_cut_count > cuts_before:
                continue
            # The search met its own gap, but making its draft whole cost too much of that.
            loss = (self.score - found.value) / (space.size(self.goal, found.x) or 1.0) if found.x is not None else 1.0
            if whole is layout.structure and (loss >= self.gap / 2 or gap < self.gap / 4):
                whole, gap = layout.integers, self.gap
            elif gap:
                gap = min(0.9 * gap, self.gap - loss) if gap > self.gap / 8 and loss < self.gap else 0.0
            else:
                return

    def _branch(self, whole: Indices, gap: float) -> MipResult:
        self._enter("proving" if self.best else "first plan")
        space, bound_before, start = self.space, self.bound, self.best.x if self.best else None
        cost = space.npv_cost.at(start) if start is not None and self.goal.kind == "max_profit" else 0.0
        options = {"mip_rel_gap": 0.95 * gap, "mip_abs_gap": 0.95 * gap * max(0.0, cost), "start": start}
        found = space.mip(self.goal.variant, whole, enough=self._watch, **options)
        if found.bound == math.inf:
            # Presolve has been known to call feasible programs infeasible.
            self.bound = bound_before
            found = space.mip(self.goal.variant, whole, enough=self._watch, presolve="off", **options)
        self.bound = max(self.bound, min(found.bound, self.score))
        return found

    def _watch(self, running: MipResult) -> bool:
        if running.bound > self.bound:
            self.bound = min(running.bound, self.score)
            self._report(self)
        return self.proven

    def _finish(self, draft: Floats, hurry: bool = True) -> None:
        clock = self.space.clock
        started = clock.elapsed_seconds
        self._enter("finishing a plan" if self.best else "first plan")
        self._draft = None
        with clock.using_reserve():
            for candidate in finish(self.space, self.goal, draft, self.gap, hurry):
                score = self.goal.score(candidate.audit)
                if score <= self.score + AGREEMENT * abs(score):
                    self.best = candidate
                    self._report(self)
        clock.reserve_seconds = min(1.2 * (clock.elapsed_seconds - started), clock.limit_seconds / 4)

    def _within_gap(self, score: float, bound: float, x: Floats) -> bool:
        size = abs(score)
        if self.goal.kind == "max_profit":
            size = max(size, self.space.npv_cost.at(x))
        return score - bound <= max(self.gap * (1 - 1e-4), AGREEMENT) * size + 1e-9

    def _enter(self, phase: str) -> None:
        self.phase = phase
        self._report(self)


def lower_the_cost(first: Search, report: Callable[[Search], None]) -> Search:
    """The second search, for objectives that have one; else `first`. Either way `first` ends with the best plan."""
    space = first.space
    if first.best is None or first.goal.kind not in TWO_STAGES:
        return first
    cheapest = Goal("min_cost", space.money_unit, space.cheapest(space.goal.variant, first.best.x))
    second = Search(space, cheapest, first.gap, report, start=first.best)
    second.run()
    first.best = second.best
    return second


class _FoundError(Exception):
    pass


def any_plan(problem: Problem, clock: Clock) -> Audit | None:
    """The first plan that passes its audit. None if there is none, or if time runs out first."""

    def stop_at_a_plan(search: Search) -> None:
        if search.best:
            raise _FoundError(search.best.audit)

    try:
        space = Workspace(problem, clock)
        Search(space, space.goal, _LOOSE_GAP, stop_at_a_plan).run()
    except _FoundError as found:
        return cast(Audit, found.args[0])
    except OutOfTime:
        pass
    return None
