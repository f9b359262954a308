"""Judges the names that Python reads later than they are written: in hints and in functions."""

from collections.abc import Iterator

from ..source import nodes
from ..source.nodes import Definition, Node, Statement
from ..source.walk import callee, children, flatten, last_name, reachable, used_names
from .scopes import Binding, FieldBinding, ImportBinding, ProgramPoint


def is_passed_over(binding: Binding, point: ProgramPoint, use: ProgramPoint) -> bool:
    """Whether a `use` of a name misses a class's binding. `point` is where it is in that class."""
    # Neither a comprehension nor a class sees the names of the class around it.
    if use.local or (use.scope is not point.scope and use.scope.kind == "class"):
        return True
    # A `field(...)` is taken out of its class, so a later `date` is the type again.
    if isinstance(binding, FieldBinding) and last_name(callee(binding.value)).lower() == "field":
        return True
    match point.scope.statements[point.at : point.at + 1]:
        case [(_, nodes.FunctionDef() as method)]:
            # A method's quoted or postponed hints are read among the module's globals.
            is_postponed = any(
                isinstance(each, ImportBinding) and each.origin == "__future__"
                for each in point.scope.top.bindings.get("annotations", ())
            )
            values = [*method.decorators, *(e.default for e in method.params if e.default)]
            read = values if is_postponed else children(method, with_body=False)
            return binding.name not in used_names(*read)
    return False


def is_read_early(binding: Binding, point: ProgramPoint) -> bool:
    """Whether the function or lambda around `point` may be called before a binding is made."""
    scope, in_function = binding.point.scope, False
    while point.scope is not scope and point.scope.outer:
        point, in_function = point.scope.outer, in_function or point.scope.kind == "function"
    if not (in_function and point.scope is scope and point.at <= binding.point.at):
        return False
    before = [statement for _, statement in scope.statements[: binding.point.at + 1]]
    if not isinstance(holder := before[point.at], Definition):
        return True

    def callers(name: str) -> Iterator[str]:
        return (e.name for e in before if isinstance(e, Definition) and e.may_mention(name))

    names = reachable([holder.name], callers)
    return any(not used_names(*_run_at_once(e)).isdisjoint(names) for e in before[point.at :])


def _run_at_once(statement: Statement) -> list[Node]:
    """Return the parts of a statement, less the body of each function."""
    if isinstance(statement, nodes.ClassDef):
        inner = (part for each in flatten(statement.body) for part in _run_at_once(each))
        return [*children(statement, with_body=False), *inner]
    return children(statement, with_body=False)
