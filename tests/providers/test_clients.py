"""Each provider's own client completes a two-turn loop with an approval, on loopback."""

import base64
import contextlib
import json

import pytest

from providers import loopback, turns
from toolfreeze.runtime.providers import bedrock

SOURCE = '''
from pydantic import BaseModel
from toolfreeze import Image, tool

RAN = []

class Place(BaseModel):
    city: str
    floor: int = 0

@tool(requires_confirmation=True)
def locate(place: Place, zoom: int | None = None) -> str:
    """Find a place."""
    RAN.append("locate")
    return f"{place.city}, floor {place.floor}"

@tool
def divide(a: int, b: int) -> float:
    """Divide a by b."""
    RAN.append("divide")
    return a / b

@tool
def chart() -> Image:
    """Draw a chart."""
    RAN.append("chart")
    return Image(b"\\x89PNG\\xfb\\xff\\xfe", "image/png")
'''
CALLS = [
    ("k1", "locate", {"place": {"city": "Tromsø"}}),
    ("k2", "divide", {"a": 1, "b": 0}),
    ("k3", "chart", {}),
]
FOUND = "Tromsø, floor 0"
PNG = b"\x89PNG\xfb\xff\xfe"
PNG_TEXT = base64.b64encode(PNG).decode()
ASK = {"role": "user", "content": "Go."}


class Failure:
    def __eq__(self, text):
        return text.startswith("ERROR: ") and "division by zero" in text


@pytest.fixture(params=[False, True, "helper"], ids=["whole", "stream", "helper"])
def stream(request):
    """With "helper", the events come from the SDK's `stream()`, where it has one."""
    return request.param


@pytest.fixture
def loop(freeze, stream):
    """`loop(provider, ask)` gives the definitions and the second request, as the model got it."""

    def loop(provider, ask, first=ASK):
        tools, app = freeze(SOURCE, providers=[provider], strict=True)
        history = [first]
        with loopback.model(provider, [CALLS, []], stream=stream) as (url, requests):
            while True:
                results = tools.run(ask(url, tools.schemas(provider), history, stream))
                if results.pending:
                    assert "locate" not in app.RAN
                    results = tools.resume(results.to_json(), confirm=lambda call: True)
                store = bedrock if provider == "bedrock" else json
                history = store.loads(store.dumps(history + results.messages(with_turn=True)))
                if results.final:
                    break
        assert turns.TEXT in json.dumps(history[-1])
        assert sorted(app.RAN) == ["chart", "divide", "locate"]
        assert len(requests) == 2
        return tools.schemas(provider), requests[1]

    return loop


def ask_chat(url, definitions, history, stream):
    import openai

    request = {"model": "m", "messages": history, "tools": definitions}
    with openai.OpenAI(base_url=url, api_key="dummy", max_retries=0) as client:
        return created(client.chat.completions, request, stream)


def created(resource, request, stream):
    if stream == "helper":
        with resource.stream(**request) as events:
            return list(events)
    response = resource.create(**request, stream=stream)
    return list(response) if stream else response


def test_openai_chat(loop):
    definitions, sent = loop("openai", ask_chat)
    assert sent["tools"] == definitions
    assert all(each["function"]["strict"] for each in definitions)
    _, turn, found, failed, drawn, pictures = sent["messages"]
    assert turn == turns.openai(CALLS)["choices"][0]["message"]
    assert found == {"role": "tool", "tool_call_id": "k1", "content": FOUND}
    assert failed == {"role": "tool", "tool_call_id": "k2", "content": Failure()}
    assert (drawn["role"], drawn["tool_call_id"], type(drawn["content"])) == ("tool", "k3", str)
    assert pictures["role"] == "user"
    assert pictures["content"][-1] == {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{PNG_TEXT}"},
    }


def ask_responses(url, definitions, history, stream):
    import openai

    request = {"model": "m", "input": history, "tools": definitions}
    with openai.OpenAI(base_url=url, api_key="dummy", max_retries=0) as client:
        return created(client.responses, request, stream)


def test_openai_responses(loop):
    definitions, sent = loop("openai-responses", ask_responses)
    assert sent["tools"] == definitions
    *turn, found, failed, drawn = sent["input"][1:]
    assert turn == turns.responses(CALLS)["output"]
    assert found == {"type": "function_call_output", "call_id": "k1", "output": FOUND}
    assert failed == {"type": "function_call_output", "call_id": "k2", "output": Failure()}
    assert drawn["call_id"] == "k3"
    assert drawn["output"][-1] == {
        "type": "input_image",
        "image_url": f"data:image/png;base64,{PNG_TEXT}",
    }


def ask_anthropic(url, definitions, history, stream):
    import anthropic

    request = {"model": "m", "max_tokens": 99, "messages": history, "tools": definitions}
    with anthropic.Anthropic(base_url=url, api_key="dummy", max_retries=0) as client:
        return created(client.messages, request, stream)


def test_anthropic(loop):
    definitions, sent = loop("anthropic", ask_anthropic)
    assert sent["tools"] == definitions
    _, turn, reply = sent["messages"]
    assert turn == {"role": "assistant", "content": turns.anthropic(CALLS)["content"]}
    assert reply["role"] == "user"
    found, failed, drawn = reply["content"]
    result = {"type": "tool_result"}
    assert found == {**result, "tool_use_id": "k1", "content": FOUND}
    assert failed == {**result, "tool_use_id": "k2", "content": Failure(), "is_error": True}
    assert drawn["tool_use_id"] == "k3"
    assert drawn["content"][-1] == {
        "type": "image",
        "source": {"type": "base64", "media_type": "image/png", "data": PNG_TEXT},
    }


