"""The book's tool classes."""

import asyncio
import threading
import uuid
from typing import Annotated, Any

import jsonschema
import pytest
from pydantic import BaseModel

from toolfreeze import ToolExecutionError, ToolValidationError
from toolfreeze.compat.from_scratch import (
    BaseTool,
    Event,
    ExecutionContext,
    FunctionTool,
    Message,
    format_tool_definition,
    function_to_input_schema,
    function_to_tool_definition,
    tool,
    tool_execution,
)


class Author(BaseModel):
    name: str


class Book(BaseModel):
    author: Author


def shelve(book: Book, context, tags: dict, copies: int = 1) -> str:
    """Put a book away.

    Args:
        copies: How many.
    """
    context.state["thread"] = threading.current_thread()
    return book.author.name * (2 // copies)


ARGUMENTS = {"book": {"author": {"name": "Li"}}, "tags": {}}


def test_a_subclass():
    class Stamp(BaseTool):
        """Stamp a card."""

        async def execute(self, context, **kwargs):
            return context, kwargs

    class Plain(Stamp):
        pass

    with pytest.raises(TypeError):
        BaseTool()
    assert (Stamp().name, Stamp().description, Stamp().tool_definition) == (
        "Stamp",
        "Stamp a card.",
        None,
    )
    assert Plain().description == ""
    context = ExecutionContext()
    assert asyncio.run(Stamp()(context, n="1")) == (context, {"n": "1"})
    definition = format_tool_definition("s", "S.", {"properties": {"n": {"type": "integer"}}})
    defined = Stamp("s", "S.", definition)
    assert defined.tool_definition is definition
    assert asyncio.run(defined(context=context, n="1")) == (context, {"n": 1})
    with pytest.raises(ToolExecutionError, match="needs confirmation"):
        asyncio.run(Stamp(requires_confirmation=True)(context))


def test_execute_is_given_the_context_by_position():
    class Loose(BaseTool):
        async def execute(self, *args, **kwargs):
            return args, kwargs

    class Typed(BaseTool):
        async def execute(self, run, context: int):
            return run, context

    assert asyncio.run(Loose()("run", n=1)) == (("run",), {"n": 1})
    assert asyncio.run(Typed()("run", context="2")) == ("run", 2)


def test_a_function():
    made, context = FunctionTool(shelve), ExecutionContext()
    assert made.tool_definition == function_to_tool_definition(shelve)
    assert (made.name, made.description, made.func) == ("shelve", "Put a book away.", shelve)
    schema = function_to_input_schema(shelve)
    assert list(schema["properties"]) == ["book", "tags", "copies"]
    assert schema["properties"]["tags"]["type"] == "object"
    jsonschema.validate(ARGUMENTS, schema)
    assert asyncio.run(made(context, **ARGUMENTS, copies="2")) == "Li"
    assert context.state["thread"] is threading.current_thread()
    with pytest.raises(ZeroDivisionError):
        asyncio.run(made.execute(context=context, **ARGUMENTS, copies=0))
    for wrong in ({"copies": "many"}, {"context": "forged"}):
        with pytest.raises(ToolValidationError):
            asyncio.run(made(context, **ARGUMENTS, **wrong))
    assert FunctionTool(lambda: 1).description == ""


def test_the_context_goes_by_type():
    @tool
    async def quote(context: str, run: "ExecutionContext | None", **more):
        return context, run, more

    run = ExecutionContext()
    assert list(quote.tool_definition["function"]["parameters"]["properties"]) == ["context"]
    assert asyncio.run(quote(run, context="p. 3", a=1)) == ("p. 3", run, {"a": 1})
    with pytest.raises(ToolValidationError):
        asyncio.run(quote(run, context="p. 3", run="forged"))


class Loan(ExecutionContext):
    pass


class ExecutionContextNote(BaseModel):
    text: str


Run = ExecutionContext


@pytest.mark.parametrize(
    ("name", "hint", "is_context"),
    [
        ("run", Loan, True),
        ("run", "Run", True),
        ("run", "absent.ExecutionContext | None", True),
        ("context", "Absent", True),
        ("context", Any | None, True),
        ("context", dict[str, Any], False),
        ("run", Annotated[str, "Which ExecutionContext to resume"], False),
        ("run", ExecutionContextNote, False),
    ],
)
def test_which_hints_take_the_context(name, hint, is_context):
    def lend(run=None, context=None):
        return {"run": run, "context": context}[name]

    lend.__annotations__ = {"run": int, "context": int, name: hint}
    made = FunctionTool(lend)
    assert (name not in made.tool_definition["function"]["parameters"]["properties"]) is is_context
    assert asyncio.run(made("the run")) == ("the run" if is_context else None)


def test_confirmation():
    @tool(name="burn", requires_confirmation=True, confirmation_message="{name} {arguments}?")
    def discard(title: str):
        return title

    assert discard.get_confirmation_message({"title": "x"}) == "burn {'title': 'x'}?"
    for confirm, why in [(None, "needs confirmation"), (lambda call: False, "denied")]:
        with pytest.raises(ToolExecutionError, match=why):
            asyncio.run(discard.execute(ExecutionContext(confirm=confirm), title="x"))
    assert asyncio.run(discard(ExecutionContext(confirm=lambda call: True), title="x")) == "x"


def test_sandbox_source():
    @tool(
        sandbox_executable=True,
    )
    def pages(n: int):
        return n

    assert pages.get_source_code() == "def pages(n: int):\n    return n\n"
    with pytest.raises(ValueError, match="context"):
        FunctionTool(shelve, sandbox_executable=True)


def test_the_context():
    context = ExecutionContext()
    content = [Message(role="user", content="Hi")]
    context.add_event(Event(execution_id=context.execution_id, author="user", content=content))
    context.increment_step()
    assert (context.current_step, context.events[0].content) == (1, content)
    assert (uuid.UUID(context.execution_id).version, ExecutionContext().events) == (4, [])


def test_tool_execution():
    def share(n: int):
        return 6 // n

    def run(name, arguments):
        return tool_execution(
            {"share": share}, {"function": {"name": name, "arguments": arguments}}
        )

    assert (run("share", '{"n": "2"}'), run("x", "")) == ("3", "Error: Unknown tool 'x'")
    assert run("share", '{"n": 0}').startswith("Error executing share: integer division")
