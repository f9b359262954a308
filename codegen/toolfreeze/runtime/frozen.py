"""Open a generated package: its JSON on demand, and each dispatch module at its first call."""

from __future__ import annotations

import builtins
import json
import os
import sys
from functools import cached_property, partial
from importlib import import_module

from .errors import FunctionSchemaError, ToolExecutionError
from .stale import SETTINGS_FILE
from .stale_watcher import share_script, watch_imports
from .table import Hidden, Needs, Table, Tool
from .toolset import Toolset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    from .table import Record

FORMAT = 3
# Format 3 has checksums of syntax trees. Those of format 2 were of tokens, and are not read.
_FORMATS = (1, 2, FORMAT)
# Without any of these keys, no tool in a dispatch module's JSON needs anything from the app.
_NEEDS = (b'"hidden"', b'"owner"', b'"nested"', b'"async"')

_tables: dict[str, FrozenTable] = {}


def load(package: str, *, on_stale: str = "error", dispatch: bool = True) -> Toolset:
    """Return the Toolset of the generated package that is being imported."""
    if dispatch:
        watch_imports()
    _tables[package] = FrozenTable(package, on_stale, dispatch)
    return Toolset(_tables[package])


def literal_type(*values: str) -> object:
    from typing import Literal

    literal: Any = Literal
    return literal[values]


def name_type(package: str) -> object:
    """Return the package's `ToolName`: a Literal of its tools' names."""
    return literal_type(*_table_of(package).names())


def check_format(found: object, where: str) -> None:
    """Raise FunctionSchemaError for output in a format that this version cannot read."""
    if found not in _FORMATS or type(found) is not int:
        raise FunctionSchemaError(
            f"{where} is in format {found!r}, and this toolfreeze reads formats 1 to {FORMAT}: "
            "upgrade toolfreeze, or regenerate it with `toolfreeze generate`"
        )


