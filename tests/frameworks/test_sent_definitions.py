"""What a provider's SDK is given, where that is not a hand-written definition as it stands."""

import json
import textwrap

import pytest

HEAD = """
import copy, inspect, json, os
import openai
from pydantic import BaseModel, Field

client = None
"""
TOOLS = """
TOOLS = [{"type": "function", "function": {
    "name": "now", "description": "The time.", "parameters": {"type": "object", "properties": {}}}}]
"""
SEND = "\ndef chat():\n    return client.chat.completions.create(model='x', tools={})\n"
STRICT = 'def strict(t): return {**t, "function": {**t["function"], "strict": True}}\n'


def build(project, source, files=None, **settings):
    project.write({"app.py": HEAD + source, **(files or {})})
    project.configure(**{"sources": ["*.py"], "discover": "marked", "dispatch": False, **settings})
    found = project.diagnostics("--keep-going")
    others = ("TF004", "TF103", "TF208")
    return [(each["code"], each["message"]) for each in found if each["code"] not in others]


def frozen(project):
    tools = json.loads((project.folder / "generated/tools.json").read_bytes())["tools"]
    return [(each["name"], each["options"]["strict"]) for each in tools]


def in_function(body):
    return "def chat():\n" + textwrap.indent(body + "\nclient.responses.create(tools=sent)", "    ")


LOOP = 'for t in {}:\n    t["function"]["strict"] = True\n'
EDITS = {
    "a loop": TOOLS + LOOP.format("TOOLS"),
    "appended": TOOLS.replace("TOOLS = [", "TOOLS = []\nTOOLS.append(").replace("}]", "})")
    + LOOP.format("TOOLS"),
    "added": TOOLS.replace("TOOLS =", "TOOLS = []\nTOOLS +=") + LOOP.format("TOOLS"),
    "nested": TOOLS.replace("TOOLS = [", "ALL = {'a': [").replace("}]", "}]}")
    + LOOP.format("ALL['a']"),
    "the last one": TOOLS + 'TOOLS[-1]["cache_control"] = {"type": "ephemeral"}',
    "a deep copy": TOOLS + in_function("sent = copy.deepcopy(TOOLS)\n" + LOOP.format("sent")),
    "a local list": in_function(TOOLS.replace("TOOLS", "sent") + LOOP.format("sent")),
    "an item replaced": TOOLS + STRICT + in_function("sent = [*TOOLS]\nsent[0] = strict(sent[0])"),
    "a copy that source cannot tell": TOOLS
    + STRICT.replace("True", "os.getenv('A')")
    + SEND.format("[strict(t) for t in TOOLS]"),
    "another package's copy": TOOLS + SEND.format("[os.convert(t) for t in TOOLS]"),
    "another package's copies": TOOLS + SEND.format("os.convert(TOOLS)"),
}


@pytest.mark.parametrize("source", EDITS.values(), ids=EDITS)
def test_a_definition_that_is_edited_is_reported(project, source):
    ((code, message),) = build(project, source)
    assert code == "TF407" and message.startswith("now ")


COPIES = {
    "a comprehension": "SENT = [strict(t) for t in TOOLS]" + SEND.format("SENT"),
    "the same name": "TOOLS = [strict(t) for t in TOOLS]" + SEND.format("TOOLS"),
    "map": SEND.format("list(map(strict, TOOLS))"),
    "a filter": SEND.format("[strict(t) for t in TOOLS if os.getenv('A')] or openai.omit"),
    "a helper": "def every(ts): return [strict(t) for t in ts]" + SEND.format("every(TOOLS)"),
    "a loop": in_function(
        "sent = []\nfor t in TOOLS:\n    made = strict(t)\n    sent.append(made)"
    ),
    "a parameter": "def go(tools): client.responses.create(tools=tools)\ngo([strict(TOOLS[0])])",
    "keywords": "def go():\n    given = {}\n    given['tools'] = [strict(t) for t in TOOLS]\n"
    "    client.responses.create(**given)",
    "an attribute": "class A:\n    def __init__(self):\n        self.tools = [strict(TOOLS[0])]\n"
    "    def go(self):\n        client.responses.create(tools=self.tools)",
}


