"""Work: each GPU serves at most one workload, and each workload gets its demand."""

import math
from collections import defaultdict

from siteopt.case.consistency import units_per_gpu
from siteopt.case.schema import Workload
from siteopt.case.values import in_year
from siteopt.model.context import Context, Expression, Key, total
from siteopt.problem.periods import Period


def add_work(model: Context) -> None:
    problem, is_open = model.problem, model.block.is_open
    pools, most_gpus = _gpu_pools(model)
    bounds: dict[Key, tuple[float, float]] = {}
    for workload in problem.workloads.values():
        for period in problem.periods:
            bounds |= _options(model, workload, period, most_gpus)
    service = model.variables("service", bounds)
    clusters = {key: (0, 1) for key in bounds if problem.workloads[key[0]].single_cluster}
    chosen = model.variables("cluster_chosen", clusters, whole=True)

    by_pool, by_demand, by_site = defaultdict(list), defaultdict(list), defaultdict(list)
    for key in bounds:
        w, s, g, p = key
        workload, period, units = problem.workloads[w], problem.periods[p], model.service_units[w, p]
        by_pool[s, g, p].append(units / units_per_gpu(workload, problem.systems[g]) * service[key])
        by_demand[w, p].append(key)
        by_site[w, s, p].append(key)
        unit_years = units * period.length_years
        model.opex[p].append(model.money((workload.cost_per_unit_year or {}).get(s, 0.0) * unit_years) * service[key])
        model.revenue[p].append(
            model.money(in_year(workload.revenue_per_unit_year, period.year) * unit_years) * service[key]
        )
        model.compute.append(workload.weight * unit_years * service[key])

    model.rules("gpus_in_service", {key: total(gpus) <= total(pools[key]) for key, gpus in by_pool.items()})
    demand: dict[Key, Expression] = {}
    for (w, p), units in model.service_units.items():
        least, most = (limit / units for limit in problem.units_range(problem.workloads[w], problem.periods[p].year))
        served = total(service[key] for key in by_demand[w, p])
        demand[w, p] = (least, served, most if most < math.inf else None) if by_demand[w, p] else least == 0
    model.rules("demand", demand)

    # Implied by the megawatt rows for whole openings, but it stops the relaxation from opening a sliver of a site.
    needs_site: dict[Key, Expression] = {}
    for (w, s, p), keys in by_site.items():
        most = problem.units_range(problem.workloads[w], problem.periods[p].year)[1] / model.service_units[w, p]
        if problem.workloads[w].single_cluster:
            needs_site[w, s, p] = total(chosen[key] for key in keys) <= is_open[s, p]
        elif most <= max(bounds[key][1] for key in keys):
            needs_site[w, s, p] = total(service[key] for key in keys) <= most * is_open[s, p]
    model.rules("service_needs_site", needs_site)
    model.rules("cluster_size", {key: service[key] <= bounds[key][1] * chosen[key] for key in clusters})
    one_cluster = {key: keys for key, keys in by_demand.items() if keys and keys[0] in clusters}
    model.rules("single_cluster", {key: total(chosen[k] for k in keys) <= 1 for key, keys in one_cluster.items()})


def _gpu_pools(model: Context) -> tuple[dict[Key, list[Expression]], dict[Key, float]]:
    """GPUs in service by site, system and period, and the most that the site's power could run."""
    pools, most_gpus = defaultdict(list), defaultdict[Key, float](float)
    for (s, p), racks in model.racks.items():
        site = model.problem.sites[s]
        headroom_mw = model.headroom_mw(site, model.problem.periods[p])
        for rack, count in racks:
            key = s, rack.system.name, p
            pools[key].append(rack.gpus * count)
            facility_mw = rack.it_mw * model.problem.halls[site.name, rack.design.name].draw.peak
            most_gpus[key] = max(most_gpus[key], rack.gpus * headroom_mw / facility_mw)
    return pools, most_gpus


def _options(
    model: Context, workload: Workload, period: Period, most_gpus: dict[Key, float]
) -> dict[Key, tuple[float, float]]:
    """The sites and systems that could serve a workload, with the most that each could take."""
    problem, p = model.problem, period.index
    least, most = problem.units_range(workload, period.year)
    if not most:
        return {}
    capacities = {
        (s, g): min(most, units)
        for s in workload.sites or problem.sites
        for g, system in problem.systems.items()
        if (units := units_per_gpu(workload, system) * most_gpus.get((s, g, p), 0.0))
        and not (workload.single_cluster and units < least * (1 - 1e-9))
    }
    best_rate = max((units_per_gpu(workload, system) for system in problem.systems.values()), default=0.0)
    units = model.service_units[workload.name, p] = least or min(most, 1000 * best_rate or 1.0)
    return {(workload.name, s, g, p): (0, capacity / units) for (s, g), capacity in capacities.items()}
