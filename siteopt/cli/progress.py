"""One live line on a terminal: phase, best plan, bound and time."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from rich.live import Live
from rich.text import Text

from siteopt.cli.headlines import objective_text
from siteopt.cli.terminal import console
from siteopt.solver.clock import Clock
from siteopt.wording import percent

if TYPE_CHECKING:
    from siteopt.solver.solve import Progress


@contextmanager
def live_progress(clock: Clock) -> Iterator[Callable[["Progress"], None]]:
    latest: list[Progress] = []

    def line() -> Text:
        parts = [f"{clock.elapsed_seconds:4.0f} s", "stopping" if clock.interrupted else "starting"]
        for now in latest[:1]:
            parts[1] = "stopping" if clock.interrupted else now.phase
            parts.append("no plan yet" if now.value is None else f"best {objective_text(now.kind, now.value, 4)}")
            if now.bound is not None:
                parts.append(f"bound {objective_text(now.kind, now.bound, 4)}")
            if now.gap is not None:
                parts.append(f"gap {percent(now.gap, 2)}")
        return Text("  ".join(parts), no_wrap=True, overflow="ellipsis")

    def update(progress: "Progress") -> None:
        latest[:] = [progress]

    screen = console(stderr=True)
    if not screen.is_terminal:
        yield update
        return
    with Live(get_renderable=line, console=screen, transient=True, redirect_stdout=False):
        yield update
