"""GPUs against demand, and megawatts against connections."""

from collections import defaultdict

from siteopt.reporting.content import Bars, Block, Section, Series, Table, Unit
from siteopt.reporting.plan.facts import Facts
from siteopt.reporting.style import BLUE, GREY, RULE, VERMILION
from siteopt.reporting.words import MEGAWATTS, clipped, figure_cell, mw, rounded, share_cell

_MOST_SYSTEMS, _MOST_SITES = 6, 12


def capacity_section(facts: Facts) -> Section | None:
    if facts.is_buyer or not any(row.gpus or row.rented_gpus for row in facts.steps):
        return None
    steps, fullest = facts.steps, facts.fullest
    most = max(steps, key=lambda row: row.gpus + row.rented_gpus)
    main = max(facts.gpus_by_system, key=lambda system: max(facts.gpus_by_system[system]), default=None)
    grid_mw = sum(row.grid_mw for row in facts.plan.site_years if row.year == fullest.year)
    title = f"The fleet reaches {rounded(most.gpus + most.rented_gpus)} GPUs in {most.year}"
    title += (
        f", and takes {mw(fullest.facility_mw)} of the {mw(grid_mw)} connected"
        if 0 < fullest.facility_mw <= grid_mw * 1.0001
        else ""
    )
    text = [f"The largest generation is {clipped(main)}." if main and len(facts.gpus_by_system) > 1 else ""]
    if any(work.least for work in facts.problem.work.values()):
        text.append(
            "Some demand goes unserved, at its penalty." if facts.plan.shortfalls else "All firm demand is served."
        )
    blocks: list[Block] = [_fleet(facts), *([_connections(facts)] if facts.peaks else []), _workloads(facts)]
    return Section("Capacity", title, [" ".join(text).strip()], blocks)


def _fleet(facts: Facts) -> Bars:
    problem, count = facts.problem, len(facts.steps)
    owned = sorted(facts.gpus_by_system.items(), key=lambda item: next(i for i, gpus in enumerate(item[1]) if gpus))
    series = [Series(name, gpus) for name, gpus in owned[:_MOST_SYSTEMS]]
    if others := [gpus for _, gpus in owned[_MOST_SYSTEMS:]]:
        series.append(Series("Other systems", list(map(sum, zip(*others, strict=True)))))
    if any(rented := [row.rented_gpus for row in facts.steps]):
        series.append(Series("Rented", rented, color=GREY))
    busy, units, gpus = (
        [0.0] * count,
        defaultdict[tuple[str, int], float](float),
        defaultdict[tuple[str, int], float](float),
    )
    for row in facts.plan.service:
        busy[p := problem.timeline.index(row.year)] += row.gpus
        units[row.workload, p] += row.units
        gpus[row.workload, p] += row.gpus
    firm = [0.0] * count
    for (name, p), work in problem.work.items():
        per_unit = (
            gpus[name, p] / units[name, p] if units[name, p] else 1 / max(work.rates.values(), default=float("inf"))
        )
        firm[p] += work.least * per_unit
    if any(firm):
        series.append(Series("Firm demand", firm, "line"))
    if any(abs(one - other) > 0.01 * max(busy) for one, other in zip(busy, firm, strict=True)):
        series.append(Series("All work served", busy, "dashed", VERMILION))
    note = "Demand is put into GPUs at the plan's own mix of systems." * any(firm)
    return Bars(
        "GPUs in service by generation, against demand",
        "Date",
        [str(row.year) for row in facts.steps],
        series,
        Unit("GPUs", rounded),
        note=note,
    )


def _connections(facts: Facts) -> Bars:
    rows = list(facts.peaks.values())[:_MOST_SITES]
    series = [
        Series("Peak power", [row.facility_mw for row in rows], color=BLUE),
        Series(
            "Connection unused",
            [max(0.0, min(row.grid_mw, 20 * row.facility_mw) - row.facility_mw) for row in rows],
            color=RULE,
        ),
    ]
    title = "Each site's peak against its connection"
    table = [
        [r.site, str(r.year), MEGAWATTS.cell(r.facility_mw), MEGAWATTS.cell(r.grid_mw)] for r in facts.peaks.values()
    ]
    notes = [f"The {_MOST_SITES} largest of {len(facts.peaks)} sites." * (len(facts.peaks) > _MOST_SITES)]
    notes.append(
        "On-site plants carry what the grid cannot." * any(row.facility_mw > row.grid_mw * 1.0001 for row in rows)
    )
    return Bars(
        title,
        "Site",
        [row.site for row in rows],
        series,
        MEGAWATTS,
        horizontal=True,
        labels=[_against(row.facility_mw, row.grid_mw) for row in rows],
        table=Table(title, ["Site", "Fullest in", "Peak power", "Connection then"], table),
        note=" ".join(notes).strip(),
    )


def _against(facility_mw: float, grid_mw: float) -> str:
    if facility_mw > 1.0001 * grid_mw:
        return f"{mw(facility_mw)} (grid: {mw(grid_mw)})"
    return f"{mw(facility_mw).removesuffix(' MW')} of {mw(grid_mw)}"


def _workloads(facts: Facts) -> Table:
    problem, served, rows = facts.problem, defaultdict[tuple[str, int], list[float]](lambda: [0.0, 0.0]), []
    for row in facts.plan.service:
        sums = served[row.workload, problem.timeline.index(row.year)]
        sums[0], sums[1] = sums[0] + row.units, sums[1] + row.gpus
    for name, workload in problem.workloads.items():
        p = max(range(problem.timeline.end), key=lambda p: (round(served[name, p][1]), problem.work[name, p].least))
        (units, gpus), demand = served[name, p], problem.work[name, p].least
        unit = {"training": "runs", "inference": f"{workload.demand_in} a second"}.get(workload.kind, "units")
        worst = min((1 - row.units / row.demand for row in facts.plan.shortfalls if row.workload == name), default=1.0)
        must = any(problem.work[name, each].least for each in range(problem.timeline.end))
        rows.append(
            [
                name,
                str(problem.timeline.date(p)),
                unit,
                figure_cell(demand if must else None),
                figure_cell(units),
                figure_cell(gpus),
                share_cell(worst if must else None),
            ]
        )
    return Table(
        "Each workload at its largest",
        ["Workload", "In", "Unit", "Demand", "Served", "GPUs", "Demand met, at worst"],
        rows,
    ).filled()
