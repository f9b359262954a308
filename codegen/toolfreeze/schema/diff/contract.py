"""One version of what is offered to a model, and the files that it can be read from."""

import json
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, TypeAlias

from pydantic import BaseModel, TypeAdapter, ValidationError

from ...model.diagnostics import Diagnostic
from ...runtime.errors import FunctionSchemaError
from ...runtime.frozen import FORMAT, check_format
from ...runtime.providers import mcp
from ...runtime.subschemas import rewrite
from ..normalize import COMMENT

Record: TypeAlias = Mapping[str, Any]
_Json: TypeAlias = dict[str, Any]


class Contract(NamedTuple):
    """The tools and servers of tools.json, with what a build knows beside them.

    Attributes:
        format: That of its tools.json, or None for a saved `tools/list` reply.
        accepted: Its `accepted-changes`, or None if it has no settings of its own.
        problems: The build's reasons why a tool may be missing from it.
        refusals: Its warnings of what makes a client refuse a tool.
        declared: The source, name, path and line of each function that was meant as a tool.
    """

    tools: Sequence[Record]
    servers: Sequence[Record] = ()
    format: int | None = FORMAT
    accepted: Mapping[str, str] | None = None
    problems: Sequence[Diagnostic] = ()
    refusals: Sequence[Diagnostic] = ()
    declared: Sequence[tuple[str, str, str, int]] = ()

    def closed(self) -> "Contract":
        """Take a tool to have only the parameters that it lists, unless it says otherwise.

        No caller sends others, so a new optional one is no break.
        """
        closing = {"additionalProperties": False}
        tools = [{**each, "input_schema": closing | each["input_schema"]} for each in self.tools]
        return self._replace(tools=tools)


class StoredTool(BaseModel):
    name: str
    source: str
    description: str
    input_schema: _Json
    output_schema: _Json | None = None
    options: _Json | None = None
    hidden: list[str] = []
    guards: list[str] = []


class _StoredServer(BaseModel):
    source: str
    instructions: str | None = None
    tools: dict[str, str] = {}
    other_tools: list[_Json] = []
    prompts: list[_Json] = []
    resources: list[_Json] = []
    resource_templates: list[_Json] = []


class _ToolsJson(BaseModel):
    tools: list[StoredTool]
    servers: list[_StoredServer] = []
    accepted_changes: dict[str, str] = {}


class _McpTool(BaseModel):
    name: str
    description: str | None = None
    inputSchema: _Json
    outputSchema: _Json | None = None
    annotations: _Json | None = None


def read(data: bytes, where: str) -> Contract:
    """Read a tools.json or a saved `tools/list` reply. Raises FunctionSchemaError."""
    try:
        match json.loads(data):
            case {"format": found} as document:
                check_format(found, where)
                accepted = _ToolsJson.model_validate(document).accepted_changes
                return Contract(document["tools"], document.get("servers", ()), found, accepted)
            case {"nextCursor": str()} | {"result": {"nextCursor": str()}}:
                problem = "is only one page of a listing: put the tools of every page in one list"
            case {"result": {"tools": tools}} | {"tools": tools} | ([_, *_] as tools):
                TypeAdapter(dict[str, list[_McpTool]]).validate_python({"tools": tools})
                return Contract(list(map(_listed_record, tools)), format=None)
            case _:
                problem = "is neither a tools.json nor a reply to tools/list"
    except ValidationError as error:
        first = error.errors()[0]
        problem = f"is damaged at {'.'.join(map(str, first['loc']))}: {first['msg']}"
    except (ValueError, RecursionError) as error:
        problem = f"is not valid JSON: {error}"
    raise FunctionSchemaError(f"{where} {problem}")


def _listed_record(tool: Record) -> Record:
    hints = tool.get("annotations") or {}
    options = {option: hints.get(hint) for option, hint in mcp.HINTS.items()}
    options["title"] = tool.get("title") or hints.get("title")
    options["app_only"] = mcp.is_app_only(tool.get("_meta")) or None
    return {
        "name": tool["name"],
        "source": "",
        "description": tool.get("description") or "",
        "input_schema": tool["inputSchema"],
        "output_schema": tool.get("outputSchema"),
        "options": {key: value for key, value in options.items() if value is not None},
    }


def comparable(old: Contract, new: Contract) -> tuple[Contract, Contract]:
    """Take out of two contracts what only one of their formats can hold."""
    if (old.format is None) != (new.format is None):
        return _as_listing(old, new), _as_listing(new, old)
    if old.format != new.format:
        old, new = (
            side._replace(tools=[{**each, "guards": []} for each in side.tools], servers=())
            for side in (old, new)
        )
    return old, new


def _as_listing(contract: Contract, other: Contract) -> Contract:
    """Write each tool as our MCP server would, which evens out how frameworks spell a schema."""
    others = {each["name"]: each for each in other.tools}
    # A mount may put a prefix before a name.
    offered = (pair for server in contract.servers for pair in server.get("tools", {}).items())
    names = {source: name for name, source in offered if name in others}
    tools = []
    for record in contract.tools:
        name = names.get(record["source"], record["name"])
        # Whether a server lists an output schema depends on its framework's version.
        has_output = record.get("output_schema") and others.get(name, {}).get("output_schema")
        sent = {**record, "name": name, "description": " ".join(record["description"].split())}
        sent["output_schema"] = _bare(_unwrapped(record["output_schema"])) if has_output else None
        # Frameworks differ in whether they say that a tool has no other parameters.
        schema = _bare(record["input_schema"]) | {"additionalProperties": False}
        listed = _listed_record(mcp.define(sent, schema, False))
        tools.append({**listed, "source": record["source"]})
    return contract._replace(tools=tools, servers=())


def _unwrapped(output: _Json) -> _Json:
    """Take a result's schema out of `{"result": ...}`. Frameworks differ in what they wrap."""
    match output:
        case {"properties": {"result": dict(result), **others}} if not others:
            return {**result, "$defs": output["$defs"]} if "$defs" in output else result
    return output


def _bare(schema: _Json) -> _Json:
    """Drop the keywords that only a framework writes, or only we do."""
    kept = rewrite(schema, _bare).items()
    return {k: v for k, v in kept if k not in ("title", COMMENT) and not k.startswith("x-fastmcp")}
