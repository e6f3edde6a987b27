"""Energy: a site with no choice of power pays by the hour on all its load. The hours are summed beforehand."""

from collections import defaultdict

from siteopt.case.values import in_year
from siteopt.model.context import Context, total


def add_energy(model: Context) -> None:
    problem = model.problem
    for s, supply in problem.supplies.items():
        for period in problem.periods:
            loads = [(problem.known_loads[s], in_year(supply.site.load_mw, period.date), 1)]
            for rack, count in model.racks[s, period.index]:
                loads.append((problem.halls[s, rack.design.name].draw, rack.it_mw * rack.system.load_factor, count))
            by_shape = defaultdict(list)
            for draw, mw, count in loads:
                if mw := mw * draw.scale:
                    by_shape[draw.shape].append(mw * count)
            model.loads[s, period.index] = {shape: total(terms) for shape, terms in by_shape.items()}
            for shape, mw in () if supply.is_dispatched else model.loads[s, period.index].items():
                model.pay(period.index, "energy", supply.hourly_bill_per_mw(shape, period), mw)
