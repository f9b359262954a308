"""Turns that are paused, malformed or from another API, and turns that need correcting."""

import json
import re
import sys
from collections import UserDict
from types import MappingProxyType, SimpleNamespace

import pytest

from projects import CHECKOUT
from providers import loopback, turns
from toolfreeze import BaseToolError
from toolfreeze.runtime.providers import bedrock

SOURCE = '''
RAN = []

def echo(text: str = "default") -> str:
    """Repeat the text."""
    RAN.append(text)
    return text
'''
CALLS = [("k1", "echo", {"text": "one"}), ("k2", "echo", {"text": "two"})]
STEP = {"type": "function_call", "id": "s1", "name": "echo", "arguments": {}}


@pytest.fixture
def app(freeze):
    tools, module = freeze(SOURCE)
    module.run, module.resume = tools.run, tools.resume
    return module


def test_anthropic_calls_run_where_the_sdks_runner_runs_them(app):
    from anthropic.lib.tools._beta_runner import _STOP_REASON_STEPS

    outcomes = {"run_tools": [True], "resume": [], "stop": [False]}
    for reason, step in {**_STOP_REASON_STEPS, "not_invented_yet": "stop"}.items():
        results = app.run(turns.anthropic(CALLS[:1], reason))
        assert [result.ok for result in results] == outcomes[step], reason
    assert app.RAN == ["one"]


def test_the_documented_loop_survives_a_paused_turn(freeze, monkeypatch):
    tools, module = freeze(SOURCE, providers=["anthropic"])
    page = (CHECKOUT / "docs/providers.md").read_text(encoding="utf-8")
    monkeypatch.setitem(sys.modules, "generated", SimpleNamespace(tools=tools))
    monkeypatch.setitem(turns.WHOLE, "anthropic", lambda turn: turns.anthropic(*turn))
    script = [([], "pause_turn"), (CALLS[:1], None), ([], None)]
    with loopback.model("anthropic", script, stream=False) as (url, requests):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
        exec(re.search(r"```python\n(.*?)```", page, re.DOTALL)[1], {})
    assert [each["messages"][-1]["role"] for each in requests] == ["user", "assistant", "user"]
    assert module.RAN == ["one"]


def test_a_paused_turn_goes_back_without_the_calls_that_nothing_will_answer(app):
    results = app.resume(app.run(turns.anthropic(CALLS, "pause_turn")).to_json())
    assert (results.final, app.RAN) == (False, [])
    assert results.messages(with_turn=True) == app.run(turns.anthropic([])).messages(with_turn=True)


def test_an_error_beside_the_choices_stops_their_calls(app):
    results = app.run({**turns.openai(CALLS), "error": {"message": "busy"}})
    assert (["busy" in each.text for each in results], app.RAN) == ([True] * len(CALLS), [])


def test_calls_before_the_last_fallback_block_get_no_result(app):
    response = turns.anthropic([("k0", "echo", {}), *CALLS])
    response["content"].insert(-2, {"type": "fallback"})
    response["content"].insert(-1, {"type": "fallback"})
    for form in (response, response["content"]):
        assert [result.call_id for result in app.run(form)] == ["k2"]
    assert set(app.RAN) == {"two"}


def test_a_namespace_of_the_tools_own_name_is_ours(app):
    response = turns.responses(CALLS[:1])
    response["output"][-1]["namespace"] = "echo"
    assert [result.value for result in app.run(response)] == ["one"]


