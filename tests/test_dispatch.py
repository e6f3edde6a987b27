"""Storage schedules and cuts against an hour-by-hour LP that is written out here."""

import highspy
import numpy as np
import pytest

from siteopt.dispatch.cuts import cut_from
from siteopt.dispatch.hourly_lp import Battery
from siteopt.dispatch.market import LEAST_UNMATCHED, MOST_EARNINGS, MarketHours, Weights
from siteopt.dispatch.portfolio import Position, dispatch_portfolio

HOURS = 36


def _market(rng, battery_count):
    batteries = [Battery(rng.choice([0.5, 4, 50]), rng.choice([0.5, 0.85, 1])) for _ in range(battery_count)]
    # Rounding makes ties, and a third of the prices are negative.
    market = MarketHours(rng.normal(20, 40, HOURS).round(-1), rng.uniform(0, 1, HOURS).round(1), tuple(batteries))
    return market, np.array([np.ones(HOURS), -rng.uniform(0, 1, HOURS), -np.maximum(0, np.sin(np.arange(HOURS) / 4))])


def _position(market, shapes, mw):
    return Position(market, mw[:3] @ shapes, mw[3:])


def _reference(positions, weights, allowed_mwh=np.inf):
    """The least of weighted unmatched energy less weighted earnings."""
    lp = highspy.Highs()
    lp.silent()
    unmatched, earnings = lp.expr(), lp.expr()
    for held in positions:
        draws = [lp.expr(float(mw)) for mw in held.net_load_mw]
        for battery, mw in zip(held.market.batteries, held.storage_mw, strict=True):
            charge, discharge = lp.addVariables(HOURS, ub=mw), lp.addVariables(HOURS, ub=mw)
            level = lp.addVariables(HOURS, ub=mw * battery.hours)
            for hour in range(HOURS):
                lp.addConstr(
                    level[hour] == level[hour - 1] + float(battery.efficiency) * charge[hour] - discharge[hour]
                )
                draws[hour] += charge[hour] - discharge[hour]
                earnings += float(held.market.price_per_mwh[hour]) * (discharge[hour] - charge[hour])
        for hour, grid in enumerate(lp.addVariables(HOURS)):
            lp.addConstr(grid >= draws[hour])
            unmatched += float(held.market.dirty_share[hour]) * grid
    lp.addConstr(unmatched <= allowed_mwh)
    lp.minimize(weights.unmatched * unmatched - weights.earnings * earnings)
    assert lp.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return lp.getObjectiveValue()


@pytest.mark.parametrize("seed", range(45))
def test_a_cut_is_exact_where_it_was_made_and_valid_everywhere_else(seed):
    rng = np.random.default_rng(seed)
    market, shapes = _market(rng, seed % 3)
    weights = [MOST_EARNINGS, LEAST_UNMATCHED, Weights(1, 30), Weights(1, 400), Weights(1, 5)][seed % 5]
    points = rng.uniform(0, 20, (4, 3 + seed % 3))
    points[0, 3:] *= rng.random(seed % 3) > 0.2
    held = _position(market, shapes, points[0])
    dispatch = market.dispatch(held.net_load_mw, held.storage_mw, weights)
    cut, best = cut_from(market, shapes, dispatch), _reference([held], weights)
    achieved = weights.unmatched * dispatch.schedule.unmatched_mwh - weights.earnings * dispatch.schedule.earnings.sum()
    assert achieved == pytest.approx(best, rel=1e-7, abs=1e-6)
    assert cut.slopes @ points[0] == pytest.approx(best, rel=1e-7, abs=1e-6)
    for point in points[1:]:
        assert cut.slopes @ point <= _reference([_position(market, shapes, point)], weights) + 1e-6


@pytest.mark.parametrize("seed", range(20))
def test_markets_share_one_allowance_for_the_most_earnings(seed):
    rng = np.random.default_rng(seed)
    positions = [_position(*_market(rng, count), rng.uniform(1, 20, 3 + count)) for count in (1, seed % 3)]
    least, free = _reference(positions, LEAST_UNMATCHED), dispatch_portfolio(positions, np.inf)
    allowed = least + rng.uniform(0, 0.8) * (free.unmatched_mwh - least) + 1e-9
    result = dispatch_portfolio(positions, allowed)
    assert result.unmatched_mwh <= allowed + 1e-7
    assert result.earnings == pytest.approx(-_reference(positions, MOST_EARNINGS, allowed), rel=1e-6, abs=1e-5)
    assert dispatch_portfolio(positions, least - 1).unmatched_mwh == pytest.approx(least, abs=1e-6)


def test_a_battery_at_a_negative_price_is_paid_for_its_losses():
    market = MarketHours(np.full(HOURS, -10.0), np.ones(HOURS), (Battery(4, 0.8),))
    assert market.trading_earnings_per_mw[0] == pytest.approx(HOURS * 10 * 0.2)


@pytest.mark.parametrize("short_mw", [1e-12, 1e-9, 1e-6])
def test_a_hair_of_unmatched_energy_does_not_cost_a_battery_its_earnings(short_mw):
    market = MarketHours(np.tile([10.0, 90.0], HOURS // 2), np.ones(HOURS), (Battery(1, 1),))
    position = Position(market, np.full(HOURS, -1 + short_mw), np.ones(1))
    assert dispatch_portfolio([position], 0).earnings == pytest.approx(80 * HOURS / 2, rel=1e-5)
