"""Code that is written for each interface freezes, under either import, and runs the same."""

import asyncio
import sys
import textwrap

import pytest

from toolfreeze import ToolExecutionError, ToolValidationError
from toolfreeze.compat import baf, from_scratch, reactive_agents, swarms

ORIGINALS = {
    "swarms": ("swarms.tools", swarms),
    "reactive_agents": ("reactive_agents.core.tools.base", reactive_agents),
    "baf": ("baf.core.agent", baf),
    "from_scratch": ("scratch_agents.tools.base", from_scratch),
}


@pytest.fixture(params=["ours", "theirs"])
def frozen(request, freeze, monkeypatch):
    """`frozen(interface, source)`, where the source imports from `LIBRARY`.

    The generator knows the original packages by name alone, so at run time ours stand in for them.
    """

    def frozen(interface, source):
        library = f"toolfreeze.compat.{interface}"
        if request.param == "theirs":
            library, module = ORIGINALS[interface]
            parts = library.split(".")
            for length in range(1, len(parts) + 1):
                monkeypatch.setitem(sys.modules, ".".join(parts[:length]), module)
        return freeze(textwrap.dedent(source).replace("LIBRARY", library), discover="marked")

    return frozen


def properties(tools, name):
    return tools.record(name)["input_schema"]["properties"]


def test_swarms(frozen):
    tools, app = frozen(
        "swarms",
        '''
        from LIBRARY import BaseTool, DynamicToolLoader, ToolStorage, tool_registry

        def initial(n: int) -> int:
            """Given at the start."""
            return n

        store = ToolStorage("kitchen", "Kitchen sums", tools=[initial])

        @tool_registry(store)
        def grams(ounces: float) -> float:
            """Ounces as grams."""
            return ounces * 28

        @tool_registry(storage=store)
        async def cups(ml: int) -> float:
            """Millilitres as cups."""
            return ml / 250

        def added(n: int) -> int:
            """Added alone."""
            return n

        def one_of_many(n: int) -> int:
            """Added with others."""
            return n

        def listed(n: int) -> int:
            """In `tools`."""
            return n

        def mapped(n: int) -> int:
            """In `function_map`."""
            return -n

        def deferred(n: int) -> int:
            """In a loader."""
            return n

        def registered(n: int) -> int:
            """Put in a loader later."""
            return n

        def helper(n: int) -> int:
            """No tool."""

        store.add_tool(added)
        store.add_many_tools([one_of_many])
        manager = BaseTool(verbose=True, tools=[listed], function_map={"negate": mapped})
        loader = DynamicToolLoader([deferred])
        loader.register(registered)
        ''',
    )
    assert " ".join(tools) == (
        "added cups deferred grams initial listed negate one_of_many registered"
    )
    assert tools.call("grams", {"ounces": "2"}) == app.grams(2) == 56
    assert (tools.call("cups", {"ml": 500}), tools.call("negate", {"n": 1})) == (2, -1)
    live = app.manager.convert_tool_into_openai_schema()
    assert swarms.BaseTool(tools=tools.select("listed")).convert_tool_into_openai_schema() == live