@pytest.mark.parametrize(
    ("response", "words"),
    [
        (turns.gemini([], "MALFORMED_FUNCTION_CALL"), "MALFORMED_FUNCTION_CALL"),
        ({"candidates": [{"finishReason": "UNEXPECTED_TOOL_CALL"}]}, "UNEXPECTED_TOOL_CALL"),
        (turns.bedrock([], "malformed_tool_use"), "malformed_tool_use"),
        (turns.openai([], "function_call_filter: MALFORMED_FUNCTION_CALL"), "MALFORMED"),
        ({**turns.responses([]), "status": "queued", "output": []}, "still queued"),
        ({**turns.responses([]), "status": "in_progress"}, "still in_progress"),
        ({**turns.responses([]), "status": "cancelled"}, "cancelled"),
        ({**turns.responses([]), "status": "failed", "error": {"message": "busy"}}, "busy"),
        ({"choices": [], "error": {"message": "busy"}}, "busy"),
        ({"type": "error", "error": {"message": "busy"}}, "busy"),
        (turns.openai([], "error"), "failed"),
        (turns.openai([], "cancelled"), "cancelled"),
        ({**turns.openai([]), "error": {"message": "busy"}}, "busy"),
        (turns.anthropic([], "server_timeout"), "server_timeout"),
        (turns.anthropic([], "tool_use"), "tried to call"),
        (turns.bedrock([], "tool_use"), "tried to call"),
        ({"choices": [{"finish_reason": "tool_calls", "message": {}}]}, "tried to call"),
        ({"promptFeedback": {"blockReason": "SAFETY"}}, "SAFETY"),
        (turns.anthropic_stream(CALLS)[0]["message"], "no stop_reason"),
        (turns.openai_stream(CALLS)[1]["choices"][0]["delta"], "part of a stream"),
        (turns.openai_stream(CALLS)[1]["choices"][0]["delta"]["tool_calls"], "part of a stream"),
        (turns.gemini_stream(CALLS)[0], "part of a stream"),
        (turns.ollama_stream(CALLS)[0], "part of a stream"),
        ({"choices": [turns.openai(x)["choices"][0] for x in ([], CALLS)]}, "later one"),
        ({"candidates": [turns.gemini(x)["candidates"][0] for x in ([], CALLS)]}, "later one"),
        ({"toolCall": {"functionCalls": [{"name": "echo", "args": {}}]}}, "Live API"),
        ({"serverContent": {"turnComplete": True}}, "Live API"),
        ({"status": "requires_action", "role": "assistant", "steps": [STEP]}, "Interactions API"),
        ([{"type": "thought"}, STEP], "Interactions API"),
        (STEP, "Interactions API"),
    ],
)
def test_what_cannot_be_answered_is_refused_by_name(app, response, words):
    with pytest.raises(BaseToolError, match=words):
        app.run(response)
    assert app.RAN == []


def test_the_gemini_sdks_live_and_interactions_objects(app):
    from google.genai import interactions, types

    call = types.FunctionCall(id="l1", name="echo", args={"text": "one"})
    live = types.LiveServerMessage(tool_call=types.LiveServerToolCall(function_calls=[call]))
    for form in (live, live.tool_call, [live], live.model_dump()):
        with pytest.raises(BaseToolError, match="Live API"):
            app.run(form)
    interaction = interactions.Interaction(status="requires_action", steps=[STEP])
    for form in (interaction, interaction.steps, interaction.steps[0], interaction.model_dump()):
        with pytest.raises(BaseToolError, match="Interactions API"):
            app.run(form)
    [reply] = app.run(live.tool_call.function_calls).messages()
    answer = types.FunctionResponse.model_validate(reply["parts"][0]["functionResponse"])
    assert (answer.id, answer.response) == ("l1", {"output": "one"})


@pytest.mark.parametrize(
    ("model", "has_status"),
    [
        (None, True),
        ("us.anthropic.claude-sonnet-4-6", True),
        ("amazon.nova-pro-v1:0", True),
        ("us.writer.palmyra-x5-v1:0", False),
    ],
)
def test_bedrock_gets_a_status_only_for_models_that_take_one(app, model, has_status):
    [reply] = app.run(turns.bedrock([("k1", "missing", {})])).messages(model=model)
    result = reply["content"][0]["toolResult"]
    assert ("status" in result) is has_status
    assert result["content"][0]["text"].startswith("ERROR")


@pytest.mark.parametrize("provider", turns.WHOLE)
def test_duplicate_ids_are_made_distinct_in_the_turn_and_the_reply(app, provider):
    response = turns.WHOLE[provider]([("same", *call[1:]) for call in CALLS])
    as_text = app.run(json.dumps(response))
    assert [result.call_id for result in as_text] == ["same", "same"]
    first, second = results = app.run(response)
    assert (first.call_id, first.value, second.value) == ("same", "one", "two")
    assert re.fullmatch("[A-Za-z0-9]{9}", second.call_id)
    assert app.run(response).messages() == results.messages()


def test_a_read_only_turn_keeps_its_duplicate_ids(app):
    message = turns.openai([CALLS[0], CALLS[0]])["choices"][0]["message"]
    results = app.run([MappingProxyType(call) for call in message["tool_calls"]])
    assert [result.call_id for result in results] == ["k1", "k1"]


