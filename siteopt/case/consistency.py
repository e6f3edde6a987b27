"""Errors and warnings that come from how a valid case's fields fit together."""

import math

from siteopt.case import catalog
from siteopt.case.cap_checks import check_caps
from siteopt.case.case import Case, hourly_values, origin_of, place_in
from siteopt.case.compute_schema import System
from siteopt.case.demand import revenue_per_unit_year, units_range
from siteopt.case.files import limits
from siteopt.case.schema import PLANT_FIELDS, Design
from siteopt.case.values import Series, in_year
from siteopt.case.workload_checks import check_workloads
from siteopt.engineering.racks import rack_positions, systems_per_rack
from siteopt.findings import Findings, listed
from siteopt.wording import number


def check_consistency(case: Case, findings: Findings) -> None:
    years = case.horizon.years
    if not 1 <= len(years) <= limits.HORIZON_YEARS:
        remedy = f"Make `last` no earlier than `first`, and plan at most {limits.HORIZON_YEARS} years."
        findings.error(place_in(case, "horizon"), f"it runs from {case.horizon.first} to {case.horizon.last}", remedy)
        return
    for check in (
        _check_question,
        _check_money_limits,
        check_caps,
        _check_sites,
        _check_hardware,
        _check_workloads,
        _check_markets,
        _check_water,
        _check_contracts,
    ):
        check(case, findings)


def rack_size(design: Design, system: System) -> int:
    """Systems in one rack; 0 where the system does not fit the design."""
    if design.cooling not in system.cooling:
        return 0
    return systems_per_rack(design.rack_kw, system.peak_kw, system.max_per_rack)


def housed_systems(case: Case) -> list[str]:
    """The names of the systems that fit some design."""
    return [system.name for system in case.systems if any(rack_size(design, system) for design in case.designs)]


def positions_of(design: Design) -> int:
    return design.rack_positions or rack_positions(design.hall_mw, design.rack_kw)


def _check_question(case: Case, findings: Findings) -> None:
    years, place = case.horizon.years, place_in(case, "objective")
    ranges = [(workload, *units_range(workload, year, years[0]), year) for workload in case.workloads for year in years]
    has_load = any(in_year(site.load_mw, year) for site in case.sites for year in years)
    must_build = has_load or any(least > 0 for _, least, _, _ in ranges)
    earns = any(most > 0 and revenue_per_unit_year(load, year) for load, _, most, year in ranges)
    if not case.sites:
        findings.error(place_in(case, "sites"), "the case has no site", "Add at least one.")
    elif case.objective == "min_cost" and not must_build:
        remedy = "Give a workload a `demand` or a site a `load_mw`, or set `objective` to max_compute or max_profit."
        findings.error(place, "the case asks for nothing: under min_cost it has no load and no demand", remedy)
    elif case.objective == "max_compute" and not any(most > least for _, least, most, _ in ranges):
        message = "the case asks for nothing: under max_compute no workload may exceed its demand"
        findings.error(place, message, "Give a workload a larger `max_demand`, or `max_demand: unlimited`.")
    elif case.objective == "max_profit" and not earns:
        report = findings.warn if must_build else findings.error
        message = (
            "no workload earns anything" if must_build else "the case asks for nothing: no workload earns anything"
        )
        report(place, f"{message} under max_profit", "Give a workload a `revenue_per_unit_year`.")


def _check_money_limits(case: Case, findings: Findings) -> None:
    caps = case.limits
    if case.objective == "max_compute" and caps.npv_cost is None:
        if caps.capex is None and caps.capex_per_year is None:
            message = "max_compute has no limit on money, so the plan fills every megawatt whatever it costs"
        else:
            message = "under max_compute with a capex cap alone, running costs play no part in how much is built"
        remedy = "Set `limits.npv_cost` to make power and other running costs count."
        findings.warn(place_in(case, "objective"), message, remedy)


