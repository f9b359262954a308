"""Compares the definitions that a module writes with what the project gives to a provider's SDK."""

import re
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import cache

from ..evaluate.interpreter import Interpreter
from ..evaluate.objects import Function, ObjectInterpreter, Unknown
from ..evaluate.scopes import FunctionBinding, Placed, ProgramPoint, Scope
from ..schema.handwritten import ToolDefinition
from ..settings import Settings
from ..source import nodes
from ..source.nodes import Call, Constant, Name
from ..source.walk import calls, dotted, walk
from . import sites
from .candidates import Handwritten, ModuleProblem
from .handwritten import definitions_in, tools_in
from .markers import written_marker
from .prefilter import GIVES_TOOLS, SENDS, may_send_tools
from .sent_items import Item, Items, name_of

_SDK_CALL = re.compile(
    r"(.*\.)?(create|stream|parse|chat(_stream)?|a?completion|(complete|stream)(_async)?"
    r"|a?responses|converse(_stream)?|generate_content\w*|GenerativeModel"
    r"|(GenerateContent|LiveConnect)Config)"
)
_KEYWORDS = ("tools", "toolConfig", "config")
# The types and first keys of a definition that lacks some part, and so is not read as one.
_DEFINED = ("function", "custom", "name", "description", "toolSpec")


