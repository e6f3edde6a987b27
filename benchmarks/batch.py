"""Times a batch against separate solves, watches its memory, and hedges the $3B model.

python benchmarks/batch.py [speed] [memory] [hedge]
"""

import json
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil
from measuring import MODELS, siteopt


def study(folder: Path, count: int, gap: float) -> Path:
    vary = {"systems.*.price": [0.8, 1.2], "markets.*.price_per_mwh": [0.7, 1.5]}
    samples = {"count": count, "vary": {path: {"uniform": ends, "change": "times"} for path, ends in vary.items()}}
    (folder / "study.yaml").write_text(json.dumps({"case": str(MODELS / "quickstart"), "gap": gap, "samples": samples}))
    return folder / "study.yaml"


def speed(folder: Path) -> None:
    batch = siteopt("batch", study(folder, 200, 0.01), "-o", folder / "out", "--json")

    def solve(run: dict) -> float:
        changes = [part for path, value in run["set"].items() for part in ("--set", f"{path}={value}")]
        return siteopt("solve", MODELS / "quickstart", *changes, "-o", folder / run["scenario"], "--no-report").seconds

    started = time.monotonic()
    with ThreadPoolExecutor(2) as pool:
        in_turn = sum(pool.map(solve, batch.json["runs"]))
    print(f"200 runs: {batch.seconds:.0f} s as a batch; as separate solves without reports,")
    print(f"{time.monotonic() - started:.0f} s two at a time, and {in_turn:.0f} s when their times are added up")


def memory(folder: Path) -> None:
    """At a loose gap, since the solves are not what is measured."""
    command = [sys.executable, "-m", "siteopt", "batch", study(folder, 2000, 0.1), "-o", folder / "out"]
    marks = [100, 500, 1000, 1990]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as parent:
        while marks and parent.poll() is None:
            if (folder / f"out/runs/sample-{marks[0]:04}").exists():
                print(
                    f"parent after {marks.pop(0):,} runs: {psutil.Process(parent.pid).memory_info().rss / 1e6:.0f} MB"
                )
            time.sleep(0.02)


def hedge(folder: Path) -> None:
    run = siteopt("hedge", MODELS / "gpu-cloud/study.yaml", "-o", folder, "--json")
    print(f"hedge: {run.json['status']} to {run.json['objective']['gap']:.2%} in {run.seconds:.0f} s")


if __name__ == "__main__":
    for part in (each for each in (speed, memory, hedge) if each.__name__ in sys.argv or len(sys.argv) == 1):
        with tempfile.TemporaryDirectory() as temporary:
            part(Path(temporary))
