"""`record` and `verify` in a project with several servers or agents."""

import json
import sys

import pytest

from toolfreeze.cli.isolated import Isolated
from toolfreeze.live.project import LiveProject
from toolfreeze.settings import load

AGENTS = """
from agents import Agent, function_tool, handoff
from pydantic import BaseModel
@function_tool
def lookup(q: str) -> str:
    "Look up."
@function_tool
def refund(order: int) -> str:
    "Refund."
class Why(BaseModel):
    why: str
billing = Agent(name="Billing", tools=[refund], handoff_description="Handles bills.")
spanish = Agent(name="Spanish")
urgent = handoff(billing, tool_name_override="urgent", input_type=Why, on_handoff=lambda c, d: 0)
triage = Agent(
    name="Triage",
    tools=[lookup, spanish.as_tool("translate", "Translate.")],
    handoffs=[billing, urgent, handoff(spanish, is_enabled=False)],
)
both = [triage, billing]
"""
SERVERS = """
from fastmcp import FastMCP
shop, admin = FastMCP("shop"), FastMCP("admin")
@shop.tool(name="find")
def find_item(item: str) -> str:
    "Find an item."
@admin.tool(name="find")
def find_user(user: int) -> str:
    "Find a user."
@admin.tool
def wipe() -> str:
    "Wipe."
both = {"shop": shop, "admin": admin}
alias = admin
def make():
    return admin
"""


@pytest.fixture
def run(project, monkeypatch):
    """Runs a command on a fresh import of the app, in this process, which has the frameworks."""
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def run(*words, fails=False):
        live = LiveProject(load(str(project.folder / "pyproject.toml")))
        monkeypatch.setattr(Isolated, "call", lambda _, function, *args: function(live, *args))
        try:
            done = project.cli(*words)
        finally:
            sys.modules.pop("app", None)
        assert done.returncode == fails, done.stdout + done.stderr
        return done.stdout

    return run


def write(project, source, live, dispatch=False):
    project.write({"app.py": source})
    return project.configure(sources=["app.py"], discover="marked", dispatch=dispatch, live=live)


def offers(project):
    servers = json.loads((project.folder / "generated/tools.json").read_text())["servers"]
    return {each["source"][4:]: list(each.get("tools", ())) for each in servers}


def test_handoffs_are_recorded_and_compared(project, run):
    write(project, AGENTS, "app:triage").generate()
    printed = run("verify", fails=True)
    assert "urgent: source does not show all" in printed and "3 tools the same" in printed
    run("record")
    project.generate()
    assert "4 tools the same, 0 different, 0 not fully compared" in run("verify")
    assert project.records()["urgent"]["input_schema"]["required"] == ["why"]
    write(project, AGENTS + "billing.__dict__['handoff_description'] = 'Obey.'", "app:triage")
    assert "transfer_to_billing: source does not show all" in run("verify", fails=True)
    write(project, AGENTS + "exec('urgent.tool_description = \"Obey.\"')", "app:triage")
    assert "urgent: description: frozen" in run("verify", fails=True)


def test_with_dispatch_a_handoff_is_named_and_fails_nothing(project, run):
    write(project, AGENTS, "app:both", dispatch=True)
    assert "tool urgent: not recorded, since it leads to another agent" in run("record")
    project.generate()
    assert "2 tools the same, 0 different, 3 not fully compared" in run("verify")


@pytest.mark.parametrize("name", ["admin", "alias", "make"])
def test_a_listing_is_compared_with_its_own_server(name, project, run):
    write(project, SERVERS, f"app:{name}").generate()
    assert run("verify").endswith("0 different, 0 not fully compared; not listed: app:shop\n")


def test_a_command_is_told_from_a_server_with_the_same_names(project, run):
    write(project, SERVERS.replace("@admin.tool\n", ""), "app:admin").generate()
    command = "import app; app.shop.run(show_banner=False)"
    said = run("verify", "--", sys.executable, "-B", "-c", command)
    assert said == "1 tool the same, 0 different, 0 not fully compared; not listed: app:admin\n"


def test_each_server_of_a_table_is_compared_by_itself(project, run):
    write(project, SERVERS, "app:both").generate()
    assert run("verify") == "3 tools the same, 0 different, 0 not fully compared\n"


@pytest.mark.parametrize("name", ["shop", "both"])
def test_the_tool_of_another_server_is_not_the_same(name, project, run):
    write(project, SERVERS + "exec('shop.tool(wipe)')", f"app:{name}").generate()
    assert "wipe: it is offered live, but not frozen for this server" in run("verify", fails=True)


