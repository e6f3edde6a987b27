"""Where two plans decide differently."""

from collections import defaultdict

from siteopt.plan.schema import Figures, Saved, When
from siteopt.wording import number

_TABLES = {
    "sites": ("opening of {site}", "opened", None, ""),
    "halls": ("{design} halls ordered at {site}", "ordered", "count", ""),
    "retrofits": ("{retrofit} at {site}", "year", "count", ""),
    "leases": ("lease of {lease}", "year", "mw", " MW"),
    "racks": ("{system} racks in {design} at {site}", "year", "count", ""),
    "retirements": ("racks of {existing} retired", "year", "count", ""),
    "rentals": ("rental of {rental}", "year", "gpus", " GPUs"),
    "upgrades": ("upgrade {upgrade}", "year", "mw", " MW"),
    "plants": ("plant {plant}", "year", "mw", " MW"),
    "contracts": ("contract {contract}", "year", "mw", " MW"),
    "exits": ("exit from the tariff at {site}", "year", None, ""),
}
_SAME = 1e-3


class Amount(Saved):
    year: When
    size: float


class DecisionChange(Saved):
    table: str
    what: str
    before: tuple[Amount, ...]
    after: tuple[Amount, ...]
    text: str


def decision_changes(before: Figures, after: Figures) -> list[DecisionChange]:
    changes = []
    for table, (_, _, size, unit) in _TABLES.items():
        old, new = _by_name(before, table), _by_name(after, table)
        for what in dict.fromkeys([*old, *new]):
            pair = old[what], new[what]
            if any(abs(pair[0].get(date, 0) - pair[1].get(date, 0)) > _SAME for date in pair[0] | pair[1]):
                was, now = (_text(each, unit if size else None) for each in pair)
                amounts = [tuple(Amount(year=date, size=each[date]) for date in sorted(each)) for each in pair]
                text = f"{what}: {was} → {now}"
                changes.append(DecisionChange(table=table, what=what, before=amounts[0], after=amounts[1], text=text))
    return changes


def decision_amounts(plan: Figures) -> dict[tuple[str, str], dict[float, float]]:
    """By each decision in words and its unit, and by date."""
    return {
        (what, unit): sizes for table, (*_, unit) in _TABLES.items() for what, sizes in _by_name(plan, table).items()
    }


def _by_name(plan: Figures, table: str) -> defaultdict[str, dict[float, float]]:
    (label, date, size, _), sums = _TABLES[table], defaultdict[str, dict[float, float]](dict)
    for row in getattr(plan, table):
        what = label.format(**vars(row)) + (f", retired in {row.retired}" if getattr(row, "retired", None) else "")
        when = getattr(row, date)
        sums[what][when] = sums[what].get(when, 0) + (getattr(row, size) if size else 1)
    return sums


def _text(sizes: dict[float, float], unit: str | None) -> str:
    parts = (f"{date}" if unit is None else f"{number(sizes[date])}{unit} in {date}" for date in sorted(sizes))
    return ", ".join(parts) or "none"
