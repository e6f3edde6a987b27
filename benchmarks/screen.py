"""Times `siteopt screen` on 100,000 random candidates in the United States, and prints a Markdown table.

python benchmarks/screen.py FOLDER_OF_LAYERS
"""

import json
import sys
import tempfile
from pathlib import Path

import geopandas as gpd
import numpy as np
import shapely
from measuring import MODELS, siteopt

COUNT = 100_000
LIKES = {"ercot": "abilene", "pjm": "columbus", "miso": "des-moines", "spp": "omaha", "caiso": "stockton"}


def main() -> None:
    layers, rng = Path(sys.argv[1]).resolve(), np.random.default_rng(0)
    lon, lat = rng.uniform(-122, -75, COUNT), rng.uniform(30, 47, COUNT)
    wisconsin = str(layers / "wi_power_lines.geojson.gz")
    spec = {
        "format": 1,
        "case": str(MODELS / "quickstart"),
        "grid_mw": {2029: 100},
        "markets": [{"file": str(layers / f"iso-{iso}.json"), "like": like} for iso, like in LIKES.items()],
        "elsewhere": "phoenix",
        "exclude": [{"file": str(layers / "ne_10m_parks_and_protected_lands_area.json"), "buffer_km": 5}],
        "lines": {"file": wisconsin, "min_kv": 230, "cost_per_km": 2e6},
        "fibre": {"file": "routes.gpkg", "cost_per_km": 1e5},
        "demand": [{"name": "chicago", "lat": 41.88, "lon": -87.63, "max_latency_ms": 40}],
    }
    print("| Candidates | Pass | Seconds | Peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        starts = np.column_stack([lon, lat])[:2000, None]
        routes = shapely.linestrings(starts + rng.normal(0, 0.1, (2000, 20, 2)).cumsum(axis=1))
        gpd.GeoSeries(routes, crs=4326).to_file(folder / "routes.gpkg")
        np.savetxt(folder / "points.csv", np.column_stack([lat, lon]), "%.6f", ",", header="lat,lon", comments="")
        gpd.GeoSeries(shapely.box(lon, lat, lon + 0.006, lat + 0.005), crs=4326).to_file(folder / "parcels.gpkg")
        for name in ("points.csv", "parcels.gpkg"):
            (folder / "screen.yaml").write_text(json.dumps(spec | {"candidates": name}), encoding="utf-8")
            run = siteopt("screen", folder, "-o", folder / "out", "--json")
            print(f"| {COUNT:,} {Path(name).stem} | {run.json['passed']:,} | {run.seconds:.1f} | {run.peak_mb:,.0f} |")


if __name__ == "__main__":
    main()
