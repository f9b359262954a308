"""The state of the abstract interpreter, and the running of modules."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from functools import partial

from ... import frameworks
from ...model.header import is_generated
from ...settings import Settings
from ...source import nodes
from ...source.errors import SourceError
from ...source.imports import with_packages
from ...source.modules import Modules
from ...source.moves import is_prose
from ...source.outline import ImportedName
from ..prefilter import Prefilter
from . import calls, expressions, statements
from .conditions import Conditions
from .graph import Graph
from .records import Registrar
from .relevance import Relevance
from .value_operations import force, is_tracked, split_member
from .values import (
    Arguments,
    Class,
    External,
    FactoryCall,
    Frame,
    Function,
    Holder,
    Instance,
    Invocation,
    Item,
    Items,
    Lazy,
    Module,
    Prose,
    Unknown,
    Value,
)

# For each module or entry point, with all that it calls.
MAX_STEPS = 300_000
# Once this many have run out of steps, the others get none.
_MAX_UNFINISHED = 3
# What a generated package is called here: its tools are frozen already.
_GENERATED = "toolfreeze.generated"


class TooComplexError(Exception):
    """Following a module or an entry point takes more than `MAX_STEPS` steps."""


class Tracer:
    """Steps through the project, and records in `graph` what happens to its tools.

    Attributes:
        chosen: The modules that lead to tools, or may guard them.
        conditions: Those under which the current statement runs.
        is_unreachable: Whether a constant rules the current statement out. It is followed all the
            same, since a tool that is registered there is frozen and must be reported.
        importing: The module whose import led to the current statement.
        registrar: The project's own decorator or helper that is being applied.
        uncalled: The functions that nothing has called yet.
        idle_steps: For a function and kinds of argument, its steps, if it has recorded nothing.
        repeats: For a function and its arguments, the steps so far and the last result.
        unfinished: The modules that could not be followed to the end, or whose entry points.
        registrars: The modules that add to another's server or agent as they are imported.
        scripts: Run the `__main__` blocks, which wait until all modules are imported.
        read: By module, the offsets of the strings whose values were read.
        stateful: As in `FlowInputs`.
    """

    def __init__(
        self,
        settings: Settings,
        modules: Modules,
        sources: Collection[str],
        prefilter: Prefilter,
        relevance: Relevance,
    ) -> None:
        self.settings = settings
        self.modules = modules
        self.sources = sources
        self.prefilter = prefilter
        self.relevance = relevance
        self.chosen = self.relevance.chosen
        self.graph = Graph()
        self.frames: dict[str, Frame] = {}
        self.bodies: dict[str, nodes.Body] = {}
        self.conditions: Conditions = ()
        self.is_unreachable = False
        self.importing = ""
        self.registrar: Registrar | None = None
        self.stack: list[nodes.FunctionDef] = []
        self.functions: dict[nodes.FunctionDef, Function] = {}
        self.uncalled: dict[nodes.FunctionDef, Function] = {}
        self.called: set[nodes.FunctionDef] = set()
        self.idle_steps: dict[object, float] = {}
        self.repeats: dict[object, tuple[int, Value]] = {}
        self.unfinished: list[str] = []
        self.read = defaultdict[str, set[int]](set)
        self.stateful: set[str] = set()
        self.registrars: set[str] = set()
        self.scripts: list[Callable[[], None]] = []
        self._values: dict[str, Value] = {}
        self.steps = 0
        self._callees: set[nodes.Expr] = set()

    def evaluate(self, expr: nodes.Expr, frame: Frame) -> Value:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooComplexError
        match expr:
            case nodes.Constant(str(text)) if is_prose(text):
                return Prose(text, frame.site(expr), self.read[frame.module])
            case nodes.Call(inner) | nodes.Attribute(inner) if (
                isinstance(expr, nodes.Call) or expr in self._callees
            ):
                self._callees.add(inner)
        value = expressions.evaluate(self, expr, frame)
        # Another module's name is read where it is used as a value. A call can still wait.
        is_name = isinstance(value, Lazy) and not value.is_result
        return force(value) if is_name and expr not in self._callees else value

    def execute(self, body: nodes.Body, frame: Frame) -> statements.Exit:
        return statements.execute(self, body, frame)

    def call(self, callee: Value, arguments: Arguments, at: Invocation) -> Value:
        if _is_frameworks(callee):
            keywords = {key: force(each) for key, each in arguments.keywords.items()}
            arguments = Arguments(tuple(map(force, arguments.args)), keywords)
        return calls.call(self, callee, arguments, at)

    def note_call(self, function: Function) -> None:
        self.called.add(function.node)
        self.uncalled.pop(function.node, None)
        self.functions[function.node] = function

    def freezes(self, at: Invocation) -> bool:
        """Tell whether a call may run, and is in a source, whose tools are meant to be frozen."""
        return at.frame.module in self.sources and not self.is_unreachable

    def is_near_tools(self) -> bool:
        """Tell whether the running code is a module's, or has a word of a framework's."""
        return not self.stack or self.relevance.names_a_framework(self.functions[self.stack[-1]])

    @contextmanager
    def under(self, conditions: Conditions) -> Iterator[None]:
        """Add conditions for the length of the block."""
        before = self.conditions
        self.conditions = (*before, *conditions)
        try:
            yield
        finally:
            self.conditions = before

    def for_each(self, items: Iterable[Item], run: Callable[[Value], Value]) -> list[Item]:
        """Run something on each item's value, under that item's conditions."""
        results = []
        for value, conditions, _ in items:
            with self.under(conditions):
                results.append(Item(run(value), conditions))
        return results

    def afresh(self, module: str, run: Callable[[], object]) -> None:
        """Run a module or an entry point, free of the state of whatever led to it."""
        saved = self.conditions, self.is_unreachable, self.importing, self.registrar, self.stack
        self.conditions, self.is_unreachable, self.registrar, self.stack = (), False, None, []
        steps, self.importing = self.steps, module
        self.steps = MAX_STEPS if self.unfinished[_MAX_UNFINISHED:] else 0
        try:
            run()
        except (TooComplexError, RecursionError, SourceError):
            self.unfinished.append(module)
        self.conditions, self.is_unreachable, self.importing, self.registrar, self.stack = saved
        self.steps = steps

    def load(self, module: str) -> Frame:
        """Run a module of the project, unless it has run or is running."""
        if module not in self.frames:
            frame = self.frames[module] = Frame(module, "module")
            self.read.setdefault(module, set())
            file = self.modules.find(module)
            try:
                body = self.modules.syntax(file).body if file else ()
            except SourceError:
                # Freezing reports a source that cannot be read. No other could be imported.
                body = ()
            self.bodies[module] = body
            match body[-1:]:
                case [nodes.If([nodes.Branch(test, block)], [])] if statements.is_main_test(test):
                    self.scripts.append(
                        partial(self.afresh, module, partial(self.execute, block, frame))
                    )
                    body = body[:-1]
            self.afresh(module, lambda: self.execute(body, frame))
            self.registrars |= {module} & self.graph.adders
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
        if any(f"{each.module}.".startswith(f"{module}.") for each in self._imports_of(package)):
            yield from self._exporters(package)

    def _imports_of(self, module: str) -> tuple[ImportedName, ...]:
        file = self.modules.find(module)
        self.read.setdefault(module, set())
        return self.modules.outline(file).imports if file else ()

    def import_module(self, module: str) -> Value:
        """Note an import. A module that is not chosen runs only once a value of it matters."""
        value = self.module_value(module)
        if isinstance(value, Module):
            for name in with_packages(module):
                self.graph.note_import(self.importing, name, self.conditions)
                if name in self.chosen:
                    self.load(name)
            if not self.stack:
                self._load_actors(self.frames[self.importing], f"{module}.")
        return value

    def module_value(self, module: str) -> Value:
        if module not in self._values:
            self._values[module] = self._module_value(module)
        return self._values[module]

    def _module_value(self, module: str) -> Value:
        if module.partition(".")[0] == "toolfreeze" or not self.modules.has(module):
            return External(module)
        if frameworks.is_vendored(module):
            return External(frameworks.VENDORED.sub("", module))
        for file in filter(None, map(self.modules.find, with_packages(module))):
            try:
                if is_generated(self.modules.data(file)):
                    return External(_GENERATED)
            except SourceError:
                return External(module)
        return Module(module)

    def module_attribute(self, module: str, name: str) -> Value:
        dotted = f"{module}.{name}"
        if frameworks.is_own_source(dotted) and not self.modules.has(dotted):
            # The project holds a framework, whose own classes are classified and not followed.
            return External(dotted)
        if module not in self.frames:
            if self.modules.find(dotted) and not self._may_define(module, name):
                return self.module_value(dotted)

            def compute() -> Value:
                self.load(module)
                return force(self.module_attribute(module, name))

            return Lazy(compute, lambda: module in self.frames)
        if (found := self.global_value(self.frames[module], name)) is not None:
            return found
        if self.modules.has(dotted):
            return self.module_value(dotted)
        # In a circular import, the module has yet to reach the definition.
        frame = self.frames[module]
        return Lazy(lambda: frame.variables.get(name, Unknown()), lambda: name in frame.variables)

    def global_value(self, frame: Frame, name: str) -> Value | None:
        """Look a name up in a module, and in those that it imports everything from."""
        seen, waiting = {frame.module}, [frame]
        while waiting:
            current = waiting.pop()
            if name in current.variables:
                return current.variables[name]
            for module in current.star_imports:
                if module in seen:
                    continue
                seen.add(module)
                if isinstance(self.module_value(module), Module):
                    waiting.append(self.load(module))
                elif (owner := frameworks.owner(module)) and name in owner.names:
                    return External(f"{module}.{name}")
        return None

    def _may_define(self, package: str, name: str) -> bool:
        """Tell whether a package may bind the name of its submodule to something else."""
        return any(e.bound == name and e.module != package for e in self._imports_of(package))


def _is_frameworks(callee: Value) -> bool:
    root, _ = split_member(callee)
    if isinstance(root, External):
        return root.framework is not None
    return isinstance(root, Holder | FactoryCall)


def _is_registry(value: Value) -> bool:
    """Tell whether a module's global is something that other modules may put functions in."""
    if isinstance(value, Class | Instance):
        return any(
            isinstance(each, Items) and _is_registry(each) for each in value.attributes.values()
        )
    if isinstance(value, Items):
        return not (value.items or value.is_open) or is_tracked(value)
    return False
