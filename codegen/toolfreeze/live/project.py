"""The user's project, imported into this process: its listing, and its functions by name."""

import asyncio
import gc
import json
import os
import re
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from importlib import import_module
from pkgutil import resolve_name
from types import FunctionType, ModuleType
from typing import Any

from ..model.spec import Absent
from ..runtime.errors import FunctionSchemaError, ToolTypeHintError
from ..runtime.type_hints import signature_of
from ..runtime.wrappers import source_of
from ..schema.describe import admits_none
from ..settings import Settings
from . import listings, origins
from .equivalence import property_names
from .listings import ListedTool, LiveError, mcp_servers
from .specs import described, hint_of, spec_of

# Libraries, Python's own among them, and bytecode.
_INSTALLED = re.compile(r"site-packages|[/\\]lib[/\\]python3|\.(pyc|so|pyd)$")


class LiveProject:
    def __init__(self, settings: Settings) -> None:
        sys.path[:0] = settings.roots
        self.settings = settings
        self._functions: dict[str, FunctionType] = {}
        self._searched: set[str] = set()
        # Nested functions last only as long as the server that holds them.
        self._listed: object = None
        self._opened: set[str] = set()

    def note_opened(self, event: str, details: tuple[object, ...]) -> None:
        """The audit hook that tells which files the project's code has opened."""
        if event == "open" and isinstance(details[0], str | os.PathLike):
            self._opened.add(os.path.abspath(details[0]))

    def inputs(self) -> tuple[dict[str, str], set[str]]:
        """Return the environment, and the project's own files that were imported or opened."""
        modules = (vars(each) for each in list(sys.modules.values()) if type(each) is ModuleType)
        paths = self._opened.union(each.get("__file__") or "" for each in modules)
        folders = tuple(
            os.path.join(each, "") for each in (self.settings.folder, *self.settings.roots)
        )
        own = (each for each in paths if each.startswith(folders) and os.path.isfile(each))
        return dict(os.environ), {each for each in own if not _INSTALLED.search(each)}

    def listing(self, path: str) -> list[ListedTool]:
        """List the tools of the object at `module:attr`. Raises LiveError."""
        try:
            target = resolve_name(path)
            if callable(target) and not listings.is_listable(target):
                target = target(**_arguments_for(target))
            tools = asyncio.run(self._tools_of(target))
        except LiveError as problem:
            raise LiveError(f"{path}: {problem}") from None
        except (Exception, SystemExit) as problem:
            raise LiveError(f"{path} cannot be listed: {explained(problem)}") from None
        definitions = filter(None, (origins.definition_of(each.function) for each in tools))
        self._functions |= {source_of(each): each for each in definitions}
        return list(map(_as_data, tools))

    def features(self) -> dict[str, Any] | None:
        """List all but the tools of what was last listed, if that is an MCP server."""
        return asyncio.run(mcp_servers.features(self._listed))

    async def _tools_of(self, target: object) -> list[ListedTool]:
        self._listed = await target if isinstance(target, Awaitable) else target
        return await listings.tools_of(self._listed)

    def function(self, source: str) -> FunctionType:
        """Find the function that a `def` made, whatever its name now holds. Raises LookupError."""
        module = source.partition(":")[0]
        if module not in self._searched:
            namespace = vars(import_module(module))
            made = (each for each in gc.get_referrers(namespace) if type(each) is FunctionType)
            # Of several with one name, such as overloads, the last one counts.
            ordered = sorted(made, key=lambda each: each.__code__.co_firstlineno)
            self._functions = {source_of(each): each for each in ordered} | self._functions
            self._searched.add(module)
        if source not in self._functions:
            raise LookupError(
                "importing its module does not define it: set `live` to what makes the tool"
            )
        return self._functions[source]


def explained(problem: BaseException) -> str:
    """Describe an error of the user's code on one line."""
    return f"{type(problem).__name__}: {' '.join(str(problem).split())[:300]}"


def _arguments_for(factory: Callable[..., object]) -> dict[str, object]:
    """Fill in a factory's required parameters: with None, or with their class's defaults."""
    arguments: dict[str, object] = {}
    for each in signature_of(factory).parameters.values():
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            try:
                hint = hint_of(factory, each)
                if getattr(hint, "__module__", None) == "builtins":
                    raise TypeError
                arguments[each.name] = None if admits_none(hint) else hint()
            except Exception:
                raise LiveError(
                    f"it needs a value for {each.name}: name a function that supplies one"
                ) from None
    return arguments


def _as_data(tool: ListedTool) -> ListedTool:
    """Replace a tool's function by its origin, and by the schema that its own hints give."""
    own = None
    if function := origins.definition_of(tool.function):
        with suppress(FunctionSchemaError, ToolTypeHintError):
            hidden = signature_of(function).parameters.keys() - property_names(tool.schema)
            spec = replace(spec_of(function, hidden=hidden), returns=Absent.NONE)
            own = described(spec).record["input_schema"]
    plain = {key: getattr(tool, key) for key in ("description", "schema", "options")}
    plain, origin = json.loads(json.dumps(plain, default=str)), origins.origin_of(tool.function)
    return tool._replace(**plain, function=None, origin=origin, function_schema=own)
