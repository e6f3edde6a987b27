"""Audits what is signed in tranches: power contracts, leases and rentals."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from siteopt.plan.books import Books
from siteopt.problem.offers import Offer, OfferTable, Tranche
from siteopt.problem.periods import Period


@dataclass(frozen=True)
class Signed:
    new: list[Tranche]
    held: list[Tranche]
    running: dict[tuple[str, int], float]
    """MW or GPUs, by offer and period."""


def audit_tranches(books: Books, table: OfferTable, given: Iterable[tuple[str, float, float]]) -> Signed:
    """`given` has the offer, date and size of each."""
    problem, timeline, new = books.problem, books.problem.timeline, []
    unit, cap = ("GPUs", "max_gpus") if table == "rentals" else ("MW", "max_mw")
    for name, date, size in given:
        offer = problem.offers[table][name]
        if size and (p := books.period_of(name, "it is signed", date)) is not None:
            books.check_window(name, p, offer.window)
            books.violations.at_least("min_mw", name, date, "the tranche has", size, offer.least, unit)
            books.decided(table, p, size, **{table.removesuffix("s"): name})
            new.append(Tranche(offer, p, p + offer.term, size))
    for (name, p), count in Counter((tranche.offer.name, tranche.start) for tranche in new).items():
        books.violations.at_most("one_tranche_a_year", name, timeline.date(p), "it has", count, 1, "tranches")
    held, running = problem.held.tranches_of(table), defaultdict[tuple[str, int], float](float)
    for tranche in (*held, *new):
        offer, start = tranche.offer, timeline.period(tranche.start)
        for period in timeline.span(tranche.start, tranche.end):
            running[offer.name, period.index] += tranche.size
            books.ledger.pay(period.index, offer.line, offer.name, tranche.size * offer.payment(start, period))
    for (name, p), size in running.items():
        most = problem.offers[table][name].most_running(problem.periods[p])
        books.violations.at_most(cap, name, timeline.date(p), "running tranches total", size, most, unit)
    return Signed(new, held, dict(running))


def npv_after_horizon(books: Books, signed: Signed, earnings: Callable[[Offer, Period], float]) -> float:
    """What is still to be paid after the horizon, less the `earnings` of each MW."""
    timeline, total = books.problem.timeline, 0.0
    for tranche in (*signed.held, *signed.new):
        for period in map(timeline.period, range(timeline.end, tranche.end)):
            net = tranche.offer.payment(timeline.period(tranche.start), period) - earnings(tranche.offer, period)
            total += tranche.size * net * books.problem.accounts.operating_weight(period.index)
    return total
