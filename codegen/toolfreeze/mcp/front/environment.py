"""Lets a recording depend on the environment without holding any of its values."""

from __future__ import annotations

import json
import re

# Shells, terminals, editors and service managers set these anew for each window or launch.
_SESSION_VARIABLE = (
    r"_|OLDPWD|PWD|SHLVL|COLUMNS|LINES|WINDOWID|GPG_TTY|STY|TMUX(_PANE)?|SSH_(CLIENT|CONNECTION|TTY)"
    r"|(I?TERM|XDG)_SESSION_ID|WT_SESSION|SECURITYSESSIONID|INVOCATION_ID|JOURNAL_STREAM"
    r"|VSCODE_(IPC_HOOK\w*|GIT_IPC_HANDLE)|TRACEPARENT|TRACESTATE|\w+_PID"
)
# A variable that is not listed above is taken for a launch's own by a word in its name, or by a
# value that holds an id or a time. One that says whose data is served never is.
_LAUNCH_WORD = r"(^|_)(LAUNCH|RUN|SESSION|REQUEST|INSTANCE|TRACE|NONCE|PID|SOCK|SOCKET)(_|$)"
_LAUNCH_VALUE = r"[0-9a-fA-F]{8}|\d\d:\d\d:\d\d"
_IDENTITY_WORD = (
    r"KEY|TOKEN|SECRET|PASS|AUTH(?!_SOCK)|CRED|COOKIE|USER|ROLE|ACCOUNT|TENANT|CLIENT|PROJECT|ORG"
    r"|TEAM|WORKSPACE|DATABASE|DSN|UR[LI]|MODE"
)
# Shorter values, such as "1" and "on", turn up in any text by chance.
_SHORTEST_VALUE = 4


def significant(environment: dict[str, str]) -> dict[str, str]:
    """Leave out the variables that are known to say nothing about a server."""
    is_session = re.compile(_SESSION_VARIABLE).fullmatch
    return {name: value for name, value in environment.items() if not is_session(name)}


def looks_volatile(name: str, value: str) -> bool:
    """Tell whether a variable whose value has changed is likely to change at every launch."""
    name = name.upper()
    is_per_launch = re.search(_LAUNCH_WORD, name) or re.search(_LAUNCH_VALUE, value)
    return bool(is_per_launch) and not re.search(_IDENTITY_WORD, name)


def redact(value: object, environment: dict[str, str]) -> list[str]:
    """Turn a value into JSON text that is cut wherever it quotes a variable.

    The pieces alternate between text and the name of the variable that belongs there.
    """
    text = json.dumps(value, separators=(",", ":"))
    # Reversed, so that a significant variable wins over a session one with the same value.
    names = {
        escaped: name
        for name, each in reversed([*significant(environment).items(), *environment.items()])
        if len(each) >= _SHORTEST_VALUE and (escaped := _escape(each)) in text
    }
    if not names:
        return [text]
    pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    pieces = re.split(f"({pattern})", text)
    pieces[1::2] = [names[each] for each in pieces[1::2]]
    return pieces


def restore(pieces: list[str], environment: dict[str, str]) -> object:
    """Undo `redact` with today's values. Return None if they no longer fit."""
    filled = list(pieces)
    try:
        filled[1::2] = [_escape(environment[name]) for name in pieces[1::2]]
        return json.loads("".join(filled))
    except (KeyError, ValueError):
        return None


def _escape(value: str) -> str:
    return json.dumps(value)[1:-1]
