"""The one cash-flow ledger from which every sum of money in a plan comes."""

import math
from collections import defaultdict

from siteopt.plan.schema import LedgerKind, LedgerRow
from siteopt.problem.periods import Timeline

LINES: dict[str, LedgerKind] = {
    "site_opening": "capex",
    "waterside_works": "capex",
    "halls": "capex",
    "systems": "capex",
    "site_fixed": "opex",
    "waterside_upkeep": "opex",
    "hall_upkeep": "opex",
    "water": "opex",
    "energy": "opex",
    "delivery": "opex",
    "demand_charge": "opex",
    "service": "opex",
    "clean_payments": "opex",
    "clean_market_value": "opex",
    "storage_toll": "opex",
    "storage_earnings": "opex",
    "halls_credit": "credit",
    "systems_credit": "credit",
    "revenue": "revenue",
}


class Ledger:
    """Money paid is positive, and money received negative."""

    def __init__(self, timeline: Timeline) -> None:
        self.timeline = timeline
        self._amounts: defaultdict[tuple[int, str, str], float] = defaultdict(float)

    def pay(self, year: int, line: str, item: str, amount: float) -> None:
        if amount:
            self._amounts[year, line, item] += amount

    def buy(self, year: int, line: str, item: str, cost: float, in_service: int, life_years: int) -> None:
        """Pay for an asset, and take credit for the life that it has left after the horizon."""
        self.pay(year, line, item, cost)
        credit = cost * self.timeline.credited_share(in_service, life_years)
        self.pay(self.timeline.horizon.last + 1, f"{line}_credit", item, -credit)

    def total(self, kind: LedgerKind, year: int | None = None) -> float:
        entries = self._amounts.items()
        return math.fsum(amount for (when, line, _), amount in entries if LINES[line] == kind and year in (None, when))

    def present_value(self, *kinds: LedgerKind) -> float:
        entries, discount = self._amounts.items(), self.timeline.discount
        return math.fsum(amount * discount(year) for (year, line, _), amount in entries if LINES[line] in kinds)

    def rows(self) -> list[LedgerRow]:
        order, discount = list(LINES), self.timeline.discount
        entries = sorted(self._amounts.items(), key=lambda entry: (entry[0][0], order.index(entry[0][1])))
        return [
            LedgerRow(
                year=year, kind=LINES[line], line=line, item=item, amount=paid, present_value=paid * discount(year)
            )
            for (year, line, item), paid in entries
        ]
