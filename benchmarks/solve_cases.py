"""Times `siteopt solve` from process start, and prints a Markdown table.

python benchmarks/solve_cases.py [FOLDER_OF_REFERENCE_CASES]
"""

import csv
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MODELS = Path(__file__).parents[1] / "models"


def report(case: Path, gap: float, known: str = "") -> None:
    with tempfile.TemporaryDirectory() as folder:
        started = time.monotonic()
        command = [sys.executable, "-m", "siteopt", "solve", str(case), "-o", folder, "--gap", str(gap), "--json"]
        command.append("--no-report")
        plan = json.loads(subprocess.run(command, capture_output=True, check=False).stdout)
        seconds = time.monotonic() - started
    value, bound, reached = (plan["objective"][key] for key in ("value", "bound", "gap"))
    cells = [f"`{case.name}`", f"{gap:g}", plan["status"], f"{float(known):,.0f}" if known else ""]
    cells += ["" if figure is None else f"{figure:,.0f}" for figure in (value, bound)]
    cells += ["" if reached is None else f"{reached:.2g}", f"{seconds:.1f}"]
    print(f"| {' | '.join(cells)} |", flush=True)


def main() -> None:
    print("| Case | Gap asked | Status | Reference | Value | Bound | Gap | Seconds |\n" + "|---" * 8 + "|")
    for case in sorted(MODELS.glob("*/case.yaml")):
        report(case.parent, 0.01)
    for folder in map(Path, sys.argv[1:]):
        with (folder / "expected.csv").open(encoding="utf-8") as stream:
            for row in csv.DictReader(stream):
                gap = 1e-6 if row["objective"] == "max_profit" else float(row["tolerance"] or 0.01)
                report(folder / row["case"], gap, row["value"])


if __name__ == "__main__":
    main()
