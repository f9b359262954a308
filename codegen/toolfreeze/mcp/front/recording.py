"""Early answers from what the server said at an earlier launch.

There is one file for each command, folder, client and set of variable names, which only its owner
can read. After the line `toolfreeze-recording FORMAT CHECKSUM`, it holds as JSON a variant for each
set of the variables' values, newest first:

    {"environment": {name: salted hash}, "volatile": [name], "answers": {question hash: entry}}

An entry is `{"method": ..., "pages": [text, name, text...], "session": hash}`. A variable becomes
volatile, and its value stops counting, when it has changed between two launches that gave the same
answers. Until then, a variant that differs only in variables that look volatile is used as a guess.
"""

from __future__ import annotations

import json
import os
import re
import sys

# This is `hashlib.blake2b`. Importing hashlib loads OpenSSL, which costs time and megabytes.
from _blake2 import blake2b

from ...model import atomic_io
from .questions import GREETINGS, LISTINGS, METHODS, Answers, is_repeatable, same_answer

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterable

    from .jsonrpc import Object
    from .questions import Question

FORMAT = 1
_SUFFIX = ".recording"
_MAX_FILES = 256
_MAX_VARIANTS = 6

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


class Recording(Answers):
    """The recording for one launch. A fault in its file never costs more than a slow start."""

    def __init__(
        self,
        folder: str,
        command: list[str],
        cwd: str,
        environment: dict[str, str],
        warn: Callable[[str], None],
    ) -> None:
        self._folder = folder
        self._environment = environment
        is_session = re.compile(_SESSION_VARIABLE).fullmatch
        self._significant = {k: each for k, each in environment.items() if not is_session(k)}
        self._launch = [command, cwd, sorted(self._significant)]
        self._warn = warn
        self._has_warned = False
        # These are set at the first question, which says who the client is.
        self._path = self._salt = ""
        self._hashes: dict[str, str] = {}
        self._variants: list[Object] = []
        self._match: Object | None = None
        self._guess: Object | None = None
        # What the server has said at this launch. None stands for an answer not fit to record.
        self._fresh: dict[str, tuple[str, list[Object] | None]] = {}

    def lookup(self, question: Question) -> list[Object] | None:
        self._open(question)
        key = _hash(question.key)
        if self._match:
            return self._pages(self._match, key)
        pages = self._pages(self._guess, key) if self._guess else None
        self.has_guessed |= pages is not None
        return pages

    def update(self, question: Question) -> None:
        self._open(question)
        key, pages = _hash(question.key), question.pages
        known = self._pages(self._match, key) if self._match else None
        fresh = pages if is_repeatable(question.method, pages) else None
        self._fresh[key] = question.method, fresh
        if fresh != known:
            self._save(self._merged())

    def discard(self) -> None:
        used = self._match or self._guess
        self._variants = [each for each in self._variants if each is not used]
        self._match = self._guess = None
        self._save(self._variants)

    def _open(self, question: Question) -> None:
        if self._path:
            return
        self._salt = salt = _hash(self._launch, question.client)
        self._path = os.path.join(self._folder, _hash(salt) + _SUFFIX)
        self._hashes = {name: _hash(salt, name, each) for name, each in self._significant.items()}
        self._variants = _read(self._path)
        matches = [each for each in self._variants if self._changed(each) <= {*each["volatile"]}]
        self._match = self._nearest(matches)
        # Variants that answer differently show that the environment matters to this server.
        if not self._match and not _disagree(self._variants):
            self._guess = next(filter(self._is_likely, self._variants), None)

    def _nearest(self, variants: Iterable[Object]) -> Object | None:
        return min(variants, key=lambda each: len(self._changed(each)), default=None)

    def _is_likely(self, variant: Object) -> bool:
        """Tell whether a variant differs from this launch only in what looks volatile."""
        unexplained = self._changed(variant) - {*variant["volatile"]}
        return all(_looks_volatile(name, self._environment[name]) for name in unexplained)

    def _changed(self, variant: Object) -> set[str]:
        """Name the variables whose values differ from a variant's."""
        return {name for name, each in self._hashes.items() if variant["environment"][name] != each}

    def _pages(self, variant: Object, key: str) -> list[Object] | None:
        entry = variant["answers"].get(key)
        if not entry or entry["session"] != self._session_hash(entry["pages"]):
            return None
        pieces = list(entry["pages"])
        try:
            pieces[1::2] = [_escape(self._environment[name]) for name in pieces[1::2]]
            pages = json.loads("".join(pieces))
        except (KeyError, ValueError):
            return None  # Today's values no longer fit.
        return pages if isinstance(pages, list) else None

    def _entry(self, method: str, pages: list[Object]) -> Object:
        """Store an answer as JSON text, with a variable's name wherever it quotes its value."""
        text = json.dumps(pages, separators=(",", ":"))
        # Reversed, so that a significant variable wins over a session one with the same value.
        names = {
            escaped: name
            for name, each in reversed([*self._significant.items(), *self._environment.items()])
            if len(each) >= _SHORTEST_VALUE and (escaped := _escape(each)) in text
        }
        pieces = [text]
        if names:
            pattern = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
            pieces = re.split(f"({pattern})", text)
            pieces[1::2] = [names[each] for each in pieces[1::2]]
        return {"method": method, "pages": pieces, "session": self._session_hash(pieces)}

    def _session_hash(self, pieces: list[str]) -> str:
        """Hash the session variables that an answer quotes, which must then stay the same.

        The match may be chance, as with `OLDPWD`, so another value cannot be put in its place.
        """
        names = [name for name in pieces[1::2] if name not in self._significant]
        return _hash(self._salt, [self._environment.get(name) for name in names])

    def _agrees(self, variant: Object, methods: tuple[str, ...] = METHODS) -> bool:
        """Tell whether nothing that the server has said at this launch contradicts a variant."""
        return all(
            same_answer(method, self._pages(variant, key) or [], pages or [])
            for key, (method, pages) in self._fresh.items()
            if key in variant["answers"] and method in methods
        )

    def _is_confirmed(self, variant: Object) -> bool:
        """Tell whether this launch has given the very answers of a variant, with a listing."""
        asked = {key: method for key, (method, pages) in self._fresh.items() if pages}
        has_listing = any(method in LISTINGS for method in asked.values())
        # A refusal of the probe is replayed without asking the server.
        answers = variant["answers"]
        needed = {key for key, each in answers.items() if each["method"] != "server/discover"}
        is_complete = needed <= asked.keys() <= answers.keys()
        return has_listing and is_complete and self._agrees(variant)

    def _merged(self) -> list[Object]:
        """Combine the variants that were loaded with all that this launch has shown so far."""
        base = self._match or self._nearest(filter(self._is_confirmed, self._variants))
        others = [each for each in self._variants if each is not base]
        answers: Object = {}
        volatile: set[str] = set()
        if base and self._changed(base) and not self._agrees(base):
            # A variable that was taken for volatile may be the cause, so each counts again.
            others.insert(0, {**base, "volatile": []})
        elif base:
            # A new greeting may mean a new release, which may now take the stateless probe.
            answers = dict(base["answers"]) if self._agrees(base, GREETINGS) else {}
            volatile = {*base["volatile"], *self._changed(base)}
        for key, (method, pages) in self._fresh.items():
            answers.pop(key, None)
            if pages:
                answers[key] = self._entry(method, pages)
        latest = {"environment": self._hashes, "volatile": sorted(volatile), "answers": answers}
        return [latest, *others][:_MAX_VARIANTS]

    def _save(self, variants: list[Object]) -> None:
        try:
            _write(self._path, variants)
        except OSError as problem:
            if not self._has_warned:
                self._warn(f"cannot save the recording, so the next start will be slow: {problem}")
            self._has_warned = True


