"""Any batteries and on-site plants in one market, as a linear program with every hour."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import highspy
import numpy as np

from siteopt.engineering.hours import Floats


@dataclass(frozen=True)
class Battery:
    hours: float
    efficiency: float


class Node(NamedTuple):
    """A market or a site. In each hour its sources meet its load and what its batteries draw."""

    load_mw: Floats
    costs: Floats
    most_mw: Floats
    """Like `costs`, by source and hour."""
    battery_mw: dict[Battery, float]
    battery_price: Floats
    imports: int = 0
    """How many of its first sources draw on the market."""


class NodeResult(NamedTuple):
    supply_mw: Floats
    draw_mw: Floats
    """By battery and hour."""
    load_value: Floats


class HourlyLp:
    """Kept between calls, since HiGHS restarts quickly from its last basis.

    The first node is the market, whose load may go below 0. Each node has a block of columns for each source, then
    for each battery's charge, discharge and level. The first rows are the nodes' balances.
    """

    def __init__(self, nodes: Sequence[Node]) -> None:
        self.hour_count = count = len(nodes[0].load_mw)
        self.highs = highspy.Highs()
        self.highs.silent()
        self.highs.setOptionValue("simplex_dual_edge_weight_strategy", 1)
        widths = [len(node.costs) + 3 * len(node.battery_mw) for node in nodes]
        self.highs.addVars(count * sum(widths), np.zeros(count * sum(widths)), np.full(count * sum(widths), np.inf))
        self._splits = np.cumsum(widths)[:-1]
        blocks = np.split(np.arange(count * sum(widths)).reshape(-1, count), self._splits)
        imports = [column for node, own in zip(nodes, blocks, strict=True) for column in own[: node.imports]]
        stores = [own[len(node.costs) :] for node, own in zip(nodes, blocks, strict=True)]
        for node, own, store in zip(nodes, blocks, stores, strict=True):
            gives, takes = (
                [*own[: len(node.costs)], *store[1::3]],
                [*store[::3], *(imports if node is nodes[0] else ())],
            )
            self._add_rows([*gives, *takes], [1.0] * len(gives) + [-1.0] * len(takes))
        for node, store in zip(nodes, stores, strict=True):
            for battery, (charge, discharge, level) in zip(node.battery_mw, store.reshape(-1, 3, count), strict=True):
                self._add_rows([level, np.roll(level, 1), charge, discharge], [1.0, -1.0, -battery.efficiency, 1.0])

    @staticmethod
    def form_of(nodes: Sequence[Node]) -> tuple[object, ...]:
        """Nodes of the same form can use the same program."""
        return tuple((node.costs.shape, node.imports, *node.battery_mw) for node in nodes)

    def _add_rows(self, columns: Sequence[np.ndarray], coefficients: list[float]) -> None:
        count, width, zeros = self.hour_count, len(columns), np.zeros(self.hour_count)
        indices = np.column_stack(columns).ravel().astype(np.int32)
        starts = np.arange(count, dtype=np.int32) * width
        self.highs.addRows(count, zeros, zeros, count * width, starts, indices, np.tile(coefficients, count))

    def solve(self, nodes: Sequence[Node]) -> list[NodeResult]:
        count, highs, costs, uppers = self.hour_count, self.highs, [], []
        for node in nodes:
            costs += [*node.costs]
            uppers += [*node.most_mw]
            for battery, mw in node.battery_mw.items():
                costs += [node.battery_price, -node.battery_price, np.zeros(count)]
                uppers += [np.full(count, mw), np.full(count, mw), np.full(count, mw * battery.hours)]
        cost, load_mw = np.concatenate(costs), np.concatenate([node.load_mw for node in nodes])
        sizes = [*(mw for node in nodes for mw in node.battery_mw.values()), *(n.load_mw.max() for n in nodes[1:])]
        cost_unit, unit_mw = max(float(np.abs(cost).mean()), 1e-12) / 1000, max(1e-9, *sizes) / 100
        columns, most_load = np.arange(len(cost), dtype=np.int32), load_mw / unit_mw
        most_load[:count] = np.inf
        highs.changeColsCost(len(cost), columns, cost / cost_unit)
        highs.changeColsBounds(len(cost), columns, np.zeros(len(cost)), np.concatenate(uppers) / unit_mw)
        highs.changeRowsBounds(len(load_mw), columns[: len(load_mw)], load_mw / unit_mw, most_load)  # type: ignore[attr-defined]
        highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            highs.clearSolver()
            highs.run()
        if highs.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            raise RuntimeError(f"the hourly dispatch ended as {highs.getModelStatus()}")
        solution = highs.getSolution()
        blocks = np.split(np.maximum(0, solution.col_value).reshape(-1, count) * unit_mw, self._splits)
        values = np.array(solution.row_dual[: len(load_mw)]).reshape(-1, count) * cost_unit
        return [
            NodeResult(own[: len(node.costs)], own[len(node.costs) :: 3] - own[len(node.costs) + 1 :: 3], value)
            for node, own, value in zip(nodes, blocks, values, strict=True)
        ]
