"""All that is said of one tool beyond its signature and docstring, in toolfreeze's own terms."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from ..evaluate.errors import NotStaticError
from ..evaluate.scopes import Placed
from ..frameworks.interface import Framework
from ..frameworks.roles import CarriedOption, Convention, ProviderOption, Role
from ..model.diagnostics import Problem
from ..model.facts import Fact
from ..model.record import ValueRecord
from ..model.spec import Style
from ..runtime.providers.mcp import HINTS
from ..settings import Settings
from .candidates import Candidate
from .recorded import FactLookup, outdated

# A policy is never recorded, since it would then depend on the machine that ran `record`.
RECORDED_OPTIONS = ("name", "description", "title", "tags", "category")


class KeywordUse(ValueRecord):
    """One keyword that a marker is given, or one MCP hint, and what came of reading its value.

    Attributes:
        marker: The marker's name in the source.
        is_off: Whether the value of a protection or a dropped option is known to switch it off.
        unknown: Why the value is known only at run time, if it is needed.
        invalid: Why the value is not allowed.
    """

    marker: str
    name: str
    role: Role
    is_off: bool = False
    unknown: NotStaticError | None = None
    invalid: str | None = None
    value: Placed | None = None

    @property
    def option(self) -> str | None:
        """The option that it is carried over as."""
        if isinstance(self.role, ProviderOption):
            return "provider_options"
        return self.role.name if isinstance(self.role, CarriedOption) else None


@dataclass
class ToolOptions:
    """All that the markers, the recorded facts and the settings say of one candidate.

    Attributes:
        fixed: Hidden parameters whose default the framework overrides, so that they must be bound.
        declared_name: Its name in its framework, before the settings change it.
        values: Its options, apart from the name.
        settings_keys: The keys of the `options` setting that apply to it.
        fallback_description: The `DEFAULT` of a description such as `custom or DEFAULT`.
        unread_spreads: The markers that are given a `**mapping` whose keys cannot be read.
        set_by_decorators: For `name` and `description`, a decorator that sets it at run time.
        is_redocumented: Whether one sets its description, be that recorded or not.
        is_single_input: Whether its framework offers one string, unless it is given a schema.
        has_artifact: Whether it returns a pair of content and an artifact.
        sender: The framework that describes it to the model, if that is known.
        style: How its docstring is read.
        output_schema: The output schema that a marker is given.
        is_structured: Whether a marker asks for an output schema, or for none.
        model: An argument model, which replaces the signature.
        real_model: The expression that names that model, if `model` is a recorded stand-in.
        types: A TypedDict or a dict of types, which replaces the signature.
        schema: A JSON Schema, which is advertised in place of the signature's.
    """

    candidate: Candidate
    recorded: FactLookup
    fixed: set[str]
    hidden: set[str] = field(default_factory=set)
    name: str = ""
    declared_name: str = ""
    values: dict[str, Any] = field(default_factory=dict)
    settings_keys: list[str] = field(default_factory=list)
    fallback_description: str | None = None
    keywords: list[KeywordUse] = field(default_factory=list)
    unread_spreads: list[str] = field(default_factory=list)
    set_by_decorators: dict[str, str] = field(default_factory=dict)
    is_redocumented: bool = False
    is_single_input: bool = False
    has_artifact: bool = False
    sender: Framework | None = None
    style: Style = "prose"
    output_schema: Placed | None = None
    is_structured: bool | None = None
    model: Placed | None = None
    real_model: Placed | None = None
    types: Placed | None = None
    schema: Mapping[str, Any] | None = None
    parameter_descriptions: Mapping[str, str] = field(default_factory=dict)
    convention: Convention = "keywords"

    @property
    def has_explicit_schema(self) -> bool:
        """Whether an argument model or a JSON Schema describes the arguments."""
        return self.schema is not None or self.model is not None

    @property
    def tags(self) -> tuple[str, ...] | None:
        """Its tags, or None if they are known only at run time."""
        is_unknown = any(use.option == "tags" and use.unknown for use in self.keywords)
        return None if is_unknown or self.unread_spreads else tuple(self.values.get("tags", ()))

    def configure(self, settings: Settings, name: str) -> None:
        """Give a tool its name, and let the `options` setting override what has been read."""
        self.values["name"] = name
        for key in (name, self.candidate.function.source):
            if key in settings.options:
                self.values.update(settings.options[key])
                self.settings_keys.append(key)
        self.name = self.values.pop("name")

    def apply_listing(self, settings: Settings, listing: Fact) -> None:
        """Apply what only the framework's listing shows."""
        recorded, values = self.recorded, listing.value.get("options", {})
        if not recorded.is_current(listing):
            recorded.problems.append(outdated(listing))
        for guard in listing.value.get("guards", ()) if settings.dispatch else ():
            recorded.problems.append(Problem("listed-guard", f"frozen calls would skip {guard}"))
        if "schema" in listing.value:
            # An edit may have taken any of these away.
            values = {"description": "", **values}
            self.values = {k: v for k, v in self.values.items() if k != "title" and k not in HINTS}
        # The listing has every hint, so those that could not be read are no longer missing.
        shown = ("hints", *["structured-output"] * ("output" in listing.value))
        self.keywords = [
            use
            for use in self.keywords
            if not (use.unknown and (use.role in shown or use.option in ("name", *values)))
            or use.option == "requires_confirmation"
        ]
        for option in ("name", *values):
            self.set_by_decorators.pop(option, None)
        self.hidden.update(listing.value.get("hidden", ()))
        self.values.update(values)
        self.configure(settings, listing.name)
