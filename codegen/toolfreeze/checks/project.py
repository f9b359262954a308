"""Rules about a source file or the project as a whole."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any, NamedTuple

from ..discover.candidates import ModuleProblem, Rank
from ..model.diagnostics import Diagnostic, Location
from ..model.features import SECTIONS
from ..model.outcomes import FrozenTool, ToolOutcome
from ..schema.limits import request_problems, tokens
from ..settings import Settings
from ..source.modules import File, Modules
from ..source.nodes import Import, ImportFrom
from .rule import DOCUMENTED, Rule, error, fatal, sample, warning

SETTINGS_FILE = Location("pyproject.toml")


class Project(NamedTuple):
    """Every function that was meant as a tool, and the tools that passed."""

    settings: Settings
    found: Sequence[ToolOutcome]
    passed: Sequence[FrozenTool]
    has_errors: bool
    # As tools.json holds them.
    servers: Sequence[Mapping[str, Any]]


# The parser detects these two, and raises SourceError.
SYNTAX_ERROR = fatal(
    "TF001 syntax-error",
    explanation="The file is not valid Python, or cannot be read or decoded.",
    remedy="Fix the file, or list it under `exclude`.",
    bad="@tool\ndef find(:\n",
    good=DOCUMENTED,
)

SOURCE_TOO_LARGE = fatal(
    "TF002 source-too-large",
    explanation="The file exceeds a limit of the parser: 2 MiB of text, brackets nested 100 deep, "
    "1,000 terms in one chain of operators, or 1,000 branches in one `if`.",
    remedy="Split the file or the expression, or list the file under `exclude`.",
)

NOT_IMPORTABLE = fatal(
    "TF003 not-importable",
    explanation="Generated code imports each tool's module by name. So the file's path below a "
    "root must be a valid module name, and importing that name must find this file.",
    remedy="Rename the file or its folders, or set `roots`.",
)

NOT_STANDALONE = warning(
    "TF006 not-standalone",
    explanation="The output is standalone, but a tool's module imports toolfreeze. Calling the "
    "tool fails wherever toolfreeze is not installed.",
    remedy="Use the `discover`, `options` and `inject` settings instead of `@tool` and `Injected`.",
    bad=sample(above="from toolfreeze import tool\n\n@tool"),
    good=sample(above=""),
    settings="standalone = true",
    good_settings='discover = "public"',
)

NO_TOOLS = error(
    "TF004 no-tools",
    explanation="By default only marked functions are tools, so that nothing reaches a model by "
    "accident.",
    remedy="Mark functions with `@tool`, list your decorator under `decorators`, or pass "
    "`--public`.",
    bad=sample(above=""),
    good=sample(),
)

UNUSED_OPTIONS = error(
    "TF005 unused-options",
    explanation="An entry of the `options` setting matches no tool, so its policies apply to "
    "nothing. If it asks for confirmation or masks errors, `--keep-going` leaves out every tool "
    "that has no entry, since any of them may be the one that was meant.",
    remedy="Key the entry by the tool's name, or by its `module:qualname`.",
    bad=sample(above="@tool(name='search')"),
    good=sample(),
    settings="options = { find = { timeout = 5 } }",
)

UNUSED_INJECTION = error(
    "TF009 unused-injection",
    explanation="An entry of the `inject` setting fits no parameter. If the parameter or its class "
    "was renamed, the model could now set it. Nothing shows which tool had it, so `--keep-going` "
    "leaves out every tool that takes arguments.",
    remedy="Write the parameter's name, or the dotted name of its class. Or remove the entry.",
    bad=sample("user_id: str"),
    good=sample("user: str"),
    settings='inject = ["user"]',
)

DUPLICATE_NAME = fatal(
    "TF301 duplicate-name",
    explanation="Two tools have the same name, and a model calls a tool by its name alone. "
    "With `dispatch = false`, each server, agent and factory function has names of its own. "
    "With `--keep-going` both are left out. If they are methods of different classes, the first is "
    "kept, since it runs only on an instance of its own class.",
    remedy="Rename one with `name=`, or give its module a prefix under `prefixes`.",
    bad=sample() + "\n" + sample(above="@tool(name='find')").replace("def find", "def search"),
    good=sample(),
)

REQUEST_LIMIT = warning(
    "TF504 request-limit",
    explanation="Together, the tools exceed what the provider accepts in one request.",
    remedy="Send a subset with `tools.select(...)`, or let the model search for them. Then "
    "list TF504 under `ignore`.",
)

TOO_MANY_TOKENS = fatal(
    "TF508 too-many-tokens",
    explanation="The tools of one server or agent are estimated to cost more than `max-tokens`. "
    "The tools that belong to none count as one set.",
    remedy="Shorten the descriptions, offer fewer tools, or raise `max-tokens`. "
    "`toolfreeze list` shows what each tool costs.",
    bad=sample(doc="Find a book, by any of the many means that this library has on offer."),
    good=sample(),
    settings="max-tokens = 40",
)


def check_module(settings: Settings, modules: Modules, file: File) -> Iterator[ModuleProblem]:
    """Check a source file that holds at least one tool."""
    if not file.module:
        message = "its path is not a module name below any of the `roots`"
        yield ModuleProblem(NOT_IMPORTABLE.name, message)
    elif modules.find(file.module) != file:
        yield ModuleProblem(NOT_IMPORTABLE.name, f"importing {file.module} finds another file")
    # An import under an `if` or a `try`, or in a function, may be meant for development only.
    for statement in modules.syntax(file).body if settings.standalone else ():
        match statement:
            case Import(module) | ImportFrom(module, 0) if module.split(".")[0] == "toolfreeze":
                message = "the output is standalone, but this module imports toolfreeze"
                yield ModuleProblem(NOT_STANDALONE.name, message, statement)
                return


def check(project: Project) -> Iterator[Diagnostic]:
    for rule, message in _violations(project):
        if not rule.is_ignored(project.settings.ignore):
            yield rule.diagnostic(message, SETTINGS_FILE)


def _violations(project: Project) -> Iterator[tuple[Rule, str]]:
    settings = project.settings
    has_others = any(each.keys() & SECTIONS for each in project.servers)
    if not (project.passed or has_others or project.has_errors):
        advice = (
            "see to any warning about a tool that is left out"
            if settings.discover == "marked"
            else "even with --public, the sources define no public function"
        )
        yield NO_TOOLS, f"no tools were found: {advice}"
    for provider in settings.providers:
        usages = (tool.usage[provider] for tool in project.passed if provider in tool.usage)
        yield from ((REQUEST_LIMIT, each) for each in request_problems(provider, usages))
    if (limit := settings.max_tokens) is None:
        return
    records = [json.loads(tool.record) for tool in project.passed]
    groups = {
        f"the tools of {each['source']}": set(each.get("tools", {}).values())
        for each in project.servers
        if each["kind"] != "registry"
    }
    groups["the tools"] = {each["source"] for each in records}.difference(*groups.values())
    for label, sources in groups.items():
        if (cost := sum(tokens(each) for each in records if each["source"] in sources)) > limit:
            message = f"{label} cost about {cost:,} tokens, and `max-tokens` is {limit:,}"
            yield TOO_MANY_TOKENS, message


def find_unused_entries(
    settings: Settings, found: Sequence[ToolOutcome], has_errors: bool
) -> Iterator[tuple[Diagnostic, ToolOutcome | None]]:
    """Yield a diagnostic for each setting's entry that fits nothing, with each tool it refuses."""
    unused: list[tuple[Rule, str, list[ToolOutcome]]] = []
    used = {entry for tool in found for entry in tool.inject_entries}
    for entry in (each for each in settings.inject if found and each not in used):
        message = f"`inject` has the entry {entry!r}, which fits no parameter of a tool"
        unused.append((UNUSED_INJECTION, message, list(filter(_takes_arguments, found))))

    used = {key for tool in found for key in tool.option_keys}
    # An error can hide the keys of the tool that an entry was written for, or the whole tool.
    used.update(key for tool in found if not tool.frozen for key in (tool.name, tool.source))
    for key, options in settings.options.items():
        guards = options.get("requires_confirmation") or options.get("mask_errors")
        if key not in used and (guards or not has_errors):
            exposed = [tool for tool in found if guards and tool.frozen and not tool.option_keys]
            message = f"`options` has an entry for {key!r}, which is not a tool"
            unused.append((UNUSED_OPTIONS, message, exposed))
    for rule, message, exposed in unused:
        refused: Sequence[ToolOutcome | None] = exposed or (None,)
        for tool in () if rule.is_ignored(settings.ignore) else refused:
            yield rule.diagnostic(message, SETTINGS_FILE, tool.source if tool else None), tool


