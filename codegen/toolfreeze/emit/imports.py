"""Names each reference in code fragments, and writes the imports that bind those names."""

import keyword
import re
from collections.abc import Iterable, Mapping

from ..model.pythons import BUILTINS, STANDARD_MODULES
from ..model.references import REFERENCE, reference

WIDTH = 88


class Imports:
    """The imports of one generated module. A module such as `.support` is relative to `runtime`."""

    def __init__(self, runtime: str, reserved: Iterable[str]) -> None:
        self._runtime = runtime
        self._taken = {*BUILTINS, *keyword.kwlist, *reserved}
        self._names: dict[tuple[str, str], str] = {}
        # Whether each name that has no import yet is needed at run time.
        self._needed: dict[tuple[str, str], bool] = {}
        self._shared: set[tuple[str, str]] = set()

    def share(self, names: Mapping[str, Iterable[str]]) -> list[list[str]]:
        """Return imports of these names, by module, for the top. No later group has them."""
        for module in names:
            for name in names[module]:
                self.text(reference(module, name))
        self._shared = set(self._needed)
        return self.groups(at_run_time=True)

    def local(self) -> "Imports":
        """Return the imports of a function in the module."""
        return Imports(self._runtime, ())

    def fresh(self, wanted: str) -> str:
        """Reserve a name that nothing else in the module uses."""
        while wanted in self._taken:
            wanted += "_"
        self._taken.add(wanted)
        return wanted

    def text(self, fragment: str, *, at_run_time: bool = True) -> str:
        """Turn a fragment into Python, and import what it refers to (perhaps only for checkers)."""

        def name(found: re.Match[str]) -> str:
            module, (head, dot, rest) = found[1], found[2].partition(".")
            key = (self._runtime + module if module[0] == "." else module), head
            if key not in self._names:
                self._names[key] = self.fresh(head or module.replace(".", "_"))
            if head and key not in self._shared:
                self._needed[key] = at_run_time or self._needed.get(key, False)
            return self._names[key] + dot + rest

        return REFERENCE.sub(name, fragment) if "\0" in fragment else fragment

    def modules(self) -> dict[str, str]:
        """Return the name of each module that is referred to as a whole."""
        return {module: name for (module, head), name in sorted(self._names.items()) if not head}

    def groups(self, *, at_run_time: bool, indent: int = 0) -> list[list[str]]:
        """Take the `from` imports needed so far: the standard library's, then the rest."""
        if not self._needed:
            return []
        keys = [key for key, needed in self._needed.items() if needed == at_run_time]
        self._needed = {key: each for key, each in self._needed.items() if each != at_run_time}
        standard = {key for key in keys if key[0].partition(".")[0] in STANDARD_MODULES}
        width = WIDTH - indent
        return [self._statements(part, width) for part in (standard, set(keys) - standard) if part]

    def _statements(self, keys: Iterable[tuple[str, str]], width: int) -> list[str]:
        by_module: dict[str, list[str]] = {}
        for module, name in sorted(keys):
            alias = self._names[module, name]
            by_module.setdefault(module, []).append(name if alias == name else f"{name} as {alias}")
        lines = []
        for module, names in by_module.items():
            line = f"from {module} import {', '.join(names)}"
            split = [f"from {module} import (", *(f"    {each}," for each in names), ")"]
            lines += [line] if len(line) <= width else split
        return lines
