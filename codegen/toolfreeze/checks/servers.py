"""Checks what a client makes of a tool once an MCP server offers it."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from ..model.diagnostics import Diagnostic
from ..source.errors import SourceError
from ..source.imports import imports_in
from ..source.modules import File, Modules
from ..source.nodes import Assign, Attribute, Call, Constant, Definition, Delete, Subscript
from ..source.walk import definitions, walk
from .clients import ARRAY_WITHOUT_ITEMS, LONG_NAME
from .project import Project
from .reporter import FileReporter

_MAX_NAMES = 59
# Users choose the name under which they add a server. It tends to be its own, or else a short one.
_SHORT_NAME = 9
_SETS_TYPE = re.compile(rb"""\[["']type["']\] *=[^=]""")


def check_servers(project: Project, modules: Modules) -> Iterator[Diagnostic]:
    servers = [each for each in project.servers if each["kind"] == "server" and "tools" in each]
    offers = [(set(each["tools"].values()), len("".join(each["tools"]))) for each in servers]
    for server, (sources, size) in zip(servers, offers, strict=True):
        # A client sees only the outermost server, which has more tools or prefixes their names.
        if not any(sources <= others and size < larger for others, larger in offers):
            yield from _long_names(project, server)
            yield from _lost_items(project, modules, server)


def _long_names(project: Project, server: Mapping[str, Any]) -> Iterator[Diagnostic]:
    own = server.get("name", "")
    label, size = (own, len(own)) if own.split() == [own] else ("a server's name", _SHORT_NAME)
    for name, source in server["tools"].items():
        if (total := size + len(name)) > _MAX_NAMES:
            made = [each for each in project.found if each.source == source]
            tool = next((each for each in made if name.endswith(each.declared_name)), made[0])
            if not LONG_NAME.is_ignored((*project.settings.ignore, *tool.pragmas)):
                message = f"{name} comes to {total} characters after {label}"
                yield LONG_NAME.diagnostic(message, tool.location, source)


def _lost_items(
    project: Project, modules: Modules, server: Mapping[str, Any]
) -> Iterator[Diagnostic]:
    for file, function in _collapsers(modules, server["source"].partition(":")[0]):
        records = (json.loads(each.record) for each in project.passed)
        lists = [
            f"{record['name']}.{name}"
            for record in records
            if record["source"] in server["tools"].values()
            for name, schema in record["input_schema"].get("properties", {}).items()
            if _is_optional_list(schema)
        ]
        message = (
            f"{function.name}() keeps only the `type` of an `anyOf`, so these are sent as arrays "
            f"with no `items`: {', '.join(lists)}"
        )
        reporter = FileReporter(project.settings, modules, file)
        if lists and (found := reporter.diagnostic(ARRAY_WITHOUT_ITEMS, message, function)):
            yield found


def _is_optional_list(schema: object) -> bool:
    match schema:
        case {"anyOf": [{"type": "array"}, {"type": "null"}]}:
            return True
    return False


def _collapsers(modules: Modules, module: str) -> Iterator[tuple[File, Definition]]:
    """Find the functions that a server's module uses to take the unions out of its listing."""
    home = modules.find(module)
    text = modules.data(home).decode(errors="replace") if home else ""
    if not (home and re.search(r"list_tools|inputSchema|\.parameters\b", text)):
        return
    for name in dict.fromkeys([module, *(each for each, _ in imports_in(home, text))]):
        file = modules.find(name)
        try:
            if file and b"anyOf" in modules.data(file) and _SETS_TYPE.search(modules.data(file)):
                for each in filter(_keeps_only_type, definitions(modules.syntax(file).body)):
                    # In its own module, one mention is the definition.
                    if len(re.findall(rf"\b{each.name}\b", text)) > 1 or "list_tools" in each.name:
                        yield file, each
        except SourceError:
            continue


def _keeps_only_type(function: Definition) -> bool:
    """Whether it takes `anyOf` out of a dict and puts `type` in, and has no way to copy `items`."""
    removes = sets = False
    for node in walk(*function.body):
        match node:
            case Call(Attribute(_, "pop"), [Constant("anyOf"), *_]):
                removes = True
            case Delete(Subscript(_, Constant("anyOf"))):
                removes = True
            case Assign([Subscript(_, Constant(key))]):
                sets |= key == "type"
            case Assign([Subscript()]) | Attribute(_, "update" | "setdefault") | Constant("items"):
                return False
    return removes and sets
