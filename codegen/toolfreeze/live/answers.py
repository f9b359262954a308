"""Reads the value of a fact from the imported project."""

import ast
import inspect
import json
import textwrap
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from enum import Enum
from importlib import import_module
from pkgutil import resolve_name
from typing import Any, NamedTuple, get_origin

from pydantic import BaseModel, PydanticUserError
from pydantic.fields import FieldInfo

from ..model.facts import Fact
from ..model.spec import Absent, Parameter, Style, ToolSpec
from ..runtime import subschemas
from ..runtime.options import checked
from ..runtime.support import function_of
from ..runtime.type_hints import signature_of
from ..runtime.validation import core_schemas
from ..runtime.validation.adapter import hiding
from ..schema import docstrings
from ..schema.describe import Description, output_schema_of
from ..schema.normalize import Generator, normalize
from .listings import LiveError
from .project import LiveProject, explained
from .specs import described, is_hidden, keys_of, spec_of


class Unanswered(NamedTuple):
    """Why a fact has no value."""

    reason: str


def answer(
    project: LiveProject,
    fact: Fact,
    module: str | None,
    code: str,
    hidden: Collection[str],
    style: Style,
) -> object:
    """Return a fact's value, or Unanswered. The arguments are the fields of a NeededFact."""
    try:
        namespace = vars(import_module(module := module or fact.module))
    except (Exception, SystemExit) as problem:
        raise LiveError(f"{module} cannot be imported: {explained(problem)}") from None
    try:
        given = eval(f"({code}\n)", namespace) if code else None
        match fact.kind:
            case "parameter" if code:
                value: object = _parameter(_key(given, fact.name), style)
            case "parameter":
                value = _parameter(_declared(project.function(fact.source), fact.name), style)
            case "docstring":
                value = _docstring(project, fact.source, hidden, style)
            case "output":
                value = _output(eval(given, namespace) if isinstance(given, str) else given)
            case "option":
                value = _option(fact.name, given)
            case _:
                value = _arguments(given)
        return json.loads(json.dumps(value, allow_nan=False))
    except Exception as problem:
        is_plain = type(problem) is LookupError
        return Unanswered(str(problem) if is_plain else explained(problem.__cause__ or problem))


def _option(name: str, value: object) -> object:
    if value is None:
        # The framework then falls back on its own value, as it does for an empty one.
        return [] if name == "tags" else ""
    value = checked(name, value)
    return inspect.cleandoc(value).strip() if name == "description" else value


def _output(given: object) -> dict[str, Any]:
    """Read an output schema or a return type. An empty schema stands for none."""
    schema = None
    with suppress(PydanticUserError):
        schema = given if isinstance(given, dict) else given and output_schema_of(given, "whole")
    return {"schema": _filter_defaults(normalize(schema)) if isinstance(schema, dict) else {}}


def _docstring(
    project: LiveProject, source: str, hidden: Collection[str], style: Style
) -> dict[str, Any]:
    """Keep only what the model is shown. An example, or a hidden entry, may quote a secret."""
    function = project.function(source) if "<locals>" in source else resolve_name(source)
    docstring = docstrings.parse(function_of(function).__doc__)
    return {
        "description": docstrings.description_of(docstring, style),
        "parameters": {k: text for k, text in docstring.parameters.items() if k not in hidden},
    }


def _declared(function: Any, name: str) -> Parameter:
    """Read a parameter of a function, or a key of its `**kwargs: Unpack[...]`."""
    others = signature_of(function).parameters.keys() - {name}
    for each in spec_of(function, hidden=others).parameters:
        if each.name == name:
            return each
    raise LookupError("a framework supplies it: list it under `inject`")


def _key(types: Any, name: str) -> Parameter:
    """Read a key of a dict of types, or of a TypedDict."""
    if isinstance(types, dict):
        return Parameter(name, types[name])
    return next(Parameter(name, each.annotation) for each in keys_of(types) if each.name == name)


