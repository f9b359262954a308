"""The manual's examples run, and its links lead somewhere."""

import json
import re
import sys

import pytest

import pages
from projects import CHECKOUT
from providers import loopback, turns
from shipping.installs import Repository, marked
from toolfreeze.mcp import Client, Server

MANUAL = sorted(CHECKOUT.glob("docs/**/*.md"))
README = CHECKOUT / "README.md"

SPEND = """
    from sqlalchemy import text
    from sqlalchemy.orm import Session
    from toolfreeze import Injected, tool

    @tool
    def spend(session: Injected[Session], amount: int) -> None:
        "Spend credit."
        session.execute(text("update users set credit = credit - :amount"), {"amount": amount})
        if session.scalar(text("select credit from users")) < 0:
            raise ValueError("not enough credit")
"""
# The rest of the app that the page on MCP serves.
SERVED = {
    "shop.py": """
        from toolfreeze import Injected, tool

        @tool(tags=["customer"])
        def whoami(user: Injected[str], database: Injected[str]) -> str:
            "Say who is signed in."
            return f"{user} in {database}"

        @tool
        def wipe(database: Injected[str]) -> str:
            "Delete everything."
            return f"wiped {database}"
    """,
    "storage.py": """
        from contextlib import nullcontext

        def connect():
            return nullcontext("shop")
    """,
    "auth.py": """
        from mcp.server.auth.provider import AccessToken

        class Verifier:
            async def verify_token(self, token):
                return AccessToken(token=token, client_id="app", subject=token, scopes=[token])

        verifier = Verifier()
    """,
}


def links(page):
    """The file and the anchor of each link to another part of the repository."""
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield page.parent / path if path else page, anchor


def test_the_tutorial(project):
    pages.follow("docs/tutorial.md", project)
    # Its last step leaves the SDK to find the real API, for which this stands in.
    script = [[("1", "refund", {"order": 1, "euros": 30})], []]
    with loopback.model("openai", script, stream=False) as (url, requests):
        words = ["env", f"OPENAI_BASE_URL={url}", "OPENAI_API_KEY=unused", "python", "agent.py"]
        status, printed = pages.run(project, words)
    assert status == 0, printed
    assert requests[0]["tools"][1]["function"]["parameters"]["properties"]["euros"]["maximum"] == 50
    assert requests[1]["messages"][-1]["content"] == "refunded 30 euros for the teapot"


def built(page, project):
    """Follow a page, and generate unless it has done so itself."""
    pages.follow(page, project)
    if not list(project.folder.rglob("tools.json")):
        assert project.cli("init").returncode == 0
        project.generate()
    return project


def run_script(page, project):
    done = project.write({"script.py": pages.script(page)}).run(sys.executable, "script.py")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page",
    [
        "README.md#Write tools and call them",
        "docs/agent-frameworks.md",
        "docs/migration.md",
        "docs/pre-commit.md",
        "docs/testing.md",
        "docs/verify.md",
    ],
)
def test_commands(page, project):
    pages.follow(page, project)
    assert list(project.folder.rglob("tools.json"))


def test_the_readmes_checks(project, monkeypatch):
    for name, value in Repository(project.folder).create().env.items():
        monkeypatch.setenv(name, value)
    pages.follow("README.md#Check the tools that you have", project)
    assert "find_notes" in project.records()


@pytest.mark.parametrize("page", ["writing-tools", "running", "policies", "results"])
def test_examples(page, project):
    run_script(f"docs/{page}.md", built(f"docs/{page}.md", project))


@pytest.mark.parametrize("page", ["builtins", "search", "mcp-client"])
def test_an_extra(page, project, monkeypatch):
    built("docs/running.md", project)
    server = pages.blocks("docs/migration.md")[0][1]
    project.write({"server.py": server, "docs/guide.txt": "", "scratch/notes.txt": ""})
    monkeypatch.setenv("PATH", Repository(project.folder).env["PATH"])
    run_script(f"docs/{page}.md", project)


def test_the_compatible_interfaces(project):
    built("docs/compat.md", project).python("import kitchen")
    run_script("docs/compat.md", project)


def test_a_transaction_on_a_session_that_has_loaded_the_user(project):
    project.write({"shop.py": SPEND})
    built("docs/policies.md", project).write({"recipe.py": pages.script("docs/policies.md")})
    project.python("""
        from sqlalchemy import create_engine, text
        from sqlalchemy.orm import Session
        from recipe import tools, with_transactions

        with Session(engine := create_engine("sqlite:///shop.db")) as session:
            session.execute(text("create table users as select 10 as credit"))
            session.commit()
            assert session.scalar(text("select credit from users")) == 10
            mine = with_transactions(tools, session)
            ran = [mine.answer("spend", {"amount": amount}).ok for amount in (3, 50, 2)]
            assert ran == [True, False, True]
        assert Session(engine).scalar(text("select credit from users")) == 5
    """)


