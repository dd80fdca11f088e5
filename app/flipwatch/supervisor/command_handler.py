"""Answer the user's commands."""

import time
from dataclasses import dataclass

from flipwatch.model import commands
from flipwatch.model.commands import Command, Reply
from flipwatch.model.errors import UserError
from flipwatch.model.events import Control, LimitsSet
from flipwatch.model.text import encodable
from flipwatch.supervisor.agent.attached import AttachedAgent
from flipwatch.supervisor.agent.supervised import SupervisedAgent
from flipwatch.supervisor.observer import Observer
from flipwatch.supervisor.recorder import Recorder
from flipwatch.supervisor.restorer import Restorer
from flipwatch.supervisor.rotation.handoff_writer import HandoffWriter
from flipwatch.supervisor.rotation.policy import why_not_rotate
from flipwatch.supervisor.supervisor import Supervisor

_CONTROLS: dict[type[Command], Control] = {
    commands.Pause: "pause",
    commands.Resume: "pause",
    commands.Kill: "kill",
    commands.SetLimits: "budget",
    commands.DraftHandoff: "rotate",
    commands.Rotate: "rotate",
    commands.PreviewKeep: "keep",
    commands.Keep: "keep",
}
_NEEDS_FG = "Run `fg` in the agent's terminal to resume it."


class Interrupt(Command, frozen=True):
    """The supervisor itself has been told to end, by a signal or by its viewer."""

    reason: str


@dataclass(frozen=True)
class CommandHandler:
    supervisor: Supervisor
    subject: SupervisedAgent
    recorder: Recorder
    observer: Observer
    handoffs: HandoffWriter
    restorer: Restorer

    def answer(self, command: Command) -> Reply:
        controls = self.recorder.state.controls
        if (
            controls
            and type(command) in _CONTROLS
            and (reason := controls.unavailable.get(_CONTROLS[type(command)]))
        ):
            return Reply(False, reason)
        try:
            return self._carry_out(command)
        except UserError as error:
            return Reply(False, encodable(str(error)))

    def _carry_out(self, command: Command) -> Reply:
        state = self.recorder.state
        attached = isinstance(self.subject, AttachedAgent)
        match command:
            case commands.Pause(caution_seen):
                if state.controls and state.controls.pause_caution and not caution_seen:
                    return Reply(False, state.controls.pause_caution)
                self.supervisor.pause("Paused by the user.")
                return Reply(True, "Paused.")
            case commands.Resume():
                return self._resume()
            case commands.Kill():
                self.supervisor.stop("killed", "Killed by the user.")
                return Reply(True, "Killed.")
            case commands.SetLimits(limits):
                was_at_limit = state.phase == "paused" and bool(state.budget.exceeded)
                self.recorder.record(LimitsSet(time.time(), limits))
                return self._resume() if was_at_limit else Reply(True, "The limits have changed.")
            case commands.DraftHandoff():
                refusal = None if attached else why_not_rotate(state)
                return Reply(not refusal, refusal or self.handoffs.show_draft())
            case commands.Rotate(edited) if isinstance(self.subject, AttachedAgent):
                return self._hand_over(self.subject, edited)
            case commands.Rotate(edited):
                refusal = self.supervisor.rotate("Rotated by the user.", asked=True, edited=edited)
                return Reply(not refusal, refusal or "Rotating at the next safe point.")
            case commands.PreviewKeep(path, version):
                return self._preview(path, version)
            case commands.Keep(path, version):
                self.restorer.keep(path, version)
                self.observer.catch_up_with_tree()
                return Reply(True, f"Restored version {version} of {path}. What it held is in the journal.")
            case Interrupt(reason) if attached:
                self.supervisor.leave(f"{reason} The agent was left alone.")
            case Interrupt(reason):
                self.supervisor.stop("killed", reason)
        return Reply(True)

    def _resume(self) -> Reply:
        state = self.recorder.state
        if state.phase != "paused":
            return Reply(True, "It is not paused.")
        if limit := state.budget.blocking:
            return Reply(False, f"{limit.message} To go on, raise it: press b in `flipwatch watch`.")
        if self.subject.is_shell_job:
            self.supervisor.pause(_NEEDS_FG)
            return Reply(True, _NEEDS_FG)
        self.supervisor.resume()
        return Reply(True, "Resumed.")

    def _preview(self, path: str, version: int) -> Reply:
        self.restorer.preview(path, version)  # a version that cannot be restored should pause nothing
        if self.recorder.state.phase != "paused":
            if self.subject.is_shell_job:
                return Reply(False, "Pause the agent first, with p.")
            self.supervisor.pause("Paused while you choose a version.")
        self.observer.catch_up_with_tree()
        return Reply(True, self.restorer.preview(path, version))

    def _hand_over(self, agent: AttachedAgent, edited: str | None) -> Reply:
        path = self.handoffs.save(edited=edited)
        command = agent.command_to_continue(path)
        text = f"Quit the agent, and paste the handoff into a fresh one. Or run:\n{command}"
        return Reply(True, encodable(text), copy=path.read_text("utf-8"))
