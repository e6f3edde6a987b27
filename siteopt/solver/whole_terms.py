"""Warns when counting contracts over their whole terms would change which are signed."""

from collections import defaultdict
from contextlib import suppress
from dataclasses import replace

from siteopt.engineering.hours import Floats
from siteopt.findings import listed
from siteopt.problem.commitments import npv_after_horizon
from siteopt.solver.clock import OutOfTime
from siteopt.solver.program import Linear
from siteopt.solver.resigning import resign, with_buildings_held
from siteopt.solver.workspace import Candidate, Workspace
from siteopt.wording import number

_WORTH_TELLING = 0.02
"""Of all that the plan's contracts are paid over their terms."""
_SAME_SIZE = 0.1


def whole_term_warnings(space: Workspace, plan: Candidate) -> tuple[str, ...]:
    problem = space.problem
    new = [(tranche, size) for tranche, size in space.model.tranches["contracts"] if tranche.is_new]
    if not plan.audit.contracts or all(tranche.end <= problem.timeline.end for tranche, _ in new):
        return ()
    columns, held = space.program.columns(size for _, size in new), with_buildings_held(space, plan.x)
    coefficients = held.objective.coefficients.copy()
    coefficients[columns] += [npv_after_horizon(problem, tranche) / space.money_unit for tranche, _ in new]
    whole = replace(held, objective=Linear(coefficients, held.objective.constant))
    signed = [(tranche, mw) for (tranche, _), mw in zip(new, plan.x[columns], strict=True) if mw > 0]
    paid = sum(mw * npv_after_horizon(problem, tranche, lambda _: 0.0) for tranche, mw in signed)
    paid += sum(row.present_value for row in plan.audit.ledger if row.line in {each.offer.line for each, _ in signed})
    enough = whole.objective.at(plan.x) - (worth := _WORTH_TELLING * abs(paid) / space.money_unit)

    def sizes(x: Floats) -> dict[str, float]:
        mw: defaultdict[str, float] = defaultdict(float)
        for (tranche, _), size in zip(new, x[columns], strict=True):
            mw[tranche.offer.name] += round(size, 3)
        return mw

    with suppress(OutOfTime):
        # The cuts found so far can only overstate the gain, so most cases end here.
        if (hope := space.relaxation.solve(whole)) is None or hope.value >= enough:
            return ()
        if (found := resign(space, whole, worth / 2)) is not None and found.value < enough:
            before, after = sizes(plan.x), sizes(found.x)
            changed = sorted(before, key=lambda name: -abs(before[name] - after[name]))
            changes = [
                f"{name} from {number(before[name])} to about {number(after[name])} MW"
                for name in changed
                if abs(before[name] - after[name]) > _SAME_SIZE * max(before[name], after[name])
            ]
            return (
                f"counting contracts over their whole terms would change {listed(changes, 4) or 'when they start'}. "
                "To plan that way, set `finance.contract_terms: whole`.",
            )
    return ()
