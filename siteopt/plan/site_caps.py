"""Audits the caps on sets of sites."""

import math

from siteopt.case.values import in_year
from siteopt.plan.books import Books
from siteopt.plan.power_period import PowerPeriod
from siteopt.plan.schema import GroupYearRow
from siteopt.problem.site_sets import site_sets


def audit_site_caps(books: Books, opened: dict[str, int], power: list[PowerPeriod]) -> list[GroupYearRow]:
    at_most, rows = books.violations.at_most, []
    for members in site_sets(books.problem.case):
        group, section = members.group, "limits" if members.group is None else "groups"
        openings = [opened[site] for site in members.sites if site in opened]
        if (most_sites := members.caps.max_sites) is not None:
            at_most(f"{section}.max_sites", group, None, "the plan opens", len(openings), most_sites, "sites")
        for each in power:
            date, mw = each.period.date, math.fsum(row.facility_mw for row in each.sites if row.site in members.places)
            at_most(f"{section}.facility_mw", group, date, "facility power is", mw, members.most_mw(date), "MW")
            if group is not None:
                sites_open = sum(opening <= each.period.index for opening in openings)
                rows.append(GroupYearRow(group=group, year=date, sites_open=sites_open, facility_mw=mw))
    for each in power:
        date, total_mw = each.period.date, math.fsum(row.facility_mw for row in each.sites)
        cap, what = in_year(books.problem.case.limits.max_site_share, date, math.inf), "its share of facility power is"
        for row in each.sites if total_mw else ():
            at_most("limits.max_site_share", row.site, date, what, row.facility_mw / total_mw, cap, "share")
    return rows
