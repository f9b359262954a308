"""The service in examples/service, with a scripted model."""

import asyncio
import importlib
import json
import shutil
import sys

import httpx
import pytest
from pydantic_ai.models.function import DeltaToolCall, FunctionModel

from projects import CHECKOUT


async def clerk(messages, info):
    """Make the calls that the prompt lists, and then repeat their results."""
    if len(messages) == 1:
        calls = json.loads(messages[0].parts[-1].content)
        yield {n: DeltaToolCall(name, json.dumps(given)) for n, (name, given) in enumerate(calls)}
    else:
        for part in messages[-1].parts:
            yield part.content


@pytest.fixture
def service(project, monkeypatch):
    ignored = shutil.ignore_patterns("generated", "shop.db")
    shutil.copytree(
        CHECKOUT / "examples/service", project.folder, ignore=ignored, dirs_exist_ok=True
    )
    project.generate()
    monkeypatch.syspath_prepend(project.folder)
    monkeypatch.setenv("SHOP_DATABASE", f"sqlite+aiosqlite:///{project.folder}/shop.db")
    monkeypatch.delenv("SHOP_MODEL", raising=False)
    yield importlib.import_module("shop.app"), importlib.import_module("shop.seed")
    for name in [name for name in sys.modules if name.partition(".")[0] == "shop"]:
        del sys.modules[name]


def events(response):
    assert response.status_code == 200
    return [json.loads(line) for line in response.iter_lines()]


async def converse(client, ada, bob):
    def post(path, token, **body):
        return client.post(path, json=body, headers={"Authorization": f"Bearer {token}"})

    async def chat(token, *calls):
        return events(await post("/chat", token, prompt=json.dumps(calls)))

    async def ask_for_refund(token):
        [asked] = await chat(token, ("refund", {"order_id": 1}))
        assert asked["calls"] == [{"tool": "refund", "arguments": {"order_id": 1}}]
        return f"/approvals/{asked['approval']}"

    listing = "list_orders", {}
    assert (await post("/chat", "nobody", prompt="")).status_code == 401
    assert await chat(bob, *[listing] * 3) == [{"text": '["2: kettle"]'}] * 3

    denied = events(await post(await ask_for_refund(ada), ada, approve=False))
    assert "denied" in denied[0]["text"]
    not_his = events(await post(await ask_for_refund(bob), bob, approve=True))
    assert not_his == [{"text": "the customer has no order 1"}]

    path = await ask_for_refund(ada)
    assert (await post(path, bob, approve=True)).status_code == 404
    assert await chat(ada, listing) == [{"text": '["1: teapot"]'}]
    both = await asyncio.gather(post(path, ada, approve=True), post(path, ada, approve=True))
    first, second = sorted(both, key=lambda response: response.status_code)
    assert events(first) == [{"progress": "refunding teapot"}, {"text": "refunded"}]
    assert second.status_code == 404
    assert await chat(ada, listing) == [{"text": '["1: teapot (refunded)"]'}]


def test_an_approval_is_resumed_once_and_by_its_own_user(service):
    server, seed = service

    async def main():
        tokens = [await seed.add_customer(item) for item in ("teapot", "kettle")]
        transport = httpx.ASGITransport(server.app)
        async with (
            server.lifespan(server.app),
            httpx.AsyncClient(transport=transport, base_url="http://shop") as client,
        ):
            await converse(client, *tokens)

    with server.agent.override(model=FunctionModel(stream_function=clerk)):
        asyncio.run(main())
