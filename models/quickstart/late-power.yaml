# The same case, with Abilene connected a year later. Rows are matched by name, and only what is given here changes.
extends: case.yaml
sites:
- {name: abilene, grid_mw: {2030: 90}}
