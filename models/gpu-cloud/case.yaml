# A GPU cloud's five-year expansion: $3B, twelve candidate sites, and three lines of business.
# Hardware, halls, power prices and offers come from the catalog. Grid offers, demand and revenue are made up.
format: 1
horizon: {first: 2027, last: 2031}
objective: max_profit
finance: {discount_rate: 0.125}

limits:
  capex: 3e9
  capex_per_year: 1.4e9
  facility_mw: 150
  min_annual_clean: {2028: 0.5, 2030: 1.0}

sites: sites.csv     # any table can be a CSV file

designs: [{from: air-48}, {from: liquid-100}, {from: liquid-170}, {from: liquid-280}]

systems:
- {from: h200}
- {from: b200}
- {from: gb300-nvl72}
- {from: vera-rubin-nvl72, available_from: 2029}   # when this buyer expects an allocation

workloads:
- name: training     # one anchor customer, who pays by the year for a cluster that meets this deadline
  kind: training
  model: llama3-405b
  precision: fp8
  tokens: {2028: 50e12, 2030: 100e12}
  deadline_days: 120
  revenue_per_unit_year: {2028: 260e6, 2030: 420e6}
- name: inference-east
  <<: &serving
    kind: inference
    model: deepseek-v3
    precision: fp4
    input_tokens: 2000
    output_tokens: 800
    tokens_per_s_per_user: 40
    peak_to_mean: 1.4
    headroom: 0.1
    efficiency_gain_per_year: 0.1
    revenue_per_million_tokens: {2028: 1.0, 2029: 0.8, 2030: 0.62, 2031: 0.5}
  demand: {2028: 3e6, 2029: 5e6, 2030: 7e6}          # output tokens a second under contract
  max_demand: {2028: 6e6, 2029: 12e6, 2030: 20e6, 2031: 28e6}
  lat: 39.0          # users near Washington
  lon: -77.5
  max_latency_ms: 22
- name: inference-west
  <<: *serving
  demand: {2028: 2e6, 2029: 4e6, 2030: 6e6}
  max_demand: {2028: 5e6, 2029: 10e6, 2030: 16e6, 2031: 23e6}
  lat: 34.1          # users near Los Angeles
  lon: -118.2
  max_latency_ms: 33

contracts:
- {from: abilene-solar}
- {from: abilene-wind}
- {from: phoenix-solar}
- {from: des-moines-wind}
- {from: memphis-solar}
- {from: columbus-nuclear, max_mw: 50, available_from: 2029}
