import asyncio
import sys
from contextlib import contextmanager

import anyio
import pytest
from fastmcp import Client, FastMCP
from fastmcp.client.elicitation import ElicitResult
from fastmcp.utilities.tests import asgi_server
from starlette.testclient import TestClient

from integrations.drivers import with_fastmcp
from toolfreeze.integrations.fastmcp import adapt

either_era = pytest.mark.parametrize("mode", ["legacy", "auto"])


def server_of(tools, bind=None, **options):
    return FastMCP(providers=[adapt(tools, bind)], **options)


def call(server, *calls, **options):
    async def main():
        async with Client(server, **options) as client:
            return await asyncio.gather(
                *(client.call_tool(*each, raise_on_error=False) for each in calls)
            )

    return asyncio.run(main())


def test_a_client_is_given_the_frozen_definitions(tools):
    async def main():
        async with Client(server_of(tools.bind(user="ada", notes=[], barrier=None))) as client:
            return {each.name: each for each in await client.list_tools()}

    listed = asyncio.run(main())
    for frozen in tools.schemas("mcp"):
        if frozen["name"] != "redraw":
            tool = listed[frozen["name"]]
            assert tool.input_schema == frozen["inputSchema"]
            assert tool.output_schema == frozen.get("outputSchema")
    assert listed["price"].annotations.read_only_hint
    assert listed["price"].meta["fastmcp"]["tags"] == ["read"]


@either_era
@pytest.mark.parametrize("action", ["accept", "decline", None])
def test_confirmation_is_an_elicitation(tools, refunds, mode, action):
    async def answer(message, *rest):
        assert ('"amount": 5' in message, refunds) == (True, [])
        return ElicitResult(action=action, content={} if action == "accept" else None)

    server = server_of(tools, lambda ctx: {"user": ctx.fastmcp.name}, name="ada")
    asked = "refund", {"amount": 5}
    [result] = call(server, asked, mode=mode, elicitation_handler=action and answer)
    assert (result.is_error, refunds) == (
        (False, [("ada", 5)]) if action == "accept" else (True, [])
    )


def test_a_call_with_no_client_is_refused(tools, refunds):
    server = server_of(tools.bind(user="ada"))
    assert asyncio.run(server.call_tool("refund", {"amount": 5})).is_error
    assert not refunds


def test_a_stateless_clients_calls_take_turns(tools):
    notes = []
    call(server_of(tools.bind(notes=notes)), *[("add_note", {"note": note}) for note in "abc"])
    assert sorted(notes) == list("abc")


def test_results_take_its_forms_under_a_namespace(tools):
    server = FastMCP()
    server.add_provider(adapt(tools), namespace="shop")
    calls = ("shop_price", {"item": "tea"}), ("shop_ticket", {}), ("shop_count_stock", {})
    price, ticket, stock = call(server, *calls)
    assert price.data == 2.5
    assert [block.type for block in ticket.content] == ["text", "image", "resource"]
    assert stock.content[0].text == "3 left"
    assert "rows" not in (stock.meta or {})


def test_progress_and_logs_reach_the_client(tools):
    seen = []

    async def note(*update):
        seen.append(update)

    async def log(message):
        seen.append((message.level, message.data["msg"]))

    call(server_of(tools), ("restock", {}), mode="legacy", progress_handler=note, log_handler=log)
    assert seen == [(1, 2, "ordered"), ("warning", "no tea")]


