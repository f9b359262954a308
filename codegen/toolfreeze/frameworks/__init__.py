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
from .roles import CarriedOption, Protection, Role, is_guard

_MODULES = [import_module(f"{__name__}.{each.name}") for each in pkgutil.iter_modules(__path__)]
ALL: tuple[Framework, ...] = tuple(m.FRAMEWORK for m in _MODULES if hasattr(m, "FRAMEWORK"))
TOOLFREEZE = toolfreeze.FRAMEWORK

# Many packages besides tool frameworks have these.
_ANY_PACKAGE_INJECTIONS = ("Depends",)
_NOT_TOOLS = [f"*{each}*.from_function" for each in ("Prompt", "Resource", "Signature", "Template")]

# Where a project keeps its own copy of another package.
VENDORED = re.compile(r"\A(?:\w+\.)*?_?vendor(?:ed)?\.")
_PACKAGES = [(package, each) for each in ALL for package in each.packages]
_FACTORIES = [factory for each in ALL for factory in each.factories]
_CONTAINERS = [container for each in ALL for container in each.containers]


def _generic_keywords() -> dict[str, Role]:
    """Build the keywords of a marker whose framework cannot be told: any framework's, and ours.

    Where frameworks differ on a keyword, the role that loses least is kept.
    """
    pairs = [pair for each in _FACTORIES if each.is_distinctive for pair in each.keywords.items()]
    pairs.sort(key=lambda pair: (isinstance(pair[1], Protection), pair[1] != "harmless"))
    return {**dict(pairs), **toolfreeze.KEYWORDS}


_GENERIC_KEYWORDS = _generic_keywords()
# The last names of everything that takes tools, and of everything that changes them.
API_NAMES = frozenset(api.name.rpartition(".")[2] for api in (*_FACTORIES, *_CONTAINERS))
UNREAD_FACTORIES = frozenset(name for each in ALL for name in each.unread_factories)
# With one of these names, a module can guard tools that it does not import.
GLOBAL_GUARDS = frozenset(name for each in ALL for name in each.settings).union(
    name for each in ALL for name, effect in each.wrappers.items() if effect != "harmless"
)
_EFFECTS = [(name, each.effect) for api in _CONTAINERS for name, each in api.methods.items()]
EFFECT_NAMES = GLOBAL_GUARDS.union(
    UNREAD_FACTORIES,
    (name for each in ALL for name in each.wrappers),
    (each.name for each in _CONTAINERS if each.effect != "harmless"),
    (name for name, effect in _EFFECTS if effect not in ("harmless", "registers", "gets-tools")),
)
# The attributes of servers and agents that guard tools, apart from the words that any program has.
GUARD_ATTRIBUTES = frozenset(
    name
    for each in _CONTAINERS
    for name, role in each.keywords.items()
    if is_guard(role)
    and ("_" in name or name in ("auth", "guardrails", "middleware", "transforms"))
)
LISTING_DECORATORS = frozenset(
    name for name, effect in _EFFECTS if effect == "lists-tools" and name.endswith("tools")
)
MODULE_SPECS = frozenset(each.module_spec for each in ALL if each.module_spec)
VISIBILITY_KEYS = frozenset(each.visibility_key for each in ALL if each.visibility_key)


def _generic_factory(name: str) -> Factory:
    """Build the factory that stands for a distinctive name whose framework cannot be told.

    A project's own registry may have such a name too, so the order of arguments is the usual one
    unless all frameworks agree on another.
    """
    alike = [each for each in _FACTORIES if each.name == name]
    order, *others = {each.by_position for each in alike}
    return Factory(
        name,
        _GENERIC_KEYWORDS,
        order if order and not others else "name description input_schema",
        is_decorator=any(each.is_decorator for each in alike),
        leading_name=any(each.leading_name for each in alike),
    )


_DISTINCTIVE = sorted({each.name for each in _FACTORIES if each.is_distinctive})
GENERIC_FACTORIES = list(map(_generic_factory, _DISTINCTIVE))


@cache
def owner(dotted: str) -> Framework | None:
    """Return the framework that a dotted name belongs to. The longest package name wins."""
    dotted = VENDORED.sub("", dotted)
    dots = dotted.count(".")
    for package, framework in _PACKAGES:
        if package.count(".") == dots and matches(dotted, [package]):
            return framework
    return owner(dotted.rpartition(".")[0]) if dots else None


def find_api(dotted: str, framework: Framework | None) -> Factory | Container | None:
    """Return the factory or container that a dotted name ends in, if there is one."""
    own = framework and _ending(dotted, (*framework.factories, *framework.containers))
    return own or _ending(dotted, GENERIC_FACTORIES)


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
    """Return a keyword's role, which is "unknown" if its framework's module does not list it."""
    holds_several = isinstance(api, Container) or (isinstance(api, ToolClass) and api.listed_in)
    if holds_several and keyword == "name":
        # On the marker of one tool, this is the name that the tool is listed under.
        return CarriedOption("name")
    listed = api.keywords if api else _GENERIC_KEYWORDS
    return listed.get(keyword, "invalid" if framework is TOOLFREEZE else "unknown")


def is_own_source(dotted: str) -> bool:
    """Tell whether a definition in the project is a framework's, because the project holds it."""
    framework = owner(dotted)
    return is_vendored(dotted) or (
        framework is not None
        and not framework.has_common_name
        and dotted.rpartition(".")[2] in framework.names
    )


def is_vendored(dotted: str) -> bool:
    """Tell whether a name is in the project's own copy of a framework."""
    return bool(VENDORED.match(dotted) and owner(dotted))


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
