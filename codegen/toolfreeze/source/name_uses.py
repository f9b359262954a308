"""Where one file uses each name, which scope owns the name there, and what surrounds the use."""

from collections.abc import Iterator
from operator import attrgetter

from . import nodes
from .imports import File
from .nodes import Node, SyntaxTree
from .project_index import LOCALS
from .walk import children, dotted, walk

_SCOPES = (SyntaxTree, nodes.Definition, nodes.Lambda, nodes.Comprehension)
GETTERS = ("modules", "import_module", "__import__")


class NameUses:
    """A function's body is parsed only if it has the name."""

    def __init__(self, file: File, tree: SyntaxTree) -> None:
        self.file = file
        self.tree = tree
        self.parents: dict[Node, Node] = {}
        # The name that each import binds, and the absolute dotted name of what it is bound to.
        self.imports: dict[Node, tuple[str, str]] = {}
        self._unread: list[nodes.FunctionDef] = []
        # By name. An attribute's starts with a dot, and every import is under "import" as well.
        self._nodes: dict[str, list[Node]] = {}
        self._named: dict[tuple[str, ...], list[Node]] = {}
        self._binders: dict[str, set[Node]] = {}
        self._variables: dict[str, dict[Node, list[Node]]] = {}
        self._read(tree, tree.body)

    def _read(self, parent: Node, body: nodes.Body) -> None:
        waiting: list[tuple[Node, Node]] = [(parent, each) for each in body]
        for above, node in waiting:
            self.parents[node] = above
            is_function = isinstance(node, nodes.FunctionDef)
            waiting += [(node, each) for each in children(node, with_body=not is_function)]
            if isinstance(node, nodes.FunctionDef):
                self._unread.append(node)
            for name in self._names_in(node):
                self._nodes.setdefault(name, []).append(node)

    def _names_in(self, node: Node) -> tuple[str, ...]:
        match node:
            case nodes.Name(name) | nodes.Param(name) | nodes.Definition(name):
                return (name,)
            case nodes.Attribute(_, name):
                return (f".{name}",)
            case nodes.ImportFrom(module, level, name, alias):
                self.imports[node] = alias or name, f"{self.file.absolute(module, level)}.{name}"
            case nodes.Import(module, alias):
                top = module.partition(".")[0]
                self.imports[node] = (alias, module) if alias else (top, top)
            case nodes.Global(names):
                return names
        return ("import", self.imports[node][0]) if node in self.imports else ()

    def named(self, name: str, *beside: str) -> list[Node]:
        """Return the names, parameters, definitions, imports and `global` statements of a name.

        Those in a function that has none of the words `beside` may be left out.
        """
        word = name[1:] if name.startswith(".") else f"^{name}"
        while (name, *beside) not in self._named:
            found = [each for each in self._unread if each.may_mention(word)]
            found = [each for each in found if not beside or each.may_mention(*beside)]
            for function in found:
                self._unread.remove(function)
                self._read(function, function.body)
            if not found:
                nodes_of_name = self._nodes.get(name, ())
                self._named[name, *beside] = sorted(nodes_of_name, key=attrgetter("start"))
        return self._named[name, *beside]

    def lookups_of(self, module: str) -> Iterator[Node]:
        """Yield the expressions that get a module by its name, such as `sys.modules["shop"]`."""
        words = [module.rpartition(".")[2], *["__name__"] * (module == self.file.module)]
        getters = ("getattr", *GETTERS, *(f".{each}" for each in GETTERS))
        for node in (each for name in getters for each in self.named(name, *words)):
            parent = self.parents[node]
            match found := self.parents[parent] if isinstance(parent, nodes.Attribute) else parent:
                case nodes.Subscript() | nodes.Call() if self._looked_up(found) == module:
                    yield found

    def _looked_up(self, expr: nodes.Expr) -> str:
        """Return the dotted name that an expression gets by a plain string, if it does."""
        match expr:
            case nodes.Call(nodes.Name("getattr"), [owner, nodes.Constant(str(name)), *_]):
                return (head := self.origin(owner, follows=False)) and f"{head}.{name}"
            case nodes.Subscript(getter, key) | nodes.Call(getter, [key, *_]):
                parts = (dotted(getter) or "").removesuffix(".get").split(".")
                if parts[-1] not in GETTERS:
                    return ""
                given = [*getattr(expr, "args", ())[1:], *getattr(expr, "keywords", ())]
                package = next((e.value for e in walk(*given) if type(e) is nodes.Constant), "")
                text = self.file.module if dotted(key) == "__name__" else getattr(key, "value", "")
                module = self.file.resolve(str(text), str(package or ""))
                # Without names to take from it, `__import__` gives the top-level package.
                is_top = parts[-1] == "__import__" and not given
                return module.partition(".")[0] if is_top else module
        return ""

    def is_read(self, node: Node) -> bool:
        return not self.is_target(node) or isinstance(self.parents[node], nodes.AugAssign)

    def is_target(self, node: Node) -> bool:
        """Whether an expression is assigned to or deleted."""
        match parent := self.parents[node]:
            case nodes.Tuple() | nodes.List() | nodes.Starred():
                return self.is_target(parent)
            case nodes.Assign(targets):
                return node in targets
        return getattr(parent, "target", None) is node

    def scopes(self, node: Node) -> Iterator[Node]:
        """Yield the scopes around a node, innermost first."""
        while parent := self.parents.get(node):
            # A definition's decorators, bases and defaults belong to the scope around it.
            is_header = isinstance(parent, nodes.Definition) and not isinstance(
                node, nodes.Statement
            )
            if isinstance(parent, _SCOPES) and not is_header:
                yield parent
            node = parent

    def path(self, node: Node) -> Iterator[str]:
        """Yield the parts of the qualified name of a node's scope."""
        for scope in reversed(list(self.scopes(node))):
            if isinstance(scope, nodes.Definition):
                yield from [scope.name] + [LOCALS] * isinstance(scope, nodes.FunctionDef)

    def owner(self, node: Node, name: str) -> Node:
        """Return the scope whose variable a name is at a node."""
        if name not in self._binders:
            found = self.named(name)
            declared = {self.home(each) for each in found if isinstance(each, nodes.Global)}
            self._binders[name] = set(map(self.home, filter(self._binds, found))) - declared
        for depth, scope in enumerate(self.scopes(node)):
            if scope in self._binders[name] and not (depth and isinstance(scope, nodes.ClassDef)):
                return scope
        return self.tree

    def _binds(self, node: Node) -> bool:
        return not isinstance(node, nodes.Name) or self.is_target(node)

    def home(self, node: Node) -> Node:
        """Return the scope that a node is written in. A parameter's is its function."""
        return self.parents[node] if isinstance(node, nodes.Param) else next(self.scopes(node))

    def variable(self, scope: Node, name: str) -> list[Node]:
        """Return the nodes that bind or read a scope's variable."""
        if name not in self._variables:
            by_scope = self._variables[name] = dict[Node, list[Node]]()
            for node in self.named(name):
                owner = self.home(node) if isinstance(node, nodes.Param) else self.owner(node, name)
                by_scope.setdefault(owner, []).append(node)
                # A class body reads the outer variable until it has bound its own.
                if isinstance(owner, nodes.ClassDef) and not self._binds(node):
                    by_scope.setdefault(self.tree, []).append(node)
        return self._variables[name].get(scope, [])

    def origin(self, expr: nodes.Expr, *, follows: bool = True) -> str:
        """Return the dotted name of a builtin, an import or a definition, and otherwise "".

        `super()` stands for the last base, and with `follows` a variable stands for the call that
        it is assigned, as in `logging.getLogger().info`.
        """
        match expr:
            case nodes.Attribute(base, name):
                head = self.origin(base, follows=follows)
                return head and f"{head}.{name}".removeprefix("builtins.")
            case nodes.Call(nodes.Name("super")):
                classes = (each for each in self.scopes(expr) if isinstance(each, nodes.ClassDef))
                return next((self.origin(each.bases[-1]) for each in classes if each.bases), "")
            case nodes.Call() | nodes.Subscript() if found := self._looked_up(expr):
                return found
            case nodes.Call(function):
                return (head := self.origin(function, follows=False)) and f"{head}()"
            case nodes.Name(name):
                scope = self.owner(expr, name)
                match list(filter(self._binds, self.variable(scope, name))):
                    case []:
                        return name
                    case [nodes.Import() | nodes.ImportFrom() as statement, *_]:
                        return self.imports[statement][1]
                    case [nodes.Definition()] if scope is self.tree:
                        return f"{self.file.module}.{name}"
                    case [nodes.Name() as target] if follows:
                        value = getattr(self.parents[target], "value", None)
                        return self.origin(value) if isinstance(value, nodes.Call) else ""
        return ""
