"""Decide the pending calls of earlier results, and run each approved call at most once."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..errors import ToolExecutionError
from ..results import ToolResults, from_json
from . import runner, turns
from .batch import Batch
from .job import Job

if TYPE_CHECKING:
    from collections.abc import Iterator


def resume(batch: Batch, stored: ToolResults | str | bytes) -> ToolResults:
    """Implement `Toolset.resume`."""
    results = from_json(stored) if isinstance(stored, str | bytes) else stored
    with _turn(results) as turn:
        if not turn.ready.done():
            from .loops import is_running

            # The other resume may be on this very loop, which waiting would stop.
            if is_running():
                raise ToolExecutionError("these results are being resumed: await `aresume` here")
            turn.ready.result()
        with _pending_jobs(batch, results) as jobs:
            runner.run_jobs(batch, jobs)
    return results


async def aresume(batch: Batch, stored: ToolResults | str | bytes) -> ToolResults:
    """Implement `Toolset.aresume`."""
    from asyncio import wrap_future

    results = from_json(stored) if isinstance(stored, str | bytes) else stored
    with _turn(results) as turn:
        if not turn.ready.done():
            await wrap_future(turn.ready)
        with _pending_jobs(batch, results) as jobs:
            await runner.arun_jobs(batch, jobs)
    return results


@contextmanager
def _turn(results: ToolResults) -> Iterator[turns.Turn]:
    """Queue behind any other resume of `results`, after which its calls are no longer pending."""
    turn = turns.of_group((__name__, id(results))).take([id(results)])
    try:
        with turns.holding(turn):
            yield turn
    finally:
        turn.end()


@contextmanager
def _pending_jobs(batch: Batch, results: ToolResults) -> Iterator[list[Job]]:
    """Yield a job for each pending call, and store how far each got, even if it is interrupted."""
    batch.resuming = True
    pending = [] if batch.confirm is None else results.pending
    jobs = {id(result): Job(batch, result.call) for result in pending}
    try:
        yield list(jobs.values())
    finally:
        for index, result in enumerate(results):
            job = jobs.get(id(result))
            if job is None or not (job.started or job.finished):
                continue
            # An after hook that has not run may have been there to redact the value.
            if not job.finished and (job.result is None or job.after):
                job.fail(
                    ToolExecutionError(
                        f"{job.name} was approved and started, but was interrupted: "
                        "it may have taken effect"
                    )
                )
            results[index] = job.final_result()
