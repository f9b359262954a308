"""Converts libcst statements to syntax nodes, in the way that `expressions` describes."""

from collections.abc import Iterable, Iterator
from typing import Any

import libcst as cst

from . import nodes
from .expressions import OPERATORS, Expressions, normalized
from .nodes import Body, Expr, Statement
from .walk import dotted

_Clause = cst.Try | cst.TryStar | cst.Else | cst.Finally


class Statements(Expressions):
    """Converts the statements of one text."""

    def body(self, statements: Iterable[cst.CSTNode]) -> Body:
        found: list[Statement] = []
        for line in statements:
            for node in line.body if type(line) is cst.SimpleStatementLine else [line]:
                first = len(self.starts)
                found += [self.spanning(first, made) for made in self.converter(node)(node)]
        return tuple(found)

    def _block(self, suite: cst.BaseSuite) -> Body:
        self.take(":")
        return self.body(suite.body)

    def _clause(self, keyword: str, node: _Clause | None) -> Body:
        if node is None:
            return ()
        self.take(keyword)
        return self._block(node.body)

    def _keyword(self, keyword: str, node: cst.CSTNode) -> None:
        """Take a keyword, and any `async` or `lazy` before it."""
        if getattr(node, "asynchronous", None):
            self.take("async")
        elif type(node).__name__.startswith("Lazy"):
            self.take("lazy")
        self.take(keyword)

    def _Pass(self, node: cst.Pass) -> Body:
        self.take("pass")
        return ()

    def _Break(self, node: cst.Break | cst.Continue) -> Iterator[Statement]:
        self.take(keyword := type(node).__name__.lower())
        yield nodes.Jump(keyword)

    _Continue = _Break

    def _Expr(self, node: cst.Expr) -> Iterator[Statement]:
        yield nodes.ExprStatement(self.expression(node.value))

    def _Assign(self, node: cst.Assign) -> Iterator[Statement]:
        targets = tuple(self.expression(each.target) for each in node.targets)
        yield nodes.Assign(targets, self.expression(node.value))

    def _AnnAssign(self, node: cst.AnnAssign) -> Iterator[Statement]:
        target, hint = self.expression(node.target), self.expression(node.annotation.annotation)
        yield nodes.AnnAssign(target, hint, self.optional(node.value))

    def _AugAssign(self, node: cst.AugAssign) -> Iterator[Statement]:
        target = self.expression(node.target)
        operator = OPERATORS[type(node.operator).__name__.removesuffix("Assign")]
        yield nodes.AugAssign(target, operator, self.after(f"{operator}=", node.value))

    def _Return(self, node: cst.Return) -> Iterator[Statement]:
        self.take("return")
        yield nodes.Return(self.optional(node.value))

    def _Raise(self, node: cst.Raise) -> Iterator[Statement]:
        self.take("raise")
        exception = self.optional(node.exc)
        yield nodes.Raise(exception, self.after("from", node.cause.item) if node.cause else None)

    def _Assert(self, node: cst.Assert) -> Iterator[Statement]:
        yield nodes.Assert(self.after("assert", node.test), self.optional(node.msg))

    def _Del(self, node: cst.Del) -> Iterator[Statement]:
        yield nodes.Delete(self.after("del", node.target))

    def _Global(self, node: cst.Global | cst.Nonlocal) -> Iterator[Statement]:
        self.take(type(node).__name__.lower())
        names = tuple(self.identifier(each.name) for each in node.names)
        yield nodes.Global(names, type(node) is cst.Nonlocal)

    _Nonlocal = _Global

    def _aliases(self, names: Iterable[Any] | cst.ImportStar) -> list[tuple[str, str | None]]:
        if isinstance(names, cst.ImportStar):
            self.take("*")
            return [("*", None)]
        return [(dotted(self.expression(e.name)) or "", self._as_name(e.asname)) for e in names]

    def _as_name(self, node: cst.AsName | None) -> str | None:
        return dotted(self.after("as", node.name)) if node else None

    def _Import(self, node: cst.Import) -> Iterator[Statement]:
        self._keyword("import", node)
        for name, alias in self._aliases(node.names):
            yield nodes.Import(name, alias)

    _LazyImport = _Import

    def _ImportFrom(self, node: cst.ImportFrom) -> Iterator[Statement]:
        self._keyword("from", node)
        module = node.module and dotted(self.expression(node.module))
        self.take("import")
        names = self._aliases(node.names)
        if node.rpar:
            self.take(")")
        for name, alias in names:
            yield nodes.ImportFrom(module or "", len(node.relative), name, alias)

    _LazyImportFrom = _ImportFrom

    def _TypeAlias(self, node: cst.TypeAlias) -> Iterator[Statement]:
        self.take("type")
        name, params = self.identifier(node.name), self._type_params(node.type_parameters)
        yield nodes.TypeStatement(name, params, self.expression(node.value))

    def _type_params(self, node: cst.TypeParameters | None) -> tuple[nodes.TypeParam, ...]:
        return self.parts(self._type_param, node.params) if node else ()

    def _type_param(self, node: cst.TypeParam) -> nodes.TypeParam:
        name = self.identifier(node.param.name)
        bound = self.optional(node.param.bound) if type(node.param) is cst.TypeVar else None
        return nodes.TypeParam(name, bound, self.optional(node.default))

    def _FunctionDef(self, node: cst.FunctionDef | cst.ClassDef) -> Iterator[Statement]:
        decorators = tuple(self.after("@", each.decorator) for each in node.decorators)
        self._keyword("class" if isinstance(node, cst.ClassDef) else "def", node)
        name, name_start = self.identifier(node.name), self.starts[-1]
        type_params = self._type_params(node.type_parameters)
        make, signature = self._signature(node)
        header_end = doc_end = self.take(":") + 1
        outer_class = self.class_name
        if isinstance(node, cst.ClassDef):
            self.class_name = normalized(node.name.value)
        doc, body = None, self.body(node.body.body)
        self.class_name = outer_class
        match body:
            case (nodes.ExprStatement(nodes.Constant(str(text)), end=doc_end), *_):
                doc, body = text, body[1:]
        offsets = {"name_start": name_start, "header_end": header_end, "doc_end": doc_end}
        yield make(name, doc, decorators, type_params, body, *signature, **offsets)

    _ClassDef = _FunctionDef

    def _signature(self, node: cst.FunctionDef | cst.ClassDef) -> tuple[Any, tuple[object, ...]]:
        """Return the class of a definition's node, and the fields that only that class has."""
        if isinstance(node, cst.ClassDef):
            if isinstance(node.lpar, cst.LeftParen):
                self.take("(")
            return nodes.ClassDef, self.arguments([*node.bases, *node.keywords])
        params = self.parameters(node.params)
        returns = self.after("->", node.returns.annotation) if node.returns else None
        return nodes.FunctionDef, (params, returns, node.asynchronous is not None)

    def _If(self, node: cst.If | cst.Else | None) -> Iterator[Statement]:
        branches: list[nodes.Branch] = []
        while isinstance(node, cst.If):
            first, test = len(self.starts), self.after("elif" if branches else "if", node.test)
            branches.append(self.spanning(first, nodes.Branch(test, self._block(node.body))))
            node = node.orelse
        yield nodes.If(tuple(branches), self._clause("else", node))

    def _Try(self, node: cst.Try | cst.TryStar) -> Iterator[Statement]:
        body, handlers = self._clause("try", node), self.parts(self._handler, node.handlers)
        orelse, final = self._clause("else", node.orelse), self._clause("finally", node.finalbody)
        yield nodes.Try(body, handlers, orelse, final)

    _TryStar = _Try

    def _handler(self, node: cst.ExceptHandler | cst.ExceptStarHandler) -> nodes.Handler:
        self.take("except")
        caught, name = self.optional(node.type), self._as_name(node.name)
        return nodes.Handler(caught, name, self._block(node.body))

    def _For(self, node: cst.For) -> Iterator[Statement]:
        self._keyword("for", node)
        target, iterable = self.expression(node.target), self.after("in", node.iter)
        yield nodes.For(target, iterable, self._block(node.body), self._clause("else", node.orelse))

    def _While(self, node: cst.While) -> Iterator[Statement]:
        test = self.after("while", node.test)
        yield nodes.While(test, self._block(node.body), self._clause("else", node.orelse))

    def _With(self, node: cst.With) -> Iterator[Statement]:
        self._keyword("with", node)
        if isinstance(node.lpar, cst.LeftParen):
            self.take("(")
        yield nodes.With(self.parts(self._with_item, node.items), self._block(node.body))

    def _with_item(self, node: cst.WithItem) -> nodes.WithItem:
        value = self.expression(node.item)
        return nodes.WithItem(value, self.after("as", node.asname.name) if node.asname else None)

    def _Match(self, node: cst.Match) -> Iterator[Statement]:
        yield nodes.Match(self.after("match", node.subject), self.parts(self._case, node.cases))

    def _case(self, node: cst.MatchCase) -> nodes.Case:
        self.take("case")
        parts = list(self._pattern(node.pattern))
        values = tuple(part for part in parts if not isinstance(part, str))
        captures = tuple(part for part in parts if isinstance(part, str))
        guard = self.after("if", node.guard) if node.guard else None
        return nodes.Case(values, captures, guard, self._block(node.body))

    def _pattern(self, node: cst.CSTNode) -> Iterator[Expr | str]:
        """Yield the expressions that a pattern reads and the names that it binds."""
        match node:
            case cst.MatchValue() | cst.MatchSingleton():
                yield self.expression(node.value)
            case cst.MatchAs() | cst.MatchStar():
                if isinstance(node, cst.MatchAs) and node.pattern:
                    yield from self._pattern(node.pattern)
                    self.take("as")
                if node.name:
                    yield self.identifier(node.name)
            case cst.MatchKeywordElement():
                self.identifier(node.key)
                yield from self._pattern(node.pattern)
            case cst.MatchMapping():
                self.take("{")
                for element in node.elements:
                    yield from self._pattern(element)
                if node.rest:
                    yield self.identifier(node.rest)
                self.take("}")
            case cst.BaseExpression():
                yield self.expression(node)
            case _:
                for child in node.children:
                    yield from self._pattern(child)
