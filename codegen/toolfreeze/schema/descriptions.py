"""What a model is sent of a docstring, under the `description` setting and by each framework."""

import re
import textwrap
from collections.abc import Callable, Mapping
from typing import get_args

from ..model.spec import Style, UnparsedStyle
from .docstrings import Docstring, Section, sections

# What griffe takes for a section: any heading, with an indented block right below it.
_HEADING = re.compile(r"\n\n\w[\w -]*:(?: .*)?\n +\S|\n\w[\w ]*\n-{3,}")
_BEFORE_ARGS = re.compile(r"\n\s*(?:Args|Returns|Raises):")
_BLOCKS_BEFORE_ARGS = re.compile(r"(?:\A|\n\n)(?:Args|Returns|Example):")
# Strands skips from a list of parameters to the next heading that it knows.
_STRANDS_PARAMETERS = re.compile(
    r"^ *(?:args|arguments|parameters|params?):.*?(?=\Z|^ *"
    r"(?:returns?|yields?|raises?|except|exceptions|examples?|notes?|see ?also|references|ref):)",
    re.I | re.M | re.S,
)
_RETURN_FIELD = re.compile(r":returns?:")


def description_of(docstring: Docstring, style: Style) -> str:
    return _DESCRIPTIONS[style](docstring).strip()


def sent_entries(documented: Mapping[str, str], text: str, style: Style) -> Mapping[str, str]:
    """Return the entries that describe parameters, if the docstring's description is `text`."""
    if style in get_args(UnparsedStyle):
        return {}
    if style not in ("docstring-parser", "langchain", "openai-agents", "pydantic-ai"):
        return documented
    # A section that such a framework does not recognise stays in the description.
    return {
        name: entry
        for name, entry in documented.items()
        if not re.search(rf"\b{re.escape(name)}\b.*\s+{re.escape(entry[:20])}", text)
    }


def _sections(text: str, needs_gap: bool = False) -> list[Section]:
    """Find the sections that griffe does. A heading is alone on its line, over an indented one."""
    lines = ["", *text.split("\n"), ""]

    def is_seen(above: str, heading: str, below: str) -> bool:
        return heading.endswith(":") and below.startswith(" ") and not (needs_gap and above)

    found = sections(text)
    return [s for s in found if s.style != "google" or is_seen(*lines[s.start : s.start + 3])]


def _first_text(docstring: Docstring) -> str:
    end = next((each.start for each in _sections(docstring.full)), None)
    return _HEADING.split("\n".join(docstring.full.split("\n")[:end]))[0]


def _with_returns_as_xml(docstring: Docstring) -> str:
    lines, returned = docstring.full.split("\n"), ""
    for each in reversed(_sections(docstring.full, needs_gap=True)):
        body = textwrap.dedent("\n".join(each.body)).strip()
        if each.style == "sphinx" and _RETURN_FIELD.match(body):
            returned = f"<description>{body.split(':', 2)[2].strip()}</description>"
        elif each.style == "numpy" and each.title == "Returns":
            kind, _, text = body.partition("\n")
            text = textwrap.dedent(text)
            returned = (
                f"<type>{kind.rpartition(' : ')[2]}</type>\n<description>{text}</description>"
            )
        elif each.title == "Returns":
            returned = f"<description>{body}</description>"
        # To griffe, this one is a note.
        if each.title != "Example":
            del lines[each.start : each.end]
    text = "\n".join(lines).strip()
    summary = f"<summary>{text}</summary>\n" if text else ""
    return f"{summary}<returns>\n{returned}\n</returns>" if returned else text


def _by_docstring_parser(docstring: Docstring) -> str:
    import docstring_parser  # Slow to import.

    parsed = docstring_parser.parse(f"\n{docstring.full}")
    return "\n\n".join(filter(None, (parsed.short_description, parsed.long_description)))


_DESCRIPTIONS: Mapping[Style, Callable[[Docstring], str]] = {
    "summary": lambda docstring: docstring.prose.partition("\n\n")[0],
    "prose": lambda docstring: docstring.prose,
    "full": lambda docstring: docstring.full,
    "nothing": lambda docstring: "",
    "whole": lambda docstring: docstring.full,
    "whole-and-parameters": lambda docstring: docstring.full,
    "docstring-parser": _by_docstring_parser,
    "langchain": lambda docstring: _BLOCKS_BEFORE_ARGS.split(docstring.full)[0],
    "openai-agents": _first_text,
    "pydantic-ai": _with_returns_as_xml,
    "smolagents": lambda docstring: _BEFORE_ARGS.split(docstring.full)[0],
    "strands": lambda docstring: _STRANDS_PARAMETERS.sub("", docstring.full),
}
