"""Run one attempt at a tool in another process.

The package's name, the tool's name and the arguments as sent go out. What comes back is pickled
by us, because a result that a process pool fails to unpickle breaks the whole pool.
"""

import os
import pickle
import traceback
from collections.abc import Mapping
from concurrent.futures import Future
from typing import Any, NamedTuple

from ..errors import ToolExecutionError
from ..failures import describe, failure
from ..providers import Call
from ..registry import Registry
from ..table_view import TableView
from . import overlap
from .driver import SYNC_DRIVER, complete
from .job import RUN_OPTIONS, Batch, Job
from .masking import authors


class Outcome(NamedTuple):
    """A pickled value, or else `reason` and a pickled exception."""

    pickled: bytes
    reason: str | None = None
    traceback: str = ""
    # For `masking`, which has no traceback to tell them from once the exception is pickled.
    authors: frozenset[str] = frozenset()


def send(job: Job) -> Future[Outcome]:
    """Submit `job` to its batch's executor."""
    assert job.batch.executor is not None
    sent = dict(job.sent) if isinstance(job.sent, Mapping) else job.sent
    # Dask runs equal submissions only once, hence the random bytes. It also looks inside a list or
    # a dict for tasks of its own, but leaves a pickle alone.
    request = job.tool.view.table, job.tool.own_name, sent, job.unsent(), os.urandom(16)
    return job.batch.executor.submit(work, pickle.dumps(request))


def work(request: bytes) -> Outcome:
    """Run the tool in the worker. The timeout starts here, so time in a queue does not count."""
    table, name, sent, defaults, _ = pickle.loads(request)
    registry = Registry((TableView(table),))
    job = Job(Batch(registry, {}, RUN_OPTIONS, is_async=False), Call(None, name, sent))
    try:
        job.tool = registry.load(name)
        job.options, job.validated = job.tool.options, job.tool.validate(sent)
        job.restore(defaults)
        overlap.check_free(job)
        value = complete(SYNC_DRIVER.attempt(job))
    except Exception as error:
        cause = error.__cause__ or error
        try:
            pickled = pickle.dumps(cause)
        except Exception:
            pickled = b""
        trace = "".join(traceback.format_exception(cause))
        return Outcome(pickled, describe(error), trace, frozenset(authors(cause)))
    try:
        return Outcome(pickle.dumps(value))
    except Exception as problem:
        return Outcome(b"", describe(_unpicklable_result(name, problem)))


def receive(name: str, outcome: Outcome) -> Any:
    """Return the tool's value, or raise its error."""
    try:
        loaded = pickle.loads(outcome.pickled)
    except Exception as problem:
        if outcome.reason is None:
            raise _unpicklable_result(name, problem) from problem
        kind, _, message = outcome.reason.partition(": ")
        loaded = type(kind, (RuntimeError,), {})(message)
    if outcome.reason is None:
        return loaded
    if outcome.traceback:
        loaded.add_note(f"In the worker:\n{outcome.traceback}")
    vars(loaded)["toolfreeze_authors"] = outcome.authors
    raise failure(name, loaded, outcome.reason)


def _unpicklable_result(name: str, problem: Exception) -> ToolExecutionError:
    reason = describe(problem)
    return ToolExecutionError(f"{name} ran, but its result cannot leave the worker: {reason}")
