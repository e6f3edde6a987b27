"""`siteopt audit`."""

from pathlib import Path

from siteopt import api
from siteopt.cli import exits
from siteopt.cli.summary import print_figures
from siteopt.cli.terminal import console, print_json, print_plan_warnings, print_warnings
from siteopt.findings import Place, refuse
from siteopt.plan.files import PLAN_FILE
from siteopt.wording import counted


def audit_plan(case_path: Path, plan_path: Path | None, overrides: list[str], as_json: bool) -> int:
    if plan_path is None:
        plan_path = case_path.parent if case_path.name == PLAN_FILE else case_path
        if not (plan_path / PLAN_FILE).is_file():
            raise refuse(Place(str(case_path)), "this is not a plan's folder", "Run `siteopt audit CASE PLAN_JSON`.")
        case_path = plan_path / "inputs"
    case = api.load_case(case_path, overrides)
    print_warnings(case)
    result = api.audit(case, plan_path)
    print_plan_warnings(result.warnings)
    if as_json:
        print_json(result.model_dump(mode="json"))
    else:
        screen = console()
        outcome = "keeps every rule" if result.valid else f"breaks {counted(len(result.violations), 'rule')}"
        screen.print(f"{case.name}: the plan {outcome}.", style="bold")
        for violation in result.violations:
            screen.print(f"  {violation.rule}: {violation.message}", soft_wrap=True)
        print_figures(screen, result, case)
        for note in result.notes:
            screen.print(note)
    return exits.OK if result.valid else exits.FAILED
