"""Finds code that changes a hand-written definition in place."""

from ..evaluate.interpreter import Interpreter
from ..evaluate.objects import ObjectInterpreter
from ..evaluate.scopes import Binding
from ..schema.handwritten import SCHEMA_KEYS, SENT_KEYS
from ..source import nodes
from ..source.project_index import ITEM, SET, VALUE, Steps
from ..source.walk import children, last_name
from .candidates import Handwritten
from .sites import assigned_at, statement_at


def change_to_written(objects: ObjectInterpreter, tool: Handwritten) -> str | None:
    """Find a change through the variable that a definition is written in."""
    binding = assigned_at(tool.point)
    if not binding or tool.point.scope.kind == "function":
        return None
    route = _route(statement_at(tool.point), tool.node)
    return None if route is None else change_at(objects, binding, route)


def change_at(
    objects: ObjectInterpreter, binding: Binding, route: Steps, sender: Binding | None = None
) -> str | None:
    """Find a change to what a model is sent, in the definitions at some steps from a variable.

    One in the function that sends them counts even if nothing in the project calls that.
    """
    own = f"is changed in {sender.source}" if sender else ""

    def first(*changes: Steps) -> str | None:
        found = Interpreter.changes(objects, binding, *changes, may_augment=True) if own else ()
        shown = [own] if own in found else objects.changes(binding, *changes, may_augment=True)
        return next(iter(shown), None)

    routes = [route, (*route, VALUE + "function")]
    schemas = [(*each, VALUE + key) for each in routes for key in SCHEMA_KEYS]
    inner = [(*each, *[VALUE] * depth, SET) for each in schemas for depth in range(4)]
    # One search rules out most variables. A key of the app's own may be set freely.
    if not first(*((*each, SET) for each in routes), *inner):
        return None
    keyed = [(*e, SET, key) for e in routes for key in ("function", *SENT_KEYS, *SCHEMA_KEYS)]
    return first(*keyed, *inner)


def _route(whole: nodes.Node, part: nodes.Node) -> Steps | None:
    """Return the steps from what a statement assigns or adds to, down to one of its expressions."""
    if whole is part:
        return ()
    inside = (_route(each, part) for each in children(whole))
    if (route := next((each for each in inside if each is not None), None)) is None:
        return None
    match whole:
        case nodes.Comprehension("dict"):
            return VALUE, *route[1:]
        case nodes.Dict() | nodes.Assign([nodes.Subscript()]):
            return VALUE, *route
        case nodes.List() | nodes.Tuple() | nodes.Comprehension():
            return ITEM, *route
        case nodes.Starred():
            return route[1:]
        case nodes.Call(called) if last_name(called) in ("append", "insert"):
            return ITEM, *route
    return route
