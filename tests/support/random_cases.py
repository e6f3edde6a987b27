"""Seeded tiny cases that draw on every rule of the case format. Each day of their year is the same."""

import numpy as np

from support.cases import daily


def random_case(seed):
    rng = np.random.default_rng(seed)
    years = list(range(2027, 2027 + int(rng.integers(1, 4))))

    def pick(*options):
        return options[int(rng.integers(len(options)))]

    def between(low, high, digits=2):
        return round(float(rng.uniform(low, high)), digits)

    def by_year(low, high, digits=2):
        return pick(between(low, high, digits), {year: between(low, high, digits) for year in years[pick(0, 0, -1) :]})

    def shape(low, high):
        return daily(*(between(low, high) for _ in range(pick(4, 8))))

    markets = [
        {"name": f"m{i}", "price_per_mwh": shape(-20, 120), "clean_share": shape(0, 0.7)} for i in range(pick(1, 2))
    ]
    sites = [
        {
            "name": f"s{i}", "market": pick(*markets)["name"], "grid_mw": by_year(1.5, 4) if i else between(2, 4),
            "open_cost": between(0, 2e6), "fixed_cost_per_year": between(0, 2e5), "hall_cost_index": between(0.8, 1.3),
            "delivery_per_mwh": between(0, 20), "demand_charge_per_kw_month": between(0, 10),
            "load_mw": 0 if i else pick(0, 0, by_year(0.1, 0.6)), "load_shape": pick(1, shape(0.3, 1)),
        }
        for i in range(pick(1, 2, 3))
    ]  # fmt: skip
    designs = [
        {
            "name": cooling, "cooling": cooling, "rack_kw": pick(100, 130, 250), "hall_mw": pick(0.5, 0.8),
            "rack_positions": pick(3, 6), "life_years": pick(1, 2, 10), "cost_per_mw": between(1e6, 5e6),
            "cost_per_rack": between(0, 5e4), "lead_years": lead, "pue": between(1.1, 1.3),
            "peak_pue": between(1.3, 1.5),
        }
        for cooling, lead in [("air", 0), ("direct_liquid", pick(0, 1))][: pick(1, 2)]
    ]  # fmt: skip
    systems = [
        {
            "name": f"g{i}", "gpus": pick(40, 72), "peak_kw": pick(45, 70, 95), "price": between(3e5, 1.5e6),
            "cooling": pick(["direct_liquid"], ["air"]) if i else ["air", "direct_liquid"], "life_years": pick(1, 2, 5),
            "max_per_rack": pick(1, 2), "available_from": pick(*years) if i else 2027, "load_factor": between(0.5, 1),
        }
        for i in range(pick(1, 2))
    ]  # fmt: skip
    workloads = []
    for i in range(pick(1, 2)):
        allowed = [site["name"] for site in sites][: pick(1, 3, 3)]
        workloads.append(
            {
                "name": f"w{i}", "demand": by_year(30, 300, 0), "max_demand": between(310, 900, 0), "sites": allowed,
                "per_gpu": {system["name"]: between(0.8, 2) for system in systems}, "single_cluster": pick(False, True),
                "cost_per_unit_year": {name: between(0, 900) for name in allowed}, "weight": between(0.5, 2),
                "revenue_per_unit_year": by_year(3e3, 3e4),
            }
        )  # fmt: skip
    contracts = []
    for market in markets:
        for kind in ("solar", "wind", *["storage"] * pick(0, 1, 1)):
            terms = {"output": daily(0, between(0.5, 1), between(0.5, 1), 0) if kind == "solar" else shape(0.05, 0.9)}
            terms["price_per_mwh"] = between(40, 110)
            if kind == "storage":
                terms = {
                    "hours": pick(2, 6),
                    "round_trip_efficiency": between(0.6, 0.95),
                    "price_per_kw_month": between(3, 25),
                }
            contracts.append(
                {
                    "name": f"c{len(contracts)}", "market": market["name"], "kind": kind, "max_mw": between(4, 9),
                    "min_mw": pick(0, 1.5), "term_years": pick(1, 2, 15), "escalator": pick(0, 0.05),
                    "available_from": pick(2027, 2027, *years), **terms,
                }
            )  # fmt: skip
    limits = {
        "capex": between(8e6, 3e7), "npv_cost": between(8e6, 3e7), "capex_per_year": by_year(6e6, 2e7),
        "facility_mw": by_year(1.2, 4), "min_annual_clean": by_year(0.3, 1),
        "min_hourly_clean": pick(1, *[by_year(0.6, 0.98)] * 3),
    }  # fmt: skip
    if rng.random() < 0.5:
        for site in sites:
            site |= {"water_price_per_m3": between(0, 40), "water_m3": pick(None, between(2e3, 2e4))}
            site |= {"waterside": True, "waterside_cost": between(0, 1e6)} if rng.random() < 0.7 else {}
            site |= {"waterside_cost_per_year": between(0, 1e5), "waterside_lead_years": pick(0, 1)}
        for design in designs:
            design |= {"water_l_per_kwh": pick(0, between(0.2, 2)), "upkeep_per_mw_year": between(0, 3e5)}
        designs.append(designs[0] | {"name": "wet", "heat_rejection": "water_body", "water_l_per_kwh": 0, "pue": 1.05})
        markets[0]["mean_price_per_mwh"] = {year: between(20, 90) for year in years}
        markets[0]["price_per_mwh"] += 15
        limits["water_m3"] = between(1e3, 1e4)
    if len(workloads[0]["sites"]) > 1 and rng.random() < 0.5:
        workloads[0] |= {"survive_site_loss": True, "single_cluster": False}
    case = {
        "horizon": {"first": years[0], "last": years[-1]},
        "objective": pick("min_cost", "max_profit", "max_compute"),
        "finance": {"discount_rate": pick(0, 0.1)},
        "limits": {name: value for name, value in limits.items() if rng.random() < (0.6 if "hourly" in name else 0.3)},
        "markets": markets, "sites": sites, "designs": designs, "systems": systems, "workloads": workloads,
        "contracts": contracts,
    }  # fmt: skip
    if len(sites) > 1 and rng.random() < 0.6:
        members = pick({"sites": [site["name"] for site in sites[-2:]]}, {"markets": [sites[0]["market"]]})
        case["groups"] = [{"name": "group", "facility_mw": by_year(0.6, 3), "max_sites": pick(None, 1, 2), **members}]
        case["limits"] |= pick({}, {"max_sites": len(sites) - 1}, {"max_site_share": by_year(0.6, 0.9)})
    return case
