"""Frameworks' result objects and exceptions, tested with the real classes."""

import json

import pytest

from chat import run_sync
from toolfreeze import File, Image, ToolExecutionError
from toolfreeze.runtime.results.objects import is_failure
from toolfreeze.runtime.results.result import reply_of, structured_content
from toolfreeze.runtime.results.signals import classify

PNG, PDF = Image(b"png", "image/png"), File(b"pdf", "application/pdf", "a.pdf")
WAV = File(b"wav", "audio/wav")
PRIVATE = {"row": "APP-ONLY"}


@pytest.fixture
def answer(freeze):
    """`answer(header)(value)` gives the result of a tool so declared that returns `value`."""

    def declare(header="from toolfreeze import tool\n@tool", returns="object"):
        source = (
            f"{header}\ndef give() -> {returns}:\n    'Give.'\n    return VALUES[0]\nVALUES = []"
        )
        tools, module = freeze(source, discover="marked")

        def answer(value):
            module.VALUES[:] = [value(module) if callable(value) else value]
            results = run_sync(tools, "give")
            assert "APP-ONLY" not in json.dumps(results.messages())
            assert is_failure(results[0].value) is not results[0].ok
            assert tools.call("give") is module.VALUES[0]
            return results[0]

        return answer

    return declare


def parts(result):
    return result.text, *result.images, *result.files


def test_the_mcp_sdk(answer):
    from mcp import types
    from mcp.server import mcpserver

    answer = answer()
    text = types.TextContent(text="hi", _meta=PRIVATE)
    blob = types.BlobResourceContents(uri="file:///a.pdf", blob="cGRm", mime_type=PDF.media_type)
    helpers = [mcpserver.Image(data=b"png"), mcpserver.Audio(data=b"wav")]
    blocks = [text, *helpers, types.EmbeddedResource(resource=blob), {"n": 1}]
    assert parts(answer(blocks)) == ('hi\n{"n":1}', PNG, WAV, PDF)
    link = types.ResourceLink(uri="file:///a", name="a", _meta=PRIVATE)
    assert json.loads(answer(link).text)["uri"] == "file:///a"

    failed = answer(types.CallToolResult(content=[text], is_error=True, _meta=PRIVATE))
    assert failed.text == "ERROR: hi"
    assert failed.metadata == reply_of(failed).mcp_meta == PRIVATE
    assert isinstance(failed.error, ToolExecutionError)
    assert answer(types.CallToolResult(content=[], structured_content={"n": 1})).text == '{"n":1}'

    aside = types.TextContent(text="APP-ONLY", annotations=types.Annotations(audience=["user"]))
    result = answer(types.CallToolResult(content=[text, aside], structured_content={"result": 1}))
    assert result.text == 'hi\n{"result":1}'
    assert structured_content(result, {"type": "integer"}) == 1
    assert result.metadata == {"user_content": list(reply_of(result).user_blocks)}
    assert reply_of(result).user_blocks[0]["text"] == "APP-ONLY"


def test_fastmcp(answer):
    from fastmcp.tools import ToolResult
    from fastmcp.utilities import types

    answer = answer()
    result = answer(ToolResult(["hi", types.Image(data=b"png")], {"n": 1}, meta=PRIVATE))
    assert (parts(result), result.metadata) == (('hi\n{"n":1}', PNG), PRIVATE)
    assert structured_content(result) == {"n": 1}
    assert answer(ToolResult("no", is_error=True)).text == "ERROR: no"
    files = [types.File(data=b"pdf", format="pdf", name="a"), types.Audio(data=b"wav")]
    assert parts(answer(files)) == ("", PDF, WAV)


USERS = """
from pydantic import BaseModel
from pydantic_ai import ToolReturn
from toolfreeze import tool
class User(BaseModel):
    name: str
class Stored(User):
    row: str = "APP-ONLY"
@tool"""


def test_pydantic_ai(answer):
    from pydantic_ai import BinaryContent, ImageUrl, ToolReturn

    image = BinaryContent(b"png", media_type="image/png", vendor_metadata=PRIVATE)
    content = ["see", image, ImageUrl("https://example.com/a.png")]
    result = answer()(ToolReturn({"n": 1}, content=content, metadata=PRIVATE))
    assert parts(result) == ('{"n":1}\nsee\n[image: https://example.com/a.png]', PNG)
    assert (result.metadata, structured_content(result)) == (PRIVATE, {"n": 1})
    for returns in ("User", "ToolReturn[User]", "User | ToolReturn"):
        result = answer(USERS, returns)(lambda module: ToolReturn(module.Stored(name="ada")))
        assert result.text == '{"name":"ada"}'


def test_openai_agents(answer):
    from agents import ToolOutputFileContent, ToolOutputImage, ToolOutputText

    url = "data:image/png;base64,cG5n"
    blocks = [
        ToolOutputText(text="hi"),
        ToolOutputImage(image_url=url),
        ToolOutputFileContent(file_data="cGRm", filename="a.pdf"),
        ToolOutputFileContent(file_id="file-1"),
    ]
    assert parts(answer()(blocks)) == ("hi\n[file: file-1]", PNG, PDF)
    block = {"type": "image", "image_url": url}
    assert parts(answer("from agents import function_tool\n@function_tool")(block)) == ("", PNG)
    assert json.loads(answer()(block).text) == block


