"""A case in which a plan's early decisions stand, and demand that can then not be met has a price."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from siteopt.case.case import Case
from siteopt.case.estate_schema import Pin
from siteopt.case.keep import decisions_to_keep, keeping_pins
from siteopt.case.quarters import end_of
from siteopt.case.schema import Limits
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.findings import Place, refuse, suggest
from siteopt.plan.schema import Figures

_PENALTY_OVER_COST = 3.0
_TARGETS = ("min_annual_clean", "min_hourly_clean")


def shortfall_costs(case: Case, plan: Figures, given: Mapping[str, float], place: Place) -> dict[str, float]:
    """For each workload that has none of its own."""
    names = [workload.name for workload in case.workloads]
    for name in (each for each in given if each not in names):
        raise refuse(place, f"the case has no workload '{name}'", suggest(name, names))
    units, gpus, costs = defaultdict[str, float](float), defaultdict[str, float](float), dict(given)
    for row in plan.service:
        units[row.workload], gpus[row.workload] = units[row.workload] + row.units, gpus[row.workload] + row.gpus
    for workload in case.workloads:
        if workload.shortfall_cost_per_unit_year is None and workload.name not in costs and units[workload.name]:
            cost = abs(plan.cost_per_gpu_hour or 0.0) * HOURS_PER_YEAR * gpus[workload.name] / units[workload.name]
            costs[workload.name] = float(f"{_PENALTY_OVER_COST * cost:.3g}")
    return costs


def with_shortfalls(case: Case, costs: Mapping[str, float]) -> Case:
    rows = (
        w.model_copy(update={"shortfall_cost_per_unit_year": costs[w.name]}) if w.name in costs else w
        for w in case.workloads
    )
    return case.model_copy(update={"workloads": tuple(rows)})


@dataclass(frozen=True)
class Commitment:
    pins: tuple[Pin, ...]

    @staticmethod
    def of(case: Case, plan: Figures, through: float) -> "Commitment":
        kept = [
            each
            for each in decisions_to_keep(plan.model_dump(mode="json"), "the plan")
            if each.date() < end_of(through)
        ]
        leases, held = [lease.name for lease in case.leases], {row.site for row in case.existing}
        rows = keeping_pins(kept, leases, held, False, through, case.horizon.first)
        return Commitment(tuple(Pin.model_validate(row | {"name": f"committed-{n}"}) for n, row in enumerate(rows, 1)))

    def exactly(self, case: Case) -> Case:
        return case.model_copy(update={"pins": (*case.pins, *self.pins)})

    def ways(self, case: Case) -> Iterator[tuple[str, Case]]:
        """From all of it to as much as can stand. Racks cannot run without power, nor be bought without money."""
        yield "all", self.exactly(case)
        racks = [pin for pin in self.pins if pin.of == "racks" and pin.at_least]
        others = [pin for pin in self.pins if pin not in racks]
        if racks:
            yield "racks deferred", Commitment((*others, *(_deferred(pin, racks) for pin in racks))).exactly(case)
            yield "racks cancelled", Commitment(tuple(others)).exactly(case)
        lifted: dict[str, Any] = {
            "limits": Limits(**case.limits.model_dump(include={"facility_mw", "max_sites", "water_m3"})),
            "markets": tuple(market.model_copy(update=dict.fromkeys(_TARGETS)) for market in case.markets),
        }
        yield (
            "racks cancelled, budgets and targets waived",
            Commitment(tuple(others)).exactly(case.model_copy(update=lifted)),
        )


def _deferred(pin: Pin, racks: list[Pin]) -> Pin:
    """As many, on that date or later."""
    alike = (
        each
        for each in racks
        if all(getattr(each, key) == getattr(pin, key) for key in ("site", "design", "system", "lease"))
    )
    count = sum(each.at_least or 0.0 for each in alike if (each.year or 0) >= (pin.year or 0))
    return pin.model_copy(update={"year": None, "first": pin.year, "at_least": count})
