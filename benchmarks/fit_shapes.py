"""Fit data/shapes.toml to real years of hourly data, and print real against modelled statistics.

    uv run --with pyarrow benchmarks/fit_shapes.py REAL_DATA_FOLDER

The folder holds the publishers' files named below, under prices/, carbon/, renewables/ and weather/.
"""

import argparse
import gzip
import json
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from statistics import NormalDist
from typing import Any

import numpy as np
import pandas as pd

from siteopt.case.modelled import generate_market
from siteopt.engineering import shapes
from siteopt.engineering.hours import HOURS_PER_YEAR, Floats
from siteopt.resources import DATA_DIR

Table = dict[str, Any]

ONE_HOUR = pd.Timedelta(hours=1)
CLEAN_FUELS = ["WND", "SUN", "WAT", "NUC"]
OTHER_FUELS = ["NG", "COL", "OIL", "OTH"]
TUNED_STATISTICS = ("wind_capture", "solar_capture", "daily_spread")


@dataclass(frozen=True)
class Hub:
    label: str
    files: str
    column: str


HUBS = {
    "ercot-north": Hub("ERCOT North hub real-time", "ercot_lmp_rt_15min_hubs_2024Q?.csv.gz", "North LMP"),
    "ercot-west": Hub("ERCOT West hub real-time", "ercot_lmp_rt_15min_hubs_2024Q?.csv.gz", "West LMP"),
    "minnesota": Hub("MISO Minnesota hub real-time", "miso_lmp_rt_hr_hubs_2022.csv.gz", "Minnesota Hub LMP"),
    "indiana": Hub("MISO Indiana hub real-time", "miso_lmp_rt_hr_hubs_2022.csv.gz", "Indiana Hub LMP"),
    "illinois": Hub("MISO Illinois hub real-time", "miso_lmp_rt_hr_hubs_2022.csv.gz", "Illinois Hub LMP"),
    "mississippi": Hub("MISO Mississippi hub real-time", "miso_lmp_rt_hr_hubs_2022.csv.gz", "Mississippi Hub LMP"),
    "spp-north": Hub("SPP North hub real-time", "spp_lmp_rt_5min_hubs_2022Q?.csv.gz", "North Hub LMP"),
    "np15": Hub("CAISO NP15 day-ahead", "US-CAL-CISO_electricity_prices_2022.csv.gz", "Price (USD/MWh)"),
}
GRIDS = {"ERCO": "ERCOT", "MISO": "MISO", "PJM": "PJM", "SOCO": "Southern Company", "CISO": "CAISO", "BPAT": "BPA"}


@dataclass(frozen=True)
class Region:
    """One real year. Regions with the same seed share their modelled weather."""

    hub: str
    grid: str
    wind_grid: str
    year: int
    utc_offset_hours: int
    seed: int


REGIONS = {
    "ercot-north": Region("ercot-north", "ERCO", "ERCO", 2024, -6, seed=1),
    "ercot-west": Region("ercot-west", "ERCO", "ERCO", 2024, -6, seed=1),
    "miso-north": Region("minnesota", "MISO", "MISO", 2022, -6, seed=2),
    "spp-north": Region("spp-north", "MISO", "MISO", 2022, -6, seed=2),
    "pjm-east": Region("indiana", "PJM", "PJM", 2022, -5, seed=3),
    "pjm-west": Region("illinois", "PJM", "PJM", 2022, -6, seed=3),
    "southeast": Region("mississippi", "SOCO", "MISO", 2022, -5, seed=4),
    "california": Region("np15", "CISO", "CISO", 2022, -8, seed=5),
    "northwest": Region("np15", "BPAT", "BPAT", 2022, -8, seed=6),
}


@dataclass(frozen=True)
class Market:
    region: str
    tmy3_station: int
    borrowed: tuple[str, ...] = ()


