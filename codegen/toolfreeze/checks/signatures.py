"""Rules for a tool's parameters and its return hint, and why a type has no schema."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

from ..discover.options import ToolOptions
from ..discover.resolved import ResolvedTool
from ..evaluate.errors import NotStaticError
from ..evaluate.hints import clear_typing_caches
from ..evaluate.scopes import ClassBinding
from ..frameworks.roles import Schema, WholeDefinition
from ..model.diagnostics import Problem
from ..model.spec import ToolSpec
from ..runtime.type_hints import parts
from ..schema.describe import describe
from ..source import hint_edits
from ..source.edits import Edit, FunctionSource
from ..source.walk import used_names
from .rule import DOCUMENTED, error, fatal, sample, style, warning

MISSING_HINT = error(
    "TF201 missing-hint",
    explanation="Without a hint there is no schema for the parameter. If the rule is ignored, the "
    "parameter takes any value.",
    remedy="Add a type hint. If the app supplies the parameter, list it under `inject`.",
    bad=sample("title"),
    good=DOCUMENTED,
)

UNKNOWN_TYPE = fatal(
    "TF202 unknown-type",
    explanation="toolfreeze reads the project's own source, the standard library's types and "
    "pydantic's. It does not guess at any other type or constraint.",
    remedy="Run `toolfreeze record`, which writes down the parameter's schema. If the app supplies "
    "the parameter, write its type as `Injected[...]` instead, or list it under `inject`.",
    bad=sample("title: ObjectId", above="from bson import ObjectId\n\n@tool"),
    good_settings='types = { "bson.ObjectId" = "str" }',
)

_OWN_SCHEMA = """class Isbn(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler): ...

@tool"""

OWN_SCHEMA = fatal(
    "TF203 own-schema",
    explanation="The type's schema comes from your own code, which does not run at build time.",
    remedy="Run `toolfreeze record`, or map the class's dotted name to an annotation under "
    "`types`. Calls are still validated by the class itself.",
    bad=sample("title: Isbn", above=_OWN_SCHEMA),
    good_settings='types = { "tools.Isbn" = "str" }',
)

AMBIGUOUS_NAME = fatal(
    "TF204 ambiguous-name",
    explanation="What the name means depends on something that is known only at run time.",
    remedy="Bind the name once, or to the same thing in each branch. For a parameter's type, "
    "`toolfreeze record` also works.",
    bad=sample("title: Key", above="if LEGACY:\n    Key = int\nelse:\n    Key = str\n\n@tool"),
    good=sample("title: Key", above="Key = int | str\n\n@tool"),
)

UNKNOWN_DEFAULT = error(
    "TF205 unknown-default",
    explanation="A default made by another package's function may ask that package to supply the "
    "parameter, which the model must then not see.",
    remedy="List the parameter under `inject`. If it is an ordinary default, ignore this rule "
    "there. With `live` set, `toolfreeze record` finds out which it is.",
    bad=sample("user: str = Provide('user')", above="from wiring import Provide\n\n@tool"),
    good_settings='inject = ["user"]',
)

_SHELF = "from __future__ import annotations\nfrom enum import Enum\n\n"
_LOCAL = '''def make():
    @tool
    def find(shelf: Shelf) -> str:
        """Find a book."""
'''

# Reported by the planner, which works out how the dispatch module reaches each class.
LOCAL_CLASS = fatal(
    "TF206 local-class",
    explanation="The validator needs the real class. One that is local to a function, or defined "
    "only for type checkers, cannot be found from an annotation that is a string at run time.",
    remedy="Define the class at the top level of a module.",
    bad=_SHELF + _LOCAL.replace("    @", "    class Shelf(Enum):\n        TOP = 1\n\n    @"),
    good=f"{_SHELF}class Shelf(Enum):\n    TOP = 1\n\n{_LOCAL}",
)

_FIELD = "from pydantic import Field\n\n@tool"

BAD_SCHEMA = fatal(
    "TF207 bad-schema",
    explanation="Pydantic refuses the parameter's type or constraints, or an argument schema given "
    "to the marker does not fit the function.",
    remedy="Correct the type or the constraint, or give the schema and the function the same "
    "parameters.",
    bad=sample("title: str = Field(pattern='(')", above=_FIELD),
    good=sample("title: str = Field(pattern='^.+$')", above=_FIELD),
)

MISSING_RETURN_HINT = style(
    "TF208 missing-return-hint",
    explanation="Without a return hint there is no output schema, and a type checker knows nothing "
    "of the result.",
    remedy="Add a return hint.",
    bad=sample().replace(" -> str", ""),
    good=sample(),
)

VARIADIC_PARAMETER = warning(
    "TF209 variadic-parameter",
    explanation="The model can pass named parameters only, so `*args` and `**kwargs` stay empty.",
    remedy="Name each parameter, or take a list or a dict.",
    bad=sample("**filters: str"),
    good=DOCUMENTED,
)

_AGNO = "from agno.tools import tool\n\n@tool"

ADVERTISED_VARIADIC = error(
    "TF213 advertised-variadic",
    explanation="The tool's framework shows `*args` to the model as one parameter of that name, "
    "which no call can pass. The frozen schema would not have it.",
    remedy="Name each parameter, or take a list or a dict. If the tool does not use it, ignore "
    "this rule there.",
    bad=sample("*titles: str", above=_AGNO),
    good=sample("title: str", above=_AGNO),
)

_STORE = """from typing import Generic, TypeVar

T = TypeVar("T")