def test_reactive_agents(frozen):
    tools, app = frozen(
        "reactive_agents",
        '''
        from pydantic import Field
        from LIBRARY import Tool, ToolInput, ToolOutput, create_tool_from_function, tool

        runs = []

        @tool("Tide height", category="sea", cacheable=True)
        async def tide(port: str) -> int:
            runs.append(port)
            return 4

        @tool(cache_ttl=10, parameters={"port": {"type": "string", "description": "Where"}})
        def wind(port: str) -> int:
            """Wind speed."""
            runs.append("wind")
            return 9

        @tool(requires_confirmation=True)
        def sail(port: str) -> str:
            """Set sail."""
            return port

        @tool(cacheable=True, cache_ttl=0)
        def swell(port: str) -> int:
            """Wave height."""

        class Berth(ToolInput):
            length: int = Field(gt=0, description="In metres")

        def reserve(length):
            return length

        def moor(port: str) -> str:
            """Tie up."""
            return port

        def drift(hours: int) -> int:
            return hours

        def anchor(depth: int) -> int:
            return depth

        made = [
            Tool(function=tide),
            Tool(wind),
            Tool(name="book", description="Book", function=reserve, input_schema=Berth),
            Tool.from_function(moor, "tie_up", None, None, ToolOutput, requires_confirmation=True),
            create_tool_from_function(drift, "Drift", cacheable=True, cache_ttl=5),
            Tool(anchor, description="Anchor", confirmation_callback=print),
        ]
        ''',
    )
    assert tools.names() == ["anchor", "book", "drift", "sail", "swell", "tide", "tie_up", "wind"]
    for live in app.made:
        again = reactive_agents.Tool(tools, name=live.name)
        assert again.tool_definition == live.tool_definition
        assert again.model_dump(exclude={"cache_ttl"}) == live.model_dump(exclude={"cache_ttl"})
    assert tools.record("tide")["options"] == {
        "cache_ttl": 300,
        "cacheable": True,
        "category": "sea",
    }
    assert tools.record("drift")["options"] == {"cache_ttl": 5, "cacheable": True}
    assert not tools.record("swell")["options"].get("cacheable")
    for name in ("tide", "tide", "wind", "wind"):
        tools.call(name, {"port": "Oban"})
    assert app.runs == ["Oban", "wind", "wind"]
    assert tools.call("book", {"length": "9"}) == 9
    with pytest.raises(ToolValidationError):
        tools.call("book", {"length": 0})
    for name in ("sail", "tie_up"):
        with pytest.raises(ToolExecutionError, match="needs confirmation"):
            tools.call(name, {"port": "Oban"})
        assert tools.call(name, {"port": "Oban"}, confirm=lambda call: True) == "Oban"


def test_baf(frozen):
    tools, app = frozen(
        "baf",
        '''
        from LIBRARY import Agent, Tool

        agent = Agent("gardener")

        @agent.tool
        def water(litres: float) -> float:
            """Water the bed."""
            return litres

        @agent.tool(name="weed", description="Pull weeds.")
        def _pull(bed: int) -> int:
            return bed

        def sow(seed: str) -> str:
            return seed

        def prune(plant: str, hard: bool | None = None) -> str:
            """Prune."""
            return plant

        def rake(bed: int) -> int:
            """Rake."""
            return bed

        agent.new_tool(sow, "plant", "Sow a seed.")
        agent.new_tool(fn=prune)
        cutter = Tool(prune, description="Cut back.")
        agent.add_tool(cutter)
        agent.add_tool(Tool(rake, name="tidy"))
        ''',
    )
    again = baf.Agent("again")
    again.load_tools(tools)
    assert {name: each.openai_schema for name, each in again.tools.items()} == {
        name: each.openai_schema for name, each in app.agent.tools.items()
    }
    assert tools.call("water", {"litres": 2}) == 2.0
    assert again.call_tool("weed", {"bed": "3"}) == "3"
    assert again.call_tool("tidy", {"bed": "x"}) == app.agent.call_tool("tidy", {"bed": "x"})


def test_the_books_functions(frozen):
    tools, app = frozen(
        "from_scratch",
        '''
        from typing import Any
        from LIBRARY import ExecutionContext, FunctionTool, tool

        @tool
        def remember(context, note: str) -> int:
            """Keep a note."""
            context.state["note"] = note
            return context.current_step

        @tool(name="recall", description="Read the note.")
        async def _recall(ctx: ExecutionContext, context: str) -> str:
            return context + ctx.state["note"]

        @tool(requires_confirmation=True, confirmation_message="Really?")
        def forget(context: Any) -> None:
            """Drop the note."""
            context.state.clear()

        def double(n: int) -> int:
            return n * 2

        doubler = FunctionTool(double, "twice", "Double it.")
        ''',
    )
    assert tools.names() == ["forget", "recall", "remember", "twice"]
    for live in (app.remember, app._recall, app.forget, app.doubler):
        assert from_scratch.FunctionTool(tools, live.name).tool_definition == live.tool_definition
    context = from_scratch.ExecutionContext(current_step=2)
    assert tools.bind(context=context).call("remember", {"note": "milk"}) == 2
    assert tools.bind(ctx=context).call("recall", {"context": "buy "}) == "buy milk"
    assert asyncio.run(from_scratch.FunctionTool(tools, "remember")(context, note="tea")) == 2
    with pytest.raises(ToolExecutionError, match="needs confirmation"):
        asyncio.run(from_scratch.FunctionTool(tools, "forget")(context))
    assert tools.call("twice", {"n": "4"}) == 8


