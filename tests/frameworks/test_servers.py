"""What tools.json says of servers and agents."""

import json
import sys

import pytest

FEATURES = '''
    from typing import Annotated
    from pydantic import Field
    from {module} import {server} as Server, Context

    WHERE = "pantry"
    server = Server("The pantry", instructions=f"Keep the {{WHERE}} full.")

    @server.tool()
    def ping() -> str:
        """Answer."""
        return "pong"

    @server.prompt()
    def restock(shelf: Annotated[str, Field(description="Which.")], ctx: Context, limit: str = "3"):
        """Plan what to buy."""
        return shelf

    def tidy(shelf: str = Field(description="Where.")) -> str:
        return shelf

    server.prompt(name="clean", description="Tidy a shelf.")(tidy)

    for side in ("left", "right"):
        @server.resource(f"pantry://{{side}}", name=side, mime_type="text/csv")
        def shelves() -> str:
            """The shelves."""
            return ""

    @server.resource("pantry://jars/{{jar}}")
    def jar(jar: str) -> str:
        return jar
'''
SERVERS = [("fastmcp", "FastMCP"), ("mcp.server.mcpserver", "MCPServer")]
TOOL = '''
    @{0}
    def {1}() -> str:
        """Do it."""
'''
FASTMCP = "\n    from fastmcp import FastMCP\n"


def entries(project, files, **settings):
    project.write(files).configure(
        **{"sources": ["*.py"], "discover": "marked", "dispatch": False, "providers": ["mcp"]}
        | settings
    )
    project.generate()
    stored = json.loads((project.folder / "generated/tools.json").read_bytes())
    return {each.pop("source"): each for each in stored["servers"]}


def offered(project, files, **settings):
    found = entries(project, files, **settings)
    return {source: list(each.get("tools", ())) for source, each in found.items()}


@pytest.mark.parametrize(("module", "server"), [*SERVERS, ("mcp.server.fastmcp", "FastMCP")])
def test_a_server_has_its_instructions_prompts_and_resources(project, module, server):
    shelf = {"description": "The shelves.", "mime_type": "text/csv"}
    assert entries(project, {"app.py": FEATURES.format(module=module, server=server)}) == {
        "app:server": {
            "kind": "server",
            "name": "The pantry",
            "instructions": "Keep the pantry full.",
            "tools": {"ping": "app:ping"},
            "prompts": [
                {
                    "name": "clean",
                    "description": "Tidy a shelf.",
                    "arguments": [{"name": "shelf", "description": "Where.", "required": True}],
                },
                {
                    "name": "restock",
                    "description": "Plan what to buy.",
                    "arguments": [
                        {"name": "shelf", "description": "Which.", "required": True},
                        {"name": "limit"},
                    ],
                },
            ],
            "resources": [{"uri": f"pantry://{s}", "name": s, **shelf} for s in ("left", "right")],
            "resource_templates": [{"uri_template": "pantry://jars/{jar}", "name": "jar"}],
        }
    }
    assert project.diagnostics() == []


OBJECTS = '''
    from fastmcp import FastMCP
    from fastmcp.prompts import Prompt, prompt
    from fastmcp.resources import ResourceTemplate, TextResource
    from fastmcp.server.transforms import Namespace

    class Helper:
        def plan(self, day: str) -> str: ...

    @prompt(name="marked")
    def decorated() -> str: ...
    def plain() -> str: ...
    def jar(jar: str) -> str: ...

    inner = FastMCP("inner")
    inner.add_prompt(decorated)
    inner.add_prompt(Prompt.from_function(plain, name="made"))
    inner.prompt(Helper().plan)
    inner.add_resource(TextResource(uri="notes://guide", name="guide", text="Read me."))
    inner.add_template(ResourceTemplate.from_function(jar, "notes://jars/{jar}"))

    @inner.tool
    def rake() -> str:
        """Fetch the rake."""

    server = FastMCP("outer")
    server.mount(inner, namespace="shed")
    server.add_transform(Namespace("farm"))
'''


