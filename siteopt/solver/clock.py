"""The time that a solve has left."""

import math
import signal
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from weakref import WeakSet

_GRACE_SECONDS = 5.0
"""How long the best draft may take to become a plan after Ctrl-C."""


class OutOfTime(Exception):  # noqa: N818
    """The time limit or Ctrl-C has ended the search."""


class Clock:
    def __init__(self, limit_seconds: float, started: float | None = None) -> None:
        self.started = time.monotonic() if started is None else started
        self.limit_seconds = limit_seconds
        self.deadline = self.started + limit_seconds
        self.interrupted = False
        self.reserve_seconds = 0.0
        """Kept back from the search, for turning its last draft into a plan."""
        self._using_reserve = False
        self._parts: WeakSet[Clock] = WeakSet()

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self.started

    @property
    def seconds_left(self) -> float:
        left = self.deadline - time.monotonic()
        if self._using_reserve:
            return left
        return 0.0 if self.interrupted else left - self.reserve_seconds

    @property
    def seconds_overdue(self) -> float:
        return time.monotonic() - self.deadline

    def check(self) -> None:
        if self.seconds_left <= 0:
            raise OutOfTime

    def interrupt(self) -> None:
        self.deadline = min(self.deadline, time.monotonic() + (0 if self.interrupted else _GRACE_SECONDS))
        self.interrupted = True
        for part in list(self._parts):
            part.interrupt()

    def part(self) -> "Clock":
        """A clock for one of several searches. It ends no later than this one, and hears its Ctrl-C."""
        self._parts.add(part := Clock(self.seconds_left))
        return part

    @contextmanager
    def using_reserve(self) -> Iterator[None]:
        before, self._using_reserve = self._using_reserve, True
        try:
            yield
        finally:
            self._using_reserve = before

    @contextmanager
    def for_a_share(self, share: float) -> Iterator[None]:
        """Keeps the rest of the time for what follows."""
        kept = (1 - share) * self.seconds_left if math.isfinite(self.deadline) else 0.0
        self.deadline -= kept
        try:
            yield
        finally:
            self.deadline += 0.0 if self.interrupted else kept
            self.reserve_seconds = 0.0

    @contextmanager
    def catching_ctrl_c(self) -> Iterator[None]:
        if threading.current_thread() is not threading.main_thread():
            yield
            return
        previous = signal.signal(signal.SIGINT, lambda *_: self.interrupt())
        try:
            yield
        finally:
            signal.signal(signal.SIGINT, previous or signal.SIG_DFL)
