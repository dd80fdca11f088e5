"""An agent that we start, and can start again."""

import os
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from flipwatch.agents.launchers import AGENTS, GENERIC
from flipwatch.model.events import Control, ControlsSet, Event, RunEnded, RunStarted, Trouble
from flipwatch.model.text import encodable
from flipwatch.pricing.tokens import count_tokens
from flipwatch.processes.agent_process import AgentProcess, Wiring
from flipwatch.processes.pipe import Relay
from flipwatch.processes.process_tree import ProcessTree, name_of
from flipwatch.processes.terminal import Terminal
from flipwatch.supervisor.agent.job import Invocation, Job
from flipwatch.supervisor.metering.followed_logs import FollowedLogs
from flipwatch.supervisor.metering.launch_meter import LaunchMeter
from flipwatch.supervisor.metering.printed import OutputEstimate

_RELAY_SECONDS = 0.25


class LaunchedAgent:
    is_shell_job = False
    progress = 1.0

    def __init__(self, job: Job, scratch: Path, wake: Callable[[], None]) -> None:
        self.job, self.cwd, self.agent = job, job.cwd, job.agent
        self._scratch, self._wake = scratch, wake
        self._logs = FollowedLogs()
        self._estimate = OutputEstimate()
        self._relays = {"stdout": Relay(1), "stderr": Relay(2)} if job.mode == "headless" else {}
        self._failed_relays: set[str] = set()
        self._process: AgentProcess | None = None
        self._meter: LaunchMeter | None = None
        self._terminal = Terminal("/dev/tty") if job.mode == "interactive" else None
        self._launches = 0

    @property
    def processes(self) -> ProcessTree | None:
        return self._process.processes if self._process else None

    @property
    def logs_tools(self) -> bool:
        return self._meter.logs_tools if self._meter else self.job.is_direct and self.agent.format.logs_tools

    @property
    def has_ended(self) -> bool:
        return self._process is not None and self._process.has_ended

    @property
    def exit_status(self) -> int | None:
        return self._process.exit_status if self._process else None

    def introduction(self, run_id: str, now: float) -> tuple[RunStarted, ControlsSet]:
        job = self.job
        command, task = tuple(map(encodable, job.template)), encodable(job.task or job.prompt)
        unavailable: dict[Control, str] = {"rotate": job.cannot_rotate} if job.cannot_rotate else {}
        start = RunStarted(now, run_id, self.agent.name, encodable(str(job.cwd)), command, task)
        return start, ControlsSet(now, unavailable)

    def history(self) -> Iterator[Event]:
        return iter(())

    def start(self) -> None:
        if not self.job.is_direct:
            count_tokens("warm")  # loading the vocabulary later would stall the budget
        self.launch(self.job.first())

    def launch(self, invocation: Invocation, unattended: bool = False) -> None:
        self.close()
        self._launches += 1
        agent = self.agent if self.job.is_direct else GENERIC
        launch = agent.prepare(invocation.command, self._scratch)
        defaults = _variables_for_scripts(self._scratch) if agent is GENERIC else {}
        invocation = Invocation(launch.command, defaults | invocation.variables, invocation.stdin)
        wiring = Wiring(
            keeps_terminal=self._terminal is not None and not unattended,
            inherits_stdin=self._launches == 1,
            line_buffered=agent is GENERIC,
            **self._relays,
        )
        self._process = AgentProcess(invocation, self.cwd, wiring, self._wake)
        self._meter = LaunchMeter(self._process, agent, launch, self._logs, self._estimate)

    def read(self, now: float, final: bool = False) -> Iterator[Event]:
        if not (self._process and self._meter):
            return
        while final and self._process.is_draining():
            yield from self._meter.read(time.time(), final=False)
            time.sleep(0.002)
        yield from self._meter.read(max(now, time.time()), final)
        for name, relay in self._relays.items():
            if relay.error and name not in self._failed_relays:
                self._failed_relays.add(name)
                yield Trouble(now, f"Cannot pass on the agent's {name} ({relay.error}). Limits still hold.")

    def is_waiting(self) -> bool | None:
        if self._terminal and self._meter and self.agent.names_its_session:
            return any(running.is_waiting() for running in self._meter.finder.agents[:1])
        return None

    def ending(self, now: float) -> RunEnded | None:
        if not self._process or not self._process.has_ended:
            return None
        status = self._process.exit_status
        if status is None:
            self._process.processes.kill()
            return RunEnded(now, "failed", "The agent's keeper process was killed, so the agent was stopped.")
        left = ", ".join(map(name_of, self._process.processes.members()[:10]))
        notes = (f"The agent left these running: {left}",) if left else ()
        if status == 0:
            return RunEnded(now, "finished", "The agent finished.", status, notes)
        how = f"was ended by signal {-status}" if status < 0 else f"failed with exit status {status}"
        return RunEnded(now, "failed", f"The agent {how}.", status, notes)

    def before_freezing(self) -> None:
        """Its keeper is there from the start."""

    def after_fg(self) -> None:
        """It is no shell's job."""

    def close(self) -> None:
        if self._process:
            self._process.release()
            if self._terminal:
                self._terminal.restore_modes()
                self._terminal.reset_screen()
        for relay in self._relays.values():
            relay.catch_up(_RELAY_SECONDS)
        self._process = self._meter = None


def _variables_for_scripts(scratch: Path) -> dict[str, str]:
    wanted = (agent.variables_for_scripts(scratch).items() for agent in AGENTS)
    return {name: value for variables in wanted for name, value in variables if name not in os.environ}
