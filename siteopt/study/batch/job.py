"""One run of a batch. It carries all that it needs, so it can run on any machine."""

import math
import threading
from dataclasses import dataclass, field

from siteopt.case.case import Case
from siteopt.findings import InputError
from siteopt.plan.schema import Figures, Plan
from siteopt.solver.clock import Clock
from siteopt.study.batch.committed import Commitment
from siteopt.study.worker import Worker, WorkerLostError

Cuts = dict[str, list[list[float]]]
_PATIENCE_SECONDS, _START_SECONDS, _IDLE_SECONDS = 10.0, 120.0, 60.0
_TRIES = 2


@dataclass(frozen=True)
class Result:
    plan: Plan | None
    case: Case | None = None
    """Where it is not the job's own."""
    kept: str | None = None
    reason: str = ""
    cuts: Cuts = field(default_factory=dict)


@dataclass(frozen=True)
class Job:
    case: Case
    gap: float
    seconds: float
    start: Figures | None = None
    cuts: Cuts | None = None
    """Of the base case. None asks for this run's own."""
    commitment: Commitment | None = None

    def __call__(self, clock: Clock) -> Result:
        from siteopt.problem.problem import Problem
        from siteopt.solver.solve import search_problem

        ways = self.commitment.ways(self.case) if self.commitment else [(None, self.case)]
        for kept, case in ways:  # noqa: B007
            starts = [self.start] if self.start else []
            plan, space, _ = search_problem(Problem(case), self.gap, clock, lambda _: None, starts, self.cuts)
            if plan.status != "infeasible":
                break
        reasons = {"infeasible": "no plan meets every demand and limit", "no_plan": "no plan was found in time"}
        if kept:
            reasons["infeasible"] = f"the committed decisions cannot stand, even with {kept}"
        cuts = space.relaxation.cuts_to_share() if space and self.cuts is None else {}
        return Result(plan, case if kept else None, kept if plan.years else None, reasons.get(plan.status, ""), cuts)


_workers: dict[tuple[str, int], Worker] = {}
_ended: set[str] = set()
_lock = threading.Lock()


def run_apart(job: Job, batch: str) -> Result:
    """In this thread's own process, so that a crash or a hang costs one run. One that is killed gets a second try."""
    key, reason = (batch, threading.get_ident()), "the batch was stopped"
    for _ in range(_TRIES):
        with _lock:
            if batch in _ended:
                break
            if key not in _workers or not _workers[key].is_alive:
                _workers[key] = Worker(_IDLE_SECONDS)
            worker = _workers[key]
        try:
            clock = Clock(math.inf)
            worker.wait_until_ready(_START_SECONDS)
            result: Result = worker.run(job, clock := Clock(job.seconds), _PATIENCE_SECONDS)
        except WorkerLostError as error:
            worker.close()
            reason = str(error)
            if clock.seconds_left <= 0:
                break
        except Exception as error:
            return Result(
                None, reason=str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            )
        else:
            return result
    return Result(None, reason=reason)


def end_workers(batch: str) -> None:
    with _lock:
        _ended.add(batch)
        for key in [key for key in _workers if key[0] == batch]:
            _workers.pop(key).close()
