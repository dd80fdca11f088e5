"""Put a supervisor together, and see its run through from the first event to the last."""

import shlex
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from flipwatch.agents.launchers import agent_named
from flipwatch.model.commands import RUN_HAS_ENDED
from flipwatch.model.errors import UserError
from flipwatch.model.events import Control, LimitsSet, RunEnded, Trouble
from flipwatch.model.limits import Limits
from flipwatch.model.text import encodable
from flipwatch.pricing.prices import load_prices
from flipwatch.supervisor.agent.launched import LaunchedAgent
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.brakes import Brakes
from flipwatch.supervisor.command_handler import CommandHandler
from flipwatch.supervisor.control import Mailbox
from flipwatch.supervisor.observer import Observer
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.restorer import Restorer
from flipwatch.supervisor.rotation.handoff_writer import HandoffWriter
from flipwatch.supervisor.rotation.rotator import Rotator
from flipwatch.supervisor.supervisor import Supervisor
from flipwatch.worktree import WorkingTree

_BUSY_STEP_SECONDS, _IDLE_STEP_SECONDS = 0.01, 0.04
_BUSY_FOR_SECONDS = 1.0
_FLOOD_PAUSE_SECONDS = 0.003


@dataclass
class Supervision:
    id: str
    subject: SupervisedAgent
    recorder: Recorder
    mailbox: Mailbox
    limits: Limits
    scratch: Path
    """For file versions, which are of no use once the run has ended."""
    handoff_folder: Path
    own_files: Sequence[Path] = ()
    warnings: Sequence[str] = ()
    unavailable: dict[Control, str] = field(default_factory=dict)

    def run(self) -> None:
        """If this raises, the keeper stops an agent that we launched."""
        subject, recorder = self.subject, self.recorder
        start, controls = subject.introduction(self.id, time.time())
        start = replace(start, started_from=encodable(str(Path.cwd())))
        recorder.record(start, replace(controls, unavailable=self.unavailable | controls.unavailable))
        with closing(WorkingTree(subject.cwd, self.scratch / "versions", self.own_files)) as tree:
            recorder.record_all(tree.merge(subject.history(), time.time(), subject.logs_tools))
            recorder.record(LimitsSet(time.time(), self.limits, from_now=True))
            recorder.record_all(Trouble(time.time(), encodable(warning)) for warning in self.warnings)
            ending = self._supervise(tree)
        subject.close()
        self.mailbox.close()
        recorder.record(replace(ending, at=time.time(), notes=tuple(map(encodable, ending.notes))))

    def _supervise(self, tree: WorkingTree) -> RunEnded:
        subject, recorder = self.subject, self.recorder
        launched = subject if isinstance(subject, LaunchedAgent) else None
        observer = Observer(subject, tree, recorder)
        brakes = Brakes(subject, observer, recorder.state)
        handoffs = HandoffWriter(
            recorder.state, tree, observer, self.handoff_folder, launched.job.prompt if launched else ""
        )
        rotator = Rotator(launched, recorder, brakes, handoffs) if launched else None
        supervisor = Supervisor(subject, recorder, observer, brakes, rotator)
        handler = CommandHandler(supervisor, subject, recorder, observer, handoffs, Restorer(tree, recorder))
        load_prices()
        try:
            subject.start()
        except UserError as error:
            return RunEnded(0, "failed", encodable(f"The agent did not start: {error}."))
        ending = self._loop(supervisor, handler)
        return replace(ending, notes=(*ending.notes, *self._ways_to_continue(ending, handoffs)))

    def _loop(self, supervisor: Supervisor, handler: CommandHandler) -> RunEnded:
        state, wake = self.recorder.state, self.mailbox.wake
        position, busy_until = 0, 0.0
        while True:
            supervisor.step()
            for command, reply in self.mailbox.take():
                reply.set_result(RUN_HAS_ENDED if supervisor.ending else handler.answer(command))
            if supervisor.ending:
                return supervisor.ending
            now = time.monotonic()
            if state.position != position:
                position, busy_until = state.position, now + _BUSY_FOR_SECONDS
            if wake.is_set():
                time.sleep(_FLOOD_PAUSE_SECONDS)  # let output gather, rather than spin on it
            if wake.wait(_BUSY_STEP_SECONDS if now < busy_until else _IDLE_STEP_SECONDS):
                wake.clear()

    def _ways_to_continue(self, ending: RunEnded, handoffs: HandoffWriter) -> Iterator[str]:
        state = self.recorder.state
        if ending.outcome in ("finished", "unknown"):
            return
        agent = agent_named(state.agent)
        if state.session and (arguments := agent.resume_hint(state.session)):
            yield f"Resume the session with: {shlex.join([agent.programs[0], *arguments])}"
        if ending.outcome != "failed":
            with suppress(UserError):  # the journal has reported a full disk
                handoffs.save()
        if handoffs.latest:
            yield f"A handoff for a fresh session is in {handoffs.latest}"
