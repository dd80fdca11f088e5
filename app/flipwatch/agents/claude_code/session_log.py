"""Decode Claude Code's session log, and the files of its subagents."""

import re
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import msgspec
from msgspec.structs import replace

from flipwatch.agents.claude_code.conversation import (
    Attachment,
    Conversation,
    Identity,
    Message,
    Progress,
    Row,
)
from flipwatch.agents.claude_code.usage import LONG_WINDOW_MARK, totals_of
from flipwatch.agents.stored import read_json
from flipwatch.logs import transcript
from flipwatch.logs.growing_file import Line
from flipwatch.model.events import CallKind, Compaction, Event, ModelCall, ModelDescribed, Totals
from flipwatch.model.usage import tier_named

_READ_ROWS = frozenset(
    {"assistant", "user", "system", "attachment", "progress", "queue-operation", "cost-state"}
)
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}")
_SHORT_UNLESS_MARKED = re.compile(r"claude-(?:opus|sonnet)-4[-.]6")
"""The API gives these a long window, but Claude Code uses it only under the mark."""
_SHORT_WINDOW, _LONG_WINDOW = 200_000, 1_000_000


class SessionLog(Conversation):
    def __init__(self, path: Path) -> None:
        super().__init__()
        self.is_fork = False
        self.subagents_rows: set[str] = set()
        self._path = path
        self._seen_rows: set[str] = set()
        self._opening: list[Row] | None = []
        """Until the session's first reply, the rows that may yet turn out to be a parent's."""
        self._first_queued = 0.0
        self._window = 0
        self._is_subagent_file = path.name.startswith("agent-")  # opened alone, it is the main thread

    def companions(self, log: Path) -> Iterable[Path]:
        folder = log.with_name(log.name.partition(".")[0]) / "subagents"
        if not folder.is_dir():
            return ()
        return sorted([*folder.rglob("agent-*.jsonl"), *folder.rglob("calls.jsonl.record")])

    def for_companion(self, path: Path) -> "SubagentLog":
        return SubagentLog(path, self)

    def logged_events(self, lines: Iterable[Line]) -> Iterator[Event]:
        """A fork's copy is written in one go, so whatever is still held when the lines run out is our own."""
        return chain(super().logged_events(lines), self._release_opening())

    def decode(self, row: Row) -> Iterable[Event]:
        if row.type not in _READ_ROWS:
            return ()
        if uuid := row.uuid:  # a compaction appends earlier rows again, and a move copies them all
            if uuid in self._seen_rows:
                return ()
            self._seen_rows.add(uuid)
        return self._decode(row) if self._opening is None else self._open(row, self._opening)

    def _open(self, row: Row, held: list[Row]) -> Iterator[Event]:
        held.append(row)
        if row.type != "assistant" or not isinstance(row.message, Message) or not row.message.is_from_a_model:
            return
        if self._is_parents_reply(row):
            self.is_fork = True
            held[:] = [each for each in held if each.attachment and each.attachment.identity]
        else:
            yield from self._release_opening()
            self._opening = None

    def _is_parents_reply(self, row: Row) -> bool:
        """A copy names the session that made the request. In older versions it keeps that session's id."""
        if row.request_session_id:
            return row.request_session_id != row.session_id
        own, named = self._path.stem, row.session_id or ""
        are_two = named != own and _UUID.fullmatch(own) and _UUID.fullmatch(named)
        return bool(are_two) and self._path.with_stem(named).is_file()

    def _release_opening(self) -> Iterator[Event]:
        if held := self._opening:
            self._opening = []
            for row in held:
                answers_a_copy = self.is_fork and not self.session and row.tool_use_result
                if not answers_a_copy:
                    yield from self._decode(row)

    def _decode(self, row: Row) -> Iterable[Event]:
        if type(message := row.message) is not Message or row.type not in ("assistant", "user"):
            return self._bookkeeping(row)
        if not self._is_own(row):
            return ()
        decode = self.reply if row.type == "assistant" else self.user_turn
        if row.is_sidechain and not self._is_subagent_file:
            return decode(row, message, row.agent_id or "sidechain")
        if row.session_id == self.session and not self._window:
            return decode(row, message, "")
        return chain(self._news_of_session(row, message), decode(row, message, ""))

    def _news_of_session(self, row: Row, message: Message) -> Iterator[Event]:
        if (session := row.session_id or self.session or "unknown") != self.session:
            yield self.enter(session, row)
        if self._window and message.usage and message.is_from_a_model:
            yield ModelDescribed(self.at, message.model or "", window=self._window)
            self._window = 0

    def _bookkeeping(self, row: Row) -> Iterable[Event]:
        if row.type == "system":
            return self._system(row)
        if row.attachment and isinstance(row.attachment.identity, Identity):
            self._window = _window_of(row.attachment.identity.model_id)
        if row.type == "progress" and row.data:
            return self._subagent_progress(row.data)
        if row.type == "attachment" and row.attachment and row.attachment.type == "queued_command":
            return self.prompt(row.attachment.prompt) if self._is_own(row) else ()
        if row.type == "queue-operation" and row.timestamp and not self._first_queued:
            self._first_queued = transcript.epoch_seconds(row.timestamp, self.at)
        if row.type == "cost-state" and self.session and not self.is_fork:  # a fork's sums hold its parent's
            return (self._totals(row),)
        return ()

    def _totals(self, row: Row) -> Totals:
        """The sums carry on over a resume. If they are too small for that, they began anew after a kill."""
        totals = totals_of(self.at, self.session, row.model_usage, row.has_unknown_model_cost is False)
        summed = sum(usage.context for usage in totals.by_model.values())
        is_whole = summed >= self.main_prompts
        return totals if is_whole else replace(totals, since=row.start_time / 1000)

    def _is_own(self, row: Row) -> bool:
        """False for the parent's rows that open a fork: they are marked, or predate its queued prompt."""
        at = transcript.epoch_seconds(row.timestamp, self.at)
        if row.forked_from or (not self.session and 0 < at < self._first_queued):
            self.is_fork = self.is_fork or row.type == "assistant"
            return False
        self.at = at
        return True

    def _system(self, row: Row) -> Iterator[Event]:
        if row.subtype == "compact_boundary" and not row.is_sidechain and self._is_own(row):
            yield from self.end_reply()
            yield Compaction(self.at)
        elif row.subtype == "api_error" and self._is_own(row):
            yield self.output("notice", self.RETRY_NOTICE)

    def _subagent_progress(self, progress: Progress) -> Iterable[Event]:
        inner = progress.message.message if isinstance(progress.message, Row) else None
        if not (isinstance(inner, Message) and inner.id and inner.usage and self.session):
            return ()
        final, subagent = inner.stop_reason is not None, progress.agent_id or "subagent"
        return self.calls(inner.id, inner.model or "", inner.usage, final, subagent)