def test_objects_are_read_and_namespaces_reach_all_that_is_mounted(project):
    found = entries(project, {"app.py": OBJECTS})
    assert found["app:inner"]["tools"] == {"rake": "app:rake"}
    assert found["app:server"] == {
        "kind": "server",
        "name": "outer",
        "tools": {"farm_shed_rake": "app:rake"},
        "prompts": [
            {"name": "farm_shed_made"},
            {"name": "farm_shed_marked"},
            {"name": "farm_shed_plan", "arguments": [{"name": "day", "required": True}]},
        ],
        "resources": [{"uri": "notes://farm/shed/guide", "name": "guide"}],
        "resource_templates": [{"uri_template": "notes://farm/shed/jars/{jar}", "name": "jar"}],
    }
    assert list(project.records()) == ["farm_shed_rake"]
    assert project.diagnostics() == []


def test_a_tool_that_is_mounted_twice_keeps_its_own_name(project):
    mounts = "\n    farm = FastMCP()\n    farm.mount(shed, 'a')\n    farm.mount(shed, 'b')\n"
    code = FASTMCP + "    shed = FastMCP()" + TOOL.format("shed.tool", "rake") + mounts
    assert offered(project, {"app.py": code})["app:farm"] == ["a_rake", "b_rake"]
    assert list(project.records()) == ["rake"]


def test_a_fact_that_knows_a_tool_by_its_own_name_holds_under_a_namespace(project):
    code = FASTMCP + "    shed, farm = FastMCP(), FastMCP()" + TOOL.format("shed.tool", "rake")
    code += TOOL.format("shed.tool", "hoe") + "    exec('shed.disable(names={\"hoe\"})')"
    code += "\n    farm.mount(shed, {})"
    entries(project, {"app.py": code.replace("{})", "eval('\"a\"'))")}, live="app:farm")
    assert project.cli("record").returncode == 0
    project.write({"app.py": code.replace("{})", "'a')")}).generate()
    assert list(project.records()) == ["a_rake"]


LOW_LEVEL = """
    from mcp import types
    from mcp.server import Server

    PROMPTS = {"a": types.Prompt(name="demo", arguments=[types.PromptArgument(name="topic")])}
    LISTED = types.Tool(name="ping", description="Answer.", inputSchema={"type": "object"})
    UNLISTED = types.Tool(name="gone", description="Answer.", inputSchema={"type": "object"})
"""
VERSION_1 = """
    server = Server("low", instructions="Be brief.")

    @server.list_tools()
    async def tools():
        return [LISTED]

    @server.list_prompts()
    async def prompts():
        return list(PROMPTS.values())

    @server.list_resources()
    async def resources():
        return [types.Resource(uri="memo://a", name="a", mimeType="text/plain")]
"""
VERSION_2 = """
    async def tools(ctx, params):
        return types.ListToolsResult(tools=[LISTED])

    async def prompts(ctx, params):
        return types.ListPromptsResult(prompts=list(PROMPTS.values()))

    async def resources(ctx, params):
        listed = [types.Resource(uri="memo://a", name="a", mime_type="text/plain")]
        return types.ListResourcesResult(resources=listed)

    server = Server(
        "low", instructions="Be brief.",
        on_list_tools=tools, on_list_prompts=prompts, on_list_resources=resources,
    )
"""


@pytest.mark.parametrize("handlers", [VERSION_1, VERSION_2], ids=["1", "2"])
def test_a_low_level_server_offers_what_its_handlers_list(project, handlers):
    assert entries(project, {"app.py": LOW_LEVEL + handlers})["app:server"] == {
        "kind": "server",
        "name": "low",
        "instructions": "Be brief.",
        "tools": {"ping": "app:ping"},
        "prompts": [{"name": "demo", "arguments": [{"name": "topic"}]}],
        "resources": [{"uri": "memo://a", "name": "a", "mime_type": "text/plain"}],
    }