def test_contexts_dependencies_and_errors(freeze):
    tools, app = freeze('''
        import asyncio
        from contextlib import contextmanager

        from fastmcp import Context
        from fastmcp.dependencies import Depends
        from fastmcp.exceptions import ToolError

        EVENTS = []
        _barrier = asyncio.Barrier(2)

        @contextmanager
        def _connect():
            yield "db"
            EVENTS.append("closed")

        async def whoami(ctx: Context, db: str = Depends(_connect)) -> str:
            """Name the server, once another call has started."""
            await asyncio.wait_for(_barrier.wait(), 5)
            return f"{ctx.fastmcp.name} {db}"

        def fail(in_public: bool) -> str:
            """Fail."""
            raise ToolError("sold out") if in_public else ValueError("hunter2")
    ''')
    server = server_of(tools, name="shop", mask_error_details=True)
    calls = [("whoami", {})] * 2 + [("fail", {"in_public": each}) for each in (True, False)]
    texts = [result.content[0].text for result in call(server, *calls)]
    assert texts == ["shop db", "shop db", "sold out", "Error calling tool 'fail'"]
    assert app.EVENTS == ["closed", "closed"]


PAYMENTS = '''
    import asyncio
    from contextlib import contextmanager

    from fastmcp.dependencies import CallArgument, Depends
    from fastmcp.exceptions import ToolError
    from toolfreeze import Injected, tool

    EVENTS = []

    @contextmanager
    def _transaction(
        account: int = CallArgument(), currency: str = CallArgument(), user: str = CallArgument()
    ):
        if account == 1:
            raise ToolError("the account is locked")
        EVENTS.append((account, currency, user))
        try:
            yield "db"
        except Exception:
            EVENTS.append("rollback")
            raise
        EVENTS.append("commit")

    @tool(timeout=0.2, requires_confirmation=CONFIRMS)
    async def pay(
        account: int, user: Injected[str], currency: str = "EUR", db: str = Depends(_transaction)
    ) -> str:
        """Pay."""
        await asyncio.sleep(30 if account == 3 else 0)
        if account == 4:
            raise ValueError("no funds")
        return db
'''


@pytest.mark.parametrize(
    ("account", "told", "events"),
    [
        ("2", "db", [(2, "EUR", "ada"), "commit"]),
        (3, "timed out", [(3, "EUR", "ada"), "rollback"]),
        (4, "no funds", [(4, "EUR", "ada"), "rollback"]),
        ("1", "the account is locked", []),
        ("one", "account", []),
    ],
)
def test_a_dependency_sees_the_valid_call_and_its_failure(freeze, account, told, events):
    tools, app = freeze(PAYMENTS.replace("CONFIRMS", "False"))
    [result] = call(server_of(tools.bind(user="ada")), ("pay", {"account": account}))
    assert told in result.content[0].text
    assert events == app.EVENTS


@pytest.mark.parametrize("accepts", [True, False])
def test_a_dependency_opens_only_for_an_approved_call(freeze, accepts):
    tools, app = freeze(PAYMENTS.replace("CONFIRMS", "True"))

    async def answer(*request):
        return {} if accepts else ElicitResult(action="decline")

    call(server_of(tools.bind(user="ada")), ("pay", {"account": 2}), elicitation_handler=answer)
    assert ([(2, "EUR", "ada"), "commit"] if accepts else []) == app.EVENTS


@pytest.mark.parametrize(
    ("confirms", "questions"), [(False, ["Who"]), (True, ["Run", "Who", "Run"])]
)
def test_a_tool_may_ask_the_client_for_input(freeze, confirms, questions):
    tools, _ = freeze(
        '''
        import mcp_types as types
        from fastmcp import Context
        from toolfreeze import tool

        @tool(requires_confirmation=CONFIRMS)
        def greet(ctx: Context):
            """Ask for a name, and greet it."""
            if who := (ctx.input_responses or {}).get("who"):
                return f"hello, {who.content['name']}"
            schema = {"type": "object", "properties": {"name": {"type": "string"}}}
            form = types.ElicitRequestFormParams(message="Who?", requested_schema=schema)
            asked = {"who": types.ElicitRequest(params=form)}
            return types.InputRequiredResult(input_requests=asked)
    '''.replace("CONFIRMS", str(confirms))
    )
    asked = []

    async def answer(message, *request):
        asked.append(message[:3])
        return {"name": "Ada"} if message == "Who?" else {}

    [result] = call(server_of(tools), ("greet", {}), elicitation_handler=answer)
    assert result.content[0].text == "hello, Ada"
    assert sorted(asked) == sorted(questions)