ALL = ("price", "clean", "wind")
MARKETS = {
    "northern-virginia": Market("pjm-east", 724030, ("price",)),
    "columbus": Market("pjm-east", 724280, ("price",)),
    "dallas": Market("ercot-north", 722590),
    "abilene": Market("ercot-west", 722660),
    "phoenix": Market("california", 722780, ALL),
    "atlanta": Market("southeast", 722190, ("price", "wind")),
    "chicago": Market("pjm-west", 725300, ("price",)),
    "des-moines": Market("miso-north", 725460),
    "omaha": Market("spp-north", 725500, ("clean", "wind")),
    "memphis": Market("southeast", 723340, ALL),
    "salt-lake-city": Market("california", 725720, ALL),
    "reno": Market("california", 724880, ALL),
    "cheyenne": Market("spp-north", 725640, ALL),
    "hillsboro": Market("northwest", 726986, ALL),
    "quincy": Market("northwest", 727826, ALL),
    "pendleton": Market("northwest", 726880, ("price",)),
    "fargo": Market("miso-north", 727530),
    "stockton": Market("california", 724920),
}


def read_prices(folder: Path, hub: Hub) -> pd.Series:
    """Hourly prices by UTC hour beginning."""
    paths = sorted((folder / "prices").glob(hub.files))
    if hub.files.startswith("US-"):
        return pd.Series(pd.read_csv(paths[0], index_col=0, parse_dates=True)[hub.column])
    prices = pd.concat(pd.read_csv(path, skiprows=3, index_col=0, parse_dates=True)[hub.column] for path in paths)
    # EIA stamps the end of each interval.
    return pd.Series(prices.resample("h", closed="right", label="left").mean())


@cache
def read_fuel_mix(folder: Path, grid: str) -> pd.DataFrame:
    """EIA-930 generation by fuel, by UTC hour beginning."""
    if grid == "ERCO":
        rows = pd.read_parquet(folder / "renewables" / "eia930_ERCO_fuelmix_2023-2025.parquet")
        mix = rows.pivot_table(index="timestamp", columns="fueltype", values="gen_mw")
    else:
        mix = pd.read_csv(folder / "carbon" / f"{grid}_NG_&_avgCI.csv.gz", index_col=0, parse_dates=True)
    # Stamps are hour ending, except PJM's: unshifted, its solar output centres on solar noon.
    mix.index = pd.DatetimeIndex(mix.index).tz_convert(None) - (0 if grid == "PJM" else 1) * ONE_HOUR
    mix = mix.reindex(columns=CLEAN_FUELS + OTHER_FUELS, fill_value=0).clip(lower=0)
    total = mix.sum(axis=1)
    # In some hours whole fuels go unreported.
    reported_in_full = total > 0.6 * total.rolling(49, center=True, min_periods=1).median()
    return mix[reported_in_full]


def model_year(series: pd.Series, region: Region) -> Floats:
    """The region's year in local standard time, with 29 February dropped and gaps bridged."""
    local = pd.date_range(f"{region.year}-01-01", f"{region.year}-12-31 23:00", freq="h")
    local = local[~((local.month == 2) & (local.day == 29))]
    hours = series.reindex(local - region.utc_offset_hours * ONE_HOUR)
    return hours.interpolate(limit_direction="both").to_numpy(dtype=float)


def read_real_year(folder: Path, region: Region) -> dict[str, Floats]:
    mix = read_fuel_mix(folder, region.grid)
    wind_mw = model_year(read_fuel_mix(folder, region.wind_grid)["WND"], region)
    return {
        "price": model_year(read_prices(folder, HUBS[region.hub]), region),
        "clean": model_year(mix[CLEAN_FUELS].sum(axis=1) / mix.sum(axis=1), region),
        "solar": model_year(mix["SUN"], region),
        "wind": wind_mw / wind_mw.max(),
    }


