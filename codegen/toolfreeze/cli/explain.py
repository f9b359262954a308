"""Say what a diagnostic's code means."""

import argparse

from ..checks.rule import Rule
from ..checks.rules import BY_CODE, BY_NAME, FIXERS, RULES
from ..settings import UsageError
from .report import advice


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "code", nargs="?", help="a rule's code or name; without one, they are listed"
    )
    parser.add_argument("--all", action="store_true", help="explain every rule")


def run(arguments: argparse.Namespace) -> int:
    if arguments.all:
        print("# Rules\n\nThis page is what `toolfreeze explain --all` prints.\n")
        print("\n\n".join(map(_explanation, RULES)))
    elif arguments.code is None:
        print("\n".join(f"{rule.code}  {rule.severity:7}  {rule.name}" for rule in RULES))
    elif rule := BY_CODE.get(arguments.code.upper()) or BY_NAME.get(arguments.code):
        print(_explanation(rule))
    else:
        raise UsageError(f"there is no rule {arguments.code!r}: `toolfreeze explain` lists them")
    return 0


def _explanation(rule: Rule) -> str:
    kind = "An error" if rule.severity == "error" else "A warning"
    if rule.is_style or rule.level == "fatal":
        kind = "A style warning" if rule.is_style else "An error that cannot be ignored"
    parts = [f"## {rule.code} {rule.name}", f"{kind}. {rule.explanation}"]
    if rule.bad:
        parts.append(f"```python\n{rule.bad}```")
    if rule.settings:
        parts.append(f"This example uses the setting `{rule.settings}`.")
    parts.append(advice(rule.code, rule.remedy))
    if rule.good:
        parts.append(f"```python\n{rule.good}```")
    if rule.good_settings:
        parts.append(f"```toml\n[tool.toolfreeze]\n{rule.good_settings}\n```")
    for fixer in (each for each in FIXERS.values() if each.rule is rule):
        flags = "--fix" if fixer.is_safe else "--fix --unsafe-fixes"
        parts.append(f"`toolfreeze check {flags}` {fixer.summary}.")
    return "\n\n".join(parts)