def test_a_cancelled_call_keeps_its_hooks_open_until_its_thread_ends(freeze):
    tools, app = freeze('''
        import threading

        STARTED, RELEASED, EVENTS = threading.Event(), threading.Event(), []

        def work() -> None:
            """Block."""
            STARTED.set()
            RELEASED.wait(10)
            EVENTS.append("ended")
    ''')

    async def main():
        closed = asyncio.Event()

        @contextmanager
        def transaction(call):
            try:
                yield
            finally:
                app.EVENTS.append("closed")
                closed.set()

        server = server_of(tools.with_hooks(around=transaction))
        async with anyio.create_task_group() as group:
            group.start_soon(server.call_tool, "work")
            await asyncio.to_thread(app.STARTED.wait)
            group.cancel_scope.cancel()
        app.RELEASED.set()
        await closed.wait()

    asyncio.run(main())
    assert app.EVENTS == ["ended", "closed"]


def test_its_own_result_is_kept(freeze):
    tools, _ = freeze('''
        from fastmcp.tools import ToolResult

        def count() -> ToolResult:
            """Count the stock."""
            return ToolResult(content="3 left", structured_content={"left": 3})
    ''')
    [result] = call(server_of(tools), ("count", {}))
    assert (result.content[0].text, result.structured_content) == ("3 left", {"left": 3})


def test_its_own_link_is_kept(freeze):
    tools, app = freeze('''
        from mcp_types import ResourceLink

        LINK = ResourceLink(type="resource_link", name="stock", uri="shop://stock")

        def find():
            """Link to the stock."""
            return LINK
    ''')
    [result] = call(server_of(tools), ("find", {}))
    assert result.content == [app.LINK]


def test_the_server_masks_a_failed_import_but_not_bad_arguments(tools, monkeypatch):
    server = server_of(tools, mask_error_details=True)
    with monkeypatch.context() as patch:
        patch.setitem(sys.modules, "agent_shop", None)
        [failed] = call(server, ("price", {"item": "tea"}))
    [invalid] = call(server, ("price", {}))
    assert failed.content[0].text == "Error calling tool 'price'"
    assert "item" in invalid.content[0].text


def test_users_who_differ_only_in_a_header_share_no_cached_result(freeze):
    tools, app = freeze('''
        from fastmcp.server.dependencies import get_http_request
        from toolfreeze import tool

        RUNS = []

        @tool(cacheable=True)
        def whoami() -> str:
            """Name the user."""
            RUNS.append(get_http_request().headers["x-user"])
            return RUNS[-1]
    ''')

    async def ask(served, user):
        async with served.client(headers={"x-user": user}) as client:
            return (await client.call_tool("whoami")).data

    async def main():
        async with asgi_server(server_of(tools)) as served:
            return [await ask(served, user) for user in ("ada", "bob", "ada")]

    assert (asyncio.run(main()), app.RUNS) == (["ada", "bob", "ada"], ["ada", "bob"])


def test_a_client_does_not_read_what_bind_raised(tools):
    def bind(context):
        raise OSError("the password is hunter2")

    [told] = asyncio.run(with_fastmcp(tools, bind)(("price", {"item": "tea"})))
    assert told.endswith("price failed")


def test_a_client_over_http_reads_no_unexpected_exception(tools):
    app = FastMCP(providers=[adapt(tools, errors="reply")]).http_app(stateless_http=True)
    params = {"name": "price", "arguments": {"item": "gin"}}
    call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    with TestClient(app, base_url="http://localhost") as client:
        told = client.post(
            "/mcp", json=call, headers={"accept": "application/json, text/event-stream"}
        ).text
    assert ("price failed" in told, "gin" in told) == (True, False)
