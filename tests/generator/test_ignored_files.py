"""Nothing from a file that git ignores goes into the output."""

import pytest

from projects import Project

FILES = {
    "shop/__init__.py": "",
    "shop/local_keys.py": "KEY = 'k-123456'",
    "shop/local_tools.py": "def scratch() -> None:\n    'Try k-123456.'",
    "shop/tools.py": """
        from .local_keys import KEY

        def route(key: str = KEY) -> None:
            "Find a route."
    """,
}


def contract(project):
    project.generate()
    return (project.folder / "generated/tools.json").read_text()


def test_an_ignored_file_is_not_read_until_git_has_it(project):
    project.write({**FILES, ".gitignore": "local_*"}).configure(sources=["shop"]).run("git", "init")
    assert "route" in contract(project) and "k-123456" not in contract(project)
    project.run("git", "add", "--force", "shop/local_keys.py")
    assert '"default": "k-123456"' in contract(project)


def test_an_ignored_source_that_is_named_is_refused(project):
    project.write({**FILES, ".gitignore": "local_*"}).run("git", "init")
    done = project.configure(sources=["shop/tools.py", "shop/local_tools.py"]).cli("generate")
    assert done.returncode == 2 and "git ignores the source" in done.stderr


@pytest.mark.parametrize("ignored", ["build/", "*", "build/unpacked"])
def test_a_project_in_an_ignored_folder_is_built_whole(project, ignored):
    project.write({".gitignore": ignored}).run("git", "init")
    inner = Project(project.folder / "build/unpacked").write(FILES).configure(sources=["shop"])
    assert "scratch" in contract(inner)
