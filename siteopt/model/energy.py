"""Energy: each site pays the hourly price and delivery on its load. The hours are summed beforehand."""

from siteopt.case.values import in_year
from siteopt.model.context import Context


def add_energy(model: Context) -> None:
    problem = model.problem

    for site in problem.sites.values():
        for period in problem.periods:
            loads = [(problem.known_loads[site.name], in_year(site.load_mw, period.year), 1)]
            for rack, count in model.racks[site.name, period.index]:
                loads.append(
                    (problem.halls[site.name, rack.design.name].draw, rack.it_mw * rack.system.load_factor, count)
                )
            for draw, mw, count in loads:
                if mw := mw * draw.scale:
                    bill = problem.energy_bill_per_mw(site, draw.shape, period.year)
                    model.opex[period.index].append(model.money(bill * mw) * count)
                    model.loads[site.market, draw.shape, period.index].append(mw * count)
