"""Resolve a Toolset's names to tools. This is all that execution sees of a Toolset."""

from __future__ import annotations

from .errors import ToolExecutionError
from .table_view import check_name

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, TypeVar

    from .bindings import BoundTool
    from .table_view import TableView

    _Error = TypeVar("_Error", bound=Exception)


class Registry:
    """The views of one Toolset, and the tools loaded from them so far.

    Threads that race to load a tool store equal values, so there is no lock.

    Attributes:
        foreign: The `errors` module of each other copy of the runtime that was joined in.
        fast: The loaded tools that `Toolset.call` may run directly.
    """

    def __init__(self, views: tuple[TableView, ...], foreign: tuple[str, ...] = ()) -> None:
        self.views = views
        self.foreign = foreign
        self.fast: dict[str, BoundTool] = {}
        self._loaded: dict[str, BoundTool] = {}

    def __reduce__(self) -> tuple[object, ...]:
        # Loaded tools hold closures and validators, which cannot be pickled.
        return Registry, (self.views, self.foreign)

    def __contains__(self, name: str) -> bool:
        return any(view.offers(name) for view in self.views)

    def owner(self, name: str) -> TableView:
        """Return the view that offers `name`. Raises if there is none, or more than one."""
        check_name(name)
        # A table that changes, such as a remote server's, must not take over a local tool's calls.
        for view in self.views:
            if view.fixed and view.offers(name):
                return view
        owners = [view for view in self.views if not view.fixed and view.offers(name)]
        if len(owners) == 1:
            return owners[0]
        if not owners:
            raise self.not_found(name)
        reason = f"two joined Toolsets now offer {name!r}: give one a prefix with `.prefixed(...)`"
        raise self.catchable(ToolExecutionError(reason))

    def not_found(self, name: str, *, suggest: bool = True) -> Exception:
        """Build the error for an unknown name. It suggests only tools that a model is offered."""
        from .failures import not_found
        from .options import is_listed

        offered = [
            view.prefix + each
            for view in (self.views if suggest else ())
            for each in view.names()
            if is_listed(view.table.record(each))
        ]
        return self.catchable(not_found(name, offered))

    def options(self, name: str) -> Mapping[str, Any]:
        """Return a local tool's options without loading it. An unknown name has none."""
        for view in self.views:
            if view.fixed and view.offers(name):
                return view.record(name).get("options") or {}
        return {}

    def load(self, name: str) -> BoundTool:
        """Return the tool `name` with its bindings. The first use imports the tool's module."""
        tool = self._loaded.get(name)
        if tool is None:
            from .bindings import BoundTool

            tool = BoundTool(self.owner(name), name)
            if tool.view.fixed:
                self._loaded[name] = tool
        return tool

    def load_fast(self, name: str) -> BoundTool | None:
        """Load the tool `name` if `Toolset.call` may run it directly: with no policy or hook."""
        # Hooks must see a failure to load too, and a changing table is asked only once.
        is_watched = (view.after or view.around or not view.fixed for view in self.views)
        if self.foreign or (name not in self._loaded and any(is_watched)):
            return None
        tool = self.load(name)
        # Only the text of a result is masked, and `call` has none.
        if tool.policies - {"mask_errors"} or tool.view.before + tool.view.around + tool.view.after:
            return None
        return self.fast.setdefault(name, tool)

    def check(self) -> None:
        """Load every tool, and raise one error that lists those that cannot be called."""
        from .bindings import missing

        self.check_names()
        names = [view.prefix + name for view in self.views for name in view.names()]
        problems = []
        lines: list[str | None] = []
        for name in names:
            try:
                self.load(name).check_enforced(name)
            except Exception as problem:
                problems.append(problem)
                # A tool that fails to load may lack its bindings too.
                lines += dict.fromkeys([str(problem), missing(self.owner(name), name)])
        if problems:
            listed = "".join(f"\n- {line}" for line in lines if line)
            summary = f"{len(problems)} of {len(names)} tools cannot be called"
            error = self.catchable(ToolExecutionError(f"{summary}:{listed}"))
            raise error from ExceptionGroup(summary, problems)

    def check_names(self) -> None:
        """Raise on a duplicate name, which a changing table may have gained since `+` checked."""
        for index, view in enumerate(self.views):
            for other in self.views[:index]:
                if not (view.fixed and other.fixed):
                    view.check_disjoint(other)

    def catchable(self, error: _Error) -> _Error:
        """Return `error` in a form that every joined runtime's error class catches."""
        from .failures import catchable

        return catchable(error, self.foreign) if self.foreign else error
