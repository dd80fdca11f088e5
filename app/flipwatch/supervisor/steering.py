"""Put words before the running model through its hook, and refuse an edit that undoes a kept version."""

import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from flipwatch.agents.hooks import Answer, Counts, HookMessage
from flipwatch.logs import transcript
from flipwatch.model.events import Output, Purpose, Said
from flipwatch.model.text import one_line
from flipwatch.supervisor.kept_version import KeptVersion
from flipwatch.supervisor.recorder import Recorder

_FROM_THE_USER = "The user sends you this message through flipwatch, which supervises this run:\n\n"


class _Waiting(NamedTuple):
    purpose: Purpose
    text: str
    session: str = ""
    """Empty for the main agent, whichever session that has by then."""
    is_for_subagent: bool = False


class Steering:
    def __init__(self, recorder: Recorder, flag: Path) -> None:
        """The file `flag` exists while there is work for the hooks that are too slow to run without cause."""
        self._recorder, self._state, self._flag = recorder, recorder.state, flag
        self._waiting: list[_Waiting] = []
        self._kept: dict[str, tuple[KeptVersion, int]] = {}
        """Each with the instruction under which it was kept."""

    @property
    def undelivered(self) -> int:
        return sum(each.purpose == "message" for each in self._waiting)

    def say(self, text: str) -> None:
        self._recorder.record(
            Output(time.time(), "notice", f"Waiting for the next call: {one_line(text, 200)}")
        )
        self._queue(_Waiting("message", text))

    def nudge(self, text: str) -> None:
        """It goes to the thread that made the latest call, and replaces one that has not gone out."""
        self._waiting = [each for each in self._waiting if each.purpose != "nudge"]
        call = self._state.spend.calls[-1].call if self._state.spend.calls else None
        is_for_subagent = bool(call and call.kind == "subagent" and call.session not in self._state.nested)
        self._queue(_Waiting("nudge", text, call.session if call else "", is_for_subagent))

    def guard(self, path: str, versions: Sequence[bytes]) -> None:
        self._kept[path] = KeptVersion(path, versions), self._state.activity.instruction
        told = f"Note from flipwatch: the user has restored an earlier version of {one_line(path)}."
        self._queue(
            _Waiting(
                "kept version", f"{told} That design is settled. Read the file again before you edit it."
            )
        )

    def answer(self, message: HookMessage[Counts]) -> Answer:
        if refusal := self._refusal(message) if message.tool else "":
            self._recorder.record(Said(time.time(), "refusal", refusal))
            return Answer(deny=f"{refusal}\n\n{self._deliver(message)}".strip())
        return Answer(say=self._deliver(message))

    def _deliver(self, message: HookMessage[Counts]) -> str:
        due = [each for each in self._waiting if message.listens and self._is_for(each, message)]
        for each in due:
            self._waiting.remove(each)
            if each.purpose == "message":
                self._recorder.record(Said(time.time(), "message"), transcript.prompt(time.time(), each.text))
            else:
                self._recorder.record(Said(time.time(), each.purpose, each.text))
        if due:
            self._set_flag()
        return "\n\n".join(_FROM_THE_USER * (each.purpose == "message") + each.text for each in due)

    def _queue(self, waiting: _Waiting) -> None:
        self._waiting.append(waiting)
        self._set_flag()

    def _set_flag(self) -> None:
        with suppress(OSError):
            self._flag.touch() if self._waiting or self._kept else self._flag.unlink(missing_ok=True)

    def _is_for(self, waiting: _Waiting, message: HookMessage[Counts]) -> bool:
        is_nested = message.session in self._state.nested
        is_its_session = message.session == waiting.session if waiting.session else not is_nested
        return is_its_session and bool(message.subagent) == waiting.is_for_subagent

    def _refusal(self, message: HookMessage[Counts]) -> str:
        """Any later instruction of the user's may ask for the other design."""
        instruction = self._state.activity.instruction
        self._kept = {path: kept for path, kept in self._kept.items() if kept[1] == instruction}
        for kept, _ in self._kept.values():
            if kept.is_undone_by(message.tool, message.input):
                return (
                    f"flipwatch refused this edit: it would undo the version of {one_line(kept.path)}"
                    " that the user chose to keep. Work with that design, or stop and say why you cannot."
                )
        return ""
