# Build now where power is dear, or wait for where it is cheap?
#
# Columbus has power in 2028. Abilene is cheaper to build and to run, but is connected only in 2029.
# Try:  siteopt solve case.yaml --set sites.abilene.grid_mw.2028=90
format: 1
horizon: {first: 2027, last: 2030}
objective: min_cost              # or max_profit, or max_compute
finance: {discount_rate: 0.10}   # rates and shares are fractions

limits:                          # a limit that is left out does not apply
  capex: 3e9                     # over the whole horizon
  facility_mw: 90
  min_annual_clean: {2029: 1.0}  # a yearly value holds from its year on

# `from:` takes a row's figures from the catalog (`siteopt catalog abilene` shows them with their sources).
# Any field that you add overrides the catalog's. A site brings its power market along.
sites:
- {from: columbus, grid_mw: {2028: 90}, grid_committed: true}
- {from: abilene, grid_mw: {2029: 90}, grid_committed: true}
- {from: phoenix, grid_mw: {2028: 30}, grid_committed: true}

designs:                         # kinds of 10 MW data hall, ready a year after the order
- {from: air-48}
- {from: liquid-155}

systems:
- {from: b200}                   # 8 GPUs, air or liquid
- {from: gb200-nvl72}            # 72 GPUs, liquid only

workloads:                       # demand is in units of your choice: here, the work of one H100
- name: training
  demand: {2028: 15000, 2029: 25000, 2030: 30000}
  single_cluster: true           # one system type at one site
  per_gpu: {b200: 2.0, gb200-nvl72: 2.9}   # made-up rates: put in your own measurements
- name: inference
  demand: {2028: 9000, 2029: 24000, 2030: 44000}   # with no per_gpu, each system serves its H100 equivalents

contracts:                       # offers of clean power; the plan chooses the MW and the year
- {from: abilene-solar}
- {from: abilene-wind}
- {from: columbus-solar}
