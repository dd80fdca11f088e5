"""Decode aider's analytics log, which has each call's unrounded counts but not the cache's share."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import msgspec
from msgspec import Meta, Struct, field

from flipwatch.agents.aider.chat import History
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import Accuracy, Event, ModelCall, PhaseChanged, SessionStarted
from flipwatch.model.usage import Count, Usage


class _Properties(Struct, gc=False):
    main_model: str | None = None
    prompt_tokens: Count = 0
    completion_tokens: Count = 0


class _Row(Struct, gc=False):
    event: str = ""
    time: Annotated[float, Meta(ge=0, le=2**33)] = 0.0
    properties: _Properties = field(default_factory=_Properties)


class Analytics(Decoder[_Row]):
    rows = msgspec.json.Decoder(_Row)
    row_types = frozenset({"None"})  # no row has a `type`, so any that does not parse is damaged

    def __init__(self, name: str, history: Path | None) -> None:
        self._name, self._history = name, History(history) if history else None
        self._session = ""
        self._launches = self._calls = 0

    def decode(self, row: _Row) -> Iterator[Event]:
        self.at = row.time or self.at
        if row.event == "launched":
            self._session = ""
        elif row.event in ("message_send_starting", "message_send"):
            if not self._session:
                self._launches += 1
                self._session = self._name if self._launches == 1 else f"{self._name}-{self._launches}"
                yield SessionStarted(self.at, self._session, "aider")
            if row.event == "message_send":
                yield self._call(row.properties)
            yield PhaseChanged(self.at, "waiting" if row.event == "message_send" else "running")

    def _call(self, counts: _Properties) -> ModelCall:
        self._calls += 1
        sent, received = counts.prompt_tokens, counts.completion_tokens
        usage, model = Usage(sent, output=received), counts.main_model or ""
        accuracy: Accuracy = "estimated"
        if self._history and (reply := self._history.take(sent, received)):
            usage, accuracy = reply.report.split(sent, received), "exact" if reply.is_exact else accuracy
            if model == "None" or model.endswith("/REDACTED"):  # models that aider does not list
                model = reply.model
        id = f"{self._session}:{self._calls}"
        return ModelCall(self.at, id, self._session, model, usage, accuracy=accuracy)
