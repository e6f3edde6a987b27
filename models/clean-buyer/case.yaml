# A power buyer's case: two known loads, no GPUs, and a path to 24/7 clean power.
# Try:  siteopt solve case.yaml --set limits.min_hourly_clean.2029=0.99
format: 1
horizon: {first: 2027, last: 2029}
finance: {discount_rate: 0.08}

limits:
  # Clean power counts only in its own hour and market. The grid's own clean share counts too.
  min_hourly_clean: {2027: 0.80, 2028: 0.90, 2029: 0.95}

sites:   # both are in service already, so their catalog costs of opening and staffing are set aside
- {from: dallas, grid_mw: 150, load_mw: {2027: 100, 2029: 140}, open_cost: 0, fixed_cost_per_year: 0}
- {from: phoenix, grid_mw: 60, load_mw: 50, open_cost: 0, fixed_cost_per_year: 0}

# The catalog's hourly prices and output are modelled. For your own hours, add a market of the same name:
# markets:
# - {from: dallas, price_per_mwh: {file: prices.csv, column: price}}

contracts:
- {from: dallas-solar}
- {from: dallas-wind}
- {from: dallas-battery}
- {from: dallas-nuclear, max_mw: 40, available_from: 2028}
- {from: phoenix-solar}
- {from: phoenix-wind}
- {from: phoenix-battery}
