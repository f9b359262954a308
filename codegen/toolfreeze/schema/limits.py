"""What a tool adds to a request, and the providers' limits on one tool and on one request.

A limit is confirmed if the provider's documentation or SDK states it. The others are known from
error reports alone, and may be gone.
"""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from ..model.diagnostics import Problem
from ..runtime import providers
from ..runtime.subschemas import reach, rewrite, target, walk

Schema = dict[str, Any]

OPENAI = ("openai", "openai-responses")
_MAX_DESCRIPTION = 1024
_PARAMETER_NAME = re.compile(r"[A-Za-z0-9_.-]{1,64}")
_MAX_LEVELS = 10
_LONG_ENUM = 250
_LONG_ENUM_TEXT = f"characters in one enum of over {_LONG_ENUM} values"
_STRICT_SIZES = {
    "properties": 5000,
    "enum values": 1000,
    "characters in names and enum values": 120_000,
    _LONG_ENUM_TEXT: 15_000,
}
_CLAUDE = {
    "strict tools": 20,
    "optional parameters in strict tools": 24,
    "union-typed parameters in strict tools": 16,
}
_PER_REQUEST: Mapping[str, Mapping[str, int]] = {
    "openai": {"tools": 128},
    "anthropic": _CLAUDE,
    "bedrock": _CLAUDE,
    "gemini": {"tools": 512},
}
# Tokenizers keep a common word whole, and cut numbers and punctuation into short runs. Outside
# ASCII a character is about one token, which the last branch gives.
_TOKEN = re.compile(r" ?[A-Z]?[a-z]{1,10}| ?[A-Z]{1,4}|[0-9]{1,3}|[!-/:-@\[-`{-~]{1,4}|\S")


def tokens(record: Mapping[str, Any]) -> int:
    """Estimate tokens from the name, description and input schema, which are what a model is sent.

    Each provider has its own tokenizer and framing, so this is for comparing, not for billing.
    """
    sent = {key: record[key] for key in ("name", "description", "input_schema")}
    return len(_TOKEN.findall(json.dumps(sent, ensure_ascii=False, separators=(",", ":"))))


def breaches(description: str, schema: Schema, provider: str, strict: bool) -> Iterator[Problem]:
    """Yield the limits that a tool exceeds, given its schema in the provider's dialect."""
    if provider == "openai" and len(description) > _MAX_DESCRIPTION:
        yield Problem(
            "unconfirmed-limit",
            f"the description has {len(description):,} characters, and openai has been reported "
            f"to refuse more than {_MAX_DESCRIPTION:,}: shorten it, or set "
            '`description = "summary"`',
        )
    if provider in OPENAI and strict:
        yield from _strict_sizes(schema, provider)
    elif provider == "anthropic":
        for name in schema.get("properties", ()):
            if not _PARAMETER_NAME.fullmatch(name):
                message = (
                    f"anthropic has been reported to refuse a parameter named `{name}`: "
                    "use up to 64 ASCII letters, digits, `_`, `.` and `-`"
                )
                yield Problem("unconfirmed-limit", message, name)
    elif provider == "gemini" and "$defs" in schema:
        yield from _required_cycles(schema)


def _strict_sizes(root: Schema, provider: str) -> Iterator[Problem]:
    remedy = "in strict mode: make it smaller, or opt the tool out with `@tool(strict=False)`"
    parameters = root.get("properties", {})
    for what, size in _sizes(walk(root)).items():
        if size > (limit := _STRICT_SIZES[what]):
            name = max(parameters, key=lambda each: _sizes(reach(parameters[each], root))[what])
            share = _sizes(reach(parameters[name], root))[what]
            blamed = name if share * 2 > size else None
            where = f", most of them in parameter `{name}`" if blamed else ""
            message = f"the schema has {size:,} {what}{where}, and {provider} allows {limit:,}"
            yield Problem("provider-limit", f"{message} {remedy}", blamed)
    for name, schema in parameters.items():
        written = max(_levels(each, None, {}) for each in reach(schema, root))
        written = max(written, 1 + _levels(schema, None, {}))
        # Whether OpenAI follows references when it counts is not known.
        if (levels := max(written, 1 + _levels(schema, root, {}))) > _MAX_LEVELS:
            confirmed = written > _MAX_LEVELS
            allows = f"{provider} {'allows' if confirmed else 'may allow only'} {_MAX_LEVELS}"
            message = f"parameter `{name}` is nested {levels} levels deep, and {allows} {remedy}"
            yield Problem("provider-limit" if confirmed else "unconfirmed-limit", message, name)


