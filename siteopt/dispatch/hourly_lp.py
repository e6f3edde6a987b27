"""Any number of batteries in one market, as a linear program with every hour."""

from collections.abc import Sequence
from dataclasses import dataclass

import highspy
import numpy as np

from siteopt.engineering.hours import Floats


@dataclass(frozen=True)
class Battery:
    hours: float
    efficiency: float


class HourlyLp:
    """Kept between calls, since HiGHS restarts quickly from its last basis.

    Columns are each hour's grid draw, then charge, discharge and level for each battery. Rows are each hour's grid
    balance, then each battery's energy balance.
    """

    def __init__(self, batteries: Sequence[Battery], hour_count: int) -> None:
        self.batteries, self.hour_count = batteries, hour_count
        self.highs = highspy.Highs()
        self.highs.silent()
        self.highs.setOptionValue("simplex_dual_edge_weight_strategy", 1)
        column_count = hour_count * (1 + 3 * len(batteries))
        self.highs.addVars(column_count, np.zeros(column_count), np.full(column_count, np.inf))
        blocks = np.arange(column_count).reshape(-1, hour_count)
        charge, discharge, level = blocks[1::3], blocks[2::3], blocks[3::3]
        self._add_rows([blocks[0], *charge, *discharge], [1.0] + [-1.0] * len(batteries) + [1.0] * len(batteries))
        for index, battery in enumerate(batteries):
            columns = [level[index], np.roll(level[index], 1), charge[index], discharge[index]]
            self._add_rows(columns, [1.0, -1.0, -battery.efficiency, 1.0])

    def _add_rows(self, columns: Sequence[np.ndarray], coefficients: list[float]) -> None:
        count, width, zeros = self.hour_count, len(columns), np.zeros(self.hour_count)
        indices = np.column_stack(columns).ravel().astype(np.int32)
        starts = np.arange(count, dtype=np.int32) * width
        self.highs.addRows(count, zeros, zeros, count * width, starts, indices, np.tile(coefficients, count))

    def solve(self, price: Floats, penalty: Floats, net_load_mw: Floats, power_mw: Floats) -> tuple[Floats, Floats]:
        """Each battery's hourly draw, and what one more MWh of load adds in penalty each hour."""
        count, highs = self.hour_count, self.highs
        costs, uppers = [penalty], [np.full(count, np.inf)]
        for battery, mw in zip(self.batteries, power_mw, strict=True):
            costs += [price, -price, np.zeros(count)]
            uppers += [np.full(count, mw), np.full(count, mw), np.full(count, mw * battery.hours)]
        cost = np.concatenate(costs)
        cost_unit = max(float(np.abs(cost).mean()), 1e-12) / 100
        columns = np.arange(len(cost), dtype=np.int32)
        highs.changeColsCost(len(cost), columns, cost / cost_unit)
        highs.changeColsBounds(len(cost), columns, np.zeros(len(cost)), np.concatenate(uppers))
        highs.changeRowsBounds(count, columns[:count], net_load_mw, np.full(count, np.inf))  # type: ignore[attr-defined]
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            highs.clearSolver()
            highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise RuntimeError(f"storage dispatch ended as {highs.getModelStatus()}")
        solution = highs.getSolution()
        blocks = np.array(solution.col_value).reshape(-1, count)
        load_value = np.clip(np.array(solution.row_dual[:count]) * cost_unit, 0, penalty)
        return blocks[1::3] - blocks[2::3], load_value
