"""Hours of the year as a tariff names them, such as `Jun-Sep weekdays 14-19`. The model year begins on a Monday."""

import re

import numpy as np
from numpy.typing import NDArray

from siteopt.engineering.hours import HOURS_PER_YEAR

_MONTHS: tuple[str, ...] = ("january", "february", "march", "april", "may", "june", "july")
_MONTHS += ("august", "september", "october", "november", "december")
_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_ALIASES = {"weekdays": "mon-fri", "weekday": "mon-fri", "weekends": "sat-sun", "weekend": "sat-sun"}
MONTH_OF_HOUR = np.repeat(np.arange(12), 24 * np.array([31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31]))
_CLOCK = r"(\d{1,2})(?::00|h)?(am|pm)?"


def hours_named(text: str) -> NDArray[np.bool_] | None:
    """None if the text cannot be read.
    Months and days are inclusive, and an hour range ends as its last hour begins."""
    hours = np.arange(HOURS_PER_YEAR)
    counters = {"month": MONTH_OF_HOUR, "day": hours // 24 % 7, "hour": hours % 24}
    chosen: dict[str, list[int]] = {}
    tidy = re.sub(r"\s*(?:[-–—]|\bto\b)\s*", "-", re.sub(r"\s+(?=[ap]m\b)", "", text.casefold()))
    for word in re.split(r"[\s,;]+", tidy.strip()):
        if (part := _part(_ALIASES.get(word, word))) is None:
            return None
        chosen.setdefault(part[0], []).extend(part[1])
    return np.array(np.all([np.isin(counters[unit], values) for unit, values in chosen.items()], axis=0))


def _part(word: str) -> tuple[str, list[int]] | None:
    if match := re.fullmatch(f"{_CLOCK}-{_CLOCK}", word):
        start, end = _hour(match[1], match[2] or match[4]), _hour(match[3], match[4])
        if start is None or end is None or start == end:
            return None
        return "hour", [hour % 24 for hour in range(start, end if end > start else end + 24)]
    for unit, names in (("month", _MONTHS), ("day", _DAYS)):
        ends = [[i for i, name in enumerate(names) if len(end) > 2 and name.startswith(end)] for end in word.split("-")]
        if len(ends) <= 2 and all(ends):
            first, count = ends[0][0], (ends[-1][0] - ends[0][0]) % len(names) + 1
            return unit, [index % len(names) for index in range(first, first + count)]
    return None


def _hour(digits: str, half: str | None) -> int | None:
    if int(digits) > (12 if half else 24):
        return None
    return int(digits) % 12 + 12 * (half == "pm") if half else int(digits)
