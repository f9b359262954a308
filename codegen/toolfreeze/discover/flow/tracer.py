"""The state of the abstract interpreter, and the running of modules."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager

from ... import frameworks
from ...model.header import HEADER
from ...settings import Settings
from ...source import nodes
from ...source.errors import SourceError
from ...source.imports import with_packages
from ...source.modules import Modules
from . import calls, expressions, statements
from .conditions import Conditions
from .graph import Graph
from .records import Registrar
from .value_operations import force
from .values import Arguments, External, Frame, Function, Invocation, Lazy, Module, Unknown, Value

MAX_STEPS = 3_000_000
# What a generated package is called here: its tools are frozen already.
_GENERATED = "toolfreeze.generated"


class TooComplexError(Exception):
    """Following the project takes more than `MAX_STEPS` steps."""


class Tracer:
    """Steps through the project, and records in `graph` what happens to its tools.

    Attributes:
        conditions: Those under which the current statement runs.
        is_unreachable: Whether a constant rules the current statement out. It is followed all the
            same, since a tool that is registered there is frozen and must be reported.
        importing: The module whose import led to the current statement.
        registrar: The project's own decorator or helper that is being applied.
        uncalled: The functions that nothing has called yet.
        idle_steps: For each function, the steps of the calls in which nothing of note happened.
        repeats: For a function and its arguments of note, the steps so far and the last result.
    """

    def __init__(self, settings: Settings, modules: Modules, sources: Collection[str]) -> None:
        self.settings = settings
        self.modules = modules
        self.sources = sources
        self.graph = Graph()
        self.frames: dict[str, Frame] = {}
        self.conditions: Conditions = ()
        self.is_unreachable = False
        self.importing = ""
        self.registrar: Registrar | None = None
        self.stack: list[nodes.FunctionDef] = []
        self.uncalled: dict[nodes.FunctionDef, Function] = {}
        self.called: set[nodes.FunctionDef] = set()
        self.idle_steps = Counter[nodes.FunctionDef]()
        self.repeats: dict[tuple[nodes.FunctionDef, tuple[Value, ...]], tuple[int, Value]] = {}
        self.steps = 0

    def evaluate(self, expr: nodes.Expr, frame: Frame) -> Value:
        self.steps += 1
        if self.steps > MAX_STEPS:
            raise TooComplexError
        return expressions.evaluate(self, expr, frame)

    def execute(self, body: nodes.Body, frame: Frame) -> statements.Exit:
        return statements.execute(self, body, frame)

    def call(self, callee: Value, arguments: Arguments, at: Invocation) -> Value:
        return calls.call(self, callee, arguments, at)

    @contextmanager
    def under(self, conditions: Conditions) -> Iterator[None]:
        """Add conditions for the length of the block."""
        before = self.conditions
        self.conditions = (*before, *conditions)
        try:
            yield
        finally:
            self.conditions = before

    def afresh(self, module: str, run: Callable[[], object]) -> None:
        """Run a module or an entry point, free of the state of whatever led to it."""
        saved = self.conditions, self.is_unreachable, self.importing, self.registrar, self.stack
        self.conditions, self.is_unreachable, self.registrar, self.stack = (), False, None, []
        self.importing = module
        run()
        self.conditions, self.is_unreachable, self.importing, self.registrar, self.stack = saved

    def load(self, module: str) -> Frame:
        """Run a module of the project, unless it has run or is running."""
        if module not in self.frames:
            frame = self.frames[module] = Frame(module, "module")
            file = self.modules.find(module)
            try:
                body = self.modules.syntax(file).body if file else ()
            except SourceError:
                # Freezing reports a source that cannot be read. No other could be imported.
                body = ()
            self.afresh(module, lambda: self.execute(body, frame))
        return self.frames[module]

    def import_module(self, module: str) -> Value:
        """Note an import. A module that is not a source runs only once a value of it matters."""
        value = self.module_value(module)
        for name in with_packages(module) if isinstance(value, Module) else ():
            self.graph.note_import(self.importing, name, self.conditions)
            if name in self.sources:
                self.graph.events += 1
                self.load(name)
        return value

    def module_value(self, module: str) -> Value:
        if module.partition(".")[0] == "toolfreeze" or not self.modules.has(module):
            return External(module)
        for file in filter(None, map(self.modules.find, with_packages(module))):
            try:
                if self.modules.data(file).startswith(HEADER.encode()):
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
        file = self.modules.find(package)
        try:
            return file is not None and f"import {name}".encode() in self.modules.data(file)
        except SourceError:
            return False