@pytest.mark.parametrize(("reason", "told"), [("tool_calls", "paid"), ("length", "ERROR")])
def test_a_stream_at_the_token_limit(reason, told, project, monkeypatch):
    pages.follow("docs/providers.md", project)
    project.write({"shop.py": marked("paid")}).generate("shop.py")
    chunks = turns.openai_stream([("1", "paid", {})])
    chunks[-1]["choices"][0]["finish_reason"] = reason
    monkeypatch.setitem(turns.STREAM, "openai", lambda calls: chunks)
    with loopback.model("openai", [[]], stream=True) as (url, _):
        printed = project.python(f"""
            from openai import OpenAI
            from streaming import step

            step(OpenAI(base_url={url!r}, api_key="unused"), history := [])
            turn, reply = history
            assert turn["tool_calls"][0]["id"] == reply["tool_call_id"]
            print(reply["content"])
        """)
    assert printed.startswith(told)


def test_the_front(project, monkeypatch):
    [(_, settings)] = pages.blocks("docs/front.md")
    project.write({"server.py": pages.blocks("docs/migration.md")[0][1]})
    monkeypatch.setenv("PATH", Repository(project.folder).env["PATH"])
    entry = json.loads(settings)["mcpServers"]["notes"]
    cache = {"XDG_CACHE_HOME": str(project.folder)}
    with Client(Server(**entry, cwd=project.folder, env=cache)) as client:
        assert client.tools.call("find_notes", {"words": "tea"}) == ["buy tea"]


def test_standalone_settings(project):
    source = """
        def add(a: int, b: int) -> int:
            "Add."
            return a + b

        def wipe(user: str) -> None:
            "Delete everything."
    """
    pages.follow("docs/shipping.md#Standalone", project.write({"shop/tools.py": source}))
    project.generate()
    project.python("""
        import sys
        from shop.generated import tools

        assert tools.call("plus", {"a": 1, "b": 2}) == 3
        assert tools.bind(user="ada").answer("wipe").pending
        assert "toolfreeze" not in sys.modules
    """)


def test_a_served_lifespan(project):
    built("docs/mcp.md", project.write(SERVED))
    words = ["-m", "toolfreeze", "serve", "--toolset", "app:open_tools"]
    with Client(Server(command=sys.executable, args=words, cwd=project.folder)) as client:
        assert client.tools.call("wipe") == "wiped shop"


def test_a_binding_for_each_request(project):
    built("docs/mcp.md", project.write(SERVED)).python("""
        from starlette.testclient import TestClient
        from web import app

        def call(client, user, name):
            body = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": name}}
            accept = "application/json, text/event-stream"
            headers = {"Authorization": f"Bearer {user}", "Accept": accept}
            return client.post("/mcp", json=body, headers=headers).text

        with TestClient(app) as client:
            assert "ada in shop" in call(client, "ada", "whoami")
            assert "-32602" in call(client, "ada", "wipe")
            assert "wiped shop" in call(client, "admin", "wipe")
    """)


def test_a_service_pauses_and_resumes(project, monkeypatch):
    built("docs/providers.md", project.configure(sources=["billing.py"], strict=True))
    script = [[("1", "cancel_plan", {})], []]
    with loopback.model("anthropic", script, stream=True) as (url, requests):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
        project.python("""
            import asyncio
            from chat import chat, decide

            async def main():
                history = [{"role": "user", "content": "Cancel my plan."}]
                waiting = await chat("ada", history)
                assert await decide("ada", history, waiting, True) is None

            asyncio.run(main())
        """)
    assert requests[0]["tools"][0]["strict"]
    assert requests[1]["messages"][-1]["content"][0]["content"] == "cancelled for ada"


@pytest.mark.parametrize(
    "page", [README, CHECKOUT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name
)
def test_links(page):
    """MkDocs checks the site. These are the anchors that a git host gives the same files."""
    for target, anchor in links(page):
        assert target.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_links_to_every_page():
    assert set(MANUAL) <= {target for target, _ in links(README)}


def test_the_manual_stays_short():
    texts = [page.read_text(encoding="utf-8") for page in MANUAL if page.name != "rules.md"]
    assert len(texts) <= 26
    assert sum(len(text.split()) for text in texts) <= 24_000
