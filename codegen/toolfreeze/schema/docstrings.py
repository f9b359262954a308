"""Reads Google, NumPy and Sphinx docstrings, and finds what a model is sent of them in each style.

docstring-parser reads NumPy and Sphinx entries. The rest is done here, because prose has to keep
the author's own words and layout, and because real docstrings stray from each style.
"""

import re
import textwrap
from collections.abc import Callable, Iterator, Mapping
from typing import NamedTuple, get_args

from ..model.pythons import cleandoc
from ..model.spec import Style, UnparsedStyle

_PARAMETERS = re.compile(
    r"(?:(?:keyword|other|optional|required) )?(?:args|arguments|parameters|params)|kwargs"
    r"|(?:输入|輸入|请求|請求|可选|可選|必需|必填|关键字)?(?:参数|參數)(?:说明|說明|列表)?|入参|入參",
    re.I,
)
_ATTRIBUTES = re.compile(r"attributes|fields|属性|屬性|字段|欄位", re.I)
_DROPPED = re.compile(
    r"returns?|yields?|raises?|exceptions?|throws|examples?|example usage"
    r"|(?:返回|回傳|傳回)(?:值|结果|結果|类型|類型|说明|說明)?|出参|出參|(?:抛出|拋出)(?:异常|異常)?|异常|異常"
    r"|(?:使用|用法)?(?:示例|範例)|例子",
    re.I,
)
_EXAMPLES = re.compile(r"example|.*例", re.I)
_EXCEPTIONS = re.compile(r"exception|异常|異常", re.I)
_HEADER = re.compile(
    r"(?:#+ |\*\*)?([A-Za-z][A-Za-z ]{0,30}?|[\u4e00-\u9fff]{2,8})(?:\*\*)? ?[:\uff1a](?:\*\*)?"
    r"(?:(?: +|(?<=\uff1a))(\S.*))?"
)
_MARKDOWN = re.compile(r"^(#+ (?:[A-Z][A-Za-z ]*|[\u4e00-\u9fff]{2,8}))$")
_NOTHING = re.compile(r"\W*(?:(?:none|n/a|no (?:arg|param)[a-z ]*|[无無](?:参数|參數)?)\W*)?", re.I)
# Notes that appear among the entries, but are about the tool as a whole.
_NOTE = re.compile(
    r"Notes?|NOTES?|Important|IMPORTANT|Warning|WARNING|Tip|注意|注意事项|备注|備註|提示|警告"
)
_SENTENCE = re.compile(r"[A-Z][\w']*[,:]? \w+ \w")
_SUBHEADING = re.compile(r"[A-Z][^:.]{0,60}:")
_BULLETS = ("- ", "* ")
_UNDERLINE = re.compile(r"\s*(?:-{3,}|={3,})")
_FIELD = re.compile(
    r"[:@](?:(param|parameter|arg|argument|key|keyword|ivar|var)|type|vartype|rtype|returns?|"
    r"raises?|except|exception|yields?|ytype)\b[^:]*:"
)
_ENTRY = re.compile(
    r"(?:[-*] +)?(?:`+|\*\*(?=\w+\*\*))?((?:\\?\*){0,2}\w+(?:, \w+)*)(?:`+|\*\*)? *"
    r"([(\uff08].*?[)\uff09])? *(?::(?!//)|\uff1a| - | -- )"
)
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


class Docstring(NamedTuple):
    full: str = ""
    prose: str = ""
    parameters: dict[str, str] = {}  # noqa: RUF012


class Section(NamedTuple):
    """Lines `[start:end]` of a docstring. Each Sphinx field is a section of its own."""

    style: str
    title: str
    start: int
    end: int
    body: list[str]

    @property
    def lists_parameters(self) -> bool:
        return bool(_PARAMETERS.fullmatch(self.title))


def sections(docstring: str) -> list[Section]:
    """Find the sections. Their lines are counted in `docstring`, blank ones at its start too."""
    blanks = docstring.count("\n", 0, len(docstring) - len(docstring.lstrip()))
    lines = "\n".join(_lines(docstring)).lstrip("\n").split("\n")
    return list(_sections([""] * blanks + lines))


