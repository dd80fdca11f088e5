"""Tell the terminal, the user's hook and other programs about the run, without waiting for them."""

import os
import signal
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from subprocess import PIPE, Popen, TimeoutExpired

import msgspec

from flipwatch.analysis.alerts import Alert
from flipwatch.analysis.state import RunState
from flipwatch.model import events
from flipwatch.model.events import Event, PhaseChanged, Rotation, RunEnded
from flipwatch.reports import narration
from flipwatch.runs.store import StoredRun, write_private

HOOK_SECONDS = 10
_PROGRESS_SECONDS = 10


class Announcer:
    """Listens from the moment when the limits are first set, so that an attached agent's past is not news."""

    def __init__(self) -> None:
        self._worker = ThreadPoolExecutor(1)
        self._alerts_told: int | None = None

    def __call__(self, batch: Sequence[Event], state: RunState) -> None:
        if self._alerts_told is None:
            if not any(isinstance(event, events.LimitsSet) for event in batch):
                return
            self._alerts_told = len(state.alerts)
        alerts, self._alerts_told = state.alerts[self._alerts_told :], len(state.alerts)
        self.announce([*alerts, *batch], state)

    def announce(self, news: Sequence[Alert | Event], state: RunState) -> None:
        raise NotImplementedError

    def close(self) -> None:
        self._worker.shutdown()


class Console(Announcer):
    """Progress on stderr. When the agent has the terminal, only the bell, the notification and a pause."""

    def __init__(self, silent: bool) -> None:
        super().__init__()
        self._silent = silent
        self._progress_at = time.monotonic() + _PROGRESS_SECONDS
        self._spent = 0.0

    def announce(self, news: Sequence[Alert | Event], state: RunState) -> None:
        shown = [item for item in news if isinstance(item, PhaseChanged)] if self._silent else news
        ending = "\r\n" if self._silent else "\n"  # the agent's terminal is raw
        text = "".join(f"flipwatch: {line}{ending}" for line in self._lines(shown, state))
        loud = [item.message for item in news if isinstance(item, Alert) and not item.quiet]
        if loud and os.isatty(2):
            text += "\a" + narration.desktop_notification(loud[-1])
        if text:
            self._worker.submit(os.write, 2, text.encode())

    def _lines(self, news: Sequence[Alert | Event], state: RunState) -> Iterator[str]:
        for item in news:
            if line := narration.news(item, state):
                yield line
        is_due = time.monotonic() > self._progress_at and state.spent != self._spent
        if is_due and not (self._silent or state.end):
            self._progress_at, self._spent = time.monotonic() + _PROGRESS_SECONDS, state.spent
            yield narration.progress(state)


class EventHook(Announcer):
    def __init__(self, command: str, run: StoredRun, cwd: Path) -> None:
        super().__init__()
        self._command, self._run, self._cwd = command, run, cwd

    def announce(self, news: Sequence[Alert | Event], state: RunState) -> None:
        names = {Alert: "alert", Rotation: "rotation", RunEnded: "end"}
        for item in news:
            if name := names.get(type(item)):
                about = {"event": name, "run": self._run.id, "session": state.session or None}
                details = {"cwd": state.cwd, **msgspec.structs.asdict(item), "spent": round(state.spent)}
                self._worker.submit(self._call, msgspec.json.encode(about | details) + b"\n")

    def _call(self, message: bytes) -> None:
        with (self._run.folder / "on-event.log").open("ab") as log:
            hook = Popen(
                self._command, shell=True, stdin=PIPE, stdout=log, stderr=log, cwd=self._cwd, process_group=0
            )
        try:
            hook.communicate(message, HOOK_SECONDS)
        except TimeoutExpired:
            os.killpg(hook.pid, signal.SIGKILL)
            hook.wait()


class ActiveSession:
    """Keeps `active_session.json` beside the journal."""

    def __init__(self, run: StoredRun) -> None:
        self._run = run

    def __call__(self, batch: Sequence[Event], state: RunState) -> None:
        if any(isinstance(event, events.SessionStarted | events.RunStarted | RunEnded) for event in batch):
            facts = {
                "run": self._run.id,
                "agent": state.agent,
                "session": state.session or None,
                "sessions": list(state.sessions),
                "cwd": state.cwd,
                "rotations": len(state.rotations),
                "outcome": state.outcome,
            }
            with suppress(OSError):  # the journal reports a full disk
                write_private(self._run.active_session, msgspec.json.encode(facts))
