"""Energy, contracts, storage and clean scores, hour by hour, for the plain model."""

from collections import defaultdict

import numpy as np

from support.plain_money import yearly


def day(value):
    return value[:24] if isinstance(value, np.ndarray) else np.full(24, float(value))


def add_power(m):
    load, supply, clean = (defaultdict(m.h.expr) for _ in range(3))
    sites = {site["name"]: site for site in m.case["sites"]}
    for t in m.times:
        for site in sites.values():
            m.within(0, m.site_mw[site["name"], t], yearly(site["grid_mw"], t))
            _add_load(m, site["name"], site, t, load)
        for lease in m.case.get("leases", ()):
            _add_load(m, lease["name"], sites[lease["site"]] | {"load_mw": 0}, t, load)
    for contract in m.case["contracts"]:
        _add_contract(m, contract, supply, clean)
    for year in m.years:
        _add_targets(m, year, load, supply, clean)


def _price(m, market, t):
    (row,) = (row for row in m.case["markets"] if row["name"] == market)
    shape = day(row["price_per_mwh"])
    return shape * yearly(row.get("mean_price_per_mwh"), t, shape.mean() * m.money.index("power", t)) / shape.mean()


def _add_load(m, place, site, t, load):
    price, index = _price(m, site["market"], t), m.money.index("power", t)
    m.money.opex[t] += 12_000 * m.step * site["demand_charge_per_kw_month"] * index * m.site_mw[place, t]
    for hour in range(24):
        mw = m.mean_mw[place, t] + float(yearly(site["load_mw"], t) * day(site["load_shape"])[hour])
        load[site["market"], t, hour] += mw
        m.money.opex[t] += float(m.days(t) * (price[hour] + site["delivery_per_mwh"] * index)) * mw


def _add_contract(m, contract, supply, clean):
    storage = contract["kind"] == "storage"

    def payment(_, t):
        if storage:
            return 12_000 * m.step * contract["price_per_kw_month"]
        return contract["price_per_mwh"] * m.days(t) * day(contract["output"]).sum()

    running, _ = m.tranches("contracts", contract, contract["max_mw"], payment)
    for t in m.times:
        flows = (
            _battery(m.h, contract, running[t]) if storage else [float(x) * running[t] for x in day(contract["output"])]
        )
        for hour, flow in enumerate(flows):
            supply[contract["market"], t, hour] += flow
            m.money.opex[t] -= float(m.days(t) * _price(m, contract["market"], t)[hour]) * flow
            clean[t] += 0 if storage else flow


def _battery(h, terms, mw):
    charge, discharge, level = (h.addVariables(24) for _ in range(3))
    for hour in range(24):
        h.addConstr(charge[hour] <= mw)
        h.addConstr(discharge[hour] <= mw)
        h.addConstr(level[hour] <= terms["hours"] * mw)
        h.addConstr(level[hour] == level[hour - 1] + terms["round_trip_efficiency"] * charge[hour] - discharge[hour])
    return [discharge[hour] - charge[hour] for hour in range(24)]


def _add_targets(m, year, load, supply, clean):
    h, limits, weights = m.h, m.case["limits"], {t: m.days(t) / 365 for t in m.money.span(year, year + 1)}
    slots = [(market, t, hour) for market in m.case["markets"] for t in weights for hour in range(24)]
    total = h.qsum(weights[t] * load[market["name"], t, hour] for market, t, hour in slots)
    m.within(0, h.qsum(weights[t] * clean[t] for t in weights) - yearly(limits.get("min_annual_clean"), year) * total)
    if target := yearly(limits.get("min_hourly_clean"), year):
        unmatched, no_load = h.expr(), h.addBinary()
        for market, t, hour in slots:
            grid = h.addVariable()
            m.within(0, grid - load[market["name"], t, hour] + supply[market["name"], t, hour])
            unmatched += weights[t] * float(1 - day(market["clean_share"])[hour]) * grid
        m.within(0, 2000 * (1 - no_load) - total)
        m.within(0, (1 - target) * total + 2000 * no_load - unmatched)
