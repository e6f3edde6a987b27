"""Prices a plan from its decisions alone and checks every rule. It uses neither the model nor its cuts."""

import math

from siteopt.case.values import in_year
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.plan.best_service import best_service
from siteopt.plan.decisions import Decisions
from siteopt.plan.estate import Books, audit_estate
from siteopt.plan.ledger import Ledger
from siteopt.plan.power import PowerYear, audit_power, audit_tranches, npv_after_horizon
from siteopt.plan.schema import Audit, Objective, YearRow
from siteopt.plan.site_caps import audit_site_caps
from siteopt.plan.work import audit_work, gpu_pools
from siteopt.problem.problem import Problem


def audit_decisions(problem: Problem, decisions: Decisions) -> Audit:
    case, ledger = problem.case, Ledger(problem.timeline)
    books = Books(problem, ledger)
    estate = audit_estate(books, decisions)
    tranches = audit_tranches(books, decisions.contracts)
    power = [audit_power(books, estate, tranches, year) for year in case.horizon.years]
    site_years = [row for year in power for row in year.sites]
    group_years = audit_site_caps(books, estate.sites, site_years)
    pools, assignments = gpu_pools(estate.fleet), list(decisions.service)
    if not assignments and pools and case.workloads:
        assignments = best_service(problem, pools, ledger.present_value("capex", "opex", "credit"))
        books.notes.append("The plan has no `service`, so the audit found the best one for its racks.")
    service = audit_work(books, assignments, pools)

    npv_cost, npv_revenue = ledger.present_value("capex", "opex", "credit"), 0.0 - ledger.present_value("revenue")
    years = [_year_row(ledger, year) for year in power]
    _check_money(books, years, npv_cost)
    compute = math.fsum(problem.work[row.workload, row.year].weight * row.units for row in service)
    value = {"min_cost": npv_cost, "max_profit": npv_revenue - npv_cost, "max_compute": compute}[case.objective]
    gpu_hours = sum(problem.timeline.discount(row.year) * row.gpus * HOURS_PER_YEAR for row in years)
    energy_mwh = sum(problem.timeline.discount(row.year) * row.energy_mwh for row in years)
    return Audit(
        case=case.name,
        valid=not books.violations,
        violations=tuple(books.violations),
        notes=tuple(books.notes),
        objective=Objective(kind=case.objective, value=value),
        npv_cost=npv_cost,
        npv_revenue=npv_revenue,
        npv_horizon_credit=0.0 - ledger.present_value("credit"),
        npv_after_horizon=npv_after_horizon(books, tranches, power[-1]),
        capex=ledger.total("capex"),
        cost_per_gpu_hour=npv_cost / gpu_hours if gpu_hours else None,
        cost_per_mwh=npv_cost / energy_mwh if energy_mwh else None,
        sites=tuple(estate.sites),
        halls=tuple(estate.halls),
        racks=tuple(estate.racks),
        contracts=tuple(tranches),
        service=tuple(service),
        years=tuple(years),
        site_years=tuple(site_years),
        group_years=tuple(group_years),
        ledger=tuple(ledger.rows()),
    )


def _year_row(ledger: Ledger, power: PowerYear) -> YearRow:
    return YearRow(
        year=power.year,
        gpus=sum(site.gpus for site in power.sites),
        it_mw=sum(site.it_mw for site in power.sites),
        facility_mw=sum(site.facility_mw for site in power.sites),
        energy_mwh=power.energy_mwh,
        capex=ledger.total("capex", power.year),
        opex=ledger.total("opex", power.year),
        revenue=0.0 - ledger.total("revenue", power.year),
        annual_clean=power.annual_clean,
        hourly_clean=power.hourly_clean,
        grid_co2_t=power.grid_co2_t,
        water_m3=sum(site.water_m3 for site in power.sites),
    )


def _check_money(books: Books, years: list[YearRow], npv_cost: float) -> None:
    limits, at_most = books.problem.case.limits, books.violations.at_most
    for row in years:
        cap = in_year(limits.capex_per_year, row.year, math.inf)
        at_most("limits.capex_per_year", None, row.year, "capex is", row.capex, cap, "money")
    if limits.capex is not None:
        at_most("limits.capex", None, None, "capex is", books.ledger.total("capex"), limits.capex, "money")
    if limits.npv_cost is not None:
        at_most("limits.npv_cost", None, None, "the NPV of cost is", npv_cost, limits.npv_cost, "money")
