"""Works out a tool's output schema: the one that its framework sends, if that sends any."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

from ..evaluate.errors import NotStaticError
from ..evaluate.hints import clear_typing_caches
from ..evaluate.interpreter import Interpreter
from ..evaluate.provenance import Provenance
from ..evaluate.scopes import Placed
from ..frameworks.interface import matches
from ..model.spec import Style
from ..schema.describe import Schema, describe_output, output_schema_of
from ..schema.normalize import normalize
from .options import ToolOptions
from .sites import mentioned


class Output(NamedTuple):
    """`unknown` says why source cannot tell the schema that an MCP server lists."""

    schema: Schema | None = None
    unknown: str | None = None


class OutputReader:
    """`is_unpacked` means that frozen calls answer, which take a result object apart."""

    def __init__(self, interpreter: Interpreter, is_unpacked: bool) -> None:
        self._interpreter = interpreter
        self._is_unpacked = is_unpacked
        self._schemas: dict[object, list[tuple[object, Schema | None]]] = {}

    def read(self, options: ToolOptions, style: Style) -> Output:
        function, sender = options.candidate.function, options.sender
        if written := options.candidate.handwritten:
            output = written.definition.output_schema
            return Output(normalize(dict(output)) if output else None)
        if (listing := options.candidate.listing) and "output" in listing.value:
            return Output(listing.value["output"] or None)
        returns = function.node.returns and (function.node.returns, function.header)
        is_off = options.is_structured is False or (sender and not sender.sends_output_schema)
        if is_off or options.has_artifact or not (placed := options.output_schema or returns):
            return Output()
        server = sender if sender and "mcp" in sender.providers else None
        try:
            if options.output_schema:
                return Output(normalize(self._interpreter.evaluate(*placed)))
            hint = self._hint(placed)
            if server and hint in server.unstructured_types and not options.is_structured:
                return Output()
            return Output(self._built(output_schema_of if server else describe_output, hint, style))
        except Exception as problem:
            if not server:
                return Output()
            # Version 1 of the SDK lists a schema for MCP's content blocks.
            blocks = ("mcp.*",) if self._is_unpacked else ()
            named = mentioned(self._interpreter.names, *placed)
            if any(matches(each, (*server.unstructured_classes, *blocks)) for each in named):
                return Output()
            if recorded := options.recorded.keyword("output", "", placed):
                return Output(recorded["schema"] or None)
            return Output(unknown=str(problem).partition("\n")[0])

    def _hint(self, placed: Placed) -> Any:
        with self._interpreter.recording(Provenance()) as provenance:
            hint = self._interpreter.annotation(*placed)
        if any(each.replaced for each in provenance.reach()):
            raise NotStaticError("`types` says what a model may send, and not what is returned")
        return hint

    def _built(
        self, build: Callable[[Any, Style], Schema | None], hint: object, style: Style
    ) -> Schema | None:
        # Neither equality nor repr is a safe key alone: equal unions may differ in order, and two
        # classes may have one name.
        similar = self._schemas.setdefault((build, repr(hint), style), [])
        for other, schema in similar:
            if other == hint:
                return schema
        clear_typing_caches()
        similar.append((hint, build(hint, style)))
        return similar[-1][1]
