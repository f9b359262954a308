"""The abstract values that stand for the project's modules, functions, classes and instances."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import field

from ...evaluate.scopes import merge_orders
from ...source import nodes
from .conditions import Conditions
from .frames import Frame, Invocation
from .holders import HeldTool, Holder, Plugin
from .records import Site
from .values import External, Value, leaves


class Module(Value):
    """A module of the project. `attribute` looks a name up in it."""

    name: str
    attribute: Callable[[str], Value]


class Callee(Value):
    """Leads to a function of the project, and so may become a tool."""

    def is_tracked(self) -> bool:
        return not (isinstance(self, Function) and self.node.name == "<lambda>")


class Function(Callee):
    """A function or lambda. It `wraps` the function that it stands in for."""

    node: nodes.FunctionDef
    frame: Frame
    defaults: Mapping[str, Value]
    # The built-in decorator that says how a class binds it, such as `property`.
    kind: str = ""
    wraps: Value | None = None
    attributes: dict[str, Value] = field(default_factory=dict)
    # The use of another package's decorator, which sees what it returns.
    foreign_decorator: Invocation | None = None

    @property
    def function(self) -> Function:
        """Lets it be read as a `BoundMethod` is."""
        return self

    @property
    def source(self) -> str:
        return self.frame.source_of(self.node.name)

    @property
    def name_site(self) -> Site:
        """The span of its name. A lambda has none, and gives its own."""
        node, site = self.node, self.frame.site(self.node)
        end = node.name_start + len(node.name)
        return site._replace(start=node.name_start, end=end) if node.name_start else site


class BoundMethod(Callee):
    function: Function
    receiver: Value


class Partial(Callee):
    function: Value
    bound: Invocation


class Class(Value):
    node: nodes.ClassDef
    source: str
    # Its bases, in Python's lookup order.
    inherited: list[Value]
    attributes: dict[str, Value] = field(default_factory=dict)
    first_instance: Instance | None = None

    def __post_init__(self) -> None:
        orders = [e.ancestors() if isinstance(e, Class) else [e] for e in self.inherited]
        self.inherited = merge_orders(orders)

    def ancestors(self) -> list[Value]:
        return [self, *self.inherited]

    def project_classes(self) -> list[Class]:
        return [each for each in self.ancestors() if isinstance(each, Class)]

    def external_bases(self) -> list[External]:
        return [each for each in self.inherited if isinstance(each, External)]

    def members(self) -> list[tuple[str, Value]]:
        """Return the attributes of all of its classes in the project, in lookup order."""
        return [pair for each in self.project_classes() for pair in each.attributes.items()]

    def methods(self, name: str) -> list[Function]:
        return [each for key, each in self.members() if key == name and isinstance(each, Function)]


class Instance(Value):
    """An instance of a project class. If that derives from a framework's, `part` is that side."""

    cls: Class
    conditions: Conditions
    part: Holder | HeldTool | Plugin | None = None
    attributes: dict[str, Value] = field(default_factory=dict)

    def base(self) -> Value:
        return self.part or self

    def is_framework_object(self) -> bool:
        held = (each.base() for each in leaves(*self.attributes.values()))
        return bool(self.part) or not {Holder, HeldTool}.isdisjoint(map(type, held))


class Super(Value):
    """`super()` in a method of `cls`."""

    cls: Class
    receiver: Value
