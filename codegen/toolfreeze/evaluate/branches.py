"""Decides which branches run, where that is the same on every machine."""

from collections.abc import Callable

from ..source.nodes import Expr, dotted
from .errors import NotStaticError
from .folding import COMPARISONS
from .scopes import Binding, Guard, ProgramPoint

# A version test is decided only if every Python that toolfreeze supports answers it alike.
_VERSIONS = [(3, minor, 0) for minor in range(11, 40)]
_PLACEHOLDERS = {"Any", "object"}


class Branches:
    def __init__(
        self, fold: Callable[[Expr, ProgramPoint], object], is_installed: Callable[[Binding], bool]
    ) -> None:
        self._fold = fold
        self._is_installed = is_installed
        self._decided: dict[int, bool | None] = {}

    def reaching(self, bindings: list[Binding], point: ProgramPoint) -> list[Binding]:
        """Those of a name's bindings that may be in force at `place`, latest first."""
        found: list[Binding] = []
        late: list[Binding] = []
        for binding in reversed(bindings):
            if binding.point.at >= point.at:
                continue
            runs = self.runs(binding.point, point) if binding.point.guards else True
            if runs is False:
                if self.is_type_checking_only(binding.point):
                    late.append(binding)
                continue
            found.append(binding)
            if runs:
                break
        if late and all(map(_is_placeholder, found)):
            return late[:1]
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
            if id(test) not in self._decided:
                self._decided[id(test)] = None
                self._decided[id(test)] = self._decide(test, guard.start)
            holds = self._decided[id(test)]
            if holds is None:
                answer = None
            elif holds != (arm == guard.arm):
                return False
        return answer

    def _decide(self, test: Expr, point: ProgramPoint) -> bool | None:
        if _is_type_checking(test):
            return False
        match test:
            case ["unary", "not", inner]:
                holds = self._decide(inner, point)
                return None if holds is None else not holds
            case ["compare", left, [[operator, right]]] if _is_version(left):
                try:
                    bound = self._fold(right, point)
                    size = 3 if left[0] != "index" else 2
                    answers = {COMPARISONS[operator](each[:size], bound) for each in _VERSIONS}
                except (NotStaticError, TypeError):
                    return None
                return answers.pop() if len(answers) == 1 else None
        try:
            return bool(self._fold(test, point))
        except NotStaticError:
            return None

    def _without_fallbacks(self, found: list[Binding]) -> list[Binding]:
        """Drops what stands in for an import in case it fails, where that settles the matter."""
        for binding in found:
            guards = binding.point.guards
            if binding.kind in ("import", "from") and guards and guards[-1][::2] == ("try", 0):
                others = [other for other in found if other is not binding]
                stand_by = all(
                    other.point.at < binding.point.at
                    or any(guard.start is guards[-1].start for guard in other.point.guards)
                    for other in others
                )
                if stand_by and (self._is_installed(binding) or all(map(_is_placeholder, others))):
                    return [binding]
        return found


def _is_type_checking(test: Expr) -> bool:
    return (dotted(test) or "").rpartition(".")[2] == "TYPE_CHECKING"


def _is_version(expr: Expr) -> bool:
    match expr:
        case ["index", whole, ["slice", ["const", None | 0], ["const", 2], _]]:
            expr = whole
    return dotted(expr) in ("sys.version_info", "version_info")


def _is_placeholder(binding: Binding) -> bool:
    """Whether a binding only keeps a name defined, as `Context = Any` does."""
    if binding.kind == "class":
        return not binding.node["bases"]
    return binding.kind == "assign" and (
        binding.node == ["const", None]
        or (dotted(binding.node) or "").rpartition(".")[2] in _PLACEHOLDERS
    )