class Store(Generic[T]):
    @tool
    def save(self, item: {}) -> str:
        \"""Save an item.

        Args:
            item: What to save.
        \"""
"""

CLASS_TYPE_VARIABLE = error(
    "TF214 class-type-variable",
    explanation="A subclass or an instance decides what the class's type variable stands for. The "
    "schema would have only its bound, and the method would not get the type that it expects.",
    remedy="Override the method in the subclass, with the real type, and make that the tool. If "
    "the bound is what the method needs, ignore this rule there.",
    bad=_STORE.format("T"),
    good=_STORE.format("str"),
)

_BY_CAUSE = {"unknown": UNKNOWN_TYPE, "ambiguous": AMBIGUOUS_NAME, "own-schema": OWN_SCHEMA}
_UNKNOWN_TYPE_CODES = ("schema-for-unknown-type", "invalid-for-json-schema")
# What follows these in pydantic's messages is advice that does not apply here.
_ADVICE = re.compile(r"\n\n|\. Set `|For further information")


def unreadable_type(error: NotStaticError, start: str, parameter: str | None = None) -> Problem:
    """Report a type that cannot be read, with the route to it."""
    route = " > ".join([start, *error.route])
    remedy = ". Say what to advertise under `types`" if error.is_about_a_type else ""
    return _BY_CAUSE.get(error.cause, BAD_SCHEMA).problem(f"{route}: {error}{remedy}", parameter)


def explain_failure(spec: ToolSpec, error: Exception) -> Iterator[Problem]:
    """Yield a problem for each cause of `error`.

    Pydantic does not say which parameter it refused, so each one is tried alone.
    """
    causes: dict[str | None, Exception] = {}
    for parameter in spec.parameters:
        try:
            clear_typing_caches()
            alone = describe(replace(spec, parameters=(parameter,)), None)
            json.dumps(alone.record, allow_nan=False)
        except Exception as cause:
            causes[parameter.name] = cause
    for name, problem in (causes or {None: error}).items():
        subject = f"parameter {name}" if name else "its arguments"
        reason = _ADVICE.split(str(problem))[0]
        if isinstance(problem, NotStaticError):
            yield unreadable_type(problem, subject, name)
        elif getattr(problem, "code", None) in _UNKNOWN_TYPE_CODES:
            yield unreadable_type(NotStaticError(reason), subject, name)
        else:
            yield BAD_SCHEMA.problem(f"{subject}: {reason}", name)


def check_options(options: ToolOptions) -> Iterator[Problem]:
    for use in options.keywords:
        match use.role:
            case (
                Schema()
                | WholeDefinition(optional=False)
                | "parameter-descriptions"
                | "parameter-types"
            ) if unknown := use.unknown:
                rule = BAD_SCHEMA if unknown.cause == "unsupported" else UNKNOWN_TYPE
                route = "".join(f"{step} > " for step in unknown.route)
                remedy = ". See the `types` setting" if unknown.is_about_a_type else ""
                yield rule.problem(f"{use.name}: {route}{unknown}{remedy}")


def check_tool(tool: ResolvedTool) -> Iterator[Problem]:
    function = tool.candidate.function
    if function.node.returns is None:
        yield MISSING_RETURN_HINT.problem(f"{function.name} has no return hint")
    for name, each in tool.signature.visible.items():
        if each.possible_injector and name not in tool.candidate.listed.get("shown", ()):
            yield UNKNOWN_DEFAULT.problem(
                f"the default of {name} is made by {each.possible_injector}(), which may be an "
                "injection: if it is, list the parameter under `inject`",
                name,
            )
    if not tool.has_explicit_schema:
        yield from _undescribable_parameters(tool)
    if isinstance(owner := function.point.scope.owner, ClassBinding):
        variables = {each.name for each in owner.node.type_params} | used_names(*owner.node.bases)
        for parameter in tool.spec.parameters:
            used = {e.__name__ for e in parts(parameter.annotation) if isinstance(e, TypeVar)}
            for name in sorted(used & variables):
                message = f"parameter {parameter.name}: {name} depends on the subclass of "
                yield CLASS_TYPE_VARIABLE.problem(message + owner.name, parameter.name)


def _undescribable_parameters(tool: ResolvedTool) -> Iterator[Problem]:
    candidate, signature = tool.candidate, tool.signature
    hidden = {each.name for each in signature.hidden}
    for param in signature.passed:
        if param.annotation is None and param.name not in hidden:
            yield MISSING_HINT.problem(f"the parameter {param.name} has no type hint", param.name)
    for param in signature.variadic:
        written = param.kind + param.name
        yield VARIADIC_PARAMETER.problem(f"{written} is left out of the schema", param.name)
        if any(each.shows_variadic for each in candidate.frameworks):
            yield ADVERTISED_VARIADIC.problem(f"its framework advertises {written}", param.name)
    if candidate.owner and signature.takes_any_keyword and not signature.visible:
        yield BAD_SCHEMA.problem(
            f"{candidate.function.name} takes only **kwargs: name them, or give a constant schema"
        )


@MISSING_HINT.fixes("takes the hint from a literal default", is_safe=False)
def add_hints(function: FunctionSource, names: Sequence[str]) -> Iterator[Edit]:
    for param in function.node.params:
        if param.name in names:
            yield from hint_edits.hint_from_default(function, param)


@MISSING_RETURN_HINT.fixes("adds `-> None` to a function that returns no value", is_safe=False)
def add_return_hint(function: FunctionSource, _: Sequence[str]) -> Iterator[Edit]:
    return hint_edits.none_as_return_hint(function)
