"""The results of following values through the project, as plain records."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Literal, NamedTuple

from ...frameworks.servers import FeatureKind
from ...model.hashing import digest
from ...source.nodes import Expr, Node


class Site(NamedTuple):
    """The span of a node in a module."""

    module: str
    start: int
    end: int

    @classmethod
    def of(cls, module: str, node: Node) -> Site:
        return cls(module, node.start, node.end)


class Argument(NamedTuple):
    """A value that reaches a call: where it is written, and its `literal` form if it has one."""

    site: Site
    literal: Expr | None = None


class ApiCall(NamedTuple):
    """A call of a framework's factory or container, with the arguments that reach it.

    `framework` is the first package of the framework. The keyword None is an unread `**mapping`.
    """

    written: str
    framework: str | None
    api: str | None
    args: tuple[Argument, ...]
    keywords: Mapping[str | None, Argument]


class Registrar(NamedTuple):
    """A use of the project's own decorator or helper, which goes on to register its argument."""

    site: Site
    name: str
    is_listed: bool
    is_decorator: bool


class Registration(NamedTuple):
    """A function that the call or decorator at `site` makes a tool of.

    Attributes:
        function: Its definition.
        owner: The class of the instance, if it is the `__call__` method of one.
        wrapper: What the framework is given in its place, if no name holds that.
        is_wrapper_alike: Whether that has its name, signature and docstring, by `functools.wraps`.
        is_replaced: Whether its name holds a later run of its definition, with other defaults.
        docstring: What the project's own decorator or helper has assigned to `__doc__`.
        partial: The arguments that `functools.partial` binds.
    """

    site: Site
    call: ApiCall
    function: Site
    owner: Site | None = None
    async_variant: Site | None = None
    wrapper: str | None = None
    is_wrapper_alike: bool = False
    partial: ApiCall | None = None
    registrar: Registrar | None = None
    docstring: Argument | None = None
    is_replaced: bool = False

    @property
    def use(self) -> Site:
        """The outermost call or decorator that leads to it."""
        return (self.registrar or self).site


class Assignment(NamedTuple):
    """An attribute that is set on the tool object which was made at `made_at`."""

    made_at: Site
    name: str
    value: Argument


class ToolFacts(NamedTuple):
    """What the rest of the project says of one tool."""

    # The options of the containers that hold it, outermost first.
    inherited: tuple[ApiCall, ...] = ()
    assignments: tuple[Assignment, ...] = ()
    # The calls in the sources that make the servers, agents and toolsets which hold it.
    holders: tuple[Site, ...] = ()
    # The parameters whose default is a dependency.
    injected: tuple[str, ...] = ()
    # What its mounts put before its name.
    prefix: str = ""
    # Where code changes its definition, after its framework has made it.
    edits: tuple[Site, ...] = ()


class Feature(NamedTuple):
    """A prompt, a resource or a server's own keywords. If `is_handler`, a function lists them."""

    kind: FeatureKind
    site: Site
    keywords: Mapping[str | None, Argument]
    function: Site | None = None
    is_handler: bool = False
    # What a call may pick it by, to take it away.
    names: Sequence[str] = ()
    tags: Sequence[str] = ()
    is_offered: bool = True

    @property
    def key(self) -> str:
        return digest(repr(self).encode())


class Offer(NamedTuple):
    """A tool that is offered under a prefix. `name` is its own, or "" if flow cannot tell it."""

    key: str
    name: str
    prefix: str


class Server(NamedTuple):
    """A server or an agent, with all that it offers through mounts. A feature has namespaces."""

    source: str
    kind: str
    site: Site
    tools: tuple[Offer, ...]
    features: tuple[tuple[tuple[str, ...], Feature], ...]
    # The name and description of each agent that it hands over to or calls, and the name of each
    # other package's tool.
    other_tools: tuple[tuple[str, str], ...]
    # Where the servers that are mounted in it are made.
    mounts: tuple[Site, ...] = ()


class Selection(NamedTuple):
    """The tools that a call picks by name or by tag. If `is_inverted`, all the others."""

    names: frozenset[str] = frozenset()
    tags: frozenset[str] = frozenset()
    is_inverted: bool = False

    @classmethod
    def of(cls, names: frozenset[str] | None) -> Selection | None:
        return None if names is None else cls(names)

    def covers(self, names: Collection[str], tags: Collection[str] | None) -> bool:
        """Tell whether it may pick a tool. `tags` is None if the tool's tags are not known."""
        if self.is_inverted:
            has_name = not self.names or not self.names.isdisjoint(names)
            return not (has_name and (not self.tags or not self.tags.isdisjoint(tags or ())))
        # A mount may have put a prefix before the name.
        if any(f"_{each}".endswith(f"_{name}") for each in self.names for name in names):
            return True
        return bool(self.tags) and (tags is None or not self.tags.isdisjoint(tags))


FindingKind = Literal[
    "protection",
    # A protection of which the source shows neither whether it applies, nor to which tools.
    "possible-protection",
    "server-protection",
    "conditional",
    "renames",
    "dropped",
    "unclassified",
    # A part of a tool's definition is changed after the framework has made it.
    "edited",
    "escape",
    # A tool is given to a framework, which will call it itself.
    "handed-over",
    "unfollowed",
    "listing",
    "too-complex",
]


class Finding(NamedTuple):
    """Something at `site` that bears on `tools`, which are `module:qualname` keys."""

    kind: FindingKind
    site: Site
    subject: str
    tools: frozenset[str] = frozenset()
    selection: Selection | None = None
    # What a renaming puts before each name, if that is all that it does.
    prefix: str | None = None
    # What tools.json calls it, if it is a guard that `subject` does not tell from others.
    # None leaves it out.
    guard: str | None = ""
    # The handlers that list tools by hand, if it bears on those too. A later stage reads them.
    listings: frozenset[Site] = frozenset()


class FlowFacts(NamedTuple):
    """What freezing a module needs to know of the project."""

    # By the source module that freezes them.
    registrations: Mapping[str, tuple[Registration, ...]] = {}
    # By `module:qualname` of the function, or of the tool class.
    tools: Mapping[str, ToolFacts] = {}
    # By module, the calls that make an instance of a tool class, and the models given as tools.
    instances: Mapping[str, tuple[Site, ...]] = {}
    # By the source module that reads them.
    features: Mapping[str, tuple[Feature, ...]] = {}
    servers: tuple[Server, ...] = ()

    def digest_for(self, module: str, tools: Iterable[str]) -> str:
        """Hash the facts that one module's outcome depends on, given the keys of its tools."""
        known = [self.tools.get(key) for key in tools]
        calls = [each.get(module) for each in (self.registrations, self.instances, self.features)]
        return digest(repr((calls, known)).encode())


class ProjectFlow(NamedTuple):
    facts: FlowFacts = FlowFacts()
    findings: tuple[Finding, ...] = ()
