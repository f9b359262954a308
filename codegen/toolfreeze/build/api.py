"""Exposes generation as a function, for build systems."""

import os
from pathlib import Path

from ..emit import output
from ..runtime.errors import FunctionSchemaError
from ..settings import UsageError, load
from .pipeline import build


def generate(config: str | os.PathLike[str] | None = None) -> list[Path]:
    """Bring the generated package up to date, and return the absolute path of each of its files.

    `config` is the file that holds `[tool.toolfreeze]`, by default the nearest pyproject.toml.
    Raises FunctionSchemaError, having written nothing, for bad settings or any error in the tools.
    """
    try:
        settings = load(None if config is None else os.fspath(config))
        # Packaging runs in a fresh environment, and a spawned worker would run its script again.
        result = build(settings, cache=False, workers=1)
        if result.failed:
            errors = (
                f"{each.location}: {each.code} {each.message}\n  {each.remedy}"
                for each in result.diagnostics
                if each.severity == "error"
            )
            raise FunctionSchemaError("\n".join(["the tools cannot be frozen:", *errors]))
        output.write(settings.output, output.changes(settings.output, result.files))
    except UsageError as problem:
        raise FunctionSchemaError(str(problem)) from None
    return sorted(Path(settings.output, path) for path in result.files)
