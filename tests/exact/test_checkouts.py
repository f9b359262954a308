"""A source that git has but did not check out stops the build, so that its tools are kept."""

import pytest

TOOL = "def {}() -> str:\n    'Answer.'\n"


@pytest.fixture
def shop(project):
    project.write({f"shop/{name}/tools.py": TOOL.format(name) for name in ("near", "far")})
    project.configure(sources=["shop"]).generate()
    git(project, "init")
    git(project, "add", ".")
    git(project, "commit", "-m", "Start")
    return project


def git(project, *words):
    done = project.run("git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words)
    assert done.returncode == 0, done.stderr


@pytest.mark.parametrize("flags", [(), ("--tracked",)])
@pytest.mark.parametrize("source", ["shop", "shop/**/*.py", "shop/*/tools.py"])
def test_a_sparse_checkout(shop, source, flags):
    before = shop.output()
    git(shop, "sparse-checkout", "set", "shop/near", "generated")
    done = shop.configure(sources=[source]).cli("generate", *flags)
    assert done.returncode
    assert "git sparse-checkout add shop/far" in done.stderr
    assert shop.output() == before
    shop.configure(sources=["shop/near"]).generate()


@pytest.mark.parametrize("source", ["shop", "shop/**/*.py", "shop/*/tools.py"])
def test_an_empty_submodule(shop, source):
    shop.write({".gitmodules": ""}).configure(sources=[source])
    (shop.folder / "shop/vendor").mkdir()
    git(shop, "update-index", "--add", "--cacheinfo", f"160000,{'1' * 40},shop/vendor")
    assert "shop/vendor is an empty submodule" in shop.cli("generate").stderr
    shop.configure(sources=[source], exclude=["shop/vendor"]).generate()
