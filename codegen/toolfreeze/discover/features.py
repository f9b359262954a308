"""Reads a server's name and instructions, prompts and resources, as tools.json lists them."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from typing import Any

from pydantic.fields import FieldInfo

from .. import frameworks
from ..evaluate import hints
from ..evaluate.errors import NotStaticError
from ..evaluate.hidden import Hiding
from ..evaluate.interpreter import Interpreter
from ..evaluate.members import docstring_of
from ..evaluate.objects import ObjectInterpreter, Unknown, attempt
from ..evaluate.scopes import AssignBinding, FunctionBinding, ParamBinding
from ..evaluate.special_forms import default_of
from ..model.facts import Fact
from ..model.features import ITEM_KEYS, RESULT_KEYS, SECTIONS, item_of, mounted, unmounted
from ..model.pythons import cleandoc
from ..model.spec import Parameter, Style
from ..runtime.stale.checksums import checksum_of
from ..schema.annotated import parameter_text
from ..source.nodes import Attribute, Param
from ..source.walk import callee, children, unsubscripted, walk
from . import sites
from .checksums import fact_checksum
from .decorators import Decorators
from .flow.records import Feature, Server
from .handwritten import as_json, returned_by
from .signature import passed_params

# Which parts of an entry a kind of feature bears on, if not just its own.
_PARTS = {"server": ["instructions"], "resources": ["resources", "resource_templates"]}
# The attributes of a function from which a framework takes each key.
_ATTRIBUTES = {
    "name": ("__name__",),
    "description": ("__doc__",),
    "arguments": ("__signature__", "__annotations__"),
}


class FeatureReader:
    """Reads one feature. `unread` says what source cannot tell of it, and why."""

    def __init__(self, interpreter: Interpreter, feature: Feature) -> None:
        self.unread: list[str] = []
        self.is_handler = feature.is_handler
        self._interpreter, self._feature = interpreter, feature
        self._objects = ObjectInterpreter(interpreter)

    def read(self, recorded: Iterable[Fact] = ()) -> dict[str, Any]:
        """Return the keys that it adds to its server's entry. A handler of tools gives names."""
        keys, kind = self._keys(), self._feature.kind
        stored = [each for each in recorded if each.kind == "feature" and self.unread]
        if stored and (fact := next(filter(self.fact(keys).is_tied_to, stored), None)):
            self.unread.clear()
            return keys | dict(fact.value)
        if self.unread:
            keys["unread"] = _PARTS.get(kind, [kind])
        if kind == "tools":
            # Such a handler is reported once the tools are known.
            self.unread.clear()
        return keys

    def fact(self, keys: dict[str, Any]) -> Fact:
        """Return the fact, still with no value, that stands for what `keys` leave out."""
        feature, names = self._feature, self._interpreter.names
        roots = [(*sites.placed(names, each), True) for each in feature.keywords.values()]
        # A server's call also has keywords that are no part of this.
        if feature.kind != "server":
            made = sites.expression_at(names, feature.function or feature.site)
            roots.append((*made, feature.is_handler))
        sums = (fact_checksum(self._interpreter, [e], point, calls) for e, point, calls in roots)
        known = {key: each for key, each in keys.items() if key != "unread"}
        checksum = checksum_of([json.dumps(known, sort_keys=True), *sums])
        text = self.unread[0].partition(" cannot")[0]
        return Fact(feature.site.module, "", "feature", "", text, checksum)

    def _keys(self) -> dict[str, Any]:
        feature, names = self._feature, self._interpreter.names
        self._interpreter.restart()
        given = {
            key or "**": self._objects.attempt(*sites.placed(names, each))
            for key, each in feature.keywords.items()
            if key != "lifespan"
        }
        if feature.kind == "server":
            # Its own name is only a label.
            name = given.get("name") if isinstance(given.get("name"), str) else None
            text = self._known("the instructions", partial(as_json, given.get("instructions")))
            text = cleandoc(text).strip() if isinstance(text, str) else None
            return {"name": name, "instructions": text, "lifespan": "lifespan" in feature.keywords}
        found = feature.function and sites.definition_at(names, feature.function)
        function = found if isinstance(found, FunctionBinding) else None
        if feature.is_handler:
            subject = f"the {feature.kind.replace('_', ' ')} that the server lists"
            listed = self._known(subject, partial(self._listed, function)) or []
            function = None
        else:
            listed = [self._described(function, given) if function else given]
        sections: dict[str, Any] = {}
        for each in listed:
            if item := self._item(each, function):
                section = "resource_templates" if "uri_template" in item else feature.kind
                sections.setdefault(section, []).append(item)
        return sections

    def _known(self, subject: str, compute: Callable[[], Any]) -> Any:
        try:
            return compute()
        except NotStaticError as problem:
            self.unread.append(f"{subject} cannot be read: {problem}")
            return None

    def _listed(self, handler: FunctionBinding | None) -> list[dict[str, Any]]:
        if handler is None:
            raise NotStaticError("its handler is not a known function")
        listed, kind = returned_by(self._objects, handler), self._feature.kind
        if isinstance(listed, dict):
            # A result such as `ListPromptsResult(prompts=[...])`.
            listed = listed.get(kind, listed.get(RESULT_KEYS.get(kind)))
        if isinstance(listed, Unknown):
            listed.fail()
        if not (isinstance(listed, list | tuple) and all(isinstance(e, dict) for e in listed)):
            raise NotStaticError(f"{handler.name}() does not return a list of the SDK's objects")
        return list(listed)

    def _described(self, function: FunctionBinding, given: dict[str, Any]) -> dict[str, Any]:
        """Add what a framework takes from the function to the keywords that it was given."""
        own: dict[str, Any] = {"name": function.name, "description": function.node.doc}
        if self._feature.kind == "prompts":
            hiding = Hiding(self._interpreter.names)
            shown = (e for e in passed_params(function) if not hiding.is_hidden(e, function.header))
            own["arguments"] = [self._argument(each, function) for each in shown]
        for key in own:
            try:
                self._check_unchanged(function, _ATTRIBUTES[key])
            except NotStaticError as problem:
                own[key] = Unknown(problem)
        return own | {key: each for key, each in given.items() if each is not None}

    def _check_unchanged(self, function: FunctionBinding, attributes: tuple[str, ...]) -> None:
        """Raise NotStaticError if code may set one of a function's attributes before it is read."""
        site, names, applied = self._feature.site, self._interpreter.names, function.node.decorators
        is_beside = site.module == function.module and site.start < function.node.header_end
        is_decorated = is_beside and any(e.start <= site.start < e.end for e in applied)
        below = ((e, function.point) for e in applied if not is_decorated or e.start > site.start)
        if setter := Decorators(names, {}).first_setter(below, *attributes):
            raise NotStaticError(f"@{setter} sets its {attributes[0]}")
        if not is_decorated:
            if function.point.scope.attributes.get(function.name, {}).keys() & attributes:
                raise NotStaticError(f"its {attributes[0]} is assigned to")
            if "__doc__" in attributes:
                docstring_of(self._interpreter, function, is_assigned=False)

    def _style(self) -> Style:
        """Return the style of the framework that is given it, or else FastMCP's, which has more."""
        names, site = self._interpreter.names, self._feature.site
        _, point = sites.expression_at(names, site)
        parts = walk(*children(sites.statement_at(point), with_body=False))
        method = next((e for e in parts if isinstance(e, Attribute) and e.end == site.end), None)
        made = symbol = method and names.symbol(method.value, point)
        if isinstance(symbol, AssignBinding):
            made = names.symbol(unsubscripted(callee(symbol.value)), symbol.point)
        elif isinstance(symbol, ParamBinding):
            made = names.symbol(unsubscripted(hints.unquoted(symbol.node.annotation)), symbol.point)
        framework = frameworks.owner(made.dotted) if made else None
        return framework.style if framework else "fastmcp"

    def _argument(self, param: Param, function: FunctionBinding) -> dict[str, Any]:
        interpreter, point = self._interpreter, function.header

        def field() -> FieldInfo:
            hint = interpreter.annotation(param.annotation, point) if param.annotation else Any
            default = default_of(interpreter, param.default, point) if param.default else None
            info = FieldInfo.from_annotation(hints.with_default(hint, default))
            if hasattr(hint, "__metadata__"):
                parameter = Parameter(param.name, hint)
                text = parameter_text(parameter, (), info.description, None, self._style())
                info.description = text
            if param.default and not isinstance(default, FieldInfo):
                info.default = None
            return info

        if isinstance(info := attempt(field), Unknown):
            return {"name": param.name, "description": info, "required": param.default is None}
        name = info.alias or param.name
        return {"name": name, "description": info.description, "required": info.is_required()}

    def _item(self, given: dict[str, Any], function: FunctionBinding | None) -> Any:
        """Return one item without the parts that cannot be read, or None if it has no name."""
        kind = self._feature.kind
        noun = kind.removesuffix("s").replace("_", " ")
        keys = ("uri", "uri_template", "uriTemplate") if "resource" in kind else ("name",)
        identity = next((given[key] for key in keys if key in given), None)
        if not isinstance(identity, str):
            reason = getattr(identity, "reason", "it is not made by a known function or class")
            of = f" of {function.name}()" if function else ""
            self.unread.append(f"a {noun}{of} cannot be read: {reason}")
            return None
        if kind == "tools":
            return {"name": identity}

        def known(values: dict[str, Any], subject: str) -> dict[str, Any]:
            return {
                key: [known(e, f"an argument of {subject}") for e in value]
                if key == "arguments" and isinstance(value, list)
                else self._known(subject, partial(as_json, value, key))
                for key, value in values.items()
                if key in (*ITEM_KEYS, "**")
            }

        return item_of(known(given, f"the {noun} {identity}"))


def feature_facts(
    interpreter: Interpreter, server: Server, live: Mapping[str, Any]
) -> Iterator[Fact]:
    """Take what source cannot tell of a server from its listing."""
    readers = [(at, FeatureReader(interpreter, each)) for at, each in server.features]
    read = [(at, reader, reader.read()) for at, reader in readers]
    text = cleandoc(live["instructions"] or "").strip()
    for at, reader, keys in read:
        value: dict[str, Any] = {}
        for part in keys["unread"] if reader.unread else ():
            if part not in SECTIONS:
                value[part] = text
                continue
            key = SECTIONS[part]
            others = (
                mounted(e, key, a) for a, r, k in read if r is not reader for e in k.get(part, ())
            )
            taken, own = {each[key] for each in others}, {each[key] for each in keys.get(part, ())}
            # One whose name is computed is whatever the others do not account for.
            is_named = keys.keys() & SECTIONS and not reader.is_handler
            listed = (each for each in map(item_of, live.get(part, ())) if each[key] not in taken)
            items = filter(None, (unmounted(each, key, at) for each in listed))
            value[part] = [each for each in items if each[key] in own or not is_named]
        if value and value.keys() <= live.keys():
            yield reader.fact(keys)._replace(value=value)
