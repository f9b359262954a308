"""Renders a generated package's Python from the templates."""

import json
import keyword
import os
import re
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import jinja2

from .. import runtime
from ..build.cache import templates_folder
from ..model.call_plan import Plan, Target
from ..model.references import ANY, literal, reference
from ..runtime import errors
from .imports import WIDTH, Imports
from .layout import HEADER, RUNTIME

_ERRORS = sorted(name for name in vars(errors) if name.endswith("Error"))
_LOCALS = ("annotations", "arguments", "function", "hidden", "instance")
# The stub's template uses these by their own names, so they are imported first.
_STUB_IMPORTS = {
    "typing": ("Any", "Literal", "TypeAlias", "overload"),
    ".table": ("Arguments",),
    ".toolset": ("Confirm", "Toolset"),
}
_TYPED_DICT = reference("typing_extensions", "TypedDict")
_NOT_REQUIRED = reference("typing", "NotRequired")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(templates_folder()),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.globals["header"] = HEADER
    return environment


@cache
def _template(name: str) -> jinja2.Template:
    return _environment().get_template(f"{name}.jinja")


def _formatted(code: str) -> str:
    """The templates write what black would, until a line is too long. Only then is it needed."""
    if code.isascii() and all(len(line) <= WIDTH for line in code.split("\n")):
        return code
    from black import format_str
    from black.mode import Mode, TargetVersion

    # Pinned, or black would infer from each block's syntax where a trailing comma may go.
    return format_str(code, mode=Mode(target_versions={TargetVersion.PY311}))


def dispatch(module: str, plans: Sequence[Plan], standalone: bool) -> tuple[bytes, bytes]:
    """A source module's dispatch module, and its JSON."""
    imports = Imports(f"..{RUNTIME}" if standalone else "toolfreeze.runtime", _LOCALS)
    blocks, entries = [], []
    for plan in sorted(plans, key=lambda plan: plan["name"]):
        stem = plan["name"].replace("-", "_")
        entry = {"call": imports.fresh(f"call_{stem}")}
        if "model" in plan:
            arguments = imports.text(plan["model"], at_run_time=False)
        else:
            words = "".join(word[:1].upper() + word[1:] for word in stem.split("_"))
            arguments = imports.fresh(re.sub(r"^(?=\d)", "_", words) + "Arguments")
            blocks.append(_typed_dict(arguments, plan, imports))
            entry |= {"arguments": arguments} if plan["exact"] else {}
        blocks.append(_call(entry["call"], arguments, plan, plan["target"], imports))
        if "twin" in plan:
            entry["twin"] = imports.fresh(f"acall_{stem}")
            blocks.append(_call(entry["twin"], arguments, plan, plan["twin"], imports))
        entries.append(f"  {json.dumps(plan['name'])}: {json.dumps(entry | plan['entry'])}")
    for_checkers = imports.groups(at_run_time=False)
    flag = imports.text(reference("typing", "TYPE_CHECKING")) if for_checkers else None
    code = _template("dispatch.py").render(
        module=module,
        imports=imports.groups(at_run_time=True),
        type_checking=flag,
        checker_imports=for_checkers,
        blocks=[_formatted(block) for block in blocks],
    )
    return code.encode(), ("{\n" + ",\n".join(entries) + "\n}\n").encode()


def _typed_dict(name: str, plan: Plan, imports: Imports) -> str:
    fields = {}
    for field in plan["fields"]:
        hint = field["hint"] if field["required"] else f"{_NOT_REQUIRED}[{field['hint']}]"
        fields[field["name"]] = imports.text(hint, at_run_time=plan["exact"])
    # A class body can hold neither a keyword nor, unmangled, a private name.
    as_class = all(n.isidentifier() and not keyword.iskeyword(n) and n[:2] != "__" for n in fields)
    return _template("arguments.py").render(
        name=name,
        typed_dict=imports.text(_TYPED_DICT),
        fields=fields,
        as_call=None if as_class else f"{literal(name)}, {literal(fields)}",
    )


def _call(name: str, arguments: str, plan: Plan, target: Target, imports: Imports) -> str:
    parameters = [f"arguments: {arguments}", *([plan["receiver"]] if "receiver" in plan else [])]
    if plan["takes_hidden"]:
        parameters += ["/", f"**hidden: {ANY}"]
    returns = plan["call_returns"]
    if target["is_async"]:
        returns = f"{reference('collections.abc', 'Awaitable')}[{returns}]"
    call = f"{target['function']}({', '.join(plan['arguments'])})"
    call, local_imports = imports.local(call) if target["lazy"] else (imports.text(call), [])
    return _template("call.py").render(
        name=name,
        parameters=imports.text(", ".join(parameters), at_run_time=False),
        returns=imports.text(returns, at_run_time=False),
        imports=local_imports,
        fresh={literal(key): imports.text(value) for key, value in plan["fresh"].items()},
        call=call,
    )


def package(returns: Mapping[str, str], stems: Sequence[str], standalone: bool) -> dict[str, bytes]:
    """The Python that is not any one module's. `returns` has each tool's spelled return type."""
    location = f".{RUNTIME}" if standalone else "toolfreeze.runtime"
    imports = Imports(location, [*_ERRORS, "ToolName", "tools", "call", "acall", "_Tools"])
    for module, names in _STUB_IMPORTS.items():
        for name in names:
            imports.text(reference(module, name))
    groups: dict[str, list[str]] = {}
    for name, spelled in returns.items():
        groups.setdefault(imports.text(spelled), []).append(literal(name))
    values: dict[str, Any] = {"runtime": location, "errors": _ERRORS}
    stub = _template("stub.pyi").render(
        values,
        imports=imports.groups(at_run_time=True),
        modules={stem: imports.fresh(f"_{stem}") for stem in stems},
        groups=dict(sorted(groups.items())),
        names=[literal(name) for name in returns],
    )
    files = {
        "__init__.py": _template("package.py").render(values).encode(),
        "__init__.pyi": stub.encode(),
        "dispatch/__init__.py": _template("dispatch_package.py").render().encode(),
    }
    return files | _runtime_copy() if standalone else files


def _runtime_copy() -> dict[str, bytes]:
    top = runtime.__path__[0]
    files = {}
    for folder, _, names in os.walk(top):
        for name in (each for each in names if each.endswith(".py")):
            path = os.path.join(folder, name)
            with open(path, encoding="utf-8") as stream:
                code = _template("runtime.py").render(code=stream.read())
            files[f"{RUNTIME}/{os.path.relpath(path, top).replace(os.sep, '/')}"] = code.encode()
    return dict(sorted(files.items()))
