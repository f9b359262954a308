"""Names the subclasses of a project's own base of tools, where source describes none of them."""

import re
from collections.abc import Iterator

from ..evaluate.interpreter import Interpreter
from ..evaluate.scopes import ClassBinding, Scope
from ..settings import Settings
from ..source.walk import used_names
from .candidates import ModuleProblem
from .handwritten import definitions_in
from .sites import text_of
from .tool_classes import base_of

_BASE = re.compile(r"\w*Tool(Base|Definition|Handler)?")
_TOOL = re.compile(r"(?!\w*(Base|Abstract))\w+Tool")
_SIGNS = ("description", "schema|parameters|metadata")


def unread_subclasses(
    settings: Settings, interpreter: Interpreter, module: Scope
) -> Iterator[ModuleProblem]:
    """Report each such base class of a module, unless a listing has been recorded."""
    names = interpreter.names
    if any(e.kind in ("definition", "tool") for facts in settings.facts.values() for e in facts):
        return
    for base in (each for each in module.definitions if isinstance(each, ClassBinding)):
        is_first = _BASE.fullmatch(base.name) and not any(
            _BASE.fullmatch(each.name) for each in names.project_classes(base)[1:]
        )
        text = text_of(names, base.node, base.point) if is_first else ""
        if not all(re.search(each, text) for each in _SIGNS) or base_of(names, base):
            continue
        users = names.modules.matching(base.name, r"class \w+Tool\(")
        if any(each.owner for e in names.scopes(users) for each in definitions_in(interpreter, e)):
            continue
        message = f"source cannot tell how these subclasses of {base.name} describe themselves"
        # By name too, since an import through a package's `*` may not resolve.
        between = {each.name for each in module.definitions if base in names.bases(each)[1:]}
        for scope in names.scopes(users):
            if listed := ", ".join(
                each.name
                for each in scope.definitions
                if isinstance(each, ClassBinding) and _TOOL.fullmatch(each.name)
                if base in names.bases(each)[1:] or between & used_names(*each.node.bases)
            ):
                yield ModuleProblem("unreadable-definition", f"{message}: {listed}", base.node)
