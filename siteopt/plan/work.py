"""Audits which GPUs serve which workload."""

from collections import defaultdict
from collections.abc import Sequence

from siteopt.plan.decisions import Assignment
from siteopt.plan.estate import Books, Fleet
from siteopt.plan.schema import ServiceRow

GpuPools = dict[tuple[str, str, int], float]
"""GPUs by site, system and year."""


def gpu_pools(fleet: Fleet) -> GpuPools:
    pools: GpuPools = defaultdict(float)
    for (site, year), racks in fleet.items():
        for rack, count in racks.items():
            pools[site, rack.system.name, year] += rack.gpus * count
    return dict(pools)


def audit_work(books: Books, service: Sequence[Assignment], pools: GpuPools) -> list[ServiceRow]:
    rows = [row for given in service if (given.gpus or given.units) and (row := _serve(books, given))]
    assigned: GpuPools = defaultdict(float)
    served: defaultdict[tuple[str, int], dict[tuple[str, str], float]] = defaultdict(lambda: defaultdict(float))
    capacity: defaultdict[tuple[str, int], dict[str, float]] = defaultdict(lambda: defaultdict(float))
    held: defaultdict[tuple[str, str, str, int], float] = defaultdict(float)
    for row in rows:
        rate = books.problem.work[row.workload, row.year].rates.get(row.system, 0.0)
        capacity[row.workload, row.year][row.site] += row.gpus * rate
        assigned[row.site, row.system, row.year] += row.gpus
        served[row.workload, row.year][row.site, row.system] += row.units
        held[row.workload, row.site, row.system, row.year] += row.gpus
    broken = books.violations
    for (name, site, system, year), gpus in held.items():
        if (replica_gpus := books.problem.work[name, year].replica_gpus(system)) > 1:
            broken.at_least(
                "whole_replica", f"{name} on {system} at {site}", year, "it has", gpus, replica_gpus, "GPUs"
            )
    for (site, system, year), gpus in assigned.items():
        in_service = pools.get((site, system, year), 0.0)
        broken.at_most("gpus_in_service", f"{system} at {site}", year, "work takes", gpus, in_service, "GPUs")
    for name, workload in books.problem.workloads.items():
        for year in books.problem.case.horizon.years:
            work = books.problem.work[name, year]
            parts = [units for units in served[name, year].values() if units]
            broken.at_least("demand", name, year, "it gets", sum(parts), work.least, "units")
            broken.at_most("max_demand", name, year, "it gets", sum(parts), work.most, "units")
            if work.single_cluster:
                broken.at_most("single_cluster", name, year, "it is split over", len(parts), 1, "clusters")
            if workload.survive_site_loss:
                by_site = capacity[name, year].values()
                left = sum(by_site) - max(by_site, default=0.0)
                broken.at_least("survive_site_loss", name, year, "losing one site leaves", left, sum(parts), "units")
    return rows


def _serve(books: Books, given: Assignment) -> ServiceRow | None:
    workload, year = books.problem.workloads[given.workload], given.year
    item = f"{workload.name} on {given.system} at {given.site}"
    if not books.within_horizon(item, "it is served", year):
        return None
    work = books.problem.work[workload.name, year]
    rate = work.rates.get(given.system, 0.0)
    units = (given.gpus or 0.0) * rate if given.units is None else given.units
    gpus = given.gpus if given.gpus is not None else units / rate if rate else 0.0
    if not rate:
        books.violations.add("per_gpu", item, year, max(gpus, units), "GPUs", "this system cannot serve the workload")
    else:
        books.violations.at_most("per_gpu", item, year, "its GPUs are to serve", units, gpus * rate, "units")
    if units < gpus * rate * (1 - 1e-4) and gpus > work.replica_gpus(given.system) and not workload.survive_site_loss:
        books.notes.append(
            f"{item} in {year}: its GPUs could serve {gpus * rate:,.0f} units, but `units` says {units:,.0f}."
        )
    if given.site not in work.sites:
        books.violations.add("allowed_sites", item, year, units, "units", "the workload may not use this site")
    books.ledger.pay(year, "service", workload.name, units * (workload.cost_per_unit_year or {}).get(given.site, 0.0))
    books.ledger.pay(year, "revenue", workload.name, -units * work.revenue_per_unit)
    return ServiceRow(workload=workload.name, site=given.site, system=given.system, year=year, gpus=gpus, units=units)
