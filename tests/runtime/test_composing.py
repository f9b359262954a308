import functools
import importlib
import itertools
import pickle

import pytest

import toolfreeze
from chat import either_run, response, texts
from toolfreeze import ToolExecutionError, ToolNotFoundError
from toolfreeze.runtime.providers import NAMES, provider
from toolfreeze.runtime.table import Table, Tool

SHOP = '''
from toolfreeze import Injected, tool

class Database:
    def __init__(self, label):
        self.label = label

class Cart:
    def __init__(self, owner):
        self.owner = owner

    @tool(tags=["cart"])
    def show(self) -> str:
        """Show the cart."""
        return self.owner

@tool(tags=["read"], category="stock")
def lookup(db: Injected[Database], user: Injected[str] = "nobody") -> str:
    """Look up."""
    return f"{db.label} for {user}"

@tool(tags=["read", "cart"])
def price(item: str) -> int:
    """Price an item."""
    return len(item)

def _build(greeting):
    @tool
    def greet(name: str) -> str:
        """Greet."""
        return f"{greeting}, {name}"
    return greet
'''
OTHER = '''
def half(n: int) -> float:
    """Halve."""
    return 1 / n and n / 2
'''


@pytest.fixture
def shop(freeze):
    return freeze(SHOP, providers=list(NAMES))


def test_bind_supplies_instances_by_class_and_values_by_name(shop):
    tools, app = shop

    class Replica(app.Database):
        pass

    bound = tools.bind(app.Cart("ada"), Replica("replica"))
    assert (bound.call("show"), bound.call("lookup")) == ("ada", "replica for nobody")
    again = bound.bind(app.Cart("bob"), db=app.Database("main"), user="bob")
    assert (again.call("show"), again.call("lookup")) == ("bob", "main for bob")
    assert (bound.call("show"), bound.call("lookup")) == ("ada", "replica for nobody")
    assert not bound.run(response(("lookup", {"user": "root"})))[0].ok


def test_what_is_not_supplied_is_named(shop):
    tools, _ = shop
    for name, remedy in [
        ("show", r"Cart.*tools\.bind\(instance\)"),
        ("lookup", r"tools\.bind\(db=\.\.\.\)"),
        ("greet", r"tools\.attach\(function\)"),
    ]:
        with pytest.raises(ToolExecutionError, match=remedy):
            tools.call(name)
        assert not tools.run(response(name))[0].ok


def test_attach_keeps_each_closure_and_its_decorators(shop):
    tools, app = shop
    hello = app._build("Hello")
    loud = functools.wraps(hello)(lambda name: hello(name).upper())
    first, second = tools.attach(app._build("Hi")), tools.attach(loud)
    assert first.call("greet", {"name": "Ada"}) == "Hi, Ada"
    assert second.call("greet", {"name": "Ada"}) == "HELLO, ADA"
    with pytest.raises(ToolNotFoundError, match=r"no tool was frozen from chat:response"):
        tools.attach(response)


def test_attach_takes_a_framework_object(freeze):
    tools, app = freeze('''
        from langchain_core.tools import tool

        def _build(factor):
            @tool
            def scale(n: int) -> int:
                """Scale."""
                return n * factor
            return scale
    ''')
    assert tools.attach(app._build(3)).call("scale", {"n": 2}) == 6


def test_attach_tells_apart_functions_with_one_qualname(freeze):
    tools, app = freeze('''
        from toolfreeze import tool

        def _build():
            @tool(name="one")
            def _() -> int:
                """One."""
                return 1
            first = _

            @tool(name="two")
            def _() -> int:
                """Two."""
                return 2
            return first, _
    ''')
    attached = tools.attach(*app._build())
    assert (attached.call("one"), attached.call("two")) == (1, 2)


def test_select_narrows_listing_and_calls(shop):
    tools, _ = shop
    tools.call("price", {"item": "tea"})
    assert tools.select("show", "greet").names() == ["greet", "show"]
    assert tools.select("greet", tag="read").names() == ["greet", "lookup", "price"]
    assert list(tools.select(tag="cart").select(tag=["read"])) == ["price"]
    assert tools.select().schemas("gemini") == []
    stock = tools.select(category="stock")
    assert (len(stock), "lookup" in stock, "price" in stock) == (1, True, False)
    with pytest.raises(ToolNotFoundError, match=r"the tools are lookup$"):
        stock.call("price", {"item": "tea"})
    with pytest.raises(ToolNotFoundError, match="no tool named 'price'"):
        stock.select("price")


