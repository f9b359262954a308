"""Compute the checksum of chosen declarations in a module's source.

A selector is a dotted path from the module to a name, such as `Cart.add`. It selects every
statement of that scope which binds the name, assigns through it or calls one of its methods, so an
added statement changes the checksum as an edited one does. Of a definition it covers the
decorators, the signature and the docstring. A suffix selects more:

    :fields   the body of a class, less its undecorated methods
    :body     the body of a function or class, less the bodies of the functions in it
    :uses     the statements that pass the name on, such as a registration

A selector such as `Agent(instructions)` or `Agent(0)` selects nothing. It leaves that argument out
of the selected statements, because it has no bearing on a tool.
"""

from __future__ import annotations

from binascii import crc32
from collections.abc import Collection, Iterator
from functools import cached_property
from itertools import pairwise

from .statements import Statement, one_line, statements_of

FIELDS, BODY, USES = "fields", "body", "uses"
# Bound by a star import, and by code that reaches into the module's namespace.
_ANY_NAME = "*"
_REFLECTION = ("globals", "vars", "locals", "exec")
# These methods of a server or agent start it or add one item. They leave its other tools alone.
_HARMLESS_METHODS = frozenset({
    "add_function", "add_prompt", "add_resource", "add_tool", "ainvoke", "astream", "invoke",
    "prompt", "resource", "run", "run_async", "run_stream", "run_sync", "stream", "tool",
    "tool_plain",
})  # fmt: skip


class Outline:
    """The statements of one scope, by the names that they bear on."""

    def __init__(self, statements: list[Statement]) -> None:
        self._statements = statements
        self._definitions: dict[str, list[int]] = {}
        self._others: list[int] = []
        for index, each in enumerate(statements):
            found = self._definitions.setdefault(each.name, []) if each.name else self._others
            found.append(index)
        self._inner: dict[str, Outline] = {}
        self._selected: dict[tuple[str, frozenset[str]], list[tuple[int, str]]] = {}
        self._bound: dict[int, dict[str, str]] = {}

    @classmethod
    def of(cls, source: str) -> Outline:
        """Outline a module. Its line endings must be `\\n`."""
        return cls(statements_of(source))

    def checksum(self, selectors: Collection[str]) -> str:
        """Return the checksum of what the selectors select."""
        by_scope: dict[str, list[str]] = {}
        skipped = frozenset(each for each in selectors if each.endswith(")"))
        for selector in selectors:
            if selector not in skipped:
                path, _, name = selector.rpartition(".")
                by_scope.setdefault(path, []).append(name)
        lines = []
        for path, names in sorted(by_scope.items()):
            scope = self
            for name in filter(None, path.split(".")):
                scope = scope._scope(name)
            lines += [path, *scope._lines(names, skipped)]
        return format(crc32("\n".join(lines).encode(errors="surrogatepass")), "08x")

    def _scope(self, name: str) -> Outline:
        if name not in self._inner:
            bodies = (self._statements[index].body for index in self._definitions.get(name, ()))
            self._inner[name] = Outline([each for body in bodies for each in body])
        return self._inner[name]

    def _lines(self, selectors: list[str], skipped: frozenset[str]) -> list[str]:
        for selector in selectors:
            if (selector, skipped) not in self._selected:
                self._selected[selector, skipped] = list(self._select(selector, skipped))
        groups = [self._selected[selector, skipped] for selector in selectors]
        lines = [line for _, line in sorted(each for group in groups for each in group)]
        # Order matters only where a name has several statements. So imports may be sorted freely.
        has_order = any(len({line for _, line in group}) > 1 for group in groups)
        return lines if has_order else sorted(set(lines))

    def _select(self, selector: str, skipped: frozenset[str]) -> Iterator[tuple[int, str]]:
        name, _, extent = selector.partition(":")
        for index in self._definitions.get(name, ()):
            yield index, _written(self._statements[index], skipped, extent)
        if name == "__doc__" and self._statements and self._statements[0].is_string:
            yield 0, _written(self._statements[0], skipped)
        imports = set()
        for index in self._others:
            statement = self._statements[index]
            # Testing the text first spares most statements from being split into tokens.
            if name not in statement.text and index not in self._wildcards:
                continue
            bound = self._names_bound(index)
            if line := bound.get(name) or bound.get(_ANY_NAME):
                # Importing a second module of one package does not bind its name anew.
                if line not in imports:
                    yield index, line
                if statement.tokens[0] == "import":
                    imports.add(line)
            elif bound.keys() & {name, _ANY_NAME} or (
                extent == USES and _passes_on(statement.tokens, name)
            ):
                yield index, _written(statement, skipped)
        for index, function in self._called:
            for statement in _changes(function, name) if name in function.block else ():
                yield index, _written(statement, skipped)

    @cached_property
    def _called(self) -> list[tuple[int, Statement]]:
        """Each call such as `load()` that runs with this scope, and the function that it calls."""
        return [
            (index, self._statements[definition])
            for index in self._others
            if "__name__" not in "".join(self._statements[index].conditions)
            for definition in self._definitions.get(
                self._statements[index].text.partition("(")[0].strip(), ()
            )
        ]

    @cached_property
    def _wildcards(self) -> set[int]:
        return {
            index
            for index in self._others
            if self._statements[index].text.startswith(("from", *_REFLECTION))
            and _ANY_NAME in self._names_bound(index)
        }

    def _names_bound(self, index: int) -> dict[str, str]:
        """Map each name that a statement binds or changes to its import, or else to ""."""
        if index not in self._bound:
            statement = self._statements[index]
            if statement.tokens[0] in ("import", "from"):
                conditions = one_line(statement.conditions)
                found = {name: f"{conditions} {line}" for name, line in _imports(statement.tokens)}
            else:
                found = dict.fromkeys(_targets(statement.tokens), "")
            self._bound[index] = found
        return self._bound[index]


