"""What an adapter or a server needs to know of each tool, read without importing any."""

from __future__ import annotations

from . import bindings, imports, providers
from .failures import is_ours
from .progress import is_progress
from .table_view import is_strict

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .providers.base import Provider
    from .registry import Registry
    from .table import Arguments, Hidden
    from .table_view import TableView


class ToolInfo:
    """One tool, as `Toolset.describe` gives it for a provider.

    Attributes:
        name: Its name in the Toolset.
        description: What the model is told of it.
        definition: Its whole definition in the provider's format. The caller may change it.
        parameters: The schema of its arguments, which is part of `definition`.
        strict: Whether that schema is in the provider's strict form.
    """

    __slots__ = ("_view", "definition", "description", "name", "parameters", "strict")

    def __init__(self, view: TableView, provider: Provider, definition: dict[str, Any]) -> None:
        name, description, parameters = provider.parts(definition)
        self._view = view
        self.name: str = name
        self.description: str = description or ""
        self.definition = definition
        self.parameters: dict[str, Any] = parameters or {"type": "object", "properties": {}}
        self.strict = is_strict(definition)

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords that it was marked with. Do not change them."""
        return self._view.record(self.name).get("options") or {}

    @property
    def requires_confirmation(self) -> bool:
        """Whether its calls, or some of them, run only once they are approved."""
        return bool(self.options.get("requires_confirmation"))

    @property
    def is_conditional(self) -> bool:
        """Whether a function of the arguments says which calls need approval."""
        return isinstance(self.options.get("requires_confirmation"), dict)

    @property
    def is_async(self) -> bool:
        """Whether it is an async function."""
        return self._view.needs(self.name).is_async

    @property
    def reports_progress(self) -> bool:
        """Whether it takes a `Progress`."""
        return any(is_progress(each.kind) for each in self._view.needs(self.name).hidden)

    @property
    def hidden(self) -> list[Hidden]:
        """The parameters that the app binds: each with `name`, `required` and `accepts(value)`."""
        return [each for each in self._view.needs(self.name).hidden if not is_progress(each.kind)]

    @property
    def missing(self) -> str | None:
        """What must still be bound or attached before it can be called, or None if nothing."""
        return bindings.missing(self._view, self.name)

    def is_valid(self, arguments: Arguments) -> bool:
        """Whether a call would pass validation, and so is worth approving. Imports the tool."""
        try:
            imports.load(self._view, self.name)[1](arguments)
        except Exception:
            return False
        return True

    def with_defaults(self, arguments: Mapping[str, Any]) -> dict[str, Any]:
        """Add the defaults that its schema gives to a call's arguments, to show an approver."""
        return with_defaults(self._view, self.name, dict(arguments))

    def function(self) -> Callable[..., object] | None:
        """Import the undecorated function, to read its annotations. None if that fails."""
        from inspect import unwrap

        try:
            function: Callable[..., object] = unwrap(imports.live_function(self._view, self.name))
        except Exception:
            return None
        return function

    def __repr__(self) -> str:
        return f"<ToolInfo {self.name}>"


def with_defaults(view: TableView, name: str, arguments: dict[str, Any]) -> dict[str, Any]:
    """Add a schema's defaults to what was sent. Validated values are not for a client to see."""
    from .validation.repair import repair

    schema, refinement = view.record(name)["input_schema"], view.refinement(name)
    # A null stands for the default only where None is not a value.
    given = repair(refinement.given(arguments) if refinement else arguments, schema, strings=False)
    defaults = {
        key: each["default"]
        for key, each in schema.get("properties", {}).items()
        if isinstance(each, dict) and "default" in each and key not in given
    }
    return {**arguments, **defaults}


def describe(registry: Registry, provider: str) -> list[ToolInfo]:
    """Implement `Toolset.describe`."""
    wire = providers.provider(provider)
    registry.check_names()
    found = []
    for view in registry.views:
        try:
            definitions = view.definitions(wire)
        except Exception as problem:
            if not is_ours(problem, "FunctionSchemaError"):
                raise
            # The package was generated for other providers. If it is damaged, this raises again.
            definitions = view.definitions(wire, frozen=False)
        found += [ToolInfo(view, wire, each) for each in definitions]
    return found
