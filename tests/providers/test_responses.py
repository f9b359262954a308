"""What `run` takes, what it leaves alone, and how it answers."""

import copy
import json
import pickle
import random
from types import MappingProxyType, SimpleNamespace

import pytest

from providers import turns
from toolfreeze import BaseToolError, Image
from toolfreeze.runtime import providers
from toolfreeze.runtime.providers import detect
from toolfreeze.runtime.results import collect, from_error, from_json

SOURCE = '''
from toolfreeze import Image

RAN = []

def echo(text: str = "default") -> str:
    """Repeat the text."""
    RAN.append(text)
    return text

def draw(media_type: str) -> Image:
    """Draw."""
    return Image(b"picture", media_type)
'''
CALLS = [("k1", "echo", {"text": "one"}), ("k2", "echo", {"text": "two"})]
# The way from a response down to its list of calls. `run` takes every stop on it that has a name.
ROUTES = {
    "openai": ["choices", 0, "message", "tool_calls"],
    "openai-responses": ["output"],
    "anthropic": ["content"],
    "gemini": ["candidates", 0, "content", "parts"],
    "bedrock": ["output", "message", "content"],
    "ollama": ["message", "tool_calls"],
}
every_provider = pytest.mark.parametrize("provider", turns.WHOLE)


@pytest.fixture
def app(freeze):
    tools, module = freeze(SOURCE)
    return SimpleNamespace(run=tools.run, ran=module.RAN)


def as_sdk(provider, response):
    if provider == "openai":
        from openai.types.chat import ChatCompletion as Model
    elif provider == "openai-responses":
        from openai.types.responses import Response as Model
    elif provider == "anthropic":
        from anthropic.types import Message as Model
    elif provider == "gemini":
        from google.genai.types import GenerateContentResponse as Model
    elif provider == "ollama":
        from ollama import ChatResponse as Model
    else:
        return response
    return Model.model_validate_json(json.dumps(response))


def pieces(provider, response):
    """The response, then each smaller part of it that holds all of its calls."""
    yield response
    for step in ROUTES[provider]:
        response = response[step] if isinstance(response, dict | list) else getattr(response, step)
        if response is not None and step not in ("choices", "candidates"):
            yield response


def items_of(provider, response):
    return list(pieces(provider, response))[-1]


def forms(provider, response):
    """The response as a dict, as text, as the SDK's object and as that object's dump."""
    for piece in pieces(provider, response):
        yield from (piece, json.dumps(piece), json.dumps(piece).encode())
    sdk = as_sdk(provider, response)
    yield from pieces(provider, sdk)
    if sdk is not response:
        yield from pieces(provider, sdk.model_dump())
        yield sdk.model_dump_json()


@every_provider
def test_every_form_of_a_response_runs_each_call_once(app, provider):
    response = turns.WHOLE[provider](CALLS)
    untouched = copy.deepcopy(response)
    expected = app.run(response).messages()
    for form in [MappingProxyType(response), *forms(provider, response)]:
        app.ran.clear()
        results = app.run(form)
        assert [result.value for result in results] == ["one", "two"], form
        assert sorted(app.ran) == ["one", "two"]
        # Ollama's client drops the ids.
        assert [{**each, "tool_call_id": 0} for each in results.messages()] == [
            {**each, "tool_call_id": 0} for each in expected
        ]
        assert provider == "ollama" or [result.call_id for result in results] == ["k1", "k2"]
    assert response == untouched


@every_provider
def test_one_call_alone(app, provider):
    response = turns.WHOLE[provider](CALLS[:1])
    for whole in (response, as_sdk(provider, response)):
        assert app.run(items_of(provider, whole)[-1]).messages() == app.run(whole).messages()


def test_the_calls_that_the_gemini_sdk_picks_out(app):
    response = as_sdk("gemini", turns.gemini(CALLS))
    assert app.run(response.function_calls).messages() == app.run(response).messages()


def test_the_last_event_of_a_responses_stream(app):
    assert [each.value for each in app.run(turns.responses_stream(CALLS)[-1])] == ["one", "two"]


