"""What is signed in tranches: power contracts and leases by the MW, and rentals by the GPU."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from siteopt.case.case import Case, hourly_values
from siteopt.case.estate_schema import Lease, Rental
from siteopt.case.schema import Contract
from siteopt.case.values import YearlyValue, first_date, in_year, price_in
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.problem.periods import Period, Timeline

OfferTable = Literal["contracts", "leases", "rentals"]


@dataclass(frozen=True, eq=False)
class Offer:
    table: OfferTable
    name: str
    line: str
    """Its payments' line in the ledger."""
    window: range
    """The periods in which a tranche may start."""
    term: int
    """In periods."""
    least: float
    """The smallest tranche."""
    most: YearlyValue
    price: YearlyValue
    escalator: float
    quantity: Callable[[Period], float]
    """What the price is paid on in a period, for each MW or GPU."""

    def most_running(self, period: Period) -> float:
        return math.inf if self.most is None else in_year(self.most, period.date)

    def payment(self, start: Period, period: Period) -> float:
        """For one MW or GPU of the tranche that began in `start`."""
        growth = (1 + self.escalator) ** int(period.date - start.date)
        return price_in(self.price, start.date) * growth * self.quantity(period)


@dataclass(frozen=True)
class Tranche:
    offer: Offer
    start: int
    end: int
    size: float


def offers_of(case: Case, timeline: Timeline) -> dict[OfferTable, dict[str, Offer]]:
    return {
        "contracts": {row.name: _contract(case, row, timeline) for row in case.contracts},
        "leases": {row.name: _lease(row, timeline) for row in case.leases},
        "rentals": {row.name: _rental(row, timeline) for row in case.rentals},
    }


def _kw_months(period: Period) -> float:
    return 12_000 * period.length_years


def _contract(case: Case, row: Contract, timeline: Timeline) -> Offer:
    window, term = timeline.window(row.available_from, row.available_until), timeline.steps(row.term_years)
    terms = window, term, row.min_mw, row.max_mw
    if row.is_storage:
        return Offer("contracts", row.name, "storage_toll", *terms, row.price_per_kw_month, row.escalator, _kw_months)
    output = hourly_values(case, "contracts", row, "output")
    seasons = map(timeline.period, range(timeline.steps(1)))
    mwh = {period.season: float(output[period.hours].sum()) for period in seasons}
    return Offer(
        "contracts", row.name, "clean_payments", *terms, row.price_per_mwh, row.escalator, lambda p: mwh[p.season]
    )


def _lease(row: Lease, timeline: Timeline) -> Offer:
    window = timeline.window(max(row.available_from or 0, first_date(row.price_per_kw_month)), row.available_until)
    window = range(window.start, min(window.stop, timeline.orders_end))
    terms = window, timeline.steps(row.term_years), row.min_mw, row.max_mw, row.price_per_kw_month, row.escalator
    return Offer("leases", row.name, "lease_rent", *terms, _kw_months)


def _rental(row: Rental, timeline: Timeline) -> Offer:
    window = timeline.window(first_date(row.price_per_gpu_hour), row.available_until)
    terms = window, timeline.steps(row.term_years) if row.term_years else 1, 0.0, row.max_gpus, row.price_per_gpu_hour
    return Offer("rentals", row.name, "gpu_rent", *terms, 0.0, lambda period: HOURS_PER_YEAR * period.length_years)
