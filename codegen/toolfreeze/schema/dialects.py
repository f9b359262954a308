"""Builds a tool's definition for one provider, and finds what that provider would refuse."""

from typing import Any

from ..model.diagnostics import Problem
from ..runtime import providers
from ..runtime.providers.base import ProviderOptionError, option
from . import limits
from .describe import Description
from .examples import mismatches
from .strict import DIALECTS, Schema, obstacles, rewritten, with_required_tags


def definition(
    tool: Description, provider: str, strict: bool
) -> tuple[dict[str, Any] | None, list[Problem]]:
    """Return the definition (None if there can be none) and the problems found.

    `strict` means nothing to a provider that has no such mode.
    """
    record = tool.record
    schema = record["input_schema"]
    strict = strict and provider in DIALECTS
    problems = []
    if strict:
        dialect = DIALECTS[provider]
        for parameter, reason in obstacles(schema, dialect):
            message = (
                f"parameter `{parameter}` cannot be strict for {provider}: {reason}; "
                "change its type, or opt the tool out with `@tool(strict=False)`"
            )
            problems.append(Problem("not-strict", message, parameter))
        if problems:
            return None, problems
        for name in () if dialect.optional else tool.clearable:
            message = f"strict mode for {provider} cannot leave `{name}` out, and a null is None"
            problems.append(Problem("cannot-leave-out", message, name))
        schema = rewritten(schema, dialect)
    elif provider != "mcp":
        schema = with_required_tags(schema)
    module = providers.provider(provider)
    try:
        made = module.define(record, schema, strict)
    except ProviderOptionError as error:
        return None, [Problem("reserved-provider-option", str(error))]
    if strict and "input_examples" in made:
        problems += _strict_examples(record, schema, provider)
    # The description may have gained the examples.
    _, description, schema = module.parts(made)
    return made, [*problems, *limits.breaches(description or "", schema, provider, strict)]


def _strict_examples(record: dict[str, Any], schema: Schema, provider: str) -> list[Problem]:
    """Find the examples that only the strict schema refuses, such as one without a union's tag."""
    examples = option(record, "examples") or ()
    reported = mismatches(examples, record["input_schema"])
    message = "example {} does not fit the strict schema for {}: {}"
    return [
        Problem("bad-example", message.format(number, provider, reason))
        for number, reason in mismatches(examples, schema).items()
        if number not in reported
    ]
