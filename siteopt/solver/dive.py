"""Whole numbers by rounding the relaxation a few columns at a time.

A draft has whole sites, halls and clusters, and may have fractions of racks.
"""

import math
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain

import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.solver.program import Indices, Linear, Rows, Variant
from siteopt.solver.workspace import Workspace

WHOLE = 1e-6
_MOST_ROUNDS = 1000
_FREE_ROUNDS = 25
Step = tuple[Variant, Floats]


def first_draft(space: Workspace, variant: Variant, x: Floats) -> Floats | None:
    layout = space.layout
    step = dive(space, variant, x, layout.choices, share=0.0)
    step = step and dive(space, *step, layout.sites, share=0.25)
    # Rounding halls up leaves the room that whole racks need. Any that stay empty go when the plan is finished.
    step = step and dive(space, *step, layout.halls, share=0.25)
    return step[1] if step else None


def round_racks(space: Workspace, variant: Variant, x: Floats) -> Floats | None:
    """Whole racks, and more halls where `variant` allows them and nothing else will do."""
    last_resort = variant.objective.coefficients.copy()
    last_resort[space.layout.halls] += 100 * np.abs(last_resort).max()
    return _round_racks(space, replace(variant, objective=Linear(last_resort)), x, _FREE_ROUNDS)


def _round_racks(space: Workspace, variant: Variant, x: Floats, free_rounds: int) -> Floats | None:
    racks, halls, replicas = space.layout.racks, space.layout.halls, space.layout.replicas
    for number in range(1, _MOST_ROUNDS):
        if number == free_rounds:
            # Each rack that is rounded up frees a fraction of another, so now the whole ones must stay.
            settled = _round_racks(space, variant.within(racks, np.floor(x[racks] + WHOLE)), x, free_rounds=0)
            if settled is not None:
                return settled
        fraction = np.zeros(len(x))
        fraction[racks] = _fractions(x[racks])
        if _fractions(x[halls]).any():
            step = _first_feasible(space, [variant.within(halls, np.ceil(x[halls] - WHOLE))])
        elif (partial := replicas[_fractions(x[replicas]) > 0]).size:
            step = _round_up(space, variant, x, partial[np.argsort(-x[partial], kind="stable")])
        elif not fraction.any():
            return x
        else:
            step = _first_feasible(space, _without_slivers(space.program.rows, variant, x, fraction))
            up = np.argsort(-fraction, kind="stable")[: math.ceil(0.4 * np.count_nonzero(fraction))]
            step = step or _round_up(space, variant, x, up.astype(np.int32))
        if step is None:
            return None
        variant, x = step
    return None


def _without_slivers(rows: Rows, variant: Variant, x: Floats, fraction: Floats) -> list[Variant]:
    """Where one fractional rack fills a limit, lower the limit by that fraction.

    Merely rounding the rack down would let a sliver of another kind of rack take its place, and then another.
    """
    row_of, upper = rows.row_of, rows.upper.copy()
    upper[list(variant.row_bounds)] = [high for _, high in variant.row_bounds.values()]
    slack = upper - np.bincount(row_of, rows.values * x[rows.columns], len(upper))
    loose = (fraction[rows.columns] > 0) & (rows.values > 0) & np.isinf(rows.lower)[row_of]
    alone = loose & (np.bincount(row_of, loose, len(upper)) == 1)[row_of]
    alone &= slack[row_of] < rows.values * (1 - fraction[rows.columns] - WHOLE)
    filled, columns = row_of[alone], rows.columns[alone]
    lowered = upper[filled] - slack[filled] - rows.values[alone] * fraction[columns]
    bounds = {int(row): (-math.inf, float(high)) for row, high in zip(filled, lowered, strict=True)}
    return [variant.with_rows(bounds)] if bounds else []


def _fractions(values: Floats) -> Floats:
    fraction = values - np.floor(values + WHOLE)
    return np.where(fraction > WHOLE, fraction, 0.0)


def dive(space: Workspace, variant: Variant, x: Floats, columns: Indices, share: float) -> Step | None:
    """Round a `share` of the fractional `columns` up at a time, until all are fixed."""
    while True:
        fraction = _fractions(x[columns])
        loose = fraction > 0
        if not loose.any():
            return variant.fixed(columns, x), x
        # Those nearest the next whole number go first, so that the rest can still give way to them.
        order = np.argsort(-fraction[loose], kind="stable")[: max(1, math.ceil(share * loose.sum()))]
        step = _round_up(space, variant, x, columns[loose][order])
        if step is None:
            return None
        variant, x = step


def _round_up(space: Workspace, variant: Variant, x: Floats, columns: Indices) -> Step | None:
    """Round all of `columns` up; failing that fewer and fewer; failing that the first one down."""
    ups = (variant.within(columns[:count], np.ceil(x[columns[:count]])) for count in _halves(len(columns)))
    return _first_feasible(space, chain(ups, [variant.within(columns[:1], upper=np.floor(x[columns[:1]]))]))


def _halves(count: int) -> list[int]:
    return [count >> shift for shift in range(count.bit_length())]


def _first_feasible(space: Workspace, variants: Iterable[Variant]) -> Step | None:
    for variant in variants:
        if (solution := space.relaxation.solve(variant)) is not None:
            return variant, solution.x
    return None
