"""A small process that outlives the supervisor, so that the supervisor's death cannot lift a limit.

    keeper launch SOCKET MARKER GROUP NAMES COMMAND...
        Be the command's parent, and stop it if the socket closes. NAMES are the programs that get SIGKILL.
    keeper thaw SOCKET PID
        Let that process and its children run if the socket closes.

It imports little, because the agent waits for it.
"""

import os
import select
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress

RELEASE = b"release"
"""What a supervisor sends when it ends in good order."""
NUMBER_BYTES = 12
_PR_SET_CHILD_SUBREAPER = 36
_SUSPENSION_SECONDS = 0.25  # only a process's parent is told when it is stopped, so the keeper has to look
_WRITE_SECONDS, _GRACE_SECONDS = 0.5, 0.8


def launch(socket: int, marker: str, group: int, must_be_killed: list[str], command: list[str]) -> None:
    """Reports the command's PID, or minus an errno, and later its exit status."""
    if sys.platform == "linux":
        import ctypes

        # Orphans become our children, so that no double fork leaves the run.
        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    environment = {**os.environ, marker: "1"}
    try:
        defaults = (signal.SIGPIPE, signal.SIGXFSZ)
        pid = os.posix_spawnp(command[0], command, environment, setpgroup=group, setsigdef=defaults)
    except OSError as error:
        _tell(socket, -(error.errno or 0))
        return
    _tell(socket, pid)
    os.closerange(0, 3)
    threading.Thread(target=_reap, args=(socket, pid), daemon=True).start()
    _mirror_suspension(socket, marker)
    if not _released(socket):
        _stop_everything(marker, must_be_killed)


def thaw(socket: int, pid: int) -> None:
    import psutil

    from flipwatch.processes.process_tree import ProcessTree

    processes = ProcessTree(psutil.Process(pid), include_root=True)
    _tell(socket, pid)
    if not _released(socket):
        processes.thaw()


def _mirror_suspension(socket: int, marker: str) -> None:
    """Freeze the run for as long as the supervisor is suspended. Returns when the socket has news."""
    import psutil

    from flipwatch.processes.process_tree import ProcessTree, is_frozen

    with suppress(psutil.Error):
        supervisor, processes = psutil.Process(os.getppid()), ProcessTree(psutil.Process(), marker)
        ours_to_thaw: set[psutil.Process] | None = None
        while not select.select([socket], [], [], _SUSPENSION_SECONDS)[0]:
            is_suspended = is_frozen(supervisor)
            if is_suspended and ours_to_thaw is None:
                paused = set(filter(is_frozen, processes.members()))
                processes.freeze(paused.__contains__)
                ours_to_thaw = processes.frozen
            elif not is_suspended and ours_to_thaw is not None:
                processes.thaw(ours_to_thaw)
                ours_to_thaw = None


def _tell(socket: int, number: int) -> None:
    with suppress(OSError):
        os.write(socket, b"%*d" % (NUMBER_BYTES, number))


def _released(socket: int) -> bool:
    try:
        return os.read(socket, len(RELEASE)) == RELEASE
    except OSError:
        return False


def _reap(socket: int, command: int) -> None:
    with suppress(ChildProcessError):
        while True:
            pid, status = os.wait()
            if pid == command:
                _tell(socket, os.waitstatus_to_exitcode(status))


def _stop_everything(marker: str, must_be_killed: list[str]) -> None:
    from pathlib import Path

    import psutil

    from flipwatch.processes.process_tree import ProcessTree, writes_in

    processes, folder = ProcessTree(psutil.Process(), marker), [Path(os.environ["PWD"])]
    processes.freeze()
    writes = writes_in(folder, processes.frozen)
    processes.thaw(writers := {write.process for write in writes})
    _wait_while(lambda: writes & writes_in(folder, writers), _WRITE_SECONDS)
    processes.freeze()
    processes.ask_to_stop(must_be_killed, processes.members())
    _wait_while(processes.members, _GRACE_SECONDS)
    processes.kill()


def _wait_while(condition: Callable[[], object], seconds: float) -> None:
    deadline = time.monotonic() + seconds
    while condition() and time.monotonic() < deadline:
        time.sleep(0.005)


def main(job: str, socket: str, *arguments: str) -> None:
    for number in (signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM):
        signal.signal(number, lambda *_: None)  # unlike SIG_IGN, the command does not inherit this
    os.set_inheritable(int(socket), False)
    if job == "launch":
        launch(int(socket), arguments[0], int(arguments[1]), arguments[2].split(), list(arguments[3:]))
    else:
        thaw(int(socket), int(arguments[0]))


if __name__ == "__main__":
    main(*sys.argv[1:])
