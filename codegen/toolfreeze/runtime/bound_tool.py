"""Combine a loaded tool with the app's bindings, so that a call needs only its arguments."""

from __future__ import annotations

from .errors import ToolExecutionError
from .options import policies_of
from .table import is_instance

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from .part import Part
    from .table import Tool

_UNBOUND = object()


class BoundTool:
    """A tool as one Toolset calls it: `invoke(validate(arguments))`.

    Attributes:
        own_name: The tool's name in its table, without the part's prefix.
        bindings: All that the app supplies, by parameter name. The instance is under "".
        ainvoke: An async form of a sync `invoke`, if the tool has one.
        policies: The policies that its options switch on.
    """

    __slots__ = (
        "ainvoke",
        "bindings",
        "invoke",
        "is_async",
        "options",
        "own_name",
        "part",
        "policies",
        "validate",
    )

    def __init__(self, part: Part, name: str) -> None:
        self.part = part
        self.own_name = name.removeprefix(part.prefix)
        tool = part.table.tool(self.own_name, part.functions.get(self.own_name))
        self.validate = tool.validate
        self.is_async = tool.is_async
        self.options = tool.options
        self.policies = policies_of(tool.options)
        target = self._target(name, tool)
        hidden = self._hidden(name, tool)
        self.bindings = {"": target[0], **hidden} if target else hidden
        self.invoke = _supply(tool.invoke, target, hidden)
        self.ainvoke = tool.twin and _supply(tool.twin, target, hidden)

    @property
    def allows_fast_path(self) -> bool:
        """Whether a call needs nothing but `validate` and `invoke`: no policy and no hook."""
        return not (self.policies or self.part.before or self.part.after)

    @property
    def serial(self) -> bool:
        """Whether calls must run one at a time, since a bound object may not be thread-safe."""
        return bool(self.bindings) and not (self.is_async or self.options.get("thread_safe"))

    def _target(self, name: str, tool: Tool) -> tuple[object, ...]:
        if tool.nested:
            if self.own_name not in self.part.functions:
                raise ToolExecutionError(
                    f"{name} is defined inside a function and has not been attached: "
                    "call it through `tools.attach(function)`"
                )
            return (self.part.functions[self.own_name],)
        if tool.owner is None:
            return ()
        instance = self._instance(tool.owner)
        if instance is _UNBOUND:
            raise ToolExecutionError(
                f"{name} is a method of {tool.owner}, and no instance is bound: "
                "call it through `tools.bind(instance)`"
            )
        return (instance,)

    def _hidden(self, name: str, tool: Tool) -> dict[str, object]:
        found = {}
        for hidden in tool.hidden:
            value = self.part.values.get(hidden.name, _UNBOUND)
            if value is _UNBOUND and hidden.kind:
                value = self._instance(hidden.kind)
            if value is not _UNBOUND:
                found[hidden.name] = value
        if missing := [
            each.name for each in tool.hidden if each.required and each.name not in found
        ]:
            raise ToolExecutionError(
                f"{name} needs {' and '.join(missing)} from the app, and nothing is bound: "
                f"call it through `tools.bind({', '.join(f'{each}=...' for each in missing)})`"
            )
        return found

    def _instance(self, kind: str) -> object:
        matches = [each for each in self.part.instances if is_instance(each, kind)]
        # With a class and its subclass both bound, each keeps its own methods.
        exact = [each for each in matches if type(each).__qualname__ == kind.partition(":")[2]]
        return (exact or matches or [_UNBOUND])[0]


def _supply(
    invoke: Callable[..., Any], target: tuple[object, ...], hidden: dict[str, object]
) -> Callable[[Any], Any]:
    if target or hidden:
        return lambda validated: invoke(validated, *target, **hidden)
    return invoke
