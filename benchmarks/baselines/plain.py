"""The plain model: the core format's rules for `min_cost`, written straight into HiGHS with its default options.

Every hour has its own variables wherever storage or an hourly target needs them. Money is in millions.

python benchmarks/baselines/plain.py CASE GAP SECONDS
"""

import json
import math
import sys
from collections import defaultdict
from pathlib import Path
from typing import Any

import highspy
import numpy as np
from core_case import HOURS, CoreCase, floor, yearly
from scipy import sparse

Terms = list[tuple[Any, Any]]
"""Columns with their coefficients. Arrays of either make a row for each hour."""


class PlainModel:
    def __init__(self, case: CoreCase) -> None:
        self.case, self.years, self.v = case, case.years, 1 / (1 + case.data.get("finance", {}).get("discount_rate", 0))
        self.upper, self.whole, self.costs = list[float](), list[bool](), list[tuple[Any, Any]]()
        self.entries, self.row_bounds, self.row_count = list[np.ndarray](), list[np.ndarray](), 0
        self.gpus, self.facility_mw, self.load_mw, self.supply_mw, self.storage, self.capex = (
            defaultdict[Any, Terms](list) for _ in range(6)
        )
        self.one = self.column(1)
        self.rule([(self.one, 1)], 1, 1)
        for site in case.rows("sites").values():
            self.add_site(site)
        self.add_work()
        for contract in case.rows("contracts").values():
            self.add_contract(contract)
        for year in self.years:
            self.add_hours(year)
            self.rule(self.facility_mw[year], upper=yearly(case.limits.get("facility_mw"), year, math.inf))
            self.rule(self.capex[year], upper=yearly(case.limits.get("capex_per_year"), year, math.inf) / 1e6)
        spent = [term for terms in self.capex.values() for term in terms]
        self.rule(spent, upper=case.limits.get("capex", math.inf) / 1e6)

    def column(self, upper: float = math.inf, whole: bool = False, count: int = 0) -> Any:
        first = len(self.upper)
        self.upper += [upper] * (count or 1)
        self.whole += [whole] * (count or 1)
        return np.arange(first, first + count) if count else first

    def rule(self, terms: Terms, lower: float = -math.inf, upper: float = math.inf, hourly: bool = False) -> None:
        rows = self.row_count + np.arange(HOURS if hourly else 1)
        self.entries += [np.array(np.broadcast_arrays(rows, columns, values)) for columns, values in terms]
        self.row_bounds.append(np.tile([lower, upper], (len(rows), 1)))
        self.row_count += len(rows)

    def pay(self, columns: Any, amount: Any, year: int) -> None:
        self.costs.append((columns, amount * self.v ** (year - self.years[0]) / 1e6))

    def buy(self, column: int, cost: float, year: int, ready: int = 0, life: int = 0) -> None:
        self.pay(column, cost, year)
        self.capex[year].append((column, cost / 1e6))
        if (left := ready + life - self.years.stop) > 0:
            share = left / life if self.v == 1 else (1 - self.v**left) / (1 - self.v**life)
            self.pay(column, -cost * share, self.years.stop)

    def add_site(self, site: dict[str, Any]) -> None:
        case, opens = self.case, {year: self.column(1, True) for year in self.years}
        self.rule([(column, 1) for column in opens.values()], upper=1)
        mw, load = defaultdict[int, Terms](list), defaultdict[int, Terms](list)
        for design in case.rows("designs").values():
            self.add_halls(site, design, opens, mw, load)
        bill = case.hourly(case.rows("markets")[site["market"]]["price_per_mwh"]) + site.get("delivery_per_mwh", 0)
        for year in self.years:
            self.buy(opens[year], site.get("open_cost", 0), year)
            is_open = [(opens[each], 1) for each in self.years if each <= year]
            for column, _ in is_open:
                self.pay(column, site.get("fixed_cost_per_year", 0), year)
            if known_mw := yearly(site.get("load_mw"), year):
                self.rule(is_open, lower=1)
                mw[year].append((self.one, known_mw))
                load[year].append((self.one, known_mw * case.hourly(site.get("load_shape", 1))))
            self.rule([*mw[year], *((column, -yearly(site["grid_mw"], year)) for column, _ in is_open)], upper=0)
            for column, each in mw[year]:
                self.pay(column, 12_000 * site.get("demand_charge_per_kw_month", 0) * each, year)
            for column, each in load[year]:
                self.pay(column, (bill * each).sum(), year)
            self.facility_mw[year] += mw[year]
            self.load_mw[site["market"], year] += load[year]

    def add_halls(self, site: Any, design: Any, opens: dict[int, int], mw: Any, load: Any) -> None:
        positions = design.get("rack_positions", floor(design["hall_mw"] * 1000 / design["rack_kw"]))
        cost = design.get("cost_per_mw", 0) * design["hall_mw"] + design.get("cost_per_rack", 0) * positions
        halls, racks, lead = defaultdict(list), defaultdict(list), design.get("lead_years", 0)
        # A hall may be only partly filled, so twice what the connection could fill bounds an order.
        most = math.ceil(2 * max(yearly(site["grid_mw"], year) for year in self.years) / design["hall_mw"])
        for year in self.years[: len(self.years) - lead]:
            ordered = self.column(most, True)
            self.buy(ordered, site.get("hall_cost_index", 1) * cost, year, year + lead, design["life_years"])
            self.rule([(ordered, 1), *((opens[each], -most) for each in self.years if each <= year)], upper=0)
            for each in range(year + lead, year + lead + design["life_years"]):
                halls[each].append(ordered)
        for name, system in self.case.rows("systems").items():
            count = min(floor(design["rack_kw"] / system["peak_kw"]), system.get("max_per_rack", math.inf))
            it_mw, fits = count * system["peak_kw"] / 1000, count and design["cooling"] in system["cooling"]
            for year in (each for each in self.years if fits and each >= system.get("available_from", 0)):
                self.buy(bought := self.column(whole=True), count * system["price"], year, year, system["life_years"])
                for each in range(year, year + system["life_years"]):
                    racks[each].append((bought, it_mw))
                    self.gpus[site["name"], name, each].append((bought, -count * system["gpus"] / 1000))
                    mw[each].append((bought, it_mw * design.get("peak_pue", design["pue"])))
                    load[each].append((bought, it_mw * system.get("load_factor", 1) * design["pue"]))
        for year in self.years:
            self.rule([*((column, 1) for column, _ in racks[year]), *((h, -positions) for h in halls[year])], upper=0)
            self.rule([*racks[year], *((column, -design["hall_mw"]) for column in halls[year])], upper=0)

    def add_work(self) -> None:
        """In thousands of GPUs."""
        every = {name: system.get("units_per_gpu", 1) for name, system in self.case.rows("systems").items()}
        for workload in self.case.rows("workloads").values():
            for year in self.years:
                served, clusters, demand = [], [], yearly(workload.get("demand"), year) / 1000
                for site in workload.get("sites", self.case.rows("sites")):
                    for system, rate in workload.get("per_gpu", every).items():
                        served.append((gpus := self.column(), rate))
                        self.gpus[site, system, year].append((gpus, 1))
                        self.pay(gpus, 1000 * rate * workload.get("cost_per_unit_year", {}).get(site, 0), year)
                        if workload.get("single_cluster"):
                            clusters.append((chosen := self.column(1, True), 1))
                            self.rule([(gpus, rate), (chosen, -demand)], upper=0)
                self.rule(served, demand, demand)
                self.rule(clusters, upper=1)
        for (*_, year), terms in self.gpus.items():
            if year in self.years:
                self.rule(terms, upper=0)

    def add_contract(self, contract: dict[str, Any]) -> None:
        case, running, is_storage = self.case, defaultdict(list), contract["kind"] == "storage"
        price = case.hourly(case.rows("markets")[contract["market"]]["price_per_mwh"])
        output = case.hourly(contract.get("output", 0))
        listed = 12_000 * contract["price_per_kw_month"] if is_storage else contract["price_per_mwh"] * output.sum()
        for year in (each for each in self.years if each >= contract.get("available_from", 0)):
            size = self.column()
            if least := contract.get("min_mw"):
                signed = self.column(1, True)
                self.rule([(size, 1), (signed, -least)], lower=0)
                self.rule([(size, 1), (signed, -contract["max_mw"])], upper=0)
            for each in range(year, min(year + contract["term_years"], self.years.stop)):
                running[each].append((size, -1))
                self.pay(size, listed * (1 + contract.get("escalator", 0)) ** (each - year) - price @ output, each)
        for year, sizes in running.items():
            self.rule([(mw := self.column(contract["max_mw"]), 1), *sizes], 0, 0)
            (self.storage if is_storage else self.supply_mw)[contract["market"], year].append(
                (mw, contract if is_storage else output)
            )

    def add_hours(self, year: int) -> None:
        case, unmatched, loads, clean = self.case, [], [], []
        hourly, annual = (yearly(case.limits.get(f"min_{kind}_clean"), year) for kind in ("hourly", "annual"))
        for name, market in case.rows("markets").items():
            flat = [(column, mw) for column, mw in self.load_mw[name, year] if np.ndim(mw) == 0]
            self.rule([(flat_mw := self.column(), -1), *flat], 0, 0)
            net = [(flat_mw, np.ones(HOURS)), *(term for term in self.load_mw[name, year] if np.ndim(term[1]))]
            loads += [(column, mw.sum() / 1000) for column, mw in net]
            clean += [(column, output.sum() / 1000) for column, output in self.supply_mw[name, year]]
            net += [(column, -output) for column, output in self.supply_mw[name, year]]
            for mw, battery in self.storage[name, year]:
                charge, discharge, level = (self.column(count=HOURS) for _ in range(3))
                for columns, most in ((charge, 1), (discharge, 1), (level, battery["hours"])):
                    self.rule([(columns, 1), (mw, -most)], upper=0, hourly=True)
                flows = [(charge, -battery["round_trip_efficiency"]), (discharge, 1)]
                self.rule([(level, 1), (np.roll(level, 1), -1), *flows], 0, 0, hourly=True)
                for columns, sign in ((charge, 1), (discharge, -1)):
                    self.pay(columns, sign * case.hourly(market["price_per_mwh"]), year)
                    net.append((columns, sign))
            if hourly:
                self.rule([*net, (draw := self.column(count=HOURS), -1)], upper=0, hourly=True)
                unmatched.append((draw, (1 - case.hourly(market.get("clean_share", 0))) / 1000))
        if hourly:
            self.rule([*unmatched, *((column, -(1 - hourly) * gwh) for column, gwh in loads)], upper=0)
        self.rule([*clean, *((column, -annual * gwh) for column, gwh in loads)], lower=0)

    def solve(self, gap: float, seconds: float) -> dict[str, Any]:
        count, costs = len(self.upper), np.zeros(len(self.upper))
        for columns, amounts in self.costs:
            costs[columns] += amounts
        (rows, columns, values), bounds = np.hstack(self.entries), np.vstack(self.row_bounds)
        matrix = sparse.csr_array((values, (rows.astype(int), columns.astype(int))), (self.row_count, count))
        highs, everything = highspy.Highs(), np.arange(count, dtype=np.int32)
        highs.silent()
        highs.addVars(count, np.zeros(count), np.array(self.upper, dtype=float))
        highs.changeColsCost(count, everything, costs)
        highs.changeColsIntegrality(count, everything, np.array(self.whole, dtype=np.uint8))
        highs.addRows(self.row_count, *bounds.T.copy(), matrix.nnz, matrix.indptr[:-1], matrix.indices, matrix.data)
        highs.setOptionValue("mip_rel_gap", gap)
        highs.setOptionValue("time_limit", seconds)
        highs.run()
        figures = {"value": highs.getInfo().objective_function_value, "bound": highs.getInfo().mip_dual_bound}
        objective = {key: 1e6 * each if math.isfinite(each) else None for key, each in figures.items()}
        is_solved = highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return {"status": "solved" if is_solved else "stopped", "objective": objective}


if __name__ == "__main__":
    print(json.dumps(PlainModel(CoreCase(Path(sys.argv[1]))).solve(float(sys.argv[2]), float(sys.argv[3]))))
