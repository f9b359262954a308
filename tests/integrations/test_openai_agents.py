import asyncio

import pytest
from agents import Runner, RunState, ToolInputGuardrailTripwireTriggered

from integrations.drivers import openai_agent, openai_outputs
from toolfreeze.integrations.openai_agents import adapt


def run(agent, given="go", **options):
    return asyncio.run(Runner.run(agent, given, **options))


def test_the_agent_is_given_the_frozen_definitions(tools):
    adapted = {each.name: each for each in adapt(tools, bind=lambda context: {})}
    assert {n: (t.params_json_schema, t.strict_json_schema) for n, t in adapted.items()} == {
        each["name"]: (each["parameters"], each["strict"])
        for each in tools.schemas("openai-responses")
    }
    assert adapted["price"].strict_json_schema
    assert adapted["echo"].allowed_callers == ["direct"]
    assert '{"config": "a"}' in adapted["echo"].description


@pytest.mark.parametrize("deferred", [False, True])
@pytest.mark.parametrize("answer", ["approve", "always", "reject"])
def test_a_call_waits_for_approval_in_a_stored_state(tools, refunds, answer, deferred):
    notes = []
    adapted = adapt(tools, bind=lambda ctx: {**ctx.context, "notes": notes})
    next(each for each in adapted if each.name == "refund").defer_loading = deferred
    agent = openai_agent(adapted, ("refund", {"amount": 5}), ("add_note", {"note": "a"}))
    first = run(agent, context={"user": "ada"})
    assert not refunds
    state = asyncio.run(RunState.from_json(agent, first.to_state().to_json()))
    [asked] = state.get_interruptions()
    if answer == "reject":
        state.reject(asked)
    else:
        state.approve(asked, always_approve=answer == "always")
    assert run(agent, state).final_output == "done"
    assert (refunds, notes) == ([] if answer == "reject" else [("ada", 5)], ["a"])


def test_a_call_that_skips_approval_is_refused(tools, refunds):
    [refund] = adapt(tools.select("refund").bind(user="ada"))
    refund.needs_approval = False
    [item] = openai_outputs(run(openai_agent([refund], ("refund", {"amount": 5}))))
    assert ("needs confirmation" in item.output, refunds) == (True, [])


def test_media_metadata_and_progress(tools):
    seen = []
    adapted = adapt(tools, on_progress=lambda ctx, each: seen.append((ctx.context, each.message)))
    agent = openai_agent(adapted, ("ticket", {}), ("count_stock", {}), ("restock", {}))
    ticket, stock, _ = openai_outputs(run(agent, context="ada"))
    assert ticket.raw_item["output"] == [
        {"type": "input_text", "text": "here"},
        {"type": "input_image", "image_url": "data:image/png;base64,cG5n"},
        {
            "type": "input_file",
            "file_data": "data:application/pdf;base64,JVBERg==",
            "filename": "t.pdf",
        },
    ]
    assert (stock.raw_item["output"], stock.custom_data) == ("3 left", {"rows": 3})
    assert seen == [("ada", "ordered"), ("ada", "no tea")]


def test_the_context_is_supplied_and_a_tripwire_passes_through(freeze):
    tools, _ = freeze('''
        from agents import RunContextWrapper, ToolInputGuardrailTripwireTriggered
        from agents.tool_context import ToolContext

        def whoami(run: RunContextWrapper[str], call: ToolContext) -> str:
            """Name the user."""
            return f"{run.context} {call.tool_call_id}"

        def trip() -> str:
            """Stop the run."""
            raise ToolInputGuardrailTripwireTriggered(None, None)
    ''')
    [item] = openai_outputs(run(openai_agent(adapt(tools), ("whoami", {})), context="ada"))
    assert item.output == "ada c0"
    with pytest.raises(ToolInputGuardrailTripwireTriggered):
        run(openai_agent(adapt(tools), ("trip", {})))


@pytest.mark.parametrize("shape", ["{}", "[{}]", "({},)"])
def test_its_own_outputs_are_kept(freeze, shape):
    tools, _ = freeze(f'''
        from agents import ToolOutputImage

        def photo():
            """Link to a photo."""
            return {shape.format('ToolOutputImage(file_id="file-1")')}
    ''')
    [item] = openai_outputs(run(openai_agent(adapt(tools), ("photo", {}))))
    assert item.raw_item["output"] == [{"type": "input_image", "file_id": "file-1"}]
