# What could go wrong, or better, for the $3B plan? The scenarios are made up.
#   siteopt batch models/gpu-cloud/study.yaml    plans each afresh
#   siteopt hedge models/gpu-cloud/study.yaml    finds the orders of 2027 and 2028 that do best over them all
case: case.yaml
gap: 0.02
scenarios:
  as-planned: {}
  power-a-year-late: {sites.*.grid_mw: later 1}
  gpus-dearer: {systems.*.price: times 1.2}
  gpus-cheaper: {systems.*.price: times 0.85}
  resale-collapses: {systems.*.resale: times 0.4}
  demand-soft: {workloads.inference-*.demand: times 0.6, workloads.*.max_demand: times 0.6}
  demand-strong: {workloads.*.max_demand: times 1.3}
  video-takes-off:   # from 2030, generated video triples what inference can sell
    workloads.inference-east.max_demand: {2028: 6e6, 2029: 12e6, 2030: 60e6, 2031: 84e6}
    workloads.inference-west.max_demand: {2028: 5e6, 2029: 10e6, 2030: 48e6, 2031: 69e6}
  power-dear: {markets.*.price_per_mwh: times 1.6, sites.*.delivery_per_mwh: times 1.3}
  power-cheap: {markets.*.price_per_mwh: times 0.7}
hedge: {through: 2028, probabilities: {as-planned: 0.28}}
