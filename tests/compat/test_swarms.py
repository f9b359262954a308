"""swarms' BaseTool and its helpers."""

import asyncio
import copy
import enum
import functools
import inspect
import json
import pickle
import threading
from collections import namedtuple
from typing import TYPE_CHECKING, Annotated

import pytest
from openai.types.chat import ChatCompletionMessage
from pydantic import BaseModel, Field, RootModel

from toolfreeze.compat import swarms
from toolfreeze.compat.swarms import (
    BaseTool,
    FunctionSchemaError,
    ToolDocumentationError,
    ToolExecutionError,
    ToolNotFoundError,
    ToolTypeHintError,
    ToolValidationError,
)

if TYPE_CHECKING:
    from decimal import Decimal

runs = []


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Street(BaseModel):
    number: int


class Parcel(BaseModel):
    """Something to post.

    Args:
        title: What is written on it, which may
            run over two lines.
    """

    title: str
    street: Street
    stamps: dict[str, int] = {}


def total(left: int, right: int = 10) -> int:
    """Sum two counts.

    Args:
        left: The first.
    """
    runs.append(left)
    return left + right


def jam(reason: str = "stuck") -> str:
    """Always fail."""
    runs.append(reason)
    raise OSError(reason)


def label(name: str) -> str:
    """Write a label."""
    return f"for {name}"


async def post(parcel: Parcel, size: Size = Size.SMALL) -> str:
    """Post a parcel."""
    return f"{parcel.street.number} {size.name}"


PARCEL = {"title": "t", "street": {"number": "4"}}


@pytest.fixture
def manager():
    runs.clear()
    return BaseTool(tools=[total, jam, label, post])


def call(name, arguments):
    return {"id": "c", "type": "function", "function": {"name": name, "arguments": arguments}}


def results(manager, **data):
    return json.loads(manager.execute_tool(json.dumps(data)))["results"]


def test_a_definition(manager):
    properties = {
        "left": {"type": "integer", "description": "The first."},
        "right": {"type": "integer", "default": 10},
    }
    schema = {"type": "object", "properties": properties, "required": ["left"]}
    function = {
        "name": "total",
        "description": "Sum two counts.",
        "parameters": {**schema, "additionalProperties": False},
    }
    assert manager.func_to_dict(total) == {"type": "function", "function": function}
    assert manager.multiple_functions_to_dict([jam, total])[1] == manager.function_to_dict(total)
    assert manager.convert_tool_into_openai_schema()["functions"][0] == function
    assert manager.func_to_dict(jam)["function"]["parameters"]["required"] == []
    assert swarms.ToolFunction(function=function).function.parameters.required == ["left"]
    assert swarms.get_parameters(total).model_dump() == schema
    renamed = swarms.get_openai_function_schema_from_func(total, name="sum", description="Sum.")
    assert renamed["function"] == {**function, "name": "sum", "description": "Sum."}


def test_hints_that_swarms_cannot_describe(manager):
    def weigh(grams: Annotated[int, Field(ge=0)], price: "Decimal", note: str | None, x=1):
        """Weigh it."""

    schema = manager.func_to_dict(weigh)["function"]["parameters"]
    assert list(schema["properties"]) == schema["required"] == ["grams", "price", "note"]
    assert schema["properties"]["grams"]["minimum"] == 0
    written = json.loads(json.dumps(manager.func_to_dict(post)))["function"]["parameters"]
    assert written["properties"]["size"]["default"] == "small"
    assert written["$defs"].keys() == {"Parcel", "Size", "Street"}


def test_what_cannot_be_described_is_named_but_still_runs():
    def silent(n: int): ...

    def bare(n):
        """No hint."""
        return n

    def opaque(lock: threading.Thread, **more):
        """No schema."""
        return lock, more

    manager = BaseTool(tools=[silent, total, bare, opaque])
    with pytest.raises(FunctionSchemaError, match=r"silent.*bare.*opaque"):
        manager.convert_tool_into_openai_schema()
    with pytest.raises(ToolValidationError, match=r"silent.*bare.*opaque"):
        manager.convert_funcs_into_tools()
    with pytest.raises(ValueError, match="silent"):
        swarms.get_openai_function_schema_from_func(silent)
    with pytest.raises(TypeError, match="parameter n"):
        swarms.get_openai_function_schema_from_func(bare)
    with pytest.raises(ToolDocumentationError, match="Function silent does not have documentation"):
        manager.check_func_if_have_docs(silent)
    with pytest.raises(ToolTypeHintError, match="Function bare does not have type hints"):
        manager.check_func_if_have_type_hints(bare)
    assert manager.check_func_if_have_docs(bare) and manager.check_func_if_have_type_hints(silent)
    thread = threading.current_thread()
    assert manager.execute_function_with_dict({"lock": thread, "a": 1}, "opaque") == (
        thread,
        {"a": 1},
    )
    assert manager.execute_tool_by_name("bare", '{"n": [1]}') == [1]