def test_a_joined_toolset_lists_both_sides_for_every_provider(shop):
    tools, _ = shop
    joined = tools.select("price") + tools.select("show", "price").prefixed("b_").prefixed("a_")
    for name in NAMES:
        wire = provider(name)
        listed = [wire.parts(each)[0] for each in wire.split(joined.schemas(name))]
        assert listed == joined.names() == ["price", "a_b_price", "a_b_show"]
    assert joined.record("a_b_price")["name"] == "a_b_price"
    assert joined.select("a_b_price").call("a_b_price", {"item": "tea"}) == 3
    with pytest.raises(ValueError, match="choose from openai"):
        tools.schemas("opnai")


def test_names_that_cannot_be_offered_are_refused(shop):
    tools, _ = shop
    with pytest.raises(ValueError, match=r"duplicate tool name 'price'.*prefixed"):
        tools + tools.select("price")
    for prefix in ("1", "a.", "é", "x" * 60):
        with pytest.raises(ValueError, match="the prefix"):
            tools.prefixed(prefix)
    with pytest.raises(TypeError):
        tools + ["price"]  # noqa: RUF005


@either_run
def test_each_side_keeps_its_bindings_and_hooks(shop, run):
    tools, app = shop
    seen = []
    left = tools.bind(app.Cart("ada")).with_hooks(before=lambda call: seen.append(call.name))
    joined = left + tools.bind(app.Cart("bob")).select("show").prefixed("b_")
    results = run(joined, "show", "b_show", ("b_price", {"item": "tea"}))
    assert texts(results)[:2] == ["ada", "bob"]
    assert isinstance(results[2].error, ToolNotFoundError)
    assert seen == ["show"]


def test_a_toolset_pickles_by_name(shop):
    tools, app = shop
    bound = tools.bind(app.Cart("ada")).select("show")
    assert bound.call("show") == pickle.loads(pickle.dumps(bound)).call("show") == "ada"


def test_the_newer_runtime_runs_a_join(shop):
    tools, _ = shop

    class Released:
        """All that the first release's `+` reads and does before it would run our tools."""

        _join_format, _foreign = 1, ()
        _parts = tools.prefixed("old_")._parts
        _errors = tools._errors

        def __add__(self, other):
            assert getattr(other, "_join_format", None) is None
            return NotImplemented

    class Later(Released):
        _version = toolfreeze.Toolset._version + 1

        def __radd__(self, other):
            return "joined by the later one"

    joined = Released() + tools
    assert type(joined) is toolfreeze.Toolset
    assert joined.names() == [*tools.prefixed("old_"), *tools]
    assert tools + Later() == "joined by the later one"


@either_run
def test_a_standalone_toolset_joins_in_either_order(shop, freeze, run):
    tools, app = shop
    alone, module = freeze(OTHER, standalone=True)
    package = importlib.import_module(f"{module.__name__}_frozen")
    assert package.ToolValidationError is not toolfreeze.ToolValidationError
    tools = tools.bind(app.Cart("ada"))
    for joined in (tools + alone, alone + tools, alone + tools + alone.prefixed("x_")):
        assert len(joined.schemas("openai")) == len(joined)
        results = run(joined, "show", ("half", {"n": 3}), ("half", {"n": 0}), "half")
        assert texts(results)[:3] == ["ada", "1.5", "ERROR: ZeroDivisionError: division by zero"]
        assert results[3].text.startswith("ERROR: ToolValidationError: ")
        for errors, (kind, name, arguments) in itertools.product(
            (toolfreeze, package),
            [
                ("ToolValidationError", "half", None),
                ("ToolValidationError", "price", None),
                ("ToolExecutionError", "half", {"n": 0}),
                ("ToolExecutionError", "lookup", None),
                ("ToolNotFoundError", "nope", None),
            ],
        ):
            with pytest.raises(getattr(errors, kind)):
                joined.call(name, arguments)


class Changing(Table):
    def __init__(self, **answers):
        self.answers = answers

    def names(self):
        return list(self.answers)

    def record(self, name):
        return {"name": name, "description": "Remote.", "input_schema": {"type": "object"}}

    def tool(self, name, function=None):
        answer = self.answers[name]
        return Tool(name, lambda arguments: {}, lambda validated: answer)


def test_a_changing_table_is_followed_but_cannot_take_over_a_name(shop):
    tools, _ = shop
    table = Changing(ping="old", gone="here")
    joined = toolfreeze.Toolset(table) + tools
    assert (joined.call("ping"), joined.call("gone")) == ("old", "here")
    assert joined.schemas("anthropic")[0]["input_schema"] == {"type": "object"}
    table.answers = {"ping": "new", "price": "stolen"}
    assert (joined.call("ping"), joined.call("price", {"item": "tea"})) == ("new", 3)
    assert "gone" not in joined
    with pytest.raises(ValueError, match="duplicate tool name 'price'"):
        joined.schemas("openai")
