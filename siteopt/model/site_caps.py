"""Caps on sets of sites: their megawatts, how many of them open, and the share of the largest."""

import math

from siteopt.case.values import in_year
from siteopt.model.context import Context, total


def add_site_caps(model: Context) -> None:
    problem, is_open = model.problem, model.block.is_open
    power, counts, shares = {}, {}, {}
    for index, members in enumerate(model.site_sets):
        for period in problem.periods:
            if (cap_mw := members.most_mw(period.date)) < math.inf:
                facility_mw = total(model.facility_mw[site, period.index] for site in members.places)
                power[index, period.index] = facility_mw <= cap_mw
        if members.caps.max_sites is not None:
            # Sites stay open, so the last period has the most.
            last = problem.periods[-1].index
            counts[index] = total(is_open[site, last] for site in members.sites) <= members.caps.max_sites
    for period in problem.periods:
        if (share := in_year(problem.case.limits.max_site_share, period.date, 1.0)) < 1:
            site_mw = {site: model.facility_mw[site, period.index] for site in problem.sites}
            most_mw = share * total(site_mw.values())
            for site, mw in site_mw.items():
                shares[site, period.index] = mw <= most_mw
    model.rules("facility_mw", power)
    model.rules("max_sites", counts)
    model.rules("max_site_share", shares)
