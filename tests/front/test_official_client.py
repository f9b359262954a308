"""The SDK's client and server, with the front between them, in both protocol eras."""

import asyncio
import sys

import pytest
from mcp import Client, StdioServerParameters

SERVER = '''
import time
from pathlib import Path

while Path("hold").exists():
    time.sleep(0.01)

from mcp.server.mcpserver import Context, MCPServer

server = MCPServer("shop", instructions="Be brief.")

@server.tool()
async def add(a: int, b: int, context: Context) -> int:
    """Add."""
    await context.report_progress(1, 2)
    return a + b

if Path("more").exists():
    server.add_tool(lambda: "new", name="new")

server.run()
'''


@pytest.mark.parametrize(("mode", "version"), [("legacy", "2025-11-25"), ("auto", "2026-07-28")])
def test_record_list_early_and_hear_of_a_change(tmp_path, mode, version):
    (tmp_path / "server.py").write_text(SERVER)
    front = StdioServerParameters(
        command=sys.executable,
        args=["-m", "toolfreeze", "front", "--lazy", "--", sys.executable, "server.py"],
        cwd=tmp_path,
        env={"XDG_CACHE_HOME": str(tmp_path / "cache"), "OTEL_SDK_DISABLED": "true"},
    )

    async def names(client):
        return [tool.name for tool in (await client.list_tools()).tools]

    async def use(client):
        assert (client.protocol_version, client.instructions) == (version, "Be brief.")
        assert await names(client) == ["add"]
        (tmp_path / "hold").unlink(missing_ok=True)
        reports = []

        async def on_progress(done, total, message):
            reports.append((done, total))

        result = await client.call_tool("add", {"a": 1, "b": 2}, progress_callback=on_progress)
        assert (result.structured_content, reports) == ({"result": 3}, [(1, 2)])

    async def session(expect_change):
        changed = asyncio.Event()

        async def on_message(message):
            if getattr(message, "method", "") == "notifications/tools/list_changed":
                changed.set()

        async with asyncio.timeout(90), Client(front, mode=mode, message_handler=on_message) as c:
            if mode == "legacy":
                await use(c)
                if expect_change:
                    await changed.wait()
            else:
                async with c.listen(tools_list_changed=True) as events:
                    await use(c)
                    if expect_change:
                        assert type(await anext(events)).__name__ == "ToolsListChanged"
            return await names(c)

    assert asyncio.run(session(expect_change=False)) == ["add"]
    (tmp_path / "hold").touch()
    (tmp_path / "more").touch()
    assert asyncio.run(session(expect_change=True)) == ["add", "new"]