def _check_sites(case: Case, findings: Findings) -> None:
    years = case.horizon.years
    entries = {use.row: use.entry for use in origin_of(case).catalog_uses if use.table == "sites"}
    for site in case.sites:
        place = place_in(case, "sites", site.name, "grid_mw")
        powered = next((year for year in years if in_year(site.grid_mw, year) > 0), None)
        if powered is None:
            findings.warn(place, "the site has no grid power within the horizon", "Extend the horizon, or drop it.")
        elif site.name in entries and not site.grid_committed and not in_year(site.load_mw, powered):
            wait = catalog.entries("sites")[entries[site.name]].facts["time_to_power_years"]
            if powered - years[0] < wait.value:
                message = (
                    f"power arrives in {powered}, but a new connection in {entries[site.name]} usually takes "
                    f"{wait.value:g} years ({wait.basis}), which from {years[0]} is {math.ceil(years[0] + wait.value)}"
                )
                findings.warn(place, message, "If the utility has committed to that date, set `grid_committed: true`.")
        wet = ("water_body_c", "waterside_cost", "waterside_cost_per_year", "waterside_lead_years")
        if not site.waterside and (given := [field for field in wet if getattr(site, field)]):
            place = place_in(case, "sites", site.name, given[0])
            findings.warn(place, "this has no effect, since the site is not by the water", "Add `waterside: true`.")
        if (site.lat is None) != (site.lon is None):
            findings.error(place_in(case, "sites", site.name), "it has only one of `lat` and `lon`", "Give both.")


def _check_hardware(case: Case, findings: Findings) -> None:
    for design in case.designs:
        if design.peak_pue is not None and design.pue is not None and design.peak_pue < design.pue:
            message = f"{design.peak_pue:g} is below the mean `pue` of {design.pue:g}"
            findings.error(place_in(case, "designs", design.name, "peak_pue"), message, "Raise it, or lower `pue`.")
        if positions_of(design) == 0:
            message = f"a hall of {design.hall_mw:g} MW holds no rack of {design.rack_kw:g} kW"
            findings.error(place_in(case, "designs", design.name), message, "Check the units of both.")
        unused = [
            field for field in ("heat_rejection", *PLANT_FIELDS) if getattr(design, field) not in (None, "water_body")
        ]
        if design.pue is not None and unused:
            place = place_in(case, "designs", design.name, unused[0])
            findings.warn(place, "this has no effect beside a fixed `pue`", "Remove `pue` to compute it from weather.")
        if design.needs_water_body and not any(site.waterside for site in case.sites):
            place = place_in(case, "designs", design.name)
            findings.warn(place, "it needs a body of water, and no site has one", "Give a site `waterside: true`.")
        if design.lead_years >= len(case.horizon.years):
            place = place_in(case, "designs", design.name, "lead_years")
            findings.warn(place, "no hall of this design can be ready within the horizon", "Extend the horizon.")
    housed = housed_systems(case)
    for system in case.systems:
        if system.name not in housed:
            needs = f"{' or '.join(system.cooling)} cooling and a `rack_kw` of at least {number(system.peak_kw)}"
            findings.warn(place_in(case, "systems", system.name), "it fits no design", f"Add a design with {needs}.")


def _check_workloads(case: Case, findings: Findings) -> None:
    check_workloads(case, housed_systems(case), findings)


def _check_markets(case: Case, findings: Findings) -> None:
    for market in case.markets:
        forecast, place = market.mean_price_per_mwh, place_in(case, "markets", market.name, "mean_price_per_mwh")
        if forecast is None:
            continue
        if not in_year(forecast, case.horizon.first):
            findings.error(place, f"the forecast has no price for {case.horizon.first}", "Start it with that year.")
        loaded = (
            not isinstance(market.price_per_mwh, Series)
            or ("markets", market.name, "price_per_mwh") in origin_of(case).series
        )
        price = hourly_values(case, "markets", market, "price_per_mwh") if loaded else None
        if price is not None and price.mean() <= 0.05 * abs(price).mean():
            message = f"the hourly prices average {number(price.mean())}, so no scaling keeps their shape"
            findings.error(place, message, "Use a year of prices with a mean well above 0.")


def _check_water(case: Case, findings: Findings) -> None:
    counted = case.limits.water_m3 is not None or any(
        s.water_m3 is not None or s.water_price_per_m3 for s in case.sites
    )
    if counted and (dry := [d.name for d in case.designs if d.pue is not None and d.water_l_per_kwh is None]):
        message = f"water is priced or capped, but {listed(dry)} has a fixed `pue` and so counts as using none"
        remedy = "Give it a `water_l_per_kwh`, 0 if you mean that, or remove `pue` to compute both."
        findings.warn(place_in(case, "designs", dry[0]), message, remedy)


def _check_contracts(case: Case, findings: Findings) -> None:
    for contract in case.contracts:
        if contract.min_mw > contract.max_mw:
            report = findings.error if contract.max_mw else findings.warn
            message = f"{contract.min_mw:g} is above `max_mw` of {contract.max_mw:g}, so no tranche can be signed"
            report(place_in(case, "contracts", contract.name, "min_mw"), message, "Lower it, or raise `max_mw`.")
