"""Arbitrary arguments and mangled responses: one result a call, and no tool entered wrongly."""

import asyncio
import copy
import json
import random

import pytest

from toolfreeze import BaseToolError

SOURCE = '''
import datetime
from typing import Annotated, Literal
from pydantic import BaseModel, Field

entered = []

class Item(BaseModel):
    count: int = Field(ge=1)
    parts: list["Item"] = []

def plain(n: Annotated[int, Field(ge=0, le=9)], mode: Literal["a", "b"] = "a",
          tags: list[str] | None = None) -> int:
    """Take plain data."""
    entered.append(
        type(n) is int and 0 <= n <= 9 and mode in ("a", "b")
        and (tags is None or (type(tags) is list and all(type(tag) is str for tag in tags)))
    )
    return n

def _sound(item):
    return type(item) is Item and item.count >= 1 and all(map(_sound, item.parts))

async def rich(item: Item, day: datetime.date | None = None) -> Item:
    """Take a model."""
    entered.append(_sound(item) and (day is None or type(day) is datetime.date))
    return item
'''
GOOD = {
    "plain": {"n": 3, "mode": "b", "tags": ["x"]},
    "rich": {"item": {"count": 1, "parts": [{"count": 2}]}, "day": "2020-01-02"},
}
LEAVES = [None, True, 0, 5, -1, 10**30, 1.5, float("nan"), "", "a", "7", "[]", "\0", "\ud800", "{"]
KEYS = ["n", "mode", "tags", "item", "count", "parts", "day", "self", "__class__", "type", ""]


def junk(rng, depth=2):
    kind = rng.randrange(4 if depth else 2)
    if kind == 2:
        return [junk(rng, depth - 1) for _ in range(rng.randrange(3))]
    if kind == 3:
        return {rng.choice(KEYS): junk(rng, depth - 1) for _ in range(rng.randrange(3))}
    return rng.choice(LEAVES)


def mangle(rng, data):
    """A copy of `data` in which one value is dropped, replaced or written as JSON text."""
    data = copy.deepcopy(data)
    places, unseen = [], [data]
    for node in unseen:
        for key in list(node) if isinstance(node, dict) else range(len(node)):
            places.append((node, key))
            if isinstance(node[key], dict | list):
                unseen.append(node[key])
    node, key = rng.choice(places)
    if rng.random() < 0.25:
        del node[key]
    else:
        node[key] = json.dumps(node[key]) if rng.random() < 0.25 else junk(rng)
    return data


def make_call(rng):
    name = rng.choice(list(GOOD))
    arguments = rng.choice(
        [GOOD[name], mangle(rng, GOOD[name]), mangle(rng, GOOD[name]), junk(rng)]
    )
    return rng.choice([name] * 9 + ["nope", name.upper()]), arguments


def as_text(rng, arguments):
    text = json.dumps(arguments)
    return rng.choice([text] * 6 + [text[: rng.randrange(len(text))], json.dumps(text), "[" * 999])


def make_response(rng, calls):
    numbered = [(f"c{number}", *call) for number, call in enumerate(calls)]
    shape = rng.choice(["openai", "responses", "anthropic", "gemini", "bedrock"])
    if shape == "openai":
        items = [
            {"id": id, "type": "function", "function": {"name": n, "arguments": as_text(rng, a)}}
            for id, n, a in numbered
        ]
        message = {"role": "assistant", "tool_calls": items}
        return {"choices": [{"finish_reason": "tool_calls", "message": message}]}
    if shape == "responses":
        items = [
            {"type": "function_call", "call_id": id, "name": n, "arguments": as_text(rng, a)}
            for id, n, a in numbered
        ]
        return {"object": "response", "status": "completed", "output": items}
    if shape == "anthropic":
        items = [{"type": "tool_use", "id": id, "name": n, "input": a} for id, n, a in numbered]
        return {"type": "message", "role": "assistant", "stop_reason": "tool_use", "content": items}
    if shape == "gemini":
        items = [{"functionCall": {"id": id, "name": n, "args": a}} for id, n, a in numbered]
        return {"candidates": [{"finishReason": "STOP", "content": {"parts": items}}]}
    items = [{"toolUse": {"toolUseId": id, "name": n, "input": a}} for id, n, a in numbered]
    message = {"role": "assistant", "content": items}
    return {"stopReason": "tool_use", "output": {"message": message}}


def answer(rng, tools, module, response):
    module.entered.clear()
    response = rng.choice([response, json.dumps(response)])
    results = asyncio.run(tools.arun(response)) if rng.random() < 0.2 else tools.run(response)
    assert module.entered == [True] * sum(result.ok for result in results), response
    for result in results:
        assert result.ok or isinstance(result.error, BaseToolError)
        assert result.ok != result.text.startswith("ERROR: ")
        # An SDK must be able to send it.
        result.text.encode()
    assert bool(results.messages()) == bool(results)
    assert tools.resume(results.to_json()).messages() == results.messages()
    return results


@pytest.mark.parametrize("seed", range(3))
def test_arbitrary_arguments(freeze, seed):
    tools, module = freeze(SOURCE)
    rng = random.Random(seed)
    outcomes = set()
    for _ in range(400):
        calls = [make_call(rng) for _ in range(rng.randrange(1, 5))]
        results = answer(rng, tools, module, make_response(rng, calls))
        assert [(result.call_id, result.name) for result in results] == [
            (f"c{number}", name) for number, (name, _) in enumerate(calls)
        ]
        outcomes |= {type(result.error).__name__ for result in results}
    assert outcomes == {"NoneType", "ToolValidationError", "ToolNotFoundError"}


@pytest.mark.parametrize("seed", range(3))
def test_mangled_responses(freeze, seed):
    tools, module = freeze(SOURCE)
    rng = random.Random(seed)
    outcomes = set()
    for _ in range(600):
        calls = [make_call(rng) for _ in range(rng.randrange(1, 4))]
        response = mangle(rng, make_response(rng, calls))
        try:
            results = answer(rng, tools, module, response)
        except BaseToolError:
            assert module.entered == [], "a response was refused after a tool had run"
            outcomes.add("refused")
            continue
        assert len(results) <= len(calls), response
        # One change touches one call, or else the list of them all.
        assert len(results) in (0, len(calls) - 1, len(calls)), response
        outcomes.add("answered")
    assert outcomes == {"refused", "answered"}
