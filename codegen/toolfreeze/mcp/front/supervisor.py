"""Runs a command so that neither it nor its descendants outlive the process that asked for it.

A process that is sent SIGKILL cannot clean up, so this file runs as a small program between the
two. It hands its standard streams to the command and ends with the command's status. It stops the
whole tree when the command ends, when it is signalled itself, and when its owner has gone.

It is run by its path in an isolated interpreter, so it imports the standard library only.
"""

import os
import signal
import sys
import time

# Seconds from SIGTERM to SIGKILL, once the command or its owner has ended.
_ORPHAN_GRACE = 1.0
_POLL_INTERVAL = 0.2
_NEVER = float("inf")


def supervised(command: list[str], grace: float) -> list[str]:
    """Wrap a command, for this process to start as its direct child.

    When the wrapper is sent SIGTERM, the whole tree has `grace` seconds to end, and is then killed.
    """
    return [sys.executable, "-I", "-S", __file__, str(os.getpid()), str(grace), *command]


def _cannot_start(command: list[str], problem: OSError) -> int:
    """Report as a shell does: 127 for a command that is not found, or else 126."""
    sys.stderr.write(f"cannot start {command[0]!r}: {problem.strerror}\n")
    return 127 if isinstance(problem, FileNotFoundError) else 126


def _release_pipes() -> None:
    """Let go of stdin and stdout, so that each end sees when the other closes."""
    null = os.open(os.devnull, os.O_RDWR)
    os.dup2(null, 0)
    os.dup2(null, 1)


if sys.platform == "win32":

    def _supervise(owner: int, grace: float, command: list[str]) -> int:
        import _winapi
        import shutil
        import subprocess

        _join_job()
        owner_handle = _winapi.OpenProcess(_winapi.SYNCHRONIZE, False, owner)
        try:
            # `which` finds the likes of npx.cmd, which CreateProcess alone does not.
            program = shutil.which(command[0]) or command[0]
            child = subprocess.Popen([program, *command[1:]], stdin=0, stdout=1, stderr=2)
        except OSError as problem:
            return _cannot_start(command, problem)
        _release_pipes()
        while child.poll() is None:
            if _winapi.WaitForSingleObject(owner_handle, 50) != _winapi.WAIT_TIMEOUT:
                return 1
        return child.returncode

    def _join_job() -> None:
        """Enter a job object, all of whose processes Windows kills when this one ends."""
        import ctypes

        kernel, handle = ctypes.WinDLL("kernel32"), ctypes.c_void_p
        kernel.CreateJobObjectW.restype = kernel.GetCurrentProcess.restype = handle
        job = handle(kernel.CreateJobObjectW(None, None))
        # JOBOBJECT_EXTENDED_LIMIT_INFORMATION (class 9), whose fifth word is LimitFlags.
        limits = (ctypes.c_uint32 * (36 if ctypes.sizeof(handle) == 8 else 28))()
        limits[4] = 0x2000  # JOB_OBJECT_LIMIT_KILL_ON_JOB_CLOSE
        kernel.SetInformationJobObject(job, 9, limits, ctypes.sizeof(limits))
        kernel.AssignProcessToJobObject(job, handle(kernel.GetCurrentProcess()))

else:

    class _Tree:
        """The command's process group, and on Linux the descendants that have left it."""

        def __init__(self, command: list[str]) -> None:
            _adopt_orphans()
            # Python ignores these two signals, and the command would inherit that.
            ignored = signal.SIGPIPE, signal.SIGXFSZ
            self._leader = os.posix_spawnp(
                command[0], command, os.environ, setpgroup=0, setsigdef=ignored
            )
            self.status: int | None = None

        def reap(self) -> bool:
            """Collect the children that have ended, and tell whether any is left."""
            try:
                while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                    if ended[0] == self._leader:
                        self.status = os.waitstatus_to_exitcode(ended[1])
            except ChildProcessError:
                return False
            return True

        def send(self, number: int) -> bool:
            """Signal the group and each adopted process, and tell whether any was there."""
            reached = False
            for target in (-self._leader, *_children_outside(self._leader)):
                try:
                    os.kill(target, number)
                except OSError:
                    continue
                reached = True
            return reached

    def _adopt_orphans() -> None:
        """Have Linux make this process the parent of each descendant whose own parent ends."""
        if sys.platform == "linux":
            try:
                import ctypes
            except ImportError:
                return
            ctypes.CDLL(None).prctl(36, 1, 0, 0, 0)  # PR_SET_CHILD_SUBREAPER

    def _children_outside(group: int) -> list[int]:
        found = []
        names = os.listdir("/proc") if os.path.exists("/proc/self/stat") else []
        for name in filter(str.isdigit, names):
            try:
                with open(f"/proc/{name}/stat", "rb") as file:
                    _, parent, own_group, *_ = file.read().rpartition(b")")[2].split()
            except (OSError, ValueError):
                continue
            if int(parent) == os.getpid() and int(own_group) != group:
                found.append(int(name))
        return found

    def _supervise(owner: int, grace: float, command: list[str]) -> int:
        import select

        received: list[int] = []
        for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda number, frame: received.append(number))
        # A signal writes to this pipe, which cuts the wait below short.
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        wakeups, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake)
        try:
            tree = _Tree(command)
        except OSError as problem:
            return _cannot_start(command, problem)
        _release_pipes()
        kill_at, is_orphaned = _NEVER, False
        while tree.reap() or tree.send(0):
            now = time.monotonic()
            if not is_orphaned and (tree.status is not None or os.getppid() != owner):
                tree.send(signal.SIGTERM)
                kill_at, is_orphaned = min(kill_at, now + _ORPHAN_GRACE), True
            while received:
                tree.send(received.pop())
                kill_at = now + grace if kill_at == _NEVER else min(kill_at, now)
            # The limit is for a process that cannot be killed, such as one of another user.
            if now > kill_at + 2 * _ORPHAN_GRACE:
                break
            # A kill can orphan more, so it repeats.
            if now >= kill_at:
                tree.send(signal.SIGKILL)
            if select.select([wakeups], [], [], _POLL_INTERVAL if kill_at == _NEVER else 0.01)[0]:
                os.read(wakeups, 1024)
        return 1 if tree.status is None else _imitate(tree.status)

    def _imitate(status: int) -> int:
        """Die of the signal that killed the command, if one did, and leave no core file."""
        if status < 0:
            import resource

            resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
            if -status != signal.SIGKILL:
                signal.signal(-status, signal.SIG_DFL)
            os.kill(os.getpid(), -status)
        return status


if __name__ == "__main__":
    sys.exit(_supervise(int(sys.argv[1]), float(sys.argv[2]), sys.argv[3:]))
