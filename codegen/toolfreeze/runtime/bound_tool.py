"""Combine a loaded tool with the app's bindings, so that a call needs only its arguments."""

from __future__ import annotations

from . import bindings, imports
from .errors import ToolExecutionError
from .options import policies_of
from .progress import Progress, is_progress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .table_view import TableView

# The policies that have code in `execution` to enforce them. A call with any other is refused.
ENFORCED = frozenset(
    {
        *("cacheable", "cache_ttl", "mask_errors", "max_result_length"),
        *("requires_confirmation", "retries", "timeout"),
    }
)
_SILENT = Progress()


class BoundTool:
    """A tool as one Toolset calls it: `invoke(validate(arguments))`.

    Attributes:
        own_name: The tool's name in its table, without the view's prefix.
        bindings: All that the app supplies, by parameter name. The instance is under "".
        ainvoke: An async form of a sync `invoke`, if the tool has one.
        output: As for `Tool`.
        policies: The policies that its options switch on.
        progress_parameters: The parameters that take a `Progress` from us.
    """

    def __init__(self, view: TableView, name: str) -> None:
        tool, self.validate = imports.load(view, name)
        self._tool, self.view, self.own_name = tool, view, name.removeprefix(view.prefix)
        self.is_async, self.options = tool.is_async, tool.options
        self.output = getattr(tool, "output", None)
        self.policies = policies_of(tool.options)
        self.bindings, problem = bindings.match(view, name, tool)
        if problem:
            raise ToolExecutionError(problem)
        self.progress_parameters = [
            each.name
            for each in tool.hidden
            if each.name not in self.bindings and is_progress(each.kind)
        ]
        self._set_invoke(_SILENT)

    def check_enforced(self, name: str) -> None:
        """Refuse a tool that has an option that this runtime would have to ignore."""
        if unknown := self.policies - ENFORCED:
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
        self.invoke = _partial(tool.invoke, target, hidden)
        # A standalone package of format 1 or 2 has its own Tool, which calls it `twin`.
        ainvoke = getattr(tool, "ainvoke", None) or getattr(tool, "twin", None)
        self.ainvoke = ainvoke and _partial(ainvoke, target, hidden)

    @property
    def allows_fast_path(self) -> bool:
        """Whether a call needs nothing but `validate` and `invoke`: no policy and no hook."""
        view = self.view
        # Only the text of a result is masked, and `call` has none.
        return not (self.policies - {"mask_errors"} or view.before or view.around or view.after)


def _partial(
    invoke: Callable[..., Any], target: tuple[object, ...], hidden: dict[str, object]
) -> Callable[[Any], Any]:
    if target or hidden:
        return lambda validated: invoke(validated, *target, **hidden)
    return invoke
