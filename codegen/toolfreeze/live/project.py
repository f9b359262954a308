"""The user's project, imported into this process: its listing, and its functions by name."""

import asyncio
import gc
import inspect
import json
import os
import re
import sys
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from importlib import import_module
from pkgutil import resolve_name
from types import FunctionType, ModuleType
from typing import Any

from .. import frameworks
from ..frameworks.servers import kind_of
from ..model.spec import Absent
from ..runtime.errors import FunctionSchemaError, ToolTypeHintError
from ..runtime.support import function_of
from ..runtime.type_hints import signature_of
from ..runtime.wrappers import layers, source_of
from ..schema.describe import admits_none
from ..settings import Settings
from . import listings
from .equivalence import property_names
from .listings import ListedTool, LiveError, mcp_servers
from .listings.listed_tool import Listing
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
        self._listed: list[object] = []
        self._opened: set[str] = set()

    def note_opened(self, event: str, details: tuple[object, ...]) -> None:
        """The audit hook that tells which files the project's code has opened."""
        if event == "open" and isinstance(details[0], str | os.PathLike):
            self._opened.add(os.path.abspath(details[0]))

    def inputs(self) -> tuple[dict[str, str], set[str]]:
        """Return the environment, and the project's own files that were imported or opened."""
        paths = self._opened.union(each.get("__file__") or "" for each in _namespaces().values())
        folders = tuple(
            os.path.join(each, "") for each in (self.settings.folder, *self.settings.roots)
        )
        own = (each for each in paths if each.startswith(folders) and os.path.isfile(each))
        return dict(os.environ), {each for each in own if not _INSTALLED.search(each)}

    def listing(self, path: str) -> list[Listing]:
        """List the object at `module:attr`, with each server or agent apart. Raises LiveError."""
        try:
            target = resolve_name(path)
            if callable(target) and not listings.lister_for(target):
                target = target(**_arguments_for(target))
            found = asyncio.run(self._list(target, path))
        except LiveError as problem:
            raise LiveError(f"{path}: {problem}") from None
        except (Exception, SystemExit) as problem:
            raise LiveError(f"{path} cannot be listed: {explained(problem)}") from None
        return [each._replace(tools=list(map(self._as_data, each.tools))) for each in found]

    async def _list(self, target: Any, path: str) -> list[Listing]:
        target = await target if isinstance(target, Awaitable) else target
        self._listed.append(target)
        # The Claude Agent SDK's dict stands for one server.
        is_table = isinstance(target, dict) and target.get("type") != "sdk"
        members = list(target.values()) if is_table else target
        if not isinstance(members, list | tuple) or not any(map(_is_holder, members)):
            return [await _listing(target, path)]
        loose = [each for each in members if not _is_holder(each)]
        return [await _listing(e) for e in (*filter(_is_holder, members), *[loose] * bool(loose))]

    def _as_data(self, tool: ListedTool) -> ListedTool:
        """Replace what a framework calls by what is known of the `def` that it came from."""
        plain = {key: getattr(tool, key) for key in ("description", "schema", "options")}
        data = tool._replace(**json.loads(json.dumps(plain, default=str)), function=None)
        called = _layers(tool.function)
        if not (called and isinstance(function := called[-1], FunctionType)):
            return data
        source, decorated = source_of(function), [function]
        self._functions[source] = function
        with suppress(Exception):
            # A nested function has no name to be found by.
            decorated += _layers(function_of(resolve_name(source)))
        with suppress(FunctionSchemaError, ToolTypeHintError):
            hidden = signature_of(function).parameters.keys() - property_names(tool.schema)
            spec = replace(spec_of(function, hidden=hidden), returns=Absent.NONE)
            data = data._replace(function_schema=described(spec).record["input_schema"])
        users = [each for each in called if not _is_frameworks(each)] or [function]
        # What was put around it when it was registered may guard it.
        wrappers = (
            source_of(each) if isinstance(each, FunctionType) else "functools.partial"
            for each in users
            if each not in decorated
        )
        parameters = tuple(signature_of(users[0]).parameters)
        return data._replace(source=source, parameters=parameters, guards=(*wrappers, *tool.guards))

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


def _namespaces() -> dict[str, dict[str, Any]]:
    return {name: vars(e) for name, e in sys.modules.copy().items() if type(e) is ModuleType}


def _kind(target: object) -> str | None:
    kinds = (kind_of(each.__name__) for each in type(target).__mro__)
    return next(filter(None, kinds), None) if listings.lister_for(target) else None


def _is_holder(target: object) -> bool:
    """Tell whether an object is a server, an agent or a graph."""
    return bool(_kind(target)) or hasattr(target, "nodes")


async def _listing(target: object, *paths: str) -> Listing:
    tools, features = await listings.tools_of(target), await mcp_servers.features(target)
    held = ((module, each.copy().items()) for module, each in _namespaces().items())
    paths += tuple(f"{module}:{name}" for module, items in held for name, e in items if e is target)
    return Listing(tools, features, "server" if features else _kind(target), paths)


def _arguments_for(factory: Callable[..., object]) -> dict[str, object]:
    """Fill in a factory's required parameters: with None, or with their class's defaults."""
    arguments: dict[str, object] = {}
    for each in signature_of(factory).parameters.values():
        if each.default is each.empty and each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            try:
                hint = hint_of(factory, each.annotation)
                if getattr(hint, "__module__", None) == "builtins":
                    raise TypeError
                arguments[each.name] = None if admits_none(hint) else hint()
            except Exception:
                raise LiveError(
                    f"it needs a value for {each.name}: name a function that supplies one"
                ) from None
    return arguments


def _layers(called: Any) -> list[Any]:
    """List the functions and partials that a call passes through, outermost first."""
    found = layers(called, _forwarded_to)
    return [each for each in found if isinstance(each, FunctionType | partial)]


def _is_frameworks(layer: object) -> bool:
    if not isinstance(layer, FunctionType):
        return False
    module = source_of(layer).partition(":")[0]
    return module.startswith("pydantic.") or frameworks.owner(f"{module}.x") is not None


def _forwarded_to(function: object) -> FunctionType | None:
    """Find the function in the closure of a wrapper that does not use `functools.wraps`."""
    if not isinstance(function, FunctionType):
        return None
    code = function.__code__
    names_nothing = code.co_argcount + code.co_kwonlyargcount == 0
    if not (_is_frameworks(function) or (names_nothing and code.co_flags & inspect.CO_VARKEYWORDS)):
        return None
    for cell in function.__closure__ or ():
        with suppress(ValueError):
            if isinstance(cell.cell_contents, FunctionType) and cell.cell_contents is not function:
                return cell.cell_contents
    return None
