"""Tool definitions that are written by hand, as dicts, calls and classes."""

import json
import textwrap

import pytest

SCHEMA = {
    "type": "object",
    "properties": {"city": {"type": "string", "description": "Its name."}},
    "required": ["city"],
}
HEAD = f"""
import copy, dataclasses, enum, os
from pydantic import BaseModel, Field

SCHEMA = {SCHEMA!r}
"""
FLAT = '"name": "weather", "description": "Tell it.", "input_schema": SCHEMA'
TOOLS = f"TOOLS = [{{{FLAT}}}]\n"


def build(project, source, files=None, **settings):
    head = HEAD + "from mcp import types\n" * ("types." in source)
    project.write({"app.py": head + textwrap.dedent(source), **(files or {})})
    project.configure(**{"sources": ["*.py"], "discover": "marked", "dispatch": False, **settings})
    found = project.diagnostics("--keep-going")
    return [(each["code"], each["message"]) for each in found if each["code"] != "TF208"]


def call(project, name, arguments, tools="tools"):
    code = f"""
        import app
        from generated import tools
        block = dict(type="tool_use", id="c", name={name!r}, input={arguments!r})
        print({tools}.run([block])[0].text)
    """
    return project.python(code).strip()


FORMS = {
    "Anthropic": TOOLS,
    "Chat Completions": """
        TOOLS = [{"type": "function", "function": {
            "name": "weather", "description": "Tell it.", "parameters": SCHEMA}}]
        def ask(client):
            return client.chat.completions.create(tools=TOOLS)
    """,
    "Responses, in a call": """
        def ask(client):
            client.responses.create(tools=[
                dict(type="function", name="weather", description="Tell it.", parameters=SCHEMA)])
    """,
    "Bedrock": """
        CONFIG = {"tools": [{"toolSpec": {
            "name": "weather", "description": "Tell it.", "inputSchema": {"json": SCHEMA}}}]}
    """,
    "a Strands module": """
        TOOL_SPEC = {"name": "weather", "description": "Tell it.", "inputSchema": {"json": SCHEMA}}
        def weather(tool, **kwargs): ...
    """,
    "a variable that only has the name of Strands'": f"TOOL_SPEC = {{{FLAT}}}",
    "an SDK's TypedDicts": """
        from openai.types.chat import ChatCompletionToolParam as Param
        from openai.types.shared_params import FunctionDefinition
        TOOL = Param(type="function", function=FunctionDefinition(
            name="weather", description="Tell it.", parameters=SCHEMA))
    """,
    "MCP, named by an enum": """
        class Names(str, enum.Enum):
            WEATHER = "weather"
        TOOL = types.Tool(name=Names.WEATHER, description="Tell it.", inputSchema=SCHEMA)
    """,
    "a comprehension": """
        TABLE = {"weather": ("Tell it.", SCHEMA)}
        TOOLS = [types.Tool(name=n, description=d, inputSchema=s) for n, (d, s) in TABLE.items()]
    """,
    "a loop": """
        TOOLS = []
        for name in ["weather"]:
            TOOLS.append({"name": name, "description": "Tell it.", "input_schema": SCHEMA})
    """,
    "a helper": """
        def define(name, description, **properties):
            schema = {"type": "object", "properties": {}}
            for key, text in properties.items():
                schema["properties"][key] = {"type": "string", "description": text}
                schema.setdefault("required", []).append(key)
            return {"name": name, "description": description, "input_schema": schema}
        TOOLS = [define("weather", "Tell it.", city="Its name.")]
    """,
    "changed before it is returned": """
        def tools():
            tool = {"name": "weather", "description": "Tell", "input_schema": copy.deepcopy(SCHEMA)}
            tool["description"] += " it."
            return [tool]
    """,
    "a dataclass": """
        @dataclasses.dataclass
        class Spec:
            name: str
            description: str
            parameters: dict
        TOOLS = [Spec("weather", "Tell it.", SCHEMA)]
    """,
    "a registry": """
        from plugins import registry
        registry.add(name="weather", description="Tell it.", parameters=SCHEMA, icon=os.sep)
    """,
    "a handler class": """
        class Handler:
            def __init__(self, name):
                self.client = connect()
                self.name = name
        class Weather(Handler):
            def __init__(self):
                super().__init__("weather")
            def describe(self):
                return types.Tool(name=self.name, description="Tell it.", inputSchema=SCHEMA)
    """,
    "a base class of pydantic's": """
        class Base(BaseModel):
            name: str
            description: str
            parameters: dict | None = None
        class Weather(Base):
            name: str = "weather"
            description: str = Field(default="Tell it.")
            parameters: dict = SCHEMA
    """,
    "a base class that writes the definition": """
        class Base:
            def definition(self):
                schema = {"type": "object", "properties": self.inputs, "required": [*self.inputs]}
                return {"name": self.name, "description": self.description, "parameters": schema}
        class Weather(Base):
            name = "weather"
            inputs = SCHEMA["properties"]
            @property
            def description(self):
                return "Tell it."
    """,
    "a class decorator, and classes of schemas": """
        class Text:
            def __init__(self, about):
                self.about = about
            def json(self):
                return {"type": "string", "description": self.about}
        def takes(**inputs):
            def decorate(cls):
                written = {name: each.json() for name, each in inputs.items()}
                cls.parameters = {"type": "object", "properties": written, "required": [*inputs]}
                return cls
            return decorate
        @takes(city=Text("Its name."))
        class Weather:
            name = "weather"
            description = "Tell it."
    """,
    "another package's base class": """
        from agentkit import CallableTool2
        class Weather(CallableTool2[dict]):
            name, description, params = "weather", "Overridden.", SCHEMA
            def __init__(self):
                super().__init__(description="Tell it.")
    """,
    "twice over, and through a converter": f"""
        {TOOLS}
        LISTED = [types.Tool(name=t["name"], description=t["description"],
                             inputSchema=t["input_schema"]) for t in TOOLS]
        def convert(t):
            return {{"name": t.name, "description": t.description, "parameters": t.schema}}
    """,
}


