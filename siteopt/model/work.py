"""Work: each GPU serves at most one workload, and each workload gets its demand."""

import math
from collections import defaultdict

from siteopt.model.context import Context, Expression, Key, total
from siteopt.problem.work import Work


def add_work(model: Context) -> None:
    problem = model.problem
    pools, most_gpus = _gpu_pools(model)
    work = {(name, p.index): problem.work[name, p.year] for name in problem.workloads for p in problem.periods}
    bounds: dict[Key, tuple[float, float]] = {}
    for (w, p), each in work.items():
        bounds |= _options(model, w, p, each, most_gpus) if each.most else {}
    service = model.variables("service", bounds)
    # The capacity of one replica, where that is more than one GPU's.
    replicas = {
        (w, s, g, p): work[w, p].replica_gpus(g) * work[w, p].rates[g] / model.service_units[w, p]
        for w, s, g, p in bounds
        if work[w, p].replica_gpus(g) > 1
    }
    idles = [key for key in bounds if key in replicas or problem.workloads[key[0]].survive_site_loss]
    largest = {key: max(bounds[key][1], replicas.get(key, 0.0)) for key in idles}
    model.variables("standby", {key: (0, size) for key, size in largest.items()})
    used = model.variables("replica_used", dict.fromkeys(replicas, (0, 1)), whole=True)
    model.rules("whole_replica", {key: _held(model, key) >= size * used[key] for key, size in replicas.items()})
    model.rules("replica_needed", {key: _held(model, key) <= largest[key] * used[key] for key in replicas})

    by_pool, by_demand = defaultdict(list), defaultdict(list)
    for key in bounds:
        w, s, g, p = key
        units = model.service_units[w, p]
        by_pool[s, g, p].append(units / work[w, p].rates[g] * _held(model, key))
        by_demand[w, p].append(key)
        unit_years = units * problem.periods[p].length_years
        cost = (problem.workloads[w].cost_per_unit_year or {}).get(s, 0.0)
        model.opex[p].append(model.money(cost * unit_years) * service[key])
        model.revenue[p].append(model.money(work[w, p].revenue_per_unit * unit_years) * service[key])
        model.compute.append(work[w, p].weight * unit_years * service[key])

    model.rules("gpus_in_service", {key: total(gpus) <= total(pools[key]) for key, gpus in by_pool.items()})
    demand: dict[Key, Expression] = {}
    for (w, p), units in model.service_units.items():
        least, most = work[w, p].least / units, work[w, p].most / units
        served = total(service[key] for key in by_demand[w, p])
        demand[w, p] = (least, served, most if most < math.inf else None) if by_demand[w, p] else least == 0
    model.rules("demand", demand)
    _add_placement(model, work, {key: keys for key, keys in by_demand.items() if keys})


def _held(model: Context, key: Key) -> Expression:
    """Capacity kept for a workload, busy or standing by."""
    served = model.block.service[key]
    return served + model.block.standby[key] if key in model.block.standby else served


def _add_placement(
    model: Context, work: dict[tuple[str, int], Work], options: dict[tuple[str, int], list[Key]]
) -> None:
    """Single clusters, open sites, and the loss of any one site."""
    service, standby, is_open = model.block.service, model.block.standby, model.block.is_open
    clusters = {when: keys for when, keys in options.items() if work[when].single_cluster}
    chosen = model.variables("cluster_chosen", {key: (0, 1) for keys in clusters.values() for key in keys}, whole=True)
    model.rules("cluster_size", {key: service[key] <= service[key].ub * chosen[key] for key in chosen})
    model.rules("single_cluster", {when: total(chosen[key] for key in keys) <= 1 for when, keys in clusters.items()})
    needs_site: dict[Key, Expression] = {}
    survives: dict[Key, Expression] = {}
    for (w, p), keys in options.items():
        most, by_site = work[w, p].most / model.service_units[w, p], defaultdict(list)
        for key in keys:
            by_site[key[1]].append(key)
        for s, here in by_site.items():
            # Implied by the megawatt rows for whole openings, but it stops the relaxation from opening a sliver.
            if (w, p) in clusters:
                needs_site[w, s, p] = total(chosen[key] for key in here) <= is_open[s, p]
            elif most <= max(service[key].ub for key in here):
                needs_site[w, s, p] = total(service[key] for key in here) <= most * is_open[s, p]
            if model.problem.workloads[w].survive_site_loss:
                survives[w, s, p] = total(service[key] for key in here) <= total(
                    standby[key] for key in keys if key[1] != s
                )
    model.rules("service_needs_site", needs_site)
    model.rules("survive_site_loss", survives)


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


def _options(model: Context, w: str, p: int, work: Work, most_gpus: dict[Key, float]) -> dict[Key, tuple[float, float]]:
    """The sites and systems that could serve a workload, with the most that each could take."""
    capacities = {
        (s, g): min(work.most, units)
        for s in work.sites
        for g, rate in work.rates.items()
        if (units := rate * most_gpus.get((s, g, p), 0.0))
        and not (work.single_cluster and units < work.least * (1 - 1e-9))
    }
    units = model.service_units[w, p] = work.least or min(work.most, 1000 * max(work.rates.values(), default=1.0))
    return {(w, s, g, p): (0, capacity / units) for (s, g), capacity in capacities.items()}
