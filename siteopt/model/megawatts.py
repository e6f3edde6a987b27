"""Megawatts: facility power stays within each site's connection."""

from siteopt.case.values import in_year
from siteopt.model.context import Context, Expression, Key, total


def add_megawatts(model: Context) -> None:
    problem, is_open = model.problem, model.block.is_open
    connection: dict[Key, Expression] = {}
    for site in problem.sites.values():
        for period in problem.periods:
            p, known_mw = period.index, in_year(site.load_mw, period.year)
            drawn = [
                (hall.lead_years, rack.it_mw * hall.draw.peak * count)
                for rack, count in model.racks[site.name, p]
                for hall in [problem.halls[site.name, rack.design.name]]
            ]
            facility_mw = known_mw + total(mw for _, mw in drawn)
            model.facility_mw[site.name, p] = facility_mw
            charge_per_mw = 12_000 * site.demand_charge_per_kw_month * period.length_years
            model.opex[p].append(model.money(charge_per_mw) * facility_mw)
            connection[site.name, p, -1] = known_mw <= in_year(site.grid_mw, period.year)
            # Halls that take some years to build need the site open that long before.
            for lead in sorted({lead for lead, _ in drawn}):
                slow_mw = total(mw for years, mw in drawn if years >= lead)
                connection[site.name, p, lead] = (
                    slow_mw <= model.headroom_mw(site, period) * is_open[site.name, p - lead]
                )
    model.rules("grid_mw", connection)