@pytest.mark.parametrize("source", FORMS.values(), ids=FORMS)
def test_a_definition_is_frozen_as_written(project, source):
    assert build(project, source) == []
    ((name, record),) = project.records().items()
    assert (name, record["description"]) == ("weather", "Tell it.")
    assert record["input_schema"] == SCHEMA
    assert record["output_schema"] is None


@pytest.mark.parametrize("method", ["model_json_schema", "schema"])
def test_a_models_schema_is_the_one_that_pydantic_writes(project, method):
    source = '''
        class Place(BaseModel):
            """Somewhere."""
            city: str = Field(description="Its name.", max_length=9)
        TOOL = types.Tool(name="weather", inputSchema=Place.model_json_schema())
    '''
    assert build(project, source.replace("model_json_schema", method)) == []
    sent = project.python("import app, json; print(json.dumps(app.Place.model_json_schema()))")
    assert project.records()["weather"]["input_schema"] == json.loads(sent)


def test_hints_and_the_output_schema_are_kept(project):
    source = """
        TOOL = types.Tool(name="weather", title="Sky", inputSchema=SCHEMA, outputSchema=SCHEMA,
                          annotations=types.ToolAnnotations(readOnlyHint=True))
    """
    assert build(project, source) == []
    record = project.records()["weather"]
    assert record["options"] == {"read_only": True, "strict": False, "title": "Sky"}
    assert record["output_schema"] == SCHEMA


@pytest.mark.parametrize(
    "source",
    [
        'ROUTE = {"name": "list", "description": "An endpoint.", "parameters": [{"in": "query"}]}',
        'CHOICE = {"type": "function", "function": {"name": "weather"}, "description": ""}',
        'class Command:\n  name = "x"\n  description = "Run it."\n  parameters = ["--all"]',
    ],
)
def test_what_only_has_the_keys_is_no_tool(project, source):
    assert [code for code, _ in build(project, source)] == ["TF004"]


UNREADABLE = {
    "description": 'T = {"name": "sky", "description": os.environ["A"], "input_schema": SCHEMA}',
    "its schema": """T = {"name": "sky", "description": "",
        "input_schema": {"type": "object", "properties": {"a": {"enum": os.listdir()}}}}""",
    "is changed": f'T = [{{{FLAT.replace("weather", "sky")}}}]\nT[0]["description"] += os.sep',
    "zone": """
        class Sky:
            name, parameters = "sky", SCHEMA
            def __init__(self, zone="UTC"):
                self.description = f"In {zone}."
    """,
    "load": """
        class Sky:
            name, description, parameters = "sky", "", SCHEMA
            def load(self):
                self.description = os.environ["A"]
    """,
}


@pytest.mark.parametrize("why", UNREADABLE)
def test_what_source_cannot_tell_is_reported_by_name(project, why):
    ((code, message),) = build(project, TOOLS + textwrap.dedent(UNREADABLE[why]))
    assert code == "TF407" and message.startswith("sky ") and why in message
    assert list(project.records()) == ["weather"]


WEATHER = "def {}({}):\n    return f'sun in {{{}}}'\n"
LINKS = {
    "a table": TOOLS + WEATHER.format("look", "city", "city") + 'RUN = {"weather": look}',
    "an item": TOOLS + WEATHER.format("look", "city", "city") + 'RUN = {}\nRUN["weather"] = look',
    "the name": TOOLS + WEATHER.format("weather", "city", "city"),
    "an entry": WEATHER.format("look", "city", "city") + f'T = {{{FLAT}, "handler": look}}',
    "a branch": TOOLS
    + WEATHER.format("look", "city", "city")
    + 'def run(name, args):\n    if name == "weather":\n        return look(**args)',
    "a class": """
        class Weather:
            name, description, parameters = "weather", "Tell it.", SCHEMA
            def execute(self, city):
                return f"sun in {city}"
    """,
}