def _sizes(nodes: Iterable[Schema]) -> Counter[str]:
    sizes: Counter[str] = Counter()
    for node in nodes:
        properties, enum = node.get("properties", ()), node.get("enum", ())
        words = [*properties, *node.get("$defs", ()), *enum, node.get("const", "")]
        sizes["properties"] += len(properties)
        sizes["enum values"] += len(enum)
        sizes["characters in names and enum values"] += sum(len(str(word)) for word in words)
        if len(enum) > _LONG_ENUM and node.get("type") == "string":
            sizes[_LONG_ENUM_TEXT] = max(sizes[_LONG_ENUM_TEXT], sum(map(len, enum)))
    return sizes


def _levels(schema: Schema, root: Schema | None, known: dict[str, int]) -> int:
    """Measure how deep a strict schema nests. With `root`, follow references too."""
    if root is not None and (found := target(root, reference := schema.get("$ref", ""))):
        if reference not in known:
            # A cycle adds nothing: recursion is allowed.
            known[reference] = 0
            known[reference] = _levels(found, root, known)
        return known[reference]
    if "anyOf" in schema:
        return max(_levels(member, root, known) for member in schema["anyOf"])
    if "items" in schema:
        return 1 + _levels(schema["items"], root, known)
    if "properties" in schema:
        children = schema["properties"].values()
        return 1 + max((_levels(child, root, known) for child in children), default=0)
    return 0


def _required_cycles(root: Schema) -> Iterator[Problem]:
    """Gemini unrolls a recursive type, and can stop only at a property that may be left out."""
    required = _required_only(root)

    def returns(reference: str) -> bool:
        reached = reach(target(required, reference) or {}, required)
        return any(node.get("$ref") == reference for node in reached)

    for name, schema in root.get("properties", {}).items():
        references = (node["$ref"] for node in reach(schema, root) if "$ref" in node)
        if cycle := next(filter(returns, references), None):
            message = (
                f"in parameter `{name}`, {cycle.rpartition('/')[2]} contains itself through "
                "required fields, which gemini may refuse: give one of those fields a default"
            )
            yield Problem("unconfirmed-limit", message, name)


def _required_only(schema: Schema) -> Schema:
    names = schema.get("required", ())
    kept = {name: each for name, each in schema.get("properties", {}).items() if name in names}
    return rewrite({**schema, "properties": kept}, _required_only)


def usage(definition: Schema, provider: str) -> dict[str, int]:
    """Count what one tool adds towards each limit on a request."""
    if _PER_REQUEST.get(provider) is not _CLAUDE:
        return {"tools": 1}
    if not definition.get("toolSpec", definition).get("strict"):
        return {}
    optional = unions = 0
    for node in walk(providers.provider(provider).parts(definition)[2]):
        for name, child in node.get("properties", {}).items():
            optional += name not in node.get("required", ())
            unions += "anyOf" in child or isinstance(child.get("type"), list)
    return dict(zip(_CLAUDE, (1, optional, unions), strict=True))


def request_problems(provider: str, usages: Iterable[Mapping[str, int]]) -> Iterator[str]:
    """Describe each limit that a request with all of these tools would exceed."""
    usages = list(usages)
    for what, limit in _PER_REQUEST.get(provider, {}).items():
        shares = [each.get(what, 0) for each in usages]
        if sum(shares) <= limit:
            continue
        allows = {"openai": "is reported to allow", "bedrock": "allows Claude"}.get(provider)
        warning = (
            f"there are {sum(shares):,} {what}, and {provider} {allows or 'allows'} {limit} in one "
            "request: send fewer tools with `tools.select(...)`"
        )
        if max(shares) > limit:
            warning += f"; one tool alone has {max(shares)}, and needs `@tool(strict=False)`"
        yield warning
