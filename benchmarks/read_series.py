"""Time and peak memory of `siteopt check` on a year of 5-minute prices, by the number of nodes in the file."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

CASE = """format: 1
horizon: {first: 2027, last: 2027}
markets: [{name: m, price_per_mwh: {file: prices.csv, column: LMP, where: {Location: NODE_3}}}]
sites: [{name: a, market: m, grid_mw: 1, load_mw: 1}]
"""


def write_prices(path: Path, nodes: int) -> None:
    """In gridstatus's layout, with a row for each node and interval."""
    with path.open("w") as stream:
        stream.write("Time,Interval Start,Interval End,Market,Location,Location Type,LMP\n")
        for index in range(12 * 8760):
            start, end = (
                time.strftime("%Y-%m-%d %H:%M:%S-06:00", time.gmtime(1640995200 + 300 * i)) for i in (index, index + 1)
            )
            for node in range(nodes):
                stream.write(
                    f"{start},{start},{end},REAL_TIME_5_MIN,NODE_{node},Hub,{(index * 37 + node) % 9000 / 100}\n"
                )


def main() -> None:
    print("| Nodes | Rows | File MB | Seconds | Peak MB |\n|---|---|---|---|---|")
    for nodes in (5, 10, 25, 50):
        with tempfile.TemporaryDirectory() as temporary:
            folder = Path(temporary)
            write_prices(folder / "prices.csv", nodes)
            (folder / "case.yaml").write_text(CASE)
            started = time.monotonic()
            process = subprocess.Popen([sys.executable, "-m", "siteopt", "check", temporary], stdout=subprocess.DEVNULL)
            _, status, usage = os.wait4(process.pid, 0)
            if status:
                sys.exit("the check failed")
            seconds, size_mb = time.monotonic() - started, (folder / "prices.csv").stat().st_size / 1e6
            print(
                f"| {nodes} | {12 * 8760 * nodes:,} | {size_mb:.0f} | {seconds:.1f} | {usage.ru_maxrss / 1000:,.0f} |"
            )


if __name__ == "__main__":
    main()