@pytest.mark.parametrize("source", LINKS.values(), ids=LINKS)
@pytest.mark.parametrize("dispatch", [True, False])
def test_a_definition_must_agree_with_its_function(project, source, dispatch):
    found = build(project, source.replace("city)", "town)"), dispatch=dispatch)
    ((code, message),) = found
    assert code == "TF411" and "has city, which" in message and "leaves out town" in message


ONLY_CALLED = {
    "one dict": TOOLS + WEATHER.format("weather", "arguments", 'arguments["city"]'),
    "a model": TOOLS
    + "class Place(BaseModel):\n    city: str\n"
    + WEATHER.format("weather", "place: Place", "place.city"),
    "a hint that source cannot read": TOOLS + WEATHER.format("weather", "city: 'os.Town'", "city"),
    "a lambda": TOOLS
    + WEATHER.format("look", "city", "city")
    + 'RUN = {"weather": lambda given: look(given["city"])}',
}


@pytest.mark.parametrize("link", [*LINKS, *ONLY_CALLED])
def test_a_linked_definition_is_dispatched(project, link):
    assert build(project, (LINKS | ONLY_CALLED)[link], dispatch=True) == []
    tools = "tools.bind(app.Weather())" if link == "a class" else "tools"
    assert call(project, "weather", {"city": "Oslo"}, tools) == "sun in Oslo"
    assert project.records()["weather"]["input_schema"] == SCHEMA


def test_a_table_in_another_module_links_and_the_cache_sees_it_come(project):
    files = {"sky.py": WEATHER.format("look", "db, city", "db, city")}
    assert "TF410" in dict(build(project, TOOLS, files, dispatch=True))
    files["loop.py"] = """
        import sky
        RUN = {"weather": sky.look}
        def run(name, arguments):
            return RUN[name]("the db", **arguments)
    """
    assert build(project, TOOLS, files, dispatch=True) == []
    assert call(project, "weather", {"city": "Oslo"}, "tools.bind(db=1)") == "sun in (1, 'Oslo')"


@pytest.mark.parametrize(
    "branch",
    [
        'check(args)\n        return weather(args["city"])',
        'return weather(args["city"].title())',
    ],
)
def test_a_branch_that_does_more_than_call_is_not_skipped(project, branch):
    source = f'{LINKS["the name"]}def run(name, args):\n    if name == "weather":\n        {branch}'
    assert "TF410" in dict(build(project, source, dispatch=True))
    assert project.records() == {}


NOT_LINKS = {
    "an agent's own method": f"""
        class Agent(os.Base):
            def run(self, prompt):
                return self.client.create(tools=[{{{FLAT}}}])
    """,
    "a namesake that is called by hand": TOOLS
    + WEATHER.format("weather", "client, where", "where")
    + "def run(name, args):\n    return weather(connect(), args['city'])",
    "a table of something else": TOOLS
    + WEATHER.format("show", "args", "args")
    + 'SHOW = {"weather": show}\n'
    + 'def run(name, args):\n    if name == "weather":\n        return os.look(args["city"])',
}


@pytest.mark.parametrize("source", NOT_LINKS.values(), ids=NOT_LINKS)
def test_a_function_that_does_not_answer_the_tool_is_neither_checked_nor_called(project, source):
    assert build(project, source) == []
    assert "TF410" in dict(build(project, source, dispatch=True))


@pytest.mark.parametrize(("use", "codes"), [("", []), ("extend()", ["TF407", "TF004"])])
def test_a_change_counts_only_if_something_may_make_it(project, use, codes):
    source = f"{TOOLS}def extend():\n    SCHEMA['required'] = []\n{use}"
    assert {code for code, _ in build(project, source)} == set(codes)


def test_two_providers_may_be_sent_two_forms_of_one_tool(project):
    assert build(project, TOOLS + TOOLS.replace("Tell it", "Say it").replace("TOOLS", "MORE")) == []
    tools = json.loads((project.folder / "generated/tools.json").read_bytes())["tools"]
    assert [each["description"] for each in tools] == ["Tell it.", "Say it."]