def test_the_books_classes(frozen):
    tools, app = frozen(
        "from_scratch",
        '''
        from LIBRARY import BaseTool, ExecutionContext, format_tool_definition

        WORD = {"word": {"type": "string"}}
        SCHEMA = {"type": "object", "properties": WORD, "required": ["word"]}

        class Shout(BaseTool):
            """Say it loudly."""

            async def execute(self, context: ExecutionContext, word: str, times: int = 1) -> str:
                return word.upper() * times

        class Defined(BaseTool):
            def __init__(self, suffix="!"):
                definition = format_tool_definition("exclaim", "Exclaim.", SCHEMA)
                super().__init__("exclaim", tool_definition=definition)
                self.suffix = suffix

            async def execute(self, context, **kwargs):
                return kwargs["word"] + self.suffix

        class Lazy(BaseTool):
            @property
            def tool_definition(self):
                function = {"name": "whisper", "description": "Whisper.", "parameters": SCHEMA}
                return {"type": "function", "function": function}

            async def execute(self, ctx, **kwargs):
                return kwargs["word"].lower()

        class Assigned(BaseTool):
            def __init__(self):
                super().__init__(name="spell", description="Spell it.", requires_confirmation=True)
                self._tool_definition = format_tool_definition(self.name, self.description, SCHEMA)

            async def execute(self, context, **kwargs):
                return list(kwargs["word"])

        class Computed(BaseTool):
            name = "shadowed"

            def __init__(self):
                super().__init__("measure", "Count letters.", self.make())

            def make(self):
                return format_tool_definition("measure", "Count letters.", SCHEMA)

            async def execute(self, context, word: str):
                return len(word)

        class Louder(Shout):
            """Say it again."""

            requires_confirmation = True
        ''',
    )
    assert tools.names() == ["Louder", "Shout", "exclaim", "measure", "spell", "whisper"]
    assert tools.record("Shout")["description"] == "Say it loudly."
    assert list(properties(tools, "Shout")) == ["word", "times"]
    for name in ("exclaim", "measure", "spell", "whisper"):
        assert properties(tools, name) == app.SCHEMA["properties"]
    context = from_scratch.ExecutionContext()
    instances = (
        app.Shout(),
        app.Louder(),
        app.Defined("?"),
        app.Lazy(),
        app.Assigned(),
        app.Computed(),
    )
    bound = tools.bind(*instances, context, context=context, ctx=context)
    values = [bound.call(name, {"word": "Hi"}, confirm=lambda call: True) for name in tools]
    assert values == ["HI", "HI", "Hi?", 2, ["H", "i"], "hi"]
    assert tools.record("spell")["options"] == {"requires_confirmation": True}
    with pytest.raises(ToolValidationError):
        bound.call("exclaim", {"word": 3})
    exclaim = from_scratch.FunctionTool(tools.bind(app.Defined()), "exclaim")
    assert asyncio.run(exclaim(context, word="Ho")) == "Ho!"
    assert tools.record("Louder")["options"] == {"requires_confirmation": True}


@pytest.mark.parametrize("definition", ["None", "make()"])
def test_a_tool_class_with_only_keywords_is_refused(project, definition):
    source = f'''
        from toolfreeze.compat.from_scratch import BaseTool
        from elsewhere import make

        class Vague(BaseTool):
            """Take anything."""

            def __init__(self):
                super().__init__(tool_definition={definition})

            async def execute(self, context, **kwargs) -> str: ...
        '''
    project.write({"app.py": source}).configure(sources=["app.py"], discover="marked")
    errors = [each for each in project.diagnostics() if each["severity"] == "error"]
    assert ["only **kwargs" in each["message"] for each in errors] == [True]
