"""Several users of one HTTP server: who they are, what is bound for each, and what each sees."""

import asyncio
import contextlib
import threading

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client
from mcp.server.auth.provider import AccessToken
from mcp.server.auth.settings import AuthSettings

from mcp_tests import peers
from toolfreeze.mcp import asgi_app

TOOLS = '''
    import threading
    from mcp.server.auth.middleware.auth_context import get_access_token
    from toolfreeze import Injected, tool

    started, release, runs = threading.Event(), threading.Event(), []

    @tool
    def whoami(user: Injected[str]) -> str:
        """Name the user."""
        return user

    @tool(cacheable=True)
    def balance() -> str:
        """Find the user with no binding, so that the arguments do not tell calls apart."""
        runs.append(get_access_token().token)
        return runs[-1]

    @tool(requires_confirmation=True)
    def wipe(admin: Injected[str]) -> str:
        """Wipe everything."""
        return admin

    @tool
    def hold(events: Injected[list]) -> None:
        """Use the object until released."""
        started.set()
        release.wait(30)
        events.append("held")
'''
both_eras = pytest.mark.parametrize("mode", ["auto", "legacy"])


class Verifier:
    async def verify_token(self, token):
        scopes = {"ann": ["read", "admin"], "bob": ["read"], "eve": []}.get(token)
        if scopes is not None:
            return AccessToken(token=token, client_id="app", subject=token, scopes=scopes)


@contextlib.asynccontextmanager
async def signed_in(origin, token, mode="auto"):
    async def accept(context, params):
        return mcp.types.ElicitResult(action="accept")

    headers = {"Authorization": f"Bearer {token}"}
    async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
        transport = streamable_http_client(f"{origin}/mcp", http_client=http)
        async with mcp.Client(transport, mode=mode, elicitation_callback=accept) as client:
            yield client


async def text(client, name):
    return (await client.call_tool(name, {})).content[0].text


async def names(client):
    return [tool.name for tool in (await client.list_tools()).tools]


@both_eras
def test_each_user_has_their_own_tools_and_results(freeze, mode):
    tools, module = freeze(TOOLS)

    async def bind(request, identity):
        if "admin" in identity.scopes:
            return {"user": identity.subject, "admin": request.headers["authorization"]}
        return request.state.tools.select("whoami", "balance", "hold").bind(user=identity.subject)

    async def main(origin):
        async with signed_in(origin, "ann", mode) as ann, signed_in(origin, "bob", mode) as bob:
            assert await names(ann) == ["balance", "whoami", "wipe"]
            assert await names(bob) == ["balance", "whoami"]
            for name in ("whoami", "balance"):
                answers = await asyncio.gather(*(text(user, name) for user in [ann, bob] * 3))
                assert answers == ["ann", "bob"] * 3
            assert await text(ann, "wipe") == "Bearer ann"
            for name in ("wipe", "hold", "absent"):
                with pytest.raises(mcp.MCPError, match=f"^there is no tool named '{name}'$"):
                    await text(bob, name)

    with peers.serving(asgi_app(tools, bind=bind, token_verifier=Verifier())) as origin:
        asyncio.run(main(origin))
    assert sorted(module.runs) == ["ann", "bob"]


def post(origin, token, message, **headers):
    headers |= {"Accept": "application/json, text/event-stream"}
    headers |= {"Authorization": f"Bearer {token}"} if token else {}
    body = {"jsonrpc": "2.0", "id": 1, **message}
    return httpx2.post(f"{origin}/mcp", json=body, headers=headers, trust_env=False)


def test_cached_results_are_kept_apart_however_bind_knows_the_user(freeze):
    tools, module = freeze('''
        from contextvars import ContextVar
        from toolfreeze import tool

        user, runs = ContextVar("user"), []

        @tool(cacheable=True)
        def inbox() -> str:
            """Read the current user's mail."""
            runs.append(user.get())
            return runs[-1]
    ''')

    def bind(request, identity):
        module.user.set(request.cookies["user"])
        return {}

    call = {"method": "tools/call", "params": {"name": "inbox"}}
    with peers.serving(asgi_app(tools, token="shared", bind=bind)) as origin:
        for number, user in enumerate(["ann", "bob"] * 2):
            headers = {"Cookie": f"user={user}", "X-Request-Id": str(number)}
            result = post(origin, "shared", call, **headers).json()["result"]
            assert result["structuredContent"] == {"result": user}
    assert module.runs == ["ann", "bob"]


