"""The hours of a market in one period, and of a site that has a choice of power."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

import numpy as np

from siteopt.dispatch.hourly_lp import Battery
from siteopt.dispatch.nodes import NodeSolver
from siteopt.engineering.hours import Floats


@dataclass(eq=False)
class MarketHours:
    price_per_mwh: Floats
    dirty_share: Floats
    co2_t_per_mwh: Floats
    batteries: tuple[Battery, ...] = ()
    solver: NodeSolver = field(default_factory=NodeSolver, repr=False)

    @cached_property
    def trading_earnings_per_mw(self) -> Floats:
        """What each battery earns when no target holds it back."""
        return np.array([self.solver.worth_per_mw(battery, self.price_per_mwh) for battery in self.batteries])


@dataclass(frozen=True, eq=False)
class Source:
    kind: Literal["grid", "fuel", "solar", "pause"]
    cost_per_mwh: Floats | float
    available: Floats | float
    """For each MW of it; for a pause, for each MW of load."""
    co2_t_per_mwh: float = 0.0


@dataclass(frozen=True, eq=False)
class SiteHours:
    loads: Floats
    """Hourly MW for each MW of each load shape."""
    sources: tuple[Source, ...]
    """Those from the grid come first."""
    pause: Source
    batteries: tuple[Battery, ...] = ()

    @property
    def size(self) -> int:
        return len(self.loads) + len(self.sources) + len(self.batteries)

    def split(self, mw: Floats) -> list[Floats]:
        """The MW of its loads, of its sources and of its batteries."""
        return np.split(mw, [len(self.loads), len(self.loads) + len(self.sources)])