@pytest.mark.parametrize("source", COPIES.values(), ids=COPIES)
def test_an_edited_copy_is_frozen_in_place_of_the_definition(project, source):
    assert build(project, TOOLS + STRICT + source) == []
    assert frozen(project) == [("now", True)]


def test_a_copy_may_be_made_in_another_module_and_the_cache_sees_it(project):
    def sending(tools):
        files = {"chat.py": f"from app import *\n{STRICT}{SEND.format(tools)}"}
        assert build(project, TOOLS, files) == []
        return frozen(project)

    assert sending("None") == sending("TOOLS") == [("now", False)]
    assert sending("[strict(t) for t in TOOLS]") == [("now", True)]
    renamed = '[{"function": {**t["function"], "name": "my_now"}} for t in TOOLS]'
    assert sending(renamed) == [("my_now", False)]


HELPER = """
def weather(city: str):
    "Tell it."
def describe(f):
    properties = {name: {"type": "string"} for name in inspect.signature(f).parameters}
    schema = {"type": "object", "properties": properties}
    return {"type": "function", "name": f.__name__, "description": f.__doc__, "parameters": schema}
"""
UNREAD = {
    "json.load(f)": "with open('more.json') as f:\n    TOOLS += json.load(f)",
    "open(path)": "def load(path): return json.load(open(path))\nTOOLS.extend(load('more.json'))",
    "weather is": HELPER + "TOOLS = [describe(f) for f in [weather]] + TOOLS",
    "weather is left": HELPER.replace("    schema =", "    while 0: pass\n    schema =")
    + "TOOLS.append(describe(weather))",
    "now is": LOOP.format("TOOLS"),
}


@pytest.mark.parametrize("said", UNREAD)
def test_what_is_sent_and_not_read_is_named_until_it_is_recorded(project, said):
    more = [{"name": "weather", "description": "Tell it.", "parameters": {"type": "object"}}]
    source = TOOLS + UNREAD[said] + SEND.format("TOOLS")
    ((code, message),) = build(project, source, {"more.json": json.dumps(more)}, live="app:TOOLS")
    assert code == "TF407" and said in message
    assert project.cli("record").returncode == 0
    assert build(project, source, live="app:TOOLS") == []
    both = [("now", False), ("weather", False)]
    assert frozen(project) == ([("now", True)] if said == "now is" else both)
    assert project.cli("verify").returncode == 0


@pytest.mark.parametrize(
    "source",
    [
        'for t in TOOLS:\n    t["handler"] = print' + SEND.format("TOOLS"),
        SEND.format("[*TOOLS, {'type': 'web_search'}] if os.getenv('A') else openai.NOT_GIVEN"),
        "def go(tools, on):\n    client.responses.create(tools=[os.convert(t) for t in tools])",
        "def go(session):\n    client.responses.create(tools=session.list_tools())",
        "from generated import tools" + SEND.format("tools.schemas('openai')"),
        SEND.format("[{'type': 'function', **t['function']} for t in TOOLS]"),
        "def pick(ts): return [t for t in ts if os.getenv('A')]" + SEND.format("pick(TOOLS)"),
    ],
)
def test_ordinary_code_is_not_reported(project, source):
    assert build(project, TOOLS + source) == []
    assert frozen(project) == [("now", False)]


MODELS = '''
class Place(BaseModel):
    city: str = "Oslo"
class Order(BaseModel):
    """Get an order."""
    to: Place = Field(description="Where.")
    stops: list[Place] | None = None
'''


@pytest.mark.parametrize(
    "listed",
    [
        "[openai.pydantic_function_tool(Order)]",
        "[openai.pydantic_function_tool(Order, name='order', description='Get it.')]",
        "[openai.pydantic_function_tool(each) for each in (Order, Place)]",
    ],
)
def test_a_model_is_frozen_as_openai_describes_it(project, listed):
    found = build(project, f"{MODELS}TOOLS = {listed}", providers=["openai"])
    assert "TF407" not in dict(found)
    sent = json.loads(project.python("import app, json; print(json.dumps(app.TOOLS))"))
    assert len(project.records()) == len(sent)
    for each in (each["function"] for each in sent):
        record = project.records()[each["name"]]
        assert record["description"] == each.get("description", "")
        assert (record["input_schema"], record["options"]["strict"]) == (each["parameters"], True)


