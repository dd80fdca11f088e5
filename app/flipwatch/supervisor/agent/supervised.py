"""The agent under supervision, whether we launched it or attached to it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from flipwatch.agents.launcher import Launcher
from flipwatch.model.events import ControlsSet, Event, RunEnded, RunStarted
from flipwatch.processes.process_tree import ProcessTree


class SupervisedAgent(Protocol):
    @property
    def cwd(self) -> Path: ...

    @property
    def agent(self) -> Launcher: ...

    @property
    def processes(self) -> ProcessTree | None:
        """None where no process may be signalled."""

    @property
    def is_shell_job(self) -> bool:
        """Stopping it hands its terminal to the user's shell, and only `fg` brings it back."""

    @property
    def logs_tools(self) -> bool: ...

    @property
    def progress(self) -> float: ...

    def introduction(self, run_id: str, now: float) -> tuple[RunStarted, ControlsSet]: ...

    def history(self) -> Iterator[Event]:
        """What happened before the supervision began."""

    def start(self) -> None: ...

    def read(self, now: float, final: bool = False) -> Iterator[Event]:
        """`final` waits for the last output of an agent that has ended."""

    def is_waiting(self) -> bool | None:
        """Whether it waits for the user, where only its process tells."""

    def ending(self, now: float) -> RunEnded | None:
        """Set once the agent has ended by itself."""

    def before_freezing(self) -> None: ...

    def after_fg(self) -> None: ...

    def close(self) -> None: ...
