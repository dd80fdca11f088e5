"""Build the events of an agent's transcript, with each text within its size limit."""

import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import Literal
from zlib import crc32

from msgspec import Raw

from flipwatch.model import events
from flipwatch.model.events import Accuracy, CallKind, Event, Phase, ToolKind
from flipwatch.model.text import abridge
from flipwatch.model.units import LATEST_TIME
from flipwatch.model.usage import Usage

OutputKind = Literal["reply", "thinking", "stdout", "stderr", "notice"]

MAX_PROMPT_CHARACTERS = 200_000
MAX_OUTPUT_CHARACTERS = 8_000
MAX_RESULT_CHARACTERS = 600
MAX_TARGET_CHARACTERS = 600
OWN_PROMPT_MARK = "[flipwatch]"
"""Opens each prompt that flipwatch itself sends to an agent."""

# The lookahead rejects a character that is no digit at once, before the four alternatives are tried.
_DURATION_OR_ADDRESS = re.compile(r"(?=\d)(?:\d+\.\d+|\d+ ?m?s\b|0x[0-9a-f]+|\d+:\d+:\d+)")


def prompt(at: float, text: str) -> events.Prompt:
    digest = crc32(" ".join(text.split()).encode())
    return events.Prompt(at, abridge(text, MAX_PROMPT_CHARACTERS), digest, len(text), OWN_PROMPT_MARK in text)


def output(at: float, kind: OutputKind, text: str, subagent: str = "") -> events.Output:
    return events.Output(at, kind, abridge(text, MAX_OUTPUT_CHARACTERS), len(text), subagent)


def tool_call(
    at: float, id: str, name: str, kind: ToolKind, target: str, input: bytes | Raw, subagent: str = ""
) -> events.ToolCall:
    """`input` is the call's whole input, in any encoding that is the same for equal calls."""
    target = target[:MAX_TARGET_CHARACTERS]
    return events.ToolCall(at, id, name, kind, target, crc32(input), len(input), subagent)


def tool_result(at: float, id: str, text: str, failed: bool) -> events.ToolResult:
    excerpt = abridge(text, MAX_RESULT_CHARACTERS)
    failure = crc32(_DURATION_OR_ADDRESS.sub("", excerpt).encode()) + 1 if failed else 0
    return events.ToolResult(at, id, excerpt, len(text), failure)


def epoch_seconds(timestamp: str | None, otherwise: float) -> float:
    """An ISO 8601 time, UTC if it names no zone. A bad one gives `otherwise`, so its row still counts."""
    if not timestamp:
        return otherwise
    try:
        moment = datetime.fromisoformat(timestamp)
        seconds = (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    except ValueError:
        return otherwise
    return seconds if 0 < seconds < LATEST_TIME else otherwise


class EventBuilder:
    """Builds the events of one thread: a main session's, or those of the subagent that `subagent` names."""

    at = 0.0
    """The time of the latest row that had one."""
    session = subagent = provider = tier = ""

    def output(self, kind: OutputKind, text: str) -> events.Output:
        return output(self.at, kind, text, self.subagent)

    def model_call(
        self,
        id: str,
        model: str,
        usage: Usage,
        kind: CallKind = "main",
        accuracy: Accuracy = "exact",
        dollars: float | None = None,
    ) -> Iterator[events.ModelCall]:
        """Nothing, if the call used no tokens and is not to be estimated."""
        if usage or accuracy == "estimated":
            kind = "subagent" if self.subagent and kind == "main" else kind
            who = (self.at, id, self.session, model)
            yield events.ModelCall(
                *who, usage, kind, self.subagent, accuracy, 0, self.provider, self.tier, dollars
            )

    def unmeasured_call(self, id: str, model: str, kind: CallKind = "main") -> Iterator[Event]:
        """Yield this after a whole reply that reported zero usage. `Estimator` fills it in."""
        return self.model_call(id, model, Usage(), kind, "estimated")

    def phase(self, phase: Phase) -> Iterable[Event]:
        """A run's phases, like its compactions, are those of its main thread."""
        return () if self.subagent else (events.PhaseChanged(self.at, phase),)

    def compaction(self) -> Iterable[Event]:
        return () if self.subagent else (events.Compaction(self.at),)
