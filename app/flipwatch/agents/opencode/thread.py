"""Decode the parts of one OpenCode session, whether the database or stdout holds them."""

import re
from collections.abc import Iterator

from flipwatch.agents.opencode.rows import Failure, Message, Part
from flipwatch.agents.opencode.tools import Tools
from flipwatch.logs import transcript
from flipwatch.model.events import Accuracy, CallKind, Compaction, Event, ModelCall, Phase, PhaseChanged

_QUOTED = re.compile(r'\A"((?:\\"|[^"])*+)"$', re.MULTILINE)
"""`opencode run` quotes an operand that has spaces. Its stdin may follow on the next line."""


class Thread:
    """A main session, or with `subagent` one of that session's subagents."""

    def __init__(self, session: str, subagent: str = "") -> None:
        self.session, self._subagent = session, subagent
        self.tools = Tools(subagent)
        self.accuracy: Accuracy = "exact"
        self._phase: Phase | None = None

    def decode(self, at: float, id: str, part: Part, message: Message) -> Iterator[Event]:
        if part.state:
            yield from self.tools.update(at, id, part.tool, part.state)
        elif part.type == "step-start":
            yield from self.tools.abandon(at)
            yield from self._enter(at, "running")
        elif part.type == "step-finish":
            yield from self._step_finish(at, id, part, message)
        elif (
            part.type in ("text", "reasoning") and part.text.strip() and not (part.synthetic or part.ignored)
        ):
            yield from self._text(at, part, message)

    def fail(self, at: float, failure: Failure) -> Iterator[Event]:
        yield transcript.output(at, "notice", failure.text, self._subagent)
        yield from self._enter(at, "waiting")

    def _enter(self, at: float, phase: Phase) -> Iterator[Event]:
        if phase != self._phase and not self._subagent:
            self._phase = phase
            yield PhaseChanged(at, phase)

    def _text(self, at: float, part: Part, message: Message) -> Iterator[Event]:
        if message.role == "user" and not self._subagent:
            yield from self._enter(at, "running")
            yield transcript.prompt(at, _QUOTED.sub(lambda text: text[1].replace('\\"', '"'), part.text))
        elif message.role == "assistant" and not message.is_summary:
            yield transcript.output(
                at, "reply" if part.type == "text" else "thinking", part.text, self._subagent
            )

    def _step_finish(self, at: float, id: str, part: Part, message: Message) -> Iterator[Event]:
        kind: CallKind = "compaction" if message.is_summary else "subagent" if self._subagent else "main"
        if part.tokens and (usage := part.tokens.classes()):
            yield ModelCall(at, id, self.session, message.model, usage, kind, self._subagent, self.accuracy)
        if message.is_summary and not self._subagent:
            yield Compaction(at)
        if part.reason not in ("tool-calls", "unknown"):
            yield from self._enter(at, "waiting")
