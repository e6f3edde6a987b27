"""The exact best schedule of one battery over a repeating year, in about a millisecond.

The battery has 1 MW. In each hour its draw z costs `price * z + penalty * max(0, net_load + z)`. The least cost of
ending an hour with a given stored energy is convex and piecewise linear, so a sorted list of slopes and lengths holds
it. A forward pass merges each hour's own pieces into that list. A backward pass reads off the schedule, and the value
of stored energy, which proves the schedule best.
"""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
import numpy as np

from siteopt.engineering.hours import Floats

_F = TypeVar("_F", bound=Callable[..., Any])

# What one more MWh in store means, within a piece.
_CHARGE_MORE, _DISCHARGE_LESS, _WASTE_LESS = 0, 1, 2
_SLOPE, _LENGTH, _MOVE, _START = 0, 1, 2, 3
_MOST_PIECES = 4
_WARM_UP_HOURS = 500
_MOST_PASSES = 6


def _compiled(function: _F) -> _F:
    try:
        return cast(_F, numba.njit(cache=True, nogil=True)(function))
    except RuntimeError:  # There is no folder in which to keep compiled code.
        return cast(_F, numba.njit(nogil=True)(function))


@_compiled
def _hour_pieces(price: float, penalty: float, net_load: float, efficiency: float, pieces: Floats) -> None:
    """One hour's cost against the energy stored, from full discharge to full charge, by rising slope."""
    kink = min(1.0, max(-1.0, -net_load))
    edges = (-1.0, min(kink, 0.0), max(kink, 0.0), 1.0)
    count, wasting = 0, False
    for span in range(3):
        low, high = edges[span], edges[span + 1]
        if high <= low:
            continue
        marginal = price + penalty if low >= kink else price
        if wasting and marginal >= 0:
            pieces[count, _SLOPE], pieces[count, _MOVE] = 0.0, _WASTE_LESS
            pieces[count, _LENGTH] = (1 - efficiency) * (1 - abs(low))
            count += 1
        # At a negative price it pays to charge and discharge at once, since the losses are paid for.
        wasting = marginal < 0
        if (low >= 0) != wasting:
            pieces[count, _SLOPE], pieces[count, _MOVE] = marginal / efficiency, _CHARGE_MORE
            pieces[count, _LENGTH] = efficiency * (high - low)
        else:
            pieces[count, _SLOPE], pieces[count, _MOVE] = marginal, _DISCHARGE_LESS
            pieces[count, _LENGTH] = high - low
        count += 1
    for unused in range(count, _MOST_PIECES):
        pieces[unused, _LENGTH] = 0.0


@_compiled
def _forward(first_hour: int, efficiency: float, pieces: Floats, curve: Floats, count: int, value_range: Floats) -> int:
    """Carry the cost curve through the hours. Returns how many of its pieces are in use."""
    for hour in range(first_hour, len(pieces)):
        index, position = 0, 0.0
        for piece in range(_MOST_PIECES):
            slope, length = pieces[hour, piece, _SLOPE], pieces[hour, piece, _LENGTH]
            if length <= 0:
                continue
            while index < count and curve[index, _SLOPE] <= slope:
                position += curve[index, _LENGTH]
                index += 1
            pieces[hour, piece, _START] = position
            position += length
            if index > 0 and curve[index - 1, _SLOPE] == slope:
                curve[index - 1, _LENGTH] += length
                continue
            for moved in range(count, index, -1):
                curve[moved, _SLOPE], curve[moved, _LENGTH] = curve[moved - 1, _SLOPE], curve[moved - 1, _LENGTH]
            curve[index, _SLOPE], curve[index, _LENGTH] = slope, length
            index, count = index + 1, count + 1
        # The store is neither below empty nor above full, so both ends of the curve go.
        excess, dropped = 1.0, 0
        while dropped < count - 1 and curve[dropped, _LENGTH] <= excess:
            excess -= curve[dropped, _LENGTH]
            dropped += 1
        curve[dropped, _LENGTH] -= excess
        count -= dropped
        for kept in range(count):
            curve[kept, _SLOPE], curve[kept, _LENGTH] = curve[kept + dropped, _SLOPE], curve[kept + dropped, _LENGTH]
        excess = efficiency
        while count > 1 and curve[count - 1, _LENGTH] <= excess:
            excess -= curve[count - 1, _LENGTH]
            count -= 1
        curve[count - 1, _LENGTH] -= excess
        value_range[hour, 0], value_range[hour, 1] = curve[0, _SLOPE], curve[count - 1, _SLOPE]
    return count


