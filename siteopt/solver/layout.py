"""Which columns of the program are which decisions, and how a solution becomes a plan's decisions."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from siteopt.case.values import in_year
from siteopt.engineering.hours import Floats
from siteopt.model.context import Context
from siteopt.plan.decisions import Assignment, Decisions, HallOrder, Opening, RackPurchase, Tranche
from siteopt.solver.program import Program

_NOISE = 1e-7


class Layout:
    def __init__(self, model: Context, program: Program) -> None:
        self._model, self._program = model, program
        block = model.block
        self.sites = program.columns([*block.is_open.values(), *block.waterside_built.values()])
        self.halls = program.columns(block.halls_so_far.values())
        self.choices = program.columns([*block.cluster_chosen.values(), *block.no_load.values()])
        self.racks = program.columns(block.racks_bought.values())
        self.tranches = program.columns(block.tranche_signed.values())
        self.replicas = program.columns(block.replica_used.values())
        self.structure = np.concatenate([self.choices, self.sites, self.halls])
        """The integer columns that are hard to choose. Racks are many and small, and round well."""
        self.integers = np.concatenate([self.structure, self.racks, self.replicas, self.tranches])
        self.site_of = np.full(len(program.lower), -1)
        """For each column, the index of its site."""
        site_index = {name: index for index, name in enumerate(model.problem.sites)}
        by_site = (
            (block.is_open, 0),
            (block.waterside_built, 0),
            (block.halls_so_far, 0),
            (block.racks_bought, 0),
            (block.service, 1),
            (block.standby, 1),
            (block.replica_used, 1),
            (block.cluster_chosen, 1),
        )
        for variables, position in by_site:
            self.site_of[program.columns(variables.values())] = [site_index[key[position]] for key in variables]

    def decisions(self, x: Floats) -> Decisions:
        model, block, periods = self._model, self._model.block, self._model.problem.periods

        def chosen(variables: Any) -> Iterator[tuple[Any, float]]:
            values = x[self._program.columns(variables.values())]
            return ((key, float(value)) for key, value in zip(variables, values, strict=True) if value > _NOISE)

        opened: dict[str, int] = {}
        for (site, p), is_open in chosen(block.is_open):
            if round(is_open):
                opened.setdefault(site, periods[p].year)
        so_far = {key: round(count) for key, count in chosen(block.halls_so_far)}
        halls = [
            HallOrder(site=site, design=design, ordered=periods[p].year, count=ordered)
            for (site, design, p), count in so_far.items()
            if (ordered := count - so_far.get((site, design, p - 1), 0))
        ]
        racks = [
            RackPurchase(site=site, design=design, system=system, year=periods[p].year, count=round(count))
            for (site, design, system, p), count in chosen(block.racks_bought)
            if round(count)
        ]
        tranches = [
            Tranche(contract=name, year=periods[p].year, mw=_tidy(mw)) for (name, p), mw in chosen(block.tranche_mw)
        ]
        served, standing_by, service = dict(chosen(block.service)), dict(chosen(block.standby)), []
        for key in served | standing_by:
            name, site, system, p = key
            year, scale = periods[p].year, model.service_units[name, p]
            units, rate = _tidy(served.get(key, 0.0) * scale), model.problem.work[name, year].rates[system]
            # Of GPUs that stand by, only those that something needs are listed.
            least_gpus = model.problem.work[name, year].replica_gpus(system)
            gpus = max(units / rate, least_gpus if least_gpus > 1 else 0) if units else 0.0
            if model.problem.workloads[name].survive_site_loss:
                gpus = (units + standing_by.get(key, 0.0) * scale) / rate
            if not gpus:
                continue
            service.append(Assignment(workload=name, site=site, system=system, year=year, units=units, gpus=gpus))
        # The solver may open a site that costs nothing, and never use it.
        used = {row.site for row in halls} | {
            name for name, site in model.problem.sites.items() if any(in_year(site.load_mw, p.year) for p in periods)
        }
        return Decisions(
            sites=tuple(Opening(site=site, opened=year) for site, year in opened.items() if site in used),
            halls=tuple(sorted(halls, key=lambda row: row.ordered)),
            racks=tuple(sorted(racks, key=lambda row: row.year)),
            contracts=tuple(sorted(tranches, key=lambda row: row.year)),
            service=tuple(sorted(service, key=lambda row: row.year)),
        )


def _tidy(value: float) -> float:
    """Without the solver's noise in the last digits."""
    return float(f"{value:.12g}")
