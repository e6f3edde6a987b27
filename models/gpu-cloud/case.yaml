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

# A unit is the work of one H100 for a year. $12,000 a unit is $1.37 for each of its hours.
workloads:
- name: training     # one anchor customer, in one cluster
  single_cluster: true
  demand: {2028: 20000, 2030: 40000}
  per_gpu: {h200: 1.05, b200: 2.0, gb300-nvl72: 2.9, vera-rubin-nvl72: 6.0}
  revenue_per_unit_year: {2028: 13000, 2030: 10500}
- name: inference-east
  sites: [northern-virginia, columbus, atlanta, chicago, memphis]
  demand: {2028: 8000, 2029: 12000, 2030: 16000}
  max_demand: {2028: 16000, 2029: 28000, 2030: 42000, 2031: 55000}
  per_gpu: &inference {h200: 1.4, b200: 2.5, gb300-nvl72: 3.6, vera-rubin-nvl72: 7.5}
  revenue_per_unit_year: &rates {2028: 12000, 2029: 10500, 2030: 9000, 2031: 8000}
  cost_per_unit_year: {northern-virginia: 0, columbus: 60, atlanta: 60, chicago: 80, memphis: 150}
- name: inference-west
  sites: [dallas, abilene, phoenix, salt-lake-city, reno, pendleton]
  demand: {2028: 6000, 2029: 9000, 2030: 12000}
  max_demand: {2028: 12000, 2029: 22000, 2030: 34000, 2031: 45000}
  per_gpu: *inference
  revenue_per_unit_year: *rates
  cost_per_unit_year: {dallas: 120, abilene: 180, phoenix: 40, salt-lake-city: 70, reno: 0, pendleton: 110}

contracts:
- {from: abilene-solar}
- {from: abilene-wind}
- {from: phoenix-solar}
- {from: des-moines-wind}
- {from: memphis-solar}
- {from: columbus-nuclear, max_mw: 50, available_from: 2029}
