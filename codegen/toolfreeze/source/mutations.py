"""Finds the code that may change a constant: an assignment, or a use that is not a known read.

A change is written as the steps from a module to it, such as `("TABLE", "[ktags", "=")`. Each use
of the first name is judged by the syntax around it, which takes steps off or puts steps on.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeAlias

from . import harmless, nodes
from .errors import SourceError
from .imports import File
from .name_uses import GETTERS, NameUses
from .nodes import Attribute, Call, Expr, Name, Node
from .project_index import ITEM, LOCALS, RESULT, SET, SET_ANY, VALUE, Index, Steps
from .suspects import suspects
from .walk import dotted, last_name, unsubscripted

# Recursive code can wrap a value without end.
_MAX_STEPS = 16
_MAX_VARIABLES = 2_000
_CLASS_METHODS = {"classmethod", "__class_getitem__", "__init_subclass__", "__new__"}


# The calls by which a value got into a function, innermost last. A result goes back to them alone.
_Callers: TypeAlias = tuple[tuple[NameUses, Call, Node], ...]


class MutationSearch:
    """One search, through the files that the index picks by their text."""

    def __init__(
        self,
        index: Index,
        locate: Callable[[str], File | None],
        read: Callable[[File], NameUses],
    ) -> None:
        # Each module and name whose users were looked for.
        self.searched: set[tuple[str, str]] = set()
        self._index, self._locate, self._read = index, locate, read
        self._found: dict[Node | File | None, str] = {}
        # Each variable that leads to the change: its file, its scope, and the steps from its name.
        self._variables: list[tuple[NameUses, Node, Steps, _Callers]] = []
        self._callers: _Callers = ()

    def run(self, file: File, changes: list[Steps], allow_augment: bool) -> tuple[str, ...]:
        """Return a phrase, such as "is changed in shop.plugin", for each place that is found.

        With `allow_augment`, a `+=` on the name itself, in its own scope, does not count.
        """
        self._augmentable = {(file, *steps) for steps in changes if allow_augment}
        self._sought = {(file, steps) for steps in changes}
        for steps in changes:
            if steps[1:]:
                self._bind(uses := self._read(file), uses.tree, steps)
            else:
                self._in_importers(file, steps)
            if steps[-1].startswith(SET) and steps[-1].isupper():
                self._by_name(steps[-1].removeprefix(SET))
        for uses, scope, steps, callers in self._variables:
            self._callers = callers
            self._variable(uses, scope, steps)
            if scope is uses.tree:
                self._in_importers(uses.file, steps)
        return tuple(self._found.values())

    def _report(self, uses: NameUses, node: Node, what: str = "is changed") -> None:
        place = ".".join(each for each in uses.path(node) if each != LOCALS)
        self._found[node] = f"{what} in {uses.file.module}:{place}".rstrip(":")

    def _escape(self, uses: NameUses, node: Node, steps: Steps) -> None:
        # Code that is not read knows containers, but not the project's attributes.
        if steps[-1] == SET and all(map(_is_item, steps[:-1])):
            name = last_name(node.func) if isinstance(node, Call) else ""
            how = f"{name}(), which gets it" if name else "code that gets it"
            self._report(uses, node, f"may be changed by {how}")

    def _opened(self, files: Iterable[File]) -> Iterator[NameUses]:
        for file in files:
            try:
                yield self._read(file)
            except SourceError as problem:
                # Python cannot import a file with a syntax error, so that changes nothing.
                if problem.too_large:
                    self._found[file] = f"may be changed in {file.module}, which is too large"

    def _by_name(self, name: str) -> None:
        """Look for `anything.NAME = ...`. A module or a class can get to code by any route."""
        self.searched.add(("", name))
        for uses in self._opened(self._index.users("", name)):
            for node in filter(uses.is_target, uses.named(f".{name}")):
                if isinstance(node, Attribute) and not self._is_plain(uses, node.value):
                    self._report(uses, node, "may be assigned")

    def _is_plain(self, uses: NameUses, expr: Expr) -> bool:
        """Whether code shows which module, class or instance it has. Ours is then followed here."""
        top, *_ = parts = (origin := uses.origin(expr)).split(".")
        is_foreign = top and "()" not in origin and not self._locate(top)
        is_known = is_foreign or parts[-1][:1].isupper() or self._locate(origin)
        return bool(is_known) or dotted(expr) in ("self", "cls")

    def _in_importers(self, owner: File, steps: Steps) -> None:
        """Look for a change to a global wherever its module is imported, even by itself."""
        is_home = (owner, steps) in self._sought
        files = suspects(self._index, owner.module, _named(steps), is_home, self.searched)
        own = f"{owner.module}.{steps[0].removeprefix(SET)}"
        if self._index.holds_any(owner, ("globals", *GETTERS)) or self._index.imports(owner, own):
            files = [owner, *files]
        for uses in self._opened(files):
            self._through_module(uses, owner.module, steps)

    def _through_module(self, uses: NameUses, module: str, steps: Steps) -> None:
        """Follow each way in which a file gets a module, or the global that steps start at."""
        package, _, last = module.rpartition(".")
        given = {module: steps, f"{module}.{steps[0]}": steps[1:]}
        starred = {f"{package}.*": (last, *steps), f"{module}.*": steps}
        imports, origins = uses.named("import", last, steps[0].removeprefix(SET)), given | starred
        for node in [each for each in imports if uses.imports[each][1] in origins]:
            name, origin = uses.imports[node]
            if origin == name == module:
                # Code that wants a top-level module imports it, and does not take it from here.
                self._variable(uses, uses.owner(node, name), (name, *steps))
            elif (uses.file.module, origin, name) == (module, module, steps[0]):
                # A module that imports itself would lead round and round.
                continue
            elif origin in given:
                self._bind(uses, uses.owner(node, name), (name, *given[origin]))
            elif starred.get(origin, ())[1:] and starred[origin][0] != "__all__":
                self._bind(uses, uses.tree, starred[origin])
        for node in uses.named(f".{last}") if package else ():
            if isinstance(node, Attribute) and uses.origin(node) == module:
                self._use(uses, node, steps)
        for node in uses.lookups_of(module):
            self._use(uses, node, steps)
        for node in uses.named("globals") if module == uses.file.module else ():
            # A module's `__getattr__` caches lazy imports, but only of names that are not defined.
            if all(getattr(each, "name", "") != "__getattr__" for each in uses.scopes(node)):
                self._use(uses, uses.parents[node], _in_namespace(steps))

    def _bind(self, uses: NameUses, scope: Node, steps: Steps, callers: _Callers = ()) -> None:
        """Follow a new name for the value, here and wherever else its scope can be reached."""
        if self._callers and not callers and scope is self._callers[-1][2]:
            callers = self._callers
        if len(self._variables) > _MAX_VARIABLES:
            self._found[None] = "is passed around too widely to follow"
        elif len(steps) > _MAX_STEPS:
            self._escape(uses, scope, steps[-1:])
        elif isinstance(scope, nodes.ClassDef):
            self._bind(uses, uses.owner(scope, scope.name), (scope.name, *steps))
        elif (uses, scope, steps, callers) not in self._variables:
            self._variables.append((uses, scope, steps, callers))

    def _variable(self, uses: NameUses, scope: Node, steps: Steps) -> None:
        name, rest = steps[0], steps[1:]
        # Any instance or subclass shares the value, so any attribute of this name may be it.
        for attribute in uses.named(f".{rest[0]}") if _is_shared(rest) else ():
            self._attribute(uses, attribute, rest[0], rest)
        for node in uses.variable(scope, name):
            match node, uses.parents[node]:
                case nodes.Definition(), _ if rest[0] == LOCALS:
                    self._variable(uses, node, rest[1:])
                case nodes.ClassDef() as cls, _:
                    self._class(uses, cls, rest)
                case Name(), nodes.AugAssign(target) if target is node and rest == (SET,):
                    if (uses.file, *uses.path(node), *steps) not in self._augmentable:
                        self._report(uses, node)
                case Name(), nodes.Assign(targets) if node in targets:
                    # In `a = b = []`, each name is an alias of the other.
                    self._assign(uses, rest, *targets)
                case Name(), _ if not uses.is_target(node):
                    self._use(uses, node, rest)

    def _class(self, uses: NameUses, node: nodes.ClassDef, steps: Steps) -> None:
        """Follow a class into its body, its decorators and the class methods that it has."""
        self._variable(uses, node, steps)
        for decorator in node.decorators:
            self._enter(uses.origin(decorator), 0, steps)
        bases = (uses.variable(uses.tree, last_name(unsubscripted(each))) for each in node.bases)
        classes = [node, *(n for found in bases for n in found if isinstance(n, nodes.ClassDef))]
        for method in (e for cls in classes for e in cls.body if isinstance(e, nodes.FunctionDef)):
            if method.params and _CLASS_METHODS & {method.name, *map(last_name, method.decorators)}:
                self._bind(uses, method, (method.params[0].name, *steps))

    def _assign(self, uses: NameUses, steps: Steps, *targets: Expr) -> None:
        for target in targets:
            match target:
                case Name(name):
                    self._bind(uses, uses.owner(target, name), (name, *steps))
                case nodes.Tuple(items) | nodes.List(items):
                    self._assign(uses, steps[1:], *(items if steps[0] == ITEM else ()))
                case nodes.Starred(item):
                    self._assign(uses, (ITEM, *steps), item)
                case _:
                    self._escape(uses, target, steps)

    def _use(self, uses: NameUses, node: Node, steps: Steps) -> None:
        """Judge one use of a value. Whatever is not listed here, such as a test, only reads it."""
        parent, first, rest = uses.parents[node], steps[0], steps[1:]
        if onward := _steps_from(parent, node, steps):
            self._use(uses, parent, onward)
        match parent:
            case Attribute(_, name):
                self._attribute(uses, parent, name, steps)
            case nodes.Subscript(base, index) if base is node:
                key = _text(index)
                if first == SET and uses.is_target(parent) and (not key or rest in ((), (key,))):
                    self._report(uses, parent)
                elif _has_key(first, key) and uses.is_read(parent):
                    self._use(uses, parent, steps if isinstance(index, nodes.Slice) else rest)
            case Call(_, args) if node in args:
                is_placed = not any(isinstance(each, nodes.Starred) for each in args)
                self._argument(uses, parent, args.index(node) if is_placed else None, steps)
            case nodes.Keyword(name) if isinstance(call := uses.parents[parent], Call):
                if name or first.startswith(VALUE):
                    self._argument(uses, call, name, steps if name else rest)
            case nodes.Assign(targets):
                self._assign(uses, steps, *targets)
            case nodes.AnnAssign(target, value=value) | nodes.NamedExpr(target, value):
                self._assign(uses, steps, *[target] * (value is node))
            case nodes.AugAssign(target) if target is node and steps == (SET,):
                self._report(uses, node)
            case nodes.AugAssign(target) if target is not node and _is_item(first):
                self._assign(uses, steps, target)
            case nodes.For(target) | nodes.ForClause(target) if first == ITEM:
                self._assign(uses, rest, target)
            case nodes.Param(name, default=default) if default is node:
                self._bind(uses, uses.parents[parent], (name, *steps))
            case nodes.ClassDef(name, bases=bases) if node in bases and _is_shared(steps):
                self._bind(uses, uses.owner(parent, name), (name, *steps))
            case nodes.Return() if self._callers and uses.home(node) is self._callers[-1][2]:
                inner, self._callers = self._callers, self._callers[:-1]
                self._use(*inner[-1][:2], steps)
                self._callers = inner
            case nodes.Return() if isinstance(function := uses.home(node), nodes.Definition):
                if function.name.startswith("__"):
                    self._escape(uses, node, steps)
                is_property = any(last_name(d).endswith("property") for d in function.decorators)
                call_step = () if is_property else (RESULT,)
                self._bind(uses, uses.home(function), (function.name, *call_step, *steps))
            case nodes.Match() | nodes.Yield():
                self._escape(uses, node, steps)

    def _attribute(self, uses: NameUses, node: Node, name: str, steps: Steps) -> None:
        first, call = steps[0], uses.parents[node]
        args = call.args if isinstance(call, Call) and call.func is node else ()
        key = _text(args[0]) if args else ""
        if (
            (uses.is_target(node) and _sets(first, name))
            or (name in ("__setattr__", "__delattr__") and args and _sets(first, key))
            or (first == SET and name in harmless.MUTATORS)
        ):
            self._report(uses, node)
        elif first == name and uses.is_read(node):
            self._use(uses, node, steps[1:])
        elif name == "__dict__":
            self._use(uses, node, _in_namespace(steps))
        elif name in harmless.ACCESSORS and _has_key(first, key):
            around = (first,) if name == "copy" else (ITEM,) * harmless.ACCESSORS[name]
            self._use(uses, node, (RESULT, *around, *steps[1:]))

    def _argument(self, uses: NameUses, call: Call, slot: int | str | None, steps: Steps) -> None:
        function, method, first = uses.origin(call.func), _library_method(uses, call), steps[0]
        is_own = "." in function and self._locate(function.partition(".")[0])
        key = _text(call.args[1]) if call.args[1:] else ""
        if function in harmless.SETTERS and slot == 0:
            if _sets(first, key):
                self._report(uses, call)
        elif function == "getattr" and slot == 0:
            self._attribute(uses, call, key or (first if first.isidentifier() else "clear"), steps)
        elif function == "vars":
            self._use(uses, call, _in_namespace(steps))
        elif function.endswith(".cast") or (method == "get" and slot == 1):
            self._use(uses, call, steps)
        elif function == "dict.fromkeys" and slot == 1:
            self._use(uses, call, (VALUE, *steps))
        elif function in harmless.DICT_COPIERS and first != ITEM:
            if slot != 0 or _is_item(first):
                self._use(uses, call, steps if slot == 0 else (VALUE, *steps))
        elif function in harmless.ITERATORS and isinstance(slot, int):
            # Only the items of a list are handed on, since those of a dict are its keys.
            if first == ITEM and function in harmless.LIST_COPIERS and not call.keywords:
                self._use(uses, call, (ITEM, *steps) if function in ("enumerate", "zip") else steps)
            elif first == ITEM or (function in ("max", "min", "next") and call.args[1:]):
                self._escape(uses, call, steps)
        elif not (
            self._enter(function, slot, steps, (uses, call))
            or (method in ("extend", "update") and slot == 0 and not _is_item(first))
            or (harmless.only_reads(function) and not is_own)
            or method in harmless.READING_METHODS
            or isinstance(uses.parents[call], nodes.Definition)
        ):
            self._escape(uses, call, steps)

    def _enter(
        self,
        function: str,
        slot: int | str | None,
        steps: Steps,
        call: tuple[NameUses, Call] | None = None,
    ) -> bool:
        """Follow an argument into a module-level function of the project, if it has one place."""
        module, _, name = function.rpartition(".")
        file = self._locate(module)
        for uses in self._opened([file] if file else []):
            match [each for each in uses.variable(uses.tree, name) if not isinstance(each, Name)]:
                case [nodes.FunctionDef(params=params) as node]:
                    placed = [each.name for each in params if each.kind in ("positional", "either")]
                    named = {e.name: e.name for e in params if e.kind in ("either", "keyword")}
                    if param := (dict[object, str](enumerate(placed)) | named).get(slot):
                        is_new = all(node is not each[2] for each in self._callers)
                        callers = (*self._callers, (*call, node)) if call and is_new else ()
                        self._bind(uses, node, (param, *steps), callers)
                        return True
        return False


def _steps_from(parent: Node, part: Node, steps: Steps) -> Steps | None:
    """Return the steps from an expression to the change, if it gives or holds a part's value."""
    first = steps[0]
    match parent:
        case Call(function) if function is part:
            return steps[1:] if first == RESULT else steps if _is_shared(steps) else None
        case nodes.Comprehension("dict"):
            return VALUE, *steps[1:]
        case nodes.Tuple() | nodes.List() | nodes.Set() | nodes.Comprehension():
            return ITEM, *steps
        case nodes.DictItem(key) if key:
            return VALUE + _text(key), *steps
        case nodes.Starred() if first == ITEM:
            return steps[1:]
        case nodes.BinOp() | nodes.Dict() | nodes.DictItem() if _is_item(first):
            return steps
        case nodes.BoolOp() | nodes.Await() | nodes.IfExp() | nodes.NamedExpr():
            return None if getattr(parent, "test", None) is part else steps
        case nodes.Lambda():
            return RESULT, *steps
    return None


