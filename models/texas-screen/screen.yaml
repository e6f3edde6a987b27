# Which of these parcels should the quick start consider? Run: siteopt screen models/texas-screen
# The parcels, lines, flood zone and costs are made up.
format: 1
case: ../quickstart
candidates: {file: parcels.csv, grid_mw: offered_mw, power_from: power_from, land_cost: land_premium}
grid_mw: {2030: 50}      # assumed where the utility has made no offer
elsewhere: abilene       # with no `markets` layer, all take this catalog site's market and costs
exclude:
- {name: flood zone, file: flood.geojson, buffer_km: 0.5, coverage: everywhere}
lines: {file: lines.geojson, min_kv: 230, cost_per_km: 2.5e6, max_km: 30, coverage: everywhere}
demand:
- {name: dallas, lat: 32.78, lon: -96.80, max_latency_ms: 8}
best: 3
