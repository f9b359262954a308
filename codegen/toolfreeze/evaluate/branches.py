"""Decides which branches run, where that is the same on every machine."""

from collections.abc import Callable

from ..source import nodes
from ..source.nodes import Body, Constant, Expr
from ..source.walk import blocks, dotted, is_none, last_name
from .errors import NotStaticError
from .folding import COMPARISONS
from .imports import Imports
from .scopes import AssignBinding, Binding, ClassBinding, Guard, ImportBinding, ProgramPoint

# A version test is decided only if every Python that toolfreeze supports answers it alike.
_VERSIONS = [(3, minor, 0) for minor in range(11, 40)]
_PLACEHOLDERS = {"Any", "object"}


class Branches:
    """Decides `if` tests with `evaluate`, and asks `imports` whether a `try` can fail."""

    def __init__(self, evaluate: Callable[[Expr, ProgramPoint], object], imports: Imports) -> None:
        self._evaluate, self._imports = evaluate, imports
        self._decided: dict[Expr, bool | None] = {}

    def reaching(self, bindings: list[Binding], point: ProgramPoint) -> list[Binding]:
        """Return those of a name's bindings that may be in force at `point`, latest first."""
        found: list[Binding] = []
        type_checking_only: list[Binding] = []
        for binding in reversed(bindings):
            if binding.point.at >= point.at:
                continue
            runs = self.runs(binding.point, point) if binding.point.guards else True
            if runs is False:
                if self.is_type_checking_only(binding.point):
                    type_checking_only.append(binding)
                continue
            found.append(binding)
            if runs:
                break
        if found and point.guards and (loops := _loops(point) - _loops(found[-1].point)):
            # What comes later in a loop comes before its next turn.
            found += [e for e in bindings if e.point.at >= point.at and loops & _loops(e.point)]
        if type_checking_only and all(map(_is_placeholder, found)):
            return type_checking_only[:1]
        return next(([e] for e in found if found[1:] and self._outweighs(e, found)), found)

    def runs(self, point: ProgramPoint, given: ProgramPoint | None = None) -> bool | None:
        """Whether a statement runs on import, given that another does. None if it may."""
        taken = {guard.start: guard.arm for guard in (given.guards if given else ())}
        answer: bool | None = True
        for guard in point.guards:
            if guard.start in taken and (guard.kind == "if" or taken[guard.start] == guard.arm):
                entered: bool | None = taken[guard.start] == guard.arm
            else:
                entered = self._enters(guard)
            if entered is False:
                return False
            answer = answer and entered
        return answer

    def is_type_checking_only(self, point: ProgramPoint) -> bool:
        """Whether a statement is only for type checkers."""
        return any(
            guard.arm < len(guard.tests) and _is_type_checking(guard.tests[guard.arm])
            for guard in point.guards
        )

    def _enters(self, guard: Guard) -> bool | None:
        if guard.kind != "if":
            return None
        answer: bool | None = True
        for arm, test in enumerate(guard.tests[: guard.arm + 1]):
            if test not in self._decided:
                self._decided[test] = None
                self._decided[test] = self._decide(test, guard.start)
            holds = self._decided[test]
            if holds is None:
                answer = None
            elif holds != (arm == guard.arm):
                return False
        return answer

    def _decide(self, test: Expr, point: ProgramPoint) -> bool | None:
        if _is_type_checking(test):
            return False
        match test:
            case nodes.UnaryOp("not", inner):
                holds = self._decide(inner, point)
                return None if holds is None else not holds
            case nodes.Compare(left, [nodes.Comparison(operator, right)]) if _is_version(left):
                try:
                    bound = self._evaluate(right, point)
                    size = 2 if isinstance(left, nodes.Subscript) else 3
                    answers = {COMPARISONS[operator](each[:size], bound) for each in _VERSIONS}
                except (NotStaticError, TypeError):
                    return None
                return answers.pop() if len(answers) == 1 else None
        try:
            return bool(self._evaluate(test, point))
        except NotStaticError:
            return None

    def may_fall_back(self, binding: Binding) -> bool:
        """Whether a binding imports a name in a `try`, and a placeholder may take its place."""
        if not (isinstance(binding, ImportBinding) and (block := _tried(binding))):
            return False
        others = binding.point.scope.bindings.get(binding.name, ())
        return any(map(_is_placeholder, others)) and not self._succeeds(block, binding)

    def _outweighs(self, binding: Binding, found: list[Binding]) -> bool:
        """Whether an import in a `try` cannot fail, or has nothing else to fall back on."""
        if not (isinstance(binding, ImportBinding) and (block := _tried(binding))):
            return False
        start, others = binding.point.guards[-1].start, [e for e in found if e is not binding]
        later = (each.point.guards for each in others if each.point.at >= binding.point.at)
        return all(any(e.start is start for e in guards) for guards in later) and (
            all(_is_placeholder(e) or self._imports.is_same(binding, e) for e in others)
            or self._succeeds(block, binding)
        )

    def _succeeds(self, block: Body, binding: Binding) -> bool:
        return self._imports.succeed(block, binding.point.scope.top, self.runs)


def _tried(binding: Binding) -> Body:
    """Return the body of the `try` that a binding stands directly in, if it does."""
    match binding.point.guards:
        case [*_, Guard("try", start, 0)]:
            return blocks(start.scope.statements[start.at][1])[0]
    return ()


def _loops(point: ProgramPoint) -> set[ProgramPoint]:
    return {guard.start for guard in point.guards if guard.kind == "loop"}


def _is_type_checking(test: Expr) -> bool:
    return last_name(test) == "TYPE_CHECKING"


def _is_version(expr: Expr) -> bool:
    match expr:
        case nodes.Subscript(whole, nodes.Slice(None | Constant(None | 0), Constant(2))):
            expr = whole
    return dotted(expr) in ("sys.version_info", "version_info")


def _is_placeholder(binding: Binding) -> bool:
    """Whether a binding only keeps a name defined, as `Context = Any` does."""
    if isinstance(binding, ClassBinding):
        return not binding.node.bases
    return isinstance(binding, AssignBinding) and (
        is_none(binding.value) or last_name(binding.value) in _PLACEHOLDERS
    )
