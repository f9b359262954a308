import asyncio

import pytest
from claude_agent_sdk import PermissionResultAllow, PermissionResultDeny

from integrations.drivers import claude_session
from toolfreeze.integrations.claude_agent_sdk import adapt


def call(server, *calls):
    async def main():
        async with claude_session(server) as cli:
            return [await cli.call(*each) for each in calls]

    return asyncio.run(main())


def test_claude_is_given_the_frozen_definitions_and_no_app_tool(tools):
    async def main():
        async with claude_session(adapt(tools, bind=lambda context: {})) as cli:
            return (await cli.mcp("tools/list"))["tools"], await cli.call("redraw", {})

    listed, redrawn = asyncio.run(main())
    assert {each["name"]: each["inputSchema"] for each in listed} == {
        each["name"]: each["inputSchema"]
        for each in tools.schemas("mcp")
        if each["name"] != "redraw"
    }
    assert redrawn["isError"]


@pytest.mark.parametrize(
    ("answer", "amounts", "told"),
    [
        (PermissionResultAllow(), [5], "refunded"),
        (PermissionResultAllow(updated_input={"amount": 2}), [2], "refunded"),
        (PermissionResultDeny(message="too much"), [], "too much"),
        (PermissionResultDeny(), [], "denied"),
    ],
)
def test_a_call_waits_for_permission(tools, refunds, answer, amounts, told):
    asked = []

    async def can_use_tool(name, arguments, context):
        asked.append((name, arguments, len(refunds)))
        return answer

    server = adapt(tools, lambda context: {"user": "ada"}, can_use_tool=can_use_tool)
    _, refund = call(server, ("price", {"item": "tea"}), ("refund", {"amount": 5}))
    assert asked == [("mcp__tools__refund", {"amount": 5}, 0)]
    assert told in refund["content"][0]["text"]
    assert refunds == [("ada", amount) for amount in amounts]


def test_input_that_is_edited_in_place_is_what_runs(tools, refunds):
    async def can_use_tool(name, arguments, context):
        arguments["amount"] = 2
        return PermissionResultAllow()

    call(adapt(tools.bind(user="ada"), can_use_tool=can_use_tool), ("refund", {"amount": 5}))
    assert refunds == [("ada", 2)]


def test_with_nobody_to_ask_the_call_is_refused(tools, refunds):
    [result] = call(adapt(tools.bind(user="ada")), ("refund", {"amount": 5}))
    assert (result["isError"], refunds) == (True, [])


def test_media_metadata_and_progress(tools):
    seen = []
    server = adapt(tools, on_progress=lambda context, update: seen.append(update.message))
    ticket, stock, _ = call(server, ("ticket", {}), ("count_stock", {}), ("restock", {}))
    assert [block["type"] for block in ticket["content"]] == ["text", "image", "resource"]
    assert (stock["content"][0]["text"], stock.get("_meta")) == ("3 left", None)
    assert seen == ["ordered", "no tea"]
