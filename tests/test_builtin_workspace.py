"""The file tools, called as a model calls them, on scratch folders."""

import os
import random
import resource
import stat
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest

from projects import CHECKOUT
from toolfreeze.builtin import Workspace, WorkspaceError, Workspaces

TOOLS = ("list_directory", "read_file", "write_file", "create_file", "delete_file")


@pytest.fixture
def root(tmp_path):
    """A root with links in and out, beside a folder whose name starts with the root's."""
    root, outside = tmp_path / "root", tmp_path / "root-outside"
    (root / "sub").mkdir(parents=True)
    outside.mkdir()
    (outside / "secret").write_text("hidden")
    (root / "a.txt").write_text("A")
    links = {"in": "a.txt", "out": outside, "leak": outside / "secret", "loop": "loop"}
    for name, target in (links | {"dangling": outside / "new"}).items():
        (root / name).symlink_to(target)
    return root


def caller(root, **options):
    tools = Workspaces(Workspace(root, writable=True, **options)).tools

    def call(name, path, content="new"):
        extra = {"content": content} if name in ("write_file", "create_file") else {}
        return tools.call(name, {"relative_path": str(path), **extra})

    return call


def state(folder):
    return {p: p.is_file() and not p.is_symlink() and p.read_bytes() for p in folder.rglob("*")}


def test_the_committed_package_is_fresh(project):
    config = CHECKOUT / "codegen/toolfreeze/builtin/toolfreeze.toml"
    done = project.cli("generate", "--check", "--format", "json", "--config", str(config))
    assert (done.returncode, done.stdout.strip()) == (0, "[]"), done.stderr


@pytest.mark.parametrize("name", TOOLS)
def test_an_absurd_path_is_refused_in_a_short_message(root, name):
    with pytest.raises(WorkspaceError, match="the limit is 4096") as caught:
        caller(root)(name, "a/" * 100_000)
    assert len(str(caught.value)) < 100


@pytest.mark.parametrize("path", ["../root-outside/secret", "out/secret", "leak", "out/../root/in"])
def test_nothing_outside_the_root_is_looked_at(root, monkeypatch, path):
    call, seen = caller(root), []
    call("read_file", "a.txt")
    for name in ("stat", "lstat", "readlink"):
        real = getattr(os, name)
        monkeypatch.setattr(
            os, name, lambda path, real=real, **options: seen.append(path) or real(path, **options)
        )
    for given in (path, root / path):
        with pytest.raises(WorkspaceError, match="escapes"):
            call("read_file", given)
    assert not [each for each in seen if "root-outside" in str(each)]


def test_the_root_may_be_spelled_as_it_was_given(root):
    alias = root.with_name("alias")
    alias.symlink_to(root)
    assert [caller(alias)("read_file", each / "a.txt") for each in (alias, root)] == ["A", "A"]


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
@pytest.mark.parametrize("may_chown", [True, False])
def test_a_replaced_file_keeps_its_owner(root, monkeypatch, may_chown):
    def refuse(*arguments):
        raise PermissionError

    os.chown(root / "a.txt", 1234, 5678)
    if not may_chown:
        monkeypatch.setattr(os, "fchown", refuse)
    caller(root)("write_file", "a.txt")
    status = (root / "a.txt").stat()
    assert (status.st_uid, status.st_gid, (root / "a.txt").read_text()) == (1234, 5678, "new")
    assert not list(root.glob(".*.tmp"))


def test_each_tool(tmp_path):
    call = caller(tmp_path, dot_files=True)
    assert call("list_directory", ".") == "(empty directory: .)"
    assert call("create_file", "z/new.txt", "é\r\n") == "Created 'z/new.txt' (4 bytes)."
    assert call("read_file", tmp_path / "z/new.txt") == "é\r\n"
    assert call("write_file", "z/new.txt") == "Wrote 3 bytes to 'z/new.txt'."
    assert call("read_file", "z/../z/new.txt") == "new"
    for name in ("B", "a", ".dot"):
        call("write_file", name)
    assert call("list_directory", "") == "[DIR] z\n[FILE] .dot\n[FILE] a\n[FILE] B"
    assert call("delete_file", "z/new.txt") == "Deleted 'z/new.txt'."
    assert os.listdir(tmp_path / "z") == []