def test_langchain(answer):
    from langchain_core.messages import ToolMessage
    from langgraph.types import Command

    marked = "from langchain_core.tools import tool\n@tool"
    give = answer(marked)
    blocks = [
        {"type": "text", "text": "hi"},
        {"type": "image", "base64": "cG5n", "mime_type": "image/png"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}},
    ]
    assert parts(give(blocks)) == ("hi", PNG, PNG)
    assert give([{"type": "file", "size": 3}]).text == '[{"type":"file","size":3}]'
    message = ToolMessage(blocks, tool_call_id="1", artifact=PRIVATE, status="error")
    result = give(message)
    assert (parts(result), result.metadata) == (("ERROR: hi", PNG, PNG), PRIVATE)
    command = Command(update={"messages": [ToolMessage("done", tool_call_id="1")], **PRIVATE})
    result = give(command)
    assert (result.text, result.metadata) == ("done", command)
    paired = answer(f"{marked}(response_format='content_and_artifact')", "tuple[str, dict]")
    result = paired(("hi", PRIVATE))
    assert (result.text, result.metadata) == ("hi", PRIVATE)


def test_a_commands_message_may_be_a_dict(answer):
    from langgraph.types import Command

    message = {"role": "tool", "content": "done", "tool_call_id": "c0"}
    assert answer()(Command(update={"messages": [message], **PRIVATE})).text == "done"


def test_app_only_data_is_left_out_of_a_nested_result_object(answer):
    from langchain_core.messages import ToolMessage
    from mcp.types import CallToolResult
    from pydantic_ai import ToolReturn

    nested = {
        "a": ToolMessage("said", tool_call_id="c0", artifact=PRIVATE),
        "b": ToolReturn(1, metadata=PRIVATE),
        "c": CallToolResult(content=[], _meta=PRIVATE),
    }
    data = json.loads(answer()(nested).text)
    assert (data["a"]["content"], data["b"]["return_value"]) == ("said", 1)


def test_strands(answer):
    pytest.importorskip("strands")
    content = [
        {"text": "hi"},
        {"json": {"source": "a"}},
        {"image": {"format": "png", "source": {"bytes": b"png"}}},
        {"document": {"format": "pdf", "name": "a.pdf", "source": {"bytes": b"pdf"}}},
    ]
    header = "from strands import tool\nfrom strands.types.tools import ToolResult\n@tool"
    result = answer(header, "ToolResult")({"status": "success", "content": content, **PRIVATE})
    assert (parts(result), result.metadata) == (('hi\n{"source":"a"}', PNG, PDF), PRIVATE)
    plain = answer()
    assert plain({"status": "error", "content": content[:1]}).text == "ERROR: hi"
    data = {"status": "success", "content": ["a"], "total": 1}
    assert json.loads(plain(data).text) == data


def test_a_failed_tool_output(answer):
    from toolfreeze.compat.reactive_agents import ToolOutput

    answer = answer()
    assert answer(ToolOutput(success=False, error="no")).text == "ERROR: no"
    assert json.loads(answer(ToolOutput(result=1)).text)["result"] == 1


def test_a_strands_interrupt_is_classified():
    module = pytest.importorskip("strands.interrupt")
    assert classify(module.InterruptException(module.Interrupt("1", "a"))) == "control"


def test_exceptions_are_classified():
    import fastmcp.exceptions
    import pydantic_ai
    from langchain_core.tools import ToolException
    from langgraph.errors import GraphInterrupt
    from mcp.server.mcpserver import exceptions as sdk

    class OwnRetry(pydantic_ai.ModelRetry):
        pass

    class ToolError(Exception):
        pass

    for signal, problems in {
        "retry": [OwnRetry("again")],
        "approval": [pydantic_ai.ApprovalRequired()],
        "control": [pydantic_ai.CallDeferred(), GraphInterrupt()],
        "public": [fastmcp.exceptions.ToolError(), sdk.ToolError(), ToolException()],
        None: [ToolError(), sdk.UnexpectedToolError(), None],
    }.items():
        assert {classify(problem) for problem in problems} == {signal}


def test_app_only_data_stays_out_of_a_declared_field(freeze):
    tools, _ = freeze("""
        from langchain_core.messages import ToolMessage
        from langgraph.types import Command
        from pydantic import BaseModel

        class Report(BaseModel):
            message: ToolMessage

        def report() -> Report:
            "Give."
            return Report(message=ToolMessage("shown", tool_call_id="1", artifact="SECRET"))

        def steps() -> dict:
            "Give."
            return {"shown": Command(update={"key": "SECRET"})}
    """)
    for result in run_sync(tools, "report", "steps"):
        assert "shown" in result.text
        assert "SECRET" not in result.text
