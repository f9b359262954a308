"""Finds a module's tools at any depth: marked, registered, classes, hand-written or listed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial

from .. import frameworks
from ..evaluate.hints import clear_typing_caches
from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import Binding, ClassBinding, FunctionBinding, ProgramPoint, Scope
from ..settings import Settings
from ..source.modules import File, Modules
from ..source.nodes import Constant, Name
from ..source.walk import callee, dotted, last_name, used_names
from . import tool_classes
from .candidates import Candidate, Found, Handwritten, ModuleProblem, Rank, UnreadRegistration
from .decorators import Decorators
from .definitions import Definitions, with_facts
from .flow.records import Argument, FlowFacts, Registration, Site
from .handwritten import defined_by_model, definitions_in
from .links import Linker, takes_request
from .marker_reader import MarkerReader
from .markers import Keywords, Marker
from .options import ToolOptions
from .own_decorators import built_by_decorators
from .prefilter import may_send_tools, may_write_definitions
from .recorded import FactLookup, outdated, with_recorded
from .resolved import Resolver
from .sites import definition_at, expression_at, text_of, value_of

_NOT_CALLED = {"property", "cached_property", "setter", "getter", "deleter", "abstractmethod"}
_BASE_NAME = re.compile(r"\w*Tool(Base|Definition|Handler)?")
_TOOL_NAME = re.compile(r"(?!\w*(Base|Abstract))\w+Tool")
_BASE_SIGNS = ("description", "schema|parameters|metadata")


class ToolReader:
    """Reads the tools of one source module.

    With `is_recording`, it asks for every fact that source cannot tell, stored or not.
    """

    def __init__(
        self,
        settings: Settings,
        modules: Modules,
        file: File,
        facts: FlowFacts,
        *,
        is_recording: bool = False,
    ) -> None:
        clear_typing_caches()
        self.interpreter = Interpreter(modules, settings.types)
        # The definitions that `search` found, as source gives them.
        self.handwritten: list[Handwritten] = []
        # The provider's own tools that `search` found to be sent.
        self.hosted: tuple[str, ...] = ()
        self._settings, self._file, self._facts = settings, file, facts
        self._lookup = partial(FactLookup, settings, self.interpreter, is_recording=is_recording)
        self._names = names = self.interpreter.names
        traced = facts.registrations.get(file.module, ())
        if not settings.dispatch:
            # Only a frozen call needs a name for what the framework is given.
            traced = tuple(e._replace(wrapper=None) if e.is_wrapper_alike else e for e in traced)
        # Frozen calls would go on under the usual name where the app had chosen another.
        self._usual_names = {} if settings.dispatch else _usual_names(traced)
        self._registrations = list(_named_as_usual(traced, self._usual_names))
        self._definitions = Definitions(names, settings.decorators, self._registrations)
        self._decorators = Decorators(names, settings.wrappers)
        self.resolve = Resolver(settings, self.interpreter, self._decorators).resolve

    def search(self) -> list[Found]:
        """Find the candidates, and the problems that belong to none of them. Raises SourceError."""
        names, settings, module = self._names, self._settings, self._file.module
        scope = names.adopt(self._file)
        # What these register is not the decorated function as it stands.
        altered = {each.use for each in self._registrations if each.partial or each.owner}
        defined = self._defined(scope, settings.discover == "public")
        found = [each for each in defined if not altered & _decorator_sites(each)]
        decorators = {site for each in found for site in _decorator_sites(each)}
        text = names.modules.text(self._file).text
        if may_write_definitions(text):
            self.handwritten = definitions_in(self.interpreter, scope)
            found += _unread_subclasses(settings, self.interpreter, scope)
        marked = [each for each in found if isinstance(each, Candidate)]
        built = {e.function: e for e in built_by_decorators(self.interpreter, scope, marked)}
        found = [e for e in found if not (isinstance(e, Candidate) and e.function in built)]
        self.handwritten += built.values()
        if self.handwritten or may_send_tools(text):
            from .sent import Sent

            sent = Sent(settings, self.interpreter, scope, self.handwritten)
            self.handwritten = sent.definitions()
            self.hosted = tuple(sorted(set(sent.hosted())))
            found += sent.problems()
        found += self._unread_specs(scope)
        for name in self._usual_names.values():
            message = "this is frozen as one call makes it, and another's is known only at run time"
            node, _ = expression_at(names, name.site)
            found.append(ModuleProblem("instance-differs", message, node))
        for site in self._facts.instances.get(module, ()):
            found += tool_classes.configured_by(names, *expression_at(names, site))
            if isinstance(model := definition_at(names, site), ClassBinding):
                self.handwritten += defined_by_model(self.interpreter, model)
        # A call that is given a function with its definition is no marker too.
        read = decorators | {Site.of(module, e.node) for e in self.handwritten if e.function}
        for each in self._registrations:
            found += () if each.use in read else self._definitions.registered(each)
        for pattern in (each for each in settings.functions if each.startswith(f"{module}:")):
            message = f"`functions` has the entry {pattern!r}, which fits no function"
            fitting = list(self._fitting(scope, pattern))
            found += fitting or [ModuleProblem("unmatched-pattern", message)]
        linker = Linker(settings, self.interpreter, self._definitions)
        for tool in with_recorded(settings, self.interpreter, scope, self.handwritten):
            found += [tool] if isinstance(tool, ModuleProblem) else linker.found(tool)
        completed = (tool for each in found for tool in self._completed(each))
        return [*completed, *self._only_listed(scope)]

    def _defined(self, scope: Scope, public: bool) -> Iterator[Found]:
        """Yield the marked functions and the tool classes. With `public`, any public function."""
        for each in scope.definitions:
            is_public = public and not each.name.startswith("_")
            if isinstance(each, ClassBinding):
                yield from tool_classes.tools_of(self._definitions, each)
            elif isinstance(each, FunctionBinding) and (each.node.decorators or is_public):
                yield from self._function(each, is_public)
            # Reading a body means parsing it.
            if each.node.may_mention("def", "class"):
                yield from self._defined(each.inner, public=False)

    def _function(self, function: FunctionBinding, public: bool) -> Iterator[Candidate]:
        candidate = self._definitions.candidate(function, Rank.MARKED)
        if any(last_name(callee(each.expr)).endswith("overload") for each in candidate.decorators):
            return
        if candidate.markers:
            for each in _split_by_name(candidate):
                yield from self._definitions.unwrapped(each)
        elif public and function in self._definitions.final_bindings(function)[0]:
            yield replace(candidate, rank=Rank.PUBLIC, is_conditional=False)

    def _unread_specs(self, scope: Scope) -> Iterator[ModuleProblem]:
        """Report a variable such as Strands' `TOOL_SPEC` in which no definition was found."""
        read = {each.point.at for each in self.handwritten if each.point.scope is scope}
        specs = (each for name in frameworks.MODULE_SPECS for each in scope.bindings.get(name, ()))
        taker = next(filter(takes_request, scope.definitions), None)
        for spec in specs:
            if taker and spec.point.at not in read and (value := value_of(spec)):
                message = f"{taker.name} is not frozen: source cannot tell its {spec.name}"
                yield ModuleProblem("unreadable-tool-class", message, value)

    def _fitting(self, scope: Scope, pattern: str) -> Iterator[Candidate]:
        """Make a candidate of each function of a module that a `module:qualname` pattern fits."""
        *classes, last = pattern.partition(":")[2].split(".")
        owners: list[ClassBinding | None] = [None]
        for part in classes:
            members = (each for cls in owners for _, each in self._members(scope, cls, part))
            owners = [each for each in members if isinstance(each, ClassBinding)]
        for owner in owners:
            for name, function in self._members(scope, owner, last):
                if isinstance(function, FunctionBinding) and _NOT_CALLED.isdisjoint(
                    last_name(callee(each)) for each in function.node.decorators
                ):
                    candidate = self._definitions.candidate(function, Rank.LISTED)
                    # The marker only gives the name, unless a decorator does.
                    named: Keywords = {"name": (Constant(name), function.point)}
                    marker = Marker("functions", keywords={} if candidate.markers else named)
                    yield replace(candidate, registrar=marker, owner=owner, is_conditional=False)

    def _members(
        self, module: Scope, owner: ClassBinding | None, pattern: str
    ) -> Iterator[tuple[str, Binding]]:
        """Yield what a class, or else the module, holds under the names that fit a pattern.

        A wildcard leaves out private names, and the names that a module only imports.
        """
        scopes = [each.inner for each in self._names.project_classes(owner)] if owner else [module]
        defined = dict.fromkeys(each.name for scope in scopes for each in scope.definitions)
        public = (each for each in defined if each[0] != "_" and fnmatchcase(each, pattern))
        for name in [pattern] if pattern.isidentifier() else public:
            if owner:
                yield from ((name, each) for each in self._names.class_attribute(owner, name)[:1])
            elif own := [each for each in module.definitions if each.name == name]:
                yield name, own[-1]
            else:
                symbol = self._names.symbol(Name(name), ProgramPoint(module))
                if isinstance(symbol, Binding):
                    yield name, symbol

    def _completed(self, found: Found) -> Iterator[Found]:
        """Add what the project says of a candidate, once for each name that its listing has."""
        if not isinstance(found, Candidate):
            yield found
            return
        facts = self._facts.tools.get(found.key)
        candidate = with_facts(self._names, found, facts) if facts else found
        recorded = self._lookup(candidate)
        if listings := recorded.stored("tool"):
            # Format 1 has the name without its mounts' prefix.
            options = self.options(candidate)
            names = [options.name, options.declared_name]
            # Where no name was known, a fact has the function's.
            names += [candidate.function.name] if self._usual_names else []
            listings = [each for each in listings if each.value.get("declared") in names]
        # Another server or agent may go on offering it as source has it.
        shared = {each.value["declared"] for each in listings if each.value.get("shared")}
        if not listings or shared - {each.name for each in listings}:
            yield candidate
        obstacles = tuple(e for e in candidate.obstacles if not isinstance(e, UnreadRegistration))
        for each in listings:
            if each.value.get("offered", True) or not recorded.is_current(each):
                rank = max(candidate.rank, Rank.LISTED)
                yield replace(candidate, obstacles=obstacles, rank=rank, listing=each)

    def _only_listed(self, module: Scope) -> Iterator[Found]:
        """Yield a candidate for each tool of the module that source does not show to be one."""
        listings = [e for e in self._settings.facts.get(module.module, ()) if e.is_undeclared_tool]
        scopes = module.nested() if listings else ()
        defined = (each for scope in scopes for each in scope.definitions)
        functions = {each.qualname: each for each in defined if isinstance(each, FunctionBinding)}
        definitions = Definitions(self._names, self._settings.decorators)
        for each in listings:
            if function := functions.get(each.function):
                yield replace(definitions.candidate(function, Rank.MARKED), listing=each)
            else:
                yield ModuleProblem(*outdated(each)[:2])

    def options(self, candidate: Candidate) -> ToolOptions:
        """Read what the markers, the recorded facts and the settings say of a candidate."""
        self.interpreter.restart()
        options = ToolOptions(candidate, self._lookup(candidate), {*candidate.injected})
        settled = self._settings.options.get(candidate.function.source, {})
        MarkerReader(self.interpreter, options, settled).read()
        setters = options.set_by_decorators = {
            option: decorator
            for option, attribute in (("name", "__name__"), ("description", "__doc__"))
            if option not in options.values and option not in settled
            if (decorator := self._decorators.setter(candidate, attribute))
        }
        options.configure(self._settings, self._prefix(candidate) + options.declared_name)
        if candidate.listing:
            options.apply_listing(self._settings, candidate.listing)
        options.is_redocumented = "description" in setters
        if options.recorded.stored("docstring"):
            setters.pop("description", None)
        return options

    def _prefix(self, candidate: Candidate) -> str:
        """Return the prefix that the settings give a tool, or else the one that its mounts do."""
        for module in (self._file.module, candidate.function.module):
            while module:
                if module in self._settings.prefixes:
                    return self._settings.prefixes[module]
                module = module.rpartition(".")[0]
        facts = self._facts.tools.get(candidate.key)
        return facts.prefix if facts else ""


