"""Where a batch's jobs run: in processes here, or on a dask.distributed cluster."""

import uuid
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from importlib.metadata import version
from typing import Any, Protocol

from siteopt.findings import Place, refuse
from siteopt.study.batch.job import Job, Result, end_workers, run_apart
from siteopt.study.lanes import core_count

_CONNECT_SECONDS, _WORKER_SECONDS = 10, 60
_PLACE = Place(field="--scheduler")


class Pool(Protocol):
    def slots(self) -> int:
        """How many jobs to have under way."""

    def submit(self, job: Job) -> Future[Result]: ...


@contextmanager
def open_pool(jobs: int | None, scheduler: str | None) -> Iterator[Pool]:
    pool = _Cluster(scheduler, jobs) if scheduler else _Local(jobs or core_count())
    try:
        yield pool
    finally:
        pool.close()


class _Local:
    def __init__(self, count: int) -> None:
        self._count, self._batch, self._threads = count, uuid.uuid4().hex, ThreadPoolExecutor(count)

    def slots(self) -> int:
        # One waits, so that no core stands idle while a result is saved.
        return self._count + 1

    def submit(self, job: Job) -> Future[Result]:
        return self._threads.submit(run_apart, job, self._batch)

    def close(self) -> None:
        end_workers(self._batch)
        self._threads.shutdown(cancel_futures=True)


class _Cluster:
    def __init__(self, address: str, most: int | None) -> None:
        try:
            from distributed import Client
        except ImportError:
            raise refuse(_PLACE, "it needs dask.distributed", 'Install the extra: pip install ".[cluster]".') from None
        try:
            self._client: Any = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError):
            raise refuse(
                _PLACE,
                f"no scheduler answers at {address}",
                "Start one with `dask scheduler`, and give the address that it prints.",
            ) from None
        self._batch, self._most = uuid.uuid4().hex, most
        self._executor = self._client.get_executor(pure=False)
        try:
            self._client.wait_for_workers(1, timeout=_WORKER_SECONDS)
            if set(self._client.run(version, "siteopt").values()) != {version("siteopt")}:
                raise ImportError
        except (OSError, ImportError) as error:
            self._client.close()
            problem = (
                "has workers without this version of siteopt" if isinstance(error, ImportError) else "has no workers"
            )
            raise refuse(
                _PLACE,
                f"the cluster {problem}",
                "Install siteopt on each machine, and run `dask worker ADDRESS` there.",
            ) from None

    def slots(self) -> int:
        if self._client.status != "running":
            raise refuse(
                _PLACE,
                "the scheduler is gone",
                "Start it again and repeat the command, which does only what is missing.",
            )
        with suppress(Exception):
            return self._most or int(sum(self._client.nthreads().values())) + 1
        return 1

    def submit(self, job: Job) -> Future[Result]:
        future: Future[Result] = self._executor.submit(run_apart, job, self._batch)
        return future

    def close(self) -> None:
        with suppress(Exception):
            self._client.run(end_workers, self._batch, on_error="ignore", callback_timeout=_CONNECT_SECONDS)
        self._client.close()
