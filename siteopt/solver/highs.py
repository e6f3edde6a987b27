"""Runs HiGHS on variants of a program, within the clock."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import highspy
import numpy as np

from siteopt.engineering.hours import Floats
from siteopt.solver.clock import Clock, OutOfTime
from siteopt.solver.program import Indices, Program, Rows, Variant, out_of_scale

_Status = highspy.HighsModelStatus
_INFEASIBLE = (_Status.kInfeasible, _Status.kUnboundedOrInfeasible)
_PATIENCE_SECONDS = 0.3
"""How long HiGHS may take to notice that time is up."""
_RESTART_CHANGES = 300
"""After so many bounds have changed, presolve and a cold start beat the old basis."""
QUICK: dict[str, Any] = {
    "mip_max_nodes": 50,
    "mip_allow_restart": False,
    "mip_pscost_minreliable": 1,
    "mip_heuristic_run_feasibility_jump": False,
    "mip_heuristic_run_root_reduced_cost": False,
    "mip_allow_cut_separation_at_nodes": False,
    "mip_detect_symmetry": False,
}
"""For searches that need no proof. They are limited by nodes, not seconds, so that runs repeat."""


def _new_highs(program: Program, variant: Variant) -> highspy.Highs:
    highs = highspy.Highs()
    highs.silent()
    highs.addVars(len(variant.lower), variant.lower, variant.upper)
    _add_rows(highs, program.rows)
    for row, (lower, upper) in variant.row_bounds.items():
        highs.changeRowBounds(row, lower, upper)
    _set_objective(highs, variant)
    return highs


def _add_rows(highs: highspy.Highs, rows: Rows) -> None:
    status = highs.addRows(
        len(rows.lower), rows.lower, rows.upper, len(rows.values), rows.starts, rows.columns, rows.values
    )
    if status == highspy.HighsStatus.kError:
        raise RuntimeError("HiGHS refused the program's rows")


def _set_objective(highs: highspy.Highs, variant: Variant) -> None:
    count = len(variant.lower)
    highs.changeColsCost(count, np.arange(count, dtype=np.int32), variant.objective.coefficients)
    highs.changeObjectiveOffset(variant.objective.constant)


def _set_options(highs: highspy.Highs, **options: Any) -> None:
    for name, value in options.items():
        if highs.setOptionValue(name, value) != highspy.HighsStatus.kOk:
            raise RuntimeError(f"HiGHS refused the option {name}={value}")


@dataclass(frozen=True, eq=False)
class LpSolution:
    x: Floats
    value: float
    row_duals: Floats


class Lp:
    """The linear relaxation with its cuts. Each solve starts from the last one's basis."""

    def __init__(self, program: Program, variant: Variant, clock: Clock) -> None:
        self._program, self._variant, self._clock = program, variant, clock
        self._highs = _new_highs(program, variant)
        self._first_cut = len(program.rows.lower)
        self._highs.cbSimplexInterrupt += lambda event: event.interrupt(clock.seconds_left <= 0)

    def add_cuts(self, cuts: Rows) -> None:
        _add_rows(self._highs, cuts)

    def drop_cuts(self, positions: list[int]) -> None:
        self._highs.deleteRows(len(positions), np.array(positions, dtype=np.int32) + self._first_cut)

    def solve(self, variant: Variant) -> LpSolution | None:
        """None if the variant is infeasible."""
        self._become(variant)
        highs = self._highs
        for presolve in ("choose", "off"):
            self._clock.check()
            had_basis = highs.getBasis().valid
            # Steepest-edge weights pay for themselves only from a cold start.
            _set_options(highs, presolve=presolve, simplex_dual_edge_weight_strategy=1 if had_basis else -1)
            highs.run()
            status = highs.getModelStatus()
            if status == _Status.kOptimal:
                solution = highs.getSolution()
                row_duals = np.array(solution.row_dual[: self._first_cut])
                return LpSolution(np.array(solution.col_value), highs.getObjectiveValue(), row_duals)
            # A solve from a basis skips presolve, whose verdict of "infeasible" would need confirming.
            if status in _INFEASIBLE and (had_basis or presolve == "off"):
                return None
            highs.clearSolver()
        self._clock.check()
        raise out_of_scale(f"a linear program that ended as '{highs.modelStatusToString(status)}'")

    def _become(self, variant: Variant) -> None:
        highs, old, rows = self._highs, self._variant, self._program.rows
        changed = np.flatnonzero((variant.lower != old.lower) | (variant.upper != old.upper)).astype(np.int32)
        if changed.size > max(_RESTART_CHANGES, len(variant.lower) / 50):
            highs.clearSolver()
        if changed.size:
            highs.changeColsBounds(len(changed), changed, variant.lower[changed], variant.upper[changed])
        for row in old.row_bounds.keys() | variant.row_bounds.keys():
            highs.changeRowBounds(row, *variant.row_bounds.get(row, (rows.lower[row], rows.upper[row])))
        if variant.objective is not old.objective:
            _set_objective(highs, variant)
        self._variant = variant