@_compiled
def _backward(level: float, efficiency: float, pieces: Floats, draw: Floats) -> float:
    """Fill in the draws that end the year at `level`. Returns the level at which they start it."""
    for hour in range(len(pieces) - 1, -1, -1):
        stored, drawn = -1.0, -1.0
        for piece in range(_MOST_PIECES):
            length = pieces[hour, piece, _LENGTH]
            if length <= 0:
                continue
            used = min(length, max(0.0, level + 1 - pieces[hour, piece, _START]))
            stored += used
            if pieces[hour, piece, _MOVE] == _CHARGE_MORE:
                drawn += used / efficiency
            elif pieces[hour, piece, _MOVE] == _DISCHARGE_LESS:
                drawn += used
        draw[hour] = drawn
        level -= stored
    return level


@_compiled
def _close_the_year(hours: float, efficiency: float, pieces: Floats, draw: Floats) -> bool:
    """Find a level at which the year both starts and ends. The start rises with the end, so bisection finds one."""
    low, high, level = 0.0, hours, 0.0
    for attempt in range(60):
        start = _backward(level, efficiency, pieces, draw)
        if abs(start - level) <= 1e-9 * hours:
            return True
        if start > level:
            low = start
        else:
            high = start
        level = start if attempt == 0 else (low + high) / 2
    return False


@_compiled
def _duals(
    price: Floats,
    penalty: Floats,
    net_load: Floats,
    hours: float,
    efficiency: float,
    value_range: Floats,
    load_value: Floats,
) -> float:
    """Fill in what one more MWh of load adds in penalty each hour. Returns the battery's worth at those prices."""
    value = value_range[-1, 1]
    for hour in range(len(price) - 1, -1, -1):
        value = min(value_range[hour, 1], max(value_range[hour, 0], value))
    worth = 0.0
    for hour in range(len(price) - 1, -1, -1):
        later, value = value, min(value_range[hour, 1], max(value_range[hour, 0], value))
        if abs(net_load[hour]) >= 1:
            load_value[hour] = penalty[hour] if net_load[hour] > 0 else 0.0
        else:
            wanted = max(value, efficiency * value) if net_load[hour] >= 0 else min(value, efficiency * value)
            load_value[hour] = min(penalty[hour], max(0.0, wanted - price[hour]))
        marginal = price[hour] + load_value[hour]
        worth += max(0.0, efficiency * value - marginal) + max(0.0, marginal - value) + hours * max(0.0, later - value)
    return worth


@_compiled
def _solve(
    price: Floats, penalty: Floats, net_load: Floats, hours: float, efficiency: float, draw: Floats, load_value: Floats
) -> tuple[bool, float]:
    hour_count = len(price)
    pieces = np.empty((hour_count, _MOST_PIECES, 4))
    for hour in range(hour_count):
        _hour_pieces(price[hour], penalty[hour], net_load[hour], efficiency, pieces[hour])
    curve = np.empty((_MOST_PIECES * hour_count + 2, 2))
    curve[0, _SLOPE], curve[0, _LENGTH] = 0.0, hours
    value_range = np.empty((hour_count, 2))
    # A battery soon forgets how it started, so the end of the year gives the curve for its start.
    count = _forward(max(0, hour_count - _WARM_UP_HOURS), efficiency, pieces, curve, 1, value_range)
    worth = 0.0
    for _ in range(_MOST_PASSES):
        count = _forward(0, efficiency, pieces, curve, count, value_range)
        worth = _duals(price, penalty, net_load, hours, efficiency, value_range, load_value)
        if not _close_the_year(hours, efficiency, pieces, draw):
            continue
        duality_gap, size = worth, worth + 1e-6
        for hour in range(hour_count):
            unmatched = penalty[hour] * max(0.0, net_load[hour] + draw[hour])
            duality_gap += price[hour] * draw[hour] + unmatched - load_value[hour] * net_load[hour]
            size += 1e-3 * (unmatched + abs(price[hour]) + penalty[hour])
        if abs(duality_gap) <= 1e-9 * size:
            return True, worth
    return False, worth


def best_schedule(
    price: Floats, penalty: Floats, net_load: Floats, hours: float, efficiency: float
) -> tuple[Floats | None, Floats, float]:
    """The draw of a 1 MW battery, the value of load, and an upper bound on what it earns at price plus that value.

    The draw is None where it could not be proven best. The other two hold all the same.
    """
    draw, load_value = np.empty(len(price)), np.empty(len(price))
    # Copies give numba one signature to compile, whether or not the caller's arrays are read-only.
    proven, worth = _solve(np.array(price), np.array(penalty), np.array(net_load), hours, efficiency, draw, load_value)
    return draw if proven else None, load_value, worth
