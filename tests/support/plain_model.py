"""The case format's rules written straight into HiGHS, with every hour and none of the product's code.

It takes cases in which every day is the same, so 24 hours stand exactly for the year.
"""

import math
from collections import defaultdict

import highspy
import numpy as np

DAYS = 365


def yearly(value, year, before=0.0):
    if isinstance(value, dict):
        starts = [start for start in value if start <= year]
        return value[max(starts)] if starts else before
    return before if value is None else value


def day(value):
    return value[:24] if isinstance(value, np.ndarray) else np.full(24, float(value))


def unused_share(case, in_service, life):
    v = 1 / (1 + case["finance"]["discount_rate"])
    left = max(0, in_service + life - 1 - case["horizon"]["last"])
    return left / life if v == 1 else (1 - v**left) / (1 - v**life)


class PlainModel:
    def __init__(self, case):
        self.case, self.h = case, highspy.Highs()
        self.h.silent()
        self.h.setOptionValue("mip_rel_gap", 1e-9)
        self.h.setOptionValue("mip_feasibility_tolerance", 1e-8)
        self.years = range(case["horizon"]["first"], case["horizon"]["last"] + 1)
        self.capex, self.opex, self.revenue, self.facility, self.gpus, self.load = (
            defaultdict(self.h.expr) for _ in range(6)
        )
        self.water, self.site_mw, self.opened = defaultdict(self.h.expr), {}, {}
        self.credit, self.compute = self.h.expr(), self.h.expr()
        for site in case["sites"]:
            self.add_site(site)
        self.add_site_caps()
        self.add_work()
        self.add_power()

    def buy(self, year, cost, count, in_service, life):
        self.capex[year] += cost * count
        self.credit += cost * unused_share(self.case, in_service, life) * count

    def add_site(self, site):
        h, years = self.h, self.years
        opens = {year: h.addBinary() for year in years}
        h.addConstr(h.qsum(opens.values()) <= 1)
        is_open = {year: h.qsum(opens[y] for y in years if y <= year) for year in years}
        mean, peak, water, wet_orders = (defaultdict(h.expr) for _ in range(4))
        for design in self.case["designs"]:
            positions = design["rack_positions"]
            cost = site["hall_cost_index"] * (
                design["cost_per_mw"] * design["hall_mw"] + design["cost_per_rack"] * positions
            )
            halls, racks, power = defaultdict(h.expr), defaultdict(h.expr), defaultdict(h.expr)
            wet = design.get("heat_rejection") == "water_body"
            lead = design["lead_years"] + (site.get("waterside_lead_years", 0) if wet else 0)
            for year in years:
                if (ready := year + lead) in years and (site.get("waterside") or not wet):
                    ordered = h.addIntegral(0, 100)
                    h.addConstr(ordered <= 100 * is_open[year])
                    self.buy(year, cost, ordered, ready, design["life_years"])
                    for later in range(ready, ready + design["life_years"]):
                        halls[later] += ordered
                        self.opex[later] += design.get("upkeep_per_mw_year", 0) * design["hall_mw"] * ordered
                    wet_orders[year] += wet * ordered
                for system in self.case["systems"]:
                    size = min(math.floor(design["rack_kw"] / system["peak_kw"] + 1e-9), system["max_per_rack"])
                    if not size or design["cooling"] not in system["cooling"] or year < system["available_from"]:
                        continue
                    bought, mw = h.addIntegral(0, 500), size * system["peak_kw"] / 1000
                    self.buy(year, size * system["price"], bought, year, system["life_years"])
                    for later in range(year, year + system["life_years"]):
                        racks[later] += bought
                        power[later] += mw * bought
                        mean[later] += mw * system["load_factor"] * design["pue"] * bought
                        water[later] += mw * system["load_factor"] * 8760 * design.get("water_l_per_kwh", 0) * bought
                        peak[later] += mw * design["peak_pue"] * bought
                        self.gpus[site["name"], system["name"], later] += size * system["gpus"] * bought
                h.addConstr(racks[year] <= positions * halls[year])
                h.addConstr(power[year] <= design["hall_mw"] * halls[year])
        self.add_water(site, water, wet_orders)
        for year in years:
            price = self.price(site["market"], year)
            known = yearly(site["load_mw"], year)
            h.addConstr(is_open[year] >= (known > 0))
            h.addConstr(peak[year] + known <= yearly(site["grid_mw"], year))
            self.facility[year] += peak[year] + known
            self.site_mw[site["name"], year] = peak[year] + known
            self.opened[site["name"]] = is_open[year]
            self.capex[year] += site["open_cost"] * opens[year]
            self.opex[year] += site["fixed_cost_per_year"] * is_open[year]
            self.opex[year] += 12_000 * site["demand_charge_per_kw_month"] * (peak[year] + known)
            for hour in range(24):
                load = mean[year] + float(known * day(site["load_shape"])[hour])
                self.load[site["market"], year, hour] += load
                self.opex[year] += float(DAYS * (price[hour] + site["delivery_per_mwh"])) * load

    def add_site_caps(self):
        h, limits = self.h, self.case["limits"]
        h.addConstr(h.qsum(self.opened.values()) <= limits.get("max_sites", math.inf))
        for (_, year), mw in self.site_mw.items():
            if share := yearly(limits.get("max_site_share"), year):
                h.addConstr(mw <= share * self.facility[year])
        for group in self.case.get("groups", ()):
            names = group.get("sites") or [s["name"] for s in self.case["sites"] if s["market"] in group["markets"]]
            h.addConstr(h.qsum(self.opened[name] for name in names) <= (group["max_sites"] or math.inf))
            for year in self.years:
                cap = yearly(group["facility_mw"], year, math.inf)
                h.addConstr(h.qsum(self.site_mw[name, year] for name in names) <= cap)

    def add_water(self, site, water, wet_orders):
        h, built = self.h, self.h.expr()
        for year in self.years:
            builds = h.addBinary()
            built = built + builds
            h.addConstr(built <= 1)
            h.addConstr(wet_orders[year] <= 100 * built)
            h.addConstr(builds <= wet_orders[year])
            self.capex[year] += site.get("waterside_cost", 0) * builds
            self.opex[year] += site.get("waterside_cost_per_year", 0) * built
            self.opex[year] += site.get("water_price_per_m3", 0) * water[year]
            self.water[year] += water[year]
            h.addConstr(water[year] <= yearly(site.get("water_m3"), year, math.inf))

    def price(self, market, year):
        (row,) = (row for row in self.case["markets"] if row["name"] == market)
        shape = day(row["price_per_mwh"])
        return shape * yearly(row.get("mean_price_per_mwh"), year, shape.mean()) / shape.mean()

    def add_work(self):
        h, used = self.h, defaultdict(self.h.expr)
        for workload in self.case["workloads"]:
            for year in self.years:
                served, clusters, held = h.expr(), h.expr(), defaultdict(h.expr)
                for site in workload["sites"]:
                    for system, rate in workload["per_gpu"].items():
                        gpus, standby = h.addVariable(), h.addVariable()
                        used[site, system, year] += gpus + standby
                        held[site] += rate * (gpus + standby)
                        served += rate * gpus
                        self.opex[year] += workload["cost_per_unit_year"][site] * rate * gpus
                        if workload["single_cluster"]:
                            chosen = h.addBinary()
                            h.addConstr(gpus <= 20_000 * chosen)
                            clusters += chosen
                demand = yearly(workload["demand"], year)
                most = (
                    demand
                    if self.case["objective"] == "min_cost"
                    else max(demand, yearly(workload["max_demand"], year))
                )
                h.addConstr(demand <= served <= most)
                h.addConstr(clusters <= 1)
                for lost in held if workload.get("survive_site_loss") else ():
                    left = h.addVariable()
                    h.addConstr(left <= h.qsum(held[site] for site in held if site != lost))
                    h.addConstr(left >= served)
                self.revenue[year] += yearly(workload["revenue_per_unit_year"], year) * served
                self.compute += workload["weight"] * served
        for key, gpus in used.items():
            h.addConstr(gpus <= self.gpus[key])

    def add_power(self):
        h, years, limits = self.h, self.years, self.case["limits"]
        markets = {market["name"]: market for market in self.case["markets"]}
        supply, clean = defaultdict(h.expr), defaultdict(h.expr)
        for contract in self.case["contracts"]:
            running = defaultdict(h.expr)
            storage = contract["kind"] == "storage"
            payment = (
                12_000 * contract["price_per_kw_month"]
                if storage
                else contract["price_per_mwh"] * DAYS * day(contract["output"]).sum()
            )
            for year in years:
                mw, signed = h.addVariable(), h.addBinary()
                h.addConstr(mw <= contract["max_mw"] * (year >= contract["available_from"]) * signed)
                h.addConstr(mw >= contract["min_mw"] * signed)
                for later in range(year, year + contract["term_years"]):
                    running[later] += mw
                    self.opex[later] += float(payment * (1 + contract["escalator"]) ** (later - year)) * mw
                h.addConstr(running[year] <= contract["max_mw"])
                flows = (
                    self.battery(contract, running[year])
                    if storage
                    else [float(x) * running[year] for x in day(contract["output"])]
                )
                for hour, flow in enumerate(flows):
                    supply[contract["market"], year, hour] += flow
                    self.opex[year] -= float(DAYS * self.price(contract["market"], year)[hour]) * flow
                    clean[year] += 0 if storage else flow
        for year in years:
            load, unmatched = h.qsum(self.load[name, year, hour] for name in markets for hour in range(24)), h.expr()
            h.addConstr(clean[year] >= yearly(limits.get("min_annual_clean"), year) * load)
            if target := yearly(limits.get("min_hourly_clean"), year):
                for name, market in markets.items():
                    for hour in range(24):
                        grid = h.addVariable()
                        h.addConstr(grid >= self.load[name, year, hour] - supply[name, year, hour])
                        unmatched += float(1 - day(market["clean_share"])[hour]) * grid
                no_load = h.addBinary()
                h.addConstr(load <= 2000 * (1 - no_load))
                h.addConstr(unmatched <= (1 - target) * load + 2000 * no_load)

    def battery(self, contract, mw):
        h = self.h
        charge, discharge, level = (h.addVariables(24) for _ in range(3))
        for hour in range(24):
            h.addConstr(charge[hour] <= mw)
            h.addConstr(discharge[hour] <= mw)
            h.addConstr(level[hour] <= contract["hours"] * mw)
            h.addConstr(
                level[hour] == level[hour - 1] + contract["round_trip_efficiency"] * charge[hour] - discharge[hour]
            )
        return [discharge[hour] - charge[hour] for hour in range(24)]

    def optimum(self):
        """The best value, or None if the case is infeasible."""
        h, limits, years = self.h, self.case["limits"], self.years
        worth = {
            year: (1 + self.case["finance"]["discount_rate"]) ** (years[0] - year) for year in (*years, years.stop)
        }
        cost = h.qsum(worth[y] * (self.capex[y] + self.opex[y]) for y in years) - worth[years.stop] * self.credit
        revenue = h.qsum(worth[year] * self.revenue[year] for year in years)
        caps = [
            (h.qsum(self.capex[year] for year in years), limits.get("capex", math.inf), 1e-4),
            (cost, limits.get("npv_cost", math.inf), 1e-4),
        ]
        for year in years:
            caps.append((self.capex[year], yearly(limits.get("capex_per_year"), year, math.inf), 1e-4))
            caps.append((self.facility[year], yearly(limits.get("facility_mw"), year, math.inf), 1))
            caps.append((self.water[year], limits.get("water_m3", math.inf), 1))
        for amount, cap, scale in caps:
            if cap < math.inf:
                terms = (scale * amount).simplify()
                h.addRow(-math.inf, scale * cap - (terms.constant or 0), len(terms.idxs), terms.idxs, terms.vals)
        goal, unit = {"min_cost": (cost, 1e4), "max_profit": (revenue - cost, -1e4), "max_compute": (self.compute, -1)}[
            self.case["objective"]
        ]
        h.minimize(goal * (1 / unit))
        if h.getModelStatus() == highspy.HighsModelStatus.kInfeasible:
            return None
        assert h.getModelStatus() == highspy.HighsModelStatus.kOptimal
        return h.getObjectiveValue() * unit
