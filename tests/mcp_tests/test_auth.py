"""Credentials: they reach their own server, and nothing else."""

import contextlib
import logging
import stat
import traceback
from urllib.parse import urlencode

import httpx2
import pytest
from starlette.responses import JSONResponse, RedirectResponse

from mcp_tests import peers
from mcp_tests.authority import SECRET, Authority
from toolfreeze import ToolExecutionError
from toolfreeze.mcp import Client, OAuth, Server, ServerError

KEY = "sk-very-secret"


@pytest.fixture
def serve():
    """`serve(check)` runs a server behind `check`, and gives its URL."""
    with contextlib.ExitStack() as stack:

        def serve(check, transport="http"):
            app = peers.guarded(peers.app("sdk", transport), check)
            path = "/sse" if transport == "sse" else "/mcp"
            return stack.enter_context(peers.serving(app)) + path

        yield serve


@pytest.fixture
def authority():
    sock = peers.listener()
    made = Authority(peers.origin(sock))
    with peers.serving(made.app, sock):
        yield made


@pytest.fixture
def client_log(caplog):
    """What the client's side has logged, at every level."""
    caplog.set_level(logging.DEBUG)
    return lambda: "\n".join(
        caplog.handler.format(record)
        for record in caplog.records
        if record.threadName in ("toolfreeze-mcp", "MainThread")
    )


def failure(server):
    with pytest.raises(ServerError) as caught, Client(server):
        pass
    return "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize("transport", ["http", "sse"])
def test_each_server_gets_its_own_credentials_alone(serve, monkeypatch, transport):
    monkeypatch.setenv("THE_KEY", KEY)
    given = {
        ("authorization", f"Bearer {KEY}"): {"bearer_token": "env:THE_KEY"},
        ("x-api-key", KEY): {"api_key": "env:THE_KEY"},
        ("x-key", "plain"): {"api_key": "plain", "api_key_header": "X-Key"},
        ("x-team", KEY): {"headers": {"X-Team": "env:THE_KEY"}},
    }
    names, seen = [name for name, _ in given], {}

    def note(scope, headers):
        sent = tuple((name, headers[name]) for name in names if name in headers)
        seen.setdefault(headers["x-for"], set()).add(sent)

    url, servers = serve(note, transport), []
    for number, fields in enumerate(given.values()):
        headers = {"X-For": str(number), **fields.pop("headers", {})}
        servers.append(Server(url, prefix=f"s{number}_", headers=headers, **fields))
    with Client(*servers) as client:
        assert [client.tools.call(f"s{n}_add", {"a": n}) for n in range(4)] == [10, 11, 12, 13]
    assert seen == {str(number): {(header,)} for number, header in enumerate(given)}


def test_a_credential_does_not_follow_a_redirect(serve):
    seen = []
    elsewhere = serve(lambda scope, headers: seen.append(headers))
    url = serve(lambda scope, headers: RedirectResponse(elsewhere, 307))
    assert "not followed" in failure(Server(url, api_key=KEY))
    assert seen == []


@pytest.mark.parametrize("transport", ["http", "sse"])
@pytest.mark.parametrize("how", ["api_key", "bearer_token", "query"])
def test_a_refusal_that_quotes_the_credential_is_redacted(serve, client_log, how, transport):
    def refuse(scope, headers):
        error = {"code": -32001, "message": f"{KEY} is not a key of ours"}
        return JSONResponse({"jsonrpc": "2.0", "id": None, "error": error}, 401)

    url = serve(refuse, transport)
    server = Server(f"{url}?api_key={KEY}") if how == "query" else Server(url, **{how: KEY})
    shown = failure(server)
    assert "HTTP 401" in shown
    assert "HTTP Request" in client_log()
    assert KEY not in shown + client_log() + repr(server)


def test_a_credential_that_comes_back_shortened_or_escaped_is_not_logged(serve, client_log):
    key = f"very/secret+{'0' * 60}"
    for answer in (
        JSONResponse({"key": key}),
        RedirectResponse(f"/in?{urlencode({'k': key})}", 302),
    ):
        shown = failure(Server(serve(lambda scope, headers, answer=answer: answer), api_key=key))
        assert "could not be reached" in shown
        assert "secret" not in shown + client_log()


def test_a_credential_that_cannot_be_used_is_named_not_shown(serve, monkeypatch):
    seen = []
    url = serve(lambda scope, headers: seen.append(headers))
    monkeypatch.delenv("THE_KEY", raising=False)
    assert "THE_KEY is not set" in failure(Server(url, bearer_token="env:THE_KEY"))
    shown = failure(Server(url, api_key=f"{KEY}\n"))
    assert "'X-API-Key' has an invalid character" in shown
    assert (KEY in shown, seen) == (False, [])


