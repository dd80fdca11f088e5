"""One program in a terminal of its own, and every process that it starts."""

import subprocess
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import psutil

PATIENCE_SECONDS = 60
_LOOK_EVERY_SECONDS = 0.002
_SCHEDULER_CLOCK = 2  # as clock_getcpuclockid(3) makes the id


class Pane:
    def __init__(self, command: list[str], env: dict[str, str], cwd: Path) -> None:
        self._home = env["HOME"]
        self._tmux = ["tmux", "-u", "-f", "/dev/null", "-L", f"flipwatch-benchmarks-{time.time_ns()}"]
        bare = ["env", "-i", *(f"{name}={value}" for name, value in env.items()), *command]
        self._tell("new-session", "-d", "-x", "150", "-y", "45", "-c", str(cwd), *bare)
        self.started = time.perf_counter()

    def screen(self) -> str:
        return self._tell("capture-pane", "-p")

    def when(self, shown: Callable[[str], object]) -> float:
        """The moment at which the screen is first seen to show it."""
        deadline = time.perf_counter() + PATIENCE_SECONDS
        while not shown(screen := self.screen()):
            assert time.perf_counter() < deadline, f"waited in vain on:\n{screen}"
            time.sleep(_LOOK_EVERY_SECONDS)
        return time.perf_counter()

    def cpu_share(self, seconds: float) -> float:
        """Of the processes that run the pane's own program, which leaves out an agent."""
        program = psutil.Process(int(self._tell("display-message", "-p", "#{pane_pid}"))).exe()
        processes = [process for process in self._processes() if process.exe() == program]
        before = _cpu_seconds(processes)
        time.sleep(seconds)
        return (_cpu_seconds(processes) - before) / seconds

    def close(self) -> None:
        processes = self._processes()
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                process.kill()
        subprocess.run([*self._tmux, "kill-server"], capture_output=True, check=False)

    def _processes(self) -> list[psutil.Process]:
        """Known by their scratch home, because a supervisor detaches itself."""
        everyone = psutil.process_iter(["environ"])
        return [p for p in everyone if (p.info["environ"] or {}).get("HOME") == self._home]

    def _tell(self, *words: str) -> str:
        return subprocess.run([*self._tmux, *words], capture_output=True, text=True, check=True).stdout


def _cpu_seconds(processes: list[psutil.Process]) -> float:
    """With that of the children that have come and gone."""
    return sum(_nanoseconds(process) / 1e9 + sum(process.cpu_times()[2:4]) for process in processes)


def _nanoseconds(process: psutil.Process) -> int:
    """The process's own clock. psutil counts in steps of 10 ms, which is too coarse for an idle program."""
    return time.clock_gettime_ns(~process.pid << 3 | _SCHEDULER_CLOCK)
