"""A case in which a plan's early decisions stand, or as many of them as can."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from siteopt.case.case import Case
from siteopt.case.estate_schema import Pin
from siteopt.case.keep import decisions_to_keep, keeping_pins
from siteopt.case.quarters import end_of
from siteopt.case.schema import Limits
from siteopt.case.values import Row
from siteopt.plan.schema import Figures

ALL_KEPT = "all"
_TARGETS = ("min_annual_clean", "min_hourly_clean")
_OFFERS = ("lease", "contract", "rental", "upgrade", "plant", "retrofit")
_NAMES = ("site", "design", "system", *_OFFERS)


@dataclass(frozen=True)
class Commitment:
    pins: tuple[Pin, ...]
    offers: tuple[tuple[str, Row], ...]
    """What was signed, on the terms that the plan knew."""

    @staticmethod
    def of(case: Case, plan: Figures, through: float) -> "Commitment":
        decisions = decisions_to_keep(plan.model_dump(mode="json"), "the plan")
        kept = [each for each in decisions if each.date() < end_of(through)]
        leases, held = [lease.name for lease in case.leases], {row.site for row in case.existing}
        rows = keeping_pins(kept, leases, held, False, through, case.horizon.first)
        pins = tuple(Pin.model_validate(row | {"name": f"committed-{n}"}) for n, row in enumerate(rows, 1))
        offers = ((kind, row) for kind in _OFFERS for row in getattr(case, f"{kind}s"))
        return Commitment(pins, tuple((k, row) for k, row in offers if any(_signs(p, k, row.name) for p in pins)))

    def missing_in(self, case: Case) -> list[str]:
        named = dict.fromkeys((kind, name) for pin in self.pins for kind in _NAMES if (name := getattr(pin, kind)))
        return [
            f"the {kind} '{name}'" for kind, name in named if all(row.name != name for row in getattr(case, f"{kind}s"))
        ]

    def ways(self, case: Case) -> Iterator[tuple[str, Case]]:
        """From all of it to as much as can stand.

        Racks cannot run without power, nor be bought without money. An offer gives way only if the scenario changes it,
        so that no run slips out of a deal that has merely turned out badly.
        """
        yield ALL_KEPT, _pinned(case, self.pins)
        changed = [(kind, row.name) for kind, row in self.offers if row not in getattr(case, f"{kind}s")]
        racks = [pin for pin in self.pins if pin.of == "racks" and pin.at_least]
        signings = [pin for pin in self.pins if any(_signs(pin, *each) for each in changed)]
        names = ", ".join(name for _, name in changed)
        loosened = [(what, pins) for what, pins in ((names, signings), ("racks", racks)) if pins]
        loosened += [(f"racks and {names}", racks + signings)] * bool(racks and signings)
        for what, pins in loosened:
            yield f"{what} deferred", _pinned(case, [*self._but(pins), *(_deferred(pin, pins) for pin in pins)])
        for what, pins in loosened:
            yield f"{what} cancelled", _pinned(case, self._but(pins))
        lifted: dict[str, Any] = {
            "limits": Limits(**case.limits.model_dump(include={"facility_mw", "max_sites", "water_m3"})),
            "markets": tuple(market.model_copy(update=dict.fromkeys(_TARGETS)) for market in case.markets),
        }
        for what, pins in loosened[-2:] or [("", [])]:
            label = f"{what} cancelled, " * bool(what) + "budgets and targets waived"
            yield label, _pinned(case.model_copy(update=lifted), self._but(pins))

    def _but(self, pins: list[Pin]) -> list[Pin]:
        return [pin for pin in self.pins if pin not in pins]


def _signs(pin: Pin, kind: str, name: str) -> bool:
    return pin.of == f"{kind}s" and getattr(pin, kind) == name


def _pinned(case: Case, pins: Sequence[Pin]) -> Case:
    return case.model_copy(update={"pins": (*case.pins, *pins)})


def _deferred(pin: Pin, pins: list[Pin]) -> Pin:
    """As many, on that date or later."""
    alike = (each for each in pins if all(getattr(each, key) == getattr(pin, key) for key in ("of", *_NAMES)))
    count = sum(each.at_least or 0.0 for each in alike if (each.year or 0) >= (pin.year or 0))
    return pin.model_copy(update={"year": None, "first": pin.year, "at_least": count})