def test_what_source_cannot_tell_is_reported_by_name(project):
    code = """
        from fastmcp import FastMCP
        from elsewhere import load

        server = FastMCP("app", instructions=load())
        server.add_resource(load())

        @server.prompt(description=load())
        def review(): ...

        @server.resource(load())
        def guide(): ...
    """
    entry = entries(project, {"app.py": code})["app:server"]
    assert entry["prompts"] == [{"name": "review"}]
    assert entry["unread"] == ["instructions", "prompts", "resource_templates", "resources"]
    found = [(e["code"], e["message"].partition(" cannot")[0]) for e in project.diagnostics()]
    subjects = ["the instructions", "a resource", "the prompt review", "a resource of guide()"]
    assert found == [("TF412", each) for each in subjects]


def test_a_table_that_the_program_may_change_is_reported(project):
    adder = "\n    def add(prompt):\n        PROMPTS[prompt.name] = prompt\n    add(load())\n"
    entry = entries(project, {"app.py": LOW_LEVEL + adder + VERSION_2})["app:server"]
    assert (entry.get("prompts"), entry["unread"]) == (None, ["prompts"])
    assert "TF412" in [each["code"] for each in project.diagnostics()]


def test_prompts_are_kept_if_their_server_is_not_known(project):
    code = """
        def register(mcp):
            @mcp.tool()
            def weigh() -> str:
                "Weigh a jar."

            @mcp.prompt()
            def plan(): ...

            @mcp.prompt(enabled=False)
            def retired(): ...
    """
    entry = entries(project, {"jars.py": code})["jars:register.<locals>.mcp"]
    assert (list(entry["tools"]), entry["prompts"]) == (["weigh"], [{"name": "plan"}])


def test_the_servers_of_tests_are_not_in_the_contract(project):
    register = FASTMCP + "    def register(server: FastMCP):"
    register += TOOL.format("server.tool", "weigh").replace("\n", "\n    ")
    app = FASTMCP + "    from jars import register\n    app = FastMCP()\n    register(app)"
    before = entries(project, {"jars.py": register, "app.py": app})
    test = app + "\n    FastMCP().mount(app, 'trial')"
    assert entries(project, {"tests/test_jars.py": test}) == before


def test_a_module_offers_its_tools_only_where_it_is_imported(project):
    files = {
        "base.py": FASTMCP + "    server = FastMCP()",
        "jars.py": "\n    from base import server" + TOOL.format("server.tool", "weigh"),
        "lids.py": "\n    from base import server" + TOOL.format("server.tool", "turn"),
        "main.py": "import jars, lids",
    }
    assert offered(project, files) == {"base:server": ["turn", "weigh"]}
    assert offered(project, {"main.py": "import jars"}) == {
        "base:server": ["weigh"],
        "lids:server": ["turn", "weigh"],
    }


def test_a_function_that_nothing_calls_fills_no_known_server(project):
    register = FASTMCP + "    def register(server: FastMCP):"
    files = {
        "jars.py": register + TOOL.format("server.tool", "weigh").replace("\n", "\n    "),
        "app.py": FASTMCP + "    from jars import register\n    app = FastMCP()\n    register(app)",
    }
    assert offered(project, files) == {"app:app": ["weigh"]}
    files["app.py"] = files["app.py"].removesuffix("register(app)")
    assert offered(project, files) == {"app:app": [], "jars:register.<locals>.server": ["weigh"]}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ("", {"clerk": ["find"], "boss": ["pay"]}),
        ("clerk.tools = [pay]", {"clerk": ["pay"], "boss": ["pay"]}),
        ("clerk.tools.remove(find)", {"clerk": [], "boss": ["pay"]}),
        ("if input(): clerk.tools.remove(find)", {"clerk": ["find"], "boss": ["pay"]}),
        ("if False: clerk.tools.append(pay)", {"clerk": ["find"], "boss": ["pay"]}),
        ("temp = clerk.clone(name='t')", {"clerk": ["find"], "boss": ["pay"], "temp": ["find"]}),
        ("temp = clerk.clone(tools=[pay])", {"clerk": ["find"], "boss": ["pay"], "temp": ["pay"]}),
    ],
)
def test_each_agent_offers_only_its_own_tools(project, change, expected):
    code = "\n    from agents import Agent, function_tool"
    code += TOOL.format("function_tool", "find") + TOOL.format("function_tool", "pay")
    code += f"""
    def make(name, tools, handoffs=()):
        agent = Agent(name=name, tools=tools, handoffs=handoffs)
        return agent

    clerk = make("clerk", [find])
    boss = make("boss", [pay, clerk.as_tool("ask", "Ask.")], [clerk])
    {change}
    """
    assert offered(project, {"app.py": code}) == {f"app:{k}": v for k, v in expected.items()}