def _window_of(model: str) -> int:
    """0 where the price list has it right."""
    if model.endswith(LONG_WINDOW_MARK):
        return _LONG_WINDOW
    return _SHORT_WINDOW if _SHORT_UNLESS_MARKED.search(model) else 0


class _SubagentRecord(msgspec.Struct, rename="camel"):
    agent_type: str = ""


class SubagentLog(Conversation):
    """A subagent's own file, or the record of the calls that Claude Code makes for itself."""

    def __init__(self, path: Path, main: SessionLog) -> None:
        super().__init__(main.ids)
        self._main = main
        self._side_model = ""
        self.subagent = path.stem.removeprefix("agent-")
        if record := read_json(path.with_suffix(".meta.json"), _SubagentRecord):
            self.subagent = f"{record.agent_type} {self.subagent}".strip()

    def decode(self, row: Row) -> Iterable[Event]:
        is_parents = self._main.is_fork and (row.request_session_id or row.session_id) != row.session_id
        if row.forked_from or is_parents:
            return ()
        if row.uuid and not row.attachment:
            if row.uuid in self._main.subagents_rows:
                return ()
            self._main.subagents_rows.add(row.uuid)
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
            usage = replace(usage, web_searches=0)  # the tool's result has counted them
            yield ModelCall(
                self.at,
                id,
                self.session,
                self._side_model,
                usage,
                kind,
                tier=tier_named(call.came.usage.speed),
            )