class Sent:
    """`written` are the module's definitions as its source has them."""

    def __init__(
        self,
        settings: Settings,
        interpreter: Interpreter,
        module: Scope,
        written: list[Handwritten],
    ) -> None:
        self._settings, self._module, self._written = settings, module, written
        self._objects, self._names = ObjectInterpreter(interpreter), interpreter.names
        self._written_in = cache(lambda scope: definitions_in(interpreter, scope))
        self._own = list(self._items(module))

    def definitions(self) -> list[Handwritten]:
        """Return the definitions as they are sent, with those that only a call shows."""
        plain = [each for each in self._written if not (each.owner or each.unknown)]
        items = [*self._own, *(e for scope in self._senders(plain) for e in self._items(scope))]
        forms: dict[str, list[Handwritten]] = {}
        for item in items:
            for form in self._forms(item):
                forms.setdefault(name_of(item.origin) or form.name, []).append(form)
        found: list[Handwritten] = []
        for tool in self._written:
            is_plain = not (tool.owner or tool.unknown)
            namesakes = [each for each in plain if each.name == tool.name]
            sent = forms.get(tool.name, []) if is_plain else []
            edited = [e for e in sent if not any(_is_same(e, each) for each in namesakes)]
            found += [tool] * (not edited or len(edited) < len(sent))
            for each in edited:
                form = tool._replace(definition=each.definition, unknown=each.unknown)
                found.append(form._replace(helpers=(*tool.helpers, *each.helpers)))
        for item in self._own:
            for form in self._forms(item):
                found += [] if self._is_written(name_of(item.origin) or form.name) else [form]
        return list({(repr(e.definition), e.unknown, e.owner): e for e in found}.values())

    def problems(self) -> Iterator[ModuleProblem]:
        """Report what is sent and is no definition: a bare function, or a list from elsewhere."""
        facts = (each for found in self._settings.facts.values() for each in found)
        is_recorded = any(each.kind == "definition" for each in facts)
        for item in self._own:
            if isinstance(item.value, Function) and not self._is_tool(item.value.binding):
                function = item.value.binding
                message = (
                    f"{function.name} is left out, since the SDK describes it at run time. Add "
                    f'"{function.source}" to `functions` to freeze toolfreeze\'s own reading of '
                    "it, which may differ from what the SDK sends"
                )
            elif isinstance(item.value, Unknown) and not (item.origin or is_recorded):
                text = " ".join(sites.text_of(self._names, item.node, item.point).split())
                message = f"source cannot tell which tools `{text}` gives, and a model is sent them"
            else:
                continue
            yield ModuleProblem("unreadable-definition", message, item.node)

    def hosted(self) -> Iterator[str]:
        """Name the provider's own tools that the module sends, by their types or their keys."""
        for value in (each.value for each in self._own):
            if isinstance(value, dict) and not name_of(value):
                kind = value.get("type") or next(iter(value), None)
                if isinstance(kind, str) and kind not in _DEFINED:
                    yield kind

    def _senders(self, tools: list[Handwritten]) -> Iterator[Scope]:
        """Yield the other modules that may send some of this one's definitions."""
        holders = [each.point.scope.owner or sites.assigned_at(each.point) for each in tools]
        words = {each.name for each in holders if each}
        matching, own = self._names.modules.matching, self._module.module
        senders = {*matching("tools", GIVES_TOOLS)} - {own} if tools else set()
        senders &= {*matching("tools", SENDS)} if senders else set()
        words = words | {own.rpartition(".")[2]} if senders else set()
        users = {each for word in sorted(words) for each in matching(word, "")}
        return self._names.scopes(sorted(senders & users))

    def _items(self, scope: Scope) -> Iterator[Item]:
        """Yield what a module sends. What another module lists is placed at the call."""
        if not may_send_tools(self._names.modules.text(scope.file).text):
            return
        reader = Items(self._objects)
        for point, statement in sites.statements_with(scope, "tools", "toolConfig"):
            for call in calls(*sites.expressions(statement)):
                for expr, at in _tools_given(call, point):
                    for each in reader.of(expr, at):
                        is_here = each.point.scope.top is scope and each.node.end
                        yield each if is_here else each._replace(node=expr, point=at)

    def _forms(self, item: Item) -> list[Handwritten]:
        """Read the definition that an item is, or else name it after what it is made of."""
        value, origin, helpers = item.value, item.origin, tuple(self._objects.called)
        if isinstance(value, dict) and value.get("type", "function") == "function":
            # Here a name and a description are enough.
            value = value if name_of(value) else {"function": value}
        found = [e for e in tools_in(self._objects, value, item.node, item.point) if e.name]
        if found or not isinstance(item.value, Unknown | dict):
            return found
        name = name_of(origin) or getattr(origin, "__name__", "")
        if isinstance(origin, Function) and not self._is_tool(origin.binding):
            name, helpers = origin.binding.name, (*helpers, origin.binding)
        why = "what is sent for it" + (f": {value.reason}" if isinstance(value, Unknown) else "")
        unread = Handwritten(ToolDefinition(name, "", {}), item.node, item.point, why, helpers)
        return [unread] if name else []

    def _is_written(self, name: str) -> bool:
        if any(each.name == name for each in self._written):
            return True
        words = re.findall(r"\w+", name)[-1:]
        written = rf"""["'(]{re.escape(name)}["'),]"""
        found = (each for word in words for each in self._names.modules.matching(word, written))
        others = self._names.scopes(each for each in found if each != self._module.module)
        return any(each.name == name for scope in others for each in self._written_in(scope))

    def _is_tool(self, function: FunctionBinding) -> bool:
        """Whether a function is frozen, or refused, in its own right."""
        settings, decorators = self._settings, function.node.decorators
        facts = settings.facts.get(function.module, ())
        return (
            settings.discover == "public"
            or any(fnmatchcase(function.source, each) for each in settings.functions)
            or any((each.kind, each.function) == ("tool", function.qualname) for each in facts)
            or any(
                written_marker(self._names, settings.decorators, each, function.point)
                for each in decorators
            )
        )


def _is_same(sent: Handwritten, written: Handwritten) -> bool:
    """Whether a form adds nothing. One for another provider may leave out hints."""
    ours, theirs = written.definition, sent.definition
    has_options = all(ours.options.get(k) == each for k, each in theirs.options.items() if each)
    return not sent.unknown and ours[:3] == theirs[:3] and has_options


def _tools_given(call: Call, point: ProgramPoint) -> Iterator[Placed]:
    """Yield what an SDK's call is given as tools, directly or in a dict of its arguments."""
    for keyword in call.keywords if _SDK_CALL.fullmatch(dotted(call.func) or "") else ():
        if keyword.name in _KEYWORDS[:2] or (
            keyword.name == "config" and isinstance(keyword.value, nodes.Dict)
        ):
            yield keyword.value, point
        elif keyword.name is None and isinstance(keyword.value, Name):
            for binding in point.scope.bindings.get(keyword.value.id, ()):
                for node in walk(sites.statement_at(binding.point)):
                    match node:
                        case (
                            nodes.Assign([nodes.Subscript(_, Constant("tools"))], value)
                            | nodes.DictItem(Constant("tools"), value)
                            | nodes.Keyword("tools", value)
                        ) if binding.point.at >= 0:
                            yield value, binding.point
