"""What freezing one source module gives: plain data, which is cached and sent between processes."""

from typing import Any, NotRequired, TypedDict

from .call_plan import Plan


class Frozen(TypedDict):
    """A tool that passed. `record` and `definitions` are JSON text, ready to be joined."""

    record: str
    definitions: dict[str, str]
    usage: dict[str, dict[str, int]]
    plan: Plan


class Outcome(TypedDict):
    """A function that was meant as a tool. Each diagnostic is a Diagnostic's fields."""

    name: str
    source: str
    rank: int
    # The keys of the `options` setting that were meant for it.
    keys: list[str]
    # A diagnostic with no message, for what only the whole project can show: a duplicate name.
    where: list[Any]
    diagnostics: list[list[Any]]
    skipped: bool
    frozen: Frozen | None


class Result(TypedDict):
    outcomes: list[Outcome]
    diagnostics: list[list[Any]]
    # The state of each module that it depends on.
    states: dict[str, str]
    # The digests of its dispatch module and JSON, for all of its tools that passed.
    digests: NotRequired[list[str]]
