"""An agent that we start, and can start again."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from flipwatch.agents.launchers import AGENTS, GENERIC, MUST_BE_KILLED
from flipwatch.model.events import Control, ControlsSet, Event, RunEnded, RunStarted, Trouble
from flipwatch.model.text import encodable
from flipwatch.pricing.tokens import count_tokens
from flipwatch.processes.agent_process import AgentProcess, Wiring
from flipwatch.processes.pipe import Relay
from flipwatch.processes.process_tree import name_of
from flipwatch.processes.terminal import Terminal
from flipwatch.supervisor.agent.job import Invocation, Job
from flipwatch.supervisor.agent.supervised import Restart, SupervisedAgent
from flipwatch.supervisor.debug_log import log
from flipwatch.supervisor.metering.launch_meter import LaunchMeter
from flipwatch.supervisor.metering.output_reader import OutputEstimate


class LaunchedAgent(SupervisedAgent):
    def __init__(self, job: Job) -> None:
        super().__init__(job.cwd, job.agent, Restart(job, self._launch))
        self._job, self.prompt = job, job.prompt
        self._estimate = OutputEstimate()
        self._relays = {"stdout": Relay(1), "stderr": Relay(2)} if job.mode == "headless" else {}
        self._failed_relays: set[str] = set()
        self._process: AgentProcess | None = None
        self._meter: LaunchMeter | None = None
        self._terminal = Terminal("/dev/tty") if job.mode == "interactive" else None

    @property
    def logs_tools(self) -> bool:
        return self._meter.logs_tools if self._meter else self._job.is_direct and super().logs_tools

    @property
    def awaits_log(self) -> bool:
        return self._meter is not None and self._meter.awaits_log

    @property
    def has_ended(self) -> bool:
        return self._process is not None and self._process.has_ended

    def introduction(self, run_id: str, now: float) -> tuple[RunStarted, ControlsSet]:
        job = self._job
        command, task = tuple(map(encodable, job.template)), encodable(job.task or job.prompt)
        unavailable: dict[Control, str] = {"rotate": job.cannot_rotate} if job.cannot_rotate else {}
        start = RunStarted(now, run_id, self.launcher.name, encodable(str(job.cwd)), command, task)
        return start, ControlsSet(now, unavailable)

    async def start(self, scratch: Path) -> None:
        self._scratch = scratch
        if not self._job.is_direct:  # loading the vocabulary later would delay the first estimate
            await asyncio.to_thread(count_tokens, "warm")
        await self._launch(self._job.first(), inherits_stdin=True)

    async def _launch(self, invocation: Invocation, inherits_stdin: bool = False) -> AgentProcess:
        await self.close(in_good_order=True)
        launcher = self.launcher if self._job.is_direct else GENERIC
        launch = launcher.prepare(invocation.command, self._scratch)
        defaults = _variables_for_scripts(self._scratch) if launcher is GENERIC else {}
        wiring = Wiring(
            keeps_terminal=self._terminal is not None and not invocation.is_unattended,
            stdin=None if inherits_stdin else invocation.stdin or Path(os.devnull),
            line_buffered=launcher is GENERIC,
            **self._relays,
        )
        process = AgentProcess(self.cwd, defaults | invocation.variables, self.doorbell.ring)
        await process.start(launch.command.argv, wiring, MUST_BE_KILLED)
        log.info("launched %s as process %d", launcher.name, process.pid)
        self._meter = LaunchMeter(process, launcher, launch, self.logs, self._estimate)
        self._process, self.processes, self.finder = process, process.tree, self._meter.finder
        self.doorbell.ring()
        return process

    def read(self, now: float, final: bool) -> Iterator[Event]:
        if meter := self._meter:
            yield from meter.read(now, final)
        for name, relay in self._relays.items():
            if relay.error and name not in self._failed_relays:
                self._failed_relays.add(name)
                yield Trouble(now, f"Cannot pass on the agent's {name} ({relay.error}). Limits still hold.")

    def is_waiting(self) -> bool | None:
        if self._terminal and self.finder and self.launcher.names_its_session:
            return any(running.is_waiting() for running in self.finder.agents[:1])
        return None

    async def drain(self) -> None:
        if self._process:
            await self._process.drain()

    async def ending(self) -> RunEnded:
        assert self._process
        tree, status = self._process.tree, self._process.exit_status
        if status is None:
            await asyncio.to_thread(tree.kill)
            return RunEnded(0, "failed", "The agent's keeper process was killed, so the agent was stopped.")
        left = ", ".join(map(name_of, (await asyncio.to_thread(tree.members))[:10]))
        notes = (f"The agent left these running: {left}",) if left else ()
        if status == 0:
            return RunEnded(0, "finished", "The agent finished.", status, notes)
        how = f"was ended by signal {-status}" if status < 0 else f"failed with exit status {status}"
        return RunEnded(0, "failed", f"The agent {how}.", status, notes)

    async def close(self, in_good_order: bool) -> None:
        process, self._process, self.processes, self.finder = self._process, None, None, None
        if process:
            await process.close(in_good_order)
            if self._terminal:
                self._terminal.restore_modes()
                self._terminal.reset_screen()
        for relay in self._relays.values():
            await relay.catch_up()


def _variables_for_scripts(scratch: Path) -> dict[str, str]:
    wanted = (agent.variables_for_scripts(scratch).items() for agent in AGENTS)
    return {name: value for variables in wanted for name, value in variables if name not in os.environ}
