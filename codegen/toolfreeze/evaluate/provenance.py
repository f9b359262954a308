"""What a value was built from, as far as that affects the generated dispatch code."""

from __future__ import annotations

from dataclasses import dataclass, field

from ..source.walk import reachable
from .scopes import Binding, ClassBinding, TypeStatementBinding


@dataclass(eq=False)
class Provenance:
    """What was recorded while one binding or annotation was evaluated, and what it uses."""

    binding: Binding | None = None
    # Bindings that exist only under TYPE_CHECKING.
    type_checking_only: list[Binding] = field(default_factory=list)
    # Whether it holds a quoted annotation, and a type that the `types` setting replaces.
    quoted: bool = False
    replaced: bool = False
    follows_set_order: bool = False
    # Descriptions and examples that were left out because they are known only at run time.
    dropped: list[str] = field(default_factory=list)
    uses: dict[Provenance, None] = field(default_factory=dict)

    @property
    def is_definition(self) -> bool:
        """Whether this is of a class or named alias, which resolves its own annotations."""
        return isinstance(self.binding, ClassBinding | TypeStatementBinding)

    def reach(self, *, into_definitions: bool = True) -> list[Provenance]:
        """Return this record and every one that it uses, directly or not."""
        return reachable(
            [self], lambda each: (u for u in each.uses if into_definitions or not u.is_definition)
        )
