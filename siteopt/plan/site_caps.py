"""Audits the caps on sets of sites."""

import math

from siteopt.case.values import in_year
from siteopt.plan.estate import Books
from siteopt.plan.schema import GroupYearRow, SiteRow, SiteYearRow
from siteopt.problem.site_sets import site_sets


def audit_site_caps(books: Books, opened: list[SiteRow], site_years: list[SiteYearRow]) -> list[GroupYearRow]:
    case, at_most, rows = books.problem.case, books.violations.at_most, []
    site_mw = {(row.site, row.year): row.facility_mw for row in site_years}
    for members in site_sets(case):
        group, section = members.group, "limits" if members.group is None else "groups"
        openings = [row.opened for row in opened if row.site in members.sites]
        if members.caps.max_sites is not None:
            at_most(
                f"{section}.max_sites", group, None, "the plan opens", len(openings), members.caps.max_sites, "sites"
            )
        for year in case.horizon.years:
            facility_mw = math.fsum(site_mw.get((site, year), 0.0) for site in members.sites)
            at_most(
                f"{section}.facility_mw", group, year, "facility power is", facility_mw, members.most_mw(year), "MW"
            )
            if group is not None:
                sites_open = sum(opening <= year for opening in openings)
                rows.append(GroupYearRow(group=group, year=year, sites_open=sites_open, facility_mw=facility_mw))
    _check_shares(books, site_years)
    return rows


def _check_shares(books: Books, site_years: list[SiteYearRow]) -> None:
    case = books.problem.case
    for year in case.horizon.years:
        site_mw = {row.site: row.facility_mw for row in site_years if row.year == year and row.facility_mw}
        total_mw, cap = math.fsum(site_mw.values()), in_year(case.limits.max_site_share, year, math.inf)
        for site, mw in site_mw.items():
            what = "its share of facility power is"
            books.violations.at_most("limits.max_site_share", site, year, what, mw / total_mw, cap, "share")
