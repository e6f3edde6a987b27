"""For a case with no plan: the limits that conflict, and the least changes that give one. Each is found by solving."""

from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from itertools import groupby
from typing import Any

from siteopt.case.case import Case
from siteopt.case.load import read_again
from siteopt.findings import Findings, InputError, listed
from siteopt.plan.audit import audit_decisions
from siteopt.plan.decisions import Decisions, decisions_of
from siteopt.plan.schema import Remedy
from siteopt.problem.checks import check_problem
from siteopt.problem.problem import Problem
from siteopt.solver.clock import Clock, OutOfTime
from siteopt.solver.search import any_plan
from siteopt.study.changes import Changes, Field, as_set, changed
from siteopt.study.levers import MONEY_FIELDS, Lever, Setting, levers_of, overrides_for
from siteopt.wording import money, number

_SHARE_OF_A_TRY = 0.2
"""Of the time left. A try that ends undecided counts as failed, so a remedy may be larger than it need be."""


def find_remedies(
    case: Case, clock: Clock, on_step: Callable[[str], None], keep: Changes | None = None
) -> tuple[tuple[str, ...], tuple[Remedy, ...]]:
    """The paths of the figures that conflict, and the remedies. `keep` holds rows that were added to the case."""
    groups = [[lever for lever in group if lever.field not in (keep or ())] for group in levers_of(case)]
    trials, movable = _Trials(case, groups, clock), [[lever for lever in group if lever.eased] for group in groups]
    settings: list[dict[Lever, float | None]] = []
    with suppress(OutOfTime):
        on_step("looking for limits that conflict")
        settings += [setting for group in movable if group and trials.works(setting := _loosest(group))]
        if not settings and trials.works(everything := _loosest([lever for group in movable for lever in group])):
            settings.append(everything)
    remedies = []
    for index, setting in enumerate(settings):
        on_step(f"finding remedy {index + 1} of {len(settings)}")
        with clock.for_a_share(min(0.8, 1.5 / (len(settings) - index))), suppress(OutOfTime):
            trials.tighten(setting)
        values = as_set(overrides_for(setting, trials.siblings))
        if trials.is_accepted(values):
            remedies.append(Remedy(text=_text(setting), set=values))
    return tuple(dict.fromkeys(lever.field.path for setting in settings for lever in setting)), tuple(remedies)


def _loosest(levers: list[Lever]) -> dict[Lever, float | None]:
    return {lever: lever.eased[-1] for lever in levers}


class _Trials:
    def __init__(self, case: Case, groups: list[list[Lever]], clock: Clock) -> None:
        self._case, self._clock = case, clock
        self._witness: Decisions | None = None
        """The last plan found. An audit of it is far quicker than a solve."""
        self.siblings: defaultdict[Field, list[Lever]] = defaultdict(list)
        for lever in (lever for group in groups for lever in group):
            self.siblings[lever.field].append(lever)

    def works(self, setting: Setting) -> bool:
        self._clock.check()
        try:
            problem = Problem(changed(self._case, overrides_for(setting, self.siblings)))
            if self._witness and audit_decisions(problem, self._witness).valid:
                return True
            with self._clock.for_a_share(_SHARE_OF_A_TRY):
                found = any_plan(problem, self._clock)
        except InputError:
            return False
        if found is not None:
            self._witness = decisions_of(found)
        return found is not None

    def tighten(self, setting: dict[Lever, float | None]) -> None:
        """In place, so that it holds a setting that works whenever time runs out."""
        self._restore(setting, list(setting), may_be_all=False)
        hint: float | None = None
        for lever in list(setting):
            # The least change lies after `low`, and no later than `high`.
            low, high = -1, len(lever.eased) - 1
            probes = [lever.eased.index(hint) - step for step in (0, 1)] if hint in lever.eased else []
            while high - low > 1:
                middle = next((probe for probe in probes if low < probe < high), (low + high) // 2)
                if self.works(setting | {lever: lever.eased[middle]}):
                    high, setting[lever] = middle, lever.eased[middle]
                else:
                    low = middle
            hint = setting[lever]

    def is_accepted(self, values: dict[str, Any]) -> bool:
        """Whether `--set` would take them: a case may not ask for nothing, for one."""
        try:
            check_problem(Problem(read_again(self._case, values)), findings := Findings())
        except InputError:
            return False
        return not findings.errors

    def _restore(self, setting: dict[Lever, float | None], levers: list[Lever], may_be_all: bool = True) -> None:
        """Takes back as many of `levers` as can be, by halves, and the later ones first."""
        if (
            may_be_all
            and len(levers) < len(setting)
            and self.works({k: v for k, v in setting.items() if k not in levers})
        ):
            for lever in levers:
                del setting[lever]
        elif len(levers) > 1:
            self._restore(setting, levers[len(levers) // 2 :])
            self._restore(setting, levers[: len(levers) // 2])


def _text(setting: Setting) -> str:
    parts = []
    for field, levers in groupby(setting, key=lambda lever: lever.field):
        changes = [(lever, setting[lever]) for lever in levers]
        if changes[0][1] is None:
            parts.append(f"remove `{field.path}`")
            continue
        amounts = [
            amount + ("" if (dates := [lever.date for lever, _ in same])[0] is None else f" in {listed(dates, 4)}")
            for amount, same in groupby(changes, key=lambda change: _amount(change[0], change[1] or 0.0))
        ]
        verb = "raise" if changes[0][1] > changes[0][0].given else "lower"
        what = f"the demand for `{field.row}`" if field.name == "demand" else f"`{field.path}`"
        parts.append(f"{verb} {what} {listed(amounts, 4)}")
    return "; and ".join(parts)


def _amount(lever: Lever, value: float) -> str:
    name = lever.field.name or ""
    if name in ("demand", "load_mw"):
        return f"by {1 - value / lever.given:.0%}" if value else "to 0"
    if name.endswith(("_clean", "_share")):
        return f"to {100 * value:.4g}%"
    return f"to {money(value) if name in MONEY_FIELDS else number(value)}" + (" MW" if name.endswith("_mw") else "")
