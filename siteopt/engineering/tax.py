"""Depreciation for income tax."""

from functools import cache

MACRS_CLASSES = (3, 5, 7, 10, 15, 20, 39)
EQUIPMENT_CLASS, GENERATOR_CLASS, BUILDING_CLASS = 5, 15, 39


@cache
def macrs_shares(class_years: int) -> tuple[float, ...]:
    """By tax year: declining balance, then a straight line once that is faster, with half a year in the first."""
    rate = (2.0 if class_years <= 10 else 1.5) / class_years
    shares = [rate / 2]
    for year in range(class_years):
        left = 1 - sum(shares)
        shares.append(min(left, left * max(rate, 1 / (class_years - 0.5 - year))))
    return tuple(shares)


def written_off(macrs: bool, life_years: float, bonus: float, in_service: float, time: float) -> float:
    """The share of an asset's cost that has been deducted by `time`. Times are calendar years, such as 2028.5.

    A tax year's MACRS allowance accrues evenly over the part of that year in which the asset is in service.
    """
    if time <= in_service:
        return 0.0
    if not macrs or life_years == BUILDING_CLASS:
        return min(1.0, (time - in_service) / life_years)
    total = 0.0
    for age, share in enumerate(macrs_shares(int(life_years))):
        begins, ends = max(in_service, int(in_service) + age), int(in_service) + age + 1
        allowance = (1 - bonus) * share + (bonus if age == 0 else 0.0)
        total += allowance * min(1.0, max(0.0, (time - begins) / (ends - begins)))
    return total
