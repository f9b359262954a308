"""The abstract values that stand for a framework's servers, agents, toolsets and tools."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import field, replace
from typing import NamedTuple

from ...frameworks.interface import Api, Container, Framework
from ...frameworks.roles import Effect
from ...frameworks.servers import kind_of
from ...source import nodes
from ...source.walk import reachable
from .conditions import Conditions, without
from .frames import Invocation
from .records import ApiCall, Argument, Feature, Site
from .values import Unknown, Value, leaves

# Stands in a source for the variable of a server or an agent that is assigned to none.
UNNAMED = "<unnamed>"


class _FrameworkObject(Value):
    def is_framework_object(self) -> bool:
        return True


class Holder(_FrameworkObject):
    """A server, an agent or a toolset.

    Attributes:
        conditions: Those without which it would not exist, and which so limit no tool.
        module: The module whose import made it.
        entry: The function that made it although nothing calls that, if any.
        depth: That of the call stack when it was made.
        is_placeholder: Whether it stands for one that comes from code that is not followed.
        inherited: Its keywords that apply to each tool, and whether each reaches through mounts.
        is_open: Whether it may get tools in a way that is not followed, such as from a folder.
        source: The `module:qualname` of its variable. It is empty for a copy that has none.
        namespaces: What it puts before the name of all that it offers, outermost first.
        about: Its name and its instructions.
        features: Its prompts and resources, each with its `adder`.
        hidden_tags: Those of the prompts and resources that it takes from what it mounts.
        as_tool: The name and the description under which another agent is offered it.
        foreign: The names of the other packages' tools that it is given.
    """

    framework: Framework | None
    class_name: str = ""
    conditions: Conditions = ()
    module: str = ""
    depth: int = 0
    is_placeholder: bool = False
    contents: list[Membership] = field(default_factory=list)
    inherited: list[tuple[ApiCall, bool]] = field(default_factory=list)
    is_open: bool = False
    source: str = ""
    namespaces: tuple[str, ...] = ()
    copy_of: Holder | None = None
    about: dict[str | None, Argument] = field(default_factory=dict)
    features: list[tuple[Feature, str]] = field(default_factory=list)
    hidden_tags: frozenset[str] = frozenset()
    as_tool: dict[str, str] = field(default_factory=dict)
    foreign: tuple[str, ...] = ()
    entry: str = ""

    @property
    def kind(self) -> str | None:
        return kind_of(self.class_name)

    @property
    def api(self) -> Container | None:
        return self.framework.container(self.class_name) if self.framework else None

    def add(self, call: Invocation, *added: Held) -> None:
        tracer, is_offered = call.tracer, not call.tracer.is_unreachable
        for held in added:
            given = self.conditions
            if isinstance(held, HeldTool):
                # An `if` around both the holder and its tool chooses which tools there are.
                given = tuple(c for c in given if not (c.kind == "if" and c.depth == self.depth))
            rest, adder = without(tracer.conditions, given), self.adder(call)
            self.contents.append(Membership(held, rest, adder, call.name_site, is_offered))

    def adder(self, call: Invocation) -> str:
        """Note and name what adds to it: an uncalled function, or else an imported module."""
        call.tracer.graph.adders |= {call.tracer.importing} - {self.module}
        is_later = self.source and not self.is_placeholder and call.tracer.entry != self.entry
        return (is_later and call.tracer.entry) or call.tracer.importing

    def is_sure(self, call: Invocation) -> bool:
        """Tell whether a call runs whenever the holder exists."""
        return not (call.tracer.is_unreachable or without(call.tracer.conditions, self.conditions))

    def withdraw(self, picks: Callable[[Held], bool]) -> None:
        """Stop offering some of its contents. They keep its guards all the same."""
        for index, each in enumerate(self.contents):
            self.contents[index] = each._replace(is_offered=False) if picks(each.held) else each


class Membership(NamedTuple):
    """A holder's tool or inner holder, which it got at `site`. `adder` is as in `Holder`."""

    held: Held
    conditions: Conditions
    adder: str
    site: Site
    is_offered: bool
    namespaces: tuple[str, ...] = ()


class HeldTool(_FrameworkObject):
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

    def identity(self) -> object:
        return self.key, self.name, self.made_at, self.is_fetched


class Plugin(_FrameworkObject):
    """A middleware, capability, transform or client.

    Attributes:
        names: The tools that it is set up for.
        inner: The holders and tools that it was given, and so stands for.
        callers: The functions that were running when it was made.
        topic: The text that it is given first, such as a namespace or the data that it redacts.
    """

    name: str
    framework: Framework
    effect: Effect
    names: frozenset[str] | None = None
    inner: tuple[Held, ...] = ()
    callers: tuple[nodes.FunctionDef, ...] = ()
    topic: str | None = None
    is_used: bool = False


class FactoryCall(_FrameworkObject):
    """A factory that has the options in `call`, and waits for the function.

    `inner` is the project's own function that goes by the factory's name, or what that returned.
    """

    call: Invocation
    framework: Framework | None
    api: Api | None
    holder: Holder | None
    inner: Value | None = None
    inner_name: str = ""

    def waiting(self, options: Invocation, inner: Value | None = None) -> FactoryCall:
        """Return the factory once it has been given some options, and still no function."""
        return replace(self, call=options._replace(written=self.call.written), inner=inner)


class FeatureObject(Unknown):
    """A framework's object for a prompt or a resource."""

    feature: Feature = field(kw_only=True)


class Dependency(Value):
    """A default such as `Depends(...)`, which asks a framework to supply the parameter."""


Held = Holder | HeldTool


def framework_objects(*values: Value) -> list[Held]:
    """Return the servers, agents, toolsets and tool objects that the values are or hold."""
    found = (each.base() for each in leaves(*values))
    return [e for e in found if isinstance(e, Holder) or (isinstance(e, HeldTool) and e.is_object)]


def with_contents(*subjects: Held) -> list[Held]:
    """Return the subjects and all that they hold, at any depth."""
    return reachable(subjects, lambda s: [e.held for e in s.contents] if type(s) is Holder else ())


def keys_of(*subjects: Held) -> set[str]:
    return {each.key for each in with_contents(*subjects) if isinstance(each, HeldTool)}
