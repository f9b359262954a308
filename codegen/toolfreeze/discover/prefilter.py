"""Chooses the files that tools lead to, from their words and imports, before libcst sees any.

Why that is safe: a tool, a server or a guard rests on the name of a marker or of something in a
framework. A top-level statement that has such a name *leads to tools*, and so do the names that it
binds, in its own file and in each that imports them. A file with none of these can still guard a
server that it is handed, but only by a call. It is read if a function of it is given the server,
and in any case if it has the name of a method that guards, or sets an attribute that does.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cache, lru_cache
from itertools import takewhile
from typing import NamedTuple

from .. import frameworks
from ..model.trace import FlowInputs
from ..settings import Settings
from ..source.imports import File, with_packages
from ..source.modules import Modules
from ..source.outline import Outline, Unit, code_words, with_dots, without_prose
from .function_words import GUARD_SET, MARKER_USE, SETS_GUARD, is_called, words_in

# The frameworks' names, apart from the plain words that any program has.
FRAMEWORK_WORDS = frozenset([
    *(
        each
        for each in frameworks.API_NAMES | frameworks.EFFECT_NAMES
        if not (each.isalpha() and each.islower())
    ),
    *("disable", "filtered", "import_module", "prepared"),
])  # fmt: skip
# A class has to be imported, but a method can be called on whatever a function is handed.
_METHODS = frozenset(filter(str.islower, FRAMEWORK_WORDS))
_GUARDING = _METHODS | frameworks.GUARD_ATTRIBUTES
# The words that matter in any file, as `words_in` spells them.
ANYWHERE = frozenset([MARKER_USE, GUARD_SET, *(f".{each}" for each in _METHODS)])
_MARKERS = frameworks.MODULE_SPECS.union(
    each.name.rpartition(".")[2] for each in frameworks.GENERIC_FACTORIES
)
# The most source that may lead to tools without naming a marker or a framework itself.
MAX_INDIRECT_BYTES = 4 * 2**20
# A framework's ready-made tool, or a module of them. `ToolMessage` and the like are only data.
_READY_MADE = re.compile(r"Tool(s|kit|set|Spec)?$|tools\.(?!.*(Tool|Context))|tool[a-z_]*$")
_IMPORT = re.compile(r"\bfrom +[\w.]+ +import\b|\bimport +[\w.]+")
_QUOTED_NAME = re.compile(r"""["'](\w+)["']""")
_ATTRIBUTES = r"\b((?:[\s\\]*\.[\s\\]*\w+)*)"
# Those of a framework that do nothing unless they are given a server or a tool.
_PLAIN_NAMES = frozenset({"query", "register", "run", "tool"})
# A project that has one of these cannot import the framework, and so is the framework.
_OWN_PACKAGES = {each.packages[0] for each in frameworks.ALL if not each.has_common_name}


# A hand-written definition has a description or a helper for tools, and some sign of a schema.
_DESCRIPTIONS = ("description", "DESCRIPTION", "get_description", "tool*", "Tool*", "register*")
_DESCRIBED = re.compile(
    r"""(?i)description["']?(?:: *\w+)? *[:=(]|tool\w*\(|tools *=|tool\):"""
    r"|register(?:_function)?\("
)
# Each starts with plain text, which `re` finds far sooner than one of several alternatives.
_SCHEMA_SIGNS = (
    r"""type["']: *["'](?:object|string|integer|number|boolean)""",
    r"model_json_schema\(",
    r"pydantic_function_tool\(",
    r"FunctionDeclaration\(",
    r"""function["']: *\{\s*["']name""",
    *(
        rf"""{word}(?:["']:|\w*(?:: .+)? *= *(?:\{{|[A-Z_]{{2,}}\b|\w*schema))"""
        for word in ("parameters", "input_schema")
    ),
    r"""inputSchema(?:["']:| *=)""",
    r"\nclass \w*\([\w., ]*Tool(?:Handler|Base|\d)?\b",
)
# A file that calls a provider has its SDK, or else is handed a client.
SENDS = (
    r"(?:import|from) +(?:openai|anthropic|litellm|ollama|groq|mistralai|cohere|together|boto3"
    r"|google\.gen|google +import +gen)"
    r"|\.(?:completions|messages|responses)\.(?:create|stream|parse)"
)
GIVES_TOOLS = r"""tools(?:=|["'][]:])"""


def may_send_tools(text: str) -> bool:
    """Whether a file's text may give tools to a provider's SDK."""
    return bool(re.search(GIVES_TOOLS, text) and re.search(SENDS, text))


def _may_have_definitions(text: str) -> bool:
    return may_write_definitions(text) or may_send_tools(text)


def may_write_definitions(text: str) -> bool:
    """Whether a file's text may have a tool definition that is written by hand."""
    return any(re.search(each, text) for each in _SCHEMA_SIGNS) and bool(_DESCRIBED.search(text))


class Leads(NamedTuple):
    """How one file leads to tools."""

    # The names that it gets or binds, and which of them it uses.
    names: frozenset[str] = frozenset()
    used: frozenset[str] = frozenset()
    # Whether it decorates with our own `@tool`, which needs no flow analysis.
    has_own_marker: bool = False
    imports_framework: bool = False


class Prefilter:
    """`leading` holds, by module, the names that lead to tools. `spread` works them out.

    Past `MAX_INDIRECT_BYTES`, only the files that lead to tools directly are kept, and `cut_off`
    is one of the others.
    """

    def __init__(
        self,
        settings: Settings,
        modules: Modules,
        sources: Sequence[File],
        leading: Mapping[str, frozenset[str]] = {},
    ) -> None:
        self.leading = dict(leading)
        self.outlined: set[str] = set()
        self.cut_off: File | None = None
        self._settings = settings
        self._modules = modules
        self._sources = sources
        self._leads: dict[File, Leads] = {}
        self._packages = {_first(each.module) for each in modules.index.files}
        # The project's own copy of a framework is classified, as an installed one is.
        self._vendored = {e for e in modules.index.files if frameworks.is_vendored(e.module)}
        self._actors: dict[str, list[File]] = {}
        self._markers = _MARKERS.union(map(_last, settings.decorators))

    def spread(self) -> None:
        """Start at the markers and the frameworks, and go from each file to its importers."""
        index = self._modules.index
        # Importing a framework does nothing without one of its names, or a ready-made tool.
        has_tool = self._mentioning(["tool*", "Tool*"])
        owners = {each: frameworks.owner(each.module) for each in index.files}
        waiting = self._mentioning(self._markers)
        for framework in frameworks.ALL:
            inside = {each for each, owner in owners.items() if owner is framework} - self._vendored
            users = self._mentioning(map(_first, framework.packages)) | inside
            apis = (_last(each.name) for each in framework.apis)
            names = _METHODS.union(frameworks.GLOBAL_GUARDS, framework.names, apis) - _PLAIN_NAMES
            waiting |= {each for each in users if each in has_tool or index.holds_any(each, names)}
        direct = {file: self.leads(file, self._outline(file)) for file in sorted(waiting)}
        waiting = self._adopt(direct)
        leading, indirect = dict(self.leading), set[File]()
        while waiting:
            found = {file: self.leads(file, self._outline(file)) for file in sorted(waiting)}
            indirect.update(e for e in found if found[e].used and not direct.get(e, Leads()).used)
            if sum(len(self._outline(each).text) for each in indirect) > MAX_INDIRECT_BYTES:
                self._leads, self.leading, self.cut_off = direct, leading, min(indirect)
                return
            waiting = self._adopt(found)

    def _adopt(self, found: Mapping[File, Leads]) -> set[File]:
        """Note how some files lead to tools. Return those that may use a name which now does."""
        index, waiting = self._modules.index, set[File]()
        self._leads |= found
        for file, leads in found.items():
            known = self.leading.get(file.module, frozenset())
            if added := leads.names - known:
                self.leading[file.module] = known | added
                # Nearly every file imports its own package, so there its names must be used too.
                whole = () if file.is_package else index.mentioning(_last(file.module))
                waiting |= {
                    each
                    for each in self._may_import({file.module})
                    if (each in whole or index.holds_any(each, {"*", *added}))
                    and any(index.imports(each, f"{file.module}.{name}") for name in added)
                }
        return waiting

    def leads(self, file: File, outline: Outline) -> Leads:
        """Judge one file by what is known of the others."""
        own = {each.bound for each in outline.imports if each[:2] == ("toolfreeze", "tool")}
        waiting = {each: self._words(outline, each, own) for each in outline.units}
        words = set[str]().union(*waiting.values())
        # `visible` are the words that lead to tools after a dot, or with no import.
        visible = {MARKER_USE, *frameworks.MODULE_SPECS}
        visible |= {each for each in _seeds(file, file.module) if not each.islower()}
        names, aliases, passed_on = set[str](), set[str](), own - self._markers
        for module, name, bound, is_for_types in outline.imports:
            dotted = f"{module}.{name}" if name else module
            if name == "*":
                names |= self.leading.get(module, frozenset()) | _api_names(module) & words
            elif name in self._markers or name in _seeds(file, dotted) or self._may_be_tool(dotted):
                names |= {bound} - own
            elif name in self.leading.get(module, ()):
                (passed_on if is_for_types else names).add(bound)
            else:
                # It may be a module. `import a.b` gives the whole of `a`.
                package = bound if bound == _first(dotted) and not name else dotted
                inner, is_handed_on = self._leading_below(package, bound, outline)
                visible |= inner
                if not name[:1].isupper():
                    visible |= _seeds(file, dotted) - _PLAIN_NAMES
                aliases |= {bound} if is_handed_on else set()
                passed_on |= {bound} if bound and package in self.leading else set()

        def is_leading(unit: Unit) -> bool:
            has = waiting[unit]
            if unit.is_definition and is_framework_source(file):
                has = has & code_words(outline.text[unit.start : unit.end].partition(":\n")[0])
            signs = (names, visible, set() if unit.is_definition else aliases)
            return not all(map(has.isdisjoint, signs))

        while found := list(filter(is_leading, waiting)):
            for unit in found:
                names.update(unit.names.split())
                if unit.names == "__getattr__":
                    # The module offers the names that it compares with.
                    names.update(_QUOTED_NAME.findall(outline.text, unit.start, unit.end))
                del waiting[unit]
        return Leads(
            frozenset((names | passed_on) - {"__all__"} | aliases),
            frozenset(names | words & (visible | aliases)),
            bool(own),
            _imports_framework(outline),
        )

    def _may_be_tool(self, dotted: str) -> bool:
        """Whether a name may be one of a framework's ready-made tools, or a module of them."""
        is_frameworks = _api_names(dotted) and _first(dotted) not in self._packages
        return bool(is_frameworks and _READY_MADE.search(dotted))

    def _leading_below(self, package: str, bound: str, outline: Outline) -> tuple[set[str], bool]:
        """Return the leading names that a file may get through a module, which it calls `bound`.

        Also tell whether it uses a module that has some as a value, and so may hand them all on.
        """
        if not (bound and (package in self.leading or self._modules.index.inside(package))):
            return set(self.leading.get(package, ())), False
        found, is_handed_on = set[str](), False
        units = (each for each in outline.units if bound in each.words)
        code = "\n".join(_without_imports(outline.text[each.start : each.end]) for each in units)
        for chain in set(re.findall(re.escape(bound) + _ATTRIBUTES, code)):
            module = package
            for name in takewhile(lambda name: name[:2] != "__", re.findall(r"\w+", chain)):
                found.update({name} & self.leading.get(module, frozenset()))
                module += f".{name}"
            if whole := self.leading.get(module):
                found, is_handed_on = found | whole, True
        return found, is_handed_on

    def _words(self, outline: Outline, unit: Unit, own: set[str]) -> set[str]:
        """Return a statement's words. A marker's name may be a variable too, so note its use."""
        words = set(unit.words.split())
        for word in words & (self._markers | own):
            code = outline.text[unit.start : unit.end]
            is_own_use = word in own and re.search(rf"(?<![@\w]){word}\b", without_prose(code))
            # Outside a definition it may be given another name, as in `mark = app.tool`.
            is_named = not unit.is_definition and re.search(rf"""{word}\b(?!["'])|getattr""", code)
            is_use = is_named or is_called(word, code)
            if is_own_use or (word not in own and is_use):
                words.add(MARKER_USE)
        return words

    @property
    def needs_flow(self) -> bool:
        """Whether anything in the project uses a framework or calls a marker."""
        found = self._leads.values()
        return bool(self._settings.decorators) or any(e.used or e.imports_framework for e in found)

    def searched(self) -> set[File]:
        """Return the files that may mark a tool or define a class of them."""
        # A wildcard can match a name that has no word in common with the pattern.
        if not all(map(str.isidentifier, self._markers)):
            return set(self._sources)
        found = {file for file, leads in self._leads.items() if leads.used or leads.has_own_marker}
        described = self._mentioning(_DESCRIPTIONS).intersection(self._sources)
        found |= {e for e in described if _may_have_definitions(self._modules.rough_text(e).text)}
        return found.union(each for each in self._sources if not self._modules.is_readable(each))

    def followed(self) -> set[File]:
        """Return the files for the flow analysis. They lead to tools or may guard them."""
        found = {file for file, leads in self._leads.items() if leads.used}
        if not self.cut_off:
            named = self._mentioning(frameworks.GUARD_ATTRIBUTES)
            guarding = {e for e in named if SETS_GUARD.search(self._modules.rough_text(e).text)}
            guarding |= self._mentioning(_METHODS | {"tools"})
            found.update(each for each in guarding if _has_method(self._outline(each)))
        return found if all(map(str.isidentifier, self._markers)) else found.union(self._sources)

    def used(self, file: File) -> frozenset[str]:
        """Return the words of a file that lead to tools there."""
        return self._leads.get(file, Leads()).used

    def has_own_marker(self, file: File) -> bool:
        return self._leads.get(file, Leads()).has_own_marker

    def guards_all(self, file: File) -> bool:
        """Whether a file may guard tools that it does not import, as a process-wide hook does."""
        return _guards_all(self._outline(file))

    def imported(self, file: File) -> set[str]:
        """Return the names of the modules that a file may import, at any depth."""
        return _imported(self._outline(file))

    def importers(self, modules: set[str]) -> list[File]:
        return sorted(each for each in self._importing(modules) if modules & self.imported(each))

    def actors(self, module: str) -> list[File]:
        """Return the files that use something of a module for its effect, as they are imported."""
        if module not in self._actors:
            suspects = [] if self.cut_off else sorted(self._importing({module}))
            self._actors[module] = [e for e in suspects if module in _acted_on(self._outline(e))]
        return self._actors[module]

    def summary(self, file: File, outline: Outline, inputs: FlowInputs | None) -> list[object]:
        """Return all that the choice of files, by this class or by flow, takes from one file."""
        leads, imported = self.leads(file, outline), _imported(outline)
        if inputs is None:
            return [leads, _may_have_definitions(outline.text)]
        is_chosen = bool(leads.used) or _has_method(outline)
        return [
            leads._replace(imports_framework=False),
            _may_have_definitions(outline.text),
            is_chosen and (imported, _guards_all(outline)),
            imported & inputs.registering,
            _acted_on(outline) & inputs.stateful,
        ]

    def _outline(self, file: File) -> Outline:
        self.outlined.add(file.path)
        return self._modules.outline(file)

    def _mentioning(self, words: Iterable[str]) -> set[File]:
        return set[File]().union(*map(self._modules.index.mentioning, words)) - self._vendored

    def _may_import(self, modules: set[str]) -> set[File]:
        # A relative import need not name the package.
        inside = map(self._modules.index.inside, modules)
        return self._mentioning(map(_last, modules)).union(*inside) - self._vendored

    def _importing(self, modules: set[str]) -> set[File]:
        """Return the files whose text imports from some modules, which spares outlining others."""
        imports = self._modules.index.imports_below
        return {e for name in modules for e in self._may_import({name}) if imports(e, name)}


@lru_cache(maxsize=1024)
def _without_imports(code: str) -> str:
    return _IMPORT.sub("", without_prose(with_dots(code)))


def _first(dotted: str) -> str:
    return dotted.partition(".")[0]


def _last(dotted: str) -> str:
    return dotted.rpartition(".")[2]


@cache
def _api_names(dotted: str) -> frozenset[str]:
    """Return the names that make, hold or guard tools in the framework of a dotted name."""
    framework = frameworks.owner(dotted)
    if framework is None or framework is frameworks.TOOLFREEZE:
        return frozenset()
    apis = (_last(each.name) for each in framework.apis)
    return framework.names.difference(framework.contexts, framework.injections).union(apis)


def is_framework_source(file: File) -> bool:
    """Whether a file is a framework's own. How that runs its agents is classified, not followed.

    So only its classes of tools lead anywhere, and a definition leads on only through its header.
    """
    return _first(file.module) in _OWN_PACKAGES


def _seeds(file: File, dotted: str) -> frozenset[str]:
    """Return the names that lead to tools in a file, of the framework that owns a dotted name."""
    names = _api_names(dotted)
    is_own = is_framework_source(file) and _first(dotted) == _first(file.module)
    return frozenset(each for each in names if "Tool" in each) if is_own else names


def _has_method(outline: Outline) -> bool:
    """Whether a file may use a member that guards, or pass `tools=` as it is imported."""
    for unit in outline.units:
        words, code = unit.words.split(), outline.text[unit.start : unit.end]
        if not (_GUARDING.isdisjoint(words) or ANYWHERE.isdisjoint(words_in(f"\n{code}"))):
            return True
    return any("tools" in each.words.split() for each in outline.units if not each.is_definition)


def _guards_all(outline: Outline) -> bool:
    words = {each.name for each in outline.imports}.union(*(e.words.split() for e in outline.units))
    return _imports_framework(outline) and not words.isdisjoint(frameworks.GLOBAL_GUARDS)


def _imports_framework(outline: Outline) -> bool:
    return any(_api_names(f"{each.module}.{each.name}") for each in outline.imports)


def _imported(outline: Outline) -> set[str]:
    dotted = (f"{module}.{name}" for module, name, *_ in outline.imports)
    return {each for name in dotted for each in with_packages(name)}


def _acted_on(outline: Outline) -> set[str]:
    names = outline.acts_on.split()
    acted_on = (each for each in outline.imports if each.bound in names or each.name == "*")
    return {each for module, name, *_ in acted_on for each in (module, f"{module}.{name}")}
