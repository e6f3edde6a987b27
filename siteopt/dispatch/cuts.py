"""Linear inequalities that stand in for a market's 8,760 hours."""

from dataclasses import dataclass

import numpy as np

from siteopt.dispatch.market import Dispatch, MarketHours, Weights
from siteopt.engineering.hours import Floats


@dataclass(frozen=True, eq=False)
class Cut:
    """For any capacities and any schedule, weighted unmatched MWh less weighted earnings >= `slopes` @ MW.

    MW lists the shapes, then the batteries. There is no constant term, so the cut holds in every year and at any size.
    """

    weights: Weights
    slopes: Floats


def cut_from(market: MarketHours, shapes: Floats, dispatch: Dispatch) -> Cut:
    """`shapes` has a row of hourly net load per MW for each load (positive) and each clean contract (negative)."""
    return Cut(dispatch.weights, np.concatenate([shapes @ dispatch.load_value, -market.worth_per_mw(dispatch)]))
