"""Bound the time and memory that pydantic spends on one call's arguments.

Pydantic tries each member of a union that has no discriminator. Where several members lead back to
the union through the same key, each level of nesting multiplies the work, for valid arguments too.
It also keeps an error for every bad item of a collection, and for every member that it tried.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from contextlib import suppress

from pydantic_core import SchemaValidator, from_json

from . import core_schemas
from .core_schemas import ARRAYS, INPUTS, MAPPINGS, SAME_VALUE, Node, children, map_children

_MAX_REPEATS = 500_000
_MAX_REPEATS_WITH_ERRORS = 20_000
# Stand-ins for a key: any index of an array, and any key of an object.
_ITEM, _ANY_KEY = 0, 1


class RecursiveUnions:
    """The unions of a schema that validate a nested value once for each of several members.

    Attributes:
        ids: The `id` of each such node. Empty for nearly every schema.
        limit: The most `repeats` that one call may cause.
    """

    def __init__(self, root: Node) -> None:
        self.ids: set[int] = set()
        # By key, the most members of one union that validate the value under it.
        self._factors: Counter[str | int] = Counter()
        self._definitions = {each["ref"]: each for each in root.get("definitions", ())}
        nodes = list(core_schemas.walk(root, INPUTS))
        # A model with its own `__init__` is validated by its class, which keeps every error.
        keeps_errors = any(node.get("custom_init") for node in nodes)
        self.limit = _MAX_REPEATS_WITH_ERRORS if keeps_errors else _MAX_REPEATS
        parents: dict[int, set[int]] = defaultdict(set)
        for node in nodes:
            for child in self._children(node, INPUTS):
                parents[id(child)].add(id(node))
        for union in (node for node in nodes if node.get("type") == "union"):
            ancestors, waiting = set[int](), [id(union)]
            for each in waiting:
                waiting += parents[each] - ancestors
                ancestors |= parents[each]
            routes = self._routes(union, ancestors, ())
            for key, count in routes.items():
                if (factor := count + (routes[_ANY_KEY] if isinstance(key, str) else 0)) > 1:
                    self.ids.add(id(union))
                    self._factors[key] = max(self._factors[key], factor)

    def _routes(self, node: Node, targets: set[int], within: tuple[int, ...]) -> Counter[str | int]:
        """Count, by key, how often `node` passes a part of its value to one of `targets`."""
        routes: Counter[str | int] = Counter()
        if id(node) in within or id(node) not in targets:
            return routes
        routes.update({key for key, child in _parts(node) if id(child) in targets})
        for child in self._children(node, SAME_VALUE):
            below = self._routes(child, targets, (*within, id(node)))
            # Any other node with several children, such as a tagged union, runs one of them.
            routes = routes + below if node.get("type") == "union" else routes | below
        return routes

    def _children(self, node: Node, keys: tuple[str, ...]) -> Iterator[Node]:
        if referred := self._definitions.get(node.get("schema_ref")):
            yield referred
        yield from children(node, keys)

    def repeats(self, data: object) -> int:
        """Count how often the values in `data` are validated, beyond once each."""
        factors = self._factors.get
        per_item, per_key = factors(_ITEM, 1), factors(_ANY_KEY, 1)
        total = 0
        waiting = [(data, 1)]
        for value, times in waiting:
            total += times - 1
            if isinstance(value, dict):
                waiting += [(item, times * factors(key, per_key)) for key, item in value.items()]
            elif isinstance(value, list):
                waiting += [(item, times * per_item) for item in value]
            elif isinstance(value, str) and value.lstrip().startswith(("{", "[")):
                # `Json[...]`, or a user's validator, may parse it.
                with suppress(ValueError, TypeError):
                    waiting.append((from_json(value), times))
        return total


def terse_validator(root: Node, unions: Collection[int]) -> SchemaValidator:
    """Build a validator that accepts the same values, and collects few errors.

    A collection stops at its first bad item, and each of `unions`, by id, gives a single error.
    """

    def copy(node: Node) -> Node:
        made = map_children(node, copy, INPUTS)
        if node.get("type") in (*ARRAYS, *MAPPINGS, "tuple"):
            made["fail_fast"] = True
        elif id(node) in unions and "custom_error_type" not in node:
            made["custom_error_type"] = "no_match"
            made["custom_error_message"] = "it, or a value inside it, matches none of its types"
        return made

    return core_schemas.validator_of(copy(root))


def _parts(node: Node) -> Iterator[tuple[str | int, Node]]:
    """Yield each key that `node` reads in its value, with the node that validates what is there."""
    yield from ((_ITEM, child) for child in children(node, ("items_schema",)))
    yield from ((_ANY_KEY, child) for child in children(node, ("values_schema", "extras_schema")))
    for name, field in core_schemas.own_fields(node).items():
        if node["type"] == "named-tuple":
            yield _ITEM, field
        yield from ((key, field) for key in core_schemas.input_keys(name, field))