def test_models(manager):
    [function] = swarms.base_model_to_openai_function(Parcel)["functions"]
    properties = function["parameters"]["properties"]
    assert (function["name"], function["description"]) == ("Parcel", "Something to post.")
    assert (
        properties["title"]["description"] == "What is written on it, which may run over two lines."
    )
    assert properties["stamps"]["additionalProperties"] == {"type": "integer"}
    assert properties["street"]["$ref"] == "#/$defs/Street" and function["parameters"]["$defs"]
    wrapped = {"type": "function", "function": function}
    assert manager.base_model_to_dict(Parcel) == wrapped
    legacy = {"function_call": {"name": "Parcel"}, "functions": [function]}
    assert manager.base_model_to_dict(Parcel, output_str=True) == json.dumps(legacy, indent=2)
    assert json.loads(manager.multi_base_models_to_dict([Parcel], output_str=True)) == [wrapped]
    assert manager.multi_base_models_to_dict([]) == []
    both = swarms.multi_base_model_to_openai_function([Parcel, Street])
    assert (both["function_call"], both["functions"][0]) == ("auto", function)
    assert "Street" in both["functions"][1]["description"]


def test_a_root_model_needs_named_fields():
    for root in (list[int], dict[str, int]):
        with pytest.raises(FunctionSchemaError, match="named fields"):
            swarms.base_model_to_openai_function(RootModel[root])
    [function] = swarms.base_model_to_openai_function(RootModel[Parcel])["functions"]
    assert "stamps" in function["parameters"]["properties"]


def test_the_envelope_keeps_every_call_and_runs_each_once(manager):
    calls = [
        {"name": "total", "parameters": {"left": "1", "right": "2"}},
        {"name": "jam"},
        {},
        {"function": {"name": "total", "arguments": '{"left": 5}'}},
        {"name": "absent"},
        {"name": "post", "parameters": {"parcel": PARCEL, "size": "large"}},
    ]
    expected = {
        "total": "3",
        "jam": "Error: OSError: stuck",
        "total#2": "15",
        "absent": "Error: Function not found",
        "post": "4 LARGE",
    }
    summary = "\n".join(f"{key}: {text}" for key, text in expected.items())
    text = manager.execute_tool(json.dumps({"functions": calls}))
    assert text == json.dumps({"results": expected, "summary": summary}, indent=4)
    assert runs == [1, "stuck", 5]
    assert "left" in results(manager, name="total", parameters={"left": "x"})["total"]
    assert results(manager, functions={"name": "total", "arguments": {"left": 1}}) == {
        "total": "11"
    }
    assert manager.execute_tool("{")["error"].startswith("Invalid JSON format: ")
    assert manager.execute_tool("[]")["error"].startswith("Unexpected error during execution: ")


def test_by_name(manager):
    aliased = BaseTool(function_map={"plus": total})
    full = aliased.execute_tool_by_name("plus", '{"name": "plus", "parameters": {"left": 1}}')
    assert json.loads(full)["results"] == {"plus": "11"}
    assert aliased.execute_tool_from_text('{"name": "plus", "parameters": {"left": 2}}') == 12
    for name in ("Ada", "total", "label"):
        assert manager.execute_tool_by_name("label", json.dumps({"name": name})) == f"for {name}"
    with pytest.raises(ToolNotFoundError, match="Tool 'total' not found in function map"):
        aliased.execute_tool_by_name("total", "{}")
    with pytest.raises(ToolNotFoundError, match="Tool 'x' is not mapped to a function"):
        aliased.execute_tool_from_text('{"name": "x"}')
    with pytest.raises(ToolExecutionError, match="stuck"):
        manager.execute_tool_by_name("jam", "{}")


def test_flat_arguments(manager):
    assert manager.execute_function_with_dict({"name": "Ada"}, "label") == "for Ada"
    assert manager.execute_function_with_dict({"function_name": "label", "name": "Bo"}) == "for Bo"
    given = [{"name": "total", "left": 1}, {"function_name": "total", "left": 2}]
    assert manager.execute_multiple_functions_with_dict(given) == [11, 12]
    assert manager.execute_multiple_functions_with_dict(given, ["total", "total"]) == [11, 12]
    with pytest.raises(ToolExecutionError, match="index 1"):
        manager.execute_multiple_functions_with_dict([{"left": 1}, {}], ["total", "absent"])


