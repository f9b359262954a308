"""What tool source imports: the `@tool` marker, `Injected` and `Flatten`."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Annotated, Any, TypeAlias, TypedDict, TypeVar, Unpack, overload

from .options import OPTIONS
from .stale_watcher import watch_imports

_T = TypeVar("_T")
_Function = TypeVar("_Function", bound=Callable[..., Any])

# Where `@tool` leaves its keywords, for code that is handed the live function.
MARK = "__toolfreeze__"
# Where other frameworks' markers say that a call needs approval.
APPROVAL_FLAGS = (
    *("needs_approval", "requires_approval"),
    *("requires_confirmation", "require_confirmation", "_require_confirmation"),
)


class Injection:
    """The `Annotated` metadata that identifies `Injected[T]`."""


Injected: TypeAlias = Annotated[_T, Injection]
"""`Injected[T]` hides a parameter from the model. The app supplies it with `Toolset.bind`."""


class Flattening:
    """The `Annotated` metadata that identifies `Flatten[T]`."""


Flatten: TypeAlias = Annotated[_T, Flattening]
"""`Flatten[T]` makes the fields of `T` arguments of the tool. The function still gets one `T`."""


class Options(TypedDict, total=False):
    """The keywords of `@tool`, for type checkers. A test keeps them equal to `OPTIONS`."""

    name: str
    description: str
    tags: Iterable[str]
    category: str
    strict: bool
    timeout: float
    retries: int
    max_result_length: int
    cacheable: bool
    cache_ttl: float
    requires_confirmation: bool | Callable[..., object]
    thread_safe: bool
    title: str
    read_only: bool
    destructive: bool
    idempotent: bool
    open_world: bool
    mask_errors: bool
    app_only: bool
    examples: Sequence[Mapping[str, Any]]
    provider_options: Mapping[str, Mapping[str, Any]]


@overload
def tool(target: _Function, /, **options: Unpack[Options]) -> _Function: ...
@overload
def tool(
    target: str | None = None, /, **options: Unpack[Options]
) -> Callable[[_Function], _Function]: ...
def tool(target: Any = None, /, **options: Unpack[Options]) -> Any:
    """Mark a function as a tool, and return the same function. A leading string is its name.

    The keywords describe the tool, as `description` and `tags` do, or set a policy, such as
    `timeout` or `requires_confirmation`. The build reads them from source, and the generated
    Toolset enforces them. They do not apply when the function is called directly.
    """
    watch_imports()
    if unknown := options.keys() - OPTIONS.keys():
        raise TypeError(f"@tool has no option {min(unknown)!r}")
    if isinstance(target, str):
        options["name"] = target

    def mark(function: _Function) -> _Function:
        setattr(getattr(function, "__func__", function), MARK, options)
        return function

    return mark if target is None or isinstance(target, str) else mark(target)
