"""Runs the `siteopt` command, and adds to its output when each better plan came, by the system's clock."""

import sys
import time
from contextlib import contextmanager

from siteopt.cli import main, solve


@contextmanager
def trace(_: object):
    seen = set()

    def note(progress) -> None:
        if progress.value is not None and progress.value not in seen:
            seen.add(progress.value)
            print(time.time(), progress.value, flush=True)

    yield note


if __name__ == "__main__":
    solve.live_progress = trace
    sys.exit(main.main())
