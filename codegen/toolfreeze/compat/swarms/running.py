"""Run calls through the runtime, and format their results as swarms does."""

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from ...runtime.errors import BaseToolError, ToolNotFoundError
from ...runtime.failures import describe
from ...runtime.providers import Call
from ...runtime.results.serialize import jsonable
from ..handles import NO_TOOLS, Handle


class CallOutcome(NamedTuple):
    """How the call to `name` ended."""

    name: str
    value: Any
    error: BaseToolError | None

    def raw(self) -> Any:
        """The value, or the error as the model is to read it."""
        return f"ERROR: {describe(self.error)}" if self.error else self.value

    def formatted(self) -> str:
        """A heading, and under it the value or the error as text."""
        heading, value = f"Function '{self.name}' result:", self.raw()
        if not isinstance(value, dict | list | tuple):
            return f"{heading}\n{value!s}"
        try:
            return f"{heading}\n{json.dumps(value, indent=2, ensure_ascii=False, default=jsonable)}"
        except (TypeError, ValueError) as problem:
            return f"{heading} [Error formatting result: {problem}]"


def run(calls: Sequence[Call], handles: Mapping[str, Handle], workers: int) -> list[CallOutcome]:
    """Runs each call once. The outcomes are in call order."""
    tools, names = NO_TOOLS, dict[str, str]()
    for alias, handle in handles.items():
        # A frozen tool keeps its own name under an alias, and another tool here may have that name.
        prefix = f"_{len(names)}_" if handle.name in tools else ""
        tools += handle.tools.select(handle.name).prefixed(prefix)
        names[alias] = prefix + handle.name
    known = [Call(c.id, names[c.name], c.arguments, c.refusal) for c in calls if c.name in names]
    # swarms overlaps all calls, whatever their tools say.
    results = iter(tools.run_calls(known, max_workers=workers, thread_safe=True))

    def outcome(name: str) -> CallOutcome:
        if name not in names:
            return CallOutcome(name, None, ToolNotFoundError(f"Function '{name}' not found"))
        # The runtime fails a value that JSON cannot hold, but keeps it. Here it need not be JSON.
        result = next(results)
        return CallOutcome(name, result.value, result.error if result.value is None else None)

    return [outcome(call.name) for call in calls]


def envelope(outcomes: Sequence[CallOutcome]) -> str:
    """The JSON of `results` and `summary`. Later calls to one tool are keyed `name#2` and so on."""
    results: dict[str, str] = {}
    counts: Counter[str] = Counter()
    for name, value, error in outcomes:
        counts[name] += 1
        why = (
            "Function not found"
            if isinstance(error, ToolNotFoundError)
            else error and describe(error)
        )
        key = name if counts[name] == 1 else f"{name}#{counts[name]}"
        results[key] = f"Error: {why}" if error else str(value)
    summary = "\n".join(f"{key}: {text}" for key, text in results.items())
    return json.dumps({"results": results, "summary": summary}, indent=4)
