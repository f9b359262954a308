"""What the server opens at start-up and closes at its end, and what it says it leaves behind."""

import asyncio
import contextlib
import json
import signal
import subprocess
import sys

import mcp
import pytest
from starlette.testclient import TestClient

from mcp_tests import peers
from projects import COMMAND, Project
from toolfreeze.mcp import asgi_app
from toolfreeze.mcp.serve.endpoints import serve_until_signal

TOOLS = '''
    import time
    from toolfreeze import Injected, Progress

    def save(notes: Injected[list], progress: Progress, note: str, seconds: float = 0) -> str:
        """Queue a note, which is written at shutdown."""
        progress(1)
        time.sleep(seconds)
        notes.append(note)
        return "queued"
'''
MAIN = """
    import asyncio, contextlib, pathlib
    from generated import tools

    @contextlib.asynccontextmanager
    async def open_tools():
        notes = []
        yield tools.bind(notes=notes)
        await asyncio.sleep(0.01)
        pathlib.Path("saved.txt").write_text(" ".join(notes))
"""
SERVER = """
    from fastmcp import FastMCP
    from notes import save

    app = FastMCP("notes", lifespan=open_database)
    app.add_tool(save)  # toolfreeze: ignore[TF311]

    @app.resource("notes://guide")
    def guide(): ...
"""


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    project = Project(tmp_path_factory.mktemp("lifespan"))
    project.write({"notes.py": TOOLS, "main.py": MAIN, "old/server.py": SERVER})
    project.configure(sources=["notes.py", "old"], discover="marked").generate()
    return project


@contextlib.contextmanager
def running(app, *words):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [COMMAND, "serve", "--toolset", "main:open_tools", *words]
    (app.folder / "saved.txt").unlink(missing_ok=True)
    with subprocess.Popen(command, cwd=app.folder, text=True, **pipes) as child:
        try:
            yield child
        finally:
            child.kill()


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
@pytest.mark.parametrize(("ending", "status"), [("disconnect", 0), ("signal", 143)])
def test_stdio_closes_the_lifespan_after_the_call_in_progress(app, ending, status):
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
        "progressToken": 1,
    }
    params = {"name": "save", "arguments": {"note": "late", "seconds": 0.3}, "_meta": meta}
    with running(app) as child:
        request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
        print(json.dumps(request), file=child.stdin, flush=True)
        assert json.loads(child.stdout.readline())["method"] == "notifications/progress"
        if ending == "signal":
            child.send_signal(signal.SIGTERM)
        else:
            child.stdout.close()
            child.stdin.close()
        assert child.wait(60) == status
        assert child.stderr.read() == (
            "toolfreeze serve: only the tools are served. "
            "These parts of their own server are left behind:\n"
            "  old.server:app: its lifespan, notes://guide\n"
            "To keep them, run that server behind `toolfreeze front -- COMMAND` instead.\n"
        )
    assert (app.folder / "saved.txt").read_text() == "late"


async def save(url, note):
    async with mcp.Client(url) as client:
        assert not (await client.call_tool("save", {"note": note})).is_error


@pytest.mark.skipif(sys.platform == "win32", reason="uses POSIX signals")
def test_http_closes_the_lifespan_on_sigterm(app):
    with running(app, "--http", "--port", "0") as child:
        asyncio.run(save(child.stderr.readline().split()[-1], "kept"))
        child.terminate()
        assert child.wait(60) == 143
    assert (app.folder / "saved.txt").read_text() == "kept"


def test_a_signal_cancels_a_lifespan_that_never_finishes_opening():
    events = []

    @contextlib.asynccontextmanager
    async def unreachable():
        signal.raise_signal(signal.SIGTERM)
        try:
            yield await asyncio.Event().wait()
        finally:
            events.append("closed")

    interrupt = signal.getsignal(signal.SIGINT)
    try:
        assert (serve_until_signal(unreachable, None), events) == (143, ["closed"])
    finally:
        signal.signal(signal.SIGINT, interrupt)


def test_a_package_without_dispatch_is_refused_with_the_remedy(project):
    done = project.configure(dispatch=False).cli("serve")
    assert done.returncode == 2
    assert "`dispatch = false`" in done.stderr and "toolfreeze front" in done.stderr


def test_asgi_app_takes_each_form_of_lifespan(freeze):
    tools, events = freeze(TOOLS)[0], []

    @contextlib.contextmanager
    def blocking():
        events.append("open")
        yield tools.bind(notes=events)
        events.append("close")

    @contextlib.asynccontextmanager
    async def waiting():
        with blocking() as bound:
            yield bound

    for source in (blocking, blocking(), waiting, waiting()):
        app = asgi_app(source)
        assert events == []
        with peers.serving(app) as origin:
            asyncio.run(save(f"{origin}/mcp", "call"))
        assert events == ["open", "call", "close"]
        events.clear()

    for source, words in [
        (lambda: None, "not NoneType"),
        (blocking.__wrapped__, "@contextmanager"),
    ]:
        with pytest.raises(TypeError, match=words), TestClient(asgi_app(source)):
            pass