@every_provider
def test_a_plain_answer_gives_no_results(app, provider):
    response = turns.WHOLE[provider]([])
    if provider in ("openai", "ollama"):
        message = response["message"] if provider == "ollama" else response["choices"][0]["message"]
        message["tool_calls"] = None
    for form in forms(provider, response):
        results = app.run(form)
        assert (len(results), results.messages()) == (0, []), form


@pytest.mark.parametrize(
    "response",
    [
        [],
        [{"type": "text", "text": "Hello."}],
    ],
)
def test_an_empty_answer_gives_no_results(app, response):
    assert app.run(response).messages() == []


@pytest.mark.parametrize(
    ("provider", "stop"),
    [
        ("openai", "length"),
        ("openai", "content_filter"),
        ("openai-responses", "max_output_tokens"),
        ("anthropic", "max_tokens"),
        ("anthropic", "refusal"),
        ("anthropic", "end_turn"),
        ("anthropic", "stop_sequence"),
        ("anthropic", "schema_enforcement_failed"),
        ("gemini", "MAX_TOKENS"),
        ("gemini", "CONTINUATION"),
        ("gemini", "SAFETY"),
        ("bedrock", "max_tokens"),
        ("bedrock", "guardrail_intervened"),
        ("ollama", "length"),
    ],
)
@pytest.mark.parametrize("count", [1, 2])
def test_a_cut_off_response_is_answered_but_not_run(app, provider, stop, count):
    response = turns.WHOLE[provider](CALLS[:count], stop)
    for form in (response, as_sdk(provider, response)):
        results = app.run(form)
        assert [result.ok for result in results] == [False] * count
        assert json.dumps(results.messages()).count(f"cut off ({stop})") == count
    assert app.ran == []


def test_unfinished_parts_cut_off_a_response(app):
    output = turns.responses(CALLS)["output"]
    output[-1]["status"] = "incomplete"
    parts = items_of("gemini", turns.gemini(CALLS))
    parts[-1]["functionCall"]["willContinue"] = True
    chat = turns.openai(CALLS)
    chat["choices"][0]["finish_reason"] = None
    items_of("openai", chat)[-1]["function"]["arguments"] = ""
    bedrock = {**turns.bedrock(CALLS), "stopReason": None}
    for response in (output, parts, chat, bedrock, {**turns.ollama(CALLS), "done": False}):
        assert [result.ok for result in app.run(response)] == [False, False]
    assert app.ran == []


@pytest.mark.parametrize(
    ("provider", "foreign"),
    [
        ("openai", {"id": "x", "type": "custom", "custom": {"name": "echo", "input": "hi"}}),
        ("openai-responses", {"type": "mcp_call", "id": "x", "name": "echo", "arguments": "{}"}),
        ("openai-responses", {"type": "custom_tool_call", "call_id": "x", "name": "echo"}),
        ("openai-responses", {"type": "not_invented_yet"}),
        (
            "openai-responses",
            {"type": "function_call", "call_id": "x", "name": "echo", "namespace": "crm"},
        ),
        ("anthropic", {"type": "server_tool_use", "id": "x", "name": "echo", "input": {}}),
        ("anthropic", {"type": "mcp_tool_use", "id": "x", "name": "echo", "input": {}}),
        ("anthropic", {"type": "tool_use", "id": "x", "name": "echo", "toolset_name": "browser"}),
        ("gemini", {"toolCall": {"id": "x", "toolType": "GOOGLE_SEARCH_WEB", "args": {}}}),
        ("gemini", {"executableCode": {"code": "echo()"}}),
        ("bedrock", {"toolUse": {"toolUseId": "x", "name": "echo", "type": "server_tool_use"}}),
    ],
)
def test_calls_that_are_not_ours_are_left_alone(app, provider, foreign):
    response = turns.WHOLE[provider](CALLS[:1])
    items_of(provider, response).insert(0, foreign)
    for piece in pieces(provider, response):
        assert [result.call_id for result in app.run(piece)] == ["k1"]
    assert set(app.ran) == {"one"}


def test_only_the_first_choice_runs(app):
    response = turns.openai(CALLS[:1])
    response["choices"] += turns.openai(CALLS[1:])["choices"]
    assert [result.value for result in app.run(response)] == ["one"]
    assert [result.value for result in app.run(response["choices"][1])] == ["two"]


