"""What an adapter or a server needs to know of each tool, read without importing any."""

from __future__ import annotations

from . import bindings, imports, providers
from .failures import is_ours
from .part import is_strict
from .progress import is_progress

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Mapping
    from typing import Any

    from .part import Part
    from .providers.base import Provider
    from .registry import Registry
    from .table import Arguments, Hidden


class ToolInfo:
    """One tool, as `Toolset.describe` gives it for a provider.

    Attributes:
        name: Its name in the Toolset.
        description: What the model is told of it.
        definition: Its whole definition in the provider's format. The caller may change it.
        parameters: The schema of its arguments, which is part of `definition`.
        strict: Whether that schema is in the provider's strict form.
    """

    __slots__ = ("_part", "definition", "description", "name", "parameters", "strict")

    def __init__(self, part: Part, provider: Provider, definition: dict[str, Any]) -> None:
        name, description, parameters = provider.parts(definition)
        self._part = part
        self.name: str = name
        self.description: str = description or ""
        self.definition = definition
        self.parameters: dict[str, Any] = parameters or {"type": "object", "properties": {}}
        self.strict = is_strict(definition)

    @property
    def options(self) -> Mapping[str, Any]:
        """The keywords that it was marked with. Do not change them."""
        return self._part.record(self.name).get("options") or {}

    @property
    def requires_confirmation(self) -> bool:
        """Whether a call runs only once it is approved."""
        return bool(self.options.get("requires_confirmation"))

    @property
    def is_async(self) -> bool:
        """Whether it is an async function."""
        return self._part.needs(self.name).is_async

    @property
    def reports_progress(self) -> bool:
        """Whether it takes a `Progress`."""
        return any(is_progress(each.kind) for each in self._part.needs(self.name).hidden)

    @property
    def hidden(self) -> list[Hidden]:
        """The parameters that the app binds: each with `name`, `required` and `accepts(value)`."""
        return [each for each in self._part.needs(self.name).hidden if not is_progress(each.kind)]

    @property
    def missing(self) -> str | None:
        """What must still be bound or attached before it can be called, or None if nothing."""
        return bindings.missing(self._part, self.name)

    def is_valid(self, arguments: Arguments) -> bool:
        """Whether a call would pass validation, and so is worth approving. Imports the tool."""
        part, own_name = self._part, self.name.removeprefix(self._part.prefix)
        try:
            validate = imports.load(part, own_name).validate
            if refinement := part.refinements.get(own_name):
                validate = refinement.enforce(self.name, validate)
            validate(arguments)
        except Exception:
            return False
        return True

    def function(self) -> Callable[..., object] | None:
        """Import the undecorated function, to read its annotations. None if that fails."""
        from inspect import unwrap
        from pkgutil import resolve_name

        from .support import function_of

        part, own_name = self._part, self.name.removeprefix(self._part.prefix)
        try:
            imports.load(part, own_name)
            marked = part.functions.get(own_name) or resolve_name(part.record(self.name)["source"])
            function: Callable[..., object] = unwrap(function_of(marked))
        except Exception:
            return None
        return function

    def __repr__(self) -> str:
        return f"<ToolInfo {self.name}>"


def describe(registry: Registry, provider: str) -> list[ToolInfo]:
    """Implement `Toolset.describe`."""
    wire = providers.provider(provider)
    registry.check_names()
    found = []
    for part in registry.parts:
        try:
            definitions = part.definitions(wire)
        except Exception as problem:
            if not is_ours(problem, "FunctionSchemaError"):
                raise
            # The package was generated for other providers. If it is damaged, this raises again.
            definitions = part.definitions(wire, frozen=False)
        found += [ToolInfo(part, wire, each) for each in definitions]
    return found
