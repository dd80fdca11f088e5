"""Decode Claude Code's session log, and the files of its subagents."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec

from flipwatch.agents.claude_code.conversation import Attachment, Conversation, Message, Progress, Row
from flipwatch.agents.stored import read_json
from flipwatch.logs import transcript
from flipwatch.model.events import CallKind, Compaction, Event, ModelCall, Totals


class SessionLog(Conversation):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self._subagents = path.with_name(path.name.partition(".")[0]) / "subagents"
        self._first_queued = 0.0
        self._is_fork = False
        self._is_subagent_file = path.name.startswith("agent-")  # opened alone, it is the main thread

    def companions(self) -> Iterable[Path]:
        return sorted([*self._subagents.rglob("agent-*.jsonl"), *self._subagents.rglob("calls.jsonl.record")])

    def for_companion(self, path: Path) -> "SubagentLog":
        return SubagentLog(path, self)

    def decode(self, row: Row) -> Iterable[Event]:
        if row.type in ("assistant", "user") and isinstance(row.message, Message):
            return self._message(row, row.message)
        if row.type == "system":
            return self._system(row)
        if row.type == "progress" and row.data:
            return self._subagent_progress(row.data)
        if row.type == "attachment" and row.attachment and row.attachment.type == "queued_command":
            return self.prompt(row.attachment.prompt) if self._is_own(row) else ()
        if row.type == "queue-operation" and row.timestamp and not self._first_queued:
            self._first_queued = transcript.epoch_seconds(row.timestamp, self.at)
        if row.type == "cost-state" and self.session and not self._is_fork:  # a fork's sums hold its parent's
            totals = {model.removesuffix("[1m]"): sums.classes() for model, sums in row.model_usage.items()}
            return (Totals(self.at, self.session, row.start_time / 1000, totals),)
        return ()

    def _is_own(self, row: Row) -> bool:
        """False for the parent's rows that open a fork: they are marked, or predate its queued prompt."""
        at = transcript.epoch_seconds(row.timestamp, self.at)
        if row.forked_from or (not self.session and 0 < at < self._first_queued):
            self._is_fork = self._is_fork or row.type == "assistant"
            return False
        self.at = at
        return True

    def _message(self, row: Row, message: Message) -> Iterable[Event]:
        if not self._is_own(row):
            return ()
        subagent = (row.agent_id or "sidechain") if row.is_sidechain and not self._is_subagent_file else ""
        events = (self.reply if row.type == "assistant" else self.user_turn)(row, message, subagent)
        if not subagent and (session := row.session_id or self.session or "unknown") != self.session:
            return chain([self.enter(session, row)], events)
        return events

    def _system(self, row: Row) -> Iterator[Event]:
        if row.subtype == "compact_boundary" and not row.is_sidechain and self._is_own(row):
            yield Compaction(self.at)
        elif row.subtype == "api_error" and self._is_own(row):
            yield self.output("notice", self.RETRY_NOTICE)

    def _subagent_progress(self, progress: Progress) -> Iterable[Event]:
        inner = progress.message.message if isinstance(progress.message, Row) else None
        if not (isinstance(inner, Message) and inner.id and inner.usage and self.session):
            return ()
        final, subagent = inner.stop_reason is not None, progress.agent_id or "subagent"
        return self.calls(inner.id, inner.model or "", inner.usage, final, subagent)


class _SubagentRecord(msgspec.Struct, rename="camel"):
    agent_type: str = ""


class SubagentLog(Conversation):
    """A subagent's own file, or the record of the calls that Claude Code makes for itself."""

    def __init__(self, path: Path, main: SessionLog) -> None:
        super().__init__()
        self._main = main
        self._side_model = ""
        self.subagent = path.stem.removeprefix("agent-")
        if record := read_json(path.with_suffix(".meta.json"), _SubagentRecord):
            self.subagent = f"{record.agent_type} {self.subagent}".strip()

    def decode(self, row: Row) -> Iterable[Event]:
        if row.forked_from:
            return ()
        self.session = row.session_id or self._main.session
        self.at = transcript.epoch_seconds(row.timestamp, self.at)
        if row.type in ("assistant", "user") and isinstance(row.message, Message):
            decode = self.reply if row.type == "assistant" else self.user_turn
            return decode(row, row.message, self.subagent)
        if row.attachment and row.attachment.type == "model_call":
            return self._side_call(row.uuid or "", row.attachment)
        return ()

    def _side_call(self, id: str, call: Attachment) -> Iterator[Event]:
        if call.sent:
            self._side_model = call.sent.model or ""
        if call.came and call.came.usage and (usage := call.came.usage.classes()):
            kind: CallKind = "compaction" if call.source == "compact" else "side"
            yield ModelCall(self.at, id, self.session, self._side_model, usage, kind)
