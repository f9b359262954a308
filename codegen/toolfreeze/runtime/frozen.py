"""Open a generated package: its JSON on demand, and each dispatch module at its first call."""

from __future__ import annotations

import json
import os
import sys

from .errors import FunctionSchemaError, ToolExecutionError
from .table import Hidden, Needs, Table, Tool
from .toolset import Toolset

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection
    from typing import Any

    from .table import Record

FORMAT = 1


def load(package: str) -> Toolset:
    """The Toolset of the generated package that is being imported."""
    return Toolset(FrozenTable(package))


def name_type(package: str) -> object:
    """The package's `ToolName`: a Literal of its tools' names."""
    from typing import Literal

    literal: Any = Literal
    return literal[tuple(FrozenTable(package).names())]


def check_format(found: object, where: str) -> None:
    """Raise FunctionSchemaError for output in a format that this version cannot read."""
    if found != FORMAT:
        raise FunctionSchemaError(
            f"{where} is in format {found!r}, and this toolfreeze reads format {FORMAT}: "
            "upgrade toolfreeze, or regenerate it with `toolfreeze generate`"
        )


class FrozenTable(Table):
    """The tools of one generated package.

    Threads that race to fill a cache compute the same value, so there is no lock to hold while a
    user's module is imported.
    """

    _fixed = True
    _portable = True

    def __init__(self, package: str) -> None:
        self._package = package
        self._files: dict[str, Any] = {}
        self._lists: dict[str, bytes] = {}
        self._records: dict[str, Record] | None = None
        self._tools: dict[str, Tool] = {}
        # The format comes first in the file, so that start-up need not parse the rest.
        head = b"".join(self._read("tools.json")[:64].split())
        if not head.startswith(b'{"format":%d,' % FORMAT):
            check_format(self._json("tools.json").get("format"), f"the package {package!r}")

    def __reduce__(self) -> tuple[object, ...]:
        return _table_of, (self._package,)

    def names(self) -> Collection[str]:
        index: dict[str, str] = self._json("dispatch/__init__.json")
        return index.keys()

    def record(self, name: str) -> Record:
        if self._records is None:
            self._records = {each["name"]: each for each in self._json("tools.json")["tools"]}
        return self._records[name]

    def frozen_schemas(self, provider: str) -> list[dict[str, Any]]:
        path = f"schemas/{provider}.json"
        if provider not in self._lists:
            self._lists[provider] = self._read(path, f"add {provider!r} to `providers` and ")
        definitions: list[dict[str, Any]] = self._parse(path, self._lists[provider])
        return definitions

    def needs(self, name: str) -> Needs:
        entry = self._json(f"dispatch/{self._json('dispatch/__init__.json')[name]}.json")[name]
        hidden = [Hidden(**each) for each in entry.get("hidden", ())]
        nested, is_async = entry.get("nested", False), entry.get("async", False)
        return Needs(hidden, entry.get("owner"), nested, is_async)

    def tool(self, name: str, function: Callable[..., Any] | None = None) -> Tool:
        if name in self._tools:
            return self._tools[name]
        module = self._json("dispatch/__init__.json")[name]
        entry = self._json(f"dispatch/{module}.json")[name]
        try:
            tool = self._load(name, f"{self._package}.dispatch.{module}", entry, function)
        except (Exception, SystemExit) as problem:
            raise ToolExecutionError(
                f"{name} could not be loaded: {type(problem).__name__}: {problem}"
            ) from problem
        if not (tool.nested and "live" in entry):
            self._tools[name] = tool
        return tool

    def _load(
        self, name: str, module: str, entry: dict[str, Any], function: Callable[..., Any] | None
    ) -> Tool:
        from importlib import import_module

        from .validation.arguments import Validator

        dispatch = vars(import_module(module))

        def input_schema() -> dict[str, Any]:
            schema: dict[str, Any] = self.record(name)["input_schema"]
            return schema

        if "validator" in entry:
            validate = Validator(name, entry["validator"], input_schema, "nulls_first" in entry)
        else:
            from .validation.adapter import frozen_validator

            validate = frozen_validator(name, entry, dispatch, function, input_schema)
        return Tool(
            name,
            validate.validate,
            dispatch[entry["call"]],
            is_async=entry.get("async", False),
            twin=dispatch[entry["twin"]] if "twin" in entry else None,
            options=entry.get("options"),
            hidden=[Hidden(**each) for each in entry.get("hidden", ())],
            owner=entry.get("owner"),
            nested=entry.get("nested", False),
        )

    def _read(self, path: str, remedy: str = "") -> bytes:
        # The package's own loader reads from a zip as it does from a folder.
        spec: Any = sys.modules[self._package].__spec__
        try:
            data: bytes = spec.loader.get_data(os.path.join(os.path.dirname(spec.origin), path))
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


_UNPICKLED: dict[str, FrozenTable] = {}


def _table_of(package: str) -> FrozenTable:
    """A table in a worker process, opened once however many calls name it."""
    if package not in _UNPICKLED:
        __import__(package)
        _UNPICKLED[package] = FrozenTable(package)
    return _UNPICKLED[package]
