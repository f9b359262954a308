"""What code outside the project is known to do with a list, dict or set."""

import builtins

from .flows import RESULT, Path

CONTAINERS = ("builtins.dict", "builtins.list", "builtins.set")
# Every way to change a list, dict or set through one of its own attributes.
MUTATORS = frozenset({
    "add", "append", "clear", "difference_update", "discard", "extend", "insert",
    "intersection_update", "pop", "popitem", "remove", "reverse", "setdefault", "sort",
    "symmetric_difference_update", "update", "__delitem__", "__iadd__", "__iand__", "__imul__",
    "__init__", "__ior__", "__isub__", "__ixor__", "__setitem__",
})  # fmt: skip

# Functions that take an object and the name of an attribute to change.
SETTERS = (
    "delattr", "object.__setattr__", "setattr", "type.__setattr__", "unittest.mock.patch.object",
)  # fmt: skip

# Functions that only read their arguments, by what the result shares with them.
COPY_ITEMS = frozenset({
    "builtins.filter", "builtins.frozenset", "builtins.iter", "builtins.list", "builtins.reversed",
    "builtins.set", "builtins.sorted", "builtins.tuple", "collections.deque", "itertools.chain",
    "itertools.cycle", "itertools.islice", "random.choices", "random.sample",
})  # fmt: skip
COPY_ALL = frozenset({
    "builtins.dict", "collections.OrderedDict", "copy.copy", "types.MappingProxyType",
})  # fmt: skip
PAIR_ITEMS = frozenset({"builtins.enumerate", "builtins.zip", "itertools.product"})
PICK_ITEM = frozenset({"builtins.max", "builtins.min", "builtins.next", "random.choice"})

_BUILTINS = frozenset({
    "all", "any", "ascii", "bool", "bytes", "callable", "float", "format", "hasattr", "hash", "id",
    "int", "isinstance", "issubclass", "len", "print", "repr", "str", "sum", "type",
    *(name for name in dir(builtins) if name.endswith(("Error", "Exception", "Warning"))),
})  # fmt: skip
# Libraries that read or keep what they are given, and never change it.
_PACKAGES = frozenset({
    "annotated_types", "argparse", "click", "csv", "dataclasses", "difflib", "enum", "fnmatch",
    "httpx", "json", "jsonschema", "logging", "loguru", "math", "pprint", "pydantic", "re",
    "requests", "statistics", "structlog", "subprocess", "textwrap", "toolfreeze", "typer",
    "typing", "typing_extensions", "urllib", "yaml",
})  # fmt: skip
_FUNCTIONS = frozenset(
    {"collections.Counter", "copy.deepcopy", "dict.fromkeys", "operator.itemgetter"}
)
_DECLARATIONS = ("BaseModel", "ConfigDict", "Enum", "Field", "StrEnum", "TypedDict", "create_model")
# Methods of strings, containers and loggers, for a receiver whose class is not known.
_METHODS = frozenset({
    "add", "append", "count", "critical", "debug", "difference", "difference_update", "endswith",
    "error", "exception", "extend", "format", "format_map", "get", "index", "info", "insert",
    "intersection", "intersection_update", "isdisjoint", "issubset", "issuperset", "join", "log",
    "model_validate", "setdefault", "startswith", "symmetric_difference", "union", "update",
    "warning",
})  # fmt: skip


def is_reading_method(name: str) -> bool:
    """Whether a method of this name only reads its arguments, unless the project defines it."""
    return name in _METHODS


def is_declaration(module: Path, name: str) -> bool:
    """Whether a name that a library's star import may give is one that declares a type."""
    return module[0] in ("enum", "pydantic", "typing") and name in _DECLARATIONS


def is_reading_function(function: Path) -> bool:
    """Whether a function outside the project only reads its arguments."""
    # Imported here because a build with nothing to do seldom gets this far.
    from ... import frameworks
    from ...frameworks.interface import matches

    name = ".".join(step for step in function if step != RESULT).removeprefix("builtins.")
    packages = [package.partition(".")[0] for each in frameworks.ALL for package in each.packages]
    return (
        name in _FUNCTIONS
        or (function[0] == "builtins" and name in _BUILTINS)
        or function[0] in _PACKAGES
        or matches(function[0], packages)
    )
