"""Works out how a dispatch module reaches a tool, and how it validates and passes arguments."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import Any

from ..discover.candidates import Candidate
from ..discover.markers import Placed
from ..discover.signature import Read, Signature
from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Binding
from ..model.call_plan import Field, Plan, Target
from ..model.diagnostics import Report
from ..model.references import ANY, Unspellable, literal, reference
from ..model.spec import Absent, ToolSpec
from ..schema.describe import own_defaults
from ..source.nodes import Param
from .unparse import Unparser

_GENERATOR = re.compile(r"\0[\w.]+:(?:Async)?(?:Generator|Iterator|Iterable)\0")


def _support(name: str) -> str:
    return reference(".support", name)


@dataclass
class Resolved:
    """A tool's spec, with what was learnt in making it."""

    found: Candidate
    spec: ToolSpec
    signature: Signature
    # "method" for one that needs an instance; else "staticmethod", "classmethod" or None.
    binder: str | None
    has_supplied: bool
    model: Placed | None
    model_facts: Provenance
    # Whether its description is from somewhere other than its own docstring.
    is_described: bool


class Planner:
    def __init__(self, interpreter: Interpreter, tool: Resolved, report: Report) -> None:
        self._names = interpreter.names
        self._typed = Unparser(interpreter, exact=False)
        self._exact = Unparser(interpreter, exact=True)
        self._tool = tool
        self._report = report
        self._entry: dict[str, Any] = {}

    def plan(self, validator: tuple[dict[str, Any], bool] | None, omissible: list[str]) -> Plan:
        """`validator` is the frozen core schema, if it is plain data."""
        tool, entry = self._tool, self._entry
        found, spec, signature = tool.found, tool.spec, tool.signature
        target, receiver = self._target(found.wrapper or found.function, found)
        roots = (
            f for r in signature.read.values() for f in r.provenance.reach(into_definitions=False)
        )
        exact = validator is None or tool.model is not None or any(f.replaced for f in roots)
        returns = found.function.node["returns"]
        returns = self._typed.hint(returns, signature.point) if returns else ANY
        if _GENERATOR.match(returns):
            # The runtime gathers what a generator yields, so the hint says little of the result.
            returns, target["is_async"] = ANY, False
        # A decorator may change what a call returns, and only a type checker would know.
        is_bare = all(
            marker or tool.binder in ("staticmethod", "classmethod")
            for _, marker in found.decorators
        )
        plan = Plan(
            name=spec.name,
            source=spec.source,
            target=target,
            fields=[
                self._field(each.name, each.default, exact, omissible) for each in spec.parameters
            ],
            exact=exact,
            fresh=dict.fromkeys(omissible, "None") | self._mutable_defaults(),
            arguments=self._arguments(target["function"]),
            takes_hidden=bool(spec.hidden or tool.has_supplied),
            returns=returns,
            call_returns=returns if is_bare else ANY,
            entry=entry,
        )
        if receiver:
            plan["receiver"] = receiver
        if found.twin:
            self._add_twin(plan, found.twin)
        if tool.model:
            self._add_model(plan, tool.model)
        if exact:
            self._add_late_names()
            entry |= {"own_defaults": names} if (names := own_defaults(spec)) else {}
        elif validator:
            entry |= {"nulls_first": True} if validator[1] else {}
            entry["validator"] = validator[0]
        entry |= {"async": True} if spec.is_async else {}
        entry |= {"options": dict(sorted(spec.options.items()))} if spec.options else {}
        self._add_for_verify()
        if spec.hidden:
            entry["hidden"] = [
                {"name": h.name, "required": h.required, "kind": h.kind} for h in spec.hidden
            ]
        return plan

    def _add_for_verify(self) -> None:
        """Notes what was given by hand, and so cannot be compared with the live function."""
        tool, reads = self._tool, self._tool.signature.read
        advertised = [
            name for name, read in reads.items() if any(f.replaced for f in read.provenance.reach())
        ]
        if tool.spec.given_schema is not None:
            advertised = [each.name for each in tool.spec.parameters]
        elif any(provenance.replaced for provenance in tool.model_facts.reach()):
            advertised = list(tool.spec.model.model_fields)
        self._entry |= {"advertised": advertised} if advertised else {}
        self._entry |= {"described": True} if tool.is_described else {}

    def _target(self, function: Binding, found: Candidate | None) -> tuple[Target, str | None]:
        scope, binder = function.point.scope, self._tool.binder
        owner = self._tool.found.owner or scope.owner
        markers = [marker for _, marker in found.decorators if marker] if found else []
        is_wrapped = any(marker.framework != "toolfreeze" for marker in markers)
        receiver, lazy = None, False
        if binder == "method" and owner:
            self._entry["owner"] = owner.source
            local = not self._typed.is_importable(owner)
            receiver = f"instance: {ANY if local else reference(owner.module, owner.qualname)}"
            text = f"instance.{function.name}"
            if function.name.startswith("__") and not function.name.endswith("__"):
                text = f"instance._{owner.name.lstrip('_')}{function.name}"
            if is_wrapped:
                text = f"{_support('method_of')}(instance, {literal(text.partition('.')[2])})"
        elif "<locals>" in function.qualname:
            self._entry["nested"] = True
            receiver, text = (
                f"function: {reference('collections.abc', 'Callable')}[..., {ANY}]",
                "function",
            )
        else:
            text = reference(function.module, function.qualname)
            text = f"{_support('function_of')}({text})" if is_wrapped else text
            top = function
            while top.point.scope.owner:
                top = top.point.scope.owner
            lazy = self._names.branches.runs(top.point) is not True
        return Target(function=text, is_async=function.node["is_async"], lazy=lazy), receiver

    def _add_twin(self, plan: Plan, twin: Binding) -> None:
        function = self._tool.found.function
        if twin.point.scope is function.point.scope and "nested" not in self._entry:
            plan["twin"] = self._target(twin, None)[0]
        elif twin.point.scope.kind == "module" and "receiver" not in plan:
            plan["twin"] = Target(
                function=reference(twin.module, twin.name), is_async=True, lazy=False
            )
        else:
            self._report(
                "dropped-option", f"its coroutine {twin.name} has no import path, and is not used"
            )

    def _add_model(self, plan: Plan, model: Placed) -> None:
        symbol = self._names.symbol(*model)
        if isinstance(symbol, Binding) and self._exact.is_importable(symbol):
            plan["model"] = reference(symbol.module, symbol.qualname)
            self._entry["model"] = symbol.source
        else:
            self._report(
                "local-class", "its argument model has no import path: define it at top level"
            )

    def _field(self, name: str, default: Any, exact: bool, omissible: list[str]) -> Field:
        read = self._tool.signature.read.get(name)
        required = default is Absent.NONE and name not in omissible
        if read is None or read.node["annotation"] is None:
            # Its type comes from a schema written by hand, or was knowingly left out.
            return Field(name=name, hint=ANY, required=required)
        point = self._tool.signature.point
        if not exact:
            return Field(
                name=name, hint=self._typed.hint(read.node["annotation"], point), required=required
            )
        live = []
        try:
            hint = self._exact.hint(read.node["annotation"], point)
        except Unspellable:
            self._check_reachable(read)
            hint = self._typed.hint(read.node["annotation"], point)
            live.append("annotation")
        if read.has_field_default and read.node["default"]:
            try:
                if live:
                    raise Unspellable
                hint = self._exact.annotated(hint, [read.node["default"]], point)
            except Unspellable:
                live.append("default")
        if live:
            self._entry["source"] = self._tool.found.function.source
            self._entry.setdefault("live", {})[name] = live
        return Field(name=name, hint=hint, required=required)

    def _check_reachable(self, read: Read) -> None:
        """An annotation that is taken from the live function can see only its module's globals."""
        top = self._tool.signature.point.scope.top
        is_postponed = any(
            b.node == ("__future__", "annotations") for b in top.bindings.get("annotations", ())
        )
        for provenance in read.provenance.uses:
            binding = provenance.binding
            if binding is None:
                continue
            is_text = is_postponed or read.provenance.quoted
            is_local = binding.point.scope.kind != "module" and not self._exact.is_importable(
                binding
            )
            if (
                is_text and is_local and binding.kind != "typevar"
            ) or self._names.branches.is_type_checking_only(binding.point):
                self._report(
                    "local-class",
                    f"parameter {read.parameter.name}: {binding.name} cannot be reached from an "
                    "annotation that is a string at run time: define it at top level",
                    read.parameter.name,
                )

    def _add_late_names(self) -> None:
        """Names that real classes, or live annotations, expect among their modules' globals."""
        roots = {name: read.provenance for name, read in self._tool.signature.read.items()}
        late = set()
        for name, root in [*roots.items(), ("", self._tool.model_facts)]:
            direct = (
                set()
                if name in self._entry.get("live", ())
                else set(root.reach(into_definitions=False))
            )
            inside = {
                each
                for provenance in root.reach()
                if provenance.is_definition
                for each in provenance.reach()
            }
            for provenance in root.reach():
                for binding in (
                    provenance.late if provenance in inside or provenance not in direct else ()
                ):
                    if binding.kind in ("from", "import") and binding.point.scope.kind == "module":
                        origin = ":".join(binding.node) if binding.kind == "from" else binding.node
                        late.add((binding.module, binding.name, origin))
                    else:
                        why = f"{binding.dotted} is defined only for type checkers"
                        self._report("local-class", why, name or None)
        if late:
            self._entry["late"] = sorted(late)

    def _mutable_defaults(self) -> dict[str, str]:
        fresh = {}
        for parameter in self._tool.spec.parameters:
            read = self._tool.signature.read.get(parameter.name)
            expr = read and read.node["default"]
            # A default given by name is shared on purpose.
            if (
                expr
                and expr[0] not in ("name", "attr")
                and isinstance(parameter.default, list | dict | set)
            ):
                try:
                    fresh[parameter.name] = self._exact.value(expr, self._tool.signature.point)
                except Unspellable:
                    continue
        return fresh

    def _arguments(self, function: str) -> list[str]:
        tool = self._tool
        keywords = f"{_support('fields_of')}(arguments)" if tool.model else "arguments"
        hidden = {each.name for each in tool.spec.hidden}
        if tool.model and (shared := sorted(hidden & tool.spec.model.model_fields.keys())):
            keywords = f"{_support('without')}({keywords}, {', '.join(map(literal, shared))})"
        positional = [param for param in tool.signature.passed if param["kind"] == "positional"]
        spelled = [
            self._by_position(param, "hidden" if param["name"] in hidden else keywords, function)
            for param in positional
        ]
        for source in [keywords, "hidden"] if hidden or tool.has_supplied else [keywords]:
            taken = [
                literal(p["name"])
                for p in positional
                if (p["name"] in hidden) == (source == "hidden")
            ]
            spelled.append(
                f"**{_support('without')}({source}, {', '.join(taken)})" if taken else f"**{source}"
            )
        return spelled

    def _by_position(self, param: Param, source: str, function: str) -> str:
        name = literal(param["name"])
        read = self._tool.signature.read.get(param["name"])
        if param["default"] is None or (read and read.has_field_default):
            return f"{source}[{name}]"
        default = f"{_support('default_of')}({function}, {name})"
        if read and type(read.parameter.default) in (str, int, float, bool, type(None)):
            default = literal(read.parameter.default)
        return f"{source}.get({name}, {default})"
