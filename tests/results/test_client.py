"""What our MCP client makes of a server's files and of content that is not for the model."""

import json
import sys

from chat import run_sync
from toolfreeze import File
from toolfreeze.mcp import Client, Server

SERVER = '''
from mcp import types
from mcp.server.mcpserver import Audio, MCPServer

server = MCPServer("files")
ASIDE = types.TextContent(text="for the user", annotations=types.Annotations(audience=["user"]))

@server.tool(meta={"ui": "card"})
def report(fail: bool = False) -> types.CallToolResult:
    """Give a report."""
    blob = types.BlobResourceContents(uri="file:///May%20sales.pdf", blob="cGRm" * 100_000)
    content = [types.TextContent(text="Here."), ASIDE, types.EmbeddedResource(resource=blob)]
    content.append(Audio(data=b"wav").to_audio_content())
    return types.CallToolResult(content=content, is_error=fail)

server.run()
'''


def test_files_and_audience(tmp_path):
    (tmp_path / "server.py").write_text(SERVER)
    with Client(Server(command=sys.executable, args=[str(tmp_path / "server.py")])) as client:
        results = run_sync(client.tools, "report", ("report", {"fail": True}))
        assert client.tools.schemas("mcp")[0]["_meta"] == {"ui": "card"}
    given, failed = results
    pdf = File(b"pdf" * 100_000, "application/pdf", "May sales.pdf")
    assert (given.text, given.files) == ("Here.", (pdf, File(b"wav", "audio/wav")))
    assert given.metadata["user_content"][0]["text"] == "for the user"
    assert (failed.ok, failed.text) == (False, "ERROR: ToolExecutionError: Here.")
    assert "for the user" not in json.dumps(results.messages())