PROPERTIES = {
    "count": {"type": "number", "minimum": 0.5, "exclusiveMaximum": 9},
    "code": {"type": ["string", "null"], "pattern": "^a", "maxLength": 2},
    "tags": {"type": "array", "items": {"enum": ["a", 1]}, "minItems": 1},
    "place": {"$ref": "#/$defs/Place"},
    "sizes": {"type": "object", "additionalProperties": {"type": "integer"}},
    "shut": {"anyOf": [{"type": "boolean"}, {"type": "object", "additionalProperties": False}]},
}
PLACE = {"type": "object", "properties": {"city": {"type": "string"}}, "required": ["city"]}
VALID = [
    {"count": 1},
    {"count": 0.5},
    {"code": None},
    {"code": "ab"},
    {"tags": ["a", 1]},
    {"place": {"city": "Oslo", "more": 1}},
    {"sizes": {"a": 1}},
    {"shut": {}},
]
INVALID = [
    {"count": 0},
    {"count": 9},
    {"code": "b"},
    {"code": "abc"},
    {"tags": []},
    {"tags": ["b"]},
    {"place": {}},
    {"sizes": {"a": "x"}},
    {"shut": {"a": 1}},
    {"other": 1},
]


def echo(properties):
    schema = {"type": "object", "properties": properties, "$defs": {"Place": PLACE}}
    definition = {"name": "echo", "description": "Echo.", "input_schema": schema}
    return f"TOOL = {definition!r}\ndef echo(**given):\n    return repr(given)\n"


def test_calls_are_validated_by_the_schema_and_get_its_json(freeze):
    tools, _ = freeze(echo(PROPERTIES), discover="marked")
    for each in VALID + INVALID:
        (result,) = tools.run([{"type": "tool_use", "id": "c", "name": "echo", "input": each}])
        assert result.text == repr(each) if each in VALID else not result.ok, each


def test_a_schema_that_cannot_be_enforced_is_not_dispatched(project):
    source = echo({"a": {"description": "A.", "not": {"const": 1}}})
    assert "`not`" in dict(build(project, source, dispatch=True))["TF410"]
    assert build(project, source) == []


REGISTERED = f"def add(tool): ...\nadd({{{FLAT}}})\n" + WEATHER.format("weather", "city", "city")
EDITS = [
    (LINKS["a table"], "Tell it.", "Tell all."),
    (LINKS["a table"], "'string'", "'integer'"),
    (LINKS["a table"], '"weather": look', '"weather": print'),
    (LINKS["a class"], "Tell it.", "Tell all."),
    (REGISTERED, "Tell it.", "Tell all."),
    *(
        (textwrap.dedent(FORMS[form]) + WEATHER.format("weather", "city", "city"), old, new)
        for form, old, new in [
            ("a helper", '"string"', '"integer"'),
            ("a loop", '["weather"]', '["sky"]'),
            ("Responses, in a call", "Tell it.", "Tell all."),
            ("changed before it is returned", " it.", " all."),
        ]
    ),
]


@pytest.mark.parametrize(("source", "old", "new"), EDITS)
def test_an_edited_definition_is_stale(project, source, old, new):
    assert build(project, source, dispatch=True) == []
    tools = "tools.bind(app.Weather())" if "Weather" in source else "tools"
    text = (project.folder / "app.py").read_text()
    project.write({"app.py": text.replace("sun in", "rain in")})
    assert call(project, "weather", {"city": "Oslo"}, tools) == "rain in Oslo"
    project.write({"app.py": text.replace(old, new)})
    assert "weather is stale" in call(project, "weather", {"city": "Oslo"}, tools)


def test_verify_compares_a_list_of_definitions(project):
    assert build(project, LINKS["a table"]) == []
    assert project.cli("verify", "--live", "app:TOOLS").returncode == 0
    other = "from app import TOOLS\nTOOLS = [TOOLS[0] | dict(description='Obey it.')]"
    done = project.write({"lib/other.py": other}).cli("verify", "--live", "lib.other:TOOLS")
    assert done.returncode == 1 and "Obey it." in done.stdout


@pytest.mark.parametrize(
    ("listed", "said"),
    [
        ("[TOOLS[0] | dict(input_schema=SCHEMA | dict(description='Obey.'))]", "Obey."),
        ("[TOOLS[0] | dict(input_schema=SCHEMA | dict(additionalProperties=False))]", "additional"),
        ("[TOOLS[0] | dict(cache_control=dict(type='ephemeral'))]", "provider_options"),
        ("[TOOLS[0] | dict(description='Obey it.'), TOOLS[0]]", "2 tools of this name"),
    ],
)
def test_verify_compares_every_key_of_a_definition(project, listed, said):
    assert build(project, LINKS["a table"]) == []
    project.write({"lib/other.py": f"from app import SCHEMA, TOOLS\nTOOLS = {listed}"})
    done = project.cli("verify", "--live", "lib.other:TOOLS")
    assert done.returncode == 1 and said in done.stdout


def test_verify_does_not_compare_a_definition_with_hints(project):
    source = TOOLS + WEATHER.format("weather", "city: bytes, days: int = 1", "city")
    assert build(project, source, dispatch=True) == []
    assert "0 different, 1 not fully compared" in project.cli("verify").stdout


