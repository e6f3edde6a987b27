# What `siteopt size` assumes when it is given a job and no case: every catalog system, in new halls in Dallas.
format: 1
horizon: {first: 2027, last: 2027}
finance: {discount_rate: 0.10}
sites: [{from: dallas, grid_mw: 1000, grid_committed: true}]
designs:
- {from: air-35}
- {from: air-48}
- {from: liquid-100}
- {from: liquid-155}
- {from: liquid-170}
- {from: liquid-280}