def read_clearness(folder: Path, station: int) -> tuple[shapes.Location, Floats]:
    """A TMY3 station, and the light on a tracker there over that of a clear sky, bridged across the nights."""
    path = next((folder / "weather").glob(f"*.{station}_TMY3.epw*"))
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="latin-1") as file:
        lat, lon, utc_offset_hours = map(float, file.readline().split(",")[6:9])
        rows = pd.read_csv(file, skiprows=7, header=None)
    location = shapes.Location(lat, lon, utc_offset_hours)
    up, incidence, flatness = shapes.tracker_geometry(location)
    direct_w, diffuse_w = rows[14].to_numpy(), rows[15].to_numpy()
    on_tracker_kw = (direct_w * incidence + diffuse_w * (1 + flatness) / 2) / 1000
    day = np.flatnonzero(up > 0.15)
    clearness = on_tracker_kw[day] / shapes.clear_sky_output(location)[day]
    return location, np.interp(np.arange(HOURS_PER_YEAR), day, clearness)


def group_means(values: Floats, group: Any) -> Floats:
    return np.asarray(np.bincount(group, values) / np.bincount(group), dtype=float)


def autocorrelation(values: Floats, lag_hours: int) -> float:
    return float(np.corrcoef(values, np.roll(values, lag_hours))[0, 1])


def fit_pattern(values: Floats, drivers: Mapping[str, Floats]) -> Table:
    shares = (pd.Series(values).rank() - 0.5) / HOURS_PER_YEAR
    rest = np.array([NormalDist().inv_cdf(share) for share in shares])
    by_month = group_means(rest, shapes.MONTH)
    rest -= by_month[shapes.MONTH]
    cell = shapes.SEASON * 24 + shapes.HOUR_OF_DAY
    by_season_and_hour = group_means(rest, cell)
    rest -= by_season_and_hour[cell]
    responses = {}
    if drivers:
        anomalies = np.column_stack([shapes.anomaly(driver) for driver in drivers.values()])
        slopes = np.linalg.lstsq(anomalies, rest)[0]
        rest -= anomalies @ slopes
        responses = dict(zip(drivers, slopes.round(3).tolist(), strict=True))
    return {
        "quantiles": np.sort(values)[shapes.QUANTILE_RANKS].round(3).tolist(),
        "by_month": by_month.round(2).tolist(),
        "by_season_and_hour": by_season_and_hour.reshape(4, 24).round(2).tolist(),
        "responses": responses,
        "noise_sd": round(float(rest.std()), 3),
        "noise_autocorrelation": [round(autocorrelation(rest, lag), 3) for lag in shapes.LAGS_HOURS],
    }


def measure(year: Mapping[str, Floats]) -> dict[str, float]:
    """Statistics that do not depend on a series' level, so that a real year and a rescaled one compare."""
    price, wind = year["price"] / year["price"].mean(), year["wind"] / year["wind"].mean()
    days = np.sort(price.reshape(-1, 24))
    statistics = {
        "wind_capture": np.average(price, weights=wind),
        "solar_capture": np.average(price, weights=year["solar"]),
        "daily_spread": days[:, -4:].mean() - days[:, :4].mean(),
        "price_p99": np.quantile(price, 0.99),
        "price_rank_lag_24": autocorrelation(np.argsort(np.argsort(price)).astype(float), 24),
        "wind_lag_24": autocorrelation(wind, 24),
        "wind_lull_days": (wind.reshape(-1, 24).mean(axis=1) < 0.5).sum(),
        "clean_with_wind": np.corrcoef(year["clean"], wind)[0, 1],
    }
    return {name: round(float(value), 3) for name, value in statistics.items()}


