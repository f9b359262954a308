"""Decides which branches run, where that is the same on every machine."""

from collections.abc import Callable

from ..source.nodes import (
    Compare,
    Comparison,
    Constant,
    Expr,
    Import,
    ImportFrom,
    Slice,
    Subscript,
    UnaryOp,
)
from ..source.walk import dotted, is_none, last_name
from .errors import NotStaticError
from .folding import COMPARISONS
from .scopes import AssignBinding, Binding, ClassBinding, Guard, ImportBinding, ProgramPoint

# A version test is decided only if every Python that toolfreeze supports answers it alike.
_VERSIONS = [(3, minor, 0) for minor in range(11, 40)]
_PLACEHOLDERS = {"Any", "object"}


class Branches:
    """Decides `if` tests with `evaluate`. `is_installed` says if an import is sure to succeed."""

    def __init__(
        self,
        evaluate: Callable[[Expr, ProgramPoint], object],
        is_installed: Callable[[ImportBinding], bool],
    ) -> None:
        self._evaluate = evaluate
        self._is_installed = is_installed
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
        if type_checking_only and all(map(_is_placeholder, found)):
            return type_checking_only[:1]
        return self._without_fallbacks(found) if len(found) > 1 else found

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
            case UnaryOp("not", inner):
                holds = self._decide(inner, point)
                return None if holds is None else not holds
            case Compare(left, [Comparison(operator, right)]) if _is_version(left):
                try:
                    bound = self._evaluate(right, point)
                    size = 2 if isinstance(left, Subscript) else 3
                    answers = {COMPARISONS[operator](each[:size], bound) for each in _VERSIONS}
                except (NotStaticError, TypeError):
                    return None
                return answers.pop() if len(answers) == 1 else None
        try:
            return bool(self._evaluate(test, point))
        except NotStaticError:
            return None

    def _without_fallbacks(self, found: list[Binding]) -> list[Binding]:
        """Keep only an import in a `try` if it cannot fail, or its fallbacks are placeholders."""
        for binding in found:
            guards = binding.point.guards
            is_tried = bool(guards) and guards[-1].kind == "try" and guards[-1].arm == 0
            if is_tried and isinstance(binding, ImportBinding):
                others = [other for other in found if other is not binding]
                are_fallbacks = all(
                    other.point.at < binding.point.at
                    or any(guard.start is guards[-1].start for guard in other.point.guards)
                    for other in others
                )
                if are_fallbacks and (
                    self._is_sure_to_run(binding) or all(map(_is_placeholder, others))
                ):
                    return [binding]
        return found

    def _is_sure_to_run(self, binding: ImportBinding) -> bool:
        """Whether the `try` block around an import holds only imports that cannot fail."""
        scope, guards = binding.point.scope, binding.point.guards
        block = {
            point: statement
            for point, statement in scope.statements
            if point.guards[: len(guards)] == guards
        }
        imports = (
            each for named in scope.bindings.values() for each in named if each.point in block
        )
        return all(isinstance(each, Import | ImportFrom) for each in block.values()) and all(
            isinstance(each, ImportBinding) and self._is_installed(each) for each in imports
        )


def _is_type_checking(test: Expr) -> bool:
    return last_name(test) == "TYPE_CHECKING"


def _is_version(expr: Expr) -> bool:
    match expr:
        case Subscript(whole, Slice(None | Constant(None | 0), Constant(2))):
            expr = whole
    return dotted(expr) in ("sys.version_info", "version_info")


def _is_placeholder(binding: Binding) -> bool:
    """Whether a binding only keeps a name defined, as `Context = Any` does."""
    if isinstance(binding, ClassBinding):
        return not binding.node.bases
    return isinstance(binding, AssignBinding) and (
        is_none(binding.value) or last_name(binding.value) in _PLACEHOLDERS
    )
