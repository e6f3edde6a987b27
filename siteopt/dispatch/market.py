"""One market's year: how its batteries run, what they earn, and how much load stays unmatched."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from siteopt.dispatch.hourly_lp import Battery, HourlyLp
from siteopt.engineering.hours import Floats


@dataclass(frozen=True)
class Weights:
    """A dispatch minimizes `unmatched` x unmatched MWh - `earnings` x storage earnings."""

    earnings: float
    unmatched: float


MOST_EARNINGS = Weights(1.0, 0.0)
LEAST_UNMATCHED = Weights(0.0, 1.0)


@dataclass(frozen=True, eq=False)
class Schedule:
    draw_mw: Floats
    """Charging less discharging, by battery and hour."""
    earnings: Floats
    """By battery."""
    unmatched_mwh: float


@dataclass(frozen=True, eq=False)
class Dispatch:
    """A best schedule, with the dual values that prove it."""

    schedule: Schedule
    weights: Weights
    load_value: Floats
    """What one more MWh of net load adds to the weighted total, by hour."""
    known_worth: dict[Battery, float]


@dataclass(eq=False)
class MarketHours:
    price_per_mwh: Floats
    dirty_share: Floats
    batteries: tuple[Battery, ...] = ()
    _programs: dict[tuple[Battery, ...], HourlyLp] = field(default_factory=dict, repr=False)

    def schedule(self, net_load_mw: Floats, draw_mw: Floats) -> Schedule:
        """Price a schedule hour by hour."""
        grid_mw = np.maximum(0, net_load_mw + draw_mw.sum(axis=0))
        return Schedule(draw_mw, -(draw_mw @ self.price_per_mwh), float(grid_mw @ self.dirty_share))

    def dispatch(self, net_load_mw: Floats, storage_mw: Floats, weights: Weights) -> Dispatch:
        price, penalty = weights.earnings * self.price_per_mwh, weights.unmatched * self.dirty_share
        # Batteries of one kind act as one.
        power_mw: dict[Battery, float] = {}
        for battery, mw in zip(self.batteries, storage_mw, strict=True):
            if mw > 1e-9:
                power_mw[battery] = power_mw.get(battery, 0.0) + mw
        # Only unmatched energy ties batteries together.
        solve = self._together if len(power_mw) > 1 and weights.unmatched else self._each_alone
        draws, load_value, worth = solve(price, penalty, net_load_mw, power_mw)
        draw_mw = np.zeros((len(self.batteries), len(price)))
        for index, battery in enumerate(self.batteries):
            if battery in draws and storage_mw[index] > 1e-9:
                draw_mw[index] = draws[battery] * storage_mw[index]
        return Dispatch(self.schedule(net_load_mw, draw_mw), weights, load_value, worth)

    @cached_property
    def trading_earnings_per_mw(self) -> Floats:
        """What each battery earns in a year when no clean target holds it back."""
        no_load = np.zeros(len(self.price_per_mwh))
        return self.dispatch(no_load, np.ones(len(self.batteries)), MOST_EARNINGS).schedule.earnings

    def worth_per_mw(self, dispatch: Dispatch) -> Floats:
        """The most that one MW of each battery could take off the weighted total, at a dispatch's dual values."""
        worth = dict(dispatch.known_worth)
        price = dispatch.weights.earnings * self.price_per_mwh + dispatch.load_value
        zeros = np.zeros(len(price))
        for battery in self.batteries:
            if battery not in worth:
                worth |= self._each_alone(price, zeros, zeros, {battery: 1.0})[2]
            if battery not in worth:
                worth[battery] = -float(self._together(price, zeros, zeros, {battery: 1.0})[0][battery] @ price)
        return np.array([worth[battery] for battery in self.batteries])

    def _each_alone(
        self, price: Floats, penalty: Floats, net_load_mw: Floats, power_mw: dict[Battery, float]
    ) -> tuple[dict[Battery, Floats], Floats, dict[Battery, float]]:
        draws, worth, load_value = {}, {}, np.where(net_load_mw > 0, penalty, 0.0)
        for battery, mw in power_mw.items():
            # Imported here because numba is slow to load, and most cases have no storage.
            from siteopt.dispatch.battery import best_schedule

            draw, load_value, worth[battery] = best_schedule(
                price, penalty, net_load_mw / mw, float(battery.hours), float(battery.efficiency)
            )
            if draw is None:
                return self._together(price, penalty, net_load_mw, power_mw)
            draws[battery] = draw
        return draws, load_value, worth

    def _together(
        self, price: Floats, penalty: Floats, net_load_mw: Floats, power_mw: dict[Battery, float]
    ) -> tuple[dict[Battery, Floats], Floats, dict[Battery, float]]:
        batteries, mw = tuple(power_mw), np.array(list(power_mw.values()))
        if batteries not in self._programs:
            self._programs[batteries] = HourlyLp(batteries, len(price))
        unit_mw = mw.max() / 100
        draw, load_value = self._programs[batteries].solve(price, penalty, net_load_mw / unit_mw, mw / unit_mw)
        return dict(zip(batteries, draw * unit_mw / mw[:, None], strict=True)), load_value, {}
