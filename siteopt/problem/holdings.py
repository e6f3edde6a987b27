"""The rows of `existing`, resolved into periods."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from siteopt.case.case import Case
from siteopt.case.estate_schema import Existing, kind_of
from siteopt.case.quarters import end_of
from siteopt.case.schema import Design, Site
from siteopt.problem.assets import Asset
from siteopt.problem.hardware import Rack, hall_cost
from siteopt.problem.offers import Offer, OfferTable, Tranche
from siteopt.problem.periods import Timeline


@dataclass(frozen=True, eq=False)
class HeldHalls:
    design: Design
    count: int
    each: Asset


@dataclass(frozen=True, eq=False)
class HeldRacks:
    rack: Rack
    count: int
    each: Asset


@dataclass
class Holdings:
    sites: set[str] = field(default_factory=set)
    halls: dict[str, HeldHalls] = field(default_factory=dict)
    racks: dict[str, HeldRacks] = field(default_factory=dict)
    tranches: dict[str, Tranche] = field(default_factory=dict)
    expired: list[str] = field(default_factory=list)

    def tranches_of(self, table: OfferTable) -> list[Tranche]:
        return [tranche for tranche in self.tranches.values() if tranche.offer.table == table]


def holdings_of(
    case: Case,
    timeline: Timeline,
    sites: Mapping[str, Site],
    racks: Mapping[tuple[str, str], Rack],
    offers: Mapping[OfferTable, Mapping[str, Offer]],
) -> Holdings:
    held, designs = Holdings({row.site for row in case.existing if row.site}), {d.name: d for d in case.designs}
    for row in case.existing:
        kind, count = kind_of(row), row.count or 1
        if kind == "sites":
            continue
        if kind == "halls":
            site, design = sites[row.site or ""], designs[row.design or ""]
            start, end = _service(timeline, row, timeline.steps(design.life_years))
            price = hall_cost(site, design) if row.cost is None else row.cost / count
            hall = Asset("halls", design, site, price, None, start, end, still_to_pay=row.still_to_pay / count)
            held.halls[row.name] = HeldHalls(design, count, hall)
        elif kind == "racks":
            site, rack = sites[row.lease or row.site or ""], racks[row.lease or row.design or "", row.system or ""]
            start, end = _service(timeline, row, timeline.steps(rack.system.life_years))
            price = rack.price(timeline.date(start)) if row.cost is None else row.cost / count
            each = Asset("systems", rack.system, site, price, None, start, end, still_to_pay=row.still_to_pay / count)
            held.racks[row.name] = HeldRacks(rack, count, each)
        else:
            table: OfferTable = "leases" if row.lease else "contracts" if row.contract else "rentals"
            offer = offers[table][row.lease or row.contract or row.rental or ""]
            start, end = _service(timeline, row, offer.term)
            held.tranches[row.name] = Tranche(offer, start, end, row.mw or row.gpus or 0.0)
        if end <= max(0, start) or start >= timeline.end:
            held.expired.append(row.name)
            for rows in (held.halls, held.racks, held.tranches):
                rows.pop(row.name, None)
    return held


def _service(timeline: Timeline, row: Existing, life: int) -> tuple[int, int]:
    """Its first period, and the one after its last."""
    end = None if row.last_year is None else timeline.index_during(end_of(row.last_year))
    start = min(0, (end or 0) - life) if row.since is None else timeline.index(row.since)
    return start, start + life if end is None else end