def _library_method(uses: NameUses, call: Call) -> str:
    """Return the name of a method that is called, unless it may be one that the file defines."""
    match call.func:
        # In `list.extend(items, more)`, the first argument is the receiver.
        case Attribute(base, name) if last_name(base) not in ("dict", "list", "set"):
            namesakes = uses.named(name, f"def {name}") if name in harmless.READING_METHODS else ()
            return "" if any(isinstance(each, nodes.FunctionDef) for each in namesakes) else name
    return ""


def _text(expr: Expr) -> str:
    return expr.value if isinstance(expr, nodes.Constant) and isinstance(expr.value, str) else ""


def _is_item(step: str) -> bool:
    return step.startswith((ITEM, VALUE))


def _has_key(step: str, key: str) -> bool:
    """Whether a step may lead to the item under a key, which is "" if it is not plain text."""
    return step in (VALUE, VALUE + key) or (not key and _is_item(step))


def _sets(step: str, attribute: str) -> bool:
    """Whether a step may be the assignment of an attribute, which is "" if it is computed."""
    return step in (SET + attribute, SET_ANY) or (not attribute and step.startswith(SET))


def _is_shared(steps: Steps) -> bool:
    """Whether a change to a class's attribute can be made through an instance or a subclass."""
    return (
        steps[-1:] == (SET,) and steps[0].isidentifier() and steps[0] not in harmless.FIELD_TABLES
    )


def _named(steps: Steps) -> Steps:
    """Leave out a shared attribute: an instance or a subclass hands it on without naming it."""
    return (steps[0], SET) if _is_shared(steps[1:]) else steps


def _in_namespace(steps: Steps) -> Steps:
    """Return the same change as it is made through the object's `__dict__`."""
    if steps[0].startswith(SET):
        return (SET,) if steps[0] == SET_ANY else (SET, steps[0].removeprefix(SET))
    return VALUE + steps[0], *steps[1:]
