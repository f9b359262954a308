"""The abstract values that stand for the project's objects."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from ... import frameworks
from ...evaluate.scopes import merge_orders
from ...frameworks.interface import Api, Container, Framework
from ...frameworks.roles import Effect
from ...frameworks.servers import kind_of
from ...source import nodes
from .conditions import Condition, Conditions
from .records import ApiCall, Argument, Feature, Site

# Stands in a source for the variable of a server or an agent that is assigned to none.
UNNAMED = "<unnamed>"


@dataclass(eq=False)
class Value:
    """`origin` is the expression or the definition that it comes from."""

    origin: Site | None = field(default=None, kw_only=True)


@dataclass(eq=False)
class Unknown(Value):
    """A value that is known only at run time.

    Attributes:
        made_by: The dotted name, in another package, of the call that it comes from.
        wraps: The function that such a call was given first.
    """

    made_by: str | None = None
    wraps: Value | None = None


@dataclass(eq=False, kw_only=True)
class FeatureObject(Unknown):
    """A framework's object for a prompt or a resource."""

    feature: Feature


@dataclass(eq=False)
class Dependency(Value):
    """A default such as `Depends(...)`, which asks a framework to supply the parameter."""


@dataclass(eq=False)
class Constant(Value):
    value: str | int | float | bool | None


class Prose(Constant):
    """A string of several words. Until its value is read, an edit to it can change no finding."""

    def __init__(self, text: str, origin: Site, read: set[int]) -> None:
        self.origin, self._text, self._start, self._read = origin, text, origin.start, read

    def __getattr__(self, name: str) -> str:
        if name != "value":
            raise AttributeError(name)
        self._read.add(self._start)
        return self._text


@dataclass(eq=False)
class External(Value):
    """A name in another package."""

    dotted: str

    @property
    def name(self) -> str:
        return self.dotted.rpartition(".")[2]

    @property
    def framework(self) -> Framework | None:
        return frameworks.owner(self.dotted)


@dataclass(eq=False)
class Module(Value):
    name: str


@dataclass(eq=False)
class Lazy(Value):
    """Comes from a module that is not read until the value matters. `is_ready` says if it is."""

    compute: Callable[[], Value]
    is_ready: Callable[[], bool]
    is_result: bool = False


@dataclass(eq=False)
class Frame:
    """The variables of one run of a module, a class body or a function."""

    module: str
    kind: Literal["module", "class", "function"]
    # What the qualified name of each definition in it starts with.
    prefix: str = ""
    outer: Frame | None = None
    conditions: Conditions = ()
    function: Function | None = None
    # The class whose body it is.
    cls: Class | None = None
    variables: dict[str, Value] = field(default_factory=dict)
    # The names that `global` and `nonlocal` bind elsewhere, and the frame of each.
    shared: dict[str, Frame] = field(default_factory=dict)
    star_imports: list[str] = field(default_factory=list)
    returned: list[Item] = field(default_factory=list)
    yielded: list[Item] = field(default_factory=list)

    @property
    def top(self) -> Frame:
        return self.outer.top if self.outer else self

    def inner_frames(self) -> list[Frame]:
        """Return this frame and those around it, innermost first, without the module's."""
        return [self, *self.outer.inner_frames()] if self.outer else []

    def owner_of(self, name: str) -> Frame:
        """Return the innermost frame that has a variable, or else the module's."""
        return next((each for each in self.inner_frames() if name in each.variables), self.top)

    def source_of(self, name: str) -> str:
        """Return the `module:qualname` of one of its variables."""
        return f"{self.module}:{self.prefix}{name}"

    def site(self, node: nodes.Node) -> Site:
        return Site(self.module, node.start, node.end)


