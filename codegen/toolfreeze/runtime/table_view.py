"""One table as a Toolset sees it. A Toolset has one view for each side that `+` joined."""

from __future__ import annotations

import json

from .errors import FunctionSchemaError

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Collection, Iterable, Mapping
    from typing import Any

    from .hooks import After, Around, Before
    from .providers.base import Provider
    from .refinement import Refinement
    from .table import Needs, Record, Table

_MAX_NAME = 64


def check_name(name: object) -> None:
    if not isinstance(name, str):
        raise TypeError(f"a tool's name is a string, not {type(name).__name__}")


def is_strict(definition: Mapping[str, Any]) -> bool:
    """Whether a definition, in any provider's format, asks for strict arguments."""
    holders = [definition, *(each for each in definition.values() if isinstance(each, dict))]
    return any(each.get("strict") is True for each in holders)


class TableView:
    """A table with its prefix, selection, bindings and hooks. Each change makes a new TableView."""

    prefix: str = ""
    # Here and in the next two, names are the table's own, without the prefix.
    selection: frozenset[str] | None = None
    functions: Mapping[str, Callable[..., Any]] = {}
    refinements: Mapping[str, Refinement] = {}
    values: Mapping[str, object] = {}
    # The most recently bound comes first.
    instances: tuple[object, ...] = ()
    before: tuple[Before, ...] = ()
    around: tuple[Around, ...] = ()
    after: tuple[After, ...] = ()

    def __init__(self, table: Table) -> None:
        self.table = table
        self.fixed: bool = vars(type(table)).get("_fixed", False)
        self.portable: bool = vars(type(table)).get("_portable", False)

    def changed(self, **fields: object) -> TableView:
        view = object.__new__(TableView)
        vars(view).update(vars(self), **fields)
        return view

    def names(self) -> Collection[str]:
        """The selected tools' own names, in the table's order."""
        names = self.table.names()
        if self.selection is None:
            return names
        return [name for name in names if name in self.selection]

    def offers(self, name: str) -> bool:
        """Whether this view has a selected tool whose prefixed name is `name`."""
        own = name.removeprefix(self.prefix)
        return (
            name.startswith(self.prefix)
            and (self.selection is None or own in self.selection)
            and own in self.table.names()
        )

    def record(self, name: str) -> Record:
        """Return the record of a tool that this view offers, as renamed and refined here."""
        record = self.table.record(name.removeprefix(self.prefix))
        if refinement := self.refinement(name):
            record = refinement.record(record)
        return {**record, "name": name} if self.prefix else record

    def refinement(self, name: str) -> Refinement | None:
        return self.refinements.get(name.removeprefix(self.prefix))

    def needs(self, name: str) -> Needs:
        """Return what the app must supply to a tool that this view offers."""
        # A standalone package of the first release can tell only by loading the tool.
        return getattr(self.table, "needs", self.table.tool)(name.removeprefix(self.prefix))

    def check_disjoint(self, other: TableView) -> None:
        """Raise if both views offer the same name. The cost is that of the smaller view."""
        small, large = sorted((self, other), key=lambda view: len(view._candidates()))
        names = [small.prefix + name for name in small._candidates()]
        if clashes := sorted(name for name in names if large.offers(name) and small.offers(name)):
            shown = ", ".join(map(repr, clashes[:5])) + (", ..." if len(clashes) > 5 else "")
            raise ValueError(
                f"duplicate tool name {shown}: give one side a prefix with `.prefixed(...)`, "
                "or leave the tool out with `.select(...)`"
            )

    def _candidates(self) -> Collection[str]:
        return self.table.names() if self.selection is None else self.selection

    def frozen(self, provider: str) -> list[dict[str, Any]] | None:
        """The table's frozen list, if it can be sent as it is."""
        if self.prefix or self.refinements or self.selection is not None:
            return None
        try:
            return self.table.frozen_schemas(provider)
        except FunctionSchemaError:
            return None  # `definitions` raises it, unless the provider's name is misspelt.

    def definitions(self, provider: Provider, *, frozen: bool = True) -> list[dict[str, Any]]:
        """Build a fresh definition of each selected tool, from the frozen list or the records."""
        if self.selection is not None and not self.selection:
            return []
        stored = self.table.frozen_schemas(provider.NAME) if frozen else None
        if stored is None:
            from .options import is_listed

            records = json.loads(json.dumps([self.table.record(name) for name in self.names()]))
            listed = [each for each in records if is_listed(each, provider.NAME)]
            named = [(r["name"], provider.define(r, r["input_schema"], False)) for r in listed]
        else:
            named = [(provider.parts(each)[0], each) for each in provider.split(stored)]
        if self.refinements:
            named = [(name, self._refined(name, each, provider)) for name, each in named]
        return [
            provider.rename(definition, self.prefix + name) if self.prefix else definition
            for name, definition in named
            if self.selection is None or name in self.selection
        ]

    def _refined(self, name: str, definition: dict[str, Any], provider: Provider) -> dict[str, Any]:
        if name not in self.refinements:
            return definition
        refinement = self.refinements[name]
        record = json.loads(json.dumps(refinement.record(self.table.record(name))))
        parameters = provider.parts(definition)[2]
        schema = refinement.schema(parameters) if parameters else record["input_schema"]
        return provider.define(record, schema, is_strict(definition))

    def refine(
        self, name: str, description: str | None, choices: Mapping[str, Iterable[object]]
    ) -> TableView:
        from .refinement import Refinement

        made = Refinement(self.record(name), description, choices, self.refinement(name))
        return self.changed(refinements={**self.refinements, name.removeprefix(self.prefix): made})

    def bind(self, instances: tuple[object, ...], values: Mapping[str, object]) -> TableView:
        # Dropping what is replaced keeps a Toolset that is bound again and again from growing.
        replaced = set(map(type, instances))
        kept = [each for each in self.instances if type(each) not in replaced]
        return self.changed(instances=(*instances[::-1], *kept), values={**self.values, **values})

    def select(self, names: Iterable[str], tags: set[str], categories: set[str]) -> TableView:
        chosen = {name.removeprefix(self.prefix) for name in names if self.offers(name)}
        if tags or categories:
            for name in self.names():
                options = self.table.record(name).get("options", {})
                if options.get("category") in categories or tags & {*options.get("tags", ())}:
                    chosen.add(name)
        return self.changed(selection=frozenset(chosen))

    def prefixed(self, prefix: str) -> TableView:
        is_word = prefix.isascii() and prefix.replace("-", "_").isidentifier()
        if prefix and (not is_word or prefix.startswith("-")):
            raise ValueError(
                f"the prefix {prefix!r} must start with a letter or `_`, "
                "and hold only letters, digits, `_` and `-`"
            )
        for name in self.names():
            if _MAX_NAME - len(prefix) < len(self.prefix + name) <= _MAX_NAME:
                raise ValueError(
                    f"the prefix {prefix!r} takes {self.prefix + name!r} past the {_MAX_NAME} "
                    "characters that providers allow a name"
                )
        return self.changed(prefix=prefix + self.prefix)

    def with_hooks(
        self, before: Before | None, around: Around | None, after: After | None
    ) -> TableView:
        return self.changed(
            before=self.before if before is None else (before, *self.before),
            around=self.around if around is None else (around, *self.around),
            after=self.after if after is None else (*self.after, after),
        )
