"""Generation as a function, for build systems."""

import os
from pathlib import Path

from ..checks.rules import BY_CODE
from ..emit import output
from ..runtime.errors import FunctionSchemaError
from ..settings import UsageError, load
from .pipeline import build


def generate(config: str | os.PathLike[str] | None = None) -> list[Path]:
    """Brings the generated package up to date, and returns the absolute path of each of its files.

    `config` is the file that holds `[tool.toolfreeze]`, by default the nearest pyproject.toml.
    Raises FunctionSchemaError, having written nothing, for bad settings or any error in the tools.
    """
    try:
        settings = load(None if config is None else os.fspath(config))
        # A cache would end up in the sdist, and a spawned worker would run the build script again.
        made = build(settings, cache=False, workers=1)
        if made.failed:
            errors = (
                f"{each.path}:{each.line}:{each.column}: {each.code} {each.message}\n"
                f"  {BY_CODE[each.code].remedy}"
                for each in made.diagnostics
                if each.severity == "error"
            )
            raise FunctionSchemaError("\n".join(["the tools cannot be frozen:", *errors]))
        output.write(settings.output, output.changes(settings.output, made.files))
    except UsageError as problem:
        raise FunctionSchemaError(str(problem)) from None
    return sorted(Path(settings.output, path) for path in made.files)
