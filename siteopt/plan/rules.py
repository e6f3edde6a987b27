"""The record of rules that a plan breaks."""

from siteopt.plan.schema import Violation
from siteopt.wording import money

TOLERANCE = 1e-6
"""Limits hold to this share of their size."""
_NOISE = 1e-9


def amount_text(amount: float, unit: str) -> str:
    if unit == "money":
        return money(amount)
    if unit == "share":
        return f"{100 * amount:.6g}%"
    digits = f"{amount:,.3f}".rstrip("0").rstrip(".") if abs(amount) >= 0.01 else f"{amount:.3g}"
    return f"{digits} {unit.removesuffix('s') if digits == '1' and unit.islower() else unit}"


class Violations(list[Violation]):
    def add(self, rule: str, item: str | None, year: float | None, amount: float, unit: str, message: str) -> None:
        where = " in ".join(str(part) for part in (item, year) if part is not None)
        message = f"{where}: {message}" if where else message
        self.append(Violation(rule=rule, item=item, year=year, amount=amount, unit=unit, message=message))

    def at_most(
        self, rule: str, item: str | None, year: float | None, what: str, value: float, limit: float, unit: str
    ) -> None:
        self._compare(rule, item, year, what, value, limit, unit, value - limit, "over")

    def at_least(
        self, rule: str, item: str | None, year: float | None, what: str, value: float, limit: float, unit: str
    ) -> None:
        self._compare(rule, item, year, what, value, limit, unit, limit - value, "under")

    def _compare(
        self,
        rule: str,
        item: str | None,
        year: float | None,
        what: str,
        value: float,
        limit: float,
        unit: str,
        excess: float,
        side: str,
    ) -> None:
        if excess > TOLERANCE * abs(limit) + _NOISE:
            sizes = [amount_text(size, unit) for size in (value, excess, limit)]
            by = sizes[1].replace("%", " points")
            self.add(rule, item, year, excess, unit, f"{what} {sizes[0]}, which is {by} {side} {sizes[2]}")
