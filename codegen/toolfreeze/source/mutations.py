"""Finds the code that may change a constant: an assignment, or a use that is not a known read.

A change is written as the steps from a module to it, such as `("TABLE", "[ktags", "=")`. Each use
of the first name is judged by the syntax around it, which takes steps off or puts steps on.
"""

from collections.abc import Callable, Iterator
from typing import Any

from . import harmless, nodes
from .errors import SourceError
from .imports import File
from .name_uses import NameUses, imported
from .nodes import Attribute, Call, Constant, Expr, Name, Node
from .project_index import ITEM, LOCALS, RESULT, SET, SET_ANY, VALUE, Index, Steps
from .walk import callee, dotted, last_name, unsubscripted

# Recursive code can wrap a value without end.
_MAX_STEPS = 16
_MAX_NAMES = 2_000
# Each class has its own, so a change through another class does not reach them.
_NOT_INHERITED = ("__annotations__", "__fields__", "model_config", "model_fields")
# In `list.extend(items, more)`, the first argument is the receiver.
_UNBOUND = ("dict.", "list.", "set.")
_CLASS_METHODS = ("__class_getitem__", "__init_subclass__", "__new__")


class MutationSearch:
    """One search, through the files that the index picks by their text."""

    def __init__(
        self,
        index: Index,
        locate: Callable[[str], File | None],
        read: Callable[[File, bool], NameUses],
    ) -> None:
        # Each module and name whose users were looked for.
        self.searched: set[tuple[str, str]] = set()
        self._index = index
        self._locate = locate
        self._read = read
        self._found: dict[str, None] = {}
        self._seen: set[tuple[Any, ...]] = set()
        self._tasks: list[tuple[Any, ...]] = []

    def run(self, file: File, changes: list[Steps], allow_augment: bool) -> tuple[str, ...]:
        """Return a phrase, such as "is changed in shop.plugin", for each place that is found.

        With `allow_augment`, a `+=` on the name itself, in its own scope, does not count.
        """
        # Without the words of a change, a file can only call a helper that has them.
        has_words = (self._index.may_make(file, _named(steps)) for steps in changes)
        uses = self._read(file, any(has_words))
        self._own_names = {(file, step) for step in changes[0]} if allow_augment else set()
        for steps in changes:
            self._later(self._in_module, uses, steps)
        for action, *arguments in self._tasks:
            action(*arguments)
        return tuple(self._found)

    def _later(self, *task: Any) -> None:
        if task not in self._seen:
            self._seen.add(task)
            self._tasks.append(task)

    def _report(self, what: str, uses: NameUses, node: Node) -> None:
        names = [each.name for each in uses.scopes(node) if isinstance(each, nodes.Definition)]
        place = f"{uses.file.module}:{'.'.join(reversed(names))}".rstrip(":")
        self._found[f"{what} in {place}"] = None

    def _escape(self, uses: NameUses, node: Node, steps: Steps, how: str = "") -> None:
        # Code that is not read knows containers, but not the project's attributes.
        if steps[-1] == SET and all(map(_is_item, steps[:-1])):
            self._report(f"may be changed by {how or 'code that gets it'}", uses, node)

    def _in_module(self, uses: NameUses, steps: Steps) -> None:
        """Look for a change to a global, in its own file and in those that import it."""
        self._variable(uses, uses.tree, steps)
        for node in uses.named("globals"):
            functions = (each for each in uses.scopes(node) if isinstance(each, nodes.FunctionDef))
            # A module's `__getattr__` caches lazy imports, but only of names that are not defined.
            if all(each.name != "__getattr__" for each in functions):
                self._use(uses, uses.parents[node], _namespace(steps))
        self._in_user(uses, uses.file.module, steps)
        for file in self._index.suspects(uses.file, _named(steps), self.searched):
            try:
                self._in_user(self._read(file, True), uses.file.module, steps)
            except SourceError as problem:
                # Python cannot import a file with a syntax error, so that changes nothing.
                if problem.too_large:
                    self._found[f"may be changed in {file.module}, which is too large"] = None

    def _in_user(self, uses: NameUses, module: str, steps: Steps) -> None:
        path = (*module.split("."), *steps)
        for node in uses.named("import", path[module.count(".")], steps[0].removeprefix(SET)):
            assert isinstance(node, nodes.Import | nodes.ImportFrom)
            name, origin = imported(uses.file, node)
            prefix = tuple(origin.split("."))
            if name == "*" and path[len(prefix) :]:
                name = path[len(prefix) - 1]
                prefix = (*prefix[:-1], name)
            if path[: len(prefix)] == prefix:
                # Modules that import each other's package would be followed in circles.
                follow = self._bind if len(prefix) > module.count(".") else self._variable
                follow(uses, uses.owner(node, name), (name, *path[len(prefix) :]))
        for node in _modules_by_name(uses, module):
            self._use(uses, node, steps)

    def _bind(self, uses: NameUses, scope: Node, steps: Steps) -> None:
        """Follow a new name for the value, here and wherever else its scope can be reached."""
        if len(self._tasks) > _MAX_NAMES:
            self._found["is passed around too widely to follow"] = None
        elif len(steps) > _MAX_STEPS:
            self._escape(uses, scope, steps[-1:], "recursive code")
        elif scope is uses.tree:
            self._later(self._in_module, uses, steps)
        elif isinstance(scope, nodes.ClassDef):
            self._later(self._bind, uses, uses.owner(scope, scope.name), (scope.name, *steps))
        else:
            self._later(self._variable, uses, scope, steps)

    def _variable(self, uses: NameUses, scope: Node, steps: Steps) -> None:
        name, rest = steps[0], steps[1:]
        if _is_shared(rest):
            # Any instance or subclass shares the value, so any attribute of this name may be it.
            for attribute in uses.named(f".{rest[0]}"):
                self._attribute(uses, attribute, rest[0], rest)
        for node in uses.variable(scope, name):
            match node, uses.parents[node]:
                case nodes.Definition(), _ if rest[0] == LOCALS:
                    self._variable(uses, node, rest[1:])
                case nodes.ClassDef(), _:
                    self._later(self._class, uses, node, rest)
                case Name(), nodes.AugAssign(target) if target is node and rest == (SET,):
                    is_own = (uses.file, name) in self._own_names
                    if not (is_own and next(uses.scopes(node)) is scope):
                        self._report("is changed", uses, node)
                case Name(), nodes.Assign(targets) if node in targets:
                    # In `a = b = []`, each name is an alias of the other.
                    for other in targets:
                        if other is not node:
                            self._assign(uses, other, rest)
                case Name(), _ if not uses.is_target(node):
                    self._use(uses, node, rest)

    def _class(self, uses: NameUses, node: nodes.ClassDef, steps: Steps) -> None:
        """Follow a class into its body, its decorators and the class methods that it has."""
        self._variable(uses, node, steps)
        for decorator in node.decorators:
            self._enter(uses.origin(decorator), 0, steps)
        bases = (uses.variable(uses.tree, last_name(unsubscripted(each))) for each in node.bases)
        classes = [node, *(n for found in bases for n in found if isinstance(n, nodes.ClassDef))]
        for method in (each for cls in classes for each in cls.body):
            if isinstance(method, nodes.FunctionDef) and method.params and _takes_class(method):
                self._bind(uses, method, (method.params[0].name, *steps))

    def _assign(self, uses: NameUses, target: Expr, steps: Steps) -> None:
        match target:
            case Name(name):
                self._bind(uses, uses.owner(target, name), (name, *steps))
            case nodes.Tuple(items) | nodes.List(items):
                for item in items if steps[0] == ITEM else ():
                    self._assign(
                        uses, item, steps if isinstance(item, nodes.Starred) else steps[1:]
                    )
            case nodes.Starred(item):
                self._assign(uses, item, steps)
            case _:
                self._escape(uses, target, steps)

    def _use(self, uses: NameUses, node: Node, steps: Steps) -> None:
        """Judge one use of a value. Whatever is not listed here, such as a test, only reads it."""
        match parent := uses.parents[node]:
            case Attribute(_, name):
                self._attribute(uses, parent, name, steps)
            case nodes.Subscript(base, index) if base is node:
                self._subscript(uses, parent, index, steps)
            case Call(function) if function is node:
                if steps[0] == RESULT:
                    self._use(uses, parent, steps[1:])
                elif _is_shared(steps):
                    self._use(uses, parent, steps)
            case Call(_, args):
                is_placed = not any(isinstance(each, nodes.Starred) for each in args)
                position = next(at for at, each in enumerate(args) if each is node)
                self._argument(uses, parent, position if is_placed else None, steps)
            case nodes.Keyword(name) if isinstance(call := uses.parents[parent], Call):
                if name or steps[0].startswith(VALUE):
                    self._argument(uses, call, name, steps if name else steps[1:])
            case nodes.Comprehension("dict"):
                self._use(uses, parent, (VALUE, *steps[1:]))
            case nodes.Tuple() | nodes.List() | nodes.Set() | nodes.Comprehension():
                self._use(uses, parent, (ITEM, *steps))
            case nodes.DictItem(key) if key or _is_item(steps[0]):
                self._use(
                    uses, uses.parents[parent], (VALUE + _text(key), *steps) if key else steps
                )
            case nodes.Starred() if steps[0] == ITEM:
                self._use(uses, parent, steps[1:])
            case nodes.BinOp() if _is_item(steps[0]):
                self._use(uses, parent, steps)
            case nodes.BoolOp() | nodes.Await() | nodes.IfExp():
                if getattr(parent, "test", None) is not node:
                    self._use(uses, parent, steps)
            case nodes.Lambda():
                self._use(uses, parent, (RESULT, *steps))
            case nodes.ClassDef(name, bases=bases) if node in bases and _is_shared(steps):
                self._bind(uses, uses.owner(parent, name), (name, *steps))
            case _:
                self._in_statement(uses, node, parent, steps)

    def _in_statement(self, uses: NameUses, node: Node, parent: Node, steps: Steps) -> None:
        match parent:
            case nodes.Assign(targets):
                for target in targets:
                    self._assign(uses, target, steps)
            case nodes.AnnAssign(target, _, value) if value is node:
                self._assign(uses, target, steps)
            case nodes.NamedExpr(target):
                self._assign(uses, target, steps)
                self._use(uses, parent, steps)
            case nodes.AugAssign(target) if target is node and steps == (SET,):
                self._report("is changed", uses, node)
            case nodes.AugAssign(target) if target is not node and _is_item(steps[0]):
                self._assign(uses, target, steps)
            case nodes.For(target) | nodes.ForClause(target) if steps[0] == ITEM:
                self._assign(uses, target, steps[1:])
            case nodes.Param(name, default=default) if default is node:
                self._bind(uses, uses.parents[parent], (name, *steps))
            case nodes.Return() if isinstance(
                function := next(uses.scopes(node)), nodes.Definition
            ):
                if function.name.startswith("__"):
                    self._escape(uses, node, steps)
                is_property = any(last_name(d).endswith("property") for d in function.decorators)
                path = (function.name, *steps) if is_property else (function.name, RESULT, *steps)
                self._bind(uses, next(uses.scopes(function)), path)
            case nodes.Match(_, cases) if any(each.captures for each in cases):
                self._escape(uses, node, steps)
            case nodes.Yield():
                self._escape(uses, node, steps)

    def _attribute(self, uses: NameUses, node: Node, name: str, steps: Steps) -> None:
        first, call = steps[0], uses.parents[node]
        if uses.is_target(node) and first in (SET + name, SET_ANY):
            self._report("is changed", uses, node)
        elif first == name:
            if not uses.is_target(node) or _is_augmented(uses, node):
                self._use(uses, node, steps[1:])
        elif first == SET and name in harmless.MUTATORS:
            self._report("is changed", uses, node)
        elif name == "__dict__":
            self._use(uses, node, _namespace(steps))
        elif name in ("__setattr__", "__delattr__") and isinstance(call, Call) and call.args:
            self._set(uses, call, call.args[0], steps)
        elif _is_item(first) and name in ("get", "pop", "popitem", "setdefault", "__getitem__"):
            key = _text(call.args[0]) if isinstance(call, Call) and call.args else ""
            if _has_key(first, key):
                self._use(uses, node, (RESULT, *[ITEM] * (name == "popitem"), *steps[1:]))
        elif _is_item(first) and name in ("copy", "values", "items"):
            outside = {"copy": (first,), "values": (ITEM,), "items": (ITEM, ITEM)}[name]
            self._use(uses, node, (RESULT, *outside, *steps[1:]))

    def _subscript(self, uses: NameUses, node: Node, index: Expr, steps: Steps) -> None:
        first, key = steps[0], _text(index)
        if uses.is_target(node) and first == SET:
            if not (key and steps[1:]) or steps[1] == key:
                self._report("is changed", uses, node)
        elif _has_key(first, key) and (not uses.is_target(node) or _is_augmented(uses, node)):
            self._use(uses, node, steps if isinstance(index, nodes.Slice) else steps[1:])

    def _set(self, uses: NameUses, call: Call, attribute: Expr, steps: Steps) -> None:
        name = _text(attribute)
        if steps[0] in (SET + name, SET_ANY) or (not name and steps[0].startswith(SET)):
            self._report("is changed", uses, call)

    def _argument(self, uses: NameUses, call: Call, slot: int | str | None, steps: Steps) -> None:
        function, name = uses.origin(call.func), last_name(call.func)
        definitions = uses.named(name, f"def {name}") if name in harmless.READING_METHODS else ()
        is_defined = any(isinstance(each, nodes.FunctionDef) for each in definitions)
        method = name if isinstance(call.func, Attribute) and not is_defined else ""
        is_own = "." in function and self._locate(function.partition(".")[0])
        if function in harmless.SETTERS and slot == 0 and call.args[1:]:
            self._set(uses, call, call.args[1], steps)
        elif function == "getattr" and slot == 0 and call.args[1:]:
            computed = steps[0] if steps[0].isidentifier() else "clear"
            self._attribute(uses, call, _text(call.args[1]) or computed, steps)
        elif function == "vars":
            self._use(uses, call, _namespace(steps))
        elif function.endswith(".cast") or (method == "get" and slot == 1):
            self._use(uses, call, steps)
        elif self._enter(function, slot, steps):
            pass
        elif function in harmless.DICT_COPIERS and steps[0] != ITEM:
            if slot != 0 or _is_item(steps[0]):
                self._use(uses, call, steps if slot == 0 else (VALUE, *steps))
        elif function in harmless.ITERATORS and isinstance(slot, int):
            # Only the items of a list are handed on, since those of a dict are its keys.
            if steps[0] == ITEM and function in harmless.LIST_COPIERS and not call.keywords:
                self._use(uses, call, steps)
            elif steps[0] == ITEM and function in ("enumerate", "zip"):
                self._use(uses, call, (ITEM, *steps))
            elif steps[0] == ITEM or (function in ("max", "min", "next") and call.args[1:]):
                self._escape(uses, call, steps, f"{name}(), which gets it")
        elif method in ("extend", "update") and slot == 0 and not function.startswith(_UNBOUND):
            if _is_item(steps[0]):
                self._escape(uses, call, steps, f"{name}(), which gets it")
        elif not (
            (harmless.only_reads(function) and not is_own)
            or function in harmless.DECLARATIONS
            or method in harmless.READING_METHODS
            or isinstance(uses.parents[call], nodes.Definition)
        ):
            self._escape(uses, call, steps, f"{name}(), which gets it" if name else "")

    def _enter(self, function: str, slot: int | str | None, steps: Steps) -> bool:
        """Follow an argument into a module-level function of the project, if it has one place."""
        module, _, name = function.rpartition(".")
        file = self._locate(module)
        if not (file and self._index.may_make(file, (name, *steps))):
            return False
        try:
            uses = self._read(file, True)
        except SourceError:
            return False
        match [each for each in uses.variable(uses.tree, name) if not isinstance(each, Name)]:
            case [nodes.FunctionDef(params=params) as node]:
                for position, param in enumerate(params):
                    is_placed = slot == position and param.kind in ("positional", "either")
                    if is_placed or (slot == param.name and param.kind in ("either", "keyword")):
                        self._bind(uses, node, (param.name, *steps))
                        return True
        return False


