"""Warnings about caps that do less, or more, than their author is likely to mean."""

import math

from siteopt.case.case import Case, place_in
from siteopt.case.values import in_year
from siteopt.findings import Findings
from siteopt.wording import counted, percent


def check_caps(case: Case, findings: Findings) -> None:
    fields = ("capex_per_year", "facility_mw", "max_site_share", "water_m3")
    yearly = [(place_in(case, "limits", field), getattr(case.limits, field)) for field in fields]
    yearly += [(place_in(case, "groups", group.name, "facility_mw"), group.facility_mw) for group in case.groups]
    for place, value in yearly:
        if isinstance(value, dict) and min(value) > case.horizon.first:
            remedy = f"Add a value for {case.horizon.first} if the years before are limited too."
            findings.warn(place, f"this limit does not apply before {min(value)}", remedy)
    for group in case.groups:
        place = place_in(case, "groups", group.name)
        if not any(group.holds(site) for site in case.sites):
            findings.warn(place, "the group has no site", "List its `sites`, or `markets` that have sites.")
        elif group.facility_mw is None and group.max_sites is None:
            findings.warn(place, "the group caps nothing", "Give it a `facility_mw` or a `max_sites`.")
    _check_site_share(case, findings)


def _check_site_share(case: Case, findings: Findings) -> None:
    for year in case.horizon.years:
        share = in_year(case.limits.max_site_share, year, 1.0)
        powered = sum(in_year(site.grid_mw, year) > 0 for site in case.sites)
        usable, needed = min(powered, case.limits.max_sites or powered), math.ceil(1 / share - 1e-9)
        if 0 < usable < needed:
            message = (
                f"{percent(share)} takes {needed} sites, and {year} can have {counted(usable, 'site')} with power, "
                "so no load is allowed then"
            )
            remedy = "Raise the share, start it in a later year, or allow more sites."
            findings.warn(place_in(case, "limits", "max_site_share"), message, remedy)
            return