def test_the_verifier_decides_who_may_call(freeze, monkeypatch):
    monkeypatch.setenv("TOOLFREEZE_MCP_TOKEN", "fixed")
    tools = freeze(TOOLS)[0]
    client = {"name": "test", "version": "1"}
    params = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": client}
    hello = {"method": "initialize", "params": params}
    auth = AuthSettings(
        issuer_url="https://login.test", resource_server_url=None, required_scopes=["read"]
    )
    for settings, without_scope in [(None, 200), (auth, 403)]:
        with peers.serving(asgi_app(tools, token_verifier=Verifier(), auth=settings)) as origin:
            statuses = [post(origin, each, hello).status_code for each in (None, "fixed", "eve")]
            assert statuses == [401, 401, without_scope]
            # A question that waits in one user's session cannot be answered by another.
            session = {"Mcp-Session-Id": post(origin, "ann", hello).headers["mcp-session-id"]}
            answer = {"result": {"action": "accept"}}
            assert post(origin, "bob", answer, **session).status_code == 404
    with pytest.raises(ValueError, match="not both"):
        asgi_app(tools, token="fixed", token_verifier=Verifier())
    with pytest.raises(ValueError, match="needs a `token_verifier`"):
        asgi_app(tools, auth=auth)


def test_a_missing_header_does_not_reveal_another_users_tool(freeze):
    tools, _ = freeze("""
        from typing import Annotated
        from pydantic import Field

        def route(region: Annotated[str, Field(json_schema_extra={"x-mcp-header": "Region"})]):
            "Route."
    """)
    meta = {
        "io.modelcontextprotocol/protocolVersion": "2026-07-28",
        "io.modelcontextprotocol/clientCapabilities": {},
    }
    params = {"name": "route", "arguments": {"region": "eu"}, "_meta": meta}
    call = {"method": "tools/call", "params": params}
    headers = {
        "MCP-Protocol-Version": "2026-07-28",
        "Mcp-Method": "tools/call",
        "Mcp-Name": "route",
    }

    def bind(request, identity):
        return {} if "admin" in identity.scopes else tools.select()

    with peers.serving(asgi_app(tools, bind=bind, token_verifier=Verifier())) as origin:
        ann, bob = (post(origin, user, call, **headers).json()["error"] for user in ("ann", "bob"))
    assert "Region" in ann["message"]
    assert bob["message"] == "there is no tool named 'route'"


@both_eras
def test_a_failing_bind_fails_its_request_and_reveals_nothing(freeze, mode):
    @contextlib.contextmanager
    def fails_to_commit():
        yield {"user": "ann"}
        raise OSError("secret")

    def refuses():
        raise mcp.MCPError(-32001, "your plan has ended")

    cases = {fails_to_commit: "Internal", lambda: None: "Internal", refuses: "your plan has ended"}
    current = []

    async def main(origin):
        async with signed_in(origin, "fixed", mode) as client:
            for bind, words in cases.items():
                current[:] = [bind]
                with pytest.raises(mcp.MCPError, match=words) as caught:
                    await text(client, "whoami")
                assert "secret" not in str(caught.value)

    app = asgi_app(freeze(TOOLS)[0], token="fixed", bind=lambda request, identity: current[0]())
    with peers.serving(app) as origin:
        asyncio.run(main(origin))


@both_eras
def test_clean_up_follows_a_cancelled_call_and_is_not_cut_short(freeze, mode):
    tools, module = freeze(TOOLS)
    events, closed = [], threading.Event()

    @contextlib.asynccontextmanager
    async def bind(request, identity):
        try:
            yield {"events": events}
        finally:
            await asyncio.sleep(0.01)
            events.append("closed")
            closed.set()

    async def main(origin):
        async with signed_in(origin, "ann", mode) as client:
            holding = asyncio.create_task(text(client, "hold"))
            await asyncio.to_thread(module.started.wait, 30)
            holding.cancel()
            assert not await asyncio.to_thread(closed.wait, 0.3)
            module.release.set()
            assert await asyncio.to_thread(closed.wait, 30)

    with peers.serving(asgi_app(tools, bind=bind, token_verifier=Verifier())) as origin:
        asyncio.run(main(origin))
    assert events == ["held", "closed"]


@both_eras
def test_no_unexpected_exceptions_message_reaches_a_client(freeze, mode, caplog):
    tools, _ = freeze(
        """
        from toolfreeze import ToolExecutionError, tool

        def crash() -> None:
            "Fail."
            raise RuntimeError("secret")

        def refuse() -> None:
            "Fail."
            raise ToolExecutionError("sold out")

        @tool(mask_errors=False)
        def tell() -> None:
            "Fail."
            raise RuntimeError("told")
        """
    )

    def bind(request, identity):
        if identity.subject == "bob":
            raise ValueError("secret of bind")
        return {}

    async def main(origin):
        async with signed_in(origin, "ann", mode) as ann, signed_in(origin, "bob", mode) as bob:
            assert await text(ann, "crash") == "ERROR: crash failed"
            assert "sold out" in await text(ann, "refuse")
            assert "told" in await text(ann, "tell")
            with pytest.raises(mcp.MCPError, match=r"^Internal server error$"):
                await text(bob, "tell")

    with peers.serving(asgi_app(tools, token_verifier=Verifier(), bind=bind)) as origin:
        asyncio.run(main(origin))
    assert "secret of bind" in caplog.text