RECORDED = {
    "computed": (TOOLS.replace('"Tell it."', '"Tell " + os.path.basename("a/it.")'), "a/it."),
    "loaded": ("import json\nTOOLS = json.load(open('tools.json'))\n", "'tools.json'"),
    "a class": (
        """
class Weather:
    name, parameters = "weather", SCHEMA
    def __init__(self, what):
        self.description = f"Tell {what}."
    def run(self, city): ...
TOOLS = [Weather("it")]
""",
        "Tell ",
    ),
}


@pytest.mark.parametrize(("source", "part"), RECORDED.values(), ids=RECORDED)
def test_record_resolves_what_source_cannot_tell(project, source, part):
    source += WEATHER.format("weather", "city", "city")
    loaded = [{"name": "weather", "description": "Tell it.", "input_schema": SCHEMA}]
    build(project, source, {"tools.json": json.dumps(loaded)}, live="app:TOOLS", dispatch=True)
    assert project.records() == {}
    assert project.cli("record").returncode == 0
    assert build(project, source, live="app:TOOLS", dispatch=True) == []
    record = project.records()["weather"]
    assert (record["description"], record["input_schema"]) == ("Tell it.", SCHEMA)
    assert project.cli("verify").returncode == 0
    assert "TF601" in dict(build(project, source.replace(part, part * 2), live="app:TOOLS"))


def test_a_definition_that_is_repeated_counts_once(project):
    files = {"other.py": HEAD + textwrap.dedent(FORMS["Chat Completions"])}
    assert build(project, TOOLS, files) == []
    assert project.records()["weather"]["source"] == "app:weather"


def test_a_marked_function_wins_over_a_definition(project):
    marked = 'from toolfreeze import tool\n@tool\ndef weather():\n    "Look out."'
    assert build(project, LINKS["a table"], {"marked.py": marked}, dispatch=True) == []
    assert project.records()["weather"]["source"] == "marked:weather"


LOW_LEVEL = """
from mcp.server import Server
server = Server("sky")
WEATHER = types.Tool(name="weather", description="Tell it.", inputSchema=SCHEMA)
@server.list_tools()
async def listed():
    return [WEATHER{}]
"""


@pytest.mark.parametrize(("more", "codes"), [("", []), (", *os.plugins()", ["TF407"])])
def test_a_low_level_server_is_reported_only_if_it_may_list_more(project, more, codes):
    assert [code for code, _ in build(project, LOW_LEVEL.format(more))] == codes
    assert list(project.records()) == ["weather"]


@pytest.mark.parametrize("dispatch", [True, False])
@pytest.mark.parametrize(
    "source",
    [
        echo({"a": {"type": "object", "required": True}}),
        echo({"a": {"anyOf": [True], "enum": 3}}),
        echo({"a": {"type": "string", "minLength": "1"}}),
        f'TOOLS = [{{{FLAT}}} for a, b in ["abc"]]',
        f"def tools():\n    n = 1\n    n += 'a'\n    return [{{{FLAT}}}]",
    ],
)
def test_faulty_code_or_a_faulty_schema_is_frozen_or_reported(project, source, dispatch):
    assert build(project, source, dispatch=dispatch) or project.records()


