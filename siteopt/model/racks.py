"""Racks: whole racks are bought, stay for their life, and fit the halls in service."""

from collections import defaultdict

from siteopt.case.consistency import positions_of
from siteopt.case.schema import Site
from siteopt.engineering.racks import floor
from siteopt.model.context import Context, Key, total
from siteopt.problem.periods import Period
from siteopt.problem.problem import Rack


def add_racks(model: Context) -> None:
    problem = model.problem
    bounds: dict[Key, tuple[float, float]] = {
        (site.name, *kind, period.index): (0, most)
        for site in problem.sites.values()
        for kind, rack in problem.racks.items()
        for period in problem.periods
        if (most := _most_racks(model, site, rack, period))
    }
    bought = model.variables("racks_bought", bounds, whole=True)
    in_halls = defaultdict(list)
    for s, d, g, p in bounds:
        rack, period, count = problem.racks[d, g], problem.periods[p], bought[s, d, g, p]
        model.buy(period, rack.price, count, period.year, rack.system.life_years)
        for later in problem.timeline.span(period.year, rack.system.life_years):
            model.racks[s, later.index].append((rack, count))
            in_halls[s, d, later.index].append((rack, count))

    positions, power = {}, {}
    for key, racks in in_halls.items():
        design, halls = problem.designs[key[1]], model.halls[key]
        full_mw = [rack.it_mw * positions_of(design) for rack, _ in racks]
        # Either limit is left out where the other implies it.
        if min(full_mw) <= design.hall_mw:
            positions[key] = total(count for _, count in racks) <= positions_of(design) * halls
        if max(full_mw) > design.hall_mw:
            lightest = min(rack.it_mw for rack, _ in racks)
            used = total(rack.it_mw / lightest * count for rack, count in racks)
            power[key] = used <= design.hall_mw / lightest * halls
    model.rules("rack_positions", positions)
    model.rules("hall_mw", power)


def _most_racks(model: Context, site: Site, rack: Rack, period: Period) -> int:
    if (site.name, rack.design.name, period.index) not in model.halls or period.year < (
        rack.system.available_from or 0
    ):
        return 0
    life = model.problem.timeline.span(period.year, rack.system.life_years)
    facility_mw = rack.it_mw * model.problem.halls[site.name, rack.design.name].draw.peak
    return floor(min(model.headroom_mw(site, later) for later in life) / facility_mw)