def _parameter(parameter: Parameter, style: Style) -> dict[str, Any]:
    name, parameter = parameter.name, replace(parameter, default=Absent.NONE)
    schema = _without_computed_defaults(
        described(ToolSpec(name, "", "", (parameter,), style=style))
    )
    if not schema["properties"]:
        raise LookupError("its type keeps it out of the schema: list it under `inject`")
    ((shown, own),) = schema["properties"].items()
    own.pop("default", None)
    value: dict[str, Any] = {"schema": own | {k: schema[k] for k in ("$defs",) if k in schema}}
    if not FieldInfo.from_annotation(parameter.annotation).is_required():
        value["optional"] = True
    return value if shown == name else value | {"alias": shown}


def _arguments(given: Any) -> dict[str, Any]:
    if isinstance(given, dict):
        if any(isinstance(each, type) or get_origin(each) for each in given.values()):
            raise LookupError("it is a computed dict of types: write its keys in the source")
        # Nothing shows where the defaults of a computed schema came from.
        return {"schema": _filter_defaults(normalize(given.get("json", given)))}
    if not (isinstance(given, type) and issubclass(given, BaseModel)):
        raise LookupError("it is neither a pydantic model nor a dict")
    fields = given.model_fields
    hidden = [name for name, each in fields.items() if is_hidden(each.rebuild_annotation())]
    description = described(ToolSpec(given.__name__, "", "", model=hiding(given, hidden)))
    value = {"schema": _without_computed_defaults(description), "fields": list(fields)}
    return value | {"hidden": hidden} if hidden else value


def _without_computed_defaults(description: Description) -> dict[str, Any]:
    """Keep only the defaults that a class's source spells out. Any other may be a secret."""
    nodes = core_schemas.walk(dict(description.core_schema))
    classes = {cls for node in nodes if isinstance(cls := node.get("cls"), type)}
    literals = {each for cls in classes for base in cls.__mro__ for each in _literal_defaults(base)}
    return _filter_defaults(description.record["input_schema"], literals)


def _filter_defaults(schema: dict[str, Any], kept: Collection[object] = ()) -> dict[str, Any]:
    copy = subschemas.rewrite(schema, lambda each: _filter_defaults(each, kept))
    copy.pop("default", None)
    for name, field in schema.get("properties", {}).items():
        has_default = isinstance(field, dict) and "default" in field
        if has_default and (name, json.dumps(field["default"])) in kept:
            copy["properties"][name]["default"] = field["default"]
    return copy


def _literal_defaults(cls: type) -> Iterator[tuple[str, str]]:
    """Yield each field whose default is a literal or an enum's member, with that value as JSON."""
    if cls.__module__.partition(".")[0] in ("builtins", "enum", "pydantic", "typing"):
        return
    try:
        definition = ast.parse(textwrap.dedent(inspect.getsource(cls))).body[0]
    except (OSError, TypeError, SyntaxError):
        return
    for statement in ast.iter_child_nodes(definition):
        match statement:
            case ast.AnnAssign(ast.Name(name), _, ast.expr() as default):
                with suppress(ValueError, KeyError, TypeError):
                    value = Generator.shown_default(_literal(default, cls))["default"]
                    field = getattr(cls, "__pydantic_fields__", {}).get(name)
                    yield getattr(field, "alias", None) or name, json.dumps(value)


def _literal(default: ast.expr, cls: type) -> object:
    match default:
        case ast.Call(ast.Name("Field" | "field") | ast.Attribute(_, "Field" | "field")):
            named = (each.value for each in default.keywords if each.arg == "default")
            for value in (*default.args[:1], *named):
                return _literal(value, cls)
        case ast.Attribute(ast.Name(name), member):
            holder = getattr(inspect.getmodule(cls), name, None)
            if isinstance(holder, type) and issubclass(holder, Enum):
                return holder[member]
    return ast.literal_eval(default)
