"""The records in which a module of this package describes its framework."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import field
from fnmatch import fnmatchcase
from functools import cached_property

from ..model.record import Record
from ..model.spec import Style
from .roles import Convention, Effect, Role, grouped


class Method(Record):
    """A public method of a server, an agent, a toolset or a tool.

    Attributes:
        keywords: The role of each keyword. If it is empty, the arguments do not matter.
        positional: The keywords that may be passed by position.
        older: Those that an older version took by position, with a name before the container.
        copies: Whether it returns a new object with the same tools, and changes only that one.
        chains: Whether it returns the object itself.
    """

    effect: Effect = "harmless"
    keywords: Mapping[str, Role] = field(default_factory=dict)
    positional: tuple[str, ...] = ()
    older: tuple[str, ...] = ()
    copies: bool = False
    chains: bool = False


UNKNOWN = Method("unknown")
_GROUPS = {
    "chains": Method(chains=True),
    "copies": Method(copies=True),
    "protected-copies": Method("protection", copies=True),
}


def methods(*bases: Mapping[str, Method], **groups: str) -> dict[str, Method]:
    """Make a table of methods from other tables, and from those that have only an effect."""
    table = {name: method for base in bases for name, method in base.items()}
    return table | {name: _GROUPS.get(group) or Method(group) for name, group in grouped(groups)}


class Api(Record):
    """A function, method or class of a framework, and the role of each of its keywords.

    `name` is how its dotted name ends, such as `tool` or `StructuredTool.from_function`.
    """

    name: str
    keywords: Mapping[str, Role] = field(default_factory=dict)
    # The keywords that may be passed by position, with spaces. A factory's follow its function.
    by_position: str = ""
    methods: Mapping[str, Method] = field(default_factory=dict)
    # The options that its tools have unless a keyword says otherwise.
    defaults: Mapping[str, object] = field(default_factory=dict)
    # How its tools are called, if not as the framework's others are.
    convention: Convention | None = None
    # How it reads a docstring, if not as the rest of its framework does.
    style: Style | None = None
    # Whether the name alone identifies it, even on an object whose class source does not show.
    is_distinctive: bool = False
    # Whether the first parameter of a tool's function or method takes the framework's context.
    passes_context: bool = False

    @cached_property
    def positional(self) -> tuple[str, ...]:
        return tuple(self.by_position.split())


class Factory(Api, kw_only=True):
    """Makes one tool of one function. Called directly, it takes the function first."""

    is_decorator: bool = False
    # Whether a string before the other arguments is the tool's name, as in `tool("name", f)`.
    leading_name: bool = False
    # Whether a parameter with no hint takes text.
    takes_text: bool = False
    # Whether, given no schema, it offers one string whatever the function's parameters are.
    is_single_input: bool = False

    def order(self, starts_with_literal: bool) -> tuple[str, ...]:
        """Return the keywords that a call's positional arguments stand for, after the function."""
        if self.leading_name and starts_with_literal:
            return ("name", *(each for each in self.positional if each != "name"))
        return self.positional


class Container(Api, kw_only=True):
    """Takes several tools at once: a server, an agent or a toolset, or a function that fills one.

    Each tool inherits those of its keywords that set an option.
    """

    # Whether each positional argument is a tool.
    is_variadic: bool = False
    # What it does to every tool in it, whatever its keywords.
    effect: Effect = "harmless"
    # Whether it masks the errors of every tool in it.
    masks_errors: bool = False
    # The methods that calls of tools go through, apart from those with "tool" in their names.
    hooks: tuple[str, ...] = ()
    # Whether a plain dict of its keywords may stand for it.
    is_typed_dict: bool = False
    # Whether it runs an agent and returns the result, which holds no tools.
    returns_result: bool = False


class ToolClass(Api, kw_only=True):
    """A base class whose subclasses are tools.

    A subclass gives each keyword as a class attribute or a property, passes it to `__init__`, or
    assigns it to `self`.
    """

    # The method that is the tool, then the one that answers async calls, if any.
    runs: tuple[str, ...] = ()
    # The method to call in place of the first of `runs`, because it prepares the instance.
    entry: str | None = None
    # The attribute that names several methods, each of which is a tool.
    listed_in: str | None = None
    # Why source cannot describe a subclass that defines one of `runs`, if it cannot.
    unreadable: str | None = None
    # Attributes in which the base class keeps a keyword's value, and the keyword of each.
    stored: Mapping[str, str] = field(default_factory=dict)
    # Whether a subclass that gives no name is only a base for others.
    needs_name: bool = False


