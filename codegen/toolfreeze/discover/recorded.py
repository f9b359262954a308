"""Looks up what source cannot tell in the facts that `toolfreeze record` wrote down."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import FunctionBinding, Placed, ProgramPoint, Scope
from ..model.diagnostics import Problem
from ..model.facts import Fact, Kind
from ..model.spec import Style
from ..runtime.stale.checksums import checksum_of
from ..schema import docstrings
from ..schema.handwritten import ToolDefinition
from ..settings import Settings
from ..source import nodes
from ..source.nodes import Node
from ..source.walk import blocks, used_names
from . import facts_format_1
from .candidates import Candidate, Handwritten, ModuleProblem
from .checksums import definition_checksum, fact_checksum, listed_checksum, written_node
from .flow.records import Server
from .sites import expression_at, expressions, statement_at, text_of

# The kinds of finding that a recorded listing accounts for.
RECORDED_FINDINGS = ("unfollowed", "renames", "listing")


class NeededFact(NamedTuple):
    """A fact that is needed.

    Attributes:
        code: The expression to evaluate, if there is one. It is written in `module`.
        hidden: The parameters that the model is not shown, of which nothing may be recorded.
        style: How a docstring is to be read.
    """

    fact: Fact
    module: str | None = None
    code: str = ""
    hidden: frozenset[str] = frozenset()
    style: Style = "prose"


@dataclass
class FactLookup:
    """The recorded facts of one function.

    Attributes:
        questions: The facts that were asked for. With `is_recording`, all that are needed.
        problems: One for each outdated fact that was used.
    """

    _settings: Settings
    _interpreter: Interpreter
    _candidate: Candidate
    is_recording: bool
    questions: list[NeededFact] = field(default_factory=list)
    problems: list[Problem] = field(default_factory=list)

    def stored(self, kind: Kind) -> list[Fact]:
        function = self._candidate.function
        stored = self._settings.facts.get(function.module, ())
        return [e for e in stored if e.kind == kind and e.function == function.qualname]

    def may_have(self, kind: Kind) -> bool:
        """Tell whether a look-up can be of use. Its checksum may take long to compute."""
        return self.is_recording or bool(self.stored(kind))

    def keyword(self, kind: Kind, option: str, placed: Placed) -> Any:
        """Return the value of a marker's keyword, or None."""
        expr, point = placed
        text = text_of(self._interpreter.names, expr, point)
        if not (self.may_have(kind) and text and _is_global(expr, point)):
            return None
        asked = self._fact(kind, option, text, _checksums(self._interpreter, [expr], point))
        return self._answer(NeededFact(asked, point.scope.module, text))

    def parameter(
        self,
        param: nodes.Param,
        point: ProgramPoint,
        types: Placed | None,
        is_in_marker: bool,
        style: Style,
    ) -> Any:
        """Return a parameter's schema. The keys of `Unpack[...]` are found on the function."""
        roots = [each for each in (param.annotation, param.default) if each]
        tied, where = (types[:1], types[1]) if types else (roots, point)
        text = text_of(self._interpreter.names, types[0] if types else param, where)
        sums = _checksums(self._interpreter, tied, where)
        module, code = (where.scope.module, text) if types and is_in_marker else (None, "")
        asked = self._fact("parameter", param.name, text, sums)
        return self._answer(NeededFact(asked, module, code, style=style))

    def docstring(
        self, assigned: Placed | None, hidden: frozenset[str], style: Style
    ) -> docstrings.Docstring | None:
        """Return the docstring that a decorator or an assignment gives the function."""
        function, node = self._candidate.function, self._candidate.function.node
        current, former = _checksums(self._interpreter, node.decorators, function.point, True)
        setting, doc = self._settings.description or "prose", node.doc
        texts, former_texts = [current, *(doc or "").split(), style], [former, repr(doc), setting]
        if assigned:
            current, former = _checksums(self._interpreter, assigned[:1], assigned[1])
            texts.append(current)
            former_texts.append(former)
        checksums = checksum_of(texts), facts_format_1.checksum_of(former_texts)
        asked = self._fact("docstring", "", f"{node.name}.__doc__", checksums)
        if (value := self._answer(NeededFact(asked, hidden=hidden, style=style))) is None:
            return None
        text = value.get("description", "")
        return docstrings.Docstring(text, text, value.get("parameters", {}))

    def tool_fact(self, name: str, value: dict[str, Any]) -> Fact:
        """Return the fact that the function is listed as a tool.

        It is tied to the function's decorators, to the statements beside it that name it, and to
        the docstring and the parameters that `value` overrides. A whole schema is tied to the whole
        signature, and to the code that edits it.
        """
        function = self._candidate.function
        point, node = function.point, function.node
        heads = (part for _, statement in point.scope.statements for part in _heads(statement))
        mentions = [each for each in heads if function.name in used_names(each)]
        withheld = {*value.get("hidden", ()), *value.get("supplied", ())}
        parts = [*mentions, *(each for each in node.params if each.name in withheld)]
        parts += [node.returns] if node.returns and "output" in value else []
        names = self._interpreter.names
        marks = [f"@{text_of(names, each, point)}" for each in node.decorators]
        former = [*marks, *(text_of(names, each, point) for each in parts)]
        texts = [written_node(names, each, point) for each in (*node.decorators, *parts)]
        if "description" in value.get("options", ()):
            former.append(repr(docstrings.parse(node.doc).prose))
            texts += (node.doc or "").split()
        checksums = checksum_of(texts), facts_format_1.checksum_of(former)
        if "schema" in value or value.get("output"):
            texts.append(listed_checksum(self._interpreter, self._candidate))
            checksums = checksum_of(texts), ""
        text = " ".join([*marks, f"def {function.name}"])
        return self._fact("tool", name, text, checksums)._replace(value=value)

    def is_current(self, listing: Fact) -> bool:
        return listing.is_tied_to(self.tool_fact(listing.name, listing.value))

    def _fact(self, kind: Kind, name: str, text: str, checksums: tuple[str, str]) -> Fact:
        function, text = self._candidate.function, " ".join(text.split())
        checksum, former = checksums
        return Fact(function.module, function.qualname, kind, name, text, checksum, None, former)

    def _answer(self, question: NeededFact) -> Any:
        """Return a fact's value. An outdated one is used too, so that it causes only one error."""
        self.questions.append(question)
        asked = question.fact
        found = [each for each in self.stored(asked.kind) if each.name == asked.name]
        current = [each for each in found if each.is_tied_to(asked)]
        if found and not current:
            self.problems.append(outdated(found[0]))
        return (current or found)[0].value if found else None


