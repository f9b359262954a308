"""The service in examples/service, with a scripted model."""

import asyncio
import importlib
import json
import shutil
import sys

import httpx
import pytest

from projects import CHECKOUT
from providers import loopback


@pytest.fixture
def service(project, monkeypatch):
    ignored = shutil.ignore_patterns("generated", "shop.db")
    shutil.copytree(
        CHECKOUT / "examples/service", project.folder, ignore=ignored, dirs_exist_ok=True
    )
    project.generate()
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.setenv("SHOP_DATABASE", f"sqlite+aiosqlite:///{project.folder}/shop.db")
    monkeypatch.setenv("SHOP_MODEL", "m")
    monkeypatch.setenv("OPENAI_API_KEY", "dummy")
    script = []
    with loopback.model("openai", script, stream=True) as (url, requests):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        yield *map(importlib.import_module, ("shop.app", "shop.seed")), script, requests
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]


def events(response):
    assert response.status_code == 200
    return [json.loads(line) for line in response.iter_lines()]


async def converse(client, script, requests, ada, bob):
    def post(path, token, *turns, **body):
        script[len(requests) :] = turns
        return client.post(path, json=body, headers={"Authorization": f"Bearer {token}"})

    def told():
        return [each["content"] for each in requests[-1]["messages"] if each["role"] == "tool"]

    async def chat(token, *calls):
        numbered = [(f"k{index}", *each) for index, each in enumerate(calls)]
        return events(await post("/chat", token, numbered, [], prompt="Hello"))

    async def ask_for_refund(token):
        asked = (await chat(token, ("refund", {"order_id": 1})))[-1]
        assert [(name, json.loads(given)) for name, given in asked["calls"]] == [
            ("refund", {"order_id": 1})
        ]
        return f"/approvals/{asked['approval']}"

    assert (await post("/chat", "nobody", prompt="")).status_code == 401
    seen = await chat(bob, *[("list_orders", {})] * 3)
    assert seen.count({"tool": "list_orders", "ok": True}) == 3
    assert "text" in seen[-1]
    assert told() == ['["2: kettle"]'] * 3

    await post(await ask_for_refund(ada), ada, [], approve=False)
    assert "denied" in told()[0]
    await post(await ask_for_refund(bob), bob, [], approve=True)
    assert told() == ["the customer has no order 1 to refund"]

    path = await ask_for_refund(ada)
    assert (await post(path, bob, approve=True)).status_code == 404
    both = await asyncio.gather(*(post(path, ada, [], approve=True) for _ in "ab"))
    first, second = sorted(both, key=lambda response: response.status_code)
    assert events(first)[:2] == [{"progress": "refunding teapot"}, {"tool": "refund", "ok": True}]
    assert (second.status_code, told()) == (404, ["refunded by card"])

    await chat(
        bob, ("refund", {"order_id": 2, "to": "voucher"}), ("list_orders", {"refunded": True})
    )
    assert told() == ["refunded by voucher", '["2: kettle"]']


def test_an_approval_is_resumed_once_and_by_its_own_user(service):
    server, seed, script, requests = service

    async def main():
        tokens = [await seed.add_customer(item) for item in ("teapot", "kettle")]
        transport = httpx.ASGITransport(server.app)
        try:
            async with httpx.AsyncClient(transport=transport, base_url="http://shop") as client:
                await converse(client, script, requests, *tokens)
        finally:
            await server.client.close()
            await server.engine.dispose()

    asyncio.run(main())
