"""Arguments that are not JSON are read only where they have one meaning."""

import pytest

from toolfreeze import ToolValidationError
from toolfreeze.runtime.validation.decoding import decode


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ('```json\n{"a": 1}\n```', 1),
        (' ```\r\n{"a": "```"}\r\n```\n', "```"),
        ('```{"a": 1}```', 1),
        ('{"a": "one\n\ttwo"}', "one\n\ttwo"),
        ('{"a": 1}{"a":1}', 1),
        ('{}{"a": 1}', 1),
        ('```json\n{"a": "é\n"}\n{"a": "é\\n"}\n```', "é\n"),
    ],
)
def test_one_reading(text, value):
    assert decode("t", text) == decode("t", text.encode()) == {"a": value}


@pytest.mark.parametrize(
    "text",
    [
        '{"a": 1}{"a": 2}',
        '{"a": 1}{"a": true}',
        '{}{"a": 1',
        '{"a": 1}{}',
        '{"a": 1}{"a": 1',
        '{"a": 1}{"a": 1}{"a": 2}',
        '{"a": 1} and more',
        '```json\n{"a": 1}',
        '```\n{"a": 1}\n```\n```\n{"a": 2}\n```',
        "```\n[1]\n```",
        '{"a": 1',
        "{'a': 1}",
        '{"a": "\\ud800\n"}',
        b'{"a": "\xff\n"}',
        "```" + '{"a":' * 5000 + "```",
    ],
    ids=lambda text: repr(text[:30]),
)
def test_anything_else_is_refused(text):
    with pytest.raises(ToolValidationError, match="not valid JSON"):
        decode("t", text)
