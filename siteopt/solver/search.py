"""The search for a plan and for the bound that proves it. Only the clock can make two runs differ."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from itertools import chain
from typing import cast

import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.plan.proof import AGREEMENT, TWO_STAGES
from siteopt.plan.schema import Audit, Figures
from siteopt.problem.problem import Problem
from siteopt.solver.clock import Clock, OutOfTime
from siteopt.solver.dive import MANY_SITES, at_sites_in_use, first_draft_nearby
from siteopt.solver.finish import finish, is_slow_to_finish
from siteopt.solver.highs import MipResult
from siteopt.solver.improve import REACHES, Improver, Reach
from siteopt.solver.lp import LpSolution
from siteopt.solver.program import Indices
from siteopt.solver.site_cuts import SiteCuts
from siteopt.solver.start import drafts_like
from siteopt.solver.tree import Tree
from siteopt.solver.workspace import Candidate, Goal, Workspace

_LOOSE_GAP = 0.2
_WORTH_A_ROUND = 3e-4
_POLISHING_REACHES, _MOST_DOUBLINGS = 3, 6


class Search:
    def __init__(
        self,
        space: Workspace,
        goal: Goal,
        gap: float,
        report: Callable[["Search"], None],
        start: Candidate | None = None,
        starts: Sequence[Figures] = (),
        prove: bool = True,
    ) -> None:
        """`starts` are plans of this case or of one like it. Without `prove`, it ends when its plan stops improving."""
        self._starts, self._must_prove = starts, prove
        self.space, self.goal, self.gap, self._report = space, goal, gap, report
        self.best = start
        self.bound = -math.inf
        """On the goal's score, for the whole case. Infinite if the case is infeasible."""
        self.phase = ""
        self.out_of_time = False
        self._is_rough = False
        self._rounding = 0.0
        """What making the best plan whole has cost."""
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
            if self.best and self._is_rough:
                self._finish(self.best.x, hurry=False)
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
            relaxed = self._refined(relaxed.x)
        if relaxed is None:
            self.bound = self.score
            return
        self.bound = max(self.bound, relaxed.value)
        if self.proven:
            return
        self._enter("first plan")
        warm = (draft for plan in self._starts for draft in drafts_like(space, variant, plan, relaxed.x))
        for draft in chain(warm, (first_draft_nearby(space, variant, x) for x in [relaxed.x])):
            if draft is not None and variant.objective.at(draft) < self.score:
                self._finish(draft)
            if self.proven:
                return
        if self.best and space.layout.structure.size:
            self._close_in(relaxed.x)
        if self._must_prove or not self.best:
            self._prove()

    def _refined(self, x: Floats) -> LpSolution | None:
        """Where halls are to be chosen, the relaxation's last digits prove nothing."""
        space, tolerance = self.space, self.space.size(self.goal, x) * min(self.gap / 50, 1e-3)
        return space.relaxation.refine(self.goal.variant, tolerance, roughly=space.layout.halls.size > 0)

    def _close_in(self, guide: Floats) -> None:
        """Better plans and a higher bound by turns, for as long as either makes headway."""
        space, level, tree = self.space, 0, None
        improver, spent, has_many_sites = Improver(space, self.goal, self.gap), 0.0, len(space.problem.sites) > MANY_SITES
        may_cut_sites = has_many_sites and len(space.models) == 1
        while not self.proven:
            gain = self._improve(improver, guide, REACHES[level]) if level < len(REACHES) else 0.0
            print("   round", level, gain, self._excess(), improver.work / 1e6, tree and tree.work / 1e6)
            level = 0 if gain > self._excess() / 10 else level + 1
            if not level:
                continue
            if self._draft is not None:
                self._finish(self._draft)
            if self.proven or (not self._must_prove and level >= _POLISHING_REACHES):
                return
            if self._must_prove and may_cut_sites:
                guide, may_cut_sites = np.maximum(guide, self._cut_sites(guide)), False
            elif self._must_prove and (not has_many_sites or level >= len(REACHES)):
                tree, bound = tree or Tree(space, self.goal.variant, self.score), self.bound
                self._raise_bound(tree, max(improver.work - spent, tree.work))
                if tree.is_done or (level > len(REACHES) and (self.bound - bound) * _MOST_DOUBLINGS < self._excess()):
                    return
                promising, spent = tree.most_promising(), improver.work
                guide = guide if promising is None else promising

    def _excess(self) -> float:
        """How far the best plan or draft and the bound still have to close in."""
        assert self.best
        score = self.score if self._draft is None else self.goal.variant.objective.at(self._draft) + self._rounding
        return score - self.bound - self.gap * self.space.size(self.goal, self.best.x)

    def _raise_bound(self, tree: Tree, work: float) -> None:
        self._enter("proving")
        tree.cutoff, until = min(tree.cutoff, self.score), tree.work + work
        while True:
            self._watch(MipResult(bound=tree.bound))
            if self.proven or tree.is_done or tree.work >= until:
                break
            tree.raise_bound()
            if tree.draft is not None:
                draft, tree.draft = tree.draft, None
                self._finish(draft)

    def _cut_sites(self, x: Floats) -> Floats:
        """For as long as that closes a fair share of the gap. Returns the relaxation's solution."""
        space, variant, size = self.space, self.goal.variant, self.space.size(self.goal, x)
        self._enter("bounding")
        sites, relaxed = SiteCuts(space), space.relaxation.solve(variant)
        while relaxed and not self.proven and (cuts := sites.broken_by(relaxed, variant.objective, size * 1e-4)):
            space.relaxation.add_for_good(cuts)
            before, relaxed = relaxed.value, self._refined(x)
            self.bound = max(self.bound, min(relaxed.value, self.score) if relaxed else self.score)
            self._report(self)
            if not relaxed or relaxed.value - before < size * _WORTH_A_ROUND:
                break
        return relaxed.x if relaxed else x

    def _improve(self, improver: Improver, guide: Floats, reach: Reach) -> float:
        """Returns what it gained. A draft is finished only if that would end the search."""
        assert self.best
        self._enter("improving")
        space, variant, draft = self.space, self.goal.variant, self._draft
        if draft is None:
            # With fractional racks, like the drafts that have to beat it.
            built = at_sites_in_use(space, variant, self.best.x).fixed(space.layout.structure, self.best.x)
            tolerance = space.size(self.goal, self.best.x) * max(self.gap / 50, 1e-5)
            if (solution := space.relaxation.refine(built, tolerance, roughly=True)) is None:
                return 0.0
            draft, self._rounding = solution.x, self.score - solution.value
        before = self._excess()
        for better in improver.one_pass(draft, guide, reach):
            self._draft = better
            print("   lns", round(space.clock.elapsed_seconds, 1), variant.objective.at(better))
            if self._excess() < 0:
                self._finish(better)
                self._rounding = self.score - variant.objective.at(better)
                if self.proven:
                    break
        return before - self._excess()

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
                    self.best, self._is_rough = candidate, hurry and is_slow_to_finish(self.space)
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
