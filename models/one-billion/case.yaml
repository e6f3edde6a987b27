# What does $1B buy? The most compute, in H100 equivalents, once halls, network and a site are paid for too.
format: 1
horizon: {first: 2027, last: 2032}   # halls are ordered in 2027, and the GPUs serve five years from 2028
objective: max_compute
finance: {discount_rate: 0.10}

limits:
  capex: 1e9
  npv_cost: 1e9      # makes power and other running costs count as well

sites:               # the grid offers are made up
- {from: abilene, grid_mw: {2028: 60}, grid_committed: true}
- {from: des-moines, grid_mw: {2028: 60}, grid_committed: true}
- {from: northern-virginia, grid_mw: {2028: 60}, grid_committed: true}

designs: [{from: air-35}, {from: air-48}, {from: liquid-100}, {from: liquid-155}, {from: liquid-170}]

# H100 equivalents are peak 8-bit arithmetic, which flatters chips whose software reaches less of it.
# To compare makers, add their systems and give the workload your own rates in `per_gpu`.
systems: [{from: h100}, {from: h200}, {from: b200}, {from: b300}, {from: gb200-nvl72}, {from: gb300-nvl72}]

workloads:
- name: compute      # no demand: serve as much as can be bought
