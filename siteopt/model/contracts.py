"""Contracts: tranches of clean power and storage, and what they earn in the market."""

from siteopt.case.values import in_year
from siteopt.model.context import Context
from siteopt.model.tranches import add_tranches


def add_contracts(model: Context) -> None:
    problem = model.problem
    for (name, p), mw in add_tranches(model, "contracts").items():
        contract, period = problem.contracts[name], problem.periods[p]
        # Under an hourly target, what storage earns is settled by the cuts.
        if not (contract.is_storage and in_year(problem.case.limits.min_hourly_clean, period.year)):
            model.pay(p, "clean_market_value", -problem.markets.trading_earnings_per_mw(contract, period), mw)
