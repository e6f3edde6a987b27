"""The lines of the ledger, and what a payment on each counts for."""

from typing import Literal, NamedTuple

from siteopt.case.schema import Finance
from siteopt.engineering.discounting import discount_factor
from siteopt.problem.periods import Timeline

LedgerKind = Literal["capex", "opex", "receipt", "tax", "credit", "owed", "revenue"]

_RUNNING_LINES = (
    "site_fixed", "waterside_upkeep", "hall_upkeep", "maintenance", "property_tax", "lease_rent", "gpu_rent", "water",
    "service", "shortfall", "carbon",
)  # fmt: skip
POWER_LINES = (
    "energy", "delivery", "demand_charge", "peak_charges", "minimum_bill", "exit_fee", "collateral",
    "plant_rent_and_upkeep", "fuel_and_running", "paused_work", "clean_payments", "clean_market_value",
    "other_payments", "other_market_value", "wheeling", "certificates", "deposits", "storage_toll", "storage_earnings",
)  # fmt: skip
_LINES_BY_KIND: dict[LedgerKind, tuple[str, ...]] = {
    "capex": (
        "site_opening",
        "waterside_works",
        "grid_upgrades",
        "plants",
        "halls",
        "retrofits",
        "fit_out",
        "systems",
        "sales_tax",
    ),
    "opex": (*_RUNNING_LINES, *POWER_LINES),
    "receipt": ("incentives", "resale", "upgrade_refunds"),
    "tax": ("tax_on_revenue", "tax_saved_on_opex", "tax_saved_on_depreciation", "tax_on_disposal"),
    "credit": (
        "halls_credit",
        "retrofits_credit",
        "fit_out_credit",
        "systems_credit",
        "plants_credit",
        "upgrades_credit",
        "tax_on_credit",
    ),
    "owed": ("contracts_after_horizon",),
    "revenue": ("revenue",),
}
LINES = {line: kind for kind, lines in _LINES_BY_KIND.items() for line in lines}
REVENUE_LINES = ("revenue", "tax_on_revenue")
"""These make `npv_revenue`, and all others `npv_cost`."""
TAXED_AS = {"opex": "tax_saved_on_opex", "revenue": "tax_on_revenue"}
_OPERATING = {line for line, kind in LINES.items() if kind in ("opex", "revenue", "tax")} - {"tax_on_disposal"}
_INTO_THE_STEP = {"start": 0.0, "middle": 0.5, "end": 1.0}


class Flow(NamedTuple):
    """Money paid is positive, and money received negative."""

    period: int
    line: str
    amount: float


def is_operating(line: str) -> bool:
    """Whether it accrues over a period. Other lines are paid as the period begins."""
    return line in _OPERATING


class Accounts:
    def __init__(self, timeline: Timeline, finance: Finance) -> None:
        self.timeline, self.finance = timeline, finance

    def years_until(self, period: int, operating: bool) -> float:
        return (period + operating * _INTO_THE_STEP[self.finance.operating_cash]) * self.timeline.step_years

    def discount(self, period: int, operating: bool = False) -> float:
        return discount_factor(self.finance.discount_rate, self.years_until(period, operating))

    def operating_weight(self, period: int) -> float:
        """What opex or revenue in a period counts for, after tax."""
        return (1 - self.finance.tax_rate) * self.discount(period, operating=True)

    def present_value(self, flows: list[Flow]) -> float:
        """After the tax that their opex saves."""
        return sum(
            amount * (self.operating_weight(p) if LINES[line] in TAXED_AS else self.discount(p, is_operating(line)))
            for p, line, amount in flows
        )

    def construction_index(self, period: int) -> float:
        return self._grown(self.finance.construction_escalation, period)

    def opex_index(self, period: int) -> float:
        return self._grown(self.finance.opex_escalation, period)

    def power_index(self, period: int) -> float:
        return self._grown(self.finance.power_escalation, period)

    def _grown(self, rate: float, period: int) -> float:
        """Prices move at each New Year."""
        if not rate:
            return 1.0
        return float((1 + rate) ** max(0, int(self.timeline.date(period)) - int(self.timeline.horizon.base)))
