"""The allow-list: what outside the project the interpreter may name, and what it may call.

It lists names, never whole modules. `Path("x").unlink()` and `pydantic.ImportString` live beside
harmless things.
"""

import collections.abc
import importlib
import typing
from functools import cache
from pathlib import PurePosixPath
from typing import Any

import pydantic
import typing_extensions
from pydantic_core import core_schema

# For each module: the names that may be called, then those that may only be named.
_ALLOWED = {
    "builtins": (
        "abs all any bool dict enumerate float frozenset int len list max min range repr reversed "
        "round set sorted str sum tuple zip",
        "bytes complex frozendict object type staticmethod classmethod Ellipsis",
    ),
    "typing": (
        "Doc deprecated get_args",
        "AbstractSet Annotated Any AnyStr Callable ClassVar Collection Counter DefaultDict Deque "
        "Dict Final ForwardRef FrozenSet Generic Hashable Iterable List Literal LiteralString "
        "Mapping MutableMapping MutableSequence MutableSet NamedTuple NewType NotRequired "
        "Optional OrderedDict Pattern ReadOnly Required Self Sequence Set Text Tuple Type "
        "TypeAlias TypeAliasType TypedDict TypeVar Union Unpack cast final",
    ),
    "collections": ("", "Counter OrderedDict defaultdict deque namedtuple"),
    "collections.abc": (
        "",
        "Callable Collection Hashable Iterable Mapping MutableMapping MutableSequence MutableSet "
        "Sequence Set",
    ),
    "abc": ("", "ABC ABCMeta"),
    "dataclasses": ("", "InitVar KW_ONLY dataclass field"),
    "datetime": (
        "date datetime time timedelta timezone",
        "UTC timezone.utc date.min date.max datetime.min datetime.max time.min time.max",
    ),
    "decimal": ("Decimal", ""),
    "enum": ("auto", "Enum Flag IntEnum IntFlag StrEnum"),
    "fractions": ("", "Fraction"),
    "http": ("", "HTTPMethod HTTPStatus"),
    "inspect": ("cleandoc", ""),
    "ipaddress": (
        "IPv4Address IPv4Interface IPv4Network IPv6Address IPv6Interface IPv6Network",
        "",
    ),
    "json": ("dumps", ""),
    "logging": ("", "CRITICAL DEBUG ERROR INFO WARNING"),
    "math": ("", "e inf nan pi tau"),
    "os": ("", "PathLike"),
    "pathlib": ("Path PurePath PurePosixPath", ""),
    "re": ("compile escape", "A ASCII DOTALL I IGNORECASE M MULTILINE Pattern S VERBOSE X"),
    "string": ("", "ascii_letters ascii_lowercase ascii_uppercase digits hexdigits punctuation"),
    "sys": ("", "maxsize"),
    "textwrap": ("dedent indent", ""),
    "types": ("MappingProxyType", "NoneType"),
    "uuid": ("UUID", ""),
    "zoneinfo": ("", "ZoneInfo"),
    "annotated_types": (
        "Ge Gt Interval Le Len Lt MaxLen MinLen MultipleOf Timezone Unit doc",
        "IsAscii IsDigit IsDigits IsFinite IsNotFinite LowerCase Predicate UpperCase",
    ),
    "pydantic": (
        "AliasChoices AliasGenerator AliasPath AllowInfNan FailFast Strict StringConstraints Tag "
        "UrlConstraints WithJsonSchema conbytes condate condecimal confloat conint constr "
        "to_camel to_pascal to_snake Examples",
        "AfterValidator AmqpDsn AnyHttpUrl AnyUrl AnyWebsocketUrl AwareDatetime Base64Bytes "
        "Base64Str Base64UrlBytes Base64UrlStr BaseModel BeforeValidator ByteSize ClickHouseDsn "
        "CockroachDsn ConfigDict DirectoryPath Discriminator EmailStr Field FilePath FileUrl "
        "FiniteFloat FtpUrl FutureDate FutureDatetime HttpUrl IPvAnyAddress IPvAnyInterface "
        "IPvAnyNetwork Json JsonValue KafkaDsn MariaDBDsn MongoDsn MySQLDsn NaiveDatetime "
        "NameEmail NatsDsn NegativeFloat NegativeInt NewPath NonNegativeFloat NonNegativeInt "
        "NonPositiveFloat NonPositiveInt OnErrorOmit PastDate PastDatetime PlainSerializer "
        "PlainValidator PositiveFloat PositiveInt PostgresDsn PrivateAttr RedisDsn RootModel "
        "Secret SecretBytes SecretStr SerializeAsAny SkipJsonSchema SkipValidation SnowflakeDsn "
        "SocketPath StrictBool StrictBytes StrictFloat StrictInt StrictStr UUID1 UUID3 UUID4 "
        "UUID5 UUID6 UUID7 UUID8 WebsocketUrl WrapSerializer WrapValidator confrozenset conlist "
        "conset create_model with_config Extra.allow Extra.forbid Extra.ignore",
    ),
    "toolfreeze": ("", "Flatten"),
    "pydantic_core": ("", "MultiHostUrl Url"),
    "pydantic.dataclasses": ("", "dataclass"),
}
_PYDANTIC_PARTS = [
    "alias_generators",
    "aliases",
    "config",
    "fields",
    "functional_serializers",
    "functional_validators",
    "json_schema",
    "main",
    "networks",
    "root_model",
    "types",
]
_REEXPORTS = {
    "typing_extensions": "typing",
    **{f"pydantic.{p}": "pydantic" for p in _PYDANTIC_PARTS},
}