Item, Named = namedtuple("Item", "function"), namedtuple("Named", "name arguments")
MESSAGE = {"role": "assistant", "tool_calls": [call("total", '{"left": 1}')]}
BLOCK = {"type": "tool_use", "id": "c", "name": "total", "input": {"left": 1}}
ITEM = {"type": "function_call", "call_id": "c", "name": "total", "arguments": '{"left": 1}'}
PART = {"functionCall": {"name": "total", "args": {"left": 1}}}


@pytest.mark.parametrize(
    ("response", "kind"),
    [
        (MESSAGE, "openai"),
        (ChatCompletionMessage(**MESSAGE), "openai"),
        (json.dumps({"choices": [{"message": MESSAGE}]}), "openai"),
        (call("total", {"left": 1}), "openai"),
        ({"type": "function", "function": {"name": "total", "parameters": {"left": 1}}}, "openai"),
        (MESSAGE["tool_calls"], "unknown"),
        ({"content": [{"type": "text", "text": "Hm."}, BLOCK]}, "anthropic"),
        (BLOCK, "anthropic"),
        ({"type": "message", "content": [BLOCK]}, "anthropic"),
        ([Item(Named("total", '{"left": 1}'))], "unknown"),
        ({"choices": [{"message": MESSAGE}, {"message": {"content": "Or not."}}]}, "openai"),
        (ITEM, "openai-responses"),
        ({"candidates": [{"content": {"parts": [PART]}, "finishReason": "STOP"}]}, "gemini"),
        ({"name": "total", "parameters": {"left": 1}}, "generic"),
        ({"function_calls": [{"name": "total", "arguments": {"left": 1}}]}, "generic"),
    ],
)
def test_a_response_runs_its_call_once(manager, response, kind):
    assert manager.detect_api_response_format(response) == kind
    texts = manager.execute_function_calls_from_api_response(response)
    assert (texts, runs) == (["Function 'total' result:\n11"], [1])


@pytest.mark.parametrize(
    "response", [None, "Hello", {"name": "total"}, {"choices": [{"message": {"content": "Hi"}}]}]
)
def test_a_response_without_calls(manager, response):
    assert manager.detect_api_response_format(response) == "unknown"
    assert manager.execute_function_calls_from_api_response(response) == []


@pytest.mark.parametrize("sequential", [False, True])
def test_results_line_up_with_calls(manager, sequential):
    calls = [call("total", "{"), call("jam", ""), call("absent", "{}"), call("total", '{"left":1}')]
    values = manager.execute_function_calls_from_api_response(calls, sequential, 2, False)
    kinds = ["ToolValidationError", "OSError", "ToolNotFoundError"]
    assert ([each.split(": ")[1] for each in values[:3]], values[3]) == (kinds, 11)
    assert sorted(map(str, runs)) == ["1", "stuck"]
    with pytest.raises(ToolExecutionError, match="stuck"):
        manager.execute_function_calls_from_api_response(calls[:3], sequential)


def test_calls_overlap_and_values_need_not_be_json():
    barrier, token = threading.Barrier(2), object()
    functions = {"meet": lambda: {"é": barrier.wait(30) < 2}, "token": lambda: token}
    run = BaseTool(function_map=functions).execute_function_calls_from_api_response
    assert run([call("meet", "")] * 2) == ["Function 'meet' result:\n{\n  \"é\": true\n}"] * 2
    assert run(call("token", ""), return_as_string=False) == [token]


def test_dynamic_run(manager):
    kinds = [manager.detect_tool_input_type(x) for x in (Street, Street(number=1), {}, total, 3)]
    assert kinds == ["Pydantic", "Pydantic", "Dictionary", "Function", "Unknown"]
    definition = manager.func_to_dict(total)
    assert json.loads(manager.dynamic_run(total)) == definition
    assert json.loads(manager.dynamic_run(Street(number=1)))["function"]["name"] == "Street"
    eager = BaseTool(auto_execute_tool=True)
    assert json.loads(eager.dynamic_run(total)) == definition
    assert eager.dynamic_run(definition) == manager.dict_to_openai_schema_str(definition)
    assert "total: 11" in eager.dynamic_run({"name": "total", "parameters": {"left": 1}})
    assert "stuck" in eager.dynamic_run(jam)
    assert eager.find_function_name("jam") is jam and eager.find_function_name("x") is None
    assert eager.check_str_for_functions_valid(json.dumps(call("jam", ""))) is True
    assert manager.check_str_for_functions_valid(json.dumps(call("jam", ""))) is False
    with pytest.raises(ToolExecutionError):
        manager.dynamic_run(3)


