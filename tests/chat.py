"""Responses for tests to answer."""

import asyncio
import json

import pytest


def response(*calls, finish="tool_calls"):
    """An OpenAI Chat response. A call is a name or (name, arguments); the ids are c0, c1, ..."""
    items = []
    for number, call in enumerate(calls):
        name, arguments = (call, {}) if isinstance(call, str) else call
        text = arguments if isinstance(arguments, str) else json.dumps(arguments)
        function = {"name": name, "arguments": text}
        items.append({"id": f"c{number}", "type": "function", "function": function})
    message = {"role": "assistant", "content": None, "tool_calls": items}
    return {"choices": [{"finish_reason": finish, "message": message}]}


def run_sync(tools, *calls, **options):
    return tools.run(response(*calls), **options)


def run_async(tools, *calls, **options):
    return asyncio.run(tools.arun(response(*calls), **options))


def call_sync(tools, *arguments, **options):
    return tools.call(*arguments, **options)


def call_async(tools, *arguments, **options):
    return asyncio.run(tools.acall(*arguments, **options))


def texts(results):
    return [result.text for result in results]


either_run = pytest.mark.parametrize("run", [run_sync, run_async], ids=["run", "arun"])
either_call = pytest.mark.parametrize("call", [call_sync, call_async], ids=["call", "acall"])
