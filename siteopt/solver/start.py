"""Warm starts: drafts that resemble an earlier plan, which may be of another case and may break this one's rules."""

from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.plan.schema import Figures
from siteopt.solver.dive import first_draft
from siteopt.solver.program import Indices, Variant
from siteopt.solver.workspace import Workspace


def drafts_like(space: Workspace, variant: Variant, plan: Figures, relaxed: Floats) -> Iterator[Floats]:
    """The same halls and at least the same racks; or else the same halls; and then what more would pay."""
    buildings, racks, x = _as_columns(space, plan)
    same, site_of, halls = variant.fixed(buildings, x), space.layout.site_of, space.layout.halls
    # A site that the relaxation has no use for may be one that this case forbids.
    wanted = np.isin(site_of[buildings], site_of[halls][relaxed[halls] > 1e-6])
    kept = buildings[wanted]
    for choices in (
        [same.within(racks, x[racks]), same],
        [variant.within(buildings, x[buildings]), variant.within(kept, x[kept])],
        [variant.within(kept, x[kept])] if x[buildings[~wanted]].any() else [],
    ):
        for choice in choices:
            solution = space.relaxation.solve(choice)
            if solution is not None and (draft := first_draft(space, choice, solution.x)) is not None:
                yield draft
                break


def _as_columns(space: Workspace, plan: Figures) -> tuple[Indices, Indices, Floats]:
    """The columns of sites and halls, those of new racks, and the plan's values for both."""
    block, problem, index = space.model.block, space.problem, space.problem.timeline.index_during
    steps: defaultdict[Any, list[tuple[int, float]]] = defaultdict(list)
    for site in plan.sites:
        steps["is_open", site.site].append((index(site.opened), 1))
    for hall in plan.halls:
        steps["halls_so_far", hall.site, hall.design].append((index(hall.ordered), hall.count))
    lots = {
        (lot.each.site.name, lot.design, lot.existing, lot.each.ordered): number
        for number, lot in enumerate(space.model.hall_lots)
    }
    for row in plan.retrofits:
        number = lots.get((row.site, row.from_design, row.existing, index(row.ordered) if row.ordered else None))
        steps["retrofits_so_far", row.site, row.retrofit, number].append((index(row.year), row.count))
    x, buildings = np.zeros(len(space.program.lower)), []
    for name in ("is_open", "halls_so_far", "retrofits_so_far"):
        family = block.component(name)
        buildings.append(columns := space.program.columns(family.values()))
        x[columns] = [sum(count for p, count in steps.get((name, *key[:-1]), ()) if p <= key[-1]) for key in family]
    bought: defaultdict[Any, float] = defaultdict(float)
    for rack in plan.racks:
        if rack.system in problem.systems:
            start = index(rack.year)
            worn_out = start + problem.timeline.steps(problem.systems[rack.system].life_years)
            bought[rack.site, rack.design, rack.system, start, index(rack.retired) if rack.retired else worn_out] += (
                rack.count
            )
    racks = space.program.columns(block.racks_bought.values())
    x[racks] = [bought.get(key, 0.0) for key in block.racks_bought]
    return np.concatenate(buildings), racks, x
