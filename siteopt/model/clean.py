"""Clean power: the annual score as one row a year, and the variables on which the hourly score's cuts act."""

import math

import numpy as np

from siteopt.case.values import in_year
from siteopt.engineering.hours import HOURS_PER_YEAR
from siteopt.model.context import MWH_PER_UNIT, Context, Expression, Key, MatchedMarket, MatchedYear, total
from siteopt.problem.loads import LoadShape
from siteopt.problem.periods import Period


def add_clean(model: Context) -> None:
    problem, limits, years = model.problem, model.problem.case.limits, model.problem.timeline.years
    annual = {year: target for year in years if (target := in_year(limits.min_annual_clean, year))}
    hourly = {year: target for year in years if (target := in_year(limits.min_hourly_clean, year))}
    shapes: dict[str, list[LoadShape]] = {name: [] for name in problem.markets}
    for market, shape in dict.fromkeys(key[:2] for key in model.loads):
        shapes[market].append(shape)
    periods = [period for period in problem.periods if period.year in annual or period.year in hourly]
    keys = [(m, i, period.index) for period in periods for m in shapes for i in range(len(shapes[m]))]
    load_mw = model.variables("load_mw", dict.fromkeys(keys, (0, math.inf)))
    model.rules(
        "market_load", {(m, i, p): load_mw[m, i, p] == total(model.loads[m, shapes[m][i], p]) for m, i, p in keys}
    )
    load = {
        year: total(
            shapes[m][i].mwh(problem.periods[p]) / MWH_PER_UNIT * load_mw[m, i, p]
            for m, i, p in keys
            if problem.periods[p].year == year
        )
        for year in annual | hourly
    }
    outputs = {c: output for market in problem.markets.values() for c, output in market.outputs.items()}
    clean = {
        year: total(
            float(output[period.hours].sum()) / MWH_PER_UNIT * model.block.contracts_running[c, period.index]
            for period in years[year]
            for c, output in outputs.items()
        )
        for year in annual
    }
    model.rules("min_annual_clean", {year: clean[year] >= target * load[year] for year, target in annual.items()})
    _add_hourly(model, hourly, shapes, load)


def _add_hourly(
    model: Context, targets: dict[int, float], shapes: dict[str, list[LoadShape]], load: dict[int, Expression]
) -> None:
    problem, block, running_mw = model.problem, model.block, model.block.contracts_running
    markets = {name: market for name, market in problem.markets.items() if shapes[name] or market.storage}
    slots = {year: [(name, p.index) for p in problem.timeline.years[year] for name in markets] for year in targets}
    keys: list[Key] = [key for year in slots.values() for key in year]
    unmatched = model.variables("unmatched", dict.fromkeys(keys, (0, math.inf)))
    earnings = model.variables(
        "storage_earnings", {key: (-math.inf, math.inf) if markets[key[0]].storage else (0, 0) for key in keys}
    )
    most_earned: dict[Key, Expression] = {}
    for name, p in keys:
        model.pay(p, "storage_earnings", -model.money_unit, earnings[name, p])
        most_earned[name, p] = earnings[name, p] <= total(
            model.money(problem.markets.trading_earnings_per_mw(problem.contracts[c], problem.periods[p]))
            * running_mw[c, p]
            for c in markets[name].storage
        )
    model.rules("most_earned", most_earned)

    waived = _waiver_without_load(model, list(targets), load)
    allowances = {
        year: total(unmatched[key] for key in slots[year]) - (1 - target) * load[year] - waived[year] <= 0
        for year, target in targets.items()
        if markets
    }
    allowance = model.rules("min_hourly_clean", allowances)
    net_shapes = {
        name: np.array([*(shape.values for shape in shapes[name]), *(-mw for mw in market.outputs.values())])
        for name, market in markets.items()
    }
    for year in allowances:
        matched = [
            MatchedMarket(
                name,
                problem.periods[p],
                np.ascontiguousarray(net_shapes[name].reshape(-1, HOURS_PER_YEAR)[:, problem.periods[p].hours]),
                [block.load_mw[name, i, p] for i in range(len(shapes[name]))]
                + [running_mw[c, p] for c in (*markets[name].outputs, *markets[name].storage)],
                len(shapes[name]),
                unmatched[name, p],
                earnings[name, p],
                block.most_earned[name, p],
            )
            for name, p in slots[year]
        ]
        model.matched_years.append(MatchedYear(targets[year], matched, allowance[year]))


def _waiver_without_load(model: Context, years: list[int], load: dict[int, Expression]) -> dict[int, Expression]:
    """A year with no load has no score, so its batteries may charge from the grid as they like."""
    problem, periods = model.problem, model.problem.timeline.years
    storage_mw = sum(contract.max_mw for contract in problem.contracts.values() if contract.is_storage)
    doubtful = [year for year in years if storage_mw and not any(_surely_has_load(model, p) for p in periods[year])]
    no_load = model.variables("no_load", dict.fromkeys(doubtful, (0, 1)), whole=True)
    per_mw = HOURS_PER_YEAR / MWH_PER_UNIT
    most = {
        year: per_mw * max(sum(model.headroom_mw(site, p) for site in problem.sites.values()) for p in periods[year])
        for year in doubtful
    }
    model.rules("no_load_is_true", {year: load[year] <= most[year] * (1 - no_load[year]) for year in doubtful})
    return {year: per_mw * storage_mw * no_load[year] if year in doubtful else 0 for year in years}


def _surely_has_load(model: Context, period: Period) -> bool:
    problem = model.problem
    for site in problem.sites.values():
        known = problem.known_loads[site.name]
        if in_year(site.load_mw, period.date) * known.scale * known.shape.mwh(period):
            return True
    needs_racks = any(
        work.least and workload.shortfall_cost_per_unit_year is None and not work.places.keys() & problem.rentals.keys()
        for name, workload in problem.workloads.items()
        for work in [problem.work[name, period.index]]
    )
    return needs_racks and all(system.load_factor for system in problem.systems.values())