def test_a_child_gets_only_the_variables_given_for_it(scripted, monkeypatch):
    monkeypatch.setenv("THE_KEY", KEY)
    with Client(scripted("echo", env={"ITS": "env:THE_KEY", "ROOT": "/data"})) as client:
        env = client.tools.call("echo", {})["env"]
        assert (env["ITS"], "THE_KEY" in env) == (KEY, False)
        result = {"content": [{"type": "text", "text": f"{KEY} at /data"}], "isError": True}
        with pytest.raises(ToolExecutionError, match=r"^\[redacted\] at /data$"):
            client.tools.call("echo", {"do": "return", "result": result})


@pytest.mark.parametrize(
    ("found_by", "transport"),
    [("issuer", "http"), ("token_url", "http"), ("issuer", "sse")],
)
def test_client_credentials(serve, authority, monkeypatch, client_log, found_by, transport):
    monkeypatch.setenv("THE_SECRET", SECRET)
    where = {"issuer": authority.origin, "token_url": f"{authority.origin}/token"}
    oauth = OAuth(
        grant="client_credentials",
        client_id="service",
        client_secret="env:THE_SECRET",
        scopes=["read", "write"],
        **{found_by: where[found_by]},
    )
    with Client(Server(serve(authority.check, transport), oauth=oauth, api_key=KEY)) as client:
        assert [client.tools.call("count", {}) for _ in range(2)] == [1, 2]
        assert [form["scope"] for form in authority.requests] == ["read write"]
        [revoked] = authority.valid
        authority.valid.clear()
        assert client.tools.call("count", {}) == 3
    assert authority.grants == ["client_credentials"] * 2
    assert KEY not in str(authority.headers)
    assert not any(each in client_log() for each in (SECRET, revoked, *authority.valid))


def test_a_wrong_client_secret_is_not_shown(serve, authority, client_log):
    oauth = OAuth(
        grant="client_credentials", client_id="service", client_secret=KEY, issuer=authority.origin
    )
    shown = failure(Server(serve(authority.check), oauth=oauth))
    assert "invalid_client" in shown
    assert KEY not in shown + client_log() + repr(oauth)


@pytest.mark.parametrize("grant", ["client_credentials", "authorization_code"])
def test_a_secret_needs_an_issuer(grant):
    with pytest.raises(ValueError, match="needs issuer or token_url"):
        OAuth(grant=grant, client_id="service", client_secret=SECRET)


def test_a_key_in_the_path_is_not_shown(serve, client_log):
    origin = serve(lambda headers: None).removesuffix("/mcp")
    shown = failure(Server(f"{origin}/0123456789abcdefKEY/mcp"))
    assert f"server {origin} could not" in shown
    assert "0123456789abcdefKEY" not in shown + client_log()


def test_the_secret_goes_to_the_issuer_given_whatever_the_server_names(serve, authority):
    sock = peers.listener()
    other = Authority(peers.origin(sock))
    oauth = OAuth(
        grant="client_credentials", client_id="x", client_secret=SECRET, issuer=authority.origin
    )
    with peers.serving(other.app, sock):
        assert "rejected" in failure(Server(serve(other.check), oauth=oauth))
    assert (bool(authority.requests), other.requests) == (True, [])


def test_authorization_code_with_a_private_store(serve, authority, tmp_path):
    visits = []

    def browser(url):
        visits.append(url)
        httpx2.get(url, follow_redirects=True, trust_env=False)

    store = tmp_path / "tokens"
    oauth = OAuth(store=store, open_url=browser)
    server = Server(serve(authority.check), oauth=oauth)
    with Client(server) as client:
        assert client.tools.call("add", {"a": 1}) == 11
    [file] = store.iterdir()
    assert [stat.S_IMODE(each.stat().st_mode) for each in (store, file)] == [0o700, 0o600]

    file.chmod(0o644)
    authority.valid.clear()
    with Client(server) as client:
        assert client.tools.call("add", {"a": 2}) == 12
    assert (authority.grants, len(visits)) == (["authorization_code", "refresh_token"], 1)
    assert stat.S_IMODE(file.stat().st_mode) == 0o600

    # Another server's tokens are its own, though the store and the authority are the same.
    with Client(Server(serve(authority.check), oauth=oauth)):
        assert len(visits) == 2


def test_authorization_code_for_a_registered_client(serve, authority):
    oauth = OAuth(
        client_id="desktop",
        redirect_uri="http://127.0.0.1:0/callback",
        open_url=lambda url: httpx2.get(url, follow_redirects=True, trust_env=False),
    )
    with Client(Server(serve(authority.check), oauth=oauth)) as client:
        assert client.tools.call("add", {"a": 1}) == 11
    [form] = authority.requests
    assert (form["client_id"], authority.registrations) == ("desktop", 0)
    assert form["redirect_uri"].endswith("/callback")
