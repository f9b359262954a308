"""Chooses a parameter's description. Frameworks differ on what a string in `Annotated` means."""

from collections.abc import Iterable
from typing import Any

from pydantic.fields import FieldInfo
from typing_extensions import Doc

from ..model.spec import Parameter, Style


def parameter_text(
    parameter: Parameter, members: Iterable[Any], field: str | None, entry: str | None, style: Style
) -> str | None:
    """Choose from the strings in a hint, the text of its `Field` and its entry in the docstring.

    `members` are the hint and the members of its union.
    """
    items = getattr(parameter.annotation, "__metadata__", ())
    strings = [each for each in items if isinstance(each, str)]
    match style:
        case "whole-and-fields" | "docstring-parser" | "pydantic-ai" | "smolagents":
            texts = [field, entry]
        case "fastmcp":
            is_alone = len(items) - parameter.default_items == 1
            texts = [field, *strings[:is_alone], entry]
        case "openai-agents" | "nothing":
            texts = [entry, *strings, field]
        case "langchain" | "whole":
            given = (each.description if isinstance(each, FieldInfo) else each for each in items)
            texts = [entry, *(each for each in given if isinstance(each, str)), field]
        case _:
            every = (each for hint in members for each in getattr(hint, "__metadata__", ())[::-1])
            given = (each.documentation if isinstance(each, Doc) else each for each in every)
            texts = [field, *(each for each in given if isinstance(each, str)), entry]
    return next(filter(None, texts), None)
