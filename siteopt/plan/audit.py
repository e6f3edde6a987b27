"""Prices a plan from its decisions alone and checks every rule. It uses neither the model nor its cuts."""

import math
from typing import Any

from siteopt.case.values import in_year
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.plan.best_service import best_service
from siteopt.plan.books import Books
from siteopt.plan.decisions import Decisions
from siteopt.plan.halls import audit_halls
from siteopt.plan.late_buying import late_buying_warnings
from siteopt.plan.ledger import Ledger
from siteopt.plan.power import PowerPeriod, audit_power
from siteopt.plan.racks import audit_racks, check_space
from siteopt.plan.returns import debt_service, returns_of
from siteopt.plan.schema import Audit, ContractRow, LeaseRow, Objective, RentalRow, ServiceRow, SiteRow, YearRow
from siteopt.plan.site_caps import audit_site_caps
from siteopt.plan.sites import open_sites
from siteopt.plan.totals import total_row
from siteopt.plan.tranches import Signed, audit_tranches, npv_after_horizon
from siteopt.plan.work import audit_work, gpu_pools
from siteopt.problem.accounts import LINES, REVENUE_LINES
from siteopt.problem.hardware import fit_out
from siteopt.problem.offers import Offer, Tranche
from siteopt.problem.periods import Period
from siteopt.problem.problem import Problem


def audit_decisions(problem: Problem, decisions: Decisions) -> Audit:
    case, timeline, ledger = problem.case, problem.timeline, Ledger(problem.accounts)
    books = Books(problem, ledger)
    opened = open_sites(books, decisions.sites)
    halls, fleet = audit_halls(books, decisions, opened), audit_racks(books, decisions)
    leases = audit_tranches(books, "leases", ((row.lease, row.year, row.mw) for row in decisions.leases))
    rentals = audit_tranches(books, "rentals", ((row.rental, row.year, row.gpus) for row in decisions.rentals))
    contracts = audit_tranches(books, "contracts", ((row.contract, row.year, row.mw) for row in decisions.contracts))
    for tranche in leases.new:
        name = tranche.offer.name
        lease, site, design = problem.leases[name], problem.sites[name], problem.designs[name]
        books.own(fit_out(problem.accounts, lease, site, design, tranche.start), tranche.size)
    check_space(books, fleet, halls.in_service, leases.running)
    by_year = {y: audit_power(books, y, opened, fleet, contracts.running, leases.running) for y in timeline.years}
    power = [each for year in by_year.values() for each in year]
    group_years = audit_site_caps(books, opened, power)
    pools, assignments = gpu_pools(problem, fleet, rentals.running), list(decisions.service)
    if not assignments and pools and case.workloads:
        assignments = best_service(problem, pools, ledger)
        books.notes.append("The plan has no `service`, so the audit found the best one for its racks.")
    service, shortfalls = audit_work(books, assignments, pools)
    books.check_pins()

    npv_cost, npv_revenue = ledger.npv_cost, 0.0 - ledger.present_value(lambda line: line in REVENUE_LINES)
    credit, debt = 0.0 - ledger.present_value(lambda line: LINES[line] == "credit"), debt_service(books)
    years = [total_row(ledger, year, periods, rentals.running, debt) for year, periods in by_year.items()]
    steps = [total_row(ledger, each.period.date, [each], rentals.running, debt) for each in power]
    _check_money(books, years, npv_cost)
    unit_years = (
        problem.work[r.workload, timeline.index(r.year)].weight * r.units * timeline.step_years for r in service
    )
    values = {"min_cost": npv_cost, "max_profit": npv_revenue - npv_cost, "max_compute": math.fsum(unit_years)}
    weights = [problem.accounts.operating_weight(period.index) for period in problem.periods]
    gpus = sum(weight * (row.gpus + row.rented_gpus) for weight, row in zip(weights, steps, strict=True))
    energy_mwh = sum(weight * row.energy_mwh for weight, row in zip(weights, steps, strict=True))
    utilization = _gpus_sold(problem, service) / gpus if gpus else None
    return Audit(
        case=case.name,
        valid=not books.violations,
        violations=tuple(books.violations),
        notes=tuple(books.notes),
        warnings=tuple(late_buying_warnings(books, fleet, pools, service)),
        objective=Objective(kind=case.objective, value=values[case.objective]),
        npv_cost=npv_cost,
        npv_revenue=npv_revenue,
        npv_cash_cost=npv_cost + credit,
        npv_horizon_credit=credit,
        npv_after_horizon=_contracts_after_horizon(books, contracts, power),
        npv_leases_after_horizon=sum(npv_after_horizon(books, each, lambda *_: 0.0) for each in (leases, rentals)),
        capex=ledger.total("capex"),
        cost_per_gpu_hour=npv_cost / (gpus * HOURS_PER_YEAR * timeline.step_years) if gpus else None,
        cost_per_mwh=npv_cost / energy_mwh if energy_mwh else None,
        returns=returns_of(books, fleet, years, utilization, npv_cost / npv_revenue if npv_revenue else None),
        sites=tuple(SiteRow(site=site, opened=timeline.date(p)) for site, p in opened.items()),
        halls=tuple(halls.ordered),
        retrofits=tuple(halls.retrofits),
        leases=tuple(LeaseRow(lease=t.offer.name, mw=t.size, **_dates(problem, t)) for t in leases.new),
        racks=tuple(fleet.bought),
        retirements=tuple(fleet.retirements),
        rentals=tuple(RentalRow(rental=t.offer.name, gpus=t.size, **_dates(problem, t)) for t in rentals.new),
        contracts=tuple(ContractRow(contract=t.offer.name, mw=t.size, **_dates(problem, t)) for t in contracts.new),
        service=tuple(service),
        shortfalls=tuple(shortfalls),
        years=tuple(years),
        quarters=tuple(steps) if case.horizon.step == "quarter" else (),
        site_years=tuple(row for each in power for row in each.sites),
        group_years=tuple(group_years),
        ledger=tuple(ledger.rows()),
    )


