"""Rules for a tool's parameters, their types and its return hint."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from ..discover.options import ToolOptions
from ..discover.resolved import ResolvedTool
from ..evaluate.scopes import ClassBinding
from ..frameworks.roles import Schema, WholeDefinition
from ..runtime.type_hints import parts
from ..source import hint_edits
from ..source.edits import Edit, FunctionSource
from ..source.walk import used_names
from .rule import DOCUMENTED, TITLE_DOC, Rule, Violation, sample

MISSING_HINT = Rule(
    code="TF201",
    name="missing-hint",
    level="error",
    explanation="Without a hint there is no schema for the parameter. If the rule is ignored, the "
    "parameter takes any value.",
    remedy="Add a type hint. If the app supplies the parameter, list it under `inject`.",
    bad=sample("title", doc=TITLE_DOC),
    good=DOCUMENTED,
)


@MISSING_HINT.checks(ResolvedTool)
def check_hints(tool: ResolvedTool) -> Iterator[Violation]:
    hidden = {each.name for each in tool.signature.hidden}
    for param in () if tool.has_explicit_schema else tool.signature.passed:
        if param.annotation is None and param.name not in hidden:
            yield Violation(f"the parameter {param.name} has no type hint", param.name)


@MISSING_HINT.fixes("takes the hint from a literal default", is_safe=False)
def add_hints(function: FunctionSource, names: Sequence[str]) -> Iterator[Edit]:
    for param in function.node.params:
        if param.name in names:
            yield from hint_edits.hint_from_default(function, param)


UNKNOWN_TYPE = Rule(
    code="TF202",
    name="unknown-type",
    level="fatal",
    explanation="toolfreeze reads the project's own source, the standard library's types and "
    "pydantic's. It does not guess at any other type or constraint.",
    remedy="Run `toolfreeze record`, which writes down the parameter's schema. If the app supplies "
    "the parameter, write its type as `Injected[...]` instead, or list it under `inject`.",
    bad=sample("title: ObjectId", above="from bson import ObjectId\n\n@tool", doc=TITLE_DOC),
    good_settings='types = { "bson.ObjectId" = "str" }',
)


@UNKNOWN_TYPE.checks(ToolOptions)
def check_schema_is_known(options: ToolOptions) -> Iterator[Violation]:
    return _unreadable_schemas(options, is_supported=True)


def _unreadable_schemas(options: ToolOptions, is_supported: bool) -> Iterator[Violation]:
    for use in options.keywords:
        match use.role:
            case (
                Schema()
                | WholeDefinition(optional=False)
                | "parameter-descriptions"
                | "parameter-types"
            ) if use.unknown and is_supported == (use.unknown.cause != "unsupported"):
                route = "".join(f"{step} > " for step in use.unknown.route)
                remedy = ". See the `types` setting" if use.unknown.is_about_a_type else ""
                yield Violation(f"{use.name}: {route}{use.unknown}{remedy}")


_OWN_SCHEMA = """class Isbn(str):
    @classmethod
    def __get_pydantic_core_schema__(cls, source, handler): ...

