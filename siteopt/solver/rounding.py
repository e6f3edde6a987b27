"""Makes a draft's racks whole, by small integer programs around its fractions."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.solver.dive import WHOLE, at_sites_in_use
from siteopt.solver.highs import QUICK
from siteopt.solver.program import Linear, Variant
from siteopt.solver.workspace import Goal, Workspace

_NEAR_RACKS, _LOSSES_IN_A_HURRY = 30, 10


def whole_racks(space: Workspace, goal: Goal, draft: Floats, gap: float, hurry: bool) -> Floats | None:
    """With more halls where nothing else will do."""
    layout = space.layout
    if np.allclose(draft[layout.integers], np.round(draft[layout.integers]), rtol=0, atol=WHOLE):
        return draft
    near, allowed_loss = at_sites_in_use(space, goal.variant, draft), space.size(goal, draft) * max(gap / 20, 1e-5)
    solution = space.relaxation.refine(near.fixed(layout.structure, draft), allowed_loss / 2, roughly=True)
    x, best = draft if solution is None else solution.x, None
    more_halls = near.fixed(np.concatenate([layout.choices, layout.sites]), draft)
    more_halls = more_halls.within(layout.halls, np.round(draft[layout.halls]))
    whole, enough = np.concatenate([layout.structure, layout.racks, layout.replicas]), near.objective.at(x)
    for variant in _ever_wider(space, more_halls, x, allowed_loss):
        found = space.mip(variant, whole, start=best, mip_rel_gap=0.0, mip_abs_gap=allowed_loss, **QUICK)
        if found.x is not None and (best is None or found.value < near.objective.at(best)):
            best = found.x
        if found.value <= enough + allowed_loss * (_LOSSES_IN_A_HURRY if hurry else 1):
            break
    return best


def _ever_wider(space: Workspace, variant: Variant, x: Floats, allowed_loss: float) -> Iterator[Variant]:
    """The same lots of racks; then the same kinds anywhere; then the halls that those lack; then anything."""
    layout, racks, halls = space.layout, space.layout.racks, space.layout.halls
    least, most = np.floor(x[racks]) - _NEAR_RACKS, np.ceil(x[racks]) + _NEAR_RACKS
    same_lots = variant.within(racks, least, most * (x[racks] > WHOLE))
    same_kinds = variant.within(racks, least, most * np.isin(layout.kind_of[racks], layout.kind_of[x > WHOLE]))
    yield same_lots.fixed(halls, x)
    yield same_kinds.fixed(halls, x)
    # Slivers of halls are made so dear that they appear only where whole racks cannot do without.
    dear = variant.objective.coefficients.copy()
    dear[halls] += 100 * np.abs(dear[halls]).max(initial=0.0)
    slivers = replace(same_kinds, objective=Linear(dear))
    whole = np.concatenate([racks, layout.replicas])
    if (found := space.mip(slivers, whole, mip_rel_gap=0.0, mip_abs_gap=10 * allowed_loss, **QUICK).x) is not None:
        yield same_kinds.within(halls, upper=np.ceil(found[halls] - WHOLE))
    yield variant