@pytest.mark.parametrize(
    "misuse",
    [
        lambda m: m.func_to_dict(),
        lambda m: m.multiple_functions_to_dict([]),
        lambda m: m.multiple_functions_to_dict([3]),
        lambda m: m.base_model_to_dict(dict),
        lambda m: m.multi_base_models_to_dict(None),
        lambda m: m.multi_base_models_to_dict(Street),
        lambda m: m.multi_dict_to_openai_schema_str([3]),
        lambda m: m.get_docs_from_callable(None),
        lambda m: m.load_params_from_func_for_pybasemodel(None),
        lambda m: m.dynamic_run(None),
        lambda m: m.find_function_name(""),
        lambda m: m.check_str_for_functions_valid({}),
        lambda m: m.execute_tool(" "),
        lambda m: m.execute_tool_by_name("", "{}"),
        lambda m: m.execute_tool_from_text("{"),
        lambda m: m.execute_tool_from_text("{}"),
        lambda m: m.execute_function_with_dict({"left": 1}),
        lambda m: m.execute_multiple_functions_with_dict([{}], []),
        lambda m: m.convert_schema_between_providers({"name": "a"}, "nobody"),
        lambda m: BaseTool().execute_tool("{}"),
        lambda m: BaseTool().execute_function_calls_from_api_response(MESSAGE),
        lambda m: BaseTool(tools=[]).convert_funcs_into_tools(),
        lambda m: BaseTool(tools=[total, functools.partial(total)]).execute_tool("{}"),
    ],
)
def test_misuse(manager, misuse):
    with pytest.raises(ToolValidationError):
        misuse(manager)


def test_a_function_is_read_once_and_the_manager_can_be_copied(manager, monkeypatch):
    manager.convert_funcs_into_tools()
    copies = pickle.loads(pickle.dumps(manager)), copy.deepcopy(manager)
    assert [results(each, name="jam")["jam"] for each in copies] == ["Error: OSError: stuck"] * 2
    with monkeypatch.context() as patch:
        patch.setattr(inspect, "signature", None)
        value = manager.execute_tool_by_name("total", '{"left": 1}')
    assert (value, manager.function_map["total"]) == (11, total)


def test_loading_models(manager):
    def route(first: Street, second: Street | None = None, size: Size = Size.SMALL, note: int = 0):
        return first, second, size, note

    one, load = Street(number=1), manager.load_params_from_func_for_pybasemodel
    assert load(route)({"number": 1}) == (one, None, Size.SMALL, 0)
    assert load(route)(one, second={"number": 1}, size="large") == (one, one, Size.LARGE, 0)
    assert inspect.iscoroutinefunction(load(post))
    assert asyncio.run(load(post)(parcel=PARCEL)) == "4 SMALL"
    hint = Annotated[Street, "where"]
    assert swarms.get_load_param_if_needed_function(hint)({"number": 1}, hint) == one
    assert swarms.get_load_param_if_needed_function(int) is None


def test_small_helpers(manager):
    assert swarms.get_required_params(inspect.signature(total)) == ["left"]
    assert swarms.get_required_params(post) == ["parcel"]
    made = swarms.get_parameters(["a"], {"a": Annotated[int, "An a"], "b": str}, {"b": "x"})
    assert made.required == ["a"]
    assert made.properties == {
        "a": {"type": "integer", "description": "An a"},
        "b": {"type": "string", "default": "x"},
    }
    assert swarms.scrape_tool_func_docs(jam) == (
        "Function: jam\nDocstring: Always fail.\nParameters:\n"
        "Name: reason, Type: stuck, Annotation: <class 'str'>"
    )
    assert manager.get_docs_from_callable(jam) == (
        f"Function Name: jam\n\nDocumentation:\nAlways fail.\n\n\n{inspect.getsource(jam)}"
    )
    assert manager.get_docs_from_callable(Parcel).startswith("Class Name: Parcel\n")
    assert swarms.tool_find_by_name("LARGE", [total, *Size]) is Size.LARGE
    assert swarms.tool_find_by_name("total", [total]) is None