# These are never read from the project, even if it has a module of the same name.
MODULES = frozenset({*_ALLOWED, *_REEXPORTS} - {"http", "logging", "string"})
_CALLABLE = {
    f"{module}.{name}" for module, (names, _) in _ALLOWED.items() for name in names.split()
}
_NAMES = {
    f"{module}.{name}": (module, name)
    for module, groups in _ALLOWED.items()
    for name in " ".join(groups).split()
}


class ClosedModel(pydantic.BaseModel, extra="forbid"):
    """Stands in for a framework's base class of argument models, which forbids extra fields."""


def canonical(dotted: str) -> str:
    """Return one dotted name for an object that several modules export."""
    module, _, name = dotted.replace("warnings.deprecated", "typing.deprecated").rpartition(".")
    return f"{_REEXPORTS[module]}.{name}" if module in _REEXPORTS else dotted


def knows(dotted: str) -> bool:
    return canonical(dotted) in _NAMES


def exports(module: str, name: str) -> bool:
    """Whether `from module import *` gives an allowed name."""
    if module == "pydantic" and name not in pydantic.__all__:
        return False
    return knows(f"{module}.{name}")


@cache
def value(dotted: str) -> Any:
    """Return the object that an allowed name refers to, or its stand-in."""
    module, path = _NAMES[canonical(dotted)]
    if path in ("EmailStr", "NameEmail"):
        return _email("email" if path == "EmailStr" else "name-email")
    if path == "frozendict":
        # Only Python 3.15 has it. This has the same schema, and also needs its class to validate.
        return collections.OrderedDict
    if path == "maxsize":
        return 2**63 - 1
    if path.startswith("Extra."):
        return path.removeprefix("Extra.")
    found: Any = importlib.import_module(module)
    if module == "typing":
        # The backports behave alike on every Python, and pydantic takes their TypedDict.
        found = typing_extensions if hasattr(typing_extensions, path) else typing
    elif module == "pydantic" and path not in pydantic.__all__:
        part = "alias_generators" if path.startswith("to_") else "json_schema"
        found = importlib.import_module(f"pydantic.{part}")
    for name in path.split("."):
        found = getattr(found, name)
    return found


def function(dotted: str) -> collections.abc.Callable[..., Any] | None:
    """Return the function to call for a name, or None if it may not be called."""
    if canonical(dotted) not in _CALLABLE:
        return None
    # A PurePosixPath prints the same on every system, and has no method that touches a disk.
    return PurePosixPath if dotted.startswith("pathlib.") else typing.cast(Any, value(dotted))


def inert(value: Any = None) -> Any:
    """Stand in for a user's function that pydantic stores but does not need to call."""
    return value


def _email(form: str) -> type:
    """Make a stand-in email type. pydantic's need email-validator, which may not be installed."""

    class Email:
        @classmethod
        def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> Any:
            return core_schema.no_info_after_validator_function(inert, core_schema.str_schema())

        @classmethod
        def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> Any:
            return {**handler(schema), "type": "string", "format": form}

    return Email