def _unread_subclasses(
    settings: Settings, interpreter: Interpreter, module: Scope
) -> Iterator[ModuleProblem]:
    """Report a project's own base of tools if no source or listing describes any subclass."""
    names = interpreter.names
    if any(e.kind in ("definition", "tool") for facts in settings.facts.values() for e in facts):
        return
    for base in (each for each in module.definitions if isinstance(each, ClassBinding)):
        if not _BASE_NAME.fullmatch(base.name) or tool_classes.base_of(names, base):
            continue
        is_derived = any(_BASE_NAME.fullmatch(e.name) for e in names.project_classes(base)[1:])
        text = text_of(names, base.node, base.point)
        if is_derived or not all(re.search(each, text) for each in _BASE_SIGNS):
            continue
        users = names.modules.matching(base.name, r"class \w+Tool\(")
        if any(each.owner for e in names.scopes(users) for each in definitions_in(interpreter, e)):
            continue
        message = f"source cannot tell how these subclasses of {base.name} describe themselves"
        # By name too, since an import through a package's `*` may not resolve.
        between = {each.name for each in module.definitions if base in names.bases(each)[1:]}
        for scope in names.scopes(users):
            if listed := ", ".join(
                each.name
                for each in scope.definitions
                if isinstance(each, ClassBinding) and _TOOL_NAME.fullmatch(each.name)
                if base in names.bases(each)[1:] or between & used_names(*each.node.bases)
            ):
                yield ModuleProblem("unreadable-definition", f"{message}: {listed}", base.node)