def parse(docstring: str | None, *, of_class: bool = False) -> Docstring:
    """Parse a docstring. For a class, the `Attributes` section counts as its parameters."""
    lines = _lines(docstring or "")
    kept: list[str | None] = list(lines)
    parameters: dict[str, str] = {}
    for section in _sections(lines):
        describes = section.lists_parameters or (of_class and _ATTRIBUTES.fullmatch(section.title))
        found = _entries(section) if describes else {}
        # A parameter section with no entry in it may be an instruction, and then it stays.
        is_empty = describes and _NOTHING.fullmatch(" ".join(section.body).strip())
        if found or is_empty or _DROPPED.fullmatch(section.title):
            notes = [
                f"\n{name}: {found.pop(name)}\n" for name in list(found) if _NOTE.fullmatch(name)
            ]
            parameters = found | parameters
            blanks = [None] * (section.end - section.start - 1)
            kept[section.start : section.end] = ["".join(notes), *blanks]
    prose = re.sub(r"\n{3,}", "\n\n", "\n".join(line for line in kept if line is not None))
    return Docstring("\n".join(lines).strip(), prose.strip(), parameters)


def _lines(docstring: str) -> list[str]:
    return [line.rstrip() for line in cleandoc(docstring).split("\n")]


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _numpy_title(lines: list[str], index: int) -> str | None:
    is_title = lines[index] and index + 1 < len(lines) and _UNDERLINE.fullmatch(lines[index + 1])
    return lines[index].strip().removesuffix(":") if is_title else None


def _is_known(title: str) -> bool:
    return any(pattern.fullmatch(title) for pattern in (_PARAMETERS, _ATTRIBUTES, _DROPPED))


def _opens_section(lines: list[str], index: int) -> bool:
    """Whether a section of any style starts here: docstrings mix them."""
    header = _HEADER.fullmatch(lines[index])
    is_google = header and not header[1][0].islower() and not header[2] and _is_known(header[1])
    return bool(is_google or _numpy_title(lines, index) or _FIELD.match(lines[index]))


def _ends_numpy(lines: list[str], index: int, title: str) -> bool:
    """Whether a NumPy section ends here: at the next section, or at prose after its entries."""
    line, before, after = lines[index], lines[index - 1], "".join(lines[index + 1 : index + 2])
    is_prose = not (before or _indent(line) or _indent(after)) and _SENTENCE.match(line)
    return _opens_section(lines, index) or bool(is_prose and not _EXAMPLES.match(title))


def _sections(lines: list[str]) -> Iterator[Section]:
    lines = [_MARKDOWN.sub(r"\1:", line) for line in lines]
    index, fenced = 0, False
    while index < len(lines):
        line = lines[index].strip()
        fenced ^= line.startswith("```")
        section = None
        if fenced:
            pass
        elif (title := _numpy_title(lines, index)) and _is_known(title):
            later = (i for i in range(index + 2, len(lines)) if _ends_numpy(lines, i, title))
            end = next(later, len(lines))
            section = Section("numpy", title, index, end, lines[index + 2 : end])
        elif field := _FIELD.match(line):
            end = _end_of_block(lines, index)
            body = [f":{line[1:]}", *lines[index + 1 : end]]
            section = Section("sphinx", "params" if field[1] else "returns", index, end, body)
        elif (header := _HEADER.fullmatch(line)) and _is_known(header[1]):
            section = _google_section(lines, index, header[1], header[2])
        if section:
            yield section
        index = section.end if section else index + 1


def _end_of_block(lines: list[str], start: int) -> int:
    """Find the end of the lines that are indented under `lines[start]`."""
    depth = _indent(lines[start])
    later = (i for i in range(start + 1, len(lines)) if lines[i] and _indent(lines[i]) <= depth)
    return next(later, len(lines))


def _google_section(lines: list[str], start: int, title: str, inline: str | None) -> Section | None:
    end = _end_of_block(lines, start)
    if inline:
        # "Example: ..." within a paragraph, or inside a list, is part of the prose.
        follows_text = start > 0 and bool(lines[start - 1])
        if _indent(lines[start]) or (follows_text and _EXAMPLES.match(title)):
            return None
        # So is a summary such as "Returns: the weather", and "Exceptions: archived records".
        if _EXCEPTIONS.match(title) or (start == 0 and _DROPPED.fullmatch(title)):
            return None
        return Section("google", title, start, end, [inline, *lines[start + 1 : end]])
    if not any(lines[start + 1 : end]):
        # The entries are level with the header, as they are when it opens the docstring.
        first = end
        while end < len(lines) and not _ends_level_section(lines, end, first, title):
            end += 1
    if _PARAMETERS.fullmatch(title):
        body = lines[start + 1 : end]
        end = next((start + 1 + i for i, is_group in _subheadings(body) if not is_group), end)
    return Section("google", title, start, end, lines[start + 1 : end])


