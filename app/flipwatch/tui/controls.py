"""Each way of stepping in, as a conversation between the user and the supervisor."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import Any

from textual.app import App

from flipwatch.analysis.state import RunState
from flipwatch.diffs.edits import changes_in_patch
from flipwatch.model import commands
from flipwatch.model.commands import Command, Reply
from flipwatch.model.events import Control
from flipwatch.model.text import one_line, plain
from flipwatch.runs.feed import Feed
from flipwatch.tui.presenters.versions import diff_lines
from flipwatch.tui.reader import Snapshot
from flipwatch.tui.screens.dialog import CANCEL, Answer, Dialog, Question
from flipwatch.tui.screens.limits import LimitsDialog
from flipwatch.tui.screens.message import MessageDialog
from flipwatch_widgets.diff_view import DiffLine, DiffView

Conversation = Callable[[], Awaitable[object]]


class Controls:
    """One conversation goes on at a time, in a worker, so that the screen behind it stays live."""

    def __init__(self, app: App[Any], feed: Feed, snapshot: Snapshot) -> None:
        self._app, self._feed, self._snapshot = app, feed, snapshot
        self._talking = self._quit_at_end = False
        self._asked_at_alert = -1

    def use(self, control: Control, conversation: Conversation) -> None:
        if obstacle := self.obstacle(control):
            self._app.notify(plain(obstacle), severity="warning", markup=False)
        else:
            self._start(conversation)

    def quit(self) -> None:
        if self._snapshot.running and self._feed.outlives_viewer:
            self._start(self._leave)
        else:
            self._app.exit()

    def keep_up(self, snapshot: Snapshot) -> None:
        """Act on the run's latest state: ask once about each limit that has paused it."""
        self._snapshot, state = snapshot, snapshot.latest
        if not snapshot.loaded:
            return
        if state.end:
            if self._quit_at_end:
                self._app.exit()
            elif self._talking and isinstance(dialog := self._app.screen, Dialog) and dialog.asks:
                dialog.dismiss(None)
        elif self._held_at_limit and not (self._talking or self.obstacle("budget")):
            newest = max(alert.position for alert in state.alerts if alert.kind in state.budget.exceeded)
            if newest > self._asked_at_alert:
                self._asked_at_alert = newest
                self._start(self._at_limit)

    def obstacle(self, control: Control) -> str | None:
        if not self._feed.live:
            return "This is a replay, so nothing can be changed."
        if self._state.end:
            return "The run has ended."
        return self._state.controls.unavailable.get(control) if self._state.controls else None

    async def kill(self) -> bool:
        text = "The agent and everything that it started will stop. An edit under way finishes first."
        answer = await self._ask("Kill the agent?", text, Answer("y", "Kill", "error"), CANCEL)
        return answer == "y" and (await self._send(commands.Kill())).ok

    async def pause(self) -> None:
        if self._state.phase != "paused":
            if await self._accepts_caution():
                await self._send(commands.Pause(caution_seen=True))
        elif self._held_at_limit:
            await self._at_limit()
        else:
            await self._send(commands.Resume())

    async def budget(self) -> bool:
        limits = await self._app.push_screen_wait(LimitsDialog(self._state))
        return limits is not None and (await self._send(commands.SetLimits(limits))).ok

    async def say(self) -> None:
        if text := await self._app.push_screen_wait(MessageDialog()):
            await self._send(commands.Say(text))

    async def rotate(self) -> None:
        from flipwatch.tui.screens.handoff import HandoffDialog  # its editor is slow to import

        draft = await self._send(commands.DraftHandoff(), tell=False)
        if not draft.ok:
            return
        shown = plain(draft.text)
        if (handoff := await self._app.push_screen_wait(HandoffDialog(shown))) is None:
            return
        # An untouched draft is left to the supervisor, which brings it up to date at the stop.
        reply = await self._send(commands.Rotate(None if handoff == shown else handoff), tell=False)
        if reply.ok and reply.copy:
            self._app.copy_to_clipboard(reply.copy)
            await self._ask("The handoff is on the clipboard", reply.text, Answer("escape", "Close"))
        elif reply.ok:
            self._tell(reply)

    async def _at_limit(self) -> None:
        reasons = " ".join(alert.message for alert in self._state.budget.exceeded.values())
        answers = (
            Answer("b", "Raise it", "primary"),
            Answer("k", "Kill", "error"),
            Answer("escape", "Stay paused"),
        )
        while self._snapshot.running:
            answer = await self._ask("Paused at a limit", f"{reasons}\nThe agent is paused.", *answers)
            # This dialog comes unasked, perhaps in the middle of typing, so a kill is still confirmed.
            if answer is None or await (self.budget() if answer == "b" else self.kill()):
                return

    async def keep(self, path: str, version: int) -> bool:
        """Returns whether the file was restored."""
        was_paused = self._state.phase == "paused"
        if not (was_paused or await self._accepts_caution()):
            return False
        preview = await self._send(commands.PreviewKeep(path, version), tell=False)
        kept = preview.ok and await self._confirm_keep(path, version, preview.text)
        if kept:
            await self._after_keep(path, version)
        elif not was_paused and (preview.ok or self._state.phase == "paused"):
            await self._send(commands.Resume())
        return kept

    @property
    def _state(self) -> RunState:
        return self._snapshot.latest

    @property
    def _held_at_limit(self) -> bool:
        return self._state.phase == "paused" and self._state.budget.blocking is not None

    def _start(self, conversation: Conversation) -> None:
        async def talk() -> None:
            await conversation()
            self._talking = False
            self.keep_up(self._snapshot)

        if not self._talking:
            self._talking = True
            self._app.run_worker(talk())

    async def _leave(self) -> None:
        doing = "paused" if self._state.phase == "paused" else "running"
        budget = " under its budget" if self._state.limits.capped else ""
        text = f"You can leave it {doing}{budget}, and come back with\n\n    flipwatch watch last"
        kill = [] if self.obstacle("kill") else [Answer("k", "Kill it", "error")]
        leave = Answer("l", f"Leave it {doing}", "primary")
        answer = await self._ask(f"The agent is still {doing}", text, leave, *kill, CANCEL)
        if answer == "k":
            self._quit_at_end = (await self._send(commands.Kill())).ok
        elif answer == "l":
            self._app.exit()

    async def _confirm_keep(self, path: str, version: int, patch: str) -> bool:
        lines = diff_lines(changes_in_patch(patch)) or [
            DiffLine("note", one_line(patch) or "No line changes.")
        ]
        text = "The agent is paused. The lines marked − will be discarded.\n"
        text += "The journal keeps a copy of the file as it is now."
        title, answer = f"Keep version {version} of {one_line(path)}?", Answer("y", "Keep it", "primary")
        question = Question(title, text, answer, CANCEL, exhibit=DiffView(path, lines))
        if await self._app.push_screen_wait(question) != "y":
            return False
        return (await self._send(commands.Keep(path, version), tell=False)).ok

    async def _after_keep(self, path: str, version: int) -> None:
        text = f"{one_line(path)} is restored, and the agent is still paused."
        answers = [Answer("p", "Resume"), Answer("escape", "Stay paused")]
        if self._state.brake == "gate":
            text += " It will be told, and an edit that undoes this is refused until your next message."
        elif not self.obstacle("rotate"):
            text += " It remembers the other designs; a fresh session is told that this one is settled."
        if not self.obstacle("rotate"):
            answers.insert(0, Answer("r", "Rotate", "primary"))
        answer = await self._ask(f"Version {version} is kept", text, *answers)
        if answer == "r":
            await self.rotate()
        elif answer == "p":
            await self._send(commands.Resume())

    async def _accepts_caution(self) -> bool:
        caution = self._state.controls.pause_caution if self._state.controls else ""
        answer = Answer("y", "Pause", "primary")
        return not caution or await self._ask("Pause the agent?", caution, answer, CANCEL) == "y"

    async def _ask(self, title: str, text: str, *answers: Answer) -> str | None:
        return await self._app.push_screen_wait(Question(title, plain(text), *answers))

    async def _send(self, command: Command, *, tell: bool = True) -> Reply:
        """A refusal is always told."""
        reply = await asyncio.to_thread(self._feed.send, command)
        if tell or not reply.ok:
            self._tell(reply)
        return reply

    def _tell(self, reply: Reply) -> None:
        if reply.text:
            self._app.notify(plain(reply.text), severity="information" if reply.ok else "error", markup=False)
