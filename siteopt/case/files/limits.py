"""Limits on input, well above real use. Past them a file is refused before it costs time or memory."""

YAML_BYTES = 5_000_000
YAML_DEPTH = 20
YAML_VALUES = 1_000_000
"""Counted with aliases expanded."""
EXTENDS_DEPTH = 20
TABLE_BYTES = 20_000_000
TABLE_ROWS = 100_000
DATA_BYTES = 1_000_000_000
PLAN_BYTES = 200_000_000
HORIZON_YEARS = 50
LARGEST_NUMBER = 1e14
