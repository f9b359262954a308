"""Runs in one framework's own environment, and prints what it finds as JSON.

`probe.py NAME` asks the framework for its signatures, and for the schemas and results of the sample
tools. `probe.py NAME PACKAGE` calls the same tools through a generated package.
"""

import asyncio
import contextlib
import json
import re
import sys
from importlib import import_module
from importlib.metadata import version

import surfaces
from pydantic_core import to_jsonable_python


def agno(sample):
    from agno.tools import Function, FunctionCall

    (kitchen,) = sample.INSTANCES
    for each in (sample.weigh, Function.from_callable(sample.greet), *kitchen.functions.values()):
        each.process_entrypoint()
        call = FunctionCall(function=each, arguments=sample.CALLS[each.name])
        yield each.name, each.description, each.to_dict()["parameters"], call.execute().result


def autogen(sample):
    for each in sample.TOOLS:
        call = each.run_json(sample.CALLS[each.name], sample.CancellationToken())
        yield each.name, each.description, each.schema["parameters"], asyncio.run(call)


def crewai(sample):
    from crewai.utilities.agent_utils import convert_tools_to_openai_schema

    for each in sample.TOOLS:
        definition = convert_tools_to_openai_schema([each])[0][0]["function"]
        name = definition["name"]
        result = each.run(**sample.CALLS[name]) if name in sample.CALLS else None
        # Its own definition is rewritten for OpenAI's strict mode.
        yield name, definition["description"], each.args_schema.model_json_schema(), result


def google_adk(sample):
    for each in (sample.AGENT.tools[0], sample.FunctionTool(sample.taste)):
        declared = each._get_declaration()
        schema = declared.parameters_json_schema or declared.parameters.json_schema.model_dump(
            mode="json", exclude_none=True
        )
        call = each.run_async(args=sample.CALLS[each.name], tool_context=None)
        yield each.name, declared.description, schema, asyncio.run(call)


def llama_index(sample):
    for each in sample.TOOLS:
        name = each.metadata.name
        # The line for the signature is not frozen.
        description = re.sub(rf"\A{name}\(.*\n", "", each.metadata.description)
        yield (
            name,
            description,
            each.metadata.get_parameters_dict(),
            each.call(**sample.CALLS[name]).raw_output,
        )


def mcp_v1(sample):
    for each in asyncio.run(sample.SERVER.list_tools()):
        _, structured = asyncio.run(sample.SERVER.call_tool(each.name, sample.CALLS[each.name]))
        yield each.name, each.description, each.inputSchema, structured["result"]


def semantic_kernel(sample):
    from semantic_kernel.connectors.ai.function_calling_utils import (
        kernel_function_metadata_to_function_call_format as definition_of,
    )

    kernel = sample.Kernel()
    for each in kernel.add_plugin(sample.Sink(), "sink"):
        result = asyncio.run(kernel.invoke(each, **sample.CALLS[each.name]))
        yield (
            each.name,
            each.description,
            definition_of(each.metadata)["function"]["parameters"],
            result.value,
        )


def smolagents(sample):
    from smolagents.models import get_tool_json_schema

    for each in sample.TOOLS:
        schema = get_tool_json_schema(each)["function"]["parameters"]
        yield each.name, each.description, schema, each(**sample.CALLS[each.name])


DISTRIBUTIONS = {"autogen": "autogen-core", "llama_index": "llama-index-core", "mcp_v1": "mcp"}


def ask_framework(name, sample):
    offered = sorted(globals()[name](sample))
    return {
        "version": version(DISTRIBUTIONS.get(name, name)),
        "signatures": surfaces.read(surfaces.RECORDED[name]),
        "descriptions": {tool: description for tool, description, _, _ in offered},
        "schemas": {tool: schema for tool, _, schema, _ in offered},
        "results": {tool: result for tool, _, _, result in offered if tool in sample.CALLS},
    }


def ask_frozen(package, sample):
    tools = import_module(package).tools.bind(*sample.INSTANCES, **sample.HIDDEN)
    return {tool: tools.call(tool, arguments) for tool, arguments in sample.CALLS.items()}


if __name__ == "__main__":
    name, *package = sys.argv[1:]
    # A framework may log to stdout.
    with contextlib.redirect_stdout(sys.stderr):
        sample = import_module(f"sample_{name}")
        found = ask_frozen(*package, sample) if package else ask_framework(name, sample)
    print(json.dumps(to_jsonable_python(found), indent=2))