def test_a_model_that_source_cannot_tell_is_named(project):
    source = "class Order(BaseModel):\n    to: os.Place\nT = openai.pydantic_function_tool(Order)"
    assert dict(build(project, source))["TF407"].startswith("Order ")


GEMINI = '''
from google.genai import types
def weather(city: str) -> str:
    """Tell it."""
NAMES = types.Schema(type="ARRAY", items=types.Schema(type=types.Type.STRING), min_items=1)
LIGHTS = types.FunctionDeclaration(name="lights", description="Dim.", parameters=types.Schema(
    type=types.Type.OBJECT, properties={"rooms": NAMES}, required=["rooms"]))
NOW = types.FunctionDeclaration(name="now", description="The time.")
CONFIG = types.GenerateContentConfig(tools=[
    types.Tool(function_declarations=[LIGHTS, NOW]),
    types.Tool(google_search=types.GoogleSearch()),
    weather,
])
'''


def test_geminis_declarations_are_read_and_its_functions_are_named(project):
    pytest.importorskip("google.genai")
    ((code, message),) = build(project, GEMINI)
    assert code == "TF407" and '"app:weather" to `functions`' in message
    dump = "model_dump_json(by_alias=True, exclude_none=True)"
    sent = project.python(f"import app; print(app.LIGHTS.parameters.json_schema.{dump})")
    assert project.records()["lights"]["input_schema"] == json.loads(sent)
    assert "TF407" not in dict(build(project, GEMINI, functions=["app:weather"]))
    assert sorted(project.records()) == ["lights", "now", "weather"]
    verified = project.cli("verify", "--live", "app:CONFIG")
    assert verified.returncode == 0 and "3 tools the same" in verified.stdout


SCHEMA = {"type": "object", "properties": {"a": {"type": "integer"}}, "required": ["a"]}
DECORATOR = """
KEPT, LISTED = {{}}, []
def tool(description, parameters, name=None):
    def decorate(f):
        made = {{"name": name or f.__name__, "description": description, "parameters": parameters}}
        made["description"] += " it."
        {}
        return f
    return decorate
"""
USE = f"@tool(description='Negate', parameters={SCHEMA})\ndef negate(a): return -a\n"


@pytest.mark.parametrize("dispatch", [True, False])
@pytest.mark.parametrize(
    "stored", ["KEPT[f.__name__] = dict(fn=f, spec=made)", "LISTED.append(made)", "f.spec = made"]
)
def test_a_projects_own_decorator_gives_the_definition_that_it_builds(project, stored, dispatch):
    files = {"own.py": DECORATOR.format(stored)}
    assert build(project, "from own import tool\n" + USE, files, dispatch=dispatch) == []
    record = project.records()["negate"]
    assert (record["description"], record["input_schema"]) == ("Negate it.", SCHEMA)
    if dispatch:
        assert project.python("from generated import *; print(tools.call('negate', dict(a=1)))")


def test_what_a_decorator_builds_at_run_time_is_named_once(project):
    source = DECORATOR.format("LISTED.append(made)") + USE.replace("'Negate'", "os.sep")
    ((code, message),) = build(project, source, live="app:LISTED")
    assert code == "TF407" and message.startswith("negate ")
    assert project.cli("record").returncode == 0
    assert build(project, source, live="app:LISTED") == []
    assert project.records()["negate"]["input_schema"] == SCHEMA


def test_a_decorator_that_reads_the_signature_is_named_unless_it_is_a_marker(project):
    source = f"""{HELPER}
LISTED = []
def offer(f):
    LISTED.append(describe(f))
    return f
@offer
def rain(city: str):
    "Tell it."
"""
    ((code, message),) = build(project, source + SEND.format("LISTED"))
    assert code == "TF407" and message.startswith("rain ")
    assert build(project, source, decorators=["app.offer"]) == []
    assert list(project.records()) == ["rain"]


