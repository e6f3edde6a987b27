"""Every payment that comes with one MW or GPU of a tranche, but for what its output earns."""

from collections.abc import Callable

from siteopt.problem.accounts import Flow
from siteopt.problem.assets import Asset, asset_flows
from siteopt.problem.offers import Tranche
from siteopt.problem.periods import Period
from siteopt.problem.problem import Problem


def tranche_flows(problem: Problem, tranche: Tranche) -> list[Flow]:
    offer, timeline, accounts = tranche.offer, problem.timeline, problem.accounts
    first, signed = timeline.period(tranche.start), tranche.start - offer.lead
    flows = [Flow(p.index, offer.line, offer.payment(first, p)) for p in timeline.span(tranche.start, tranche.end)]
    if offer.table == "contracts":
        contract = problem.contracts[offer.name]
        if fee := _credit_support_fee(problem, tranche):
            flows += [Flow(period.index, "collateral", fee) for period in timeline.span(signed, tranche.end)]
        if tranche.is_new:
            flows.append(Flow(signed, "deposits", contract.deposit_per_mw))
        if problem.case.finance.contract_terms == "whole":
            owed = npv_after_horizon(problem, tranche) / accounts.discount(timeline.end)
            flows.append(Flow(timeline.end, "contracts_after_horizon", owed))
    elif offer.table == "upgrades":
        flows += _upgrade_flows(problem, tranche)
    elif offer.table == "leases" and tranche.is_new:
        price = problem.leases[offer.name].fit_out_per_mw * accounts.construction_index(signed)
        space = problem.designs[offer.name], problem.sites[offer.name]
        flows += asset_flows(accounts, Asset("fit_out", *space, price, signed, tranche.start, tranche.end))
    elif offer.table == "plants" and tranche.is_new:
        plant = problem.plants[offer.name]
        price, site = plant.cost_per_mw * accounts.construction_index(signed), problem.sites[plant.site]
        flows += asset_flows(accounts, Asset("plants", plant, site, price, signed, tranche.start, tranche.end))
    return flows


def npv_after_horizon(problem: Problem, tranche: Tranche, earnings: Callable[[Period], float] | None = None) -> float:
    """What is still to be paid after the horizon, net of what a contract earns: by default, at market prices."""
    offer, timeline, total = tranche.offer, problem.timeline, 0.0
    first, fee = timeline.period(tranche.start), _credit_support_fee(problem, tranche)
    for period in map(timeline.period, range(max(timeline.end, tranche.start), tranche.end)):
        net = offer.payment(first, period) + fee
        if offer.table == "contracts":
            earned = (
                earnings(period)
                if earnings
                else problem.markets.trading_earnings_per_mw(problem.contracts[offer.name], period)
            )
            net -= offer.left(first, period) * earned
        total += net * problem.accounts.operating_weight(period.index)
    return total


def _credit_support_fee(problem: Problem, tranche: Tranche) -> float:
    posted = problem.contracts[tranche.offer.name].credit_support_per_mw if tranche.offer.table == "contracts" else 0.0
    return posted * problem.case.finance.collateral_rate * problem.timeline.step_years


def _upgrade_flows(problem: Problem, tranche: Tranche) -> list[Flow]:
    """The price is the utility's quote, so it does not escalate. Refunds due after the horizon are credited at it."""
    upgrade, accounts, end = problem.upgrades[tranche.offer.name], problem.accounts, problem.timeline.end
    count, cost = problem.timeline.steps(upgrade.refund_years), upgrade.cost / upgrade.mw
    flows = [Flow(tranche.start - tranche.offer.lead, "grid_upgrades", cost)] if tranche.is_new else []
    for p in range(max(0, tranche.start + 1), tranche.start + 1 + count):
        refund = -cost * upgrade.refundable_share / count
        later = Flow(end, "upgrades_credit", refund * accounts.discount(p) / accounts.discount(end))
        flows.append(Flow(p, "upgrade_refunds", refund) if p < end else later)
    return flows
