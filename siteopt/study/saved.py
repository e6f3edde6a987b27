"""A plan's folder as the start of a study or a report."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

from siteopt.case.case import Case
from siteopt.case.contents import digest_of
from siteopt.case.files.content import shown
from siteopt.case.load import read_case
from siteopt.case.snapshot import restore_sources
from siteopt.findings import Place, refuse
from siteopt.plan.audit import audit_decisions
from siteopt.plan.decisions import decisions_from, decisions_of
from siteopt.plan.files import INPUTS, PLAN_FILE, read_plan, read_plan_data
from siteopt.plan.proof import sign_of, with_figures
from siteopt.plan.schema import Audit, Plan
from siteopt.problem.problem import Problem


@dataclass(frozen=True, eq=False)
class SavedPlan:
    folder: Path
    case: Case
    plan: Plan
    """As saved, but with the figures that the audit gives now, since decisions and inputs may have been edited."""
    audit: Audit | None
    least_score: float
    digest: str


def open_plan(path: Path) -> SavedPlan:
    folder = path.parent if path.name == PLAN_FILE else path
    file = folder / PLAN_FILE
    if not file.is_file() or not (folder / INPUTS).is_dir():
        raise refuse(Place(shown(path)), "this is not a plan's folder", "Give the folder that `siteopt solve` wrote.")
    case, data = read_case(folder / INPUTS), read_plan_data(file)
    restore_sources(case, folder / INPUTS)
    inputs_digest = digest_of(case)
    if data.get("status") in ("infeasible", "no_plan"):
        return SavedPlan(folder, case, read_plan(file), None, -math.inf, inputs_digest)
    problem = Problem(case)
    audit = audit_decisions(problem, decisions_from(data, problem, shown(file)))
    if not audit.valid:
        remedy = f"`siteopt audit {shown(folder)}` lists all that it breaks. Mend the plan, or solve again."
        raise refuse(Place(shown(file)), f"the plan breaks a rule of its case ({audit.violations[0].message})", remedy)
    plan = read_plan(file, only=("status", "objective", "run", "warnings", "notes"))
    holds = plan.run and plan.run.inputs_digest == inputs_digest and plan.objective.bound is not None
    least_score = sign_of(case.objective) * (plan.objective.bound or 0.0) if holds else -math.inf
    decided = inputs_digest + decisions_of(audit).model_dump_json()
    digest = hashlib.sha256(decided.encode()).hexdigest()[:32]
    return SavedPlan(folder, case, with_figures(plan, audit, least_score), audit, least_score, digest)