def ask_gemini(url, definitions, history, stream):
    from google import genai

    request = {"model": "m", "contents": history, "config": {"tools": definitions}}
    with genai.Client(vertexai=False, api_key="dummy", http_options={"base_url": url}) as client:
        if stream:
            return list(client.models.generate_content_stream(**request))
        return client.models.generate_content(**request)


def spelled_alike(value):
    """Google's JSON may be in either case, and the SDK sends a mix."""
    return json.loads(
        json.dumps(value)
        .replace("parameters_json_schema", "parametersJsonSchema")
        .replace("inline_data", "inlineData")
        .replace("mime_type", "mimeType")
    )


def test_gemini(loop):
    definitions, sent = loop("gemini", ask_gemini, {"role": "user", "parts": [{"text": "Go."}]})
    sent = spelled_alike(sent)
    assert sent["tools"] == definitions
    _, turn, reply = sent["contents"]
    assert turn["parts"][1]["thoughtSignature"] == turns.SIGNATURE
    assert reply["role"] == "user"
    found, failed, drawn = (part["functionResponse"] for part in reply["parts"])
    assert found == {"id": "k1", "name": "locate", "response": {"output": FOUND}}
    assert failed == {"id": "k2", "name": "divide", "response": {"error": Failure()}}
    [part] = drawn["parts"]
    assert part["inlineData"]["mimeType"] == "image/png"
    assert base64.urlsafe_b64decode(part["inlineData"]["data"]) == PNG


def ask_bedrock(url, definitions, history, stream):
    import boto3

    session = boto3.Session("dummy", "dummy", region_name="us-east-1")
    client = session.client("bedrock-runtime", endpoint_url=url)
    request = {"modelId": "m", "messages": history, "toolConfig": {"tools": definitions}}
    with contextlib.closing(client):
        if stream:
            return list(client.converse_stream(**request)["stream"])
        return client.converse(**request)


@pytest.fixture(autouse=True)
def no_instance_metadata(monkeypatch):
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")


def test_bedrock(loop):
    definitions, sent = loop("bedrock", ask_bedrock, {"role": "user", "content": [{"text": "Go."}]})
    assert sent["toolConfig"]["tools"] == definitions
    assert all(each["toolSpec"]["strict"] for each in definitions)
    _, turn, reply = sent["messages"]
    assert turn == turns.bedrock(CALLS)["output"]["message"]
    assert reply["role"] == "user"
    found, failed, drawn = (block["toolResult"] for block in reply["content"])
    assert found == {"toolUseId": "k1", "content": [{"text": FOUND}], "status": "success"}
    assert failed == {"toolUseId": "k2", "content": [{"text": Failure()}], "status": "error"}
    assert drawn["content"][-1] == {"image": {"format": "png", "source": {"bytes": PNG_TEXT}}}


def ask_ollama(url, definitions, history, stream):
    import ollama

    response = ollama.Client(host=url).chat("m", history, tools=definitions, stream=bool(stream))
    return list(response) if stream else response


def test_ollama(loop):
    _, sent = loop("ollama", ask_ollama)
    place, zoom = sent["tools"][2]["function"]["parameters"]["properties"].values()
    # The client has dropped the fields of `place`, and what made `zoom` a union.
    assert place["type"] == "object"
    assert '"city":{"type":"string"}' in place["description"]
    assert zoom == {"type": ["integer", "null"]}
    _, _, found, failed, drawn = sent["messages"]
    assert found == {"role": "tool", "tool_name": "locate", "content": FOUND}
    assert failed == {"role": "tool", "tool_name": "divide", "content": Failure()}
    assert (drawn["tool_name"], drawn["images"]) == ("chart", [PNG_TEXT])


@pytest.mark.parametrize(
    ("provider", "ask"),
    [
        ("openai", ask_chat),
        ("openai-responses", ask_responses),
        ("anthropic", ask_anthropic),
        ("gemini", ask_gemini),
        ("bedrock", ask_bedrock),
        ("ollama", ask_ollama),
    ],
)
def test_nothing_runs_from_a_stream_that_broke_off(freeze, provider, ask):
    tools, app = freeze(SOURCE, providers=[provider])
    first = {"gemini": "Go.", "bedrock": {**ASK, "content": [{"text": "Go."}]}}.get(provider, ASK)
    with loopback.model(provider, [CALLS], stream=True, events=-1) as (url, _):
        chunks = ask(url, tools.schemas(provider), [first], True)
    with pytest.raises(ValueError, match="broke off"):
        tools.run(chunks)
    assert app.RAN == []


@pytest.mark.parametrize(("provider", "events"), [("openai", 6), ("anthropic", 14)])
def test_nothing_runs_from_what_an_sdk_made_of_a_broken_stream(freeze, provider, events):
    import anthropic
    import openai

    tools, app = freeze(SOURCE, providers=[provider])
    request = {"model": "m", "max_tokens": 9, "messages": [ASK]}
    with loopback.model(provider, [CALLS], stream=True, events=events) as (url, _):
        if provider == "openai":
            client = openai.OpenAI(base_url=url, api_key="dummy")
            with client, client.chat.completions.stream(**request) as stream:
                results = tools.run(stream.get_final_completion())
        else:
            client = anthropic.Anthropic(base_url=url, api_key="dummy")
            with client, client.messages.stream(**request) as stream:
                results = tools.run(stream.get_final_message())
    assert [(result.call_id, result.ok) for result in results] == [("k1", False), ("k2", False)]
    assert all("cut off" in result.text for result in results)
    assert app.RAN == []