def _written(statement: Statement, skipped: frozenset[str], extent: str = "") -> str:
    """Write a statement on one line, with as much of its body as `extent` selects."""
    line = one_line([*statement.conditions, statement.text], skipped)
    if not statement.name:
        return line
    if extent == BODY or (extent == FIELDS and statement.is_class):
        members = (each for each in statement.body if extent == BODY or not _is_plain_method(each))
        return f"{line} {{ {' ; '.join(_written(each, skipped, FIELDS) for each in members)} }}"
    return line if statement.is_class else f"{line} : {one_line([statement.docstring])}"


def _changes(function: Statement, name: str) -> list[Statement]:
    """List the statements of a function that change a name from outside it."""
    found = [each for each in function.body if not each.name and name in _targets(each.tokens)]
    is_global = any(each.tokens[0] == "global" for each in found)
    is_local = name in function.tokens or any(
        each.tokens[:2] not in ([name, "."], [name, "["]) and each.tokens[0] != "del"
        for each in found
    )
    return found if is_global or not is_local else []


def _is_plain_method(statement: Statement) -> bool:
    is_function = bool(statement.name) and not statement.is_class
    return is_function and statement.text[0] != "@" and not statement.name.endswith("__")


def _imports(tokens: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each name that an import binds, with an import of that name alone."""
    split = tokens.index("import") + 1 if "import" in tokens else 0
    head = " ".join(tokens[:split])
    for item in " ".join(each for each in tokens[split:] if each not in "()").split(","):
        if words := item.split():
            # `import a.b` binds `a`, just as `import a.c` does.
            words = words if "as" in words else words[:1]
            yield words[-1], " ".join([head, *words])


def _targets(tokens: list[str]) -> list[str]:
    """List the names that a statement binds, assigns through or calls a method of."""
    first, pairs = tokens[0], list(pairwise(tokens))
    if first in _REFLECTION and tokens[1:2] == ["("]:
        return [_ANY_NAME]
    if first in ("del", "global", "nonlocal", "setattr", "delattr", "case"):
        return tokens[1:]
    names = [after for before, after in pairs if before == "as"]
    names += [tokens[at - 1] for at, pair in enumerate(pairs) if pair == (":", "=")]
    if "for" in tokens[:2] and "in" in tokens:
        return names + tokens[: tokens.index("in")]
    assigned = _assigned(tokens)
    is_method_call = not assigned and tokens[1:2] in (["."], ["["], ["("])
    return names + assigned + [first] * (is_method_call and _is_changed(tokens, 0))


def _assigned(tokens: list[str]) -> list[str]:
    """List the tokens of an assignment's targets, less subscripts and the annotation."""
    targets: list[str] = []
    waiting: list[str] = []
    # For each open bracket, whether it is a subscript or a call, as opposed to unpacking.
    brackets: list[bool] = []
    for before, token, after in zip(["=", *tokens], tokens, [*tokens[1:], ""], strict=False):
        if token in "([{":
            brackets.append(before not in "=,([*")
        elif token in ")]}":
            del brackets[-1:]
        elif brackets or token not in ("=", ":", "lambda"):
            waiting += [token] * (not any(brackets))
        elif token != "=":
            return targets + waiting * (token == ":")
        elif after != "=" and (before not in "=!<>" or waiting[-2:] in (["<", "<"], [">", ">"])):
            targets, waiting = targets + waiting, []
    return targets


def _is_changed(tokens: list[str], at: int) -> bool:
    """Whether what follows the name at `at` may change the object, as a method call may."""
    following = tokens[at + 1 : at + 4]
    if following[:1] == ["("]:
        return tokens[at] == "super"
    return not (following[::2] == [".", "("] and following[1] in _HARMLESS_METHODS)


def _passes_on(tokens: list[str], name: str) -> bool:
    """Whether a statement does more with a name than call it."""
    return any(_is_changed(tokens, at) for at, token in enumerate(tokens) if token == name)
