"""What a framework's keyword or method means for a frozen tool."""

from typing import Literal, NamedTuple, TypeAlias


class Option(NamedTuple):
    """Carried over as the toolfreeze option `name`."""

    name: str


class Protection(NamedTuple):
    """Guards the tool in a way that frozen calls would lose.

    With `off_when_true`, as for `enabled=True`, it is a true value that leaves the tool unguarded.
    """

    off_when_true: bool = False


class Schema(NamedTuple):
    """An argument model or a JSON Schema, which replaces the one made from the signature.

    A dict may hold the schema under the key `envelope`.
    """

    envelope: str | None = None


class Definition(NamedTuple):
    """A whole tool definition in OpenAI's format: a name, a description and a schema.

    `builder` is the framework's function that makes one from those three. An `optional` one gives
    way to the signature if its value is known only at run time.
    """

    builder: str
    optional: bool = False


class Hides(NamedTuple):
    """Names the parameters to hide from the model. A value of `True` hides `default`."""

    default: str | None = None


Role: TypeAlias = (
    Option
    | Protection
    | Schema
    | Definition
    | Hides
    | Literal[
        # Changes nothing that a frozen tool does, or only how the framework reads the function.
        "harmless",
        # Affects the framework's calls, but neither guards the tool nor is carried over.
        "dropped",
        # Is no keyword of the marker, which would raise an error.
        "invalid",
        # Guards a whole server.
        "server-protection",
        # Turns strict schemas off when false. True is often the default, and so says nothing.
        "strict-opt-out",
        # MCP's behaviour hints.
        "hints",
        # A JSON Schema, or a dict that describes each parameter.
        "parameter-descriptions",
        # When true, the function's first parameter takes the framework's context.
        "takes-context",
        # The tool's function.
        "function",
        # The tool's function, or else its name.
        "function-or-name",
        # A second function, which answers async calls.
        "async-variant",
        # A function that takes the arguments as JSON text, and so has no signature to read.
        "json-handler",
        # A list of tools.
        "tools",
        # A dict of tools by name.
        "tools-by-name",
    ]
)

Effect: TypeAlias = Literal[
    "harmless",
    # Guards, filters or removes tools.
    "protection",
    "server-protection",
    "renames",
    # Renames tools if it is given more than its first argument.
    "may-rename",
]


def each(role: Role, keywords: str) -> dict[str, Role]:
    """Give one role to several keywords, which are separated by spaces."""
    return dict.fromkeys(keywords.split(), role)
