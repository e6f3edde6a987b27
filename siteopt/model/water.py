"""Water: what cooling takes, its price and caps, and the works that let a site use a body of water."""

import math
from collections import defaultdict

from siteopt.case.values import in_year
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.model.context import Context, Expression, Key, total


def add_water(model: Context) -> None:
    problem = model.problem
    site_caps: dict[Key, Expression] = {}
    total_caps: dict[int, Expression] = {}
    for period in problem.periods:
        all_sites = []
        for site in problem.sites.values():
            terms = [
                per_mwh * rack.it_mw * rack.system.load_factor * HOURS_PER_YEAR * count
                for rack, count in model.racks[site.name, period.index]
                if (per_mwh := problem.halls[site.name, rack.design.name].water_m3_per_mwh)
            ]
            all_sites += terms
            model.opex[period.index].append(model.money(site.water_price_per_m3 * period.length_years) * total(terms))
            if site.water_m3 is not None:
                site_caps[site.name, period.index] = _within(terms, in_year(site.water_m3, period.year))
        if (cap_m3 := in_year(problem.case.limits.water_m3, period.year, math.inf)) < math.inf:
            total_caps[period.index] = _within(all_sites, cap_m3)
    model.rules("site_water_m3", site_caps)
    model.rules("water_m3", total_caps)
    _add_waterside_works(model)


def _within(terms_m3: list[Expression], cap_m3: float) -> Expression:
    # In hundredths of the cap, which gives these rows the size of the others.
    unit_m3 = max(cap_m3, 100) / 100
    return total(terms_m3) / unit_m3 <= cap_m3 / unit_m3


def _add_waterside_works(model: Context) -> None:
    problem, so_far = model.problem, model.block.halls_so_far
    users = defaultdict(list)
    for s, d in dict.fromkeys(key[:2] for key in so_far if problem.designs[key[1]].needs_water_body):
        last_order = max(period.index for period in problem.periods if (s, d, period.index) in so_far)
        for period in problem.periods:
            users[s, period.index].append(so_far[s, d, min(period.index, last_order)])
    built = model.variables("waterside_built", dict.fromkeys(users, (0, 1)), whole=True)
    model.rules(
        "waterside_needed", {key: total(halls) <= sum(h.ub for h in halls) * built[key] for key, halls in users.items()}
    )
    model.rules("waterside_with_first_hall", {key: built[key] <= total(halls) for key, halls in users.items()})
    for s, p in users:
        site, period = problem.sites[s], problem.periods[p]
        model.capex[p].append(model.money(site.waterside_cost) * (built[s, p] - (built[s, p - 1] if p else 0)))
        model.opex[p].append(model.money(site.waterside_cost_per_year * period.length_years) * built[s, p])
    model.rules("waterside_stays", {(s, p): built[s, p - 1] <= built[s, p] for s, p in users if p})
