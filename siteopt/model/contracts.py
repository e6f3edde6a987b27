"""Contracts: tranches of clean power and storage, and what they pay."""

from collections import defaultdict

from siteopt.case.values import in_year
from siteopt.model.context import Context, Key, total


def add_contracts(model: Context) -> None:
    problem, contracts = model.problem, model.problem.contracts
    bounds: dict[Key, tuple[float, float]] = {
        (name, period.index): (0, contract.max_mw)
        for name, contract in contracts.items()
        for period in problem.periods
        if period.year >= (contract.available_from or 0)
    }
    tranche_mw = model.variables("tranche_mw", bounds)
    signed = model.variables("tranche_signed", {key: (0, 1) for key in bounds if contracts[key[0]].min_mw}, whole=True)
    model.rules("min_mw", {key: tranche_mw[key] >= contracts[key[0]].min_mw * signed[key] for key in signed})
    model.rules("unsigned", {key: tranche_mw[key] <= contracts[key[0]].max_mw * signed[key] for key in signed})

    running = defaultdict(list)
    for name, p in bounds:
        contract, signed_in = contracts[name], problem.periods[p].year
        for period in problem.timeline.span(signed_in, contract.term_years):
            running[name, period.index].append(tranche_mw[name, p])
            payment = problem.listed_payment_per_mw(contract) * (1 + contract.escalator) ** (period.year - signed_in)
            model.opex[period.index].append(model.money(payment) * tranche_mw[name, p])
    every = {(name, p.index): (0, contract.max_mw) for name, contract in contracts.items() for p in problem.periods}
    running_mw = model.variables("running_mw", every)
    model.rules("tranches_running", {key: running_mw[key] == total(running[key]) for key in every})
    for name, p in every:
        contract, year = contracts[name], problem.periods[p].year
        # Under an hourly target, what storage earns is settled by the cuts.
        if not (contract.is_storage and in_year(problem.case.limits.min_hourly_clean, year)):
            model.opex[p].append(-model.money(problem.trading_earnings_per_mw(contract, year)) * running_mw[name, p])
