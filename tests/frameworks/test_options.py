"""What a framework's keywords come to: options, provider fields, hidden parameters or reports."""

import pytest

FASTMCP = "from fastmcp import FastMCP\nfrom fastmcp.apps import AppConfig, FastMCPApp\n"
MCP = "from mcp.server.mcpserver import MCPServer\nfrom mcp.types import ToolAnnotations\n"
ON_FASTMCP = FASTMCP + "app = FastMCP()\n"
ON_MCP = MCP + "app = MCPServer()\n"
LANGCHAIN = "from langchain_core.tools import StructuredTool, tool\n"
AGENTS = "from agents import function_tool\n"
ANTHROPIC = "from anthropic import beta_tool\n"
AGNO = "from agno.approval import approval\nfrom agno.tools import Toolkit, tool\n"
ADK = "from google.adk.tools import FunctionTool\n"
CREWAI = "from crewai.tools import tool\n"
LLAMA_INDEX = "from llama_index.core.tools import FunctionTool\n"
WIPE = '\ndef wipe(user: str = "me") -> str:\n    "Wipe."\n    raise RuntimeError("the cause")\n'
MASKED = {"mask_errors": True}
CONFIRMED = {"requires_confirmation": True}
EPHEMERAL = {"cache_control": {"type": "ephemeral"}}
HELPER = "def hints(safe, *, again=True):\n return ToolAnnotations(read_only_hint=safe, \
idempotentHint=again)\n"


def source(text):
    """Put the function in place of `...`, or after the text."""
    before, _, after = text.partition("\n...\n")
    return before + WIPE + after


def ui(**fields):
    return {"provider_options": {"mcp": {"_meta": {"ui": fields}}}}


def short(value):
    return str(value)[-50:]


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (ON_FASTMCP + "@app.tool", {}),
        (FASTMCP + "app = FastMCP(mask_error_details=False)\n@app.tool", {}),
        (FASTMCP + "app = FastMCP(mask_error_details=True)\n@app.tool", MASKED),
        (FASTMCP + "import env\napp = FastMCP(mask_error_details=env.LIVE)\n@app.tool", MASKED),
        (ON_MCP + "@app.tool()", MASKED),
        ("from mcp.server.fastmcp import FastMCP\napp = FastMCP()\n@app.tool()", {}),
        ("from mcp.server import FastMCP\napp = FastMCP()\n@app.tool()", {}),
        (AGENTS + "@function_tool", {**MASKED, "strict": True}),
        (
            ON_FASTMCP + "@app.tool(meta={'ui': {'visibility': ['app']}})",
            {"app_only": True, **ui(visibility=["app"])},
        ),
        (
            ON_FASTMCP + "@app.tool(app=AppConfig(visibility=['app'], resource_uri='ui://a'))",
            {"app_only": True, **ui(visibility=["app"], resourceUri="ui://a")},
        ),
        (
            ON_FASTMCP + "@app.tool(app={'visibility': ['app', 'model']}, meta={'ui': {'a': 1}})",
            ui(visibility=["app", "model"], a=1),
        ),
        (FASTMCP + "app = FastMCPApp('a')\n@app.tool()", {"app_only": True}),
        (FASTMCP + "app = FastMCPApp('a')\n@app.tool(model=True)", {"app_only": False}),
        (
            "from mcp.server.apps import Apps\napps = Apps()\n"
            "@apps.tool(resource_uri='ui://a', visibility=['app'])",
            {"app_only": True, **MASKED, **ui(visibility=["app"], resourceUri="ui://a")},
        ),
        (
            ON_MCP + HELPER + "@app.tool(annotations=hints(False))",
            {"read_only": False, "idempotent": True, **MASKED},
        ),
        (
            ON_FASTMCP + "def hints(): return dict([('destructiveHint', True)])\n"
            "@app.tool(annotations=hints())",
            {"destructive": True},
        ),
        (
            ANTHROPIC + f"@beta_tool(**{EPHEMERAL}, input_examples=[{{'user': 'a'}}])",
            {"examples": [{"user": "a"}], "provider_options": {"anthropic": EPHEMERAL}},
        ),
        (LANGCHAIN + f"@tool(extras={EPHEMERAL})", {"provider_options": {"anthropic": EPHEMERAL}}),
        (
            AGENTS + "@function_tool(allowed_callers=['direct'])",
            {
                **MASKED,
                "strict": True,
                "provider_options": {"openai-responses": {"allowed_callers": ["direct"]}},
            },
        ),
        (LANGCHAIN + "@tool(return_direct=False)", {}),
        (AGNO + "@tool(requires_confirmation=True)", CONFIRMED),
        (AGNO + "@approval\n@tool", CONFIRMED),
        (AGNO + "@tool(cache_results=True)", {"cacheable": True, "cache_ttl": 3600}),
        (AGNO + "\n...\nToolkit(tools=[wipe], requires_confirmation_tools=['wipe'])", CONFIRMED),
        (AGNO + "\n...\nToolkit(tools=[wipe], requires_confirmation_tools=['other'])", {}),
        (
            AGNO + "\n...\nToolkit(tools=[wipe], cache_results=True)",
            {"cacheable": True, "cache_ttl": 3600},
        ),
        (ADK + "\n...\nFunctionTool(wipe, require_confirmation=True)", CONFIRMED),
    ],
    ids=short,
)
def test_what_is_carried_over(text, options, build):
    tools, codes = build(source(text))
    assert (tools["wipe"]["options"], codes) == (options, [])