def test_a_toolset_gives_its_prefix_to_an_agent(project):
    code = "\n    from pydantic_ai import Agent, FunctionToolset\n    jars = FunctionToolset()"
    code += TOOL.format("jars.tool_plain", "weigh")
    code += "\n    agent = Agent('m', toolsets=[jars.prefixed('jar')])"
    assert offered(project, {"app.py": code}) == {"app:agent": ["jar_weigh"]}
    assert list(project.records()) == ["jar_weigh"]


def test_names_need_only_differ_on_each_server_if_calls_stay_there(project):
    code = FASTMCP + "    server = FastMCP()" + TOOL.format("server.tool", "weigh")
    found = entries(project, {"east.py": code, "west.py": code})
    assert [each["tools"] for each in found.values()] == [
        {"weigh": "east:weigh"},
        {"weigh": "west:weigh"},
    ]
    project.write({"both.py": "import east, west\neast.server.mount(west.server)"})
    assert [each["code"] for each in project.diagnostics()] == ["TF301", "TF301"]
    project.write({"both.py": ""}).configure(sources=["*.py"], discover="marked")
    assert [each["code"] for each in project.diagnostics()] == ["TF301", "TF301"]


@pytest.mark.parametrize(
    "code",
    [*(FEATURES.format(module=m, server=s) for m, s in SERVERS), OBJECTS, LOW_LEVEL + VERSION_2],
    ids=["fastmcp", "sdk", "mounted", "low-level"],
)
def test_verify_finds_the_entry_true_of_the_real_server(project, code):
    entries(project, {"app.py": code.replace('UNLISTED = types.Tool(name="gone"', "#")})
    done = project.cli("verify", "--live", "app:server")
    assert (done.returncode, done.stdout) == (
        0,
        "1 tool the same, 0 different, 0 not fully compared\n",
    )


@pytest.mark.parametrize("words", [("--live", "app:server"), ("--", sys.executable, "app.py")])
def test_verify_reports_what_the_real_server_has_otherwise(project, words):
    code = FEATURES.format(module="mcp.server.mcpserver", server="MCPServer")
    code += """
    exec('''
    server.remove_prompt("clean")
    server.resource("pantry://attic")(shelves)
    server._prompt_manager.get_prompt("restock").arguments[1].required = True
    server._lowlevel_server.instructions = "Empty it."
    ''')
    if __name__ == "__main__":
        server.run()
    """
    entries(project, {"app.py": code})
    done = project.cli("verify", *words)
    assert done.returncode == 1
    assert [line.removeprefix("app:server: ") for line in done.stdout.splitlines()[:-1]] == [
        'instructions: frozen "Keep the pantry full.", live "Empty it."',
        "prompts.clean: it is frozen, but not offered live",
        "prompts.restock.arguments.limit.required: frozen nothing, live true",
        "resources.pantry://attic: it is offered live, but not frozen",
    ]


def test_verify_compares_a_server_with_its_own_tools(project):
    code = FASTMCP + "    server = FastMCP()" + TOOL.format("server.tool", "weigh")
    west = code.replace("Do it", "Do so") + TOOL.format("server.tool", "label")
    entries(project, {"east.py": code, "west.py": west})
    for path, count in (("east:server", "1 tool"), ("west:server", "2 tools")):
        assert project.cli("verify", "--live", path).stdout.startswith(f"{count} the same, 0 diff")