def _usual_names(registrations: Sequence[Registration]) -> dict[object, Argument]:
    """Find the names that source tells for one call, as with its defaults, and not for another."""
    given = [((each.use, each.function), each.call.keywords.get("name")) for each in registrations]
    unknown = {use for use, name in given if name and not isinstance(name.literal, Constant)}
    known: dict[object, dict[object, Argument]] = {}
    for use, name in given:
        if use in unknown and name and isinstance(name.literal, Constant):
            known.setdefault(use, {})[name.literal.value] = name
    return {use: name for use, names in known.items() for name in names.values() if len(names) == 1}


def _named_as_usual(
    registrations: Sequence[Registration], usual: Mapping[object, Argument]
) -> Iterator[Registration]:
    """Take only the name from the call that source tells, since its other keywords may vary too."""
    for each in registrations:
        name, use = each.call.keywords.get("name"), (each.use, each.function)
        if not (name and use in usual):
            yield each
        elif not isinstance(name.literal, Constant):
            keywords = {**each.call.keywords, "name": usual[use]}
            yield each._replace(call=each.call._replace(keywords=keywords))


def _decorator_sites(found: Found) -> set[Site]:
    decorators = found.decorators if isinstance(found, Candidate) else ()
    return {Site.of(each.point.scope.module, each.expr) for each in decorators}


def _split_by_name(candidate: Candidate) -> Iterator[Candidate]:
    """Yield a candidate for each name that stacked or forwarded markers give it."""
    stacked = [
        each
        for each in candidate.markers
        if each.framework and each.framework is not frameworks.TOOLFREEZE
        if each.framework.stacks_names or each in candidate.forwarded
    ]
    if len(set(map(_name_key, stacked))) < 2:
        yield candidate
        return
    for marker in stacked:
        others = [each for each in stacked if each is not marker]
        kept = tuple(each for each in candidate.decorators if each.marker not in others)
        forwarded = tuple(each for each in candidate.forwarded if each not in others)
        yield replace(candidate, decorators=kept, forwarded=forwarded)


def _name_key(marker: Marker) -> object:
    """Return a value that is equal for markers which plainly give the same name."""
    expr, _ = marker.given.get("name", (Constant(None), None))
    return (expr.value,) if isinstance(expr, Constant) else dotted(expr) or expr