def _takes_arguments(tool: ToolOutcome) -> bool:
    return bool(tool.frozen and json.loads(tool.frozen.record)["input_schema"].get("properties"))


def find_duplicate_names(
    tools: Sequence[ToolOutcome], servers: Sequence[Sequence[tuple[str, ToolOutcome]]] | None
) -> Iterator[tuple[Diagnostic, ToolOutcome]]:
    """Yield a diagnostic for each tool that is refused because another has its name.

    `servers` is None if all the tools are called through one table. Otherwise names need only
    differ on each server, among the registrations of one function, and in each `_group`.
    """
    offers = [(at, name, tool) for at, each in enumerate(servers or ()) for name, tool in each]
    offered = {id(tool) for _, _, tool in offers}
    by_name: dict[tuple[object, str], dict[int, ToolOutcome]] = {}
    for owner, name, tool in chain(
        offers,
        ((tool.source, tool.name, tool) for tool in tools if servers),
        (("" if servers is None else _group(t), t.name, t) for t in tools if id(t) not in offered),
    ):
        by_name.setdefault((owner, name), {})[id(tool)] = tool
    for (_, name), members in by_name.items():
        group = list(members.values())
        keeps_first = len(group) == 1 or _are_methods_of_different_classes(group)
        for tool in group[1:] if keeps_first else group:
            other = next(other for other in group if other is not tool)
            place = f"{other.location.path}:{other.location.line}"
            message = f"the name {name!r} is also used by {other.source} ({place})"
            if (other.source, other.location) == (tool.source, tool.location):
                message = (
                    f"{name} is registered twice with different options: "
                    "set the ones that differ under `options`"
                )
            yield DUPLICATE_NAME.diagnostic(message, tool.location, tool.source), tool


def _group(tool: ToolOutcome) -> str:
    """Name what offers a tool that no server was seen to get, if that can be told.

    The app sends a hand-written definition itself. A nested tool belongs to what its factory makes.
    """
    return tool.source if tool.rank == Rank.WRITTEN else tool.source.rpartition("<locals>")[0]


def _are_methods_of_different_classes(tools: Sequence[ToolOutcome]) -> bool:
    """Each such method runs only on a bound instance of its class, so none can run for another."""
    owners = {tool.frozen.plan.owner if tool.frozen else None for tool in tools}
    return None not in owners and len(owners) == len({tool.source for tool in tools}) == len(tools)
