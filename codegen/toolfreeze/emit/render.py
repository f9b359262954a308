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
from ..model.call_plan import CallPlan, CallTarget
from ..model.references import ANY, literal, reference
from ..runtime import errors
from .imports import WIDTH, Imports
from .layout import HEADER, RUNTIME, templates_folder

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
    """Format code with black, unless it has only short lines: those the templates get right."""
    if code.isascii() and all(len(line) <= WIDTH for line in code.split("\n")):
        return code
    from black import format_str
    from black.mode import Mode, TargetVersion

    # Pinned, or black would infer from each block's syntax where a trailing comma may go.
    return format_str(code, mode=Mode(target_versions={TargetVersion.PY311}))


def dispatch(module: str, plans: Sequence[CallPlan], standalone: bool) -> tuple[bytes, bytes]:
    """Render a source module's dispatch module and its JSON."""
    imports = Imports(f"..{RUNTIME}" if standalone else "toolfreeze.runtime", _LOCALS)
    blocks, entries = [], []
    for plan in sorted(plans, key=lambda plan: plan.name):
        stem = plan.name.replace("-", "_")
        names = {"call": imports.fresh(f"call_{stem}")}
        if plan.model:
            arguments = imports.text(plan.model, at_run_time=False)
        else:
            words = "".join(word[:1].upper() + word[1:] for word in stem.split("_"))
            arguments = imports.fresh(re.sub(r"^(?=\d)", "_", words) + "Arguments")
            blocks.append(_typed_dict(arguments, plan, imports))
            names |= {"arguments": arguments} if plan.evaluates_hints else {}
        blocks.append(_call(names["call"], arguments, plan, plan.target, imports))
        if plan.async_target:
            names["twin"] = imports.fresh(f"acall_{stem}")
            blocks.append(_call(names["twin"], arguments, plan, plan.async_target, imports))
        entries.append(f"  {json.dumps(plan.name)}: {json.dumps({**names, **_entry_json(plan)})}")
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


def _entry_json(plan: CallPlan) -> dict[str, object]:
    """Give a dispatch entry the keys that the runtime reads. They are part of the stored format."""
    entry = plan.entry
    live = {field.name: field.live_parts for field in plan.fields if field.live_parts}
    values = {
        "owner": entry.owner,
        "nested": entry.is_nested,
        "source": plan.source if live else None,
        "live": live,
        "model": entry.model,
        "late": entry.deferred_imports,
        "own_defaults": entry.own_defaults,
        "nulls_first": entry.has_object_union,
        "validator": entry.validator and json.loads(entry.validator),
        "async": entry.is_async,
        "options": entry.options,
        "advertised": entry.handwritten,
        "described": entry.has_explicit_description,
        "hidden": [parameter._asdict() for parameter in entry.hidden],
    }
    return {key: value for key, value in values.items() if value}


def _typed_dict(name: str, plan: CallPlan, imports: Imports) -> str:
    fields = {}
    for field in plan.fields:
        hint = field.hint if field.required else f"{_NOT_REQUIRED}[{field.hint}]"
        fields[field.name] = imports.text(hint, at_run_time=plan.evaluates_hints)
    # In a class body, a keyword is a syntax error and a private name is mangled.
    as_class = all(n.isidentifier() and not keyword.iskeyword(n) and n[:2] != "__" for n in fields)
    return _template("arguments.py").render(
        name=name,
        typed_dict=imports.text(_TYPED_DICT),
        fields=fields,
        as_call=None if as_class else f"{literal(name)}, {literal(fields)}",
    )


def _call(name: str, arguments: str, plan: CallPlan, target: CallTarget, imports: Imports) -> str:
    parameters = [f"arguments: {arguments}", *([plan.receiver] if plan.receiver else [])]
    if plan.takes_hidden:
        parameters += ["/", f"**hidden: {ANY}"]
    returns = plan.call_returns
    if target.is_async:
        returns = f"{reference('collections.abc', 'Awaitable')}[{returns}]"
    call = f"{target.function}({', '.join(plan.arguments)})"
    call, local_imports = imports.local(call) if target.is_lazy else (imports.text(call), [])
    return _template("call.py").render(
        name=name,
        parameters=imports.text(", ".join(parameters), at_run_time=False),
        returns=imports.text(returns, at_run_time=False),
        imports=local_imports,
        fresh={literal(key): imports.text(value) for key, value in plan.fresh_defaults.items()},
        call=call,
    )


def package(returns: Mapping[str, str], stems: Sequence[str], standalone: bool) -> dict[str, bytes]:
    """Render the files that all tools share. `returns` has each tool's return type."""
    location = f".{RUNTIME}" if standalone else "toolfreeze.runtime"
    imports = Imports(location, [*_ERRORS, "ToolName", "tools", "call", "acall", "_Tools"])
    for module, names in _STUB_IMPORTS.items():
        for name in names:
            imports.text(reference(module, name))
    groups: dict[str, list[str]] = {}
    for name, fragment in returns.items():
        groups.setdefault(imports.text(fragment), []).append(literal(name))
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
