"""Warnings that need the hours: offers that the optimizer would speculate on."""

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
    listed_payment, first_year = problem.listed_payment_per_mw(contract), contract.available_from or 0
    periods = [period for period in problem.periods if period.year >= first_year]
    # With a price that falls, or a market that rises, only later years may pay.
    gains = [
        (
            problem.trading_earnings_per_mw(contract, period.year),
            listed_payment * min(1, (1 + contract.escalator) ** age),
            period,
        )
        for index, period in enumerate(periods)
        for age in [min(index, contract.term_years - 1)]
    ]
    earnings, payment, period = max(gains, key=lambda year: year[0] - year[1])
    if earnings - payment <= 1e-9 * abs(earnings):
        return None
    if contract.is_storage:
        field, unit, quantity = "price_per_kw_month", "kW-month", 12_000.0
    else:
        field, unit = "price_per_mwh", "MWh"
        quantity = float(problem.markets[contract.market].outputs[contract.name].sum())
    message = (
        f"in {period.year} it costs {payment / quantity:.2f} per {unit} and earns {earnings / quantity:.2f} at market "
        f"prices, so the plan may sign all {contract.max_mw:g} MW as a bet "
        f"({money((earnings - payment) * contract.max_mw)} a year)"
    )
    remedy = "Check that the price year is typical, or lower `max_mw` to what you would really sign."
    return Finding(place_in(problem.case, "contracts", contract.name, field), message, remedy)