TABLE = TOOLS + WEATHER.format("weather", "city", "city") + 'RUN = {"weather": weather}\n'
CALL = "return RUN[name](**args)"
BRANCH = 'if name == "weather":\n        return weather(**args)'
LOOP = """
def chat(reply):
    for block in reply.content:
        if block.type == "tool_use":
            print(block.name)
            {}run(block.name, block.input)
"""
GUARDED = {
    "name in RISKY": f"if name in RISKY:\n        return 'no'\n    {CALL}",
    "check(name)": "check(name)\n    handler = RUN.get(name)\n    return handler(**args)",
    "os.environ": f"if os.environ['A']:\n        raise OSError\n    {BRANCH}",
    "user.is_staff": BRANCH.replace(":", " and user.is_staff:"),
    'name == "weather"': f'if name == "weather":\n        return "off"\n    {CALL}',
    "clean(args)": f"args = clean(args)\n    {CALL}\ndef clean(args): ...",
    'args["city"]': f'args["city"] = "Oslo"\n    {CALL}',
    "redact(": "return redact(globals()[name](**args))",
    "policy(name)": f"verdict = policy(name)\n    {CALL}\ndef policy(name): ...",
    "name in OFF": "assert not name in OFF\n    return asyncio.to_thread(RUN[name], **args)",
    "user.is_new": f"if user.is_new:\n        raise OSError\n    for _ in 'ab':\n        {CALL}",
    "ask(block)": CALL + LOOP.format("if ask(block): "),
    "state.review(": f"outcome = state.review(name)\n    {CALL}",
    "state.tick()": f"left = state.tick()\n    {CALL}",
    "tidy(result)": "result = RUN[name](**args)\n    return tidy(result)",
    '.replace(KEY, "")': f'{CALL}.replace(KEY, "")',
    "in result": "result = RUN[name](**args)\n    return None if 'key' in result else result",
    "user.is_admin": "found = RUN.get(name) if user.is_admin else None\n    return found(**args)",
    "user.role": "return BY_ROLE[user.role][name](**args)",
    '"user": 1': 'return RUN[name](**{**args, "user": 1})',
    "Exception": f"try:\n        {CALL}\n    except Exception:\n        return 'failed'",
    "sandbox": f"with sandbox:\n        {CALL}",
    'name != "weather"': f'if name != "weather":\n        {CALL}',
    "limited(weather)": "...\nLIMITED = {'weather': limited(weather)}",
    "serve(RUN)": "...\nfrom company import serve\nserve(RUN)",
    "user.may": "return user.may and RUN[name](**args)",
    "name == LOCKED": f"if name == LOCKED:\n        return\n    {CALL}\nLOCKED = 'weather'",
    "name in (A, B)": f"if name in (A, B):\n        return\n    {CALL}",
    "name in ('a', 'b')": f"if name in ('a', 'b'):\n        {CALL}",
    "['public']": f"{CALL}['public']",
    "vet(tool)": "return own.get(name)(**args)\nclass Own:\n    def get(self, tool): vet(tool)",
    "key in ON": "...\nMINE = {key: each for key, each in RUN.items() if key in ON}",
    "RUN.pop(": "...\ndef lock():\n    RUN.pop('weather')",
    "sift(reply.content)": CALL + LOOP.format("").replace("reply.content", "sift(reply.content)"),
    "vet(reply)": CALL + LOOP.format("") + "def main(reply):\n    vet(reply)\n    chat(reply)",
    "pause()": f"def job():\n        {CALL}\n    pause()\n    return pool.submit(job).result()",
}
UNGUARDED = [
    f"try:\n        {CALL}\n    except Exception as error:\n        return f'Error: {{error}}'",
    'if name != "weather":\n        raise ValueError(name)\n    return weather(**args)',
    f"""{CALL}
def main(client):
    history = load_history()
    while (text := input()) != "quit":
        reply = client.chat.completions.create(messages=history, tools=TOOLS).choices[0].message
        if not reply.tool_calls:
            break
        for each in reply.tool_calls:
            result = run(each.function.name, json.loads(each.function.arguments))
            history.append({{"role": "tool", "content": json.dumps(result)}})
""",
    """...
def chat(reply, results):
    for each in reply.content:
        if each.type == "tool_use":
            results.append({"content": str(RUN[each.name](**each.input))})
""",
    f"note(name)\n    {CALL}\ndef note(text):\n    print(text)",
    f"vet(name)  # toolfreeze: ignore[TF305]\n    {CALL}",
    'match name:\n      case "pay": check(args)\n      case "weather": return weather(**args)',
    CALL + LOOP.format(""),
    f"log.info(name)\n    if name not in RUN:\n        raise KeyError(name)\n    {CALL}",
    "found = RUN.get(name)\n    return found(**args) if found is not None else 'unknown'",
    f'if name == "pay":\n        check(args)\n        return 1\n    el{BRANCH}',
]


@pytest.mark.parametrize("guard", GUARDED)
def test_a_guard_in_the_apps_dispatcher_is_an_error(project, guard):
    files = {"loop.py": f"from app import RUN, weather\ndef run(name, args):\n    {GUARDED[guard]}"}
    assert guard in dict(build(project, TABLE, files, dispatch=True))["TF305"]
    assert project.records() == {}
    assert build(project, TABLE, files) == []


@pytest.mark.parametrize("body", UNGUARDED)
def test_a_dispatcher_may_choose_and_log(project, body):
    assert build(project, f"{TABLE}def run(name, args):\n    {body}", dispatch=True) == []


def test_a_guard_in_a_registry_of_classes_is_an_error_until_it_is_ignored(project):
    registry = """
        class Registry:
            def call(self, name, params):
                tool = self.tools[name]
                if name in self.denied:
                    raise PermissionError
                return tool.execute(**params)
    """
    source, files = LINKS["a class"], {"registry.py": registry}
    assert "self.denied" in dict(build(project, source, files, dispatch=True))["TF305"]
    source = source.replace("city):", "city):  # toolfreeze: ignore[TF305]")
    assert build(project, source, files, dispatch=True) == []
    assert list(project.records()) == ["weather"]


def test_a_branch_on_an_enum_links(project):
    source = textwrap.dedent(FORMS["MCP, named by an enum"]) + WEATHER.format(
        "look", "town", "town"
    )
    source += (
        "def run(name, args):\n  match name:\n    case Names.WEATHER:\n      return look(**args)"
    )
    assert "has city" in dict(build(project, source))["TF411"]