def _looks_volatile(name: str, value: str) -> bool:
    """Tell whether a variable whose value has changed is likely to change at every launch."""
    name = name.upper()
    is_per_launch = re.search(_LAUNCH_WORD, name) or re.search(_LAUNCH_VALUE, value)
    return bool(is_per_launch) and not re.search(_IDENTITY_WORD, name)


def _escape(value: str) -> str:
    return json.dumps(value)[1:-1]


def _disagree(variants: list[Object]) -> bool:
    """Tell whether any two variants hold different answers to one question."""
    first: Object = {}
    entries = (item for variant in variants for item in variant["answers"].items())
    return any(first.setdefault(key, each["pages"]) != each["pages"] for key, each in entries)


def _hash(*values: object) -> str:
    return blake2b(json.dumps(values, sort_keys=True).encode(), digest_size=16).hexdigest()


def _header(body: bytes) -> bytes:
    return f"toolfreeze-recording {FORMAT} {blake2b(body, digest_size=16).hexdigest()}\n".encode()


def _read(path: str) -> list[Object]:
    """Return a file's variants: none if it is absent, damaged, of another format or not private."""
    try:
        with open(path, "rb") as file:
            status, header, body = os.fstat(file.fileno()), file.readline(), file.read()
        # Whoever can write a recording can put tool descriptions before the model.
        if sys.platform != "win32" and (status.st_uid != os.geteuid() or status.st_mode & 0o077):
            return []
        return list(json.loads(body)) if header == _header(body) else []
    except (OSError, ValueError):
        return []


def _write(path: str, variants: list[Object]) -> None:
    """Replace a file. The checksum catches what a power cut leaves, so there is no fsync."""
    folder, is_new = os.path.dirname(path), not os.path.exists(path)
    os.makedirs(os.path.dirname(folder), 0o700, exist_ok=True)
    os.makedirs(folder, 0o700, exist_ok=True)
    body = json.dumps(variants, separators=(",", ":")).encode() + b"\n"
    atomic_io.replace(path, _header(body) + body, 0o600)
    if is_new:
        files = [e for e in os.scandir(folder) if e.name.endswith((_SUFFIX, atomic_io.TEMP_SUFFIX))]
        for oldest in sorted(files, key=lambda each: each.stat().st_mtime)[:-_MAX_FILES]:
            os.remove(oldest)
