"""Arguments that are not plain parameters: a TypedDict's keys, one dict, and dumped models."""

import sys
from importlib.util import find_spec

import pytest

from toolfreeze import ToolValidationError

SIZES = """
from datetime import date as Day
from typing import Annotated, NotRequired, Required
from pydantic import Field
from typing_extensions import TypedDict
class Width(TypedDict):
    width: Annotated[int, Field(ge=1)]
class Size(Width, total=False):
    height: int
    due: "Required[Day]"
Inline = TypedDict("Inline", {
    "width": Annotated[int, Field(ge=1)], "height": Annotated[NotRequired[int], "Up."], "due": Day
})
"""


@pytest.mark.parametrize("hint", ["Unpack[sizes.Size]", "'Unpack[sizes.Inline]'"])
def test_the_keys_of_unpacked_kwargs_are_parameters(hint, freeze, project, request):
    request.addfinalizer(lambda: sys.modules.pop("sizes", None))
    project.write({"sizes.py": SIZES})
    tools, _ = freeze(f"""
        from typing import Unpack
        import sizes
        def frame(wood: str, **size: {hint}) -> str:
            "Order a frame."
            return f"{{wood}} {{sorted(size)}} {{size['due'].year}}"
    """)
    schema = tools.schemas("anthropic")[0]["input_schema"]
    assert list(schema["properties"]) == ["wood", "width", "height", "due"]
    assert schema["required"] == ["wood", "width", "due"]
    arguments = {"wood": "oak", "width": 2, "due": "2030-01-02"}
    assert tools.call("frame", arguments) == "oak ['due', 'width'] 2030"
    with pytest.raises(ToolValidationError):
        tools.call("frame", {**arguments, "width": 0})


def test_keys_from_another_package_are_refused(build):
    tools, codes = build("""
        from typing import Unpack
        from elsewhere import Size
        from toolfreeze import tool
        @tool
        def frame(**size: Unpack[Size]) -> str:
            "Order a frame."
    """)
    assert not tools
    assert "TF202" in codes


@pytest.mark.parametrize(
    "schema",
    [
        "{'type': str, 'properties': Annotated[int, 'How many.']}",
        "Query",
        "{'type': 'object', 'required': ['type', 'properties'], 'properties': "
        "{'type': {'type': 'string'}, 'properties': {'type': 'integer'}}}",
    ],
    ids=["types", "typed-dict", "json-schema"],
)
def test_a_claude_agent_sdk_handler_gets_one_dict(schema, freeze):
    source = f"""
        from typing import Annotated, TypedDict
        from claude_agent_sdk import ToolAnnotations, create_sdk_mcp_server, tool
        class Query(TypedDict):
            type: str
            properties: int
        @tool("homes", "List homes.", {schema}, ToolAnnotations(readOnlyHint=True))
        async def homes(args: dict) -> dict:
            return {{"content": [{{"type": "text", "text": args["type"] * args["properties"]}}]}}
        server = create_sdk_mcp_server("estate", tools=[homes])
    """
    tools, _ = freeze(source, discover="marked", providers=["mcp"])
    (listed,) = tools.schemas("mcp")
    assert listed["annotations"] == {"readOnlyHint": True}
    assert listed["inputSchema"]["required"] == ["type", "properties"]
    call = {"type": "tool_use", "id": "1", "name": "homes"}
    good, bad = ({**call, "input": {"type": "a", "properties": n}} for n in (2, "many"))
    assert tools.run([good])[0].text == "aa"
    assert not tools.run([bad])[0].ok


@pytest.mark.skipif(not find_spec("strands"), reason="only .ci/run installs strands-agents")
@pytest.mark.parametrize(("options", "kind"), [("", "dict"), ("typed_input=True", "Pot")])
def test_strands_passes_a_model_as_it_would_itself(options, kind, freeze):
    source = f"""
        from pydantic import BaseModel
        from strands import tool
        class Pot(BaseModel):
            litres: int
        @tool({options})
        def fill(pot: Pot) -> str:
            "Fill a pot."
            return type(pot).__name__
    """
    assert freeze(source, discover="marked")[0].call("fill", {"pot": {"litres": 1}}) == kind
