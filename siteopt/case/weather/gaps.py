"""Hours without a value: which may be filled, and with what."""

import numpy as np

from siteopt.case.weather.dates import Mask, runs
from siteopt.engineering.hours import HOURS_PER_YEAR, Floats

LONGEST_GAP_HOURS = 72
MOST_MISSING_SHARE = 0.03
_LONGEST_STRAIGHT_HOURS = 3


def can_fill(missing: Mask) -> bool:
    longest = max((stop - start for start, stop in runs(missing)), default=0)
    return longest <= LONGEST_GAP_HOURS and bool(missing.mean() <= MOST_MISSING_SHARE)


def filled(values: Floats, missing: Mask) -> Floats:
    """Short gaps become straight lines. Longer ones keep the daily cycle, from the same hour of the days around."""
    hours = np.arange(HOURS_PER_YEAR)
    result = np.where(missing, np.interp(hours, hours[~missing], values[~missing]), values)
    for start, stop in runs(missing):
        if stop - start > _LONGEST_STRAIGHT_HOURS:
            for hour in range(start, stop):
                same_hour = hours[hour % 24 :: 24]
                if (known := same_hour[~missing[same_hour]]).size:
                    result[hour] = np.interp(hour, known, values[known])
    return result
