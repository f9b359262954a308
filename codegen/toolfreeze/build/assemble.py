"""Joins the source modules' results into one generated package."""

from ..checks import project
from ..emit import layout, output, render
from ..model.call_plan import Plan
from ..model.diagnostics import Diagnostic
from ..runtime import providers
from ..runtime.frozen import FORMAT
from ..settings import Settings
from .cache import digest
from .workers import Done


def assemble(
    settings: Settings, done: list[Done]
) -> tuple[dict[str, bytes], list[Diagnostic], list[str]]:
    """The files, the diagnostics, and the sources of the functions that were skipped."""
    everything = [outcome for each in done for outcome in each.result["outcomes"]]
    found = project.distinct([outcome for outcome in everything if not outcome["skipped"]])
    listed = [
        *(each.result["diagnostics"] for each in done),
        *(each["diagnostics"] for each in found),
    ]
    diagnostics = [Diagnostic(*fields) for each in listed for fields in each]
    clashing = list(project.duplicates(found))
    diagnostics += [diagnostic for _, diagnostic in clashing]
    refused = {outcome["name"] for outcome, _ in clashing}
    passed = [each for each in found if each["frozen"] and each["name"] not in refused]
    has_errors = any(each.severity == "error" for each in diagnostics)
    diagnostics += project.as_a_whole(settings, everything, passed, has_errors)

    chosen = set(map(id, passed))
    plans = {
        each.file.module: (each, kept)
        for each in done
        if (
            kept := [
                o["frozen"]["plan"]
                for o in each.result["outcomes"]
                if o["frozen"] and id(o) in chosen
            ]
        )
    }
    stems = layout.stems(plans)
    frozen = [
        each["frozen"] for each in sorted(passed, key=lambda each: each["name"]) if each["frozen"]
    ]
    returns = {each["plan"]["name"]: each["plan"]["returns"] for each in frozen}
    files = render.package(returns, sorted(stems.values()), settings.standalone)
    records = [each["record"] for each in frozen]
    files["tools.json"] = layout.joined(lambda tools: {"format": FORMAT, "tools": tools}, records)
    for name in settings.providers:
        definitions = [each["definitions"][name] for each in frozen]
        files[f"schemas/{name}.json"] = layout.joined(providers.provider(name).collect, definitions)
    index = {plan["name"]: stems[module] for module, (_, kept) in plans.items() for plan in kept}
    files["dispatch/__init__.json"] = f"{layout.fragment(dict(sorted(index.items())))}\n".encode()
    for module, (each, kept) in plans.items():
        paths = [f"dispatch/{stems[module]}.{suffix}" for suffix in ("py", "json")]
        files.update(zip(paths, _dispatch(settings, each, kept, paths), strict=True))
    ordered = sorted(set(diagnostics), key=lambda d: (d.path, d.line, d.column, d.code, d.message))
    return files, ordered, sorted({each["source"] for each in everything if each["skipped"]})


def _dispatch(
    settings: Settings, done: Done, plans: list[Plan], paths: list[str]
) -> tuple[bytes, ...]:
    """The cache holds no code, only the digests by which the files on disk can be trusted."""
    if len(plans) == sum(bool(each["frozen"]) for each in done.result["outcomes"]):
        if done.rendered:
            return done.rendered
        existing = tuple(output.read(settings.output, path) or b"" for path in paths)
        if list(map(digest, existing)) == done.result.get("digests"):
            return existing
    return render.dispatch(done.file.module, plans, settings.standalone)
