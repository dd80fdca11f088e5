"""What the supervisor needs of an agent, and the small types for what only some agents have."""

# ruff: noqa: B027 (only one kind of agent needs each of the last methods)

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from shlex import quote

from psutil import Process

from flipwatch.agents.command_line import CommandLine
from flipwatch.agents.hooks import Counts, HookMessage
from flipwatch.agents.launcher import Launcher
from flipwatch.discovery.session_finder import SessionFinder
from flipwatch.model.events import ControlsSet, Event, ModelCall, RunEnded, RunStarted
from flipwatch.processes.agent_process import AgentProcess
from flipwatch.processes.process_tree import ProcessTree
from flipwatch.processes.terminal import ShellJob
from flipwatch.supervisor.agent.job import Invocation, Job
from flipwatch.supervisor.metering.blind_spots import BlindSpots
from flipwatch.supervisor.metering.followed_logs import FollowedLogs
from flipwatch.system.doorbell import LogDoorbell


@dataclass(frozen=True)
class Restart:
    """How an agent that we launched goes on in a fresh session."""

    job: Job
    launch: Callable[[Invocation], Awaitable[AgentProcess]]

    async def ask(self, session: str, prompt: str) -> AgentProcess | None:
        """Resume a session for one prompt, if the agent can do that."""
        job = self.job
        command = job.agent.unattended_resume(job.first().command, session, prompt) if job.is_direct else None
        return await self.launch(Invocation(command, {}, is_unattended=True)) if command else None

    async def successor(self, handoff: Path) -> None:
        await self.launch(self.job.successor(handoff))


@dataclass(frozen=True)
class Handover:
    """How an attached agent goes on in a fresh session: the user starts it, with the same options."""

    cwd: Path
    launcher: Launcher
    current: CommandLine

    def command(self, handoff: Path) -> str:
        slot = "HANDOFF"
        arguments = self.current.with_prompt(slot).argv[len(self.current.program) :]
        words = [*self.launcher.programs[:1], *arguments]
        spelled = (f'"$(cat {quote(str(handoff))})"' if word == slot else quote(word) for word in words)
        return f"cd {quote(str(self.cwd))} && {' '.join(spelled)}"


class SupervisedAgent(ABC):
    processes: ProcessTree | None = None
    """None where no process may be signalled."""
    finder: SessionFinder | None = None
    blind_spots: BlindSpots | None = None
    shell_job: ShellJob | None = None
    keeps_terminal = True
    prompt = ""
    """What it was asked to do, if we launched it and its command shows that."""

    def __init__(self, cwd: Path, launcher: Launcher, continuation: Restart | Handover) -> None:
        self.cwd, self.launcher, self.continuation = cwd, launcher, continuation
        self.logs = FollowedLogs()
        self.doorbell = LogDoorbell()
        self.gated: dict[Process, Launcher] = {}
        """The processes whose hook has checked in."""

    @property
    def logs_tools(self) -> bool:
        return self.launcher.format.logs_tools

    @property
    def awaits_log(self) -> bool:
        """A log is about to appear, in a folder that is not watched yet."""
        return False

    @property
    def has_ended(self) -> bool:
        """A run is not over while an agent that its command started is still at work."""
        return self.has_exited and self.finder is not None and self.finder.is_deserted

    @property
    @abstractmethod
    def has_exited(self) -> bool: ...

    @abstractmethod
    def introduction(self, run_id: str, now: float) -> tuple[RunStarted, ControlsSet]: ...

    @abstractmethod
    def read(self, now: float, final: bool) -> Iterator[Event]:
        """What is new. It may be slow, and runs on a thread."""

    @abstractmethod
    def is_waiting(self) -> bool | None:
        """Whether it waits for the user. None unless its process tells us that."""

    @abstractmethod
    async def ending(self) -> RunEnded:
        """How it ended, once it has by itself."""

    @abstractmethod
    async def close(self, in_good_order: bool) -> None:
        """Otherwise its keeper acts as if we had died."""

    def unconfirmed_calls(self) -> list[ModelCall]:
        """Calls that have ended, and that `read` will give soon."""
        return []

    def runs_shim(self, process: Process) -> bool:
        return False

    async def start_again(self) -> list[str]:
        """After an exit: start it again if it has rejected options that we added. Returns those."""
        return []

    async def start(self, scratch: Path, gate: Path | None) -> None:
        """Raises UserError if it cannot be started. Its hooks are to call the socket at `gate`."""

    def hear_hook(self, launcher: Launcher, message: HookMessage[Counts], process: Process) -> None:
        """What it tells comes out of the next `read`."""

    async def drain(self) -> None:
        """Wait for the last output of an agent that has ended."""

    def before_freezing(self) -> None:
        """Make sure that it would not stay frozen if we died."""
