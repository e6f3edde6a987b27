"""Runs of hours of the model year, and their dates."""

from datetime import date, timedelta

import numpy as np
from numpy.typing import NDArray

from siteopt.findings import listed

Mask = NDArray[np.bool_]

_MONTHS = "January February March April May June July August September October November December".split()  # noqa: SIM905


def runs(hours: Mask) -> list[tuple[int, int]]:
    """The start and the stop of each run of marked hours."""
    edges = np.flatnonzero(np.diff(hours, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def dates(hours: Mask) -> str:
    """The days that hold marked hours, such as `3 March, 28 October to 30 October`."""
    days = runs(np.asarray(hours.reshape(-1, 24).any(axis=1)))
    return listed(_date(start) if stop == start + 1 else f"{_date(start)} to {_date(stop - 1)}" for start, stop in days)


def _date(day_of_year: int) -> str:
    day = date(2001, 1, 1) + timedelta(days=day_of_year)
    return f"{day.day} {_MONTHS[day.month - 1]}"
