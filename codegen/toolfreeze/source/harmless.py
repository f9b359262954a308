"""What Python and common libraries are known to do with a list, dict or set."""

from .. import frameworks
from ..frameworks.interface import matches
from ..model.pythons import BUILTINS

# Each class has its own, so a change through another class does not reach them.
FIELD_TABLES = ("__annotations__", "__fields__", "model_config", "model_fields")
# Every way to change a list, dict or set through one of its own attributes.
MUTATORS = frozenset({
    "add", "append", "clear", "difference_update", "discard", "extend", "insert",
    "intersection_update", "pop", "popitem", "remove", "reverse", "setdefault", "sort",
    "symmetric_difference_update", "update", "__delitem__", "__iadd__", "__iand__", "__imul__",
    "__init__", "__ior__", "__isub__", "__ixor__", "__setitem__",
})  # fmt: skip
# The methods that give a container's items, and how many new containers are around each.
ACCESSORS = {
    "__getitem__": 0, "copy": 1, "get": 0, "items": 2, "pop": 0, "popitem": 1, "setdefault": 0,
    "values": 1,
}  # fmt: skip
# Functions that take an object and the name of an attribute to change.
SETTERS = (
    "delattr", "object.__setattr__", "setattr", "type.__setattr__", "unittest.mock.patch.object",
)  # fmt: skip
# Functions whose result is a new container of the same items.
DICT_COPIERS = ("collections.OrderedDict", "copy.copy", "dict", "types.MappingProxyType")
LIST_COPIERS = frozenset({
    "collections.deque", "enumerate", "frozenset", "iter", "itertools.chain", "list", "reversed",
    "set", "sorted", "tuple", "zip",
})  # fmt: skip
# Functions that leave a container as it is, but may hand its items on.
ITERATORS = LIST_COPIERS | {
    "filter", "itertools.cycle", "itertools.islice", "itertools.product", "map", "max", "min",
    "next", "random.choice", "random.choices", "random.sample", "sum",
}  # fmt: skip
# Methods of strings, sets, loggers and servers, for a receiver whose class is not known.
READING_METHODS = frozenset({
    "add_argument", "add_tool", "count", "critical", "debug", "difference", "difference_update",
    "error", "exception", "format", "format_map", "index", "info", "intersection",
    "intersection_update", "isdisjoint", "issubset", "issuperset", "join", "log", "model_validate",
    "symmetric_difference", "tool", "union", "warning",
})  # fmt: skip

_READERS = frozenset({
    "all", "any", "ascii", "bool", "bytes", "callable", "collections.Counter", "copy.deepcopy",
    "dict.fromkeys", "format", "hasattr", "id", "isinstance", "len", "operator.itemgetter", "print",
    "repr", "str", "type",
    *(name for name in BUILTINS if name.endswith(("Error", "Exception", "Warning"))),
    # What a star import of a library below is taken to give, since any name might come from it.
    "ConfigDict", "Enum", "Field", "StrEnum", "TypedDict", "create_model",
})  # fmt: skip
# Libraries that read or keep what they are given, and never change it.
_PACKAGES = [
    "annotated_types", "argparse", "click", "csv", "dataclasses", "difflib", "enum", "fnmatch",
    "httpx", "json", "jsonschema", "logging", "loguru", "math", "pprint", "pydantic", "re",
    "requests", "statistics", "structlog", "subprocess", "textwrap", "toolfreeze", "typer",
    "typing", "typing_extensions", "urllib", "yaml",
    *(package.partition(".")[0] for each in frameworks.ALL for package in each.packages),
]  # fmt: skip


def only_reads(function: str) -> bool:
    """Whether a builtin or a library's function, by dotted name, only reads its arguments."""
    return function in _READERS or matches(function.partition(".")[0], _PACKAGES)
