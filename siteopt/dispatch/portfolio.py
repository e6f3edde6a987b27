"""Storage in all markets together: the most earnings that keep unmatched energy within an allowance.

Only the allowance ties markets together. With a price on unmatched energy each market is dispatched alone, so this
searches for the price at which the allowance is just met.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from siteopt.dispatch.market import LEAST_UNMATCHED, MOST_EARNINGS, Dispatch, MarketHours, Schedule, Weights
from siteopt.engineering.hours import Floats

_TIE_BREAK = Weights(1.0, 1e-7)
_PRECISION = 1e-10
_MOST_ROUNDS = 80


@dataclass(frozen=True, eq=False)
class Position:
    """What the portfolio holds in one market in one year."""

    market: MarketHours
    net_load_mw: Floats
    """Load less contracted clean output, by hour."""
    storage_mw: Floats


@dataclass(frozen=True, eq=False)
class PortfolioDispatch:
    schedules: list[Schedule]
    trials: list[list[Dispatch]]
    """The last dispatches on either side of the allowance, each by market."""

    @property
    def unmatched_mwh(self) -> float:
        return sum(schedule.unmatched_mwh for schedule in self.schedules)

    @property
    def earnings(self) -> float:
        return sum(float(schedule.earnings.sum()) for schedule in self.schedules)


def dispatch_portfolio(positions: Sequence[Position], allowed_mwh: float, tolerance: float = 0.0) -> PortfolioDispatch:
    """Where the allowance cannot be kept, the result has the least unmatched energy that can be reached.

    The earnings are the most possible, to within `tolerance` in money.
    """

    def at(weights: Weights) -> PortfolioDispatch:
        found = [held.market.dispatch(held.net_load_mw, held.storage_mw, weights) for held in positions]
        return PortfolioDispatch([dispatch.schedule for dispatch in found], [found])

    # Of schedules that earn the same the cleanest is taken, where one battery a market makes that cheap to find.
    lone = all((held.storage_mw > 0).sum() <= 1 for held in positions)
    dirty = at(_TIE_BREAK if lone else MOST_EARNINGS)
    # Rounding in the last digits of a contract's MW must not cost a battery its earnings.
    noise_mwh = _PRECISION * sum(float(abs(held.net_load_mw).sum()) for held in positions)
    if dirty.unmatched_mwh <= allowed_mwh + noise_mwh:
        return dirty
    clean = cleanest = trial = at(LEAST_UNMATCHED)
    allowed_mwh = max(allowed_mwh, clean.unmatched_mwh)
    if dirty.unmatched_mwh <= allowed_mwh + noise_mwh:
        return PortfolioDispatch(dirty.schedules, cleanest.trials)
    money = abs(dirty.earnings) + abs(clean.earnings)
    for _ in range(_MOST_ROUNDS):
        # At this price the two sides are equally good. If nothing beats them there, a mix of them is best.
        price = max(0.0, (dirty.earnings - clean.earnings) / (dirty.unmatched_mwh - clean.unmatched_mwh))
        trial = at(Weights(1.0, price))
        gain = trial.earnings - dirty.earnings - price * (trial.unmatched_mwh - dirty.unmatched_mwh)
        if gain <= tolerance + _PRECISION * money + 1e-4 * price * noise_mwh:
            break
        if trial.unmatched_mwh <= allowed_mwh + noise_mwh / 2:
            clean = trial
        elif trial.unmatched_mwh <= allowed_mwh + noise_mwh:
            return PortfolioDispatch(trial.schedules, cleanest.trials + trial.trials)
        else:
            dirty = trial
    share = max(0.0, (allowed_mwh - clean.unmatched_mwh) / (dirty.unmatched_mwh - clean.unmatched_mwh))
    mixed = [
        held.market.schedule(held.net_load_mw, share * dirtier.draw_mw + (1 - share) * cleaner.draw_mw)
        for held, dirtier, cleaner in zip(positions, dirty.schedules, clean.schedules, strict=True)
    ]
    return PortfolioDispatch(mixed, cleanest.trials + trial.trials)