@pytest.mark.parametrize("provider", ["openai", "openai-responses", "anthropic", "bedrock"])
def test_made_up_ids_differ_from_turn_to_turn(app, provider):
    responses = [turns.WHOLE[provider]([("", "echo", {})]) for _ in range(20)]
    ids = [app.run(response)[0].call_id for response in responses]
    assert len(set(ids)) == 20
    for id, response in zip(ids, responses, strict=True):
        assert re.fullmatch("[A-Za-z0-9]{9}", id) and id in json.dumps(response)


def turn_with(form, arguments):
    """A response in one of the forms whose arguments are text, and the object that holds them."""
    from openai.types.chat import ChatCompletionMessage

    function = {"name": "echo", "arguments": arguments}
    message = {"role": "assistant", "tool_calls": [{"id": "k1", "function": function}]}
    if form == "responses":
        item = {"type": "function_call", "call_id": "k1", **function}
        return [item], item
    if form == "legacy":
        return {"role": "assistant", "function_call": function}, function
    if form == "sdk":
        message = ChatCompletionMessage.construct(**message)
        return message, vars(message.tool_calls[0].function)
    return message, function


@pytest.mark.parametrize("form", ["chat", "sdk", "legacy", "responses"])
def test_a_turn_is_left_with_arguments_that_can_be_replayed(app, form):
    for sent, replayed, ok in [
        ('{ "text":"one" }', {"text": "one"}, True),
        ('```json\n{"text": "one"}\n```', {"text": "one"}, True),
        (json.dumps('{"text": "one"}'), {"text": "one"}, True),
        ("", {}, True),
        (None, {}, True),
        ('{"text": "the "blue" one"}', {"INVALID_JSON": '{"text": "the "blue" one"}'}, False),
        ("[1]", {"INVALID_JSON": "[1]"}, False),
        ('{"text": "\ud800"}', {"INVALID_JSON": '{"text": "\ufffd"}'}, False),
    ]:
        response, holder = turn_with(form, sent)
        for _ in range(2):
            assert app.run(response)[0].ok is ok, sent
            assert json.loads(holder["arguments"].encode()) == replayed


@pytest.mark.parametrize("reason", ["length", None])
def test_a_corrected_turn_that_was_cut_off_still_does_not_run(app, reason):
    response = turns.openai(CALLS)
    response["choices"][0]["finish_reason"] = reason
    function = response["choices"][0]["message"]["tool_calls"][1]["function"]
    function["arguments"] = '{"te'
    for _ in range(2):
        assert [result.ok for result in app.run(response)] == [False, False]
        assert json.loads(function["arguments"]) == {"INVALID_JSON": '{"te'}


@pytest.mark.parametrize(("kind", "distinct"), [(UserDict, 2), (MappingProxyType, 1)])
def test_a_replys_ids_match_a_turn_made_of_other_mappings(app, kind, distinct):
    function = {"name": "echo", "arguments": "{}"}
    calls = [kind({"id": "a", "type": "function", "function": function}) for _ in range(2)]
    ids = [each["tool_call_id"] for each in app.run(calls).messages()]
    assert ids == [call["id"] for call in calls] and len(set(ids)) == distinct


def test_a_chunk_with_a_call_does_not_run_alone(app):
    start = turns.bedrock_stream(CALLS)[5]["contentBlockStart"]["start"]
    for chunk in (turns.gemini_stream(CALLS)[1], turns.ollama_stream(CALLS)[1], start):
        assert [result.ok for result in app.run(chunk)] == [False]
    assert app.RAN == []


@pytest.mark.parametrize("as_text", [False, True])
@pytest.mark.parametrize("provider", turns.WHOLE)
def test_the_turn_that_goes_back_is_corrected(app, provider, as_text):
    calls = [("same", "", {}), ("same", "look up", {}), ("k3", "echo", "broken")]
    response = turns.WHOLE[provider](calls)
    results = app.run(json.dumps(response) if as_text else response)
    messages = results.messages(with_turn=True)
    assert messages == app.resume(results.to_json()).messages(with_turn=True)
    turn = messages[: -len(results.messages())]
    again = app.run(turn if provider == "openai-responses" else turn[0])
    assert [result.name for result in again] == ["INVALID_NAME", "INVALID_NAME", "echo"]
    assert "INVALID_JSON" in again[2].call.arguments
    ids, reply = [result.call_id for result in again], json.dumps(messages[len(turn) :])
    assert len(set(ids)) == 3 and all(f'"{id}"' in reply for id in ids)
    assert '"look up"' not in reply and "'look up'" in reply
    assert app.RAN == []


