"""The sets of sites that share caps: the whole portfolio, and each group."""

import math
from dataclasses import dataclass

from siteopt.case.case import Case
from siteopt.case.schema import Group, Limits, Site
from siteopt.case.values import in_year


@dataclass(frozen=True)
class SiteSet:
    group: str | None
    """None for the whole portfolio."""
    sites: dict[str, Site]
    caps: Limits | Group

    def most_mw(self, year: int) -> float:
        return in_year(self.caps.facility_mw, year, math.inf)


def site_sets(case: Case) -> list[SiteSet]:
    portfolio = SiteSet(None, {site.name: site for site in case.sites}, case.limits)
    groups = (SiteSet(g.name, {site.name: site for site in case.sites if g.holds(site)}, g) for g in case.groups)
    return [portfolio, *groups]
