"""The manual's examples run, and its links lead somewhere."""

import re
import sys

import pytest

import pages
from projects import CHECKOUT
from providers import loopback

MANUAL = sorted(CHECKOUT.glob("docs/**/*.md"))
README = CHECKOUT / "README.md"


def links(page):
    """The file and the anchor of each link to another part of the repository."""
    prose = re.sub(r"```.*?```|`.*?`", "", page.read_text(encoding="utf-8"), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        yield page.parent / path if path else page, anchor


def test_the_tutorial(project):
    pages.follow("docs/tutorial.md", project)
    # Its last step leaves the SDK to find the real API, for which this stands in.
    script = [[("1", "refund", {"order": 1, "euros": 30})], []]
    with loopback.model("openai", script, stream=False) as (url, requests):
        words = ["env", f"OPENAI_BASE_URL={url}", "OPENAI_API_KEY=unused", "python", "agent.py"]
        status, printed = pages.run(project, words)
    assert status == 0, printed
    assert requests[0]["tools"][1]["function"]["parameters"]["properties"]["euros"]["maximum"] == 50
    assert requests[1]["messages"][-1]["content"] == "refunded 30 euros for the teapot"


@pytest.mark.parametrize(
    "page", ["testing.md", "guides/framework.md", "guides/mcp-server.md", "guides/monorepo.md"]
)
def test_a_guide(page, project):
    pages.follow(f"docs/{page}", project)
    assert list(project.folder.rglob("tools.json"))


def test_the_sdk_guide_pauses_and_resumes(project, monkeypatch):
    pages.follow("docs/guides/sdk.md", project)
    script = [[("1", "cancel_plan", {})], []]
    with loopback.model("anthropic", script, stream=True) as (url, requests):
        monkeypatch.setenv("ANTHROPIC_BASE_URL", url)
        monkeypatch.setenv("ANTHROPIC_API_KEY", "unused")
        project.python("""
            import asyncio
            from chat import chat, decide

            async def main():
                history = [{"role": "user", "content": "Cancel my plan."}]
                waiting = await chat("ada", history)
                assert await decide("ada", history, waiting, True) is None

            asyncio.run(main())
        """)
    assert requests[0]["tools"][0]["strict"]
    assert requests[1]["messages"][-1]["content"][0]["content"] == "cancelled for ada"


@pytest.mark.parametrize(
    "names",
    [
        "README.md",
        "docs/writing-tools.md",
        "docs/running.md docs/concurrency.md",
        "docs/policies.md docs/hooks.md",
    ],
)
def test_examples(names, project):
    """The first block is a source file, named in its first line. The rest are one script."""
    blocks = [block for page in names.split() for block in pages.blocks(page)]
    source, *script = (text for language, text in blocks if language == "python")
    project.write({source.split()[1]: source})
    assert project.cli("init").returncode == 0
    project.generate()
    done = project.write({"script.py": "\n".join(script)}).run(sys.executable, "script.py")
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize(
    "page", [README, CHECKOUT / "CHANGELOG.md", *MANUAL], ids=lambda page: page.name
)
def test_links(page):
    """MkDocs checks the site. These are the anchors that a git host gives the same files."""
    for target, anchor in links(page):
        assert target.exists(), target
        if anchor:
            titles = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t.lower()).replace(" ", "-") for t in titles]


def test_the_readme_links_to_every_page():
    assert set(MANUAL) <= {target for target, _ in links(README)}
