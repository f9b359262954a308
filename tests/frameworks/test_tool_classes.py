"""A subclass of a framework's base class of tools is frozen as its source says, or reported."""

import textwrap

import pytest

HEAD = """
from langchain_core.tools import BaseTool
from pydantic import BaseModel, Field
class Anywhere(BaseModel):
    url: str = ""
class Fixed(BaseModel): ...
class Read(BaseTool):
    name: str = "read"
    description: str = "Read a page."
    args_schema: type[BaseModel] = Anywhere
    def _run(self, url: str = "") -> str: ...
"""
INIT = "def __init__(self, site=None, **kwargs):\n"
FORWARD = "  super().__init__(**kwargs)\n"
PINNED = INIT + FORWARD + "  if site is not None:\n    self.args_schema = Fixed"


def read_class(body="", after=""):
    return f"{HEAD}{textwrap.indent(body, '    ')}\n{after}\n"


def summary(tools):
    return {name: list(each["input_schema"]["properties"]) for name, each in tools.items()}


@pytest.mark.parametrize(
    ("body", "expected", "codes"),
    [
        (INIT + FORWARD, {"read": ["url"]}, []),
        (INIT + "  kwargs.pop('colour', None)\n" + FORWARD, {"read": ["url"]}, []),
        (INIT + "  kwargs['name'] = 'fetch'\n" + FORWARD, {"fetch": ["url"]}, []),
        (INIT + "  kwargs.setdefault('args_schema', Fixed)\n" + FORWARD, {"read": []}, []),
        (INIT + "  kwargs.update(site.options)\n" + FORWARD, {}, ["TF304"]),
        (INIT + "  kwargs = site.options\n" + FORWARD, {}, ["TF304"]),
        ("name: str = Field(default='fetch')", {"fetch": ["url"]}, []),
        ("name: str = Field(default_factory=lambda: 'fetch')", {"fetch": ["url"]}, []),
        (PINNED, {"read": ["url"]}, ["TF212"]),
        (PINNED.replace("is not", "is"), {"read": []}, ["TF212"]),
        (PINNED.replace("site is not None", "self.client.is_pinned"), {}, ["TF202"]),
        (
            "def __init__(self, name='get'): super().__init__(name=name)",
            {"get": ["url"]},
            ["TF212"],
        ),
        ("def __init__(self, name): super().__init__(name=name)", {}, ["TF304"]),
        ("def model_post_init(self, _): self.args_schema = Fixed", {"read": []}, []),
        ("def pin(self): self.args_schema = Fixed", {}, ["TF202"]),
        ("def reword(self): self.description = 'Get.'", {"read": ["url"]}, ["TF212"]),
        ("def invoke(self, *args): ...", {}, ["TF211"]),
        ("name: str = ''", {}, ["TF211"]),
        ("_run = staticmethod(print)", {}, ["TF211"]),
    ],
    ids=lambda x: str(x)[-60:],
)
def test_what_a_class_says_of_itself(body, expected, codes, build):
    tools, found = build(read_class(body))
    assert (summary(tools), [each for each in found if each != "TF003"]) == (expected, codes)


@pytest.mark.parametrize(
    ("body", "call", "codes"),
    [
        ("", "Read(verbose=True, client=1)", []),
        ("", "Read(description='Read a wiki.')", ["TF212"]),
        ("", "Read(name='wiki')", ["TF211"]),
        ("", "Read(args_schema=Fixed)", ["TF211"]),
        (PINNED, "Read(site=None)", ["TF212"]),
        (PINNED, "Read('example.com')", ["TF212", "TF211"]),
        ("@classmethod\ndef of(cls, name): return cls(name=name)", "", ["TF211"]),
    ],
    ids=lambda x: str(x)[-40:],
)
def test_an_instance_that_differs_from_its_class_is_reported(body, call, codes, build):
    assert build(read_class(body, call))[1] == codes


@pytest.mark.parametrize(
    ("module", "base", "body"),
    [
        ("google.adk.tools", "BaseTool", "async def run_async(self, *, args, tool_context): ..."),
        ("fastmcp.tools", "Tool", "async def run(self, arguments): ..."),
        ("llama_index.core.tools", "BaseTool", "def __call__(self, input): ..."),
        ("strands.types.tools", "AgentTool", "def stream(self, tool_use, state): ..."),
        ("crewai_tools", "RagTool", "name = 'docs'; description = 'Search the docs.'"),
        ("langchain_community.tools", "ShellTool", "def _run(self, commands): ..."),
        ("llama_index.core.tools.tool_spec.base", "BaseToolSpec", "spec_functions = load()"),
    ],
)
def test_a_class_that_source_does_not_describe_is_reported(module, base, body, build):
    tools, codes = build(f"from {module} import {base}\nclass Mine({base}):\n    {body}")
    assert not tools
    assert "TF211" in codes


@pytest.mark.parametrize("is_apart", [False, True])
def test_the_defaults_of_a_base_class_do_not_decide_for_its_subclass(is_apart, build):
    base = read_class(PINNED)
    pinned = """
class Wiki(Read):
    name: str = "wiki"
    def __init__(self): super().__init__(site="wiki.example")
"""
    files = ("from base import Read" + pinned, base) if is_apart else (base + pinned, "")
    tools, codes = build(files[0], base=files[1])
    assert "wiki" not in tools
    assert "TF202" in codes


def test_a_method_may_be_inherited_from_another_file(build):
    base = """
        from langchain_core.tools import BaseTool
        class Search(BaseTool):
            def _run(self, query: str) -> str: ...
    """
    source = "from base import Search\nclass Web(Search):\n name = 'web'\n description = 'Search.'"
    tools, codes = build(source, base=base)
    assert (summary(tools), codes) == ({"web": ["query"]}, [])


def test_an_input_that_json_cannot_carry_is_refused(build):
    tools, codes = build("""
        from smolagents import Tool
        class Look(Tool):
            name = "look"
            description = "Look."
            inputs = {"photo": {"type": "image", "description": "A photo."}}
            def forward(self, photo) -> str: ...
    """)
    assert not tools
    assert "TF303" in codes
