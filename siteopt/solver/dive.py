"""A first draft, by rounding the relaxation a few columns at a time.

A draft has whole sites, halls and clusters, and may have fractions of racks.
"""

import math

import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.solver.program import Indices, Variant
from siteopt.solver.workspace import Workspace

_WHOLE = 1e-6


def dive(space: Workspace, variant: Variant, x: Floats) -> Floats | None:
    layout = space.layout
    while True:
        for columns, share, up_from in ((layout.choices, 0.0, 0.0), (layout.sites, 0.2, 0.0), (layout.halls, 0.2, 0.3)):
            fraction = x[columns] - np.floor(x[columns])
            loose = (fraction > _WHOLE) & (fraction < 1 - _WHOLE)
            if loose.any():
                # Those nearest their target go first, so that the rest can still make up for them.
                up = fraction[loose] >= up_from
                distance = np.where(up, (1 - fraction[loose]) / (1 - up_from), fraction[loose] / (up_from or 1))
                order = np.argsort(distance, kind="stable")[: max(1, math.ceil(share * loose.sum()))]
                step = _round(space, variant, x, columns[loose][order], up[order])
                if step is None:
                    return None
                variant, x = step
                break
        else:
            return x


def _round(space: Workspace, variant: Variant, x: Floats, columns: Indices, up: np.ndarray) -> tuple[Variant, Floats] | None:
    """Round all of `columns`; failing that the first few; failing that the first one the other way."""
    attempts = [(columns[: len(columns) // 4**k], up[: len(columns) // 4**k]) for k in range(10) if len(columns) >= 2 * 4**k]
    for chosen, goes_up in (*attempts, (columns[:1], up[:1]), (columns[:1], ~up[:1])):
        lower, upper = np.where(goes_up, np.ceil(x[chosen]), -np.inf), np.where(goes_up, np.inf, np.floor(x[chosen]))
        rounded = variant.within(chosen, lower, upper)
        if (solution := space.relaxation.solve(rounded)) is not None:
            return rounded, solution.x
    return None