def test_the_turn_holds_nothing_that_a_server_refuses(app):
    def turn(response):
        results = app.run(response)
        return results.messages(with_turn=True)[: -len(results.messages()) or None]

    response = turns.anthropic([("k0", "echo", {}), ("k1", "echo", {"parsed": None})])
    thinking, text, _, last = response["content"]
    response["content"][3:3] = [{"type": "fallback"}, {"type": "text", "text": "\n"}]
    assert turn(response)[0]["content"] == [thinking, text, {"type": "fallback"}, last]
    assert turn({"content": [thinking], "stop_reason": "max_tokens"}) == []
    response = turns.responses([], "max_output_tokens")
    assert turn({**response, "output": response["output"][:1]}) == []
    response["output"][0]["status"] = None
    assert turn(response) == turns.responses([])["output"]
    dumped = {"role": "assistant", "content": "Hi.", "tool_calls": [], "annotations": []}
    assert turn({**dumped, "parsed": 1, "audio": None}) == [{"role": "assistant", "content": "Hi."}]
    assert turn({**dumped, "content": None}) == []
    assert turn({"candidates": [{"finishReason": "STOP"}]}) == []


@pytest.mark.parametrize(("redacted", "sent"), [(b"RW5j", "RW5j"), (b"\xff", b"\xff")])
def test_bedrock_gets_its_redacted_reasoning_back(app, redacted, sent):
    response = turns.bedrock(CALLS)
    response["output"]["message"]["content"][0] = {
        "reasoningContent": {"redactedContent": redacted}
    }
    turn, _ = app.resume(app.run(response).to_json()).messages(with_turn=True)
    assert turn["content"][0] == {"reasoningContent": {"redactedContent": sent}}
    turn["content"][-1]["toolUse"]["input"] = {"bytes": "RW5j"}
    assert bedrock.loads(bedrock.dumps([turn])) == [turn]


def test_an_anthropic_stream_may_start_with_its_calls(app):
    events = [
        {"type": "message_start", "message": turns.anthropic(CALLS)},
        {"type": "message_stop"},
    ]
    assert [result.value for result in app.run(events)] == ["one", "two"]


def test_results_from_before_format_3_say_that_they_have_no_turn(app):
    results = app.resume(json.dumps({"format": 2, "provider": "openai", "results": []}))
    with pytest.raises(BaseToolError, match="format 3"):
        results.messages(with_turn=True)


@pytest.mark.parametrize(("model", "inside"), [("gemini-2.5-flash", False), ("gemini-3-pro", True)])
def test_gemini_gets_media_where_its_model_takes_it(freeze, model, inside):
    source = "from toolfreeze import Image\ndef draw(): 'Draw.'; return Image(b'x', 'image/png')"
    tools, _ = freeze(source)
    results = tools.run({**turns.gemini([("k1", "draw", {})]), "modelVersion": model})
    reply, *after = tools.resume(results.to_json()).messages()
    [answer] = reply["parts"]
    assert bool(after) is not inside
    parts = answer["functionResponse"].get("parts") if inside else after[0]["parts"][1:]
    assert parts == [{"inlineData": {"mimeType": "image/png", "data": "eA=="}}]
    assert ("parts" in answer["functionResponse"]) is inside


def test_a_name_with_a_leaked_token_points_to_the_tool(app):
    [result] = app.run(turns.openai([("k1", "echo<|channel|>commentary", {})]))
    assert result.text.endswith("did you mean 'echo'?")


@pytest.mark.parametrize("mask_errors", [None, False])
def test_an_exception_group_tells_its_causes(freeze, mask_errors):
    tools, _ = freeze(f"""
from toolfreeze import tool

@tool({"" if mask_errors is None else "mask_errors=False"})
def track() -> None:
    'Track.'
    try:
        raise LookupError("no order 7")
    except LookupError as problem:
        raise ExceptionGroup("outer", [ExceptionGroup("inner", [problem])]) from None
""")
    assert "LookupError: no order 7" in tools.answer("track").text


def test_a_stored_turn_of_format_3_still_opens(app):
    stored = (CHECKOUT / "tests/results/stored-3-turn.json").read_text(encoding="utf-8")
    turn, reply = app.resume(stored).messages(with_turn=True)
    assert turn["content"] == turns.anthropic(CALLS)["content"]
    assert [each["content"] for each in reply["content"]] == ["one", "two"]
