"""Decide the pending calls of earlier results, and run each approved call at most once."""

from __future__ import annotations

from contextlib import contextmanager
from typing import TYPE_CHECKING

from ..errors import ToolExecutionError
from ..results import ToolResults, from_json
from . import runner
from .job import Job
from .turns import Turn

if TYPE_CHECKING:
    from collections.abc import Iterator

    from ..hooks import Claim
    from .batch import Batch


def resume(batch: Batch, stored: ToolResults | str | bytes, claim: Claim | None) -> ToolResults:
    """Implement `Toolset.resume`."""
    results = from_json(stored) if isinstance(stored, str | bytes) else stored
    # After any other resume of this object, its calls are no longer pending.
    with Turn((__name__, id(results))) as turn:
        if not turn.ready.done():
            from .loops import is_running

            # The other resume may be on this very loop, which waiting would stop.
            if is_running():
                raise ToolExecutionError("these results are being resumed: await `aresume` here")
            turn.ready.result()
        with _pending_jobs(batch, results, claim) as jobs:
            runner.run_jobs(batch, jobs)
    return results


async def aresume(
    batch: Batch, stored: ToolResults | str | bytes, claim: Claim | None
) -> ToolResults:
    """Implement `Toolset.aresume`."""
    from asyncio import wrap_future

    results = from_json(stored) if isinstance(stored, str | bytes) else stored
    with Turn((__name__, id(results))) as turn:
        await wrap_future(turn.ready)
        with _pending_jobs(batch, results, claim) as jobs:
            await runner.arun_jobs(batch, jobs)
    return results


@contextmanager
def _pending_jobs(batch: Batch, results: ToolResults, claim: Claim | None) -> Iterator[list[Job]]:
    """Yield a job for each pending call, and store how far each got, even if it is interrupted."""
    batch.claim = claim
    jobs = {}
    for index, result in enumerate(results):
        if result.pending and batch.confirm is not None:
            job = jobs[index] = Job(batch, result.call)
            job.pause = result.call.pause
    try:
        yield list(jobs.values())
    finally:
        for index, job in jobs.items():
            if job.started and not job.finished:
                # An after hook that has not run may have been there to redact the value.
                job.fail(job.interruption_error())
                job.final_result()
            if job.result is not None and (job.started or job.finished):
                results[index] = job.result