class Framework(Record, kw_only=True):
    """All that the build knows of one framework. A pattern may hold `*`."""

    # Patterns of the packages whose names belong to it.
    packages: tuple[str, ...]
    # Whether a project may well have an unrelated package of the same name.
    has_common_name: bool = False
    factories: tuple[Factory, ...] = ()
    containers: tuple[Container, ...] = ()
    tool_classes: tuple[ToolClass, ...] = ()
    # Other classes and functions that bear on tools: middleware, clients, bases of toolsets.
    wrappers: Mapping[str, Effect] = field(default_factory=dict)
    # The functions and methods that make a tool which the build does not read.
    unread_factories: tuple[str, ...] = ()
    # The keywords of its servers that a global setting of the same name gives to all of them.
    settings: tuple[str, ...] = ()
    # The attribute in which its context holds the running server.
    server_attribute: str | None = None
    # The variable that makes a whole module a tool, whose function has the module's name.
    module_spec: str | None = None
    # Classes whose instances it passes to a tool itself.
    contexts: tuple[str, ...] = ()
    # Patterns of the defaults and `Annotated` items that ask it to supply a parameter.
    injections: tuple[str, ...] = ()
    # The key of a dict in `Annotated` whose false value hides the parameter.
    visibility_key: str | None = None
    # Parameters that it supplies whatever their type.
    hidden_names: tuple[str, ...] = ()
    # Whether it leaves a parameter such as `_unused` out of a schema made from the signature.
    hides_private: bool = False
    # Whether it shows `*args` or `**kwargs` to the model, as one parameter of that name.
    shows_variadic: bool = False
    # Whether it offers the fields of a lone parameter that is a model, a dataclass or a TypedDict.
    unwraps_lone_model: bool = False
    # If set, it passes its context to a parameter of this name that has no specific hint, and to
    # any parameter whose hint mentions one of `contexts` by name.
    context_name: str | None = None
    # Base classes of argument models, which forbid unknown fields.
    argument_bases: tuple[str, ...] = ()
    # Whether a pydantic model may be given as a tool, which then has no function.
    takes_models: bool = False
    # Whether its decorators return a function, and not a tool object.
    keeps_function: bool = False
    # Whether stacked decorators register one function under several names.
    stacks_names: bool = False
    # Whether it keeps the message of an unexpected exception from the model by default.
    masks_errors: bool = False
    convention: Convention = "keywords"
    # How it reads a docstring. Where its versions differ, the style that keeps the most.
    style: Style = "prose"
    # Whether a method with no docstring is described by the one that it overrides.
    inherits_docstring: bool = False
    # The providers that it sends tools to, unless it works with any.
    providers: tuple[str, ...] = ()
    # Whether it sends strict schemas by default.
    is_strict: bool = False
    sends_output_schema: bool = False
    # Whether it depends on its version if a result's fields go by their aliases or their names.
    aliases_vary: bool = False
    # The return types for which it sends none, and patterns of the classes that have that effect.
    unstructured_types: tuple[object, ...] = ()
    unstructured_classes: tuple[str, ...] = ()
    # Turns the name in the source into the one that the model is shown.
    public_name: Callable[[str], str] | None = None
    # If set, only `cacheable` turns caching on, and results last this many seconds by default.
    default_cache_ttl: int | None = None

    @cached_property
    def apis(self) -> tuple[Api, ...]:
        return *self.containers, *self.tool_classes, *self.factories

    @cached_property
    def names(self) -> frozenset[str]:
        """The last names of the classes and functions that it lists."""
        apis = (each.name.rpartition(".")[2] for each in self.apis)
        return frozenset([*apis, *self.wrappers, *self.contexts, *self.injections])

    def container(self, class_name: str) -> Container | None:
        return next((each for each in self.containers if each.name == class_name), None)

    def container_keywords(self, class_name: str) -> Mapping[str, Role]:
        """Return a container's keywords, or those of all containers if the name is none of them."""
        named = [each for each in self.containers if each.name == class_name]
        return {k: role for each in named or self.containers for k, role in each.keywords.items()}

    def method(self, class_name: str, name: str) -> Method:
        """Return a method of a class, or of any class if `class_name` is not one that it lists."""
        named = [each for each in self.apis if each.name == class_name and each.methods]
        tables = (each.methods for each in named or self.apis)
        return next((table[name] for table in tables if name in table), UNKNOWN)


def matches(name: str, patterns: Sequence[str]) -> bool:
    """Tell whether a name fits any of the patterns."""
    return any(fnmatchcase(name, pattern) for pattern in patterns)