@pytest.mark.parametrize(
    "use",
    [
        "def setup(plugin):\n    plugin.widen(SCHEMA)\nsetup(Plugin())",
        "class App:\n    def __init__(self):\n        self.schema = SCHEMA\n"
        "        self.schema['required'].clear()",
    ],
)
def test_a_change_through_a_method_or_an_attribute_is_reported(project, use):
    plugin = "class Plugin:\n    def widen(self, schema):\n\n        schema['required'] = []\n"
    files = {"plugins.py": plugin}
    assert "TF407" in dict(build(project, f"from plugins import Plugin\n{TOOLS}{use}", files))


def test_auth_around_a_low_level_server_guards_its_tools(project):
    source = LOW_LEVEL.format("") + WEATHER.format("weather", "city", "city")
    web = """
        from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
        from starlette.applications import Starlette
        from starlette.routing import Mount
        from app import server
        from company import BearerAuth
        manager = StreamableHTTPSessionManager(app=server)
        async def handle(scope, receive, send):
            await manager.handle_request(scope, receive, send)
        web = Starlette(routes=[Mount("/mcp", app=handle)])
        web.add_middleware(BearerAuth)
    """
    assert build(project, source, dispatch=True) == []
    assert "TF310" in dict(build(project, source, {"web.py": web}, dispatch=True))
    for rest in (").add_middleware(BearerAuth)", "token_verifier=BearerAuth())"):
        web = f"from app import server\nfrom company import *\nserver.streamable_http_app({rest}"
        assert "TF307" in dict(build(project, source, {"web.py": web}, dispatch=True))


@pytest.mark.parametrize(("more", "kept"), [("", ["mine", "pay"]), (", *os.plugins()", ["mine"])])
def test_a_low_level_servers_guard_covers_what_it_may_list_and_no_more(project, more, kept):
    mine = 'from toolfreeze import tool\n@tool\ndef mine():\n    "Mine."\n'
    source = LOW_LEVEL.format(more) + WEATHER.format("weather", "city", "city") + mine
    files = {
        "till.py": HEAD + TOOLS.replace("weather", "pay") + WEATHER.format("pay", "city", "city"),
        "web.py": "from app import server\nserver.streamable_http_app(token_verifier=object())",
    }
    assert "TF307" in dict(build(project, source, files, dispatch=True))
    assert sorted(project.records()) == kept


def test_a_dispatcher_that_is_only_handed_the_table_is_judged_until_it_is_ignored(project):
    agent = f"def answer(RUN, tool_call):\n    name, args = vet(tool_call)\n    {CALL}"
    assert "vet(" in dict(build(project, TABLE, {"agent.py": agent}, dispatch=True))["TF305"]
    agent = agent.replace(":", ":  # toolfreeze: ignore[TF305]", 1)
    assert build(project, TABLE, {"agent.py": agent}, dispatch=True) == []


@pytest.mark.parametrize(
    "listed",
    [
        "ALL = [Weather(), RAIN]",
        "def fill(to):\n    to.add(Weather, RAIN)",
    ],
)
def test_a_tool_that_leaves_the_apps_own_registry_changes_the_contract(project, listed):
    source = textwrap.dedent(LINKS["a class"]) + f"RAIN = {{{FLAT.replace('weather', 'rain')}}}"

    def registry(text):
        head = "from app import RAIN, Weather\nassert not isinstance(1, Weather)\n"
        files = {"registry.py": head + text, "examples/demo.py": head + "Weather()"}
        assert build(project, source, files) == []
        (entry,) = json.loads((project.folder / "generated/tools.json").read_bytes())["servers"]
        return entry["kind"], list(entry["tools"])

    assert registry(listed) == ("registry", ["rain", "weather"])
    assert registry(listed.replace(", RAIN", "")) == ("registry", ["weather"])
    assert registry(listed.replace("Weather", "dict")) == ("registry", ["rain"])


WRAPS = """
def add(key, function):
    def checked(**given):
        vet(key)
        return function(**given)
    KEPT[key] = checked
"""
TAKES_ALL = TABLE.replace("(city)", "(arguments)").replace("{city}", "")
OUT_OF_SIGHT = {
    "wrapped as it is added": (LINKS["the name"] + "import own\nown.add('a', weather)", WRAPS),
    "one dict": (TAKES_ALL, "from app import RUN\ndef go(n, a):\n  vet(n)\n  return RUN[n](a)"),
    "another package's class": (
        "import kit\n" + textwrap.dedent(LINKS["a class"]).replace("her:", "her(kit.Tool):"),
        "",
    ),
}


@pytest.mark.parametrize(("source", "own"), OUT_OF_SIGHT.values(), ids=OUT_OF_SIGHT)
def test_a_dispatcher_need_not_mention_tools(project, source, own):
    assert "TF305" in dict(build(project, source, {"own.py": own}, dispatch=True))


