"""The chunks of a stream are answered as the whole response would be, or not at all."""

import copy
import json
import random

import pytest

from providers import turns
from providers.test_responses import CALLS, SOURCE, as_sdk, every_provider, mangle
from toolfreeze.runtime.providers import UnknownResponseError


@pytest.fixture
def app(freeze):
    tools, module = freeze(SOURCE)
    module.run = tools.run
    return module


@every_provider
@pytest.mark.parametrize("calls", [CALLS, [("k1", "echo", {})], []])
def test_a_stream_gives_what_the_whole_response_gives(app, provider, calls):
    expected = app.run(turns.WHOLE[provider](calls)).messages(with_turn=True)
    chunks = turns.STREAM[provider](calls)
    for form in (chunks, iter(chunks), json.dumps(chunks)):
        results = app.run(form)
        assert results.messages(with_turn=True) == expected
        assert results.final is (not calls)
    assert chunks == turns.STREAM[provider](calls)


@every_provider
@pytest.mark.parametrize("calls", [CALLS, []])
def test_a_stream_that_broke_anywhere_runs_nothing(app, provider, calls):
    chunks = turns.STREAM[provider](calls)
    for count in range(1, len(chunks)):
        with pytest.raises(UnknownResponseError, match="broke off"):
            app.run(chunks[:count])
    error = {"throttlingException" if provider == "bedrock" else "error": {"message": "busy"}}
    with pytest.raises(UnknownResponseError, match="busy"):
        app.run([*chunks[:-1], error, chunks[-1]])
    assert app.RAN == []


@pytest.mark.parametrize(
    ("provider", "finished", "cut"),
    [
        ("openai", '"finish_reason": "tool_calls"', '"finish_reason": "length"'),
        ("openai-responses", '"completed", "incomplete_d', '"incomplete", "incomplete_d'),
        ("anthropic", '"stop_reason": "tool_use"', '"stop_reason": "max_tokens"'),
        ("gemini", "STOP", "MAX_TOKENS"),
        ("bedrock", "tool_use", "max_tokens"),
        ("ollama", '"stop"', '"length"'),
    ],
)
def test_a_stream_at_the_token_limit_is_answered_but_not_run(app, provider, finished, cut):
    text = json.dumps(turns.STREAM[provider](CALLS)).replace(finished, cut)
    # The last piece of the second call's arguments never came.
    results = app.run(text.replace('": \\"two\\"}"', '""').replace('" \\"two\\"}"', '""'))
    assert ["cut off" in result.text for result in results] == [True, True]
    was_text = provider not in ("gemini", "ollama")
    assert ("INVALID_JSON" in json.dumps(results.messages(with_turn=True))) is was_text
    assert app.RAN == []


def chat(*deltas):
    chunks = [{"choices": [{"delta": delta}]} for delta in deltas]
    return [{"choices": []}, *chunks, {"choices": [{"delta": {}, "finish_reason": "stop"}]}]


def piece(index, id, name, arguments):
    call = {"index": index, "id": id, "function": {"name": name, "arguments": arguments}}
    return {"role": "assistant", "tool_calls": [call]}


ONE, TWO, START, END = '{"text": "one"}', '{"text": "two"}', '{"text":', '"one"}'


@pytest.mark.parametrize(
    "pieces",
    [
        [(0, "a", "echo", ONE), (0, "b", "echo", TWO)],
        [(None, "", "echo", ONE), (None, "", "echo", TWO)],
        [(None, "a", "echo", START), (None, None, None, END), (None, "b", "echo", TWO)],
        [(1, "a", "echo", START), (2, "b", "echo", TWO), (1, "a", "echo", END)],
        [(0, "a", "ec", START), (0, None, "ho", END), (1, "a", "echo", TWO)],
        [(0, "a", "echo", START), (0, "x", "", END), (1, "b", "echo", "{}"), (1, "", "", TWO)],
        [(0, "", "echo", ONE), (0, "", "echo", TWO)],
        [(0, "", "echo", ONE), (0, "", "echo", '{"text":"one"}'), (1, "", "echo", TWO)],
        [
            (0, "a", "echo", ""),
            (0, "x", "echo", START),
            (0, "y", "echo", END),
            (1, "", "echo", TWO),
        ],
        [(0, "a", "echo", ""), (1, None, None, START), (2, None, None, END), (3, "b", "echo", TWO)],
        [(None, "a", "echo", ""), (None, "b", "echo", TWO), (None, "a", None, ONE)],
        [(0, "a", "echo", ONE), (1, None, None, TWO), (1, "b", "echo", "")],
    ],
)
def test_the_streams_of_compatible_servers(app, pieces):
    results = app.run(chat(*(piece(*each) for each in pieces)))
    assert [result.value for result in results] == ["one", "two"]


def test_a_reason_given_before_a_call_began_does_not_end_the_stream(app):
    first = chat(piece(0, "a", "echo", ONE))
    with pytest.raises(UnknownResponseError, match="broke off"):
        app.run(first + chat(piece(1, "b", "echo", ""))[:-1])
    assert app.RAN == []
    results = app.run(first + chat(piece(1, "b", "echo", TWO)))
    assert [result.value for result in results] == ["one", "two"]


