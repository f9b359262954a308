"""The decorators and classes of each framework, and how to read their signatures."""

import functools
import inspect
import pkgutil
import typing

from pydantic import BaseModel

# These are installed with the tests.
INSTALLED = {
    "fastmcp": """fastmcp:FastMCP fastmcp.tools:tool fastmcp.tools:Tool fastmcp.tools:FunctionTool
        fastmcp.contrib.mcp_mixin:mcp_tool fastmcp.server.providers:LocalProvider
        fastmcp.apps:FastMCPApp fastmcp.server:create_proxy""",
    "mcp": """mcp.server.mcpserver:MCPServer mcp.server.mcpserver.tools:Tool
        mcp.server.lowlevel:Server mcp.server.apps:Apps""",
    "pydantic_ai": """pydantic_ai:Agent pydantic_ai:Tool pydantic_ai:FunctionToolset
        pydantic_ai.toolsets:ApprovalRequiredToolset pydantic_ai.toolsets:CombinedToolset
        pydantic_ai.toolsets:DeferredLoadingToolset pydantic_ai.toolsets:FilteredToolset
        pydantic_ai.toolsets:IncludeReturnSchemasToolset pydantic_ai.toolsets:PrefixedToolset
        pydantic_ai.toolsets:PreparedToolset pydantic_ai.toolsets:RenamedToolset
        pydantic_ai.toolsets:SetMetadataToolset pydantic_ai.toolsets:WrapperToolset
        pydantic_ai.capabilities:Capability pydantic_ai.capabilities:CombinedCapability
        pydantic_ai.capabilities:PrefixTools pydantic_ai.capabilities:Toolset""",
    "langchain": """langchain_core.tools:tool langchain_core.tools:BaseTool
        langchain_core.tools:StructuredTool langchain_core.tools:Tool
        langchain_core.language_models:BaseChatModel.bind_tools langchain.agents:create_agent
        langgraph.prebuilt:ToolNode langgraph.prebuilt:create_react_agent
        langgraph.graph:StateGraph""",
    "agents": """agents:function_tool agents.decorators:tool agents:FunctionTool agents:Agent
        agents.realtime:RealtimeAgent agents:handoff agents:tool_namespace agents:Runner.run
        agents:Runner.run_sync agents:Runner.run_streamed""",
    "strands": "strands:tool strands:Agent",
    "anthropic": """anthropic:beta_tool anthropic:beta_async_tool
        anthropic.lib.tools:BetaFunctionTool anthropic.lib.tools:BetaAsyncFunctionTool
        anthropic.resources.beta.messages:Messages.tool_runner""",
    "claude_agent_sdk": """claude_agent_sdk:tool claude_agent_sdk:SdkMcpTool
        claude_agent_sdk:create_sdk_mcp_server claude_agent_sdk:ClaudeAgentOptions""",
    "toolfreeze": """toolfreeze.compat.baf:Agent toolfreeze.compat.baf:Tool
        toolfreeze.compat.from_scratch:tool toolfreeze.compat.from_scratch:FunctionTool
        toolfreeze.compat.from_scratch:BaseTool toolfreeze.compat.reactive_agents:tool
        toolfreeze.compat.reactive_agents:Tool
        toolfreeze.compat.reactive_agents:create_tool_from_function
        toolfreeze.compat.swarms:tool_registry toolfreeze.compat.swarms:BaseTool
        toolfreeze.compat.swarms:ToolStorage toolfreeze.compat.swarms:DynamicToolLoader""",
}
# Each of these needs an environment of its own, so `.ci/frameworks` records its signatures.
RECORDED = {
    "agno": """agno.tools:tool agno.tools:Function agno.tools:Toolkit agno.approval:approval
        agno.agent:Agent agno.team:Team""",
    "autogen": """autogen_core.tools:FunctionTool autogen_core.tools:BaseTool
        autogen_core.tools:StaticWorkbench autogen_core.tools:StaticStreamWorkbench
        autogen_agentchat.agents:AssistantAgent""",
    "crewai": """crewai.tools:tool crewai.tools:BaseTool crewai.tools.base_tool:Tool
        crewai.tools.structured_tool:CrewStructuredTool.from_function crewai:Agent crewai:Task
        crewai:Crew""",
    "google_adk": """google.adk.tools:FunctionTool google.adk.tools:LongRunningFunctionTool
        google.adk.tools.authenticated_function_tool:AuthenticatedFunctionTool
        google.adk.agents:Agent google.adk.agents:LlmAgent google.adk.apps:App
        google.adk.runners:Runner google.adk.runners:InMemoryRunner""",
    "llama_index": """llama_index.core.tools:FunctionTool
        llama_index.core.tools.tool_spec.base:BaseToolSpec
        llama_index.core.agent.workflow:FunctionAgent llama_index.core.agent.workflow:ReActAgent
        llama_index.core.agent.workflow:AgentWorkflow.from_tools_or_functions""",
    "mcp_v1": """mcp.server.fastmcp:FastMCP mcp.server.fastmcp.tools:Tool
        mcp.server.lowlevel:Server""",
    "semantic_kernel": """semantic_kernel.functions:kernel_function semantic_kernel:Kernel
        semantic_kernel.agents:ChatCompletionAgent""",
    "smolagents": """smolagents:tool smolagents:Tool smolagents:MultiStepAgent smolagents:CodeAgent
        smolagents:ToolCallingAgent""",
}


def read(paths):
    """Return the signature of each `module:qualname`, with those of a class's public methods."""
    return {path: _describe(pkgutil.resolve_name(path)) for path in paths.split()}


def _describe(found):
    if not isinstance(found, type):
        return {"signature": _signature(found), "methods": {}}
    names = _signature(found.__init__).split()
    inherited = set()
    if issubclass(found, BaseModel):
        names += ["*"] * ("*" not in names) + [n for n in found.model_fields if n not in names]
        validators = found.__pydantic_decorators__
        inherited = {*dir(BaseModel), *validators.field_validators, *validators.model_validators}
    methods = {
        name: _signature(getattr(found, name))
        for name in dir(found)
        if not name.startswith("_") and name not in inherited and _is_method(found, name)
    }
    return {"signature": " ".join(names), "methods": methods}


def _is_method(cls, name):
    member = inspect.getattr_static(cls, name, None)
    return inspect.isroutine(member) and not isinstance(member, functools.cached_property)


def _signature(function):
    """Write a function's public keywords, with `*` before those that have no position."""
    positional, keywords = [], []
    for parameter in inspect.signature(function).parameters.values():
        is_variadic = parameter.kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
        if not (is_variadic or parameter.name in ("self", "cls") or parameter.name[0] == "_"):
            group = keywords if parameter.kind is parameter.KEYWORD_ONLY else positional
            group.append(parameter.name)
    # A function that takes `**kwargs` may still name them in its overloads.
    for overload in typing.get_overloads(function) if inspect.isfunction(function) else ():
        names = _keyword_only(overload)
        keywords += [name for name in names if name not in (*positional, *keywords)]
    return " ".join([*positional, *(["*", *keywords] if keywords else [])])


def _keyword_only(function):
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.KEYWORD_ONLY]
