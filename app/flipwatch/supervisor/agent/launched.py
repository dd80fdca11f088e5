"""An agent that we start, and can start again."""

import asyncio
import os
from collections.abc import Iterator
from pathlib import Path

from psutil import Process

from flipwatch.agents.hooks import SHIMS, Counts, HookMessage, write_shims
from flipwatch.agents.launcher import Launcher
from flipwatch.agents.launchers import GENERIC, MUST_BE_KILLED
from flipwatch.model.events import (
    Brake,
    BrakeChosen,
    Control,
    ControlsSet,
    Event,
    ModelCall,
    RunEnded,
    RunStarted,
    Trouble,
)
from flipwatch.model.text import encodable
from flipwatch.pricing.tokens import count_tokens
from flipwatch.processes.agent_process import AgentProcess, Wiring
from flipwatch.processes.pipe import Relay
from flipwatch.processes.process_tree import is_alive, name_of
from flipwatch.processes.terminal import Terminal
from flipwatch.supervisor.agent.additions import Additions
from flipwatch.supervisor.agent.job import Invocation, Job
from flipwatch.supervisor.agent.supervised import Restart, SupervisedAgent
from flipwatch.supervisor.debug_log import log
from flipwatch.supervisor.metering.launch_meter import LaunchMeter, RunMeters

_NO_CHECK_IN = (
    "The agent's hook has not checked in, so limits are held by signals, and a stop can cut off a reply."
    " Its hooks may be turned off, or its release may be too old."
)


class LaunchedAgent(SupervisedAgent):
    def __init__(self, job: Job) -> None:
        super().__init__(job.cwd, job.agent, Restart(job, self._launch))
        self._job, self.prompt = job, job.prompt
        self._meters = RunMeters(self.logs)
        self._brake: Brake | None = None
        self._relays = {"stdout": Relay(1), "stderr": Relay(2)} if job.mode == "headless" else {}
        self._failed_relays: set[str] = set()
        self._process: AgentProcess | None = None
        self._meter: LaunchMeter | None = None
        self._terminal = Terminal("/dev/tty") if job.mode == "interactive" else None
        self.keeps_terminal = self._terminal is not None

    @property
    def logs_tools(self) -> bool:
        return self._meter.logs_tools if self._meter else self._job.is_direct and super().logs_tools

    @property
    def awaits_log(self) -> bool:
        return self._meter is not None and self._meter.awaits_log

    @property
    def has_exited(self) -> bool:
        return self._process is not None and self._process.has_ended

    @property
    def has_ended(self) -> bool:
        has_lost_keeper = self._process is not None and self.has_exited and self._process.exit_status is None
        return has_lost_keeper or super().has_ended

    def introduction(self, run_id: str, now: float) -> tuple[RunStarted, ControlsSet]:
        job = self._job
        command, task = tuple(map(encodable, job.template)), encodable(job.task or job.prompt)
        unavailable: dict[Control, str] = {"rotate": job.cannot_rotate} if job.cannot_rotate else {}
        if not job.with_hooks:
            unavailable["say"] = "A message needs a hook in the agent, and this run has --no-hooks."
        elif job.is_direct and not job.agent.hook_counts:
            unavailable["say"] = (
                f"A message needs a hook in the agent, and flipwatch has none for {job.agent.name}."
            )
        start = RunStarted(now, run_id, self.launcher.name, encodable(str(job.cwd)), command, task)
        return start, ControlsSet(now, unavailable)

    async def start(self, scratch: Path, gate: Path | None) -> None:
        job = self._job
        shims = scratch / SHIMS if gate and job.with_hooks else None
        if gate and shims:
            try:
                write_shims(shims, gate)
            except OSError:  # as on a full disk, where the signals still work
                shims = None
        self._additions = Additions(self.launcher if job.is_direct else GENERIC, scratch, shims)
        if not job.is_direct:  # loading the vocabulary later would delay the first estimate
            await asyncio.to_thread(count_tokens, "warm")
        await self._launch(job.first(), inherits_stdin=True)

    async def start_again(self) -> list[str]:
        if not (self._process and self._meter) or self._meter.is_measured or self.gated:
            return []
        if rejected := await self._additions.learn_from(self._process):
            await self._launch(*self._latest)
        return rejected

    async def _launch(self, invocation: Invocation, inherits_stdin: bool = False) -> AgentProcess:
        await self.close(in_good_order=True)
        self._latest = invocation, inherits_stdin
        launcher, launch = self._additions.launcher, self._additions.launch(invocation.command)
        wiring = Wiring(
            keeps_terminal=self._terminal is not None and not invocation.is_unattended,
            stdin=None if inherits_stdin else invocation.stdin or Path(os.devnull),
            line_buffered=launcher is GENERIC,
            **self._relays,
        )
        process = AgentProcess(
            self.cwd, self._additions.variables() | invocation.variables, self.doorbell.ring
        )
        await process.start(launch.command.argv, wiring, MUST_BE_KILLED)
        log.info("launched %s as process %d", launcher.name, process.pid)
        self._meter = meter = LaunchMeter(process, launcher, launch, self._meters, self._additions.hooked)
        self._process, self.processes = process, process.tree
        self.finder, self.blind_spots = meter.finder, meter.blind_spots
        self.doorbell.ring()
        return process

    def hear_hook(self, launcher: Launcher, message: HookMessage[Counts], process: Process) -> None:
        if process not in self.gated and self.processes:
            self.processes.adopt(process)
            self.gated = {each: agent for each, agent in self.gated.items() if is_alive(each)} | {
                process: launcher
            }
        self._meters.hooks.put(launcher, message, process)
        if message.event != "before":  # for which the gate reads at once
            self.doorbell.ring()

    def unconfirmed_calls(self) -> list[ModelCall]:
        return self._meters.witnesses.unconfirmed

    def runs_shim(self, process: Process) -> bool:
        return bool(shims := self._additions.shims) and str(shims) in " ".join(process.cmdline())

    def read(self, now: float, final: bool) -> Iterator[Event]:
        if self.gated and not self._brake:
            self._brake = "gate"
            yield BrakeChosen(now, "gate")
        for event in self._meter.read(now, final) if self._meter else ():
            if (
                isinstance(event, ModelCall)
                and self._brake != "signals"
                and event.session not in self._meters.hooks
            ):
                self._brake = "signals"
                was_expected = self.finder and self._additions.hooked >= (self.finder.seen or {self.launcher})
                yield BrakeChosen(now, "signals", _NO_CHECK_IN if was_expected else "")
            yield event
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
        self.blind_spots = None
        if process:
            await process.close(in_good_order)
            if self._terminal:
                self._terminal.restore_modes()
                self._terminal.reset_screen()
        for relay in self._relays.values():
            await relay.catch_up()
