"""Sums up a file's statements as flows."""

from collections.abc import Iterable, Iterator

from .. import nodes
from ..modules import File
from ..nodes import Body, Call, Name, Statement
from ..walk import callee, flatten, last_name, unsubscripted, walrus_names
from .expression_flows import ExpressionReader
from .flows import ANY_ITEM, ITEM, LOCALS, RESULT, SET, SUBCLASS, FileFlows, Flow, FlowKind, Path
from .values import Held, Namespace, copied, take, target_names


def read_flows(file: File, body: Body) -> FileFlows:
    return _FileReader(file).read_file(body)


class _FileReader(ExpressionReader):
    def __init__(self, file: File) -> None:
        super().__init__(tuple(file.module.split(".")))
        self._file = file

    def read_file(self, body: Body) -> FileFlows:
        self._scope(body, Namespace(self.module, self._file.module))
        self._settle_stores()
        return FileFlows(tuple(flow for flow in self.flows if flow.source[0] != "builtins"))

    def _settle_stores(self) -> None:
        """Follow what is stored in an object only if that object has no earlier name.

        Flows lead from a name to its later aliases. So what is stored through an alias would not
        be found under the original name.
        """
        aliases = {
            flow.target
            for flow in self.flows
            if flow.kind == "parameter" or (flow.kind == "alias" and flow.source[-1] != RESULT)
        }
        for flow, holder in self.stores:
            is_alias = any(holder[:size] in aliases for size in range(1, len(holder) + 1))
            self.flows[flow._replace(kind="escape", target=()) if is_alias else flow] = None

    def _scope(self, body: Body, space: Namespace) -> None:
        statements = list(flatten(body))
        outer: dict[str, Path] = {}
        for statement in statements:
            if isinstance(statement, nodes.Global) and space.outer:
                for name in statement.names:
                    is_nonlocal = statement.is_nonlocal
                    outer[name] = (
                        space.outer.variable(name) if is_nonlocal else (*self.module, name)
                    )
            for name in _bound_names(statement):
                space.names.setdefault(name, (*space.path, name))
            if isinstance(statement, nodes.Import | nodes.ImportFrom):
                self._import(statement, space, outer)
        space.names |= outer
        for statement in statements:
            self._statement(statement, space)

    def _import(
        self, statement: nodes.Import | nodes.ImportFrom, space: Namespace, outer: dict[str, Path]
    ) -> None:
        origin = tuple(filter(None, statement.module.split(".")))
        if isinstance(statement, nodes.Import):
            origin = origin if statement.alias else origin[:1]
        else:
            if statement.level:
                kept = len(self.module) - statement.level + self._file.is_package
                origin = self.module[: max(kept, 0)] + origin
            if statement.name == "*":
                self.add("star", origin or self.module, self.module, space)
                return
            origin += (statement.name,)
        name = statement.alias or origin[-1]
        space.imported[name] = ".".join(origin)
        self.add("alias", origin, outer.get(name) or space.names[name], space)

    def _statement(self, statement: Statement, space: Namespace) -> None:
        read = self.read
        match statement:
            case nodes.Assign(targets, assigned):
                value = read(assigned, space)
                for target in targets:
                    # In `a = b = []`, each name is an alias of the other.
                    others = (each for each in targets if each is not target)
                    shared = [held for each in others for held in read(each, space)]
                    self.assign(target, value + shared, space)
            case nodes.AnnAssign(target, _, default):
                if default:
                    self.assign(target, read(default, space), space)
                if space.is_class and isinstance(target, Name):
                    # A dataclass keeps the very object that it is given.
                    field = (*space.path, RESULT, target.id)
                    self.flows[Flow("parameter", space.path, field, space.place, target.id)] = None
            case nodes.AugAssign(target, _, operand):
                self._augment(target, copied(read(operand, space)), space)
            case nodes.Delete(target):
                self.assign(target, [], space)
            case nodes.Return(result):
                self.flow(read(result, space), (*space.path[:-1], RESULT), space)
            case nodes.FunctionDef():
                self._function(statement, space)
            case nodes.ClassDef():
                self._class(statement, space)
            case nodes.For(target, iterable):
                self.assign(target, take(read(iterable, space), ITEM), space)
            case nodes.With(items):
                for item in items:
                    value = read(item.value, space)
                    value += take(take(value, "__enter__") + take(value, "__aenter__"), RESULT)
                    if item.target:
                        self.assign(item.target, value, space)
            case nodes.Match(subject, cases):
                self._match(read(subject, space), cases, space)
            case nodes.If(branches):
                for branch in branches:
                    read(branch.test, space)
            case (
                nodes.ExprStatement(first)
                | nodes.While(first)
                | nodes.Assert(first)
                | nodes.Raise(first)
            ):
                read(first, space)

    def _augment(self, target: nodes.Expr, value: list[Held], space: Namespace) -> None:
        self.assign(target, value, space)
        is_own = isinstance(target, Name) and space.variable(target.id)[:-1] == space.path
        kind: FlowKind = "augment" if is_own else "change"
        for path, inside in self.read(target, space):
            if not inside:
                self.add(kind, (*path, SET), (), space)

    def _match(self, subject: list[Held], cases: Iterable[nodes.Case], space: Namespace) -> None:
        # A pattern may capture the subject or a part of it.
        items = take(subject, ANY_ITEM)
        parts = subject + items + take(items, ANY_ITEM)
        for case in cases:
            self.read(case.guard, space)
            for name in case.captures:
                self.flow(parts, space.variable(name), space)

    def _decorators(self, node: nodes.Definition, space: Namespace) -> list[Held]:
        return [
            held
            for each in node.decorators
            for held in (
                self.call(each, space, is_decorator=True)
                if isinstance(each, Call)
                else self.read(each, space)
            )
        ]

    def _function(self, node: nodes.FunctionDef, space: Namespace) -> None:
        # What a decorator does to a function is judged where tools are discovered.
        self._decorators(node, space)
        if space.outer is None and node.name == "__getattr__":
            # It caches lazy imports in `globals()`, but only runs for a name that is not defined.
            return
        path, params = space.variable(node.name), node.params
        inner = Namespace((*path, LOCALS), _place(space, node), space)
        inner.names = {param.name: (*inner.path, param.name) for param in params}
        decorators = {last_name(callee(each)) for each in node.decorators}
        if space.is_class and params and "staticmethod" not in decorators:
            takes_class = "classmethod" in decorators or node.name in _CLASS_METHODS
            if takes_class:
                classes = [Held(space.path), Held((*space.path, SUBCLASS))]
                self.flow(classes, inner.names[params[0].name], inner)
            else:
                inner.names[params[0].name] = (*space.path, RESULT)
            inner.names["__class__"] = space.path
            params = params[1:]
            if node.name == "__getitem__":
                self.add("alias", (*path, RESULT), (*space.path, RESULT, ANY_ITEM), space)
            if node.name == "__init__":
                self.parameters(space.path, params, inner)
            if any(each.endswith("property") for each in decorators):
                self.add("alias", (*path, RESULT), (*space.path, RESULT, node.name), space)
        self.parameters(path, params, inner)
        for param in params:
            self.flow(self.read(param.default, space), inner.names[param.name], inner)
        self._scope(node.body, inner)

    def _class(self, node: nodes.ClassDef, space: Namespace) -> None:
        path = space.variable(node.name)
        self.pass_to([("0", [Held(path)])], self._decorators(node, space), True, space)
        self.add("inherit", path, (*path, RESULT), space)
        for base in node.bases:
            for parent, _ in self.read(unsubscripted(base), space):
                self.add("inherit", parent, path, space)
                # The methods of a base see the attributes of its subclasses through `self`.
                self.add("inherit", path, (*parent, RESULT), space)
                self.flow([Held(path), Held((*path, SUBCLASS))], (*parent, SUBCLASS), space)
        self._scope(node.body, Namespace(path, _place(space, node), space, is_class=True))


_CLASS_METHODS = ("__class_getitem__", "__init_subclass__", "__new__")


def _place(space: Namespace, node: nodes.Definition) -> str:
    return f"{space.place}{'.' if space.outer else ':'}{node.name}"


def _bound_names(statement: Statement) -> Iterator[str]:
    yield from walrus_names(statement)
    match statement:
        case nodes.Assign(targets):
            yield from (name for target in targets for name in target_names(target))
        case nodes.AnnAssign(target) | nodes.AugAssign(target) | nodes.For(target):
            yield from target_names(target)
        case nodes.With(items):
            yield from (name for item in items if item.target for name in target_names(item.target))
        case nodes.Definition(name):
            yield name
        case nodes.Import(module, alias):
            yield alias or module.partition(".")[0]
        case nodes.ImportFrom(name=name, alias=alias):
            yield alias or name
        case nodes.Try(handlers=handlers):
            yield from (handler.name for handler in handlers if handler.name)
        case nodes.Match(_, cases):
            yield from (name for case in cases for name in case.captures)
