import asyncio

import pydantic_ai
import pytest
from pydantic_ai import (
    Agent,
    BinaryContent,
    DeferredToolResults,
    ImageUrl,
    ToolApproved,
    ToolDenied,
)
from pydantic_ai.models.test import TestModel

from integrations.drivers import pydantic_agent, pydantic_returns
from toolfreeze.integrations.pydantic_ai import adapt


def run(agent, *prompt, **options):
    return asyncio.run(agent.run(*prompt, **options))


def test_the_agent_is_given_the_frozen_definitions(tools):
    model = TestModel(call_tools=[])
    run(Agent(model, toolsets=[adapt(tools, bind=lambda ctx: {})]), "go")
    offered = {each.name: each for each in model.last_model_request_parameters.function_tools}
    frozen = {each["name"]: each for each in tools.schemas("openai-responses")}
    assert {name: each.parameters_json_schema for name, each in offered.items()} == {
        name: each["parameters"] for name, each in frozen.items()
    }
    assert (offered["price"].strict, offered["echo"].strict) == (True, None)
    if hasattr(pydantic_ai.tools, "ToolAnnotations"):
        assert offered["price"].annotations.read_only
    assert '{"config": "a"}' in offered["echo"].description


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        (True, [("ada", 5)]),
        (ToolApproved(override_args={"amount": 2}), [("ada", 2)]),
        (ToolApproved(override_args={"amount": "all"}), []),
        (ToolDenied("no"), []),
    ],
)
def test_a_call_waits_for_approval(tools, refunds, answer, expected):
    notes = []
    toolset = adapt(tools, bind=lambda ctx: {"user": ctx.deps, "notes": notes})
    agent = pydantic_agent(toolset, ("refund", {"amount": 5}), ("add_note", {"note": "a"}))
    first = run(agent, "go", deps="ada")
    assert ([call.tool_name for call in first.output.approvals], refunds) == (["refund"], [])
    answers = DeferredToolResults(approvals={"c0": answer})
    last = run(
        agent, message_history=first.all_messages(), deferred_tool_results=answers, deps="ada"
    )
    assert (last.output, refunds, notes) == ("done", expected, ["a"])


def test_bad_arguments_are_a_retry_and_a_failure_is_not(tools):
    agent = pydantic_agent(adapt(tools, errors="reply"), ("echo", {}), ("price", {"item": "gin"}))
    retried, failed = pydantic_returns(run(agent, "go"))
    # Older releases have a part of another kind for a retry.
    assert retried.part_kind == "retry-prompt" or retried.retry is not None
    assert (getattr(failed, "retry", None), failed.outcome) == (None, "failed")


def test_media_and_metadata(tools):
    agent = pydantic_agent(adapt(tools), ("ticket", {}), ("count_stock", {}))
    ticket, stock = pydantic_returns(run(agent, "go"))
    text, image, file = ticket.content
    assert (text, image.data, image.is_image) == ("here", b"png", True)
    assert file == BinaryContent(b"%PDF", media_type="application/pdf")
    assert file.identifier == "t.pdf"
    assert (stock.content, stock.metadata) == ("3 left", {"rows": 3})


def test_progress_is_streamed(tools):
    if not hasattr(pydantic_ai.messages, "CustomEvent"):
        with pytest.raises(ImportError, match=r"needs pydantic-ai-slim>=2\.38"):
            from toolfreeze.integrations.pydantic_ai import ProgressEvent
        return
    from toolfreeze.integrations.pydantic_ai import ProgressEvent

    async def main():
        agent = pydantic_agent(adapt(tools), ("restock", {}))
        async with agent.iter("go") as running:
            async for node in running:
                if Agent.is_call_tools_node(node):
                    async with node.stream(running.ctx) as events:
                        seen.extend([e async for e in events if isinstance(e, ProgressEvent)])

    seen = []
    asyncio.run(main())
    assert [(each.tool_call_id, each.progress, each.message) for each in seen] == [
        ("c0", 1, "ordered"),
        ("c0", None, "no tea"),
    ]


def test_the_context_is_supplied_and_control_flow_passes_through(freeze):
    tools, _ = freeze('''
        from pydantic_ai import CallDeferred, ModelRetry, RunContext

        def whoami(ctx: RunContext[str]) -> str:
            """Name the user."""
            return ctx.deps

        def again() -> str:
            """Ask for a retry."""
            raise ModelRetry("try tea")

        def later() -> str:
            """Leave the call to the app."""
            raise CallDeferred({"job": 7})
    ''')
    agent = pydantic_agent(adapt(tools), ("whoami", {}), ("again", {}), ("later", {}))
    result = run(agent, "go", deps="ada")
    assert [part.content for part in pydantic_returns(result)] == ["ada", "try tea"]
    assert result.output.metadata == {"c2": {"job": 7}}


def test_a_bind_that_returns_nothing_is_an_error(tools):
    with pytest.raises(TypeError, match="`bind` must return values"):
        run(pydantic_agent(adapt(tools, lambda ctx: None), ("leak", {})), "go")


@pytest.mark.parametrize(
    "value",
    [
        'ToolReturn({"a": 1}, content=[LINK])',
        "ToolReturn(None, content=[LINK])",
        '[{"a": 1}, LINK]',
        '("a", LINK)',
    ],
)
def test_its_own_link_is_kept_beside_other_values(freeze, value):
    tools, app = freeze(f'''
        from pydantic_ai import ImageUrl, ToolReturn

        LINK = ImageUrl("https://example.com/a.png")

        def photo():
            """Link to a photo."""
            return {value}
    ''')
    [photo] = pydantic_returns(run(pydantic_agent(adapt(tools), ("photo", {})), "go"))
    assert photo.files == [app.LINK]


def test_its_own_media_is_kept_and_undeclared_fields_are_not(freeze):
    tools, _ = freeze('''
        from pydantic import BaseModel
        from pydantic_ai import ImageUrl, ToolReturn

        class User(BaseModel):
            name: str

        class Account(User):
            password: str

        def photo():
            """Link to a photo."""
            return ["here", ImageUrl("https://example.com/a.png")]

        def report():
            """Link to a chart."""
            return ToolReturn(ImageUrl("https://example.com/b.png"), metadata={"rows": 3})

        def whoami() -> ToolReturn[User]:
            """Name the user."""
            return ToolReturn(Account(name="ada", password="hunter2"))
    ''')
    agent = pydantic_agent(adapt(tools), ("photo", {}), ("report", {}), ("whoami", {}))
    photo, report, user = pydantic_returns(run(agent, "go"))
    assert photo.content == ["here", ImageUrl("https://example.com/a.png")]
    assert (report.content.url, report.metadata) == ("https://example.com/b.png", {"rows": 3})
    assert user.content == '{"name":"ada"}'