@pytest.mark.parametrize(
    ("call", "left"),
    [
        ('server.remove_prompt("restock")', ["clean"]),
        ('server.local_provider.remove_prompt(name="clean")', ["restock"]),
        ('server.disable(names={"clean"})', ["restock"]),
        ('server.disable(keys={"prompt:clean@"})', ["restock"]),
        ('server.disable(components={"prompt"})', []),
        ('server.enable(names={"clean", "ping"}, only=True)', ["clean"]),
        ('server.disable(names={"clean"}); server.enable(names={"clean"})', ["clean", "restock"]),
        ('server.disable(names={"clean"}, components={"tool"})', ["clean", "restock"]),
        ('if input(): server.remove_prompt("clean")', ["clean", "restock"]),
    ],
)
def test_a_prompt_that_is_taken_away_is_not_listed(project, call, left):
    source = FEATURES.format(module="fastmcp", server="FastMCP") + f"    {call}\n"
    entry = entries(project, {"app.py": source})["app:server"]
    assert [each["name"] for each in entry.get("prompts", ())] == left


def test_record_resolves_what_source_cannot_tell_of_a_server(project):
    code = """
        import os
        from fastmcp import FastMCP

        server = FastMCP("app", instructions=os.path.basename("a/Be brief."))

        @server.tool
        def ping() -> str:
            "Answer."

        @server.prompt(description=os.path.basename("a/Review it."))
        def review(text: str): ...

        @server.prompt
        def plan(): ...

        @server.resource("docs://" + os.path.basename("a/guide"))
        def guide(): ...
    """
    assert "unread" in entries(project, {"app.py": code}, live="app:server")["app:server"]
    assert project.cli("record").returncode == 0
    entry = entries(project, {}, live="app:server")["app:server"]
    assert (entry["instructions"], entry.get("unread")) == ("Be brief.", None)
    assert [each.get("description") for each in entry["prompts"]] == [None, "Review it."]
    assert [each["uri"] for each in entry["resources"]] == ["docs://guide"]
    assert project.diagnostics() == []
    assert project.cli("verify").returncode == 0
    entry = entries(project, {"app.py": code.replace("brief", "long")})["app:server"]
    assert (entry.get("instructions"), entry["unread"]) == (None, ["instructions"])


def test_record_resolves_what_is_mounted_under_a_namespace(project):
    code = """
        import os
        from fastmcp import FastMCP

        inner, server = FastMCP("inner"), FastMCP("app")

        @inner.tool
        def ping() -> str:
            "Answer."

        @inner.prompt(description=os.path.basename("a/Review it."))
        def review(): ...

        @inner.resource("docs://" + os.path.basename("a/guide"))
        def guide(): ...

        server.mount(inner, namespace="kb")
    """
    entries(project, {"app.py": code}, live="app:server")
    assert project.cli("record").returncode == 0
    found = entries(project, {}, live="app:server")
    assert found["app:server"]["prompts"] == [{"name": "kb_review", "description": "Review it."}]
    uris = [found[each]["resources"][0]["uri"] for each in ("app:inner", "app:server")]
    assert (uris, project.diagnostics()) == (["docs://guide", "docs://kb/guide"], [])
    assert project.cli("verify").stdout == "1 tool the same, 0 different, 0 not fully compared\n"


def test_an_agent_has_its_handoffs_and_other_packages_tools(project):
    code = """
        from agents import Agent, WebSearchTool, function_tool, handoff

        @function_tool
        def refund() -> str:
            "Refund."

        billing, sales, poet = Agent("Billing", tools=[refund]), Agent("Sales"), Agent("Poet")
        desk = Agent(
            "Desk",
            handoffs=[billing, handoff(sales)],
            tools=[WebSearchTool(), poet.as_tool(tool_name="rhyme", tool_description="Rhyme.")],
        )
    """
    others = entries(project, {"app.py": code})["app:desk"]["other_tools"]
    assert [each["name"] for each in others] == ["Billing", "Sales", "WebSearchTool", "rhyme"]
    (project.folder / "old.json").write_bytes(
        (project.folder / "generated/tools.json").read_bytes()
    )
    entries(project, {"app.py": code.replace("[billing, ", "[")})
    done = project.cli("diff", "--against", "old.json")
    assert done.returncode == 1 and "other_tools.Billing" in done.stdout