def tune_price(market: str, document: Table) -> None:
    """Search for the tuning at which wind, solar and a battery earn what they did in the real year."""
    shape = document["markets"][market]
    real = document["regions"][shape["region"]]["real"]

    def error(tuning: Mapping[str, float]) -> float:
        shape["price_tuning"] = tuning
        modelled = measure(generate_market(market, document))
        return sum((modelled[name] / real[name] - 1) ** 2 for name in TUNED_STATISTICS)

    # Ranks make the error a step function, so use a compass search and no gradients.
    best = {"wind": 0.0, "solar": 0.0, "within_day": 0.0}
    least = error(best)
    for step in (0.08, 0.04, 0.02, 0.01):
        while True:
            trials = [{**best, key: round(best[key] + move, 2)} for key in best for move in (step, -step)]
            errors = [error(trial) for trial in trials]
            if min(errors) >= least - 1e-5:
                break
            least, best = min(errors), trials[int(np.argmin(errors))]
    shape["price_tuning"] = best


def describe(market: Market) -> dict[str, str]:
    region = REGIONS[market.region]

    def origin(series: str, label: str, what: str) -> str:
        link = ", with a shape borrowed from" if series in market.borrowed else " on"
        return f"modelled{link} {label} {what} of {region.year}"

    clean = origin("clean", GRIDS[region.grid], "generation by fuel")
    return {
        "price": origin("price", HUBS[region.hub].label, "prices"),
        "clean": clean,
        "co2": f"{clean}, in step with the share that is not clean",
        "solar": f"modelled on the typical year (TMY3) of weather station {market.tmy3_station}, for a tracker",
        "wind": origin("wind", GRIDS[region.wind_grid], "wind fleet output"),
    }


def fit(folder: Path) -> Table:
    document: Table = {"format": 1, "regions": {}, "markets": {}}
    for name, region in REGIONS.items():
        real = read_real_year(folder, region)
        weather = {"wind": real["wind"], "solar": real["solar"]}
        document["regions"][name] = {
            "seed": region.seed,
            "real": measure(real),
            "wind": fit_pattern(real["wind"], {}),
            "clean": fit_pattern(real["clean"], weather),
            "price": fit_pattern(real["price"], {**weather, "clean": real["clean"]}),
        }
    for name, market in MARKETS.items():
        location, clearness = read_clearness(folder, market.tmy3_station)
        document["markets"][name] = {
            "region": market.region,
            **vars(location),
            "descriptions": describe(market),
            "clearness": fit_pattern(clearness, {}),
        }
        tune_price(name, document)
    return document


def toml_lines(table: Table, path: str = "") -> list[str]:
    lines = []
    for key, value in table.items():
        if isinstance(value, list) and isinstance(value[0], list):
            lines += [f"{key} = [", *(f"  {json.dumps(row)}," for row in value), "]"]
        elif not isinstance(value, dict) or not value:
            lines.append(f"{key} = {json.dumps(value)}")
    if path and lines:
        lines = ["", f"[{path}]", *lines]
    for key, value in table.items():
        if isinstance(value, dict) and value:
            lines += toml_lines(value, f"{path}.{key}" if path else key)
    return lines


def print_comparison(document: Table) -> None:
    """A Markdown table; each cell is real / modelled."""
    names = list(next(iter(document["regions"].values()))["real"])
    print(f"| market | {' | '.join(names)} |\n|{'---|' * (len(names) + 1)}")
    for market, shape in document["markets"].items():
        real, modelled = document["regions"][shape["region"]]["real"], measure(generate_market(market, document))
        digits = {name: 0 if name.endswith("_days") else 2 for name in names}
        cells = [f"{real[name]:.{digits[name]}f} / {modelled[name]:.{digits[name]}f}" for name in names]
        print(f"| {market} | {' | '.join(cells)} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="the folder of real data")
    folder = parser.parse_args().folder
    if not (folder / "prices").is_dir():
        parser.error(f"{folder} has no prices folder")
    document = fit(folder)
    header = "# Statistics of real years, written by benchmarks/fit_shapes.py. See docs/catalog.md."
    (DATA_DIR / "shapes.toml").write_text("\n".join([header, *toml_lines(document), ""]), encoding="utf-8")
    print_comparison(document)


if __name__ == "__main__":
    main()
