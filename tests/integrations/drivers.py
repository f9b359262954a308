"""Drive each framework through one turn of calls, with a scripted model or its own client."""

import asyncio
import json
from contextlib import asynccontextmanager

import agents
import claude_agent_sdk as claude
import fastmcp
import pydantic_ai
from agents.testing import ScriptedModel, assistant_message, function_call
from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
from pydantic_ai.models.function import FunctionModel

from toolfreeze.integrations import claude_agent_sdk, langchain, openai_agents
from toolfreeze.integrations import fastmcp as fastmcp_adapter
from toolfreeze.integrations import pydantic_ai as pydantic_ai_adapter


def numbered(calls):
    return [(f"c{index}", name, arguments) for index, (name, arguments) in enumerate(calls)]


def pydantic_agent(toolset, *calls):
    def model(messages, info):
        parts = [ToolCallPart(name, arguments, id) for id, name, arguments in numbered(calls)]
        return ModelResponse(parts if len(messages) == 1 else [TextPart("done")])

    outputs = [str, pydantic_ai.DeferredToolRequests]
    return pydantic_ai.Agent(FunctionModel(model), toolsets=[toolset], output_type=outputs)


def pydantic_returns(result):
    return [
        part
        for message in result.all_messages()[1:]
        for part in message.parts
        if message.kind == "request"
    ]


class ChatModel(GenericFakeChatModel):
    def bind_tools(self, tools, **options):
        return self


def ai_message(*calls):
    return AIMessage(
        "", tool_calls=[{"id": i, "name": n, "args": a} for i, n, a in numbered(calls)]
    )


def langchain_agent(tools, *calls, **options):
    model = ChatModel(messages=iter([ai_message(*calls), AIMessage("done")]))
    return create_agent(model, tools, **options)


def openai_agent(tools, *calls):
    # The API puts a deferred tool in a namespace of its own name.
    spaces = {each.name: each.name for each in tools if each.defer_loading}
    asked = [function_call(n, a, call_id=i, namespace=spaces.get(n)) for i, n, a in numbered(calls)]
    model = ScriptedModel([asked, [assistant_message("done")]])
    return agents.Agent(name="clerk", model=model, tools=tools)


def openai_outputs(result):
    return [item for item in result.new_items if item.type == "tool_call_output_item"]


class ScriptedCli(claude.Transport):
    """Takes the place of the Claude Code process, and speaks its control protocol to the SDK."""

    def __init__(self):
        self.to_sdk = asyncio.Queue()
        self.waiting = []

    async def mcp(self, method, params=None):
        number, answer = len(self.waiting), asyncio.Future()
        self.waiting.append(answer)
        message = {"jsonrpc": "2.0", "method": method, "params": params or {}}
        if not method.startswith("notifications/"):
            message["id"] = number
        request = {"subtype": "mcp_message", "server_name": "tools", "message": message}
        self.to_sdk.put_nowait(
            {"type": "control_request", "request_id": str(number), "request": request}
        )
        return (await answer)["mcp_response"]["result"]

    def call(self, name, arguments):
        return self.mcp("tools/call", {"name": name, "arguments": arguments})

    async def write(self, data):
        message = json.loads(data)
        if message["type"] == "control_request":
            response = {"subtype": "success", "request_id": message["request_id"], "response": {}}
            self.to_sdk.put_nowait({"type": "control_response", "response": response})
        elif message["type"] == "control_response":
            response = message["response"]
            self.waiting[int(response["request_id"])].set_result(response["response"])

    async def read_messages(self):
        while True:
            yield await self.to_sdk.get()

    def is_ready(self):
        return True

    async def connect(self):
        pass

    close = end_input = connect


@asynccontextmanager
async def claude_session(server):
    cli = ScriptedCli()
    options = claude.ClaudeAgentOptions(mcp_servers={"tools": server})
    async with claude.ClaudeSDKClient(options, transport=cli):
        client = {"name": "test", "version": "1"}
        hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
        await cli.mcp("initialize", hello)
        await cli.mcp("notifications/initialized")
        yield cli


# Each of these adapts the tools once, and returns a function that makes one run and gives what the
# model is told.


def with_pydantic_ai(tools, bind=None, **options):
    toolset = pydantic_ai_adapter.adapt(tools, bind, **options)

    async def run(*calls):
        result = await pydantic_agent(toolset, *calls).run("go")
        return [
            part.model_response_str(wrap_if_error=False)
            if part.part_kind == "tool-return"
            else part.content
            for part in pydantic_returns(result)
        ]

    return run


def with_langchain(tools, bind=None, **options):
    adapted = langchain.adapt(tools, bind, **options)

    async def run(*calls):
        state = await langchain_agent(adapted, *calls).ainvoke({"messages": ["go"]})
        return [message.text for message in state["messages"] if message.type == "tool"]

    return run


def with_openai_agents(tools, bind=None, **options):
    adapted = openai_agents.adapt(tools, bind, **options)

    async def run(*calls):
        result = await agents.Runner.run(openai_agent(adapted, *calls), "go")
        return [item.raw_item["output"] for item in openai_outputs(result)]

    return run


def with_fastmcp(tools, bind=None, **options):
    server = fastmcp.FastMCP(providers=[fastmcp_adapter.adapt(tools, bind, **options)])

    async def run(*calls):
        async with fastmcp.Client(server, mode="legacy") as client:
            results = await asyncio.gather(*(client.call_tool_mcp(*call) for call in calls))
        return [result.content[0].text for result in results]

    return run


def with_claude_agent_sdk(tools, bind=None, **options):
    server = claude_agent_sdk.adapt(tools, bind, **options)

    async def run(*calls):
        async with claude_session(server) as cli:
            results = await asyncio.gather(*(cli.call(*call) for call in calls))
        return [result["content"][0]["text"] for result in results]

    return run


ALL = [with_pydantic_ai, with_langchain, with_openai_agents, with_fastmcp, with_claude_agent_sdk]