@pytest.mark.parametrize(
    "value",
    [
        None,
        42,
        "Hello.",
        b"\xff",
        '"text"',
        "[" * 100_000,
        {},
        object(),
        [1],
        {"text": "Hello.", "score": 1},
        {"error": {"message": "overloaded"}},
        {"message": "throttled"},
        {"name": "echo", "parameters": {}},
        {"role": "user", "content": "Hello."},
        {"choices": "none"},
        {"choices": [{"message": {"tool_calls": ["echo"]}}]},
        {"type": "function", "function": {"name": "echo", "parameters": {}}},
        {"content": "", "tool_calls": [{"name": "echo", "args": {}, "type": "tool_call"}]},
        {"role": "assistant", "content": [{"type": "tool-call", "toolName": "echo"}]},
        {"role": "assistant", "toolCalls": [{"name": "echo"}]},
        turns.openai_stream(CALLS)[1],
        turns.anthropic_stream(CALLS)[0],
        turns.bedrock_stream(CALLS)[2],
        [turns.openai(CALLS)],
        [turns.anthropic(CALLS)],
        [turns.openai(CALLS)["choices"][0]["message"]],
        [items_of("openai", turns.openai(CALLS))[0], turns.anthropic(CALLS)["content"][-1]],
        [*turns.responses(CALLS)["output"], {"type": "function_call_output", "call_id": "k1"}],
    ],
    ids=lambda value: type(value).__name__,
)
def test_an_unknown_shape_raises(app, value):
    with pytest.raises(BaseToolError) as caught:
        app.run(value)
    assert isinstance(caught.value, ValueError)
    assert app.ran == []


def chat(*calls, reason="stop", **more):
    message = {"role": "assistant", "tool_calls": list(calls), **more}
    return {"choices": [{"finish_reason": reason, "message": message}]}


@pytest.mark.parametrize("reason", ["tool_calls", "stop", "eos"])
@pytest.mark.parametrize(
    ("arguments", "answer"),
    [
        ({"text": "one"}, "one"),
        (json.dumps('{"text": "one"}'), "one"),
        ("", "default"),
        (None, "default"),
        ("null", "default"),
        ("{'text': 'one'}", "ERROR: ToolValidationError"),
    ],
)
def test_the_arguments_of_compatible_servers(app, reason, arguments, answer):
    call = {"id": "k1", "type": "function", "function": {"name": "echo", "arguments": arguments}}
    for response in (chat(call, reason=reason), [call], [{"id": "k1", **call, "type": None}]):
        [message] = app.run(response).messages()
        assert message.pop("content").startswith(answer)
        assert message == {"role": "tool", "tool_call_id": "k1"}


def test_a_server_that_gives_no_finish_reason(app):
    response = chat(*items_of("openai", turns.openai(CALLS)), reason=None)
    assert [result.value for result in app.run(response)] == ["one", "two"]


@pytest.mark.parametrize("sdk", [False, True])
def test_a_missing_id_is_made_up_for_the_turn_and_the_reply(app, sdk):
    from openai.types.chat import ChatCompletion

    function = {"name": "echo", "arguments": "{}"}
    response = chat({"function": function}, {"id": "", "function": function}, reason="tool_calls")
    if sdk:
        response = ChatCompletion.construct(**response)
    ids = [message["tool_call_id"] for message in app.run(response).messages()]
    replayed = items_of("openai", response.to_dict() if sdk else response)
    assert ids == [call["id"] for call in replayed]
    assert all(ids) and len(set(ids)) == 2


def test_legacy_function_call(app):
    function = {"name": "echo", "arguments": '{"text": "one"}'}
    message = {"role": "assistant", "content": None, "function_call": function}
    choice = {"index": 0, "finish_reason": "function_call", "message": message}
    response = {**turns.openai([]), "choices": [choice]}
    sdk = as_sdk("openai", response)
    for form in (response, sdk, message, function, sdk.choices[0].message.function_call):
        assert app.run(form).messages() == [{"role": "function", "name": "echo", "content": "one"}]