@pytest.mark.parametrize(
    ("name", "path", "message"),
    [
        ("list_directory", "a.txt", "Not a directory: a.txt"),
        ("read_file", "sub", "Not a file: sub"),
        ("read_file", "pipe", "Not a file: pipe"),
        ("read_file", "a\x00", "Could not read file"),
        ("read_file", "x" * 1000, "File name too long"),
        ("write_file", ".", "Cannot write file: '.' is a directory"),
        ("write_file", "pipe", "not a writable file"),
        ("write_file", "loop", "not a writable file"),
        ("write_file", "a.txt/b", "Could not write file 'a.txt/b': "),
        ("create_file", "a.txt", "Cannot create 'a.txt': file already exists (use write_file"),
        ("create_file", "sub", "Cannot create 'sub': directory already exists"),
        ("delete_file", "none", "Cannot delete: 'none' does not exist"),
        ("delete_file", "sub", "Cannot delete: 'sub' is a directory (only file deletion"),
        ("delete_file", ".", "Cannot delete: '.' is a directory"),
    ],
)
def test_a_refusal_says_why_and_not_where(root, name, path, message):
    os.mkfifo(root / "pipe")
    before = state(root)
    with pytest.raises(WorkspaceError) as caught:
        caller(root)(name, path)
    assert message in str(caught.value) and str(root) not in str(caught.value)
    assert state(root) == before


@pytest.mark.parametrize("name", TOOLS)
@pytest.mark.parametrize(
    "path",
    ["..", "../root-outside/secret", "{outside}/secret", "out/secret", "loop/../out/secret"],
)
def test_nothing_outside_is_reached(root, name, path):
    before = state(root.parent)
    with pytest.raises(WorkspaceError, match="Path escapes workspace"):
        caller(root)(name, path.format(outside=f"{root}-outside"))
    assert state(root.parent) == before


@pytest.mark.parametrize("seed", range(3))
def test_no_random_path_reads_or_changes_anything_outside(root, seed):
    rng, call = random.Random(seed), caller(root)
    steps = "..", "..", ".", "sub", "out", "leak", "loop", "dangling", "secret", "root-outside"
    outside = root.with_name("root-outside")
    for _ in range(400):
        name, path = rng.choice(TOOLS), "/".join(rng.choices(steps, k=rng.randint(1, 4)))
        if name == "delete_file" and os.path.islink(root / path):
            continue
        try:
            text = call(name, path)
        except WorkspaceError:
            continue
        assert text not in ("hidden", "[FILE] secret") or (root / path).resolve() == root / "sub"
    assert state(outside) == {outside / "secret": b"hidden"}
    assert sorted(os.listdir(root.parent)) == ["root", "root-outside"]


@pytest.mark.parametrize("link", ["in", "out", "out/", "leak", "loop", "dangling"])
def test_deleting_a_link_leaves_its_target(root, link):
    expected = state(root.parent)
    del expected[root / link]
    caller(root)("delete_file", link)
    assert state(root.parent) == expected


def test_links_within_the_root_are_followed(root):
    (root / "short").symlink_to("sub")
    (root.parent / "alias").symlink_to(root)
    call = caller(root.parent / "alias")
    call("write_file", "in")
    assert (root / "in").is_symlink() and call("read_file", "a.txt") == "new"
    listing = call("list_directory", ".")
    assert "[DIR] short" in listing and "[FILE] out" in listing


def test_write_tools_need_a_writable_workspace(root):
    docs, scratch = Workspace(root, "docs", "The manual."), Workspace(root / "sub", writable=True)
    assert Workspaces(docs).tools.names() == ["list_directory", "read_file"]
    both = Workspaces(docs, scratch)
    assert (
        both.to_prompt() == "## Workspaces\n- docs (read-only): The manual.\n- workspace (writable)"
    )
    assert both.tools.call("read_file", {"relative_path": "a.txt", "workspace": "docs"}) == "A"
    for workspace, message in [
        ("docs", "Workspace 'docs' is read-only; cannot modify files."),
        (None, "Multiple workspaces are registered, please specify one of: ['docs', 'workspace']"),
        ("other", "Workspace 'other' not found. Available: ['docs', 'workspace']"),
    ]:
        for name in TOOLS[2:]:
            extra = {} if name == "delete_file" else {"content": ""}
            with pytest.raises(WorkspaceError) as caught:
                both.tools.call(name, {"relative_path": "a.txt", "workspace": workspace, **extra})
            assert str(caught.value) == message