def _subheadings(body: list[str]) -> Iterator[tuple[int, bool]]:
    """Yield each line such as "Common options:" below a section's first entry.

    With it comes whether it heads more entries of the same form. If not, it starts prose.
    """
    first = next((i for i, line in enumerate(body) if _ENTRY.match(line.strip())), len(body))
    for index in range(first + 1, len(body)):
        line, depth = body[index], _indent(body[first])
        stands_apart = _indent(line) < depth or (_indent(line) == depth and not body[index - 1])
        if stands_apart and _SUBHEADING.fullmatch(line.strip()) and not _ENTRY.match(line.strip()):
            below = next(filter(None, body[index + 1 :]), "").strip()
            is_alike = below.startswith(_BULLETS) == body[first].strip().startswith(_BULLETS)
            yield index, is_alike and bool(_ENTRY.match(below))


def _ends_level_section(lines: list[str], index: int, first: int, title: str) -> bool:
    line = lines[index]
    if not line or _indent(line) > _indent(lines[first]):
        return False
    header = _HEADER.fullmatch(line.strip())
    if header and not header[1][0].islower() and (_is_known(header[1]) or not header[2]):
        return True
    is_entry = (
        _ENTRY.match(line.strip()) and not _DROPPED.fullmatch(title) and line.strip()[0].islower()
    )
    in_fence = sum(each.lstrip().startswith("```") for each in lines[first:index]) % 2
    return index > first and not lines[index - 1] and not (is_entry or in_fence)


def _entries(section: Section) -> dict[str, str]:
    found = _google_entries(section.body) if section.style == "google" else _parsed(section)
    return {
        name.strip().replace("\\", ""): text.strip()
        for names, text in found
        for name in names.split(",")
    }


def _parsed(section: Section) -> list[tuple[str, str]]:
    # Slow to import, and most docstrings are in Google's style.
    from docstring_parser import ParseError, numpydoc, rest

    body = "\n".join(section.body)
    try:
        if section.style == "sphinx":
            found = rest.parse(f"\n{body}")
        else:
            found = numpydoc.parse(f"\nParameters\n----------\n{textwrap.dedent(body)}")
    except ParseError:
        return []
    return [(each.arg_name, each.description or "") for each in found.params]


def _google_entries(body: list[str]) -> list[tuple[str, str]]:
    """Split a section at each entry that is level with the first, or with the first of a group."""
    depth: int | None = None
    headings = dict(_subheadings(body))
    entries: list[list[str]] = []
    for index, line in enumerate(body):
        entry = _ENTRY.match(line.strip())
        if headings.get(index):
            depth = None
        elif entry and (depth is None or _indent(line) <= depth + 1):
            depth = _indent(line) if depth is None else depth
            entries.append([entry[1], line.strip()[entry.end() :].strip()])
        elif depth is not None:
            entries[-1].append(line)
    return [(name, first + "\n" + cleandoc("\n".join(rest))) for name, first, *rest in entries]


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


def _griffe_sections(text: str, needs_gap: bool = False) -> list[Section]:
    """Find the sections that griffe does. A heading is alone on its line, over an indented one."""
    lines = ["", *text.split("\n"), ""]

    def is_seen(above: str, heading: str, below: str) -> bool:
        return heading.endswith(":") and below.startswith(" ") and not (needs_gap and above)

    found = sections(text)
    return [s for s in found if s.style != "google" or is_seen(*lines[s.start : s.start + 3])]


def _first_text(docstring: Docstring) -> str:
    end = next((each.start for each in _griffe_sections(docstring.full)), None)
    return _HEADING.split("\n".join(docstring.full.split("\n")[:end]))[0]


def _with_returns_as_xml(docstring: Docstring) -> str:
    lines, returned = docstring.full.split("\n"), ""
    for each in reversed(_griffe_sections(docstring.full, needs_gap=True)):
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
    "whole-and-fields": lambda docstring: docstring.full,
    "fastmcp": lambda docstring: docstring.full,
    "whole-and-parameters": lambda docstring: docstring.full,
    "docstring-parser": _by_docstring_parser,
    "langchain": lambda docstring: _BLOCKS_BEFORE_ARGS.split(docstring.full)[0],
    "openai-agents": _first_text,
    "pydantic-ai": _with_returns_as_xml,
    "smolagents": lambda docstring: _BEFORE_ARGS.split(docstring.full)[0],
    "strands": lambda docstring: _STRANDS_PARAMETERS.sub("", docstring.full),
}
