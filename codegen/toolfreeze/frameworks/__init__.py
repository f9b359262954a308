"""What the build knows of each framework: plain data, one module for each.

Every module here that defines `FRAMEWORK` is found, so a new framework is one new file.
"""

import pkgutil
import re
from collections.abc import Iterable
from functools import cache
from importlib import import_module

from . import toolfreeze
from .interface import Api, Container, Factory, Framework, ToolClass, matches
from .roles import Option, Protection, Role

_MODULES = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
ALL: tuple[Framework, ...] = tuple(m.FRAMEWORK for m in _MODULES if hasattr(m, "FRAMEWORK"))
TOOLFREEZE = toolfreeze.FRAMEWORK

# These mean the same in every framework. `retries`, for one, does not.
_COMMON = ("name", "description", "title", "tags", "timeout", "requires_confirmation")
_SOUNDS_PROTECTIVE = re.compile(
    r"auth|approv|confirm|guard|permission|scope|role|enabled|visib|sandbox|^prepare"
)
# Many packages besides tool frameworks have these.
_ANY_PACKAGE_INJECTIONS = ("Depends",)
_NOT_TOOLS = ("*Signature*.from_function", *(name for each in ALL for name in each.not_tools))

_FACTORIES = [factory for each in ALL for factory in each.factories]
_CONTAINERS = [container for each in ALL for container in each.containers]
# A marker whose framework cannot be told may use any framework's keywords, or our own options.
_GENERIC_KEYWORDS: dict[str, Role] = {
    **{name: role for each in _FACTORIES for name, role in each.keywords.items()},
    **{name: role for each in TOOLFREEZE.factories for name, role in each.keywords.items()},
    "strict": "strict-opt-out",
}
# The last names of everything that takes tools, and of everything that changes them.
API_NAMES = frozenset(api.name.rpartition(".")[2] for api in (*_FACTORIES, *_CONTAINERS))
EFFECT_NAMES = frozenset(
    [
        *(name for each in ALL for name in each.wrappers),
        *(name for each in _CONTAINERS for name in each.methods),
    ]
)


def _generic_factories() -> list[Factory]:
    """Build the factories that stand for a distinctive name whose framework cannot be told.

    A project's own registry may have such a name too, so the order of arguments is the usual one
    unless all frameworks agree on another.
    """
    generic = []
    for name in sorted({each.name for each in _FACTORIES if each.is_distinctive}):
        alike = [each for each in _FACTORIES if each.name == name]
        agreed = alike[0].positional if len({each.positional for each in alike}) == 1 else ()
        generic.append(
            Factory(
                name=name,
                keywords=_GENERIC_KEYWORDS,
                is_decorator=any(each.is_decorator for each in alike),
                positional=agreed or ("name", "description", "input_schema"),
                leading_name=any(each.leading_name for each in alike),
            )
        )
    return generic


GENERIC_FACTORIES = _generic_factories()


@cache
def owner(dotted: str) -> Framework | None:
    """Return the framework that a dotted name belongs to. The longest package name wins."""
    parts = dotted.split(".")
    for length in range(len(parts), 0, -1):
        for framework in ALL:
            patterns = [each for each in framework.packages if each.count(".") == length - 1]
            if matches(".".join(parts[:length]), patterns):
                return framework
    return None


def find_api(dotted: str, framework: Framework | None) -> Factory | Container | None:
    """Return the factory or container that a dotted name ends in, if there is one."""
    own: list[Factory | Container] = (
        [*framework.factories, *framework.containers] if framework else []
    )
    return _ending(dotted, own) or _ending(dotted, GENERIC_FACTORIES)


def _ending(dotted: str, apis: Iterable[Factory | Container]) -> Factory | Container | None:
    fitting = (each for each in apis if f".{dotted}".endswith(f".{each.name}"))
    return max(fitting, key=lambda each: len(each.name), default=None)


def makes_no_tool(dotted: str) -> bool:
    """Tell whether a method is named like a factory, but makes a prompt or the like."""
    return matches(".".join(dotted.split(".")[-2:]), _NOT_TOOLS)


def find_tool_class(dotted: str) -> ToolClass | None:
    """Return the base class of tools that a dotted name stands for, if it does."""
    framework = owner(dotted)
    classes = framework.tool_classes if framework else ()
    return next((each for each in classes if dotted.endswith(f".{each.name}")), None)


def role_of(keyword: str, api: Api | None, framework: Framework | None) -> Role:
    """Return a keyword's role. One that its framework's module does not list is judged by name."""
    listed = api.keywords if api else _GENERIC_KEYWORDS
    if keyword in listed:
        return listed[keyword]
    if framework is TOOLFREEZE:
        return "invalid"
    if keyword in _COMMON:
        return Option(keyword)
    if _SOUNDS_PROTECTIVE.search(keyword) or isinstance(_GENERIC_KEYWORDS.get(keyword), Protection):
        return Protection(off_when_true="enabled" in keyword)
    return "dropped"


def is_context(dotted: str) -> bool:
    """Tell whether a class is one whose instances a framework passes to a tool itself."""
    framework = owner(dotted)
    return framework is not None and dotted.rpartition(".")[2] in framework.contexts


def is_injection(dotted: str) -> bool:
    """Tell whether a default, or an item of `Annotated`, asks a framework to supply a parameter."""
    framework, name = owner(dotted), dotted.rpartition(".")[2]
    return name in _ANY_PACKAGE_INJECTIONS or bool(
        framework and matches(name, framework.injections)
    )


def is_argument_base(dotted: str) -> bool:
    """Tell whether a class is a framework's base of argument models, which forbids extra fields."""
    framework = owner(dotted)
    return framework is not None and dotted.rpartition(".")[2] in framework.argument_bases
