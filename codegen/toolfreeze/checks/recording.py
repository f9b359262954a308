"""Rules for the facts that `toolfreeze record` wrote down."""

from collections.abc import Iterator

from ..discover.recorded import ListedGuard, OutdatedFact
from .rule import Rule, Violation

OUTDATED_FACT = Rule(
    code="TF601",
    name="outdated-fact",
    level="fatal",
    explanation="A recorded fact stands for some source text, and for the declarations that this "
    "text leads to. One of them has changed since it was recorded.",
    remedy="Run `toolfreeze record`, and commit what it writes.",
)


@OUTDATED_FACT.checks(OutdatedFact)
def check_fact_is_current(outdated: OutdatedFact) -> Iterator[Violation]:
    fact = outdated.fact
    yield Violation(
        f"the source of the {fact.subject} has changed since it was recorded, as `{fact.text}`",
        fact.name if fact.kind == "parameter" else None,
    )


LISTED_GUARD = Rule(
    code="TF602",
    name="listed-guard",
    level="error",
    explanation="The tool is known from its framework's listing, where its calls pass through a "
    "wrapper or a check that its definition does not show. Frozen calls go straight to the "
    "function.",
    remedy="Set `dispatch = false` to keep calls in the framework. Or do the same in a decorator "
    "or a `before` hook, and then ignore this rule there.",
)


@LISTED_GUARD.checks(ListedGuard)
def check_guards(guard: ListedGuard) -> Iterator[Violation]:
    yield Violation(f"frozen calls would skip {guard.name}")