@dataclass(eq=False)
class Function(Value):
    """A function or lambda of the project.

    Attributes:
        wraps: The function that it stands in for.
        foreign_decorator: The use of another package's decorator, which sees what it returns.
    """

    node: nodes.FunctionDef
    frame: Frame
    defaults: dict[str, Value]
    kind: Literal["plain", "staticmethod", "classmethod", "property"] = "plain"
    wraps: Value | None = None
    attributes: dict[str, Value] = field(default_factory=dict)
    foreign_decorator: Invocation | None = None

    @property
    def source(self) -> str:
        return self.frame.source_of(self.node.name)

    @property
    def name_site(self) -> Site:
        """The span of its name. A lambda has none, and gives its own."""
        node, site = self.node, self.frame.site(self.node)
        end = node.name_start + len(node.name)
        return site._replace(start=node.name_start, end=end) if node.name_start else site


@dataclass(eq=False)
class Class(Value):
    node: nodes.ClassDef
    source: str
    bases: list[Value]
    attributes: dict[str, Value] = field(default_factory=dict)
    first_instance: Instance | None = None

    def ancestors(self) -> list[Value]:
        """Return the class and its bases, in Python's lookup order."""
        orders = [each.ancestors() if isinstance(each, Class) else [each] for each in self.bases]
        return [self, *merge_orders(orders)]

    def project_classes(self) -> list[Class]:
        return [each for each in self.ancestors() if isinstance(each, Class)]

    def external_bases(self) -> list[External]:
        return [each for each in self.ancestors() if isinstance(each, External)]

    def methods(self, name: str) -> list[Function]:
        """Return the project's definitions of a method, in lookup order."""
        found = (each.attributes.get(name) for each in self.project_classes())
        return [each for each in found if isinstance(each, Function)]


@dataclass(eq=False)
class Instance(Value):
    """An instance of a project class. If that derives from a framework's, `base` is that part."""

    cls: Class
    conditions: Conditions
    base: Holder | Tool | Plugin | None = None
    attributes: dict[str, Value] = field(default_factory=dict)


@dataclass(eq=False)
class BoundMethod(Value):
    function: Value
    receiver: Value


@dataclass(eq=False)
class Super(Value):
    """`super()` in a method of `cls`."""

    cls: Class
    receiver: Value


@dataclass(eq=False)
class Member(Value):
    """An attribute that the project does not define, such as a framework's method."""

    owner: Value
    name: str


@dataclass(eq=False)
class Partial(Value):
    function: Value
    arguments: Arguments


class Item(NamedTuple):
    """A value that is there under `conditions`. In a dict it has a key."""

    value: Value
    conditions: Conditions = ()
    key: Value | None = None

    def only_if(self, condition: Condition) -> Item:
        return self._replace(conditions=(*self.conditions, condition))


@dataclass(eq=False)
class Items(Value):
    """A list, tuple, set or dict. It also holds what is in `unread`, which cannot be listed."""

    items: list[Item]
    conditions: Conditions = ()
    is_dict: bool = False
    unread: tuple[Value, ...] = ()
    is_changed: bool = False
    # The holders that were given it as their tools. Some frameworks keep the list, and no copy.
    given_to: list[tuple[Holder, Invocation]] = field(default_factory=list)

    @property
    def is_open(self) -> bool:
        return bool(self.unread)


@dataclass(eq=False)
class Choice(Value):
    """One of several values."""

    options: list[Item]


