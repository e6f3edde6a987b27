"""Present values."""


def discount_factor(rate: float, years: float) -> float:
    return float((1 + rate) ** -years)


def annuity(rate: float, years: int) -> float:
    """The present value of 1 paid at the start of each of `years` years."""
    return sum(discount_factor(rate, year) for year in range(years))


def unused_share(rate: float, life_years: int, years_left: int) -> float:
    """The share of an asset's cost that belongs to its last `years_left` years, valued when they begin."""
    return annuity(rate, years_left) / annuity(rate, life_years)