class FrozenTable(Table):
    """The tools of one generated package. Unless it `has_dispatch`, they cannot be called.

    Threads that race to fill a cache compute the same value, so there is no lock to hold while a
    user's module is imported.
    """

    _fixed = True
    _portable = True

    def __init__(self, package: str, on_stale: str, has_dispatch: bool) -> None:
        self._package = package
        spec: Any = sys.modules[package].__spec__
        self._loader, self._folder = spec.loader, os.path.dirname(spec.origin)
        self._on_stale = on_stale
        self._has_dispatch = has_dispatch
        # The tools that have been compared with their source, and may run.
        self._checked: set[str] = set()
        self._has_needs: dict[str, bool] = {}
        self._files: dict[str, Any] = {}
        self._lists: dict[str, bytes] = {}
        self._settings: dict[str, Any] | None = None
        self._tools: dict[str, Tool] = {}
        # A tool whose types come from its attached function, with the last such function.
        self._attached: dict[str, tuple[object, Tool]] = {}
        # The format comes first in the file, so that start-up need not parse the rest.
        head = b"".join(self._read("tools.json")[:64].split())
        if not head.startswith(tuple(b'{"format":%d,' % each for each in _FORMATS)):
            check_format(self._json("tools.json").get("format"), f"the package {package!r}")

    def __reduce__(self) -> tuple[object, ...]:
        return _table_of, (self._package,)

    def names(self) -> Collection[str]:
        return self._stems.keys() if self._has_dispatch else self._records.keys()

    @cached_property
    def _stems(self) -> dict[str, str]:
        return dict(self._json("dispatch/__init__.json"))

    def record(self, name: str) -> Record:
        return self._records[name]

    @cached_property
    def _records(self) -> dict[str, Record]:
        return {each["name"]: each for each in self._json("tools.json")["tools"]}

    def imported_packages(self) -> Collection[str]:
        """The project's other top-level modules and packages that its tools lead to."""
        try:
            return tuple(self._json(SETTINGS_FILE).get("packages", ()))
        except FunctionSchemaError:
            return ()  # Format 1 has no such file.

    def frozen_schemas(self, provider: str) -> list[dict[str, Any]]:
        path = f"schemas/{provider}.json"
        if provider not in self._lists:
            self._lists[provider] = self._read(path, f"add {provider!r} to `providers` and ")
        return list(self._parse(path, self._lists[provider]))

    def needs(self, name: str) -> Needs:
        if name in self._tools:
            return self._tools[name]
        path = f"dispatch/{self._stem(name)}.json"
        if path not in self._has_needs:
            # A server asks this of every tool at start-up, and searching is quicker than parsing.
            self._has_needs[path] = any(map(self._read(path).__contains__, _NEEDS))
        return Needs(**_needs(self._entry(name) if self._has_needs[path] else {}))

    def tool(self, name: str, function: Callable[..., Any] | None = None) -> Tool:
        if name in self._tools:
            return self._tools[name]
        if name in self._attached and self._attached[name][0] is function:
            return self._attached[name][1]
        entry = self._entry(name)
        try:
            share_script(entry.get("checksums") or [self._source(name).partition(":")[0]])
            dispatch = vars(import_module(self._module(name)))
            stale, unvouched = self._compare(name, function)
            tool = self._build(name, dispatch, function, unvouched)
        except (Exception, SystemExit) as problem:
            # Stale output is the likeliest cause, and the one with a remedy.
            self._refuse(self.stale(name))
            message = f"{name} could not be loaded: {type(problem).__name__}: {problem}"
            raise ToolExecutionError(message) from problem
        if name not in self._checked:
            self._refuse(stale)
            self._checked.add(name)
        if tool.nested and "live" in entry:
            self._attached[name] = function, tool
        else:
            self._tools[name] = tool
        return tool

    def _build(self, name: str, dispatch: dict[str, Any], attached: Any, unvouched: Any) -> Tool:
        """Make a Tool from its entry and its dispatch module, which hold all that a call needs."""
        from .validation.arguments import Validator

        entry = self._entry(name)
        core_schema = entry.get("validator")
        if core_schema is None:
            from .validation.adapter import core_schema_of

            core_schema = core_schema_of(entry, dispatch, attached, unvouched)
        validator = Validator(
            name,
            core_schema,
            lambda: self.record(name)["input_schema"],
            nulls_first="nulls_first" in entry or "validator" not in entry,
            is_model="model" in entry,
            flattened=entry.get("flattened"),
        )
        is_written = "checksums" in entry and not (unvouched or "live_result" in entry)
        returns = partial(_result_type, entry, dispatch.get(entry.get("returns", "")))
        return Tool(
            name,
            validator.validate,
            dispatch[entry["call"]],
            # Formats 1 and 2 call it `twin`.
            ainvoke=dispatch.get(entry.get("async_call") or entry.get("twin", "")),
            options=entry.get("options"),
            output=entry.get("source"),
            returns=returns if is_written else None,
            **_needs(entry),
        )

    def stale(self, name: str) -> str | None:
        """Say why a tool's output is older than its source, if it is. This imports no tool."""
        return self._compare(name, None)[0] if self._has_dispatch else None

    def _compare(self, name: str, function: object) -> tuple[str | None, object]:
        """Return why a tool is stale, and its function if checksums cannot vouch for it.

        Where they cannot, only a function that is imported or given can be compared.
        """
        from .stale.source import compare

        checksums, unvouched = self._entry(name).get("checksums", {}), None
        change, is_complete = compare(checksums, self._source(name).partition(":")[0])
        if checksums and not change:
            change = self._compare_settings(name)
        if not (change or is_complete):
            change, unvouched = self._compare_function(name, function)
        return change and f"{name} is stale: {change}. Run `toolfreeze generate`", unvouched

    def _compare_settings(self, name: str) -> str | None:
        from .stale import settings

        stored = self._json(SETTINGS_FILE)
        if self._settings is None:
            self._settings = settings.current(self._folder, stored["file"], stored["settings"])
        if self._settings == stored["settings"]:
            return None
        hidden = [each.name for each in self.needs(name).hidden]
        return settings.change(stored["settings"], self._settings, self.record(name), hidden)

    def _compare_function(self, name: str, function: object) -> tuple[str | None, object]:
        from .stale import functions

        entry, source = self._entry(name), self._source(name)
        marked = function or functions.imported(source)
        change = next(functions.option_differences(marked, entry), None)
        # A function holds the options of only the last tool that was made from it.
        if change and sum(self.record(each)["source"] == source for each in self.names()) > 1:
            change = None
        if not change and (dispatch := sys.modules.get(self._module(name))):
            found = functions.parameter_differences(marked, source, entry, vars(dispatch))
            change = next(found, None)
        return change, None if change else functions.defined(marked, source)

    def _refuse(self, stale: str | None) -> None:
        if stale and self._on_stale == "warn":
            import warnings

            warnings.warn(stale, RuntimeWarning, stacklevel=1)
        elif stale:
            raise ToolExecutionError(stale)

    def _stem(self, name: str) -> str:
        if self._has_dispatch:
            return self._stems[name]
        raise ToolExecutionError(
            f"{name} cannot be called through {self._package!r}, which holds only schemas because "
            "the settings say `dispatch = false`: call it through its own framework, or remove "
            "that setting and run `toolfreeze generate`"
        )

    def _entry(self, name: str) -> Any:
        return self._json(f"dispatch/{self._stem(name)}.json")[name]

    def _module(self, name: str) -> str:
        return f"{self._package}.dispatch.{self._stem(name)}"

    def _source(self, name: str) -> str:
        # Format 1 has it only in the record.
        return str(self._entry(name).get("source") or self.record(name)["source"])

    def _read(self, path: str, remedy: str = "") -> bytes:
        # The package's own loader reads from a zip as it does from a folder.
        try:
            data: bytes = self._loader.get_data(os.path.join(self._folder, path))
        except OSError as problem:
            raise FunctionSchemaError(
                f"the package {self._package!r} has no {path}: {remedy}run `toolfreeze generate`, "
                "and ship the package's JSON files with it"
            ) from problem
        return data

    def _json(self, path: str) -> Any:
        if path not in self._files:
            self._files[path] = self._parse(path, self._read(path))
        return self._files[path]

    def _parse(self, path: str, data: bytes) -> Any:
        try:
            return json.loads(data)
        except ValueError as problem:
            raise FunctionSchemaError(
                f"{path} of the package {self._package!r} is damaged ({problem}): "
                "run `toolfreeze generate`"
            ) from None


def _needs(entry: dict[str, Any]) -> dict[str, Any]:
    return {
        "hidden": [Hidden(**each) for each in entry.get("hidden", ())],
        "owner": entry.get("owner"),
        "nested": entry.get("nested", False),
        "is_async": entry.get("async", False),
    }


def _result_type(entry: dict[str, Any], written: Callable[[], Any] | None) -> Any:
    """Import a tool's result type. The entry names a function that gives it, or a builtin."""
    from typing import Any

    from .type_hints import import_for_type_checkers

    import_for_type_checkers(entry.get("result_imports", ()))
    hint = written() if written else getattr(builtins, entry.get("returns", ""), Any)
    return type(None) if hint is None else hint


def _table_of(package: str) -> FrozenTable:
    """Return a package's table. A worker process opens it once, however many calls name it."""
    if package not in _tables:
        __import__(package)
    return _tables[package]