@dataclass(eq=False)
class Holder(Value):
    """A server, an agent or a toolset.

    Attributes:
        given: The conditions without which it would not exist, and which so limit no tool.
        module: The module whose import made it.
        depth: That of the call stack when it was made.
        is_placeholder: Whether it stands for one that comes from code that is not followed.
        is_open: Whether it may get tools in a way that is not followed, such as from a folder.
        source: The `module:qualname` of its variable. It is empty for a copy that has none.
        namespaces: What it puts before the name of all that it offers, outermost first.
        about: Its name and its instructions.
        features: Its prompts and resources, each with the module whose import added it.
        foreign: The names of the other packages' tools that it is given.
    """

    framework: Framework | None
    class_name: str
    given: Conditions
    module: str
    is_placeholder: bool = False
    contents: list[Membership] = field(default_factory=list)
    # Its keywords that each tool inherits, and whether each reaches through mounts.
    options: list[tuple[ApiCall, bool]] = field(default_factory=list)
    masks_errors: bool = False
    depth: int = 0
    is_open: bool = False
    source: str = ""
    namespaces: tuple[str, ...] = ()
    copy_of: Holder | None = None
    about: dict[str | None, Argument] = field(default_factory=dict)
    features: list[tuple[Feature, str]] = field(default_factory=list)
    foreign: tuple[str, ...] = ()

    @property
    def kind(self) -> Literal["server", "agent"] | None:
        return kind_of(self.class_name)

    def withdraw(self, picks: Callable[[Tool | Holder], bool]) -> None:
        """Stop offering some of its contents. They keep its guards all the same."""
        self.contents = [
            e._replace(is_offered=False) if picks(e.held) else e for e in self.contents
        ]

    @property
    def api(self) -> Container | None:
        return self.framework.container(self.class_name) if self.framework else None


class Membership(NamedTuple):
    """A holder's tool or inner holder, which it got at `site` while `module` was imported."""

    held: Tool | Holder
    conditions: Conditions
    module: str
    site: Site
    is_offered: bool = True
    namespaces: tuple[str, ...] = ()


@dataclass(eq=False)
class Tool(Value):
    """A framework's tool. `key` is the `module:qualname` of its function or its class.

    Attributes:
        is_object: False if the framework leaves the project with a plain function.
        is_fetched: Whether it is the framework's own object for that function, from a holder.
    """

    key: str
    function: Value
    framework: Framework | None
    api: Api | None
    made_at: Site
    is_object: bool
    conditions: Conditions = ()
    name: str | None = None
    is_fetched: bool = False


@dataclass(eq=False)
class Plugin(Value):
    """A middleware, capability, transform or client.

    Attributes:
        names: The tools that it is set up for.
        inner: The holders and tools that it was given, and so stands for.
        callers: The functions that were running when it was made.
        namespace: What it puts before each name, if that is known.
        topic: The word that it is given first, such as the kind of data that it redacts.
    """

    name: str
    framework: Framework
    effect: Effect
    names: frozenset[str] | None = None
    inner: tuple[Holder | Tool, ...] = ()
    is_used: bool = False
    callers: tuple[nodes.FunctionDef, ...] = ()
    namespace: str | None = None
    topic: str = ""


@dataclass(eq=False)
class FactoryCall(Value):
    """A factory that has its options, and waits for the function.

    `inner` is the project's own function that goes by the factory's name, or what that returned.
    """

    written: str
    framework: Framework | None
    api: Api | None
    holder: Holder | None
    arguments: Arguments
    inner: Value | None = None
    inner_name: str = ""


class Arguments(NamedTuple):
    """The arguments of a call. The keyword None is a `**mapping` whose keys are not known."""

    args: tuple[Value, ...] = ()
    keywords: dict[str | None, Value] = {}  # noqa: RUF012

    def values(self) -> list[Value]:
        return [*self.args, *self.keywords.values()]

    def by_name(self, order: Iterable[str]) -> dict[str | None, Value]:
        """Return the keywords, and the positional arguments under the names in `order`."""
        return dict[str | None, Value](zip(order, self.args, strict=False)) | self.keywords

    def then(self, later: Arguments) -> Arguments:
        return Arguments((*self.args, *later.args), self.keywords | later.keywords)


class Invocation(NamedTuple):
    """A call, or the use of a decorator. `written` is the callee's name in the source."""

    node: nodes.Node
    frame: Frame
    written: str
    is_decorator: bool = False

    @property
    def site(self) -> Site:
        return self.frame.site(self.node)

    @property
    def name_site(self) -> Site:
        """The span of the callee's last name, which is what a diagnostic points at."""
        node = self.node
        while isinstance(node, nodes.Call):
            node = node.func
        start = node.end - len(node.attr) if isinstance(node, nodes.Attribute) else node.start
        return Site(self.frame.module, start, node.end)

    @property
    def name(self) -> str:
        return self.written.replace("().", "")
