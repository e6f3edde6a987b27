"""Energy: each site pays the hourly price and delivery on its load. The hours are summed beforehand."""

from collections import defaultdict

from siteopt.case.values import in_year
from siteopt.model.context import Context, total


def add_energy(model: Context) -> None:
    problem = model.problem
    for s, site in problem.sites.items():
        for period in problem.periods:
            loads = [(problem.known_loads[s], in_year(site.load_mw, period.date), 1)]
            for rack, count in model.racks[s, period.index]:
                loads.append((problem.halls[s, rack.design.name].draw, rack.it_mw * rack.system.load_factor, count))
            by_shape = defaultdict(list)
            for draw, mw, count in loads:
                if mw := mw * draw.scale:
                    by_shape[draw.shape].append(mw * count)
            for shape, terms in by_shape.items():
                model.pay(period.index, "energy", problem.markets.energy_bill_per_mw(site, shape, period), total(terms))
                model.loads[site.market, shape, period.index] += terms