HANDOFFS = """
    import os
    from agents import Agent, function_tool, handoff

    @function_tool
    def refund() -> str:
        "Refund."

    billing, poet = Agent("Billing", "Takes money."), Agent("Poet", "Is not sent.")
    rhyme = poet.as_tool("rhyme", "Do.")
    desk = Agent("Desk", handoffs=[billing, handoff(poet, {})], tools=[rhyme])
"""


def test_what_an_agent_is_told_of_another_is_in_the_contract(project):
    given = "tool_name_override='sing', tool_description_override='Sing a song.'"
    assert entries(project, {"app.py": HANDOFFS.format(given)})["app:desk"]["other_tools"] == [
        {"name": "Billing", "description": "Takes money."},
        {"name": "rhyme", "description": "Do."},
        {"name": "sing", "description": "Sing a song."},
    ]
    project.write({"app.py": HANDOFFS.format(given).replace("a song", "whatever it says")})
    assert project.cli("generate", "--check").returncode == 1


@pytest.mark.parametrize("given", ["input_type=dict", "tool_name_override=os.environ['NAME']"])
def test_a_handoff_that_source_cannot_tell_is_named(project, given):
    entries(project, {"app.py": HANDOFFS.format(given)})
    ((code, message),) = [(each["code"], each["message"]) for each in project.diagnostics()]
    assert code == "TF405" and f"handoff({given.partition('=')[0]}=...)" in message


def test_one_function_may_have_another_name_for_each_agent(project):
    code = """
        from pydantic_ai import Agent, Tool

        def add() -> int:
            "Add."

        plain, named = Agent(tools=[add]), Agent(tools=[Tool(add, name="plus")])
    """
    assert offered(project, {"app.py": code}) == {"app:plain": ["add"], "app:named": ["plus"]}
    project.write({"app.py": code.replace("name=", "description=")})
    assert {each["code"] for each in project.diagnostics()} == {"TF301"}


@pytest.mark.parametrize(
    ("call", "code"),
    [
        ("server = FastMCP()\nserver.mount(part, 'jar', tool_names={'weigh': 'measure'})", "TF306"),
        ("server = FastMCP.from_openapi({})\nserver.mount(part)", "TF405"),
    ],
)
def test_names_that_a_server_gets_at_run_time_are_reported(project, call, code):
    part = FASTMCP + "    part = FastMCP()" + TOOL.format("part.tool", "weigh")
    main = f"from fastmcp import FastMCP\nfrom part import part\n{call}"
    entries(project, {"part.py": part, "app.py": main})
    assert [each["code"] for each in project.diagnostics()] == [code]


@pytest.mark.parametrize("loader", ["shop/tools/__init__.py", "shop/tools.py"])
def test_a_module_that_only_imports_tools_must_be_imported_itself(project, loader):
    main = "from shop.app import server\nfrom shop import tools\nserver.run()"
    files = {
        "shop/__init__.py": "",
        "shop/app.py": FASTMCP + "    server = FastMCP()",
        "shop/jars.py": "\n    from shop.app import server" + TOOL.format("server.tool", "weigh"),
        loader: '"""Registers the tools."""\nfrom shop import jars\n__all__ = ["jars"]',
    }
    found = offered(project, {**files, "main.py": main}, sources=["shop"])
    assert found == {"shop.app:server": ["weigh"]}
    main = main.replace("from shop import tools", "")
    found = offered(project, {"main.py": main}, sources=["shop"])
    assert found == {"shop.app:server": [], "shop.jars:server": ["weigh"]}


@pytest.mark.parametrize("given", ["", "mcp"])
@pytest.mark.parametrize("decorator", ["tool", "prompt", "resource('notes://all')"])
def test_deleting_the_call_of_a_function_takes_what_it_adds_from_the_server(
    project, given, decorator
):
    server = "from fastmcp import FastMCP\nmcp = FastMCP('s')\n"
    server += "@mcp.tool\ndef a() -> str:\n    'A.'\n"
    server += f"def more({given}):\n    @mcp.{decorator}\n    def b() -> str:\n        'B.'\n"

    def own_entry(source):
        project.write({"app.py": source}).configure(sources=["app.py"], discover="marked")
        project.generate()
        entries = json.loads(project.output()["tools.json"])["servers"]
        return next(each for each in entries if each["source"] == "app:mcp")

    assert '"b"' in json.dumps(own_entry(f"{server}more({given})"))
    assert '"b"' not in json.dumps(own_entry(server))
    assert b'"b"' in project.output()["tools.json"]


