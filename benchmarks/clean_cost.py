"""Traces the cost of hourly clean power on real hours, and prints it beside a published study's as a Markdown table.

python benchmarks/clean_cost.py FOLDER_OF_PROCURE_4 CFE_CSV
"""

import csv
import sys
import tempfile
import time
from pathlib import Path

from ruamel.yaml import YAML

import siteopt

MARKETS = {"ERCOT West 2022": 0, "Germany 2023": 3}
TARGETS = (0.9, 0.95, 0.98, 1.0)
# An estimate: 100 hours at 45%, for 2,300 per kW over 20 years at 7.45%, with upkeep.
LONG_STORAGE = {
    "kind": "storage",
    "hours": 100,
    "round_trip_efficiency": 0.45,
    "price_per_kw_month": 21,
    "term_years": 1,
}
OFFERS = {
    "wind, solar, battery": ("wind", "solar", "battery"),
    "+ long storage": ("wind", "solar", "battery", "long"),
    "+ firm clean": ("wind", "solar", "battery", "nuclear"),
    "+ both": ("wind", "solar", "battery", "long", "nuclear"),
}
STUDY_OFFERS = {"": "wind, solar, battery", "+hydrogen": "+ long storage", "+hydrogen+clean_firm": "+ both"}


def plan_for(folder: Path, index: int, kinds: tuple[str, ...], limits: dict[str, float]) -> siteopt.Plan:
    """A flat 100 MW in one of the case's markets, with its offers at any size."""
    source, market = YAML(typ="safe").load(folder / "case.yaml"), f"market-{index}"
    offers = [*source["contracts"], {"name": f"long-{index}", "market": market, **LONG_STORAGE}]
    case = {key: source[key] for key in ("format", "horizon")} | {"limits": limits}
    case["markets"] = [row for row in source["markets"] if row["name"] == market]
    case["sites"] = [{"name": "site", "market": market, "grid_mw": 100, "load_mw": 100}]
    case["contracts"] = [
        row | {"max_mw": 9000, "term_years": 1}
        for row in offers
        if row["name"] in [f"{kind}-{index}" for kind in kinds]
    ]
    for series in (
        value for row in (*case["markets"], *case["contracts"]) for value in row.values() if type(value) is dict
    ):
        series["file"] = str(folder.resolve() / series["file"])
    with tempfile.TemporaryDirectory() as scratch:
        YAML(typ="safe").dump(case, Path(scratch, "case.yaml"))
        return siteopt.solve(scratch, gap=1e-3, time_limit=300)


def main() -> None:
    folder, study = map(Path, sys.argv[1:])
    targets = " | ".join(f"{target:.0%}" for target in TARGETS)
    print(
        f"| Hours | Offers | Grid alone | Annual: score | Annual: per MWh | {targets} | Seconds |\n" + "|---" * 10 + "|"
    )
    for name, index in MARKETS.items():
        grid, annual = (
            plan_for(folder, index, kinds, limits)
            for kinds, limits in (((), {}), (("wind", "solar"), {"min_annual_clean": 1}))
        )
        base = f"{grid.years[0].hourly_clean:.0%} | {annual.years[0].hourly_clean:.0%} | {annual.cost_per_mwh:.0f}"
        for label, kinds in OFFERS.items():
            started, cells = time.monotonic(), []
            for target in TARGETS:
                plan = plan_for(folder, index, kinds, {"min_hourly_clean": target})
                cells.append(f"{plan.npv_cost / annual.npv_cost - 1:+.0%}" if plan.status == "solved" else plan.status)
            print(f"| {name} | {label} | {base} | {' | '.join(cells)} | {time.monotonic() - started:.0f} |", flush=True)
    with study.open(encoding="utf-8") as stream:
        for row in (row for row in csv.DictReader(stream) if (row["region"], row["year"]) == ("Germany", "2025")):
            label = STUDY_OFFERS[row["technologies"].removeprefix("wind+solar+battery")]
            base = [f"{float(row[f'cfe_{key}_pct']):.0f}%" for key in ("grid_only", "annual_matching")]
            cells = [f"{float(row[f'net_premium_{100 * target:.0f}_pct']):+.0f}%" for target in TARGETS]
            cost = f"{float(row['net_cost_annual_matching']):.0f}"
            print(f"| Germany, {row['study']} | {label} | {' | '.join([*base, cost, *cells])} | |")


if __name__ == "__main__":
    main()