def test_a_call_sent_in_both_forms_runs_once(app):
    [call] = items_of("openai", turns.openai(CALLS[:1]))
    assert len(app.run(chat(call, function_call=call["function"]))) == 1
    assert app.ran == ["one"]


def test_what_a_reply_echoes(app):
    caller = {"type": "program", "caller_id": "p1"}
    response = turns.responses(CALLS[:1])
    response["output"][-1]["caller"] = caller
    assert app.run(as_sdk("openai-responses", response)).messages()[0]["caller"] == caller
    [reply] = app.run([{"functionCall": {"name": "echo"}}]).messages()
    assert reply["parts"] == [
        {"functionResponse": {"name": "echo", "response": {"output": "default"}}}
    ]


def test_bedrock_gets_no_blank_text(app):
    [reply] = app.run(turns.bedrock([("k1", "echo", {"text": ""})])).messages()
    assert reply["content"][0]["toolResult"]["content"][0]["text"].strip()


@every_provider
def test_a_call_with_no_name_fails_alone(app, provider):
    results = app.run(turns.WHOLE[provider]([("k0", ["echo"], {}), CALLS[0]]))
    assert [(result.call_id, result.ok) for result in results] == [("k0", False), ("k1", True)]


@every_provider
def test_an_image_that_would_be_refused_becomes_a_note(app, provider):
    response = turns.WHOLE[provider]([("k1", "draw", {"media_type": "image/svg+xml"})])
    reply = json.dumps(app.run(response).messages())
    assert "does not take image/svg+xml" in reply
    assert Image(b"picture", "image/png").base64() not in reply


def test_an_image_of_the_installed_package_is_known_to_a_standalone_one(freeze):
    tools, _ = freeze(SOURCE, standalone=True)
    [reply] = tools.run(turns.anthropic([("k1", "draw", {"media_type": "image/gif"})])).messages()
    assert reply["content"][0]["content"][-1]["source"]["data"] == "cGljdHVyZQ=="


def test_image():
    image = Image(bytearray(b"picture"), "IMAGE/PNG")
    assert pickle.loads(pickle.dumps(image)) == image == Image(b"picture", "image/png")
    with pytest.raises(TypeError, match="bytes"):
        Image("chart.png", "image/png")
    with pytest.raises(ValueError, match="media type"):
        Image(b"picture", "png")


@every_provider
def test_a_call_survives_json(provider):
    response = turns.WHOLE[provider](CALLS[:1])
    if provider == "openai-responses":
        response["output"][-1] |= {"caller": {"type": "direct"}, "status": "incomplete"}
    [call] = detect.read(as_sdk(provider, response)).calls
    pending = from_error(call, BaseToolError("wait"), pending=True)
    [restored] = from_json(collect(providers.ModelTurn([call]), [pending]).to_json())
    for name in ("id", "name", "arguments", "refusal", "caller", "turn_name"):
        assert getattr(restored.call, name) == getattr(call, name)


def mangle(value, rng):
    """Replaces or removes one thing, at any depth."""
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    if isinstance(value[key], dict | list) and value[key] and rng.random() < 0.85:
        mangle(value[key], rng)
    elif rng.random() < 0.3:
        del value[key]
    else:
        value[key] = rng.choice([None, 0, 1.5, True, "", "x", [], [[]], {}, {"type": []}])


@every_provider
def test_a_mangled_response_is_answered_or_refused_whole(app, provider):
    rng = random.Random(provider)
    outcomes = set()
    for _ in range(600):
        piece = rng.choice(list(pieces(provider, turns.WHOLE[provider](copy.deepcopy(CALLS)))))
        for _ in range(rng.randint(1, 3)):
            if piece:
                mangle(piece, rng)
        app.ran.clear()
        try:
            results = app.run(piece, parallel=False)
        except providers.UnknownResponseError:
            assert app.ran == []
            outcomes.add("refused")
        else:
            assert app.ran == [result.value for result in results if result.ok]
            assert len(results) <= 2
            json.dumps(results.messages(with_turn=bool(results)))
            outcomes.add(len(results))
    assert outcomes >= {"refused", 1, 2}