@tool"""

OWN_SCHEMA = Rule(
    code="TF203",
    name="own-schema",
    level="fatal",
    explanation="The type's schema comes from your own code, which does not run at build time.",
    remedy="Run `toolfreeze record`, or map the class's dotted name to an annotation under "
    "`types`. Calls are still validated by the class itself.",
    bad=sample("title: Isbn", above=_OWN_SCHEMA, doc=TITLE_DOC),
    good_settings='types = { "tools.Isbn" = "str" }',
)


AMBIGUOUS_NAME = Rule(
    code="TF204",
    name="ambiguous-name",
    level="fatal",
    explanation="What the name means depends on something that is known only at run time.",
    remedy="Bind the name once, or to the same thing in each branch. For a parameter's type, "
    "`toolfreeze record` also works.",
    bad=sample(
        "title: Key",
        above="if LEGACY:\n    Key = int\nelse:\n    Key = str\n\n@tool",
        doc=TITLE_DOC,
    ),
    good=sample("title: Key", above="Key = int | str\n\n@tool", doc=TITLE_DOC),
)


UNKNOWN_DEFAULT = Rule(
    code="TF205",
    name="unknown-default",
    level="error",
    explanation="A default made by another package's function may ask that package to supply the "
    "parameter, which the model must then not see.",
    remedy="List the parameter under `inject`. If it is an ordinary default, ignore this rule "
    "there. With `live` set, `toolfreeze record` finds out which it is.",
    bad=sample("user: str = Provide('user')", above="from wiring import Provide\n\n@tool"),
    good_settings='inject = ["user"]',
)


@UNKNOWN_DEFAULT.checks(ResolvedTool)
def check_defaults(tool: ResolvedTool) -> Iterator[Violation]:
    for name, each in tool.signature.visible.items():
        if each.possible_injector and name not in tool.candidate.listed.get("shown", ()):
            yield Violation(
                f"the default of {name} is made by {each.possible_injector}(), which may be an "
                "injection: if it is, list the parameter under `inject`",
                name,
            )


_SHELF = "from __future__ import annotations\nfrom enum import Enum\n\n"
_LOCAL = '''def make():
    @tool
    def find(shelf: Shelf) -> str:
        """Find a book."""
'''

# Reported by the planner, which works out how the dispatch module reaches each class.
LOCAL_CLASS = Rule(
    code="TF206",
    name="local-class",
    level="fatal",
    explanation="The validator needs the real class. One that is local to a function, or defined "
    "only for type checkers, cannot be found from an annotation that is a string at run time.",
    remedy="Define the class at the top level of a module.",
    bad=_SHELF + _LOCAL.replace("    @", "    class Shelf(Enum):\n        TOP = 1\n\n    @"),
    good=f"{_SHELF}class Shelf(Enum):\n    TOP = 1\n\n{_LOCAL}",
)

_FIELD = "from pydantic import Field\n\n@tool"

BAD_SCHEMA = Rule(
    code="TF207",
    name="bad-schema",
    level="fatal",
    explanation="Pydantic refuses the parameter's type or constraints, or an argument schema given "
    "to the marker does not fit the function.",
    remedy="Correct the type or the constraint, or give the schema and the function the same "
    "parameters.",
    bad=sample("title: str = Field(pattern='(')", above=_FIELD, doc=TITLE_DOC),
    good=sample("title: str = Field(pattern='^.+$')", above=_FIELD, doc=TITLE_DOC),
)


@BAD_SCHEMA.checks(ToolOptions)
def check_schema_is_supported(options: ToolOptions) -> Iterator[Violation]:
    return _unreadable_schemas(options, is_supported=False)


@BAD_SCHEMA.checks(ResolvedTool)
def check_schema_fits(tool: ResolvedTool) -> Iterator[Violation]:
    takes_only_kwargs = tool.signature.takes_any_keyword and not tool.signature.visible
    if tool.candidate.owner and takes_only_kwargs and not tool.has_explicit_schema:
        name = tool.candidate.function.name
        yield Violation(f"{name} takes only **kwargs: name them, or give a constant schema")


MISSING_RETURN_HINT = Rule(
    code="TF208",
    name="missing-return-hint",
    level="warning",
    explanation="Without a return hint there is no output schema, and a type checker knows nothing "
    "of the result.",
    remedy="Add a return hint.",
    bad=sample(returns=""),
    good=sample(),
    is_style=True,
)


@MISSING_RETURN_HINT.checks(ResolvedTool)
def check_return_hint(tool: ResolvedTool) -> Iterator[Violation]:
    function = tool.candidate.function
    if function.node.returns is None:
        yield Violation(f"{function.name} has no return hint")


@MISSING_RETURN_HINT.fixes("adds `-> None` to a function that returns no value", is_safe=False)
def add_return_hint(function: FunctionSource, _: Sequence[str]) -> Iterator[Edit]:
    return hint_edits.none_as_return_hint(function)


VARIADIC_PARAMETER = Rule(
    code="TF209",
    name="variadic-parameter",
    level="warning",
    explanation="The model can pass named parameters only, so `*args` and `**kwargs` stay empty.",
    remedy="Name each parameter, or take a list or a dict.",
    bad=sample("**filters: str"),
    good=DOCUMENTED,
)


@VARIADIC_PARAMETER.checks(ResolvedTool)
def check_variadic(tool: ResolvedTool) -> Iterator[Violation]:
    for param in () if tool.has_explicit_schema else tool.signature.variadic:
        yield Violation(f"{param.kind}{param.name} is left out of the schema", param.name)


_AGNO = "from agno.tools import tool\n\n@tool"

ADVERTISED_VARIADIC = Rule(
    code="TF213",
    name="advertised-variadic",
    level="error",
    explanation="The tool's framework shows `*args` to the model as one parameter of that name, "
    "which no call can pass. The frozen schema would not have it.",
    remedy="Name each parameter, or take a list or a dict. If the tool does not use it, ignore "
    "this rule there.",
    bad=sample("*titles: str", above=_AGNO),
    good=sample("title: str", above=_AGNO, doc=TITLE_DOC),
)


@ADVERTISED_VARIADIC.checks(ResolvedTool)
def check_variadic_is_not_advertised(tool: ResolvedTool) -> Iterator[Violation]:
    markers = tool.candidate.markers
    is_shown = any(each.framework and each.framework.shows_variadic for each in markers)
    for param in tool.signature.variadic if is_shown and not tool.has_explicit_schema else ():
        yield Violation(f"its framework advertises {param.kind}{param.name}", param.name)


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

CLASS_TYPE_VARIABLE = Rule(
    code="TF214",
    name="class-type-variable",
    level="error",
    explanation="A subclass or an instance decides what the class's type variable stands for. The "
    "schema would have only its bound, and the method would not get the type that it expects.",
    remedy="Override the method in the subclass, with the real type, and make that the tool. If "
    "the bound is what the method needs, ignore this rule there.",
    bad=_STORE.format("T"),
    good=_STORE.format("str"),
)


@CLASS_TYPE_VARIABLE.checks(ResolvedTool)
def check_type_variables(tool: ResolvedTool) -> Iterator[Violation]:
    owner = tool.candidate.function.point.scope.owner
    if not isinstance(owner, ClassBinding):
        return
    variables = {each.name for each in owner.node.type_params}
    variables |= used_names(*owner.node.bases)
    for parameter in tool.spec.parameters:
        used = {each.__name__ for each in parts(parameter.annotation) if isinstance(each, TypeVar)}
        for name in sorted(used & variables):
            message = f"parameter {parameter.name}: {name} depends on the subclass of {owner.name}"
            yield Violation(message, parameter.name)