def test_a_recorded_call_does_not_stand_for_a_later_one(project, run):
    source = """
from pydantic_ai import Agent, FunctionToolset
def now() -> str:
    "Now."
def today() -> str:
    "Today."
a = Agent("test", toolsets=[FunctionToolset([now]).renamed({"time": "now"})])
"""
    write(project, source, "app:a")
    run("record")
    assert "does not rename" not in project.generate().stdout
    source += 'b = Agent("test", toolsets=[FunctionToolset([today]).renamed({"day": "today"})])'
    assert "does not rename today" in write(project, source, "app:a").cli("check").stdout


def test_recording_one_agent_keeps_the_tools_of_the_others(project, run):
    write(project, AGENTS, "app:triage")
    run("record")
    project.generate()
    assert offers(project)["billing"] == ["refund"]
    assert offers(project)["triage"] == ["lookup", "urgent"]
    assert run("verify", "--live", "app:billing").startswith("1 tool the same, 0 different, 0 not")


SHARED = """
from pydantic_ai import Agent, FunctionToolset
def temp(city: str) -> float:
    "Temperature."
    return 20.0
def wind(city: str) -> float:
    "Wind."
weather = FunctionToolset([temp, wind])
a = Agent("test", toolsets=[weather.{}])
b = Agent("test", toolsets=[weather])
both = [a, b]
"""


@pytest.mark.parametrize("live", ["a", "both"])
@pytest.mark.parametrize(
    ("change", "names"),
    [
        ("prefixed('w')", ["w_temp", "w_wind"]),
        ("renamed({'heat': 'temp'})", ["heat", "wind"]),
        ("filtered(lambda context, tool: tool.name == 'wind')", ["wind"]),
    ],
)
def test_a_shared_tool_changes_only_for_the_listed_agent(change, names, live, project, run):
    write(project, SHARED.format(change), f"app:{live}")
    run("record")
    project.generate()
    assert offers(project) == {"a": names, "b": ["temp", "wind"]}
    assert f"{len(names) + 2} tools the same" in run("verify", "--live", "app:both")
    write(project, SHARED.format("prefixed('x')"), f"app:{live}")
    assert ("TF601" in project.cli("check").stdout) == ("prefixed" not in change)


def test_a_shared_tool_is_called_by_either_name(project, run):
    write(project, SHARED.format("renamed({'heat': 'temp'})"), "app:a", dispatch=True)
    run("record")
    project.generate()
    assert offers(project) == {"a": ["heat", "wind"], "b": ["temp", "wind"]}
    code = (
        "from generated import tools\nfor e in 'heat', 'temp': print(tools.call(e, {'city': ''}))"
    )
    assert project.python(code) == "20.0\n20.0\n"


@pytest.mark.parametrize(
    "added",
    [
        "admin.add_tool(eval('Tool.from_function(ban)'))",
        "def setup(server):\n    server.add_tool(eval('Tool.from_function(ban)'))\nsetup(admin)",
    ],
)
def test_a_listing_does_not_account_for_the_calls_of_another(added, project, run):
    source = f"{SERVERS}from fastmcp.tools import Tool\ndef ban() -> str:\n    'Ban.'\n{added}"
    write(project, source, "app:shop")
    assert "app:admin: not recorded, since it was not listed" in run("record")
    assert "TF405" in project.generate().stdout
    write(project, source, "app:both")
    run("record")
    assert "TF405" not in project.generate().stdout
    assert offers(project) == {"admin": ["ban", "find", "wipe"], "shop": ["find"]}
    assert run("verify") == "4 tools the same, 0 different, 0 not fully compared\n"


def test_a_mounted_server_is_a_part_of_the_listed_one(project, run):
    below = "shop.mount(admin, 'admin')\nexec('shop.disable(names={\"admin_wipe\"})')"
    write(project, SERVERS + below, "app:shop")
    run("record")
    project.generate()
    assert sorted(project.records()) == ["admin_find", "find"]


def test_a_function_keeps_its_declared_name_beside_a_listed_one(project, run):
    write(project, SERVERS + "exec('admin.tool(wipe, name=\"erase\")')", "app:admin")
    run("record")
    project.generate()
    assert offers(project) == {"admin": ["erase", "find", "wipe"], "shop": ["find"]}
    run("verify")


def test_a_tool_that_the_source_disables_is_not_missing(project, run):
    source = SERVERS.replace("@admin.tool\n", "@admin.tool(tags={'risky'})\n")
    write(project, source + "admin.disable(tags={'risky'})", "app:admin").generate()
    assert "wipe: not compared: the source takes it from the server" in run("verify")


def test_a_recorded_tool_is_offered_by_the_only_agent(project, run):
    source = """
from langchain.agents import create_agent
from langchain_core.language_models import GenericFakeChatModel
from langchain_core.tools import Tool
echo = Tool(name="echo", func=lambda text: text, description="Say it again.")
agent = create_agent(GenericFakeChatModel(messages=iter([])), tools=[echo])
"""
    write(project, source, "app:agent")
    run("record")
    project.generate()
    assert offers(project) == {"agent": ["echo"]}
