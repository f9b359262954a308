"""Run calls through the runtime, and format their results as swarms does."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from ...runtime.errors import BaseToolError, ToolNotFoundError
from ...runtime.failures import describe
from ...runtime.providers import Call
from ...runtime.results import ToolResult
from ...runtime.results.serialize import jsonable
from ..handles import Handle


class CallOutcome(NamedTuple):
    """How the call to `name` ended."""

    name: str
    value: Any = None
    error: BaseToolError | None = None


def run(
    calls: Sequence[Call], handles: Mapping[str, Handle], max_workers: int
) -> list[CallOutcome]:
    """Runs each call once. The outcomes are in call order."""
    # A frozen tool keeps its own name under an alias, and another tool here may have that name.
    counts = Counter(handle.name for handle in handles.values())
    prefixes = {
        alias: f"_{number}_" if alias != handle.name and counts[handle.name] > 1 else ""
        for number, (alias, handle) in enumerate(handles.items())
    }
    known = [
        Call(call.id, prefixes[call.name] + handles[call.name].name, call.arguments, call.refusal)
        for call in calls
        if call.name in handles
    ]
    results: list[ToolResult] = []
    if known:
        parts = (h.tools.select(h.name).prefixed(prefixes[alias]) for alias, h in handles.items())
        # swarms overlaps all calls, whatever their tools say.
        results = reduce(add, parts).run_calls(known, max_workers=max_workers, thread_safe=True)
    answers = iter(results)
    return [
        _outcome(call.name, next(answers))
        if call.name in handles
        else CallOutcome(call.name, error=ToolNotFoundError(f"Function '{call.name}' not found"))
        for call in calls
    ]


def _outcome(name: str, result: ToolResult) -> CallOutcome:
    # The runtime fails a value that JSON cannot hold, but keeps it. Here it need not be JSON.
    return CallOutcome(name, result.value, result.error if result.value is None else None)


def envelope(outcomes: Sequence[CallOutcome]) -> str:
    """The JSON of `results` and `summary`. Later calls to one tool are keyed `name#2` and so on."""
    results: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, value, error in outcomes:
        counts[name] += 1
        key = name if counts[name] == 1 else f"{name}#{counts[name]}"
        if isinstance(error, ToolNotFoundError):
            results[key] = "Error: Function not found"
        else:
            results[key] = f"Error: {describe(error)}" if error else str(value)
    summary = "\n".join(f"{key}: {text}" for key, text in results.items())
    return json.dumps({"results": results, "summary": summary}, indent=4)


def raw(outcome: CallOutcome) -> Any:
    """The value, or the error as the model is to read it."""
    return f"ERROR: {describe(outcome.error)}" if outcome.error else outcome.value


def formatted(outcome: CallOutcome) -> str:
    """A heading, and under it the value or the error as text."""
    heading, value = f"Function '{outcome.name}' result:", raw(outcome)
    if not isinstance(value, dict | list | tuple):
        return f"{heading}\n{value!s}"
    try:
        return f"{heading}\n{json.dumps(value, indent=2, ensure_ascii=False, default=jsonable)}"
    except (TypeError, ValueError) as problem:
        return f"{heading} [Error formatting result: {problem}]"
