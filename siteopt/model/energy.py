"""Energy: each site pays the hourly price and delivery on its load. The hours are summed beforehand."""

from functools import cache

from siteopt.case.values import in_year
from siteopt.model.context import Context
from siteopt.problem.problem import LoadShape


def add_energy(model: Context) -> None:
    problem = model.problem

    @cache
    def market_bill_per_mw(market: str, shape: LoadShape) -> float:
        return float(problem.markets[market].hours.price_per_mwh @ shape.values)

    for site in problem.sites.values():
        for period in problem.periods:
            loads = [(problem.known_loads[site.name], in_year(site.load_mw, period.year), 1)]
            for rack, count in model.racks[site.name, period.index]:
                loads.append((problem.hall_draw(site, rack.design), rack.it_mw * rack.system.load_factor, count))
            for draw, mw, count in loads:
                if mw := mw * draw.scale:
                    bill = market_bill_per_mw(site.market, draw.shape) + site.delivery_per_mwh * draw.shape.mwh
                    model.opex[period.index].append(model.money(bill * mw) * count)
                    model.loads[site.market, draw.shape, period.index].append(mw * count)