@pytest.mark.parametrize(
    "theirs",
    [
        {"type": "web_search"},
        {"type": "web_search_20250305", "name": "web_search", "max_uses": 5},
        {"google_search": {"exclude_domains": ["a.example"]}},
        {"systemTool": {"name": "nova_grounding"}},
    ],
)
def test_a_providers_own_tool_is_in_the_contract_and_is_passed_over_live(project, theirs):
    source = TOOLS + f"TOOLS.append({theirs})" + SEND.format("TOOLS")
    assert build(project, source, live="app:TOOLS") == []
    assert project.cli("record").returncode == 0
    assert build(project, source, live="app:TOOLS") == []
    verified = project.cli("verify")
    assert verified.returncode == 0 and "1 tool the same" in verified.stdout
    (project.folder / "old.json").write_bytes(project.output()["tools.json"])
    build(project, source.replace(str(theirs), "{'type': 'bash_20250124', 'name': 'bash'}"))
    compared = project.cli("diff", "--against", "old.json")
    assert compared.returncode == 1 and "other_tools.bash_20250124" in compared.stdout


REGISTRY = """
import dataclasses
@dataclasses.dataclass
class Spec:
    name: str
    description: str
    parameters: dict
class Registry:
    def __init__(self):
        self.tools, self.sent = {{}}, []
    def register(self, name, description, parameters, fn):
        if name in self.tools:
            raise ValueError(name)
        self.tools[name] = {}
    def schemas(self):
        made = [dict(name=n, description=e[0], parameters=e[1]) for n, e in self.tools.items()]
        return [dict(type="function", function=each) for each in made]
registry = Registry()
KEPT = {{}}
def new_tool(name, description, schema, fn):
    KEPT["my_" + name] = dict(description=description + "!", parameters=schema, fn=fn)
"""
ENTRY = '{"description": description, "parameters": parameters, "fn": fn}'
NEGATE = "from own import *\ndef minus(a): return -a\n"
REGISTER = f"registry.register('negate', 'Negate.', {SCHEMA}, minus)"


@pytest.mark.parametrize(
    ("stored", "use", "name", "description"),
    [
        (ENTRY, REGISTER, "negate", "Negate."),
        ("Spec(name, description, parameters)", REGISTER, "negate", "Negate."),
        (ENTRY, f"def set_up():\n    {REGISTER}", "negate", "Negate."),
        (ENTRY, f"for n in ['a']:\n    registry.register(n, 'A.', {SCHEMA}, minus)", "a", "A."),
        (ENTRY, f"new_tool('a', 'A', schema={SCHEMA}, fn=minus)", "my_a", "A!"),
    ],
)
def test_what_a_registry_stores_is_frozen(project, stored, use, name, description):
    assert build(project, NEGATE + use, {"own.py": REGISTRY.format(stored)}) == []
    ((frozen_name, record),) = project.records().items()
    assert (frozen_name, record["description"]) == (name, description)
    assert record["input_schema"] == SCHEMA


def test_a_registered_tool_is_called_through_the_function_that_it_was_given(project):
    files = {"own.py": REGISTRY.format(ENTRY)}
    assert build(project, NEGATE + REGISTER, files, dispatch=True) == []
    called = project.python("from generated import *; print(tools.call('negate', dict(a=1)))")
    assert called.strip() == "-1"


@pytest.mark.parametrize("use", [REGISTER, f"def add(registry):\n    {REGISTER}\nadd(registry)"])
def test_a_registered_tool_that_source_cannot_tell_is_named_until_it_is_recorded(project, use):
    files = {"own.py": REGISTRY.format("description, parameters, fn")}
    source = f"{NEGATE}{use}\nLISTED = registry.schemas()"
    ((code, message),) = build(project, source, files, live="app:LISTED")
    assert code == "TF407" and message.startswith("negate ")
    assert project.cli("record").returncode == 0
    assert build(project, source, live="app:LISTED") == []
    assert project.records()["negate"]["input_schema"] == SCHEMA


def test_other_things_may_be_registered(project):
    source = "os.register('a', 'b', {'c': 1})\nos.register('a', print, {'properties': {}})\n"
    source += "os.register(print, name='a', description='b', output_schema={'properties': {}})"
    assert build(project, TOOLS + source) == []