def outdated(fact: Fact) -> Problem:
    """Report a fact whose source has changed, or is gone, since it was recorded."""
    why = f"the source of the {fact.subject} has changed since it was recorded, as `{fact.text}`"
    return Problem("outdated-fact", why, fact.name if fact.kind == "parameter" else None)


def definition_fact(interpreter: Interpreter, written: Handwritten, listed_by: str = "") -> Fact:
    """Return the fact, still with no value, that stands for a hand-written definition."""
    module, checksum = written.point.scope.module, definition_checksum(interpreter, written)
    return Fact(module, listed_by, "definition", written.name, listed_by or written.name, checksum)


def listed_by(module: Scope, variable: str, name: str) -> Handwritten | None:
    """Stand for a definition of which source shows only the variable or function that lists it."""
    for binding in module.bindings.get(variable, [])[-1:]:
        point, statement = module.statements[binding.point.at]
        node = nodes.Name(variable, start=statement.start, end=statement.start)
        helpers = (binding,) if isinstance(binding, FunctionBinding) else ()
        return Handwritten(ToolDefinition(name, "", {}), node, point, "it", helpers)
    return None


def with_recorded(
    settings: Settings, interpreter: Interpreter, module: Scope, found: list[Handwritten]
) -> Iterator[Handwritten | ModuleProblem]:
    """Complete a module's hand-written definitions from its recorded facts."""
    recorded = [e for facts in settings.facts.values() for e in facts if e.kind == "definition"]
    unknown = {each.name: each for each in found if each.unknown}
    yield from (each for each in found if not each.unknown)
    for fact in (each for each in recorded if each.module == module.module):
        written = unknown.pop(fact.name, None) or listed_by(module, fact.function, fact.name)
        if not (written and fact.is_tied_to(definition_fact(interpreter, written))):
            yield ModuleProblem(*outdated(fact)[:2], written and written.node)
        if written:
            schema, get = fact.value["schema"], fact.value.get
            options = {"strict": False, **get("options", {})}
            made = ToolDefinition(fact.name, get("description", ""), schema, options, get("output"))
            yield written._replace(definition=made, unknown="")
    # The listing has shown the one whose name is computed.
    yield from (each for name, each in unknown.items() if name or not recorded)


def registration_fact(interpreter: Interpreter, call: Placed) -> Fact:
    """Return the fact that the listing has shown what a call registers or renames."""
    expr, point = call
    # The name of what is called does not tell one call from another, so its statement stands in.
    parts = expressions(statement_at(point))
    is_name = isinstance(expr, nodes.Opaque) or (isinstance(expr, nodes.Name) and expr.end > 0)
    return _call_fact(interpreter, parts if parts and is_name else [expr], point)


def is_accounted_for(settings: Settings, interpreter: Interpreter, call: Placed) -> bool:
    """Tell whether the recorded listing covers a call that source cannot follow."""
    stored = settings.facts.get(call[1].scope.module, ())
    if not (calls := [each for each in stored if each.kind == "registration"]):
        return False
    # An older fact is tied to the name alone.
    asked = registration_fact(interpreter, call), _call_fact(interpreter, call[:1], call[1])
    return any(each.is_tied_to(fact) for each in calls for fact in asked)


def offers_fact(interpreter: Interpreter, server: Server) -> Fact:
    """Return the fact, still with no value, of the names under which a server lists some tools.

    Its value has those names by each tool's key, or under "" for tools that have no function.
    """
    expr, point = expression_at(interpreter.names, server.site)
    made = _call_fact(interpreter, [expr], point)
    return made._replace(module=server.site.module, kind="offers", name=server.source)


def _call_fact(interpreter: Interpreter, roots: Sequence[Node], point: ProgramPoint) -> Fact:
    text = " ".join(word for e in roots for word in text_of(interpreter.names, e, point).split())
    checksum, former = _checksums(interpreter, roots, point)
    return Fact(point.scope.module, "", "registration", "", text, checksum, True, former)


def _checksums(
    interpreter: Interpreter, roots: Sequence[Node], point: ProgramPoint, are_called: bool = False
) -> tuple[str, str]:
    """Return the checksum of some code and all that it leads to, and the same in format 1."""
    former = facts_format_1.fingerprint(interpreter.names, roots, point, are_called)
    return fact_checksum(interpreter, roots, point, are_called), former


def _is_global(expr: nodes.Expr, point: ProgramPoint) -> bool:
    """Tell whether an expression would mean the same at the top of its module."""
    names = used_names(expr)
    while point.scope.outer and not point.local and names.isdisjoint(point.scope.bindings):
        point = point.scope.outer
    return point.scope.kind == "module" and not point.local


def _heads(statement: nodes.Statement) -> list[Node]:
    """Return a simple statement, or what a loop iterates over."""
    if isinstance(statement, nodes.For):
        return [statement.iterable]
    return [] if isinstance(statement, nodes.Definition) or blocks(statement) else [statement]
