"""Clean power: the annual score as one row a year, and the variables on which the hourly score's cuts act."""

import math

import numpy as np

from siteopt.case.values import in_year
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.model.context import MWH_PER_UNIT, Context, Expression, Key, MatchedMarket, MatchedYear, total
from siteopt.problem.loads import LoadShape
from siteopt.problem.periods import Period


def add_clean(model: Context) -> None:
    problem, limits = model.problem, model.problem.case.limits
    annual = {p: target for p in problem.periods if (target := in_year(limits.min_annual_clean, p.year))}
    hourly = {p: target for p in problem.periods if (target := in_year(limits.min_hourly_clean, p.year))}
    shapes: dict[str, list[LoadShape]] = {name: [] for name in problem.markets}
    for market, shape in dict.fromkeys(key[:2] for key in model.loads):
        shapes[market].append(shape)
    periods = [period for period in problem.periods if period in annual or period in hourly]
    keys = [(m, i, period.index) for period in periods for m in shapes for i in range(len(shapes[m]))]
    load_mw = model.variables("load_mw", dict.fromkeys(keys, (0, math.inf)))
    model.rules(
        "market_load", {(m, i, p): load_mw[m, i, p] == total(model.loads[m, shapes[m][i], p]) for m, i, p in keys}
    )
    load = {
        period: total(shapes[m][i].mwh / MWH_PER_UNIT * load_mw[m, i, p] for m, i, p in keys if p == period.index)
        for period in periods
    }
    outputs = {c: float(mw.sum()) / MWH_PER_UNIT for m in problem.markets.values() for c, mw in m.outputs.items()}
    model.rules(
        "min_annual_clean",
        {
            p.index: total(energy * model.block.running_mw[c, p.index] for c, energy in outputs.items())
            >= target * load[p]
            for p, target in annual.items()
        },
    )
    _add_hourly(model, hourly, shapes, load)


def _add_hourly(
    model: Context, targets: dict[Period, float], shapes: dict[str, list[LoadShape]], load: dict[Period, Expression]
) -> None:
    problem, block = model.problem, model.block
    markets = {name: market for name, market in problem.markets.items() if shapes[name] or market.storage}
    keys: list[Key] = [(name, period.index) for period in targets for name in markets]
    unmatched = model.variables("unmatched", dict.fromkeys(keys, (0, math.inf)))
    earnings = model.variables(
        "storage_earnings", {key: (-math.inf, math.inf) if markets[key[0]].storage else (0, 0) for key in keys}
    )
    most_earned: dict[Key, Expression] = {}
    for name, p in keys:
        model.opex[p].append(-earnings[name, p])
        year = problem.periods[p].year
        trading = [(c, problem.trading_earnings_per_mw(problem.contracts[c], year)) for c in markets[name].storage]
        most_earned[name, p] = earnings[name, p] <= total(
            model.money(each) * block.running_mw[c, p] for c, each in trading
        )
    model.rules("most_earned", most_earned)

    waived = _waiver_without_load(model, list(targets), load)
    allowances = {
        p.index: total(unmatched[name, p.index] for name in markets) - (1 - target) * load[p] - waived[p] <= 0
        for p, target in targets.items()
        if markets
    }
    allowance = model.rules("min_hourly_clean", allowances)
    net_shapes = {
        name: np.array([*(shape.values for shape in shapes[name]), *(-mw for mw in market.outputs.values())])
        for name, market in markets.items()
    }
    for p in allowances:
        matched = [
            MatchedMarket(
                name,
                net_shapes[name].reshape(-1, HOURS_PER_YEAR),
                [block.load_mw[name, i, p] for i in range(len(shapes[name]))]
                + [block.running_mw[c, p] for c in (*market.outputs, *market.storage)],
                len(shapes[name]),
                unmatched[name, p],
                earnings[name, p],
                block.most_earned[name, p],
            )
            for name, market in markets.items()
        ]
        model.matched_years.append(MatchedYear(problem.periods[p], targets[problem.periods[p]], matched, allowance[p]))


def _waiver_without_load(
    model: Context, periods: list[Period], load: dict[Period, Expression]
) -> dict[Period, Expression]:
    """A year with no load has no score, so its batteries may charge from the grid as they like."""
    problem = model.problem
    storage_mw = sum(contract.max_mw for contract in problem.contracts.values() if contract.is_storage)
    doubtful = [period for period in periods if storage_mw and not _surely_has_load(model, period)]
    no_load = model.variables("no_load", {period.index: (0, 1) for period in doubtful}, whole=True)
    per_mw = HOURS_PER_YEAR / MWH_PER_UNIT
    most = {p: per_mw * sum(model.headroom_mw(site, p) for site in problem.sites.values()) for p in doubtful}
    model.rules("no_load_is_true", {p.index: load[p] <= most[p] * (1 - no_load[p.index]) for p in doubtful})
    return {p: per_mw * storage_mw * no_load[p.index] if p in doubtful else 0 for p in periods}


def _surely_has_load(model: Context, period: Period) -> bool:
    problem = model.problem
    for site in problem.sites.values():
        known = problem.known_loads[site.name]
        if in_year(site.load_mw, period.year) * known.scale * known.shape.mwh:
            return True
    has_demand = any(in_year(workload.demand, period.year) for workload in problem.workloads.values())
    return has_demand and all(system.load_factor for system in problem.systems.values())