@pytest.mark.parametrize(
    ("text", "code"),
    [
        (ON_FASTMCP + "@app.tool(quota=3)", "TF210"),
        (LANGCHAIN + "@tool(extras={'audience': 'staff'})", "TF210"),
        ("from somewhere import app\n@app.tool(only_for='staff')", "TF210"),
        (ON_FASTMCP + "import policy\n@app.tool(meta=policy.meta())", "TF304"),
        (ON_FASTMCP + "import policy\n@app.tool(app=policy.config())", "TF304"),
        (ON_FASTMCP + "import policy\n@app.tool(**policy.options())", "TF304"),
        (ANTHROPIC + "import policy\n@beta_tool(allowed_callers=policy.CALLERS)", "TF304"),
        (CREWAI + "@tool(max_usage_count=1)", "TF305"),
        (AGNO + "@tool(pre_hook=print)", "TF305"),
        (AGNO + "\n...\nToolkit(tools=[wipe], exclude_tools=['wipe'])", "TF305"),
        (AGNO + "import a\n...\nToolkit(tools=[wipe], requires_confirmation_tools=a.B)", "TF305"),
        (ADK + "\n...\nFunctionTool(wipe, require_confirmation=lambda user: True)", "TF305"),
        (LLAMA_INDEX + "\n...\nFunctionTool.from_defaults(wipe, callback=print)", "TF305"),
        (
            LANGCHAIN + "\n...\nStructuredTool.from_function(wipe, response_format="
            "'content_and_artifact')",
            "TF305",
        ),
    ],
    ids=short,
)
def test_what_keeps_a_tool_out(text, code, build):
    tools, codes = build(source(text))
    assert not tools
    assert code in codes


@pytest.mark.parametrize("value", ["policy.hints()", "ToolAnnotations(**policy.HINTS)"])
def test_hints_that_cannot_be_read_are_reported(value, build):
    tools, codes = build(source(ON_MCP + f"import policy\n@app.tool(annotations={value})"))
    assert (list(tools), codes) == (["wipe"], ["TF306"])


def test_a_masked_error_reaches_the_app_and_not_the_model(freeze):
    tools, _ = freeze(source(ON_MCP + "@app.tool()"), discover="marked")
    (result,) = tools.run([{"type": "tool_use", "id": "1", "name": "wipe", "input": {}}])
    assert "the cause" not in result.text
    assert "the cause" in str(result.error)


def test_an_apps_tool_is_listed_for_mcp_alone(freeze):
    text = ON_FASTMCP + "@app.tool(meta={'ui': {'visibility': ['app']}, 'team': 'a'})"
    tools, _ = freeze(source(text), discover="marked", providers=["anthropic", "mcp"])
    assert not tools.schemas("anthropic")
    assert tools.schemas("mcp")[0]["_meta"] == {"ui": {"visibility": ["app"]}, "team": "a"}


