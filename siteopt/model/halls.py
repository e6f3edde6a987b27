"""Halls: whole halls are ordered at an open site, and serve from when they are ready."""

import math

from siteopt.case.consistency import positions_of
from siteopt.case.schema import Design, Site
from siteopt.model.context import Context, Key
from siteopt.problem.problem import hall_cost


def add_halls(model: Context) -> None:
    problem, is_open = model.problem, model.block.is_open
    bounds: dict[Key, tuple[float, float]] = {}
    for site in problem.sites.values():
        for design in problem.designs.values():
            most, lead_years = _most_halls(model, site, design), problem.halls[site.name, design.name].lead_years
            orderable = problem.timeline.span(problem.case.horizon.first, len(problem.periods) - lead_years)
            bounds |= {(site.name, design.name, period.index): (0, most) for period in orderable if most}
    # Counting the halls ordered so far, not each period's orders, gives the search far better branches.
    so_far = model.variables("halls_so_far", bounds, whole=True)
    model.rules(
        "site_open", {(s, d, p): so_far[s, d, p] <= most * is_open[s, p] for (s, d, p), (_, most) in bounds.items()}
    )
    model.rules("hall_orders_stand", {(s, d, p): so_far[s, d, p - 1] <= so_far[s, d, p] for s, d, p in bounds if p})
    for s, d, p in bounds:
        site, design, period = problem.sites[s], problem.designs[d], problem.periods[p]
        lead_years = problem.halls[s, d].lead_years
        ordered = so_far[s, d, p] - (so_far[s, d, p - 1] if p else 0)
        model.buy(period, hall_cost(site, design), ordered, period.year + lead_years, design.life_years)
        worn_out = so_far[s, d, p - design.life_years] if p >= design.life_years else 0
        model.halls[s, d, p + lead_years] = in_service = so_far[s, d, p] - worn_out
        upkeep = design.upkeep_per_mw_year * design.hall_mw * period.length_years
        model.opex[p + lead_years].append(model.money(upkeep) * in_service)


def _most_halls(model: Context, site: Site, design: Design) -> int:
    """Enough halls to fill the site's connection with the lightest racks. More could only stand empty."""
    problem = model.problem
    rack_mw = [rack.it_mw for rack in problem.racks.values() if rack.design is design]
    it_mw = (
        max(model.headroom_mw(site, period) for period in problem.periods)
        / problem.halls[site.name, design.name].draw.peak
    )
    if not rack_mw or (design.needs_water_body and not site.waterside) or it_mw < min(rack_mw) * (1 - 1e-9):
        return 0
    at_once = math.ceil(it_mw / min(design.hall_mw, min(rack_mw) * positions_of(design)) - 1e-9)
    return at_once if design.life_years >= len(problem.periods) else at_once * len(problem.periods)
