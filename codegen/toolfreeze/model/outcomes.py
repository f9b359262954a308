"""The results of freezing one source module. They are cached, and sent between processes."""

from collections.abc import Mapping
from typing import NamedTuple

from .call_plan import CallPlan
from .diagnostics import Diagnostic, Location
from .trace import Question

# Among a tool's guards, this says that its server always takes it away.
REMOVAL = "its removal from the server"


class FrozenTool(NamedTuple):
    """A tool that passed its checks. `record` and `definitions` are JSON text, ready to join."""

    record: str
    # Both by the providers that list it. `usage` is what it counts towards each request limit.
    definitions: Mapping[str, str]
    usage: Mapping[str, Mapping[str, int]]
    plan: CallPlan


class ToolOutcome(NamedTuple):
    """What became of a function that was meant as a tool. `frozen` is None unless it passed."""

    name: str
    source: str
    # How explicitly it was made a tool: a value of `discover.candidates.Rank`.
    rank: int
    location: Location
    # The keys of the `options` setting that apply to it.
    option_keys: tuple[str, ...] = ()
    diagnostics: tuple[Diagnostic, ...] = ()
    is_skipped: bool = False
    frozen: FrozenTool | None = None
    # What the project's findings know it by: its source, or that of its class.
    key: str = ""
    # The name and the tags by which its framework may pick it. None stands for unknown tags.
    declared_name: str = ""
    tags: tuple[str, ...] | None = None
    # What toolfreeze's own marker and `Injected` ask for, which a framework would not do.
    policies: tuple[str, ...] = ()
    # What its own definition shows to be guarding it in its framework.
    guards: tuple[str, ...] = ()
    # The app's own variables and functions that list it, if it is written by hand.
    registries: tuple[str, ...] = ()
    is_conditional: bool = False
    has_recorded_schema: bool = False
    pragmas: tuple[str, ...] = ()
    # The entries of the `inject` setting that fit its parameters.
    inject_entries: tuple[str, ...] = ()


class ModuleOutcome(NamedTuple):
    """The tools of one source module, and the diagnostics that belong to none of them."""

    tools: tuple[ToolOutcome, ...]
    diagnostics: tuple[Diagnostic, ...]
    # The answer to each question that was asked to make it.
    dependencies: dict[Question, object]
    # The digests of its dispatch module and JSON, as rendered for all of `plans`.
    digests: tuple[str, ...] = ()
    # The digest of the facts about the whole project that it was made with.
    facts_digest: str = ""
    # The JSON of each prompt, resource and server that it was given to read, by the feature's key.
    features: Mapping[str, str] = {}
    # The provider's own tools that it sends.
    hosted: tuple[str, ...] = ()

    @property
    def plans(self) -> list[CallPlan]:
        return [tool.frozen.plan for tool in self.tools if tool.frozen]
