"""What a framework's keyword or method means for a frozen tool."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Literal, TypeAlias, TypeVar

from ..model.record import Record, ValueRecord
from ..model.spec import Style

_T = TypeVar("_T")


class CarriedOption(ValueRecord):
    """Carried over as the toolfreeze option `name`, or as its opposite if `negated`."""

    name: str
    negated: bool = False


class ProviderOption(ValueRecord):
    """Carried over into `provider_options`. `path` starts with the provider, and has dots."""

    path: str


class Protection(ValueRecord):
    """Guards the tool, or filters its results or errors, in a way that frozen calls would lose.

    The values in `off` leave the tool unguarded. False stands for any false value.
    """

    off: tuple[bool, ...] = (False,)


class Masks(ValueRecord):
    """Turns `mask_errors` on, unless its value is known to be False."""


class Schema(ValueRecord):
    """An argument model or a dict, which replaces the schema made from the signature.

    `convert` turns a dict in the framework's own form into JSON Schema, or raises ValueError.
    """

    convert: Callable[[dict[str, Any]], dict[str, Any]] | None = None


class WholeDefinition(ValueRecord):
    """A whole tool definition in OpenAI's format: a name, a description and a schema.

    `builder` is the framework's function that makes one from those three. An `optional` one gives
    way to the signature if its value is known only at run time.
    """

    builder: str
    optional: bool = False


class Hides(ValueRecord):
    """Names the parameters to hide from the model. A value of `True` hides `default`."""

    default: str | None = None


class Styles(ValueRecord):
    """Has the docstring read in another style, if its value is `when`."""

    style: Style
    when: bool


class Nested(Record):
    """A dict, or an object made from keywords, whose entries have roles of their own."""

    keywords: Mapping[str, Role]


class Named(ValueRecord):
    """Lists tools by name. For each of those, it is a keyword with `role` and a true value."""

    role: Role


Role: TypeAlias = (
    CarriedOption
    | ProviderOption
    | Protection
    | Masks
    | Schema
    | WholeDefinition
    | Hides
    | Styles
    | Nested
    | Named
    | Literal[
        # Changes nothing that a frozen tool does, or only how the framework reads the function.
        "harmless",
        # Affects the framework's calls, but neither guards the tool nor is carried over.
        "dropped",
        # Is no keyword of the marker, which would raise an error.
        "invalid",
        # Is not classified, and so may be a protection.
        "unknown",
        # Guards a whole server or a whole run of an agent.
        "server-protection",
        # The JSON Schema of the result, or a false value for none.
        "output-schema",
        # Says whether the return type gives an output schema, in place of the framework's rule.
        "structured-output",
        # When false, the tool is offered as one that takes a single string.
        "infers-schema",
        # When false, the function is given pydantic models as plain dicts.
        "keeps-models",
        # Says whether the result is a pair of content and an artifact.
        "response-format",
        # MCP's behaviour hints.
        "hints",
        # A JSON Schema, or a dict that describes each parameter.
        "parameter-descriptions",
        # A JSON Schema, a TypedDict, or a dict of each parameter's type.
        "parameter-types",
        # A dict of values that the framework passes to the function, and the model cannot.
        "fixed-arguments",
        # When true, the function's first parameter takes the framework's context.
        "takes-context",
        # A method of a tool class that the framework calls on the way to the tool's own method.
        "bypassed-method",
        # An attribute of a tool class that some instances set to another value.
        "varies",
        # The tool's function.
        "function",
        # The tool's function, or else its name.
        "function-or-name",
        # A second function, which answers async calls.
        "async-variant",
        # A function that takes JSON text or a whole request, and so has no signature to read.
        "json-handler",
        # A list of tools.
        "tools",
        # A dict of tools by name.
        "tools-by-name",
        # A container, or a list of them, whose tools this one offers too.
        "toolsets",
        # A list of objects, each of which has the effect that `Framework.wrappers` gives its class.
        "middleware",
        # Text that goes before each tool's name, with an underscore.
        "prefix",
        # The names, or the tags, of the tools that a protection applies to.
        "selects-names",
        "selects-tags",
        # The tags of the tools that a server takes away, or of the only ones that it keeps.
        "hides-tags",
        "keeps-tags",
        # The kinds of component that it applies to, of which tools are one.
        "selects-kinds",
        # Narrows what the names and tags pick, in a way that the build does not work out.
        "narrows",
        # A handler that lists a low-level server's tools by hand.
        "lists-tools",
        # Renames tools in any other way.
        "renames",
    ]
)

Effect: TypeAlias = Literal[
    "harmless",
    # The method is also listed as a factory or a container, under its own name.
    "registers",
    # Returns the container's own tool objects.
    "gets-tools",
    # Returns the server that is running.
    "gets-server",
    # Returns a web app that serves the container's tools.
    "makes-app",
    # Registers a handler that lists a low-level server's tools by hand.
    "lists-tools",
    # Guards, filters or removes tools.
    "protection",
    "server-protection",
    "renames",
    # Is not classified, and so may be a protection.
    "unknown",
]

# How a framework passes the validated arguments to a tool's function.
Convention: TypeAlias = Literal[
    "keywords",
    # As keywords, with pydantic models turned into plain dicts.
    "dumped",
    # As one dict, to the first parameter. The function returns an MCP result as a dict.
    "mapping",
    # As one instance of the argument model, to the first parameter.
    "model",
]


def each(value: _T, names: str) -> dict[str, _T]:
    """Give one role to several keywords or methods, whose names are separated by spaces."""
    return dict.fromkeys(names.split(), value)


def grouped(groups: Mapping[str, str]) -> Iterator[tuple[str, Any]]:
    """Yield each name with its group, which is written with dashes for the underscores."""
    for group, names in groups.items():
        yield from each(group.replace("_", "-"), names).items()


def roles(*bases: Mapping[str, Role], **groups: str) -> dict[str, Role]:
    """Make a table of keywords from other tables, and from the keywords of each plain role.

    Those under `option` are carried over as the options that have their names.
    """
    table = {name: role for base in bases for name, role in base.items()}
    for name, role in grouped(groups):
        made: dict[str, Role] = {"option": CarriedOption(name), "protection": Protection()}
        table[name] = made.get(role, role)
    return table


def effects(**groups: str) -> dict[str, Effect]:
    """Make a table of classes and functions from the names that have each effect."""
    return dict(grouped(groups))


def is_guard(role: Role) -> bool:
    """Tell whether a container's keyword guards its tools, or holds objects that may."""
    guards = ("server-protection", "middleware", "hides-tags", "keeps-tags")
    return isinstance(role, Protection) or role in guards