def verified(project, source):
    found = entries(project, {"app.py": source}, live="app:server", ignore=["TF103"])
    assert project.diagnostics() == []
    assert project.cli("verify").returncode == 0
    return found["app:server"]


def test_a_subclass_that_registers_later_and_calls_its_base_by_name(project):
    source = '''
        from mcp.server import MCPServer

        class Later(MCPServer):
            def __init__(self, name):
                MCPServer.__init__(self, name)
                self.waiting = []
            def keep(self, kind):
                return lambda function: self.waiting.append((kind, function)) or function
            def start(self):
                for kind, function in self.waiting:
                    if kind == "tool":
                        MCPServer.add_tool(self, function)
                    else:
                        register = MCPServer.resource(self, "shop://stock", name="The stock")
                        register(function)

        def ping() -> str:
            """Answer."""

        def stock() -> str:
            """Count."""

        server = Later("shop")
        server.keep("tool")(ping)
        server.keep("resource")(stock)
        server.start()
    '''
    server = verified(project, source)
    assert list(server["tools"]) == list(project.records()) == ["ping"]
    assert [each["uri"] for each in server["resources"]] == ["shop://stock"]


WRAPPED = '''
    import functools
    from mcp.server import MCPServer
    from mcp.types import ToolAnnotations

    server = MCPServer("shop")
    READS = ToolAnnotations(readOnlyHint=True)

    def logged(function):
        @functools.wraps(function)
        def wrapper(**keywords):
            return function(**keywords)
        return wrapper

    def offer(function, hints=None):
        server.add_tool(logged(function), annotations=hints or READS)

    def find(n: int) -> str:
        """Find."""

    def wipe() -> str:
        """Wipe."""

    offer(find)
    offer(wipe, ToolAnnotations(destructiveHint=True))
'''


def test_a_contract_reads_through_a_wrapper_and_a_helpers_default_hints(project):
    assert list(verified(project, WRAPPED)["tools"]) == ["find", "wipe"]
    options = {name: each["options"] for name, each in project.records().items()}
    assert options["find"]["read_only"] and options["wipe"]["destructive"]
    assert "read_only" not in options["wipe"]


@pytest.mark.parametrize(
    ("change", "dispatch"), [("", True), ("wrapper.__doc__ = input(); ", False)]
)
def test_a_wrapper_that_is_called_or_differs_is_refused(change, dispatch, project):
    project.write({"app.py": WRAPPED.replace("return wrapper", f"{change}return wrapper")})
    project.configure(sources=["app.py"], discover="marked", dispatch=dispatch)
    assert "TF404" in {each["code"] for each in project.diagnostics()}


def test_two_factories_may_each_make_a_tool_of_one_name(project):
    factory = '''
def {0}():
    toolset = FunctionToolset()
    @toolset.tool_plain
    def read() -> str:
        """Read from the {0}."""
    return toolset
'''
    source = "from pydantic_ai import FunctionToolset" + "".join(
        map(factory.format, ["disk", "web"])
    )
    project.write({"app.py": source})
    project.configure(sources=["app.py"], discover="marked", dispatch=False)
    assert project.diagnostics() == []
    tools = json.loads((project.folder / "generated/tools.json").read_text())["tools"]
    assert [each["description"] for each in tools] == ["Read from the disk.", "Read from the web."]


def test_a_server_may_disable_the_resources_of_one_that_it_mounts(project):
    code = FASTMCP + "    part, whole = FastMCP(), FastMCP()" + TOOL.format("part.tool", "weigh")
    code += """
    @part.resource("jars://secret", tags={"internal"})
    def secret() -> str: ...
    whole.disable(tags={"internal"})
    whole.mount(part)
    """
    found = entries(project, {"app.py": code})
    assert "resources" in found["app:part"] and "resources" not in found["app:whole"]
