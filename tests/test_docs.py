"""The manual's examples run, and its links lead somewhere."""

import re
import sys

import pytest

from projects import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", ["README.md", "docs/writing-tools.md", "docs/running.md", "docs/policies.md"]
)
def test_examples(page, project):
    """A page's first block is a source file, named in its first line. The rest are one script."""
    text = (CHECKOUT / page).read_text(encoding="utf-8")
    source, *script = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    project.write({source.split()[1]: source})
    assert project.cli("init").returncode == 0
    project.generate()
    done = project.write({"script.py": "\n".join(script)}).run(sys.executable, "script.py")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]
