"""`siteopt check`."""

from pathlib import Path

from siteopt import api
from siteopt.case.case import origin_of
from siteopt.case.schema import TABLES
from siteopt.cli.terminal import console, print_json, print_warnings
from siteopt.wording import counted


def check_case(path: Path, overrides: list[str], as_json: bool) -> None:
    case = api.load_case(path, overrides)
    print_warnings(case.warnings)
    counts = {name: len(getattr(case, name)) for name in TABLES}
    if as_json:
        print_json(
            {"status": "ok", "case": case.name, "rows": counts, "warnings": [w.to_json() for w in case.warnings]}
        )
        return
    screen = console()
    warnings = f", with {counted(len(case.warnings), 'warning')}" if case.warnings else ""
    screen.print(f"{case.name}: the case is valid{warnings}.", style="bold")
    sizes = ", ".join(counted(count, name.removesuffix("s")) for name, count in counts.items() if count)
    screen.print(f"{case.objective} from {case.horizon.first} to {case.horizon.last}: {sizes}.")
    if uses := origin_of(case).catalog_uses:
        estimates = sum(use.basis == "estimate" for use in uses)
        screen.print(f"{len(uses)} figures come from the catalog; {estimates} of them are estimates.")