@dataclass
class MipResult:
    x: Floats | None = None
    value: float = math.inf
    bound: float = -math.inf
    """Infinite if the variant is infeasible."""


def solve_mip(
    program: Program,
    variant: Variant,
    cuts: Rows,
    whole: Indices,
    clock: Clock,
    *,
    start: Floats | None = None,
    enough: Callable[[MipResult], bool] | None = None,
    **options: Any,
) -> MipResult:
    """Solve with the `whole` columns integer, until the options' gap or limits, the clock, or `enough` ends it."""
    clock.check()
    result, highs = MipResult(), _new_highs(program, variant)
    _add_rows(highs, cuts)
    highs.changeColsIntegrality(len(whole), whole, np.full(len(whole), highspy.HighsVarType.kInteger.value, np.uint8))
    _set_options(highs, threads=1, time_limit=max(0.01, clock.seconds_left), **options)
    if start is not None:
        solution = highspy.HighsSolution()
        solution.col_value = np.clip(start, variant.lower, variant.upper)
        highs.setSolution(solution)
    abandoned = threading.Event()

    def keep_solution(event: Any) -> None:
        if not abandoned.is_set():
            result.x, result.value = np.array(event.data_out.mip_solution), event.data_out.objective_function_value

    def watch(event: Any) -> None:
        if math.isfinite(event.data_out.mip_dual_bound):
            result.bound = event.data_out.mip_dual_bound
        event.interrupt(abandoned.is_set() or clock.seconds_left <= 0 or (enough is not None and enough(result)))

    highs.cbMipImprovingSolution += keep_solution
    highs.cbMipInterrupt += watch
    if not _run_until_out_of_time(highs, clock):
        abandoned.set()
        return MipResult(result.x, result.value, result.bound)
    status, info = highs.getModelStatus(), highs.getInfo()
    if status in _INFEASIBLE:
        return MipResult(bound=math.inf)
    if info.primal_solution_status == highspy.SolutionStatus.kSolutionStatusFeasible:
        result.x, result.value = np.array(highs.getSolution().col_value), info.objective_function_value
    if status == _Status.kOptimal:
        result.bound = min(info.mip_dual_bound, result.value) if whole.size else result.value
    elif result.x is None and clock.seconds_left <= 0:
        raise OutOfTime
    return result


def _run_until_out_of_time(highs: highspy.Highs, clock: Clock) -> bool:
    """Whether HiGHS returned. Parts of it heed neither its time limit nor a callback, so it runs in a thread."""
    worker = threading.Thread(target=highs.run, name="highs")
    worker.start()
    while worker.is_alive() and clock.seconds_left > 0:
        worker.join(0.05)
    worker.join(_PATIENCE_SECONDS)
    return not worker.is_alive()
