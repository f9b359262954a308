"""Reads and checks `[tool.toolfreeze]`."""

import os
import tomllib
from collections.abc import Callable, Mapping
from typing import Any, Literal, NamedTuple

from .model.facts import Fact
from .runtime import options, providers


class UsageError(Exception):
    """An error in the command line or the settings, as opposed to one in the tools."""


class MissingRootError(UsageError):
    """One of the `roots` is not a folder. `root` is its absolute path."""

    def __init__(self, message: str, root: str) -> None:
        super().__init__(message)
        self.root = root


class Settings(NamedTuple):
    """A project's settings. Paths are absolute, and `folder` holds the settings file, if any."""

    folder: str
    output: str
    roots: tuple[str, ...]
    sources: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()
    discover: str = "marked"
    decorators: tuple[str, ...] = ()
    inject: tuple[str, ...] = ()
    wrappers: Mapping[str, list[str]] = {}
    types: Mapping[str, str] = {}
    prefixes: Mapping[str, str] = {}
    options: Mapping[str, dict[str, Any]] = {}
    providers: tuple[str, ...] = ("openai", "anthropic", "mcp")
    strict: bool = False
    # None leaves it to each tool's framework.
    description: Literal["summary", "prose", "full"] | None = None
    standalone: bool = False
    ignore: tuple[str, ...] = ()
    on_stale: str = "error"
    dispatch: bool = True
    functions: tuple[str, ...] = ()
    live: str | None = None
    accepted_changes: Mapping[str, str] = {}
    max_tokens: int | None = None
    # The name of the settings file, and `[tool.toolfreeze]` as it is written there.
    file_name: str = "pyproject.toml"
    table: Mapping[str, Any] = {}
    # What `toolfreeze record` wrote down, by module. The build reads it from its own files.
    facts: Mapping[str, tuple[Fact, ...]] = {}


def nearest() -> str | None:
    """Find the pyproject.toml in the working folder, or in the nearest folder above it."""
    folder = os.getcwd()
    while not os.path.isfile(path := os.path.join(folder, "pyproject.toml")):
        if folder == (folder := os.path.dirname(folder)):
            return None
    return path


def load(config: str | None = None) -> Settings:
    """Read the settings from `config`, or from the nearest pyproject.toml. Raises UsageError."""
    path = config or nearest()
    return from_table(read_table(path) if path else {}, path or "pyproject.toml")


def from_table(table: Mapping[str, Any], path: str) -> Settings:
    """Make the settings that a file at `path` would give if it held `table`."""
    folder = os.path.realpath(os.path.dirname(path) or ".")
    values = {}
    for key, value in table.items():
        try:
            values[key.replace("-", "_")] = _reader(key)(value)
        except ValueError as problem:
            raise UsageError(f"{path}: [tool.toolfreeze] {key}: {problem}") from None
    values.pop("required_version", None)

    def absolute(relative: str) -> str:
        return os.path.normpath(os.path.join(folder, relative))

    roots = values.pop("roots", ("src", ".") if os.path.isdir(absolute("src")) else (".",))
    for root in roots:
        if not os.path.isdir(absolute(root)):
            message = f"{path}: [tool.toolfreeze] roots: {root} is not a folder"
            raise MissingRootError(message, absolute(root))
    output = absolute(values.pop("output", "generated"))
    values |= {key: tuple(map(absolute, values.pop(key, ()))) for key in ("sources", "exclude")}
    values |= {"file_name": os.path.basename(path), "table": table}
    return Settings(folder, output, tuple(map(absolute, roots)), **values)


def read_table(path: str) -> dict[str, Any]:
    """Read `[tool.toolfreeze]` as it is written."""
    try:
        with open(path, encoding="utf-8-sig") as stream:
            document = tomllib.loads(stream.read())
    except OSError as problem:
        raise UsageError(f"{path} cannot be read: {problem.strerror}") from None
    except UnicodeError as problem:
        raise UsageError(f"{path} has the wrong encoding: save it as UTF-8 ({problem})") from None
    except (ValueError, RecursionError) as problem:
        raise UsageError(f"{path} is not valid TOML: {problem}") from None
    tools = document.get("tool", {})
    table = tools.get("toolfreeze", {}) if isinstance(tools, dict) else None
    if not isinstance(table, dict):
        raise UsageError(f"{path}: [tool.toolfreeze] must be a table")
    return table


