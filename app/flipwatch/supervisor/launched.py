"""An agent that we start, and can start again."""

import os
import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from flipwatch.agents import AGENTS, GENERIC
from flipwatch.agents.agent import Agent, Launch
from flipwatch.events import Control, ControlsSet, Event, ModelCall, RunEnded, RunStarted
from flipwatch.sources.printed import OutputEstimate
from flipwatch.sources.tokens import count_tokens
from flipwatch.supervisor.job import Invocation, Job
from flipwatch.supervisor.metering.followed_logs import FollowedLogs
from flipwatch.supervisor.metering.launch_meter import LaunchMeter
from flipwatch.supervisor.processes.agent_process import AgentProcess, Wiring
from flipwatch.supervisor.processes.family import Family, name_of
from flipwatch.supervisor.processes.terminal import SharedTerminal
from flipwatch.text import encodable


class LaunchedAgent:
    is_shell_job = False
    progress = 1.0

    def __init__(self, job: Job, scratch: Path, wake: Callable[[], None]) -> None:
        self.job, self.cwd, self.agent = job, job.cwd, job.agent
        self.logs_tools = job.is_direct and job.agent.logs_tools
        self._scratch, self._wake = scratch, wake
        self._logs = FollowedLogs()
        self._estimate: OutputEstimate | None = OutputEstimate()
        self._process: AgentProcess | None = None
        self._meter: LaunchMeter | None = None
        self._terminal = SharedTerminal() if job.mode == "interactive" else None
        self._launches = 0

    @property
    def family(self) -> Family | None:
        return self._process.family if self._process else None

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
        agent: Agent = self.agent if self.job.is_direct else GENERIC
        scratch = self._scratch / f"launch-{self._launches}"
        scratch.mkdir(exist_ok=True)
        launch: Launch = agent.prepare(invocation.command, scratch)
        for possible in AGENTS if agent is GENERIC else ():
            defaults = {
                n: v for n, v in possible.variables_for_scripts(scratch).items() if n not in os.environ
            }
            invocation = replace(invocation, variables=defaults | invocation.variables)
        mode = self.job.mode
        wiring = Wiring(
            keeps_terminal=mode == "interactive" and not unattended,
            inherits_stdin=self._launches == 1,
            passes_output=mode == "headless",
            line_buffered=agent is GENERIC,
        )
        started = time.time()
        self._process = AgentProcess(
            replace(invocation, command=launch.command), self.cwd, wiring, self._wake
        )
        self._meter = LaunchMeter(self._process, agent, launch, self._logs, started)

    def read(self, now: float, final: bool = False) -> Iterator[Event]:
        while final and self._process and self._process.is_draining():
            yield from self._read(time.time(), final=False)
            time.sleep(0.002)
        yield from self._read(max(now, time.time()), final)

    def _read(self, now: float, final: bool) -> Iterator[Event]:
        if not (meter := self._meter):
            return
        for event in meter.read(now, final):
            if self._estimate and isinstance(event, ModelCall):
                self._estimate = None
            yield event
        if self._estimate and meter.output and not meter.has_source:
            self._estimate.hold(meter.output.text)
            if meter.needs_estimate:
                yield from self._estimate.events(now, final)
        if self.job.is_direct and not meter.has_source:
            self.logs_tools = not meter.needs_estimate and self.agent.logs_tools
        elif meter.finder.agents:
            self.logs_tools = all(running.agent.logs_tools for running in meter.finder.agents)

    def is_waiting(self) -> bool | None:
        if self._terminal and self._meter and self.agent.names_its_session:
            return any(running.is_waiting() for running in self._meter.finder.agents[:1])
        return None

    def ending(self, now: float) -> RunEnded | None:
        if not self._process or not self._process.has_ended:
            return None
        status = self._process.exit_status
        if status is None:
            self._process.family.kill()
            return RunEnded(now, "failed", "The agent's keeper process was killed, so the agent was stopped.")
        left = ", ".join(map(name_of, self._process.family.members()[:10]))
        notes = (f"The agent left these running: {left}",) if left else ()
        if status == 0:
            return RunEnded(now, "finished", "The agent finished.", status, notes)
        how = f"was ended by signal {-status}" if status < 0 else f"failed with exit status {status}"
        return RunEnded(now, "failed", f"The agent {how}.", status, notes)

    def before_freezing(self) -> None:
        """Its keeper is there from the start."""

    def close(self) -> None:
        if self._process:
            self._process.release()
            if self._terminal:
                self._terminal.restore()
        self._process = self._meter = None
