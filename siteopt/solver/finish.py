"""Turns a draft into a plan that passes the audit: whole racks first, then contracts."""

from dataclasses import replace

import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.plan.audit import audit_decisions
from siteopt.solver.program import Linear, Variant
from siteopt.solver.workspace import Candidate, Goal, Workspace

_ATTEMPTS = 4
_CONTRACT_ROUNDS = 6
_NODES = 100


def finish(space: Workspace, goal: Goal, draft: Floats, gap: float) -> Candidate | None:
    for _ in range(_ATTEMPTS):
        cuts_before = space.relaxation.lasting_cut_count
        x = _whole_racks(space, goal, draft, gap)
        if x is None:
            return None
        candidate = _settle_contracts(space, goal, x, precision=min(gap / 10, 1e-5))
        # New cuts may have shown that these racks leave no room for the contracts that they need.
        if candidate or space.relaxation.lasting_cut_count == cuts_before:
            return candidate
    return None


def _whole_racks(space: Workspace, goal: Goal, draft: Floats, gap: float) -> Floats | None:
    layout, size = space.layout, space.size(goal, draft)
    if np.allclose(draft[layout.integers], np.round(draft[layout.integers]), rtol=0, atol=1e-6):
        return draft
    built = goal.variant.fixed(layout.structure, draft)
    solution = space.relaxation.refine(built, tolerance=size * gap / 100)
    x = draft if solution is None else solution.x
    racks = x[layout.racks]
    near = built.within(layout.racks, np.floor(racks + 1e-6) - 1, np.where(racks > 1e-6, np.ceil(racks) + 1, 0))
    more_halls = goal.variant.fixed(layout.choices, draft).within(layout.structure, lower=np.round(draft[layout.structure]))
    for variant in (near, built, more_halls):
        whole = np.concatenate([layout.structure, layout.racks]) if variant is near else layout.integers
        found = space.mip(variant, whole, mip_rel_gap=0.0, mip_abs_gap=size * max(gap / 20, 1e-5), mip_max_nodes=_NODES)
        if found.x is not None:
            return found.x
    return None


def _settle_contracts(space: Workspace, goal: Goal, x: Floats, precision: float) -> Candidate | None:
    """With racks fixed the program is small, so it is solved far more tightly than the gap asks.

    GPUs are most of the cost: a gap of 1% could hide the whole choice of contracts, or a hall that stands empty.
    """
    layout = space.layout
    buildings = np.concatenate([layout.sites, layout.halls])
    variant = goal.variant.fixed(layout.racks, x).within(buildings, upper=np.round(x[buildings]))
    if goal.kind == "max_compute":
        most = space.mip(variant, layout.integers, start=x, mip_rel_gap=precision, mip_max_nodes=_NODES)
        exact = None if most.x is None else space.relaxation.solve(variant.fixed(layout.integers, most.x))
        if exact is None:
            return None
        x, variant = exact.x, space.cheapest(variant, exact.x)
    size = max(abs(variant.objective.at(x)), abs(space.npv_cost.at(x)))
    tolerance = size * max(precision, 1e-10)
    # Of equal plans, the one with the fewest and latest buildings.
    nudged = variant.objective.coefficients.copy()
    nudged[buildings] += 1e-9 * size / max(1.0, x[buildings].sum())
    tidy = replace(variant, objective=Linear(nudged, variant.objective.constant))

    if space.relaxation.refine(variant.fixed(layout.structure, x), tolerance) is None:
        return None
    best: tuple[float, Candidate] | None = None
    for _ in range(_CONTRACT_ROUNDS):
        cuts_before = space.relaxation.lasting_cut_count
        found = space.mip(tidy, layout.integers, start=x, mip_rel_gap=0.0, mip_abs_gap=tolerance, mip_max_nodes=_NODES)
        if found.x is None:
            break
        settled = _meet_targets(space, variant.fixed(layout.integers, found.x), found.x, tolerance, precision)
        if settled and (best is None or variant.objective.at(settled.x) < best[0]):
            x, best = settled.x, (variant.objective.at(settled.x), settled)
        if (best and best[0] <= found.value + 5 * tolerance) or space.relaxation.lasting_cut_count == cuts_before:
            break
    return best[1] if best else None


def _meet_targets(space: Workspace, variant: Variant, x: Floats, tolerance: float, precision: float) -> Candidate | None:
    """Size the chosen tranches so that real schedules, and not only the cuts, keep every limit."""
    with_margin = space.relaxation.with_margin(variant, x, 10 * precision)
    for attempt, allowed in ((with_margin, tolerance), (variant, tolerance / 100)):
        solution = space.relaxation.refine(attempt, allowed, meet_targets=True)
        if solution is not None:
            audit = audit_decisions(space.problem, space.layout.decisions(solution.x))
            if audit.valid:
                return Candidate(solution.x, audit)
    return None
