"""Megawatts: facility power stays within each site's connection."""

from siteopt.case.values import in_year
from siteopt.model.context import Context, Expression, Key, total


def add_megawatts(model: Context) -> None:
    problem, is_open = model.problem, model.block.is_open
    connection: dict[Key, Expression] = {}
    for s, site in problem.sites.items():
        for period in problem.periods:
            p, known_mw = period.index, in_year(site.load_mw, period.date)
            drawn = [
                (
                    model.leads.get((s, rack.design.name), 0),
                    rack.it_mw * problem.halls[s, rack.design.name].draw.peak * count,
                )
                for rack, count in model.racks[s, p]
            ]
            model.facility_mw[s, p] = facility_mw = known_mw + total(mw for _, mw in drawn)
            charge_per_mw = 12_000 * site.demand_charge_per_kw_month * period.length_years
            model.pay(p, "demand_charge", charge_per_mw * problem.accounts.power_index(p), facility_mw)
            connection[s, p, -1] = known_mw <= in_year(site.grid_mw, period.date)
            # Halls that take some time to build need the site open that long before.
            for lead in sorted({lead for lead, _ in drawn}):
                slow_mw = total(mw for periods, mw in drawn if periods >= lead)
                connection[s, p, lead] = slow_mw <= model.headroom_mw(site, period) * is_open[s, max(0, p - lead)]
    model.rules("grid_mw", connection)
