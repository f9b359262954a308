"""Match what the app has bound or attached to what a tool needs, and supply it."""

from __future__ import annotations

from . import imports
from .errors import ToolExecutionError
from .options import OPTIONS, policies_of
from .progress import Progress, is_progress
from .table import is_instance, spellings

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .table import Hidden, Needs
    from .table_view import TableView

_UNBOUND = object()
_SILENT = Progress()


class BoundTool:
    """A tool as one Toolset calls it: `invoke(validate(arguments))`.

    Attributes:
        own_name: The tool's name in its table, without the view's prefix.
        bindings: All that the app supplies, by parameter name. The instance is under "".
        ainvoke: An async form of a sync `invoke`, if the tool has one.
        policies: The policies that its options switch on.
        progress_parameters: The parameters that take a `Progress` from us.
    """

    def __init__(self, view: TableView, name: str) -> None:
        tool, self.validate = imports.load(view, name)
        self._tool, self.view, self.own_name = tool, view, name.removeprefix(view.prefix)
        self.is_async, self.options = tool.is_async, tool.options
        self.output = getattr(tool, "output", None)
        self.policies = policies_of(tool.options)
        self.bindings, problem = match(view, name, tool)
        if problem:
            raise ToolExecutionError(problem)
        unbound = (each for each in tool.hidden if each.name not in self.bindings)
        self.progress_parameters = [each.name for each in unbound if is_progress(each.kind)]
        self._set_invoke(_SILENT)

    def check_enforced(self, name: str) -> None:
        """Refuse a tool that has an option that this runtime would have to ignore."""
        if unknown := self.policies - OPTIONS.keys():
            raise ToolExecutionError(
                f"{name} did not run: this version of toolfreeze cannot enforce its option "
                f"{min(unknown)!r}; upgrade toolfreeze, or regenerate with `toolfreeze generate`"
            )

    def for_call(self, values: Mapping[str, object], progress: Progress = _SILENT) -> BoundTool:
        """Return a copy that takes `progress`, and `values` for the bound ones of those names."""
        from copy import copy

        tool = copy(self)
        tool.bindings = {name: values.get(name, bound) for name, bound in self.bindings.items()}
        tool._set_invoke(progress)
        return tool

    def _set_invoke(self, progress: Progress) -> None:
        tool = self._tool
        hidden = {**self.bindings, **dict.fromkeys(self.progress_parameters, progress)}
        target = (hidden.pop(""),) if "" in hidden else ()
        self.invoke: Callable[[Any], Any] = _partial(tool.invoke, target, hidden)
        # A standalone package of format 1 or 2 has its own Tool, which calls it `twin`.
        ainvoke = getattr(tool, "ainvoke", None) or getattr(tool, "twin", None)
        self.ainvoke = ainvoke and _partial(ainvoke, target, hidden)


def _partial(invoke: Callable[..., Any], target: tuple[object, ...], hidden: dict[str, Any]) -> Any:
    if target or hidden:
        return lambda validated: invoke(validated, *target, **hidden)
    return invoke


def match(view: TableView, name: str, needs: Needs) -> tuple[dict[str, object], str]:
    """Return the values that are there for the tool `name`, and say all that is missing.

    They are by parameter. An instance or an attached function is under "".
    """
    found: dict[str, object] = {}
    problems = []
    attached = view.functions.get(name.removeprefix(view.prefix), _UNBOUND)
    if needs.nested:
        found[""] = attached
        if attached is _UNBOUND:
            problems.append(
                f"{name} is defined inside a function and has not been attached: "
                "call it through `tools.attach(function)`"
            )
    elif needs.owner is not None:
        found[""] = _instance(view, needs.owner)
        if found[""] is _UNBOUND:
            # An attached server holds its methods with their instances.
            found[""] = getattr(attached, "__self__", _UNBOUND)
        if found[""] is _UNBOUND:
            problems.append(
                f"{name} is a method of {needs.owner}, and no instance is bound: "
                "call it through `tools.bind(instance)`"
            )
        elif _class_key(type(found[""])) != needs.owner:
            problems += _overrides(view, name, needs.owner, type(found[""]))
    lacking = []
    for hidden in needs.hidden:
        value = _value(view, hidden)
        if value is not _UNBOUND:
            found[hidden.name] = value
        elif hidden.required and not is_progress(hidden.kind):
            lacking.append(hidden.name)
    if lacking:
        problems.append(
            f"{name} needs {' and '.join(lacking)} from the app, and nothing is bound: "
            f"call it through `tools.bind({', '.join(f'{each}=...' for each in lacking)})`"
        )
    return found, "; ".join(problems)


def missing(view: TableView, name: str) -> str | None:
    """Say what must still be bound or attached for the tool `name`, without importing it."""
    try:
        return match(view, name, view.needs(name))[1] or None
    except Exception as problem:
        # A table that has to load its tool may fail to, with its own copy of our error class.
        return str(problem)


def unbound(view: TableView, name: str) -> list[Hidden]:
    """List a tool's hidden parameters that have no value."""
    hidden = view.needs(name).hidden
    return [h for h in hidden if _value(view, h) is _UNBOUND and not is_progress(h.kind)]


def _value(view: TableView, hidden: Hidden) -> object:
    value = view.values.get(hidden.name, _UNBOUND)
    return _instance(view, hidden.kind) if value is _UNBOUND and hidden.kind else value


def _overrides(view: TableView, name: str, owner: str, cls: type) -> list[str]:
    """Say where a subclass has policies or hidden parameters that the tool would not apply."""
    from .marker import APPROVAL_FLAGS, MARK
    from .type_hints import injected_names

    table, own_name = view.table, name.removeprefix(view.prefix)
    record = table.record(own_name)
    method = (record.get("source") or "").rpartition(".")[2]
    frozen = {
        table.needs(each).owner: table.record(each).get("options", {})
        for each in table.names()
        if (table.record(each).get("source") or "").endswith(f".{method}")
    }
    problems = []
    for each in cls.__mro__:
        if _class_key(each) in spellings(owner):
            break
        override = vars(each).get(method)
        if injected := injected_names(override) - {p.name for p in table.needs(own_name).hidden}:
            problems.append(
                f"{name} is frozen from {owner}, where {min(injected)} is not injected as it is in "
                f"{each.__qualname__}.{method}: freeze that under another name"
            )
        options = frozen.get(_class_key(each))
        if options is None:
            options = getattr(getattr(override, "__func__", override), MARK, None)
        if any(getattr(override, flag, False) for flag in APPROVAL_FLAGS):
            options = {**(options or {}), "requires_confirmation": True}
        if options is not None and (policy := _differing(record.get("options", {}), options)):
            problems.append(
                f"{name} is frozen from {owner}, but {each.__qualname__}.{method} has its own "
                f"{policy}: freeze that under another name, or give both the same policies"
            )
    return problems


def _differing(base: Mapping[str, object], own: Mapping[str, object]) -> str | None:
    """Name a policy that an override would lose, or that would repeat or skip its calls."""
    unsafe = policies_of(own) | (policies_of(base) & {"cacheable", "retries"})
    return min((each for each in unsafe if base.get(each) != own.get(each)), default=None)


def _class_key(cls: type) -> str:
    return f"{cls.__module__}:{cls.__qualname__}"


def _instance(view: TableView, kind: str) -> object:
    matches = [each for each in view.instances if is_instance(each, kind)]
    # With a class and its subclass both bound, each keeps its own methods.
    exact = [each for each in matches if type(each).__qualname__ == kind.partition(":")[2]]
    return (exact or matches or [_UNBOUND])[0]