def _dates(problem: Problem, tranche: Tranche) -> dict[str, Any]:
    return {"year": problem.timeline.date(tranche.start), "last_year": problem.timeline.date(tranche.end - 1)}


def _gpus_sold(problem: Problem, service: list[ServiceRow]) -> float:
    """Summed over the periods, and discounted."""
    total = 0.0
    for row in service:
        p = problem.timeline.index(row.year)
        work = problem.work[row.workload, p]
        if rate := work.rates.get(row.system):
            total += problem.accounts.operating_weight(p) * work.utilization * row.units / rate
    return total


def _contracts_after_horizon(books: Books, contracts: Signed, power: list[PowerPeriod]) -> float:
    problem, last_of_season = books.problem, {each.period.season: each for each in power}

    def earnings(offer: Offer, period: Period) -> float:
        last = last_of_season.get(period.season)
        if last and offer.name in last.storage_earnings_per_mw:
            return last.storage_earnings_per_mw[offer.name]
        return problem.markets.trading_earnings_per_mw(problem.contracts[offer.name], period)

    return npv_after_horizon(books, contracts, earnings)


def _check_money(books: Books, years: list[YearRow], npv_cost: float) -> None:
    limits, at_most = books.problem.case.limits, books.violations.at_most
    for row in years:
        for kind, spent, cap in (("capex", row.capex, limits.capex_per_year), ("opex", row.opex, limits.opex_per_year)):
            at_most(
                f"limits.{kind}_per_year",
                None,
                row.year,
                f"{kind} is",
                spent,
                in_year(cap, row.year, math.inf),
                "money",
            )
    if limits.capex is not None:
        at_most("limits.capex", None, None, "capex is", books.ledger.total("capex"), limits.capex, "money")
    if limits.npv_cost is not None:
        at_most("limits.npv_cost", None, None, "the NPV of cost is", npv_cost, limits.npv_cost, "money")
