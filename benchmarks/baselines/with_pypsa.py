"""A year of power procurement in PyPSA, for cases whose halls and racks are free, so that their load is known.

Each market is a bus. Load is met by contracts, storage and the grid, and surplus is sold at the grid's price.

python benchmarks/baselines/with_pypsa.py CASE simplex|ipm SECONDS
"""

import json
import sys
from pathlib import Path
from typing import Any

import pandas as pd
import pypsa
from core_case import HOURS, CoreCase, yearly


def load_mw(case: CoreCase, site: dict[str, Any]) -> float:
    mw = yearly(site.get("load_mw"), case.years[0])
    for workload in (each for each in case.rows("workloads").values() if each["sites"] == [site["name"]]):
        (design,), (system,) = case.rows("designs").values(), case.rows("systems").values()
        mw += workload["demand"] / system["gpus"] * system["peak_kw"] / 1000 * design["pue"]
    return mw


def network_of(case: CoreCase) -> pypsa.Network:
    network, prices = pypsa.Network(snapshots=range(HOURS)), {}
    for name, market in case.rows("markets").items():
        prices[name] = pd.Series(case.hourly(market["price_per_mwh"]))
        network.add("Bus", name)
        network.add("Generator", f"{name} grid", bus=name, p_nom=1e5, marginal_cost=prices[name])
        network.add(
            "Generator", f"{name} sales", bus=name, p_nom=1e5, p_min_pu=-1, p_max_pu=0, marginal_cost=prices[name]
        )
    for name, site in case.rows("sites").items():
        network.add("Load", name, bus=site["market"], p_set=load_mw(case, site))
    for name, offer in case.rows("contracts").items():
        size = {"bus": offer["market"], "p_nom_extendable": True, "p_nom_max": offer["max_mw"]}
        if offer["kind"] == "storage":
            store = {"max_hours": offer["hours"], "efficiency_store": offer["round_trip_efficiency"]}
            toll = 12_000 * offer["price_per_kw_month"]
            network.add("StorageUnit", name, **size, **store, capital_cost=toll, cyclic_state_of_charge=True)
        else:
            output = pd.Series(case.hourly(offer["output"]))
            paid = offer["price_per_mwh"] * output.sum()
            network.add("Generator", name, **size, p_min_pu=output, p_max_pu=output, capital_cost=paid)
    return network


def solve(case: CoreCase, method: str, seconds: float) -> dict[str, Any]:
    network, markets = network_of(case), case.rows("markets")
    model = network.optimize.create_model()
    unmatched = sum(
        (model["Generator-p"].sel(name=f"{name} grid") * (1 - case.hourly(market["clean_share"]))).sum()
        for name, market in markets.items()
    )
    allowed = 1 - yearly(case.limits["min_hourly_clean"], case.years[0])
    model.add_constraints(unmatched <= allowed * HOURS * network.loads.p_set.sum(), name="hourly-clean")
    options = {"solver": method, "time_limit": seconds, "output_flag": False}
    _, condition = network.optimize.solve_model(solver_name="highs", solver_options=options, io_api="direct")
    value = network.objective if condition == "optimal" else None
    return {"status": "stopped" if value is None else "solved", "objective": {"value": value, "bound": value}}


if __name__ == "__main__":
    print("\n" + json.dumps(solve(CoreCase(Path(sys.argv[1])), sys.argv[2], float(sys.argv[3]))))