def test_bad_roots_are_refused(root):
    with pytest.raises(WorkspaceError, match="not an existing directory"):
        Workspace(root / "a.txt")
    with pytest.raises(ValueError, match="Two workspaces"):
        Workspaces(Workspace(root), Workspace(root / "sub"))


def test_a_read_is_capped_and_loads_no_more(tmp_path):
    call = caller(tmp_path, max_read_bytes=4)
    (tmp_path / "fits").write_bytes(b"abcd")
    assert call("read_file", "fits") == "abcd"
    (tmp_path / "big").write_bytes("abcé".encode())
    os.truncate(tmp_path / "big", 200_000_000)
    tracemalloc.start()
    text = call("read_file", "big")
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert text == "abc\n... [truncated, file is 200000000 bytes total]" and peak < 10_000_000


def test_a_listing_is_capped_and_is_always_text(tmp_path):
    for name in (b"d", b"c", b"a\xff", b"b"):
        (tmp_path / os.fsdecode(name)).touch()
    assert caller(tmp_path, max_entries=2)("list_directory", ".").splitlines() == [
        "[FILE] a\ufffd",
        "[FILE] b",
        "... [truncated, directory has 4 entries total]",
    ]


@pytest.mark.parametrize(("name", "path"), [("write_file", "a.txt"), ("create_file", "b.txt")])
def test_a_write_that_fails_halfway_leaves_no_trace(root, name, path):
    call, before = caller(root), state(root)
    call("read_file", "a.txt")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1_000_000, limits[1]))
    try:
        with pytest.raises(WorkspaceError, match="File too large"):
            call(name, path, "x" * 2_000_000)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert state(root) == before


def test_a_write_keeps_the_permissions(root):
    (root / "a.txt").chmod(0o750)
    caller(root)("write_file", "a.txt")
    assert stat.S_IMODE((root / "a.txt").stat().st_mode) == 0o750


def test_of_racing_creators_one_wins(tmp_path):
    call = caller(tmp_path)
    with ThreadPoolExecutor(8) as pool:
        tries = [pool.submit(call, "create_file", "f", str(n) * 100_000) for n in range(8)]
    (winner,) = (number for number, each in enumerate(tries) if not each.exception())
    assert state(tmp_path) == {tmp_path / "f": b"%d" % winner * 100_000}


def test_a_root_that_has_gone_is_not_replaced_by_a_file(tmp_path):
    (root := tmp_path / "gone").mkdir()
    workspace = Workspace(root, writable=True)
    root.rmdir()
    with pytest.raises(WorkspaceError, match="no longer a directory"):
        workspace.write_file(".", "text")
    assert not root.exists()


@pytest.mark.parametrize("name", TOOLS)
@pytest.mark.parametrize("path", [".env", ".git/config", "sub/../.env", "alias"])
def test_dot_files_are_hidden(tmp_path, name, path):
    (tmp_path / ".env").write_text("secret")
    (tmp_path / "alias").symlink_to(".env")
    call = caller(tmp_path)
    assert call("list_directory", ".") == "[FILE] alias"
    if (name, path) != ("delete_file", "alias"):
        with pytest.raises(WorkspaceError, match="Path is hidden"):
            call(name, path)


def test_what_cannot_be_read_whole_is_not_written_back(tmp_path):
    (tmp_path / "latin").write_bytes("Müller".encode("cp1252"))
    (tmp_path / "long").write_text("a" * 11)
    call = caller(tmp_path, max_read_bytes=10)
    with pytest.raises(WorkspaceError, match="not UTF-8"):
        call("read_file", "latin")
    with pytest.raises(WorkspaceError, match="the rest would be lost"):
        call("write_file", "long")


def test_the_innermost_workspace_decides(root):
    (root / "sub" / "open").mkdir()
    (root / "sub" / "b.txt").write_text("B")
    (root / "short").symlink_to("sub/b.txt")
    tools = Workspaces(
        Workspace(root, "all", writable=True),
        Workspace(root / "sub", "manual"),
        Workspace(root / "sub" / "open", "notes", writable=True),
    ).tools

    def write(path):
        return tools.answer(
            "write_file", {"workspace": "all", "relative_path": path, "content": ""}
        )

    for path in ("sub/b.txt", "sub/new/c.txt", "short"):
        assert "'manual' is read-only" in write(path).text
    assert write("sub/open/c.txt").ok and write("a.txt").ok
    assert tools.call("read_file", {"workspace": "all", "relative_path": "sub/b.txt"}) == "B"