def test_calls_that_share_an_index_and_an_id_differ_by_name(app):
    results = app.run(chat(piece(0, "0", "other", "{}"), piece(0, "0", "echo", TWO)))
    assert [(result.name, result.value) for result in results] == [("other", None), ("echo", "two")]


def test_a_gateways_closing_reason_does_not_hide_the_token_limit(app):
    chunks = chat(piece(0, "a", "echo", ""))
    chunks.insert(-1, {"choices": [{"delta": {}, "finish_reason": "length"}]})
    assert "cut off (length)" in app.run(chunks)[0].text


def test_an_unspecified_reason_does_not_end_a_gemini_stream(app):
    content = {"parts": [{"functionCall": {"name": "echo", "args": {}}}]}
    chunk = {"candidates": [{"content": content, "finishReason": "FINISH_REASON_UNSPECIFIED"}]}
    with pytest.raises(UnknownResponseError, match="broke off"):
        app.run([chunk])
    assert "cut off" in app.run(chunk)[0].text
    assert app.RAN == []


def test_an_anthropic_turn_holds_no_unfinished_search_and_no_null_of_a_dump(app):
    citation = {"type": "char_location", "document_title": None}
    text = {"type": "text", "text": "a", "citations": [citation]}
    dumped = {**text, "citations": [{**citation, "file_id": None}]}
    search = {"type": "server_tool_use", "id": "s", "name": "web_search", "input": {}}
    start = {"type": "input_json_delta", "partial_json": START}
    events = [
        {"type": "message_start"},
        {"type": "content_block_start", "index": 0, "content_block": dumped},
        {"type": "content_block_start", "index": 1, "content_block": search},
        {"type": "content_block_delta", "index": 1, "delta": start},
        {"type": "message_delta", "delta": {"stop_reason": "max_tokens"}},
        {"type": "message_stop"},
    ]
    assert app.run(events).messages(with_turn=True) == [{"role": "assistant", "content": [text]}]


def test_a_chat_turn_keeps_its_reasoning_and_signatures(app):
    def thought(**more):
        return {"reasoning_details": [{"type": "reasoning.text", "index": 0, **more}]}

    call = piece(0, "a", "echo", ONE)
    call["tool_calls"][0]["extra_content"] = extra = {"google": {"thought_signature": "s"}}
    deltas = [{"reasoning_content": "m", **thought(text="m")}] * 2
    turn, _ = app.run(chat(*deltas, thought(signature="s"), call)).messages(with_turn=True)
    assert turn.pop("tool_calls")[0]["extra_content"] == extra
    assert turn == {
        "role": "assistant",
        "content": None,
        "reasoning_content": "mm",
        **thought(text="mm", signature="s"),
    }


def test_gemini_text_is_joined_but_never_across_a_signature(app):
    thought, signed = {"text": "m", "thought": True}, {"text": "", "thoughtSignature": "cw=="}
    parts = [thought, thought, {"text": "a"}, {"text": "b"}, signed, {"text": ""}]
    chunks = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
    [turn] = app.run([*chunks, {"candidates": [{"finishReason": "STOP"}]}]).messages(with_turn=True)
    assert turn["parts"] == [{"text": "mm", "thought": True}, {"text": "ab"}, signed]


@pytest.mark.parametrize("sdk", [False, True])
def test_a_call_that_vertex_streams_in_pieces(app, sdk):
    def more(path, **value):
        return {"partialArgs": [{"jsonPath": path, **value}], "willContinue": True}

    def run(*calls):
        parts = [{"functionCall": call} for call in calls]
        chunks = [{"candidates": [{"content": {"parts": [part]}}]} for part in parts]
        chunks[-1]["candidates"][0]["finishReason"] = "STOP"
        return app.run([as_sdk("gemini", chunk) for chunk in chunks] if sdk else chunks)

    start = {"name": "echo", "willContinue": True}
    first = [start, more("$.text", stringValue="o"), more("$.text", stringValue="ne"), {}]
    second = [start, more("$.a[0]['b.c']", numberValue=0), more("$.a[1]", boolValue=False), {}]
    results = run(*first, *second)
    assert [result.ok for result in results] == [True, False]
    assert json.dumps(results.messages(with_turn=True)[0]["parts"]) == json.dumps(
        [
            {"functionCall": {"name": "echo", "args": arguments}}
            for arguments in ({"text": "one"}, {"a": [{"b.c": 0}, False]})
        ]
    )
    assert [result.ok for result in run(*first[:2])] == [False]
    assert app.RAN == ["one"]


def test_a_responses_stream_whose_last_event_has_no_output(app):
    events = turns.responses_stream(CALLS)
    events[-1]["response"]["output"] = []
    assert [result.value for result in app.run(events)] == ["one", "two"]


@every_provider
def test_a_mangled_stream_is_answered_or_refused_whole(app, provider):
    rng = random.Random(provider)
    for _ in range(400):
        chunks = turns.STREAM[provider](copy.deepcopy(CALLS))
        mangle(chunks, rng)
        app.RAN.clear()
        try:
            results = app.run(chunks)
        except UnknownResponseError:
            assert app.RAN == []
        else:
            assert [result.value for result in results if result.ok] == app.RAN
            json.dumps(results.messages(with_turn=True))
