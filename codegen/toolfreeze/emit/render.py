"""Renders a generated package's Python from the templates."""

import json
import keyword
import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from .. import runtime
from ..model.call_plan import ArgumentField, CallPlan, CallTarget
from ..model.codec import RecordCache
from ..model.header import HEADER
from ..model.references import literal, reference
from ..runtime import errors
from ..runtime.stale import SETTINGS_FILE
from ..runtime.stale.settings import watched
from ..settings import Settings
from .imports import WIDTH, Imports
from .layout import RUNTIME, fragment

_ERRORS = sorted(name for name in vars(errors) if name.endswith("Error"))
_LOCALS = ("annotations", "arguments", "function", "hidden", "instance")
# The templates use these by their own names, so they are imported first.
_DISPATCH_IMPORTS = {
    "importlib": ("import_module",),
    "typing": ("Annotated", "Any", "Literal", "NotRequired", "TYPE_CHECKING", "no_type_check"),
    "typing_extensions": ("TypedDict",),
}
_STUB_IMPORTS = {
    "typing": ("Any", "Literal", "Self", "TypeAlias", "TypedDict", "Unpack", "overload"),
    ".table": ("Arguments",),
    ".toolset": ("Confirm", "Toolset"),
}
_STUB_NAMES = ("ProviderName", "ToolName", "Tools", "_Bound", "tools")
_STUB_METHODS = ("acall", "bind", "call", "schemas")
_UNPACK = reference("typing", "Unpack")


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("toolfreeze_templates", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    # Each rendering copies the globals, and the templates use none of Jinja's own.
    environment.globals = {"header": HEADER}
    return environment


class _CompiledTemplates(jinja2.BytecodeCache):
    def __init__(self, records: RecordCache) -> None:
        self._records = records

    def load_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        bucket.bytecode_from_string(self._records.get(bytes, bucket.key, "") or b"")

    def dump_bytecode(self, bucket: jinja2.bccache.Bucket) -> None:
        self._records.put(bucket.bytecode_to_string(), bucket.key, "")


def keep_templates_in(records: RecordCache) -> None:
    """Cache the compiled templates. Compiling them takes longer than freezing a small module."""
    _environment().bytecode_cache = _CompiledTemplates(records)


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


def _bracketed(indent: str, head: str, items: Sequence[str], tail: str = "") -> str:
    """Write a call or a signature as black would leave it, which spares importing black."""
    line = f"{indent}{head}({', '.join(items)}){tail}"
    lines = [f"{head}(", *(f"    {each}," for each in items), f"){tail}"]
    return line if len(line) <= WIDTH or not items else "\n".join(indent + each for each in lines)


def dispatch(module: str, plans: Sequence[CallPlan], standalone: bool) -> tuple[bytes, bytes]:
    """Render a source module's dispatch module and its JSON."""
    imports = Imports(f"..{RUNTIME}" if standalone else "toolfreeze.runtime", _LOCALS)
    shared, tools, entries = imports.share(_DISPATCH_IMPORTS), [], []
    for plan in sorted(plans, key=lambda plan: plan.name):
        names, blocks = _blocks(plan, imports)
        own = imports.groups(at_run_time=True)
        for_checkers = imports.groups(at_run_time=False, indent=4)
        name = json.dumps(plan.name)
        tools.append((name, own, for_checkers, blocks))
        entries.append(f"  {name}: {json.dumps(names | json.loads(plan.entry))}")
    modules = imports.modules()
    # `import a.b as c` would give a function `b` that the package `a` has imported from `a.b`.
    loads = [_bracketed("    ", f"{n} = import_module", [literal(m)]) for m, n in modules.items()]
    code = _template("dispatch.py").render(
        module=module, imports=shared, modules=modules, loads=loads, tools=tools
    )
    # Git merges edits to two tools only if a line that neither changes stands between them.
    return code.encode(), ("{\n" + ",\n\n".join(entries) + "\n}\n").encode()


def _blocks(plan: CallPlan, imports: Imports) -> tuple[dict[str, str], list[str]]:
    """Return the names of a tool's classes and functions, for its entry, and their code."""
    stem = re.sub(r"\W", "_", plan.name)
    names, blocks = {"call": imports.fresh(f"call_{stem}")}, []
    words = "".join(word[:1].upper() + word[1:] for word in stem.split("_"))
    title = re.sub(r"^(?=\d)", "_", words)
    if plan.model:
        arguments = imports.text(plan.model, at_run_time=False)
    else:
        arguments = imports.fresh(f"{title}Arguments")
        blocks.append(_typed_dict(arguments, plan.fields, imports, plan.evaluates_hints))
        names |= {"arguments": arguments} if plan.evaluates_hints else {}
    parameters = [f"arguments: {arguments}", *([plan.receiver] if plan.receiver else [])]
    if plan.hidden_fields:
        hidden = imports.fresh(f"{title}Hidden")
        blocks.append(_typed_dict(hidden, plan.hidden_fields, imports, is_evaluated=False))
        parameters += ["/", f"**hidden: {_UNPACK}[{hidden}]"]
    blocks.append(_call(names["call"], parameters, plan, plan.target, imports))
    if plan.async_target:
        names["async_call"] = imports.fresh(f"acall_{stem}")
        blocks.append(_call(names["async_call"], parameters, plan, plan.async_target, imports))
    if plan.result and plan.result.isidentifier():
        names["returns"] = plan.result
    elif plan.result:
        names["returns"] = imports.fresh(f"result_type_of_{stem}")
        blocks.append(_result_type(names["returns"], plan.result, imports))
    return names, [_formatted(block) for block in blocks]


def _typed_dict(
    name: str, keys: Sequence[ArgumentField], imports: Imports, is_evaluated: bool
) -> str:
    # In a class body, a keyword is a syntax error and a private name is mangled.
    as_class = all(
        n.isidentifier() and not keyword.iskeyword(n) and n[:2] != "__" for n, *_ in keys
    )
    fields = {}
    for field in keys:
        hint = field.hint if field.required else f"NotRequired[{field.hint}]"
        fields[field.name] = imports.text(hint, at_run_time=is_evaluated)
    as_call = None if as_class else f"{literal(name)}, {literal(fields)}"
    return _template("arguments.py").render(name=name, fields=fields, as_call=as_call)


def _call(
    name: str, parameters: list[str], plan: CallPlan, target: CallTarget, imports: Imports
) -> str:
    returns = plan.call_returns
    if target.is_async:
        returns = f"{reference('collections.abc', 'Awaitable')}[{returns}]"
    function, *arguments = map(imports.text, [target.function, *plan.arguments])
    *typed, returns = (imports.text(each, at_run_time=False) for each in [*parameters, returns])
    return _template("call.py").render(
        signature=_bracketed("", f"def {name}", typed, f" -> {returns}:"),
        fresh={literal(key): imports.text(value) for key, value in plan.fresh_defaults.items()},
        call=_bracketed("    ", f"return {function}", arguments),
    )


def _result_type(name: str, hint: str, imports: Imports) -> str:
    """Write a function that imports a type only when a result is first written through it."""
    own = imports.local()
    text, groups = own.text(hint), own.groups(at_run_time=True, indent=4)
    return _template("result_type.py").render(name=name, hint=text, imports=groups)


def shared_files(
    plans: Sequence[CallPlan], stems: Sequence[str], packages: Sequence[str], settings: Settings
) -> dict[str, bytes]:
    """Render the Python files that all tools share."""
    location = f".{RUNTIME}" if settings.standalone else "toolfreeze.runtime"
    providers = [literal(name) for name in settings.providers]
    values = {"runtime": location, "errors": _ERRORS, "providers": providers}
    files = {
        "__init__.py": _template("package.py").render(values, settings=settings).encode(),
        "__init__.pyi": _stub(plans, stems, values).encode(),
    }
    if settings.dispatch:
        files["dispatch/__init__.py"] = _template("dispatch_package.py").render().encode()
        stored = {"file": settings.file_name, "settings": watched(settings.table)}
        listed = {"packages": packages} if packages else {}
        files[SETTINGS_FILE] = f"{fragment(stored | listed)}\n".encode()
    return files | _runtime_copy() if settings.standalone else files


def _stub(plans: Sequence[CallPlan], stems: Sequence[str], values: dict[str, Any]) -> str:
    """Render the stub, which has the tools' names, results and hidden parameters."""
    imports = Imports(values["runtime"], [*_ERRORS, *_STUB_NAMES, *_STUB_METHODS])
    shared, tools = imports.share(_STUB_IMPORTS), []
    types: dict[str, set[str]] = {}
    for plan in plans:
        returns = imports.text(plan.returns)
        hidden = {field.name: imports.text(field.hint) for field in plan.hidden_fields}
        for name, hint in hidden.items():
            types.setdefault(name, set()).add(hint)
        lines = [line for group in imports.groups(at_run_time=True) for line in group]
        tools.append((literal(plan.name), lines, returns, hidden))
    several = sorted((name, sorted(hints)) for name, hints in types.items() if len(hints) > 1)
    unions = [f"{name}: {' | '.join(hints)}" for name, hints in several]
    modules = {stem: imports.fresh(f"_{stem}") for stem in stems}
    template = _template("stub.pyi")
    return template.render(values, imports=shared, modules=modules, tools=tools, unions=unions)


def _runtime_copy() -> dict[str, bytes]:
    top, files = Path(runtime.__path__[0]), {}
    for path in top.rglob("*.py"):
        code = _template("runtime.py").render(code=path.read_text(encoding="utf-8"))
        files[f"{RUNTIME}/{path.relative_to(top).as_posix()}"] = code.encode()
    return dict(sorted(files.items()))
