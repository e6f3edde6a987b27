"""Improves a draft by re-solving a few sites at a time while the others stand still."""

from collections.abc import Iterator

import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.solver.highs import QUICK
from siteopt.solver.workspace import Goal, Workspace

GROUP_SITES = 4


def improvements(
    space: Workspace, goal: Goal, draft: Floats, relaxed: Floats, gap: float, seed: int
) -> Iterator[Floats]:
    """One pass over the sites that the draft or the relaxation uses. Yields each better draft."""
    layout, objective = space.layout, goal.variant.objective
    site_of = layout.site_of
    used = np.unique(site_of[layout.sites][np.maximum(draft, relaxed)[layout.sites] > 1e-3])
    random = np.random.RandomState(seed)
    for group in _groups(space, used.tolist(), random):
        elsewhere = (site_of >= 0) & ~np.isin(site_of, group)
        variant = goal.variant.fixed(layout.structure[elsewhere[layout.structure]], draft)
        # Other sites keep the kinds of rack and work that they have, in any amount.
        variant = variant.within(np.flatnonzero(elsewhere & (draft < 1e-9)).astype(np.int32), upper=0.0)
        worthwhile = space.size(goal, draft) * gap / (5 * max(1, len(used)))
        found = space.mip(variant, layout.structure, start=draft, mip_rel_gap=0.0, mip_abs_gap=worthwhile, **QUICK)
        if found.x is not None and found.value < objective.at(draft) - worthwhile / 100:
            draft = found.x
            yield draft


def _groups(space: Workspace, sites: list[int], random: np.random.RandomState) -> Iterator[list[int]]:
    """Groups of sites that can take over each other's work."""
    names = list(space.problem.sites)
    allowed = [set(workload.sites) for workload in space.problem.workloads.values() if workload.sites]
    waiting = [sites[index] for index in random.permutation(len(sites))]
    while waiting:
        first = waiting[0]
        shared = [sum(names[first] in each and names[site] in each for each in allowed) for site in sites]
        appeal = np.minimum(shared, 1) + 0.5 * np.isin(sites, waiting) + random.random_sample(len(sites))
        others = [sites[index] for index in np.argsort(-appeal) if sites[index] != first]
        group = [first, *others[: GROUP_SITES - 1]]
        waiting = [site for site in waiting if site not in group]
        yield group
