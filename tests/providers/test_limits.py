"""A provider's limits, as the build reports them."""

import pytest

HEAD = "from typing import Literal\nfrom pydantic import BaseModel, Field\n"


@pytest.fixture
def findings(project):
    """`findings(source, provider)` gives the (severity, message) of those about the provider."""

    def findings(source, provider, strict=True):
        project.write({"app.py": HEAD + source})
        project.configure(sources=["app.py"], providers=[provider], strict=strict)
        found = [(each["severity"], each["message"]) for each in project.diagnostics()]
        return [each for each in found if provider in each[1]]

    return findings


def tool(signature="", name="probe", doc="Probe."):
    return f"def {name}({signature}) -> None:\n    {doc!r}\n"


def tools(count, signature=""):
    return "".join(tool(signature, f"probe_{number}") for number in range(count))


def choice(count, width=1):
    return f"small: int, big: Literal{[f'{number:0{width}}' for number in range(count)]}"


def lists(depth):
    return f"deep: {'list[' * depth}int{']' * depth}"


def models(depth):
    classes = [
        f"class M{n}(BaseModel):\n    x: {f'M{n - 1}' if n else 'int'}\n" for n in range(depth)
    ]
    return "".join(classes) + tool(f"deep: M{depth - 1}")


def numbered(count, hint):
    return ", ".join(f"p{number}: {hint}" for number in range(count))


@pytest.mark.parametrize(
    ("provider", "within", "past", "severity", "words"),
    [
        ("openai", tool(choice(1000)), tool(choice(1001)), "error", "1,001 enum values"),
        ("openai", tool(choice(250, 61)), tool(choice(251, 61)), "error", "parameter `big`"),
        ("openai", tool(choice(119, 1000)), tool(choice(120, 1000)), "error", "120,000"),
        ("openai-responses", tool(lists(9)), tool(lists(10)), "error", "`deep` is nested 11"),
        ("openai", models(9), models(10), "warning", "`deep` is nested 11"),
        ("openai", tool(doc="x" * 1024), tool(doc="x" * 1025), "warning", "1,025 characters"),
        ("openai", tools(128), tools(129), "warning", "tools.select"),
        ("gemini", tools(2), tools(513), "warning", "513 tools"),
        ("anthropic", tools(20), tools(21), "warning", "21 strict tools"),
        ("bedrock", tools(20), tools(21), "warning", "tools.select"),
        (
            "anthropic",
            tools(2, numbered(12, "int = 0")),
            tools(5, numbered(5, "int = 0")),
            "warning",
            "25 optional parameters",
        ),
        (
            "anthropic",
            tool(numbered(16, "int | str")),
            tool(numbered(17, "int | str")),
            "warning",
            "one tool alone has 17",
        ),
        ("anthropic", tool("size: int"), tool("größe: int"), "warning", "`größe`"),
        (
            "gemini",
            "class Tree(BaseModel):\n    kids: list['Tree'] = []\n" + tool("tree: Tree"),
            "class Tree(BaseModel):\n    kids: list['Tree']\n" + tool("tree: Tree"),
            "warning",
            "Tree contains itself",
        ),
    ],
    ids=lambda value: value[:24],
)
def test_a_limit(findings, provider, within, past, severity, words):
    assert findings(within, provider) == []
    [(found, message)] = findings(past, provider)
    assert found == severity
    assert words in message


def test_the_limits_of_strict_mode_do_not_hold_outside_it(findings):
    assert findings(tool(choice(1001)), "openai", strict=False) == []
    assert findings(tools(21, numbered(2, "int = 0")), "anthropic", strict=False) == []
