"""What evaluating a type brought to light that its dispatch code must allow for."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from .scopes import Binding


@dataclass(eq=False)
class Provenance:
    """The facts of one binding's value, or of one annotation, and links to those it uses."""

    binding: Binding | None = None
    # Bindings that exist only under TYPE_CHECKING.
    late: list[Binding] = field(default_factory=list)
    # Whether it holds a quoted annotation, and a type that the `types` setting replaces.
    quoted: bool = False
    replaced: bool = False
    # Descriptions and examples that could not be folded, and were left out.
    dropped: list[str] = field(default_factory=list)
    uses: dict[Provenance, None] = field(default_factory=dict)

    @property
    def is_definition(self) -> bool:
        """Whether this is of a class or named alias, which resolves its own annotations."""
        return self.binding is not None and self.binding.kind in ("class", "type")

    def reach(self, *, into_definitions: bool = True) -> Iterator[Provenance]:
        """These facts and all that they use."""
        seen, waiting = {self}, [self]
        while waiting:
            provenance = waiting.pop()
            yield provenance
            for used in provenance.uses:
                if used not in seen and (into_definitions or not used.is_definition):
                    seen.add(used)
                    waiting.append(used)
