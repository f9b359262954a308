"""A File in each provider's reply, checked against that provider's SDK."""

import json
import re

import pytest
from pydantic import TypeAdapter

from providers import turns
from toolfreeze.runtime.providers import mcp

SOURCE = '''
from toolfreeze import File

def fetch(media_type: str, name: str | None = None, content: str = "content") -> File:
    """Fetch a file."""
    return File(content, media_type, name)
'''
ENCODED = "Y29udGVudA=="
PDF, WAV, CSV, ZIP = "application/pdf", "audio/x-wav", "text/csv", "application/zip"


@pytest.fixture
def run(freeze):
    tools, _ = freeze(SOURCE)

    def run(provider, *media_types, **more):
        calls = [(f"k_{n}", "fetch", {"media_type": t, **more}) for n, t in enumerate(media_types)]
        return tools.run(turns.WHOLE[provider](calls))

    return run


def check(kind, value):
    """A TypedDict drops the keys that it does not know, so nothing may go missing."""
    assert TypeAdapter(kind).validate_python(value) == value


def test_anthropic(run):
    from anthropic.types import DocumentBlockParam

    [reply] = run("anthropic", PDF, CSV, name="a b").messages()
    [pdf], [csv] = (block["content"] for block in reply["content"])
    assert pdf["source"] == {"type": "base64", "media_type": PDF, "data": ENCODED}
    assert (csv["title"], csv["source"]["data"]) == ("a b", "content")
    check(DocumentBlockParam, pdf)
    check(DocumentBlockParam, csv)


def test_openai_chat(run):
    from openai.types.chat import ChatCompletionContentPartParam

    *answers, user = run("openai", PDF, WAV, CSV).messages()
    assert [each["role"] for each in answers] == ["tool"] * 3
    assert answers[2]["content"].endswith("\ncontent")
    _, pdf, _, wav = user["content"]
    assert pdf["file"] == {"filename": "file.pdf", "file_data": f"data:{PDF};base64,{ENCODED}"}
    assert wav["input_audio"] == {"data": ENCODED, "format": "wav"}
    check(list[ChatCompletionContentPartParam], user["content"])


def test_openai_responses(run):
    from openai.types.responses.response_input_param import FunctionCallOutput

    pdf, wav = reply = run("openai-responses", PDF, WAV, name="a.PDF").messages()
    assert pdf["output"][0]["filename"] == "a.PDF"
    assert wav["output"][0]["audio_url"] == f"data:audio/wav;base64,{ENCODED}"
    check(list[FunctionCallOutput], reply)


def test_gemini(run):
    from google.genai.types import Content

    [reply] = run("gemini", PDF, CSV).messages()
    parts = Content.model_validate_json(json.dumps(reply)).parts
    blobs = [part.function_response.parts[0].inline_data for part in parts]
    assert [(b.mime_type, b.data) for b in blobs] == [(PDF, b"content"), ("text/plain", b"content")]


def test_bedrock(run):
    from botocore.session import Session
    from botocore.validate import validate_parameters

    reply = run("bedrock", PDF, CSV, "application/json", name="é  report.v2").messages()
    converse = Session().get_service_model("bedrock-runtime").operation_model("Converse")
    validate_parameters({"modelId": "m", "messages": reply}, converse.input_shape)
    documents = [each["toolResult"]["content"][0]["document"] for each in reply[0]["content"]]
    assert [each["format"] for each in documents] == ["pdf", "csv", "txt"]
    names = {each["name"] for each in documents}
    assert len(names) == 3
    assert all(re.fullmatch("report( [A-Za-z0-9]+)+", name) for name in names)


def test_mcp(run):
    from mcp_types import CallToolResult

    reply = mcp.reply(run("openai", PDF, WAV, CSV, name="a b"))
    pdf, wav, csv = (CallToolResult.model_validate(each).content[0] for each in reply)
    assert (pdf.resource.blob, pdf.resource.uri) == (ENCODED, "file:///a%20b")
    assert (wav.type, wav.data, csv.resource.text) == ("audio", ENCODED, "content")


@pytest.mark.parametrize("provider", turns.WHOLE)
def test_a_file_with_no_form_becomes_a_note(run, provider):
    reply = json.dumps(run(provider, ZIP, name="all.zip").messages())
    assert "the file all.zip was left out: this API does not take application/zip" in reply
    assert ENCODED not in reply
    assert "[a file is empty]" in json.dumps(run(provider, PDF, content="").messages())
