"""The horizon as a list of periods."""

from dataclasses import dataclass

from siteopt.case.schema import Horizon
from siteopt.engineering.discounting import discount_factor, unused_share


@dataclass(frozen=True)
class Period:
    index: int
    year: int
    length_years: float
    discount: float
    """What a payment in this period counts for."""


class Timeline:
    def __init__(self, horizon: Horizon, discount_rate: float) -> None:
        self.horizon, self.discount_rate = horizon, discount_rate
        self.periods = [Period(index, year, 1.0, self.discount(year)) for index, year in enumerate(horizon.years)]

    def discount(self, year: int) -> float:
        return discount_factor(self.discount_rate, year - self.horizon.first)

    def span(self, first_year: int, years: int) -> list[Period]:
        """The periods of the horizon that lie in the `years` years from `first_year`."""
        start = first_year - self.horizon.first
        return self.periods[max(0, start) : max(0, start + years)]

    def credited_share(self, first_year: int, life_years: int) -> float:
        """The share of an asset's cost that comes back in the year after the horizon."""
        years_left = min(life_years, max(0, first_year + life_years - 1 - self.horizon.last))
        return unused_share(self.discount_rate, life_years, years_left)
