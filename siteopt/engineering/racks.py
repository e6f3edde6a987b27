"""How systems pack into racks, and racks into halls."""

import math


def floor(ratio: float) -> int:
    """Rounds down, but 42.9 / 14.3 is 3 although binary fractions make it a hair less."""
    return math.floor(min(ratio, 1e15) + 1e-9)


def systems_per_rack(rack_kw: float, system_peak_kw: float, max_per_rack: int | None) -> int:
    by_power = floor(rack_kw / system_peak_kw)
    return by_power if max_per_rack is None else min(by_power, max_per_rack)


def rack_positions(hall_mw: float, rack_kw: float) -> int:
    return floor(hall_mw * 1000 / rack_kw)
