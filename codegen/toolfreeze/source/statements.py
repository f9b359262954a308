"""Converts libcst statements to syntax nodes.

Every method takes its tokens from the cursor in source order, so the order of evaluation matters.
"""

from collections.abc import Callable, Iterable, Iterator
from typing import Any

import libcst as cst

from . import nodes
from .expressions import OPERATORS, Expressions, normalized
from .nodes import Body, Expr, Statement
from .walk import dotted


class Statements(Expressions):
    """Converts the statements of one text."""

    def body(self, statements: Iterable[cst.CSTNode]) -> Body:
        return tuple([made for node in statements for made in self.converter(node)(node)])

    def _block(self, suite: cst.BaseSuite) -> Body:
        self.take(":")
        return self.body(suite.body)

    def _clause(self, keyword: str, node: cst.Else | cst.Finally | None) -> Body:
        if node is None:
            return ()
        self.take(keyword)
        return self._block(node.body)

    def _keyword(self, keyword: str, node: cst.CSTNode) -> int:
        """Take a keyword and any `async` or `lazy` before it, and return where they start."""
        prefix = "lazy" if type(node).__name__.startswith("Lazy") else None
        prefix = "async" if getattr(node, "asynchronous", None) else prefix
        return min(map(self.take, filter(None, (prefix, keyword))))

    def _SimpleStatementLine(self, node: cst.SimpleStatementLine) -> Body:
        return self.body(node.body)

    def _Pass(self, node: cst.Pass) -> Body:
        self.take("pass")
        return ()

    def _Break(self, node: cst.Break | cst.Continue) -> Iterator[Statement]:
        keyword = type(node).__name__.lower()
        yield nodes.Jump(keyword, start=self.take(keyword), end=self.at)

    _Continue = _Break

    def _Expr(self, node: cst.Expr) -> Iterator[Statement]:
        yield nodes.ExprStatement(self.expression(node.value), start=self.last_start, end=self.at)

    def _Assign(self, node: cst.Assign) -> Iterator[Statement]:
        first, start = self.expression(node.targets[0].target), self.last_start
        targets = (first, *(self.expression(each.target) for each in node.targets[1:]))
        yield nodes.Assign(targets, self.expression(node.value), start=start, end=self.at)

    def _AnnAssign(self, node: cst.AnnAssign) -> Iterator[Statement]:
        target, start = self.expression(node.target), self.last_start
        annotation, value = self.expression(node.annotation.annotation), self.optional(node.value)
        yield nodes.AnnAssign(target, annotation, value, start=start, end=self.at)

    def _AugAssign(self, node: cst.AugAssign) -> Iterator[Statement]:
        target, start = self.expression(node.target), self.last_start
        operator = OPERATORS[type(node.operator).__name__.removesuffix("Assign")]
        value = self.after(f"{operator}=", node.value)
        yield nodes.AugAssign(target, operator, value, start=start, end=self.at)

    def _Return(self, node: cst.Return) -> Iterator[Statement]:
        start = self.take("return")
        yield nodes.Return(self.optional(node.value), start=start, end=self.at)

    def _Raise(self, node: cst.Raise) -> Iterator[Statement]:
        start, exception = self.take("raise"), self.optional(node.exc)
        cause = self.after("from", node.cause.item) if node.cause else None
        yield nodes.Raise(exception, cause, start=start, end=self.at)

    def _Assert(self, node: cst.Assert) -> Iterator[Statement]:
        start, test = self.take("assert"), self.expression(node.test)
        yield nodes.Assert(test, self.optional(node.msg), start=start, end=self.at)

    def _Del(self, node: cst.Del) -> Iterator[Statement]:
        start = self.take("del")
        yield nodes.Delete(self.expression(node.target), start=start, end=self.at)

    def _Global(self, node: cst.Global | cst.Nonlocal) -> Iterator[Statement]:
        start = self.take(type(node).__name__.lower())
        names = tuple(self.identifier(each.name) for each in node.names)
        yield nodes.Global(names, type(node) is cst.Nonlocal, start=start, end=self.at)

    _Nonlocal = _Global

    def _aliases(self, names: Iterable[Any] | cst.ImportStar) -> list[tuple[str, str | None]]:
        if isinstance(names, cst.ImportStar):
            self.take("*")
            return [("*", None)]
        return [(dotted(self.expression(e.name)) or "", self._as_name(e.asname)) for e in names]

    def _as_name(self, node: cst.AsName | None) -> str | None:
        return dotted(self.after("as", node.name)) if node else None

    def _Import(self, node: cst.Import) -> Iterator[Statement]:
        start = self._keyword("import", node)
        for name, alias in self._aliases(node.names):
            yield nodes.Import(name, alias, start=start, end=self.at)

    _LazyImport = _Import

    def _ImportFrom(self, node: cst.ImportFrom) -> Iterator[Statement]:
        start = self._keyword("from", node)
        module = node.module and dotted(self.expression(node.module))
        self.take("import")
        names = self._aliases(node.names)
        if node.rpar:
            self.take(")")
        level = len(node.relative)
        for name, alias in names:
            yield nodes.ImportFrom(module or "", level, name, alias, start=start, end=self.at)

    _LazyImportFrom = _ImportFrom

    def _TypeAlias(self, node: cst.TypeAlias) -> Iterator[Statement]:
        start, name = self.take("type"), self.identifier(node.name)
        params, value = self._type_params(node.type_parameters), self.expression(node.value)
        yield nodes.TypeStatement(name, params, value, start=start, end=self.at)

    def _type_params(self, node: cst.TypeParameters | None) -> tuple[nodes.TypeParam, ...]:
        params = []
        for each in node.params if node else ():
            name = each.param.name.value
            start = self.take(name)
            bound = self.optional(each.param.bound) if type(each.param) is cst.TypeVar else None
            default = self.optional(each.default)
            params.append(
                nodes.TypeParam(self.mangled(name), bound, default, start=start, end=self.at)
            )
        return tuple(params)

    def _FunctionDef(self, node: cst.FunctionDef | cst.ClassDef) -> Iterator[Statement]:
        marked = [(self.take("@"), self.expression(each.decorator)) for each in node.decorators]
        start = self._keyword("class" if isinstance(node, cst.ClassDef) else "def", node)
        name_start = self.take(node.name.value)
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
        yield make(
            self.mangled(node.name.value),
            doc,
            tuple(decorator for _, decorator in marked),
            type_params,
            body,
            *signature,
            start=marked[0][0] if marked else start,
            name_start=name_start,
            header_end=header_end,
            doc_end=doc_end,
            end=self.at,
        )

    _ClassDef = _FunctionDef

    def _signature(
        self, node: cst.FunctionDef | cst.ClassDef
    ) -> tuple[Callable[..., Statement], tuple[object, ...]]:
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
            start = self.take("elif" if branches else "if")
            test, body = self.expression(node.test), self._block(node.body)
            branches.append(nodes.Branch(test, body, start=start, end=self.at))
            node = node.orelse
        orelse = self._clause("else", node)
        yield nodes.If(tuple(branches), orelse, start=branches[0].start, end=self.at)

    def _Try(self, node: cst.Try | cst.TryStar) -> Iterator[Statement]:
        start, body = self.take("try"), self._block(node.body)
        handlers = tuple(self._handler(each) for each in node.handlers)
        orelse, final = self._clause("else", node.orelse), self._clause("finally", node.finalbody)
        yield nodes.Try(body, handlers, orelse, final, start=start, end=self.at)

    _TryStar = _Try

    def _handler(self, node: cst.ExceptHandler | cst.ExceptStarHandler) -> nodes.Handler:
        start, caught = self.take("except"), self.optional(node.type)
        name, body = self._as_name(node.name), self._block(node.body)
        return nodes.Handler(caught, name, body, start=start, end=self.at)

    def _For(self, node: cst.For) -> Iterator[Statement]:
        start = self._keyword("for", node)
        target, iterable = self.expression(node.target), self.after("in", node.iter)
        body, orelse = self._block(node.body), self._clause("else", node.orelse)
        yield nodes.For(target, iterable, body, orelse, start=start, end=self.at)

    def _While(self, node: cst.While) -> Iterator[Statement]:
        start, test = self.take("while"), self.expression(node.test)
        body, orelse = self._block(node.body), self._clause("else", node.orelse)
        yield nodes.While(test, body, orelse, start=start, end=self.at)

    def _With(self, node: cst.With) -> Iterator[Statement]:
        start = self._keyword("with", node)
        if isinstance(node.lpar, cst.LeftParen):
            self.take("(")
        items = tuple(map(self._with_item, node.items))
        yield nodes.With(items, self._block(node.body), start=start, end=self.at)

    def _with_item(self, node: cst.WithItem) -> nodes.WithItem:
        value, start = self.expression(node.item), self.last_start
        target = self.after("as", node.asname.name) if node.asname else None
        return nodes.WithItem(value, target, start=start, end=self.at)

    def _Match(self, node: cst.Match) -> Iterator[Statement]:
        start, subject = self.take("match"), self.expression(node.subject)
        yield nodes.Match(subject, tuple(map(self._case, node.cases)), start=start, end=self.at)

    def _case(self, node: cst.MatchCase) -> nodes.Case:
        start, parts = self.take("case"), list(self._pattern(node.pattern))
        values = tuple(part for part in parts if not isinstance(part, str))
        captures = tuple(part for part in parts if isinstance(part, str))
        guard = self.after("if", node.guard) if node.guard else None
        return nodes.Case(values, captures, guard, self._block(node.body), start=start, end=self.at)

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