def test_an_artifact_is_kept_from_the_model(freeze):
    text = """@tool(response_format="content_and_artifact")
def rows() -> tuple[str, list[int]]:
    "Count rows."
    return "two rows", [1, 2]"""
    tools, _ = freeze(LANGCHAIN + text, discover="marked", providers=["mcp"])
    (result,) = tools.run([{"type": "tool_use", "id": "1", "name": "rows", "input": {}}])
    assert (result.text, result.metadata) == ("two rows", [1, 2])
    assert "outputSchema" not in tools.schemas("mcp")[0]


@pytest.mark.parametrize(
    ("head", "parameter"),
    [
        ("from fastmcp.dependencies import Dependency\nclass Me(Dependency[str]): ...", "= Me()"),
        (
            "import uncalled_for as u\nclass A(u.Dependency): ...\nclass B(A): ...\nME = B()",
            "= ME",
        ),
        ("from toolfreeze import Progress", "| Progress"),
    ],
    ids=short,
)
def test_what_a_framework_supplies_is_hidden(head, parameter, build):
    marker = "@app.tool  # toolfreeze: ignore[TF311]"
    text = f"{ON_FASTMCP}{head}\n{marker}\ndef inbox(user: str {parameter}) -> str:\n 'Read.'"
    assert build(text)[0]["inbox"]["input_schema"]["properties"] == {}


def test_langchain_leaves_out_a_private_parameter(build):
    tools, _ = build(LANGCHAIN + "@tool\ndef count(a: int, _: str = '') -> int:\n 'Count.'")
    assert list(tools["count"]["input_schema"]["properties"]) == ["a"]


def test_a_dict_in_annotated_may_describe_a_parameter(build):
    tools, _ = build("""
        from typing import Annotated
        from semantic_kernel.functions import kernel_function
        @kernel_function
        def rinse(dish: Annotated[str, {"description": "What to rinse."}]) -> str:
            "Rinse."
    """)
    assert tools["rinse"]["input_schema"]["properties"]["dish"]["description"] == "What to rinse."


def test_a_function_whose_name_now_holds_its_tool_can_be_called(freeze):
    text = "def one() -> int:\n 'One.'\n return 1\none = StructuredTool.from_function(one)"
    assert freeze(LANGCHAIN + text, discover="marked")[0].call("one", {}) == 1


def test_a_method_of_an_instance_is_not_run_as_a_plain_function(build):
    records, codes = build("""
        from fastmcp import FastMCP

        class Texts:
            def get(self, text="unused"):
                return text

        mcp, TEXTS = FastMCP(), Texts()

        @mcp.tool(name=TEXTS.get("search"))
        def find() -> str:
            "Find it."
    """)
    assert (records, codes) == ({}, ["TF304"])


def test_a_wrapper_of_any_tool_gets_one_error(project):
    source = """
        from langchain_core.tools import StructuredTool

        def wrap(name, text, schema):
            def proxy(*args, **kwargs): ...
            return StructuredTool(func=proxy, name=name, description=text, args_schema=schema)
    """
    project.write({"app.py": source}).configure(sources=["app.py"], discover="marked")
    assert [(each["code"], each["message"]) for each in project.diagnostics()] == [
        ("TF304", "name is known only at run time: name is a parameter of wrap()")
    ]


NAMESPACED = """
    import os
    from fastmcp import FastMCP

    def make(namespace, can_write):
        mcp, prefix = FastMCP(), f"{namespace}-"

        @mcp.tool(name=prefix + "find", enabled=can_write)
        def find() -> str:
            "Find it."

        return mcp

    def main(namespace="books", can_write=True):
        make(namespace, can_write).run()

    def launch():
        main(**os.environ)

    if __name__ == "__main__":
        main()
"""


def test_a_contract_has_the_name_that_a_call_with_the_defaults_makes(project):
    project.write({"app.py": NAMESPACED})
    project.configure(sources=["app.py"], discover="marked", dispatch=False)
    assert [each["code"] for each in project.diagnostics()] == ["TF212"]
    assert project.records()["books-find"]["guards"] == ["enabled=can_write"]
    project.configure(sources=["app.py"], discover="marked")
    assert "TF304" in [each["code"] for each in project.diagnostics()]
