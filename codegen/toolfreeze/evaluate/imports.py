"""Tells which imports succeed on every machine where the importing module itself loads."""

from collections.abc import Callable, Iterator

from ..model.pythons import STANDARD_MODULES
from ..source import nodes
from ..source.imports import with_packages
from ..source.modules import Modules
from ..source.nodes import Body, Statement
from ..source.walk import reachable
from . import trusted
from .errors import NotStaticError
from .scopes import Binding, ImportBinding, ProgramPoint, Scope

# The standard modules that some systems lack.
_OPTIONAL = "curses fcntl grp msvcrt posix pty pwd readline resource syslog termios tkinter winreg"
_EVERYWHERE = STANDARD_MODULES.difference(_OPTIONAL.split()) | trusted.MODULES


class Imports:
    """`scope` gives the scope of a module of the project."""

    def __init__(self, modules: Modules, scope: Callable[[str], Scope | None]) -> None:
        self._modules, self._scope = modules, scope
        self._known: dict[Body, bool] = {}

    def is_same(self, one: ImportBinding, other: Binding) -> bool:
        """Whether two imports spell one name of the project, as for a package and for a script."""
        if not (isinstance(other, ImportBinding) and other.attribute == one.attribute):
            return False
        short, long = sorted((one.origin, other.origin), key=len)
        file = self._modules.find(long) if long.endswith(f".{short}") else None
        return bool(file and file.path == (self._modules.find(short) or file).path)

    def succeed(self, block: Body, home: Scope, runs: Callable[[ProgramPoint], object]) -> bool:
        """Whether a block of `home` holds only imports, and none of those may raise ImportError."""
        if block not in self._known:
            # This ends the recursion for a test that uses what the block imports.
            self._known[block] = False
            try:
                self._follow(block, home, runs)
            except NotStaticError:
                return False
            self._known[block] = True
        return self._known[block]

    def _follow(self, block: Body, home: Scope, runs: Callable[[ProgramPoint], object]) -> None:
        """Go through all that a block imports. Raises NotStaticError at what may fail."""
        certain = (e for point, e in home.statements if not point.guards)
        needed = {name for each in certain for name in _imported(each, home)}
        # These have been loaded, or else `home` fails whatever the block does.
        loaded = needed.union(with_packages(home.module))

        def leads_to(step: tuple[Statement, Scope]) -> Iterator[tuple[Statement, Scope]]:
            package, *_ = modules = _imported(*step) or [""]
            if package in trusted.MODULES or not self._modules.has(package):
                if package not in _EVERYWHERE and package not in needed:
                    raise NotStaticError("it is no import, or one of a package that may be missing")
            elif not (self._modules.has(modules[-1]) or self._is_defined(modules[-1], home)):
                raise NotStaticError("the project does not have it")
            else:
                for inner in filter(None, (self._scope(e) for e in modules if e not in loaded)):
                    yield from ((each, inner) for each in _unhandled(inner, runs))

        reachable([(each, home) for each in block], leads_to)

    def _is_defined(self, dotted: str, home: Scope) -> bool:
        """Whether a module has a global to give. `home` may not, since it is still loading."""
        module, _, name = dotted.rpartition(".")
        giver = self._scope(module) if module != home.module else None
        return bool(giver and (giver.star_imports or name in giver.bindings))


def _imported(statement: Statement, scope: Scope) -> list[str]:
    """Return the dotted name that a statement imports, after the packages that hold it."""
    match statement:
        case nodes.Import(module):
            return list(with_packages(module))
        case nodes.ImportFrom(module, level, name):
            origin = scope.file.absolute(module, level)
            return list(with_packages(origin if name == "*" else f"{origin}.{name}".lstrip(".")))
    return []


def _unhandled(scope: Scope, runs: Callable[[ProgramPoint], object]) -> Iterator[Statement]:
    """Yield each `import` and `raise` that may run as a module loads, and is not in a `try`."""
    for point, statement in scope.statements:
        if isinstance(statement, nodes.Import | nodes.ImportFrom | nodes.Raise):
            around = (scope.statements[e.start.at][1] for e in point.guards if not e.arm)
            is_handled = any(isinstance(each, nodes.Try) and each.handlers for each in around)
            if not is_handled and runs(point) is not False:
                yield statement