def _reader(key: str) -> Callable[[Any], Any]:
    if key in _READERS:
        return _READERS[key]
    from difflib import get_close_matches

    close = get_close_matches(key, _READERS, 1)
    hint = f"did you mean {close[0]!r}?" if close else f"choose from {', '.join(_READERS)}"
    raise ValueError(f"there is no such setting: {hint}")


def _expecting(what: str, is_valid: Callable[[Any], object]) -> Callable[[Any], Any]:
    def read(value: Any) -> Any:
        if not is_valid(value):
            raise ValueError(f"expected {what}, not {value!r}")
        return value

    return read


def _one_of(*choices: str) -> Callable[[Any], str]:
    return _expecting(f"one of {', '.join(choices)}", choices.__contains__)


_string = _expecting("a non-empty string", lambda it: type(it) is str and it and "\0" not in it)
_flag = _expecting("true or false", lambda it: isinstance(it, bool))
_list = _expecting("a list", lambda it: isinstance(it, list))
_table = _expecting("a table", lambda it: isinstance(it, dict))


def _list_of(read: Callable[[Any], str]) -> Callable[[Any], tuple[str, ...]]:
    return lambda value: tuple(dict.fromkeys(map(read, _list(value))))


def _table_of(read: Callable[[Any], Any]) -> Callable[[Any], dict[str, Any]]:
    def read_all(value: Any, prefix: str = "") -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, item in _table(value).items():
            # TOML reads a dotted name without quotes as tables within tables.
            is_nested = isinstance(item, dict)
            found |= read_all(item, f"{prefix}{key}.") if is_nested else {prefix + key: read(item)}
        return found

    return read_all


def _options(value: Any) -> dict[str, dict[str, Any]]:
    return {
        key: {name: options.checked(name, item) for name, item in _table(each).items()}
        for key, each in _table(value).items()
    }


def _annotation(value: Any) -> str:
    import ast

    try:
        ast.parse(_string(value).strip(), mode="eval")
    except (SyntaxError, RecursionError, MemoryError):
        raise ValueError(f"{value!r} is not an annotation") from None
    return str(value)


def _is_object_path(value: Any, wildcards: str = "") -> bool:
    module, _, qualname = _string(value).partition(":")
    # Each wildcard stands where letters could.
    plain = qualname.translate(dict.fromkeys(map(ord, wildcards), "_"))
    return all(map(str.isidentifier, f"{module}.{plain}".split(".")))


_function_pattern = _expecting(
    'module:qualname with any wildcards after the colon, such as "shop.api:Tickets.*"',
    lambda it: _is_object_path(it, "*?[]!-"),
)


def _required_version(value: Any) -> str:
    from packaging.specifiers import SpecifierSet

    from .model.version import VERSION

    if VERSION not in SpecifierSet(f"=={value}" if _string(value)[0].isdigit() else value):
        raise ValueError(f"{value} is required, but this is toolfreeze {VERSION}")
    return str(value)


_strings = _list_of(_string)
_READERS: dict[str, Callable[[Any], Any]] = {
    "sources": _strings,
    "exclude": _strings,
    "output": _string,
    "roots": _strings,
    "discover": _one_of("marked", "public"),
    "decorators": _strings,
    "inject": _strings,
    "wrappers": _table_of(_strings),
    "types": _table_of(_annotation),
    "prefixes": _table_of(_string),
    "options": _options,
    "providers": _list_of(_one_of(*providers.NAMES)),
    "strict": _flag,
    "description": _one_of("prose", "summary", "full"),
    "standalone": _flag,
    "dispatch": _flag,
    "on-stale": _one_of("error", "warn"),
    "functions": _list_of(_function_pattern),
    "live": _expecting('module:attr, such as "shop.server:mcp"', _is_object_path),
    "accepted-changes": _table_of(_string),
    "max-tokens": _expecting("a positive whole number", lambda it: type(it) is int and it > 0),
    # The build checks the codes, since the rules are defined in a later stage.
    "ignore": _strings,
    "required-version": _required_version,
}
