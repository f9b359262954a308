"""Match what the app has bound or attached to what a tool needs."""

from __future__ import annotations

from .errors import ToolExecutionError
from .progress import is_progress
from .table import is_instance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from .part import Part
    from .table import Needs

_UNBOUND = object()


def resolve(part: Part, name: str, needs: Needs) -> dict[str, object]:
    """Return the values for the tool `name`, by parameter. An instance or function is under "".

    Raises:
        ToolExecutionError: Naming all that is missing.
    """
    found: dict[str, object] = {}
    problems = []
    attached = part.functions.get(name.removeprefix(part.prefix), _UNBOUND)
    if needs.nested:
        found[""] = attached
        if found[""] is _UNBOUND:
            problems.append(
                f"{name} is defined inside a function and has not been attached: "
                "call it through `tools.attach(function)`"
            )
    elif needs.owner is not None:
        found[""] = _instance(part, needs.owner)
        if found[""] is _UNBOUND:
            # An attached server holds its methods with their instances.
            found[""] = getattr(attached, "__self__", _UNBOUND)
        if found[""] is _UNBOUND:
            problems.append(
                f"{name} is a method of {needs.owner}, and no instance is bound: "
                "call it through `tools.bind(instance)`"
            )
    unbound = []
    for hidden in needs.hidden:
        value = part.values.get(hidden.name, _UNBOUND)
        if value is _UNBOUND and hidden.kind:
            value = _instance(part, hidden.kind)
        if value is not _UNBOUND:
            found[hidden.name] = value
        elif hidden.required and not is_progress(hidden.kind):
            unbound.append(hidden.name)
    if unbound:
        problems.append(
            f"{name} needs {' and '.join(unbound)} from the app, and nothing is bound: "
            f"call it through `tools.bind({', '.join(f'{each}=...' for each in unbound)})`"
        )
    if problems:
        raise ToolExecutionError("; ".join(problems))
    return found


def missing(part: Part, name: str) -> str | None:
    """Say what must still be bound or attached for the tool `name`, without importing it."""
    try:
        resolve(part, name, part.needs(name))
    except Exception as problem:
        # A table that has to load its tool may fail to, with its own copy of our error class.
        return str(problem)
    return None


def _instance(part: Part, kind: str) -> object:
    matches = [each for each in part.instances if is_instance(each, kind)]
    # With a class and its subclass both bound, each keeps its own methods.
    exact = [each for each in matches if type(each).__qualname__ == kind.partition(":")[2]]
    return (exact or matches or [_UNBOUND])[0]
