"""swarms' module-level functions, which describe functions and models, and load arguments."""

import inspect
import json
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Annotated, Any, Literal, TypeVar, get_origin

from pydantic import BaseModel, ConfigDict

from ...live.specs import described
from ...model.spec import Absent, Parameter, ToolSpec
from ...runtime.errors import FunctionSchemaError
from ...runtime.toolset import Toolset
from ...runtime.type_hints import signature_of
from ...runtime.validation.adapter import adapter_for
from ...schema import docstrings
from ..handles import (
    Handle,
    Json,
    class_hints,
    format_tool_definition,
    function_in,
    name_of,
    read,
    wrapper_of,
)

_T = TypeVar("_T")
_VARIADIC = (inspect.Parameter.VAR_POSITIONAL, inspect.Parameter.VAR_KEYWORD)


class Parameters(BaseModel):
    """An input schema. Any other keyword, such as `$defs`, is kept."""

    model_config = ConfigDict(extra="allow")

    type: Literal["object"] = "object"
    properties: dict[str, Any]
    required: list[str] = []


class Function(BaseModel):
    """A function as OpenAI's API describes one."""

    name: str
    description: str
    parameters: Parameters


class ToolFunction(BaseModel):
    """A Function as an entry of `tools`."""

    type: Literal["function"] = "function"
    function: Function


def get_openai_function_schema_from_func(
    function: Callable[..., Any] | Toolset,
    *,
    name: str | None = None,
    description: str | None = None,
) -> Json:
    """A function's definition.

    Raises ValueError if it has no description, and TypeError for a hint that is missing or that
    cannot be described.
    """
    if not callable(found := function_in(function, name)):
        raise TypeError(f"{found!r} is not callable")
    return definition_of(read(found), found.__doc__, name, description)


def definition_of(
    handle: Handle, docstring: str | None, name: str | None = None, description: str | None = None
) -> Json:
    """Build a definition. Raises as `get_openai_function_schema_from_func` does."""
    schema = _schema_of(handle)
    # A docstring may hold nothing but sections, and so have no prose.
    description = description or handle.description or inspect.cleandoc(docstring or "").strip()
    if not description:
        raise ValueError(f"Function {handle.name} has no docstring, and no description was given")
    return format_tool_definition(name or handle.name, description, schema)


def get_required_params(typed_signature: inspect.Signature | Callable[..., Any]) -> list[str]:
    """The parameters that have no default, of a signature or of a function."""
    if not isinstance(typed_signature, inspect.Signature):
        return _required(read(typed_signature))
    return [
        each.name
        for each in typed_signature.parameters.values()
        if each.default is each.empty and each.kind not in _VARIADIC
    ]


def get_parameters(
    required: Collection[str] | Callable[..., Any],
    param_annotations: Mapping[str, Any] | None = None,
    default_values: Mapping[str, Any] | None = None,
) -> Parameters:
    """The input schema of a function, or of required names, hints and defaults."""
    if callable(required):
        schema = _schema_of(read(required))
    else:
        parameters = tuple(
            Parameter(name, hint, (default_values or {}).get(name, Absent.NONE))
            for name, hint in (param_annotations or {}).items()
            if hint is not inspect.Parameter.empty
        )
        schema = described(ToolSpec("the function", "", "", parameters)).record["input_schema"]
        schema["required"] = list(required)
    schema.pop("additionalProperties", None)
    return Parameters(**schema)


def base_model_to_openai_function(pydantic_type: type[BaseModel], output_str: bool = False) -> Any:
    """A model as OpenAI's legacy `functions` and `function_call`: a dict, or its JSON."""
    function = definition_of_model(pydantic_type)["function"]
    made = {"function_call": {"name": function["name"]}, "functions": [function]}
    return json.dumps(made, indent=2) if output_str else made


def multi_base_model_to_openai_function(
    pydantic_types: Iterable[type[BaseModel]] | None = None, output_str: bool = False
) -> Any:
    """Several models as OpenAI's legacy `functions`: a dict, or its JSON."""
    functions = [definition_of_model(each)["function"] for each in pydantic_types or ()]
    made = {"function_call": "auto", "functions": functions}
    return json.dumps(made, indent=2) if output_str else made


def scrape_tool_func_docs(fn: Any) -> str:
    """A function's name, docstring and parameters as text. `Type` holds the default."""
    function = getattr(fn, "func", fn)
    lines = [
        f"Name: {each.name}, Type: {None if each.default is each.empty else each.default}, "
        f"Annotation: {None if each.annotation is each.empty else each.annotation}"
        for each in signature_of(function).parameters.values()
    ]
    heading = f"Function: {name_of(function)}\nDocstring: {inspect.getdoc(function)}\nParameters:\n"
    return heading + "\n".join(lines)


def tool_find_by_name(tool_name: str, tools: Iterable[_T]) -> _T | None:
    """The first object with that `name`, which a plain function does not have."""
    return next((each for each in tools if getattr(each, "name", None) == tool_name), None)


def get_load_param_if_needed_function(t: Any) -> Callable[..., BaseModel] | None:
    """Return a loader for a model class, bare or in `Annotated`."""
    model = t.__origin__ if get_origin(t) is Annotated else t

    def load(v: Mapping[str, Any], t: Any = model) -> Any:
        return adapter_for(t).validate_python(v)

    return load if is_model(model) else None


def load_basemodels_if_needed(func: Callable[..., Any]) -> Callable[..., Any]:
    """A wrapper that converts each argument whose hint holds a model, a dataclass or an enum."""
    adapters = {name: adapter_for(hint) for name, hint in class_hints(func).items()}
    signature = signature_of(func)

    def call(*args: Any, **kwargs: Any) -> Any:
        bound = signature.bind(*args, **kwargs)
        for name, value in bound.arguments.items():
            if name in adapters and value is not signature.parameters[name].default:
                bound.arguments[name] = adapters[name].validate_python(value)
        return func(*bound.args, **bound.kwargs)

    return wrapper_of(func, call)


def is_model(value: object) -> bool:
    return isinstance(value, type) and issubclass(value, BaseModel)


def definition_of_model(model: type[BaseModel] | BaseModel) -> Json:
    """A model's definition in OpenAI's format. Raises FunctionSchemaError."""
    cls = type(model) if isinstance(model, BaseModel) else model
    if not is_model(cls):
        raise FunctionSchemaError(f"{model!r} is not a pydantic model")
    docs = docstrings.parse(cls.__doc__, of_class=True)
    schema = described(ToolSpec(cls.__name__, "", "", model=cls)).record["input_schema"]
    schema.pop("title", None)
    del schema["additionalProperties"]
    for name, each in schema["properties"].items():
        if "description" in each and each["description"] == docs.parameters.get(name):
            each["description"] = " ".join(each["description"].split())
    description = docs.prose or f"Supply every field of {cls.__name__}, with the right types."
    return format_tool_definition(cls.__name__, description, schema)


def _required(handle: Handle) -> list[str]:
    required = {*handle.record["input_schema"].get("required", ()), *handle.omissible}
    return [name for name in handle.properties if name in required]


def _schema_of(handle: Handle) -> Json:
    """Build the input schema. An unhinted parameter is dropped, or a TypeError if required."""
    schema: Json = {**handle.schema(), "required": _required(handle)}
    for name, problem in handle.unusable.items():
        if problem is not None:
            raise TypeError(f"Function {handle.name}: the hint of {name} is unusable: {problem}")
        if name in schema["required"]:
            raise TypeError(f"Function {handle.name}: the parameter {name} has no type hint")
        schema["properties"].pop(name, None)
    return schema
