"""`generate --watch`, in a process of its own."""

import os
import queue
import shutil
import signal
import subprocess
import sys
import threading

import pytest

from projects import COMMAND

PING = 'def ping() -> str:\n    """Answer with pong."""\n'
SIZED = 'from sizes import Size\ndef order(size: Size) -> str:\n    """Order."""\n'


class Watcher:
    def __init__(self, project):
        self.project = project
        # A child inherits an ignored SIGINT, as a background job has, but not a handler.
        handler = signal.signal(signal.SIGINT, signal.default_int_handler)
        self.process = subprocess.Popen(
            [COMMAND, "generate", "--watch"],
            cwd=project.folder,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
        )
        signal.signal(signal.SIGINT, handler)
        self.lines = queue.Queue()
        self.reader = threading.Thread(target=lambda: [*map(self.lines.put, self.process.stdout)])
        self.reader.start()

    def until(self, text):
        """Wait for a line with `text` in it, and return the lines before it."""
        before = []
        while text not in (line := self.lines.get(timeout=60)):
            before.append(line)
        return before

    def after(self, files, text):
        self.project.write(files)
        return self.until(text)


@pytest.fixture
def watcher(project):
    project.write({"app/ping.py": PING, "pyproject.toml": "[tool.toolfreeze"})
    made = Watcher(project)
    yield made
    made.process.kill()
    made.process.wait()
    made.reader.join()
    made.process.stdout.close()


def test_it_follows_every_kind_of_change(project, watcher):
    assert "not valid TOML" in "".join(watcher.until("watching"))
    project.configure(sources=["app"])
    watcher.until("added ping")

    watcher.after({"app/ping.py": "def ping(:"}, "syntax error")
    watcher.after({"app/ping.py": PING.replace("ping", "knock")}, "added knock")

    files = {"sizes.py": "Size = int", "app/deep/er/order.py": SIZED}
    watcher.after(files, "added order")
    watcher.after({"sizes.py": "Size = bool"}, "changed")
    assert project.records()["order"]["input_schema"]["properties"]["size"]["type"] == "boolean"

    shutil.rmtree(project.folder / "app/deep")
    watcher.after({"app/deep/er/other.py": PING}, "ping")
    watcher.after({"app/deep/er/other.py": PING.replace("ping", "ring")}, "added ring")
    (project.folder / "app/ping.py").unlink()
    watcher.until("removed knock")

    project.configure(sources=["app"], output="out/frozen")
    watcher.until("frozen: 1 tool")
    assert list(project.records("out/frozen")) == ["ring"]


def test_it_follows_an_outside_root_that_is_made_again(project, watcher, tmp_path_factory):
    library = tmp_path_factory.mktemp("outside") / "lib"
    watcher.until("watching")
    project.write({"app/order.py": SIZED}).configure(sources=["app"], roots=[".", str(library)])
    for size in ("int", "bool"):
        watcher.until("is not a folder")
        library.mkdir()
        (library / "sizes.py").write_text(f"Size = {size}")
        watcher.until("2 tools")
        shutil.rmtree(library)
    assert project.records()["order"]["input_schema"]["properties"]["size"]["type"] == "boolean"


@pytest.mark.skipif(os.name == "nt", reason="sends SIGINT")
def test_it_rests_after_its_own_writes_and_stops_cleanly(project, watcher):
    watcher.until("watching")
    project.configure(sources=["app"], output="out/frozen")
    watcher.until("added ping")
    project.write({"notes.txt": "", "data.json": "", ".venv/a.py": "", "app/.#ping.py": ""})
    with pytest.raises(queue.Empty):
        watcher.lines.get(timeout=0.5)
    watcher.after({"toolfreeze-facts/app.ping.json": '{"format": 1, "facts": []}'}, "up to date")
    watcher.process.send_signal(signal.SIGINT)
    assert watcher.process.wait(60) == 130
    watcher.reader.join()
    assert "Traceback" not in "".join(watcher.lines.queue)


def test_it_names_the_extra_that_it_needs(project, monkeypatch):
    monkeypatch.setitem(sys.modules, "watchfiles", None)
    done = project.cli("generate", "--watch")
    assert done.returncode == 2
    assert "toolfreeze[watch]" in done.stderr