def _text(expr: Expr | None) -> str:
    return expr.value if isinstance(expr, Constant) and isinstance(expr.value, str) else ""


def _is_item(step: str) -> bool:
    return step.startswith((ITEM, VALUE))


def _has_key(step: str, key: str) -> bool:
    """Whether a step may lead to the item under a key, which is "" if it is not plain text."""
    return step in (VALUE, VALUE + key) or (not key and _is_item(step))


def _is_shared(steps: Steps) -> bool:
    """Whether a change to a class's attribute can be made through an instance or a subclass."""
    return steps[-1:] == (SET,) and steps[0].isidentifier() and steps[0] not in _NOT_INHERITED


def _named(steps: Steps) -> Steps:
    """Leave out a shared attribute: an instance or a subclass hands it on without naming it."""
    return (steps[0], SET) if _is_shared(steps[1:]) else steps


def _is_augmented(uses: NameUses, node: Node) -> bool:
    return isinstance(uses.parents[node], nodes.AugAssign)


def _takes_class(method: nodes.FunctionDef) -> bool:
    decorators = map(last_name, map(callee, method.decorators))
    return method.name in _CLASS_METHODS or "classmethod" in decorators


def _namespace(steps: Steps) -> Steps:
    """Return the same change as it is made through the object's `__dict__`."""
    if steps[0].startswith(SET):
        return (SET,) if steps[0] == SET_ANY else (SET, steps[0].removeprefix(SET))
    return (VALUE + steps[0], *steps[1:])


def _modules_by_name(uses: NameUses, module: str) -> Iterator[Node]:
    """Yield the expressions that get a module by its name, such as `sys.modules["shop"]`."""
    getters = ("modules", "import_module", "__import__")
    names = (name for each in getters for name in (each, f".{each}"))
    own = ["__name__"] if module == uses.file.module else []
    for node in (n for name in names for n in uses.named(name, module.rpartition(".")[2], *own)):
        parent = uses.parents[node]
        match found := uses.parents[parent] if isinstance(parent, Attribute) else parent:
            case nodes.Subscript(_, name) | Call(_, [name, *_]):
                if module == (uses.file.module if dotted(name) == "__name__" else _text(name)):
                    yield found
