"""The state of the abstract interpreter, and the running of modules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import cache, partial

from ... import frameworks
from ...frameworks.interface import Framework
from ...model.header import is_generated
from ...settings import Settings
from ...source import nodes
from ...source.errors import SourceError
from ...source.imports import with_packages
from ...source.outline import Outline
from . import calls, statements
from .conditions import Conditions, ImportEdge
from .frames import Frame, Invocation
from .graph import Graph
from .holders import Holder
from .objects import Class, Function, Instance, Module
from .records import Registrar
from .relevance import Relevance
from .values import External, Item, Items, Known, Lazy, Unknown, Value, leaves

# For each module or entry point, with all that it calls.
MAX_STEPS = 300_000
# Each has this many of its own. It takes any more from one reserve, which all of them share.
OWN_STEPS = 2_000
RESERVE_STEPS = 600_000
# What a generated package is called here: its tools are frozen already.
_GENERATED = "toolfreeze.generated"


class TooComplexError(Exception):
    """Following a module or an entry point takes more steps than it may."""


class Tracer:
    """Steps through the project, and records in `graph` what happens to its tools.

    Attributes:
        conditions: Those under which the current statement runs.
        is_unreachable: Whether a constant rules the current statement out. It is followed all the
            same, since a tool that is registered there is frozen and must be reported.
        importing: The module whose import led to the current statement.
        registrar: The project's own decorator or helper that is being applied.
        entry: The source of the plain function that is being run although nothing calls it.
        uncalled: The functions that nothing has called yet.
        scripts: By module, the `__main__` blocks that wait until all modules are imported.
        repeats: For a function and its arguments, the steps so far and the last result.
        unfinished: The modules that could not be followed to the end, or whose entry points.
        registrars: The modules that add to another's server or agent as they are imported.
        read: By module, the offsets of the strings whose values were read.
        stateful, is_complete: As in `FlowInputs`.
    """

    def __init__(self, settings: Settings, sources: Collection[str], relevance: Relevance) -> None:
        self.settings, self.sources, self.relevance = settings, sources, relevance
        self.modules, self.prefilter = relevance.modules, relevance.prefilter
        self.graph = Graph()
        self.frames: dict[str, Frame] = {}
        self.bodies: dict[str, nodes.Body] = {}
        self.conditions: Conditions = ()
        self.is_unreachable = False
        self.importing = self.entry = ""
        self.registrar: Registrar | None = None
        self.stack: list[Function] = []
        self.uncalled: dict[nodes.FunctionDef, Function] = {}
        self.called: set[nodes.FunctionDef] = set()
        self.scripts: dict[str, nodes.Body] = {}
        self.repeats: dict[object, tuple[int, Value]] = {}
        self.unfinished: list[str] = []
        self.registrars: set[str] = set()
        self.read = defaultdict[str, set[int]](set)
        self.stateful: set[str] = set()
        self.is_complete = True
        self.steps, self._reserve = 0, RESERVE_STEPS
        self.module_value = cache(self._module_value)

    def step(self, count: int = 1) -> None:
        self.steps += count
        if self.steps > OWN_STEPS:
            self._reserve -= count
        if self.steps > (MAX_STEPS if self._reserve > 0 else OWN_STEPS):
            raise TooComplexError

    def new_holder(self, framework: Framework | None, name: str, is_any: bool = False) -> Holder:
        made = Holder(framework, name, self.conditions, self.importing, len(self.stack), is_any)
        made.entry = self.entry
        self.graph.holders.append(made)
        return made

    def any_server(self, framework: Framework) -> Holder:
        """Make a holder that stands for every server of a framework."""
        return self.new_holder(framework, framework.containers[0].name, is_any=True)

    def is_near_tools(self) -> bool:
        """Tell whether the running code is a module's, or has a word of a framework's."""
        return not self.stack or self.relevance.names_a_framework(self.stack[-1])

    @contextmanager
    def under(self, conditions: Conditions, is_ruled_out: bool = False) -> Iterator[None]:
        """Add conditions for the length of the block."""
        before = self.conditions, self.is_unreachable
        self.conditions += conditions
        self.is_unreachable |= is_ruled_out
        try:
            yield
        finally:
            self.conditions, self.is_unreachable = before

    def each(self, items: Iterable[Item]) -> Iterator[Item]:
        """Go through some items to the end, with the conditions of each in force."""
        before = self.conditions
        for item in list(items):
            self.conditions = before + item.conditions
            yield item
        self.conditions = before

    def afresh(self, module: str, run: Callable[[], object], entry: str = "") -> None:
        """Run a module or an entry point, free of the state of whatever led to it."""
        saved = self.conditions, self.is_unreachable, self.importing, self.registrar, self.stack
        self.conditions, self.is_unreachable, self.registrar, self.stack = (), False, None, []
        steps, outer, self.importing, self.entry = self.steps, self.entry, module, entry
        self.steps = 0
        try:
            run()
        except (TooComplexError, RecursionError, SourceError) as error:
            self.unfinished.append(module)
            # With dispatch, the tools that are refused depend on imports that were not read.
            self.is_complete &= not (self.settings.dispatch or isinstance(error, SourceError))
        self.conditions, self.is_unreachable, self.importing, self.registrar, self.stack = saved
        self.steps, self.entry = steps, outer

    def load(self, module: str) -> Frame:
        """Run a module of the project, unless it has run or is running."""
        if module not in self.frames:
            frame = self.frames[module] = Frame(self, module)
            file = self.modules.find(module)
            try:
                body = self.bodies[module] = self.modules.syntax(file).body if file else ()
            except SourceError:
                # Freezing reports a source that cannot be read. No other could be imported.
                body = self.bodies[module] = ()
            match body[-1:]:
                case [nodes.If([nodes.Branch(test, block)], [])] if statements.is_main_test(test):
                    self.scripts[module], body = block, body[:-1]
            self.afresh(module, lambda: statements.execute(frame, body))
            self.registrars |= {module} & self.graph.adders
            if module not in self.scripts and _only_imports(frame, body):
                self.graph.loaders.add(module)
            self._load_actors(frame, "")
        return self.frames[module]

    def _load_actors(self, frame: Frame, package: str) -> None:
        """Run the sources in a package that may add to a module's registry as they are imported."""
        values = (each for name, each in frame.variables.items() if name != "__all__")
        if any(_is_registry(each) for each in values if type(each) in (Class, Instance, Items)):
            for name in self._exporters(frame.module):
                self.stateful.add(name)
                for file in self.prefilter.actors(name):
                    if file.module in self.sources and f"{file.module}.".startswith(package):
                        self.load(file.module)

    def _exporters(self, module: str) -> Iterator[str]:
        """Yield a module, and each package around it that imports from the one before."""
        yield module
        package = module.rpartition(".")[0]
        imports = self.outline_of(package).imports
        if any(f"{each.module}.".startswith(f"{module}.") for each in imports):
            yield from self._exporters(package)

    def outline_of(self, module: str) -> Outline:
        file = self.modules.find(module)
        self.read.setdefault(module, set())
        return self.modules.outline(file) if file else Outline()

    def import_module(self, module: str) -> Value:
        """Note an import. A module that is not chosen runs only once a value of it matters."""
        value = self.module_value(module)
        if isinstance(value, Module):
            for name in with_packages(module):
                self.graph.imports[ImportEdge(self.importing, name, self.conditions)] = None
                if name in self.relevance.chosen:
                    self.load(name)
            if not self.stack:
                self._load_actors(self.frames[self.importing], f"{module}.")
        return value

    def _module_value(self, module: str) -> Value:
        if module.partition(".")[0] == "toolfreeze" or not self.modules.has(module):
            return External(module)
        if frameworks.is_vendored(module):
            return External(frameworks.VENDORED.sub("", module))
        files = filter(None, map(self.modules.find, with_packages(module)))
        try:
            if any(is_generated(self.modules.data(each)) for each in files):
                return External(_GENERATED)
        except SourceError:
            return External(module)
        return Module(module, partial(self._attribute, module))

    def _attribute(self, module: str, name: str) -> Value:
        dotted = f"{module}.{name}"
        if frameworks.is_own_source(dotted) and not self.modules.has(dotted):
            # The project holds a framework, whose own classes are classified and not followed.
            return External(dotted)
        if module not in self.frames:
            # A package may bind the name of its submodule to something else.
            imports = self.outline_of(module).imports if self.modules.find(dotted) else None
            if imports is not None and all(e.bound != name or e.module == module for e in imports):
                return self.module_value(dotted)
            return Lazy(
                lambda: self._attribute(self.load(module).module, name).force(),
                lambda: module in self.frames,
            )
        frame = self.frames[module]
        if found := self.global_value(frame, name):
            return found
        if self.modules.has(dotted):
            return self.module_value(dotted)
        if isinstance(hook := frame.variables.get("__getattr__"), Function):
            call = Invocation(hook.node, frame, "__getattr__", (Known(name),))
            return calls.lazy(hook, call)
        # In a circular import, the module has yet to reach the definition.
        return Lazy(lambda: frame.variables.get(name, Unknown()), lambda: name in frame.variables)

    def global_value(self, frame: Frame, name: str) -> Value | None:
        """Look a name up in a module, and in those that it imports everything from."""
        for current in (frames := [frame]):
            if name in current.variables:
                return current.variables[name]
            for module in current.star_imports:
                if isinstance(self.module_value(module), Module):
                    frames += {self.load(module)}.difference(frames)
                elif (owner := frameworks.owner(module)) and name in owner.names:
                    return External(f"{module}.{name}")
        return None


def _only_imports(frame: Frame, body: nodes.Body) -> bool:
    """Tell whether a module neither runs a server nor has one for a host to run."""
    for each in body:
        is_text = isinstance(each, nodes.ExprStatement) and isinstance(each.value, nodes.Constant)
        if not (is_text or isinstance(each, nodes.Import | nodes.ImportFrom | nodes.Assign)):
            return False
    return not any(isinstance(e.base(), Holder | Lazy) for e in leaves(*frame.variables.values()))


def _is_registry(value: Value) -> bool:
    """Tell whether a module's global is something that other modules may put functions in."""
    if isinstance(value, Class | Instance):
        return any(type(each) is Items and _is_registry(each) for each in value.attributes.values())
    return value.truth() is False or value.is_tracked()
