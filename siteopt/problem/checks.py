"""Warnings that need the hours: offers that the optimizer would speculate on, and caps that do not hold."""

from siteopt.case.case import place_in
from siteopt.case.schema import Contract
from siteopt.findings import Finding
from siteopt.problem.problem import Problem
from siteopt.wording import money


def speculation_warnings(problem: Problem) -> list[Finding]:
    return [found for contract in problem.case.contracts if (found := _speculation(problem, contract))]


def _speculation(problem: Problem, contract: Contract) -> Finding | None:
    if not contract.max_mw or (contract.available_from or 0) > problem.case.horizon.last:
        return None
    earnings, payment = problem.trading_earnings_per_mw(contract), problem.listed_payment_per_mw(contract)
    # A price that falls each year can start above the earnings and still end up below them.
    first_year = max(contract.available_from or 0, problem.case.horizon.first)
    term = problem.timeline.span(first_year, contract.term_years)
    gain = sum(p.discount * (earnings - payment * (1 + contract.escalator) ** (p.year - first_year)) for p in term)
    if max(gain, earnings - payment) <= 1e-9 * abs(earnings):
        return None
    if contract.is_storage:
        field, unit, quantity = "price_per_kw_month", "kW-month", 12_000.0
    else:
        field, unit = "price_per_mwh", "MWh"
        quantity = float(problem.markets[contract.market].outputs[contract.name].sum())
    gain_text = f" ({money((earnings - payment) * contract.max_mw)} a year)" if earnings > payment else ""
    message = (
        f"it costs {payment / quantity:.2f} per {unit}{' at first' if contract.escalator else ''} and earns "
        f"{earnings / quantity:.2f} at market prices, "
        f"so the plan may sign all {contract.max_mw:g} MW as a bet{gain_text}"
    )
    remedy = "Check that the price year is typical, or lower `max_mw` to what you would really sign."
    return Finding(place_in(problem.case, "contracts", contract.name, field), message, remedy)