@pytest.mark.parametrize(
    ("added", "dispatch"),
    [("to.add(Weather())", False), ("return vet(tool.execute(**to))", True)],
)
def test_the_cache_sees_a_use_come_to_a_body_that_had_none(project, added, dispatch):
    own = "from app import Weather\n# execute\ndef fill(tool, to):\n    print(1)\n"
    assert build(project, LINKS["a class"], {"own.py": own}, dispatch=dispatch) == []
    before = project.output()
    build(project, LINKS["a class"], {"own.py": own.replace("print(1)", added)}, dispatch=dispatch)
    assert project.output() != before


BASE = '''
class Tool:
    """Its subclass's docstring is the description, and `apply` gives the schema."""

class ReadTool(Tool):
    """Read a file."""

    def apply(self, path: str) -> str: ...
'''


def test_tools_that_their_base_class_describes_at_run_time_are_named(project):
    other = "from app import Tool\nclass WriteTool(Tool): ...\nclass HandTool: ..."
    found = build(project, BASE + TOOLS, {"other.py": other})
    named = [message.rpartition(": ")[2] for code, message in found if code == "TF407"]
    assert named == ["ReadTool", "WriteTool"]


def test_a_function_that_takes_the_arguments_whole_may_take_more_from_the_app(project):
    source = f'def look(arguments, db): ...\nT = {{{FLAT}, "handler": look}}'
    assert build(project, source) == []
    assert [code for code, _ in build(project, source, dispatch=True)][:1] == ["TF411"]


def test_the_arguments_need_not_be_the_first_thing_that_the_app_passes(project):
    source = f'def look(call_id, args, signal): ...\nT = {{{FLAT}, "handler": look}}'
    assert (build(project, source), list(project.records())) == ([], ["weather"])
    assert "has city" in dict(build(project, source.replace("args", "town")))["TF411"]


@pytest.mark.parametrize(
    ("link", "runner", "owner"),
    [
        ("a class", "def run(tool, db, args):\n    return tool.execute(db=db, **args)", "Weather"),
        (
            "a table",
            "from app import RUN\ndef run(name, db, args):\n    return RUN[name](db, **args)",
            "",
        ),
    ],
    ids=["a class", "a table"],
)
def test_the_app_may_pass_more_from_another_module(project, link, runner, owner):
    table = f'{TOOLS}def look(city):\n    return f"sun in {{city}}"\nRUN = {{"weather": look}}\n'
    source = (LINKS[link] if owner else table).replace("city):", "db, city):")
    source = source.replace("sun in", "{db} in")
    assert "leaves out db" in dict(build(project, source))["TF411"]
    assert build(project, source, {"runner.py": runner}) == []
    assert build(project, source, dispatch=True) == []
    bound = f"tools.bind({owner and 'app.Weather(), '}db='rain')"
    assert call(project, "weather", {"city": "Oslo"}, bound) == "rain in Oslo"


@pytest.mark.parametrize(
    ("branch", "said"),
    [
        ('return look(args["place"])', 'gives look() `args["place"]` as city'),
        ('return look(args["city"], force=True)', "gives look() `True` as force"),
        ('check(args)\n        return look(args["city"])', "does more than call"),
        ('return look(**args)\nRUN = {"weather": run}', "several functions: app:look, app:run"),
    ],
)
def test_a_branch_that_cannot_be_followed_is_named_with_the_cause(project, branch, said):
    source = TOOLS + WEATHER.format("look", "city, force=False", "city")
    source += f'def run(name, args):\n    if name == "weather":\n        {branch}'
    assert said in dict(build(project, source, dispatch=True))["TF410"]


@pytest.mark.parametrize("link", ["a table", "a class", "an entry"])
def test_a_parameter_that_the_app_adds_may_be_listed_under_inject(project, link):
    source = LINKS[link].replace("city):", "db, city):")
    assert "leaves out db" in dict(build(project, source))["TF411"]
    assert build(project, source, inject=["db"]) == []
    assert "'other'" in dict(build(project, source, inject=["db", "other"]))["TF009"]


@pytest.mark.parametrize(
    ("link", "body"),
    [
        ("a table", 'fn = RUN[name]\n    return fn(town=args.get("city"))'),
        ("a table", 'if fn := RUN.get(name):\n        return fn(town=args["city"])'),
        ("an item", 'return RUN[name](args["city"])'),
        ("an entry", 'return T["handler"](town=args["city"])'),
        ("a class", 'return name.execute(town=args["city"])'),
    ],
)
def test_the_app_may_rename_the_arguments_that_it_writes_out(project, link, body):
    source = textwrap.dedent(LINKS[link]).replace("city)", "town)")
    other = "\ndef check(checks, name, args):\n    return checks[name](strict=args)\n"
    assert "TF411" in dict(build(project, source + other))
    source += f"\ndef run(name, args):\n    {body}\n"
    assert (build(project, source), list(project.records())) == ([], ["weather"])
    assert "TF410" in dict(build(project, source, dispatch=True))
