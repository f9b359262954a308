"""Split the calls of a response into lanes, which share no object and so can run side by side."""

from __future__ import annotations

from collections import deque
from typing import TYPE_CHECKING

from .batch import THREADS, Batch
from .job import Job
from .lifecycle import execute
from .sync_driver import SYNC_DRIVER, complete

if TYPE_CHECKING:
    from collections.abc import Iterable
    from contextvars import Context


def split(jobs: Iterable[Job]) -> list[list[Job]]:
    """Group the jobs that share an object, directly or through others. Call order is kept."""
    parents = {job: job for job in jobs}

    def root(job: Job) -> Job:
        while parents[job] is not job:
            job = parents[job]
        return job

    first_user: dict[int, Job] = {}
    for job in parents:
        for key in job.shared:
            parents[root(job)] = root(first_user.setdefault(key, job))
    lanes: dict[Job, list[Job]] = {}
    for job in parents:
        lanes.setdefault(root(job), []).append(job)
    return list(lanes.values())


def execute_all(batch: Batch, jobs: dict[Job, Context]) -> None:
    """Execute the jobs for a sync caller: some on its thread and its loop, the rest on threads."""
    free, local = _place(batch, jobs)
    stopped = False

    def run(lane: list[Job]) -> None:
        nonlocal stopped
        try:
            for job in lane:
                if not stopped:
                    jobs[job].run(complete, execute(job, SYNC_DRIVER))
        except BaseException:
            stopped = True
            raise

    def work() -> None:
        while True:
            try:
                lane = free.popleft()
            except IndexError:
                return
            run(lane)

    # This thread is one of the workers, and takes a free lane if it has nothing of its own.
    count = min(len(free) - (not local), (batch.max_workers or THREADS) - 1)
    helpers = []
    try:
        if count > 0:
            from .threads import submit

            helpers = [submit(work) for _ in range(count)]
        limit = batch.max_workers and batch.max_workers - len(helpers)
        for blocking, awaited in _rounds(local):
            run(blocking)
            if awaited:
                from .async_driver import AsyncDriver
                from .loops import wait

                driver = AsyncDriver(prefer_async=False)
                wait(driver.execute_concurrently({job: jobs[job] for job in awaited}, limit))
        work()
        for helper in helpers:
            helper.result()
    finally:
        stopped = True


def _place(batch: Batch, jobs: dict[Job, Context]) -> tuple[deque[list[Job]], list[Job]]:
    """Return the lanes that any thread may run, and the jobs that stay with the caller."""
    free: deque[list[Job]] = deque()
    local: set[Job] = set()
    has_objects = False
    for lane in split(jobs):
        stays = batch.executor is not None or any(job.tool.is_async for job in lane)
        if lane[0].shared:
            from .sharing import is_movable

            # An object may be tied to the caller's thread, as a sqlite3 connection is. One that is
            # not moves if it would otherwise wait.
            objects = {key: each for job in lane for key, each in job.shared.items()}
            stays = stays or not (has_objects and is_movable(objects.values()))
            has_objects = True
        if stays:
            local.update(lane)
        else:
            free.append(lane)
    return free, [job for job in jobs if job in local]


def _rounds(jobs: list[Job]) -> list[tuple[list[Job], list[Job]]]:
    """Order the caller's jobs in rounds: sync ones one by one, and then the rest on its loop.

    A sync job goes in a later round than an earlier async one with which it shares an object.
    """
    rounds: list[tuple[list[Job], list[Job]]] = []
    last_step: dict[int, int] = {}
    for job in jobs:
        is_awaited = job.tool.is_async or not job.shared
        step = max((last_step.get(key, 0) for key in job.shared), default=0)
        step += step % 2 != is_awaited
        last_step |= dict.fromkeys(job.shared, step)
        if step // 2 == len(rounds):
            rounds.append(([], []))
        rounds[step // 2][is_awaited].append(job)
    return rounds
