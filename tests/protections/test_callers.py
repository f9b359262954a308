"""Callers are left out to save time, but never one whose condition or arguments bear on a tool."""

import pytest

LAYERS = """
def third(settings):
    second()
def second():
    if os.getenv('ADMIN'): first()
def first():
    fill()
"""
CONDITIONS = {
    "a global server": ("server", "def fill(): mcp.add_tool(wipe)" + LAYERS),
    "a mount": (
        "server",
        "sub = FastMCP()\nsub.add_tool(wipe)\ndef fill(): mcp.mount(sub)" + LAYERS,
    ),
    "another package's server": (
        "server",
        "from company import server\ndef fill(): server.add_tool(wipe)" + LAYERS,
    ),
    "a list of tools": (
        "agents",
        "TOOLS = [ping]\ndef fill(): TOOLS.append(wipe)"
        + LAYERS
        + "def make(): Agent(tools=TOOLS)",
    ),
}


@pytest.mark.parametrize("name", CONDITIONS)
def test_a_condition_several_calls_away(name, build):
    made = build(*CONDITIONS[name])
    assert [(each["code"], each["tool"]) for each in made.diagnostics] == [("TF308", "app:wipe")]


def test_tools_that_are_passed_down_through_several_calls(build):
    source = """
    class Bot:
        def __init__(self, tools): self.given = tools
        def start(self): Agent(tools=self.given)
    def run(tools):
        bot = Bot(tools)
        bot.start()
    def launch(tools): run(tools)
    def main(): launch([wipe, ping])
    """
    made = build("pydantic_ai", source)
    assert (made.codes, list(made.tools)) == ([], ["ping", "wipe"])


def test_a_server_that_is_returned_through_several_calls(build):
    source = """
    def third(): return mcp
    def second():
        server = third()
        return server
    def first(): return second()
    def main(): first().auth = verifier
    """
    assert build("fastmcp", source).codes == ["TF307", "TF307"]


@pytest.mark.parametrize(
    "body",
    [
        "if production: mcp.auth = verifier",
        "if debug: pass\n    else: mcp.auth = verifier",
        "mcp.auth: Verifier = verifier",
    ],
)
def test_a_guard_is_not_taken_for_an_annotation(body, build):
    assert build("fastmcp", f"def main():\n    {body}").codes == ["TF307", "TF307"]


def test_a_guard_that_is_added_to_a_tools_own_body(build):
    source = "@mcp.tool\ndef lock() -> str:\n    'Lock.'\n    {}"
    assert build("fastmcp", source.format("verifier.auth = 1")).codes == []
    assert build("fastmcp", source.format("mcp.auth = verifier")).codes == ["TF307"] * 3


def test_a_server_of_the_projects_class_in_an_attribute(build):
    source = "class Own(FastMCP): ...\nown = Own()\nown.mount(mcp)\nimport rules\n"
    rules = "class Rules:\n    def __init__(self, s): self.s = s\n"
    rules += "    def apply(self, auth): self.s.auth = auth"
    made = build("fastmcp", source + "def main(): rules.Rules(own).apply(verifier)", rules=rules)
    assert made.codes == ["TF307", "TF307"]


def test_a_registry_that_a_plain_module_fills_at_start_up(build):
    source = "import shelf, stock\ndef serve(): Agent(tools=shelf.ALL)\n"
    source += "def main():\n    stock.fill()\n    serve()"
    stock = "import app, shelf\ndef fill(): shelf.ALL.append(app.ping)"
    made = build("pydantic_ai", source, shelf="ALL = []", stock=stock)
    assert (made.codes, list(made.tools)) == ([], ["ping"])


def test_a_vendored_framework_is_classified_and_not_followed(build):
    files = {
        "_vendor/fastmcp/__init__": "from .server import FastMCP",
        "_vendor/fastmcp/server": "class FastMCP:\n    def lock(self, s): s.disable(tags={'a'})",
    }
    source = "from _vendor.fastmcp import FastMCP\nmcp = FastMCP()\n"
    source += "mcp.add_tool(wipe), mcp.add_tool(ping)\nmcp.remove_tool('wipe')"
    made = build("plain", source, {"sources": ["app.py", "_vendor"]}, **files)
    assert (made.codes, list(made.tools)) == (["TF305"], ["ping"])


@pytest.mark.parametrize("given", ["[{}]", "make([{}])"])
def test_a_long_method_is_followed_for_each_instances_tools(given, build):
    padding = "size = 1; " * 400
    use = "Agent(tools=self.given)" if given[0] == "[" else "self.given"
    source = f"""
    def make(tools): return Agent(tools=tools)
    class Bot:
        def __init__(self, given): self.given = given
        def start(self):
            {padding}
            {use}.lock_down()
    Bot({given.format("wipe")}).start()
    Bot({given.format("ping")}).start()
    """
    made = build("pydantic_ai", source)
    refused = {each["tool"] for each in made.diagnostics if each["severity"] == "error"}
    assert refused == {"app:ping", "app:wipe"}
