"""Decode a rollout, which is Codex's log of one thread."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar

import msgspec

from flipwatch.agents.codex import store, tools
from flipwatch.agents.codex.rows import Block, FileChange, Payload, Row, TokenUsage, created_at, text_of
from flipwatch.diffs.edits import Writes
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import CallKind, Event, ModelDescribed, SessionStarted
from flipwatch.model.usage import Usage, tier_named

_COPYING_SECONDS = 1.0
_INJECTED = ("<environment_context>", "<user_instructions>", "<subagent_notification>", "<turn_aborted>")
_AFTER_EDITOR_CONTEXT = "## My request for Codex:\n"
_NOT_A_SEARCH = re.compile(r'"type":\s*"(?:open_page|find_in_page)"')
_content = msgspec.json.Decoder(str | list[Block] | None).decode


class Inheritance:
    """Tells a thread's own rows from the history that a fork or a subagent copies from its parent.

    Copied rows are stamped anew, so their times alone say little.
    """

    def __init__(self, meta: Payload, at: float) -> None:
        self.has_parent = bool(meta.forked_from_id) or meta.is_subagent
        self._first_own_ordinal = meta.subagent_history_start_ordinal
        self._created = created_at(meta.id)
        self._copied_by = at + _COPYING_SECONDS
        self._copying = self._is_fork = bool(meta.forked_from_id)
        self._has_own_turn = False

    def parent_follows(self) -> None:
        self.has_parent = self._copying = self._is_fork = True

    def covers(self, row: Row, payload: Payload, at: float) -> bool:
        if self._first_own_ordinal is not None and row.ordinal is not None:
            return row.ordinal < self._first_own_ordinal
        if payload.type == "task_started" and self._created and (started := created_at(payload.turn_id)):
            self._has_own_turn |= started >= self._created
            self._copying = not self._has_own_turn
            if self._is_fork:
                self._copied_by = math.inf
        elif at > self._copied_by:  # without better evidence: the copy is written in one burst
            self._copying = False
        return self._copying


class Rollout(Decoder[Row]):
    """With `main`, the thread is a subagent of that one. Opened alone, any thread is the main one."""

    rows = msgspec.json.Decoder(Row)
    row_types = frozenset({"session_meta", "token_usage_record", "event_msg", "response_item"})
    times_calls_at_end = True

    def __init__(self, path: Path, main: Rollout | None = None) -> None:
        self._path, self._main = path, main
        self._model = self._cwd = self._last_text = ""
        self._window = self._searches = 0
        self._described = ("", 0)
        self._open_calls: dict[str, tools.Call] = {}
        self._failed_calls: set[str] = set()
        self._writes = Writes()
        self._begin(Payload())

    def _begin(self, meta: Payload) -> None:
        self._thread = meta.id or ""
        self._inheritance = Inheritance(meta, self.at)
        self._total = Usage()
        self._has_records = self._announces_replies = False
        self._replies = self._replies_billed = 0
        self.subagent = self.session = ""
        if self._main:
            self.subagent = f"{meta.agent_nickname or 'subagent'} {self._thread[-8:]}"
            self.session = main.id if (main := store.thread_in(self._main._path)) else ""

    def companions(self, log: Path) -> Iterable[Path]:
        return store.subagents_of(log)

    def for_companion(self, path: Path) -> Rollout:
        return Rollout(path, self)

    def decode(self, row: Row) -> Iterable[Event]:
        payload = row.payload
        if not payload or not (handle := self._HANDLERS.get((row.type, payload.type))):
            return ()
        self.at = transcript.epoch_seconds(row.timestamp, self.at)
        if row.type in ("session_meta", "turn_context") or payload.thread_settings:
            return handle(self, payload)
        if self._inheritance.has_parent and self._inheritance.covers(row, payload, self.at):
            if payload.info and payload.info.total_token_usage:
                self._total = payload.info.total_token_usage.classes()
            return ()
        return handle(self, payload)

    # The thread and its turns

    def _meta(self, meta: Payload) -> Iterator[Event]:
        if not meta.id or meta.id == self._thread:
            return
        if self._thread and not (self._replies or self._has_records):
            self._inheritance.parent_follows()
            return
        self._begin(meta)
        self._cwd, self.provider = meta.cwd or "", meta.model_provider or ""
        if not self._main:
            self.session = meta.id
            created = meta.timestamp if isinstance(meta.timestamp, str) else None
            yield SessionStarted(transcript.epoch_seconds(created, self.at), meta.id, "codex", self._cwd)

    def _turn_context(self, context: Payload) -> Iterable[Event]:
        self._model, self._cwd = context.model or self._model, context.cwd or self._cwd
        self.tier = tier_named(context.service_tier or self.tier)
        return ()

    def _settings(self, event: Payload) -> Iterable[Event]:
        if settings := event.thread_settings:
            self.provider = settings.model_provider_id or self.provider
            self.tier = tier_named(settings.service_tier)
        return ()

    def _turn_started(self, turn: Payload) -> Iterable[Event]:
        self._window, self._last_text = turn.model_context_window or self._window, ""
        return self.phase("running")

    def _turn_ended(self, _: Payload) -> Iterator[Event]:
        for id in self._open_calls:
            yield transcript.tool_result(self.at, id, "The turn ended first.", False)
        self._open_calls.clear()
        yield from self.phase("waiting")

    def _compacted(self, _: Payload) -> Iterable[Event]:
        return self.compaction()

    # Spend

    def _record(self, record: Payload) -> Iterable[Event]:
        is_copy = self._inheritance.has_parent and (record.thread_id or self._thread) != self._thread
        if is_copy or not record.usage:
            return ()
        # The `compacted` row comes later, so a compaction is known as the call that brought no reply.
        is_compaction = self._replies == self._replies_billed > 0
        self._has_records, self._replies_billed = True, self._replies
        self._model = record.model or self._model
        usage = record.usage.classes()
        id = record.response_id or f"{self._thread}:{self.at}:{usage.context}"
        return self._call(id, usage, "compaction" if is_compaction else "main")

    def _count(self, count: Payload) -> Iterable[Event]:
        """Counts repeat, so only a changed total means a new call. Ignored if the log has usage records."""
        if self._has_records or not (info := count.info):
            return ()
        self._window = info.model_context_window or self._window
        if info.last_token_usage == TokenUsage():
            return self._call(f"{self._thread}:{self.at}:{self._replies}", Usage(), "main")
        if not (latest := info.total_token_usage or info.last_token_usage):
            return ()
        before, self._total = self._total, latest.classes()
        last = info.last_token_usage
        usage = last.classes() if last else self._total - before or self._total
        is_parents = self._inheritance.has_parent and not self._replies and usage != self._total
        if self._total == before or is_parents:
            return ()
        return self._call(f"{self._thread}:{self.at}:{self._total.context}", usage, "main")

    def _call(self, id: str, usage: Usage, kind: CallKind) -> Iterator[Event]:
        if usage and self._searches:
            usage, self._searches = usage + Usage(web_searches=self._searches), 0
        yield from self.model_call(id, self._model, usage, kind, "exact" if usage else "estimated")
        if usage and self._window and (self._model, self._window) != self._described:
            self._described = self._model, self._window
            yield ModelDescribed(self.at, self._model, window=self._window)

    # The conversation. Versions differ in which rows carry a text, and some write it twice.

    def _is_news(self, text: str) -> bool:
        last, self._last_text = self._last_text, text
        return text != last and bool(text.strip())

    def _prompt(self, text: str) -> Iterator[Event]:
        if self._is_news(text) and not self._main and not text.lstrip().startswith(_INJECTED):
            yield transcript.prompt(self.at, text.rpartition(_AFTER_EDITOR_CONTEXT)[2])

    def _reply(self, text: str) -> Iterator[Event]:
        self._replies += 1
        if self._is_news(text):
            yield self.output("reply", text)

    def _user_message(self, event: Payload) -> Iterable[Event]:
        return self._prompt(text_of(event.message))

    def _agent_message(self, event: Payload) -> Iterable[Event]:
        self._announces_replies = True
        return self._reply(text_of(event.message))

    def _message(self, message: Payload) -> Iterable[Event]:
        is_reply = message.role == "assistant" and not self._announces_replies
        return self._reply(text_of(_content(message.content))) if is_reply else ()

    def _reasoning(self, reasoning: Payload) -> Iterable[Event]:
        text = text_of(reasoning.summary)
        return (self.output("thinking", text),) if text else ()

    def _error(self, error: Payload) -> Iterator[Event]:
        yield self.output("notice", text_of(error.message))

    def _item(self, event: Payload) -> Iterable[Event]:
        if not (item := event.item):
            return ()
        match item.type:
            case "UserMessage":
                return self._prompt(text_of(item.content))
            case "AgentMessage":
                self._announces_replies = True
                return self._reply(text_of(item.content))
            case "Reasoning" | "Plan":
                self._replies += 1
            case "FileChange":
                return self._patched(item.id, item.changes or {}, item.status in ("completed", None))
            case "CommandExecution" if item.status == "failed":
                self._failed_calls.add(self._caller_of(item.id, "shell"))
        return ()

    # Tools

    def _tool_call(self, row: Payload) -> Iterator[Event]:
        given = text_of(row.input or row.arguments) or bytes(row.action).decode()
        call = tools.describe(row.name or row.type.removesuffix("_call"), given, self._cwd)
        id = row.call_id or row.id or f"{self._thread}:{self._replies}"
        self._replies, self._last_text = self._replies + 1, ""
        yield transcript.tool_call(
            self.at, id, call.name, call.kind, call.target, given.encode(), self.subagent
        )
        if row.type == "web_search_call":  # the provider runs it, and no result is logged
            self._searches += not _NOT_A_SEARCH.search(given)
            yield transcript.tool_result(self.at, id, "", False)
        else:
            self._open_calls[id] = call

    def _tool_output(self, row: Payload) -> Iterator[Event]:
        id, (text, failed) = row.call_id or "", tools.outcome(row.output)
        call = self._open_calls.pop(id, None)
        if call and call.patch and "Success. Updated" in text:  # versions that keep no record of applying it
            changes = tools.files_in_patch(call.patch, call.folder)
            yield from tools.edits(self.at, id, id, changes, self._writes)
        yield transcript.tool_result(self.at, id, text, failed or id in self._failed_calls)

    def _patch_end(self, end: Payload) -> Iterable[Event]:
        return self._patched(end.call_id or "", end.changes, end.success is not False) if end.changes else ()

    def _patched(self, id: str, changes: Mapping[str, FileChange], succeeded: bool) -> Iterable[Event]:
        tool = self._caller_of(id, "edit")
        if call := self._open_calls.get(tool):
            self._open_calls[tool] = call._replace(patch="")
        if not succeeded:
            self._failed_calls.add(tool)
            return ()
        return tools.edits(self.at, id or str(self.at), tool, changes, self._writes)

    def _caller_of(self, id: str, kind: str) -> str:
        """The open call behind an action. A script's actions have other ids: take the latest call."""
        if id in self._open_calls:
            return id
        latest_first = list(reversed(self._open_calls))
        return min(latest_first, key=lambda call: self._open_calls[call].kind != kind, default=id)

    _HANDLERS: ClassVar[dict[tuple[str, str], Callable[[Any, Payload], Iterable[Event]]]] = {
        ("session_meta", ""): _meta,
        ("turn_context", ""): _turn_context,
        ("compacted", ""): _compacted,
        ("token_usage_record", ""): _record,
        ("event_msg", "token_count"): _count,
        ("event_msg", "thread_settings_applied"): _settings,
        ("event_msg", "task_started"): _turn_started,
        ("event_msg", "task_complete"): _turn_ended,
        ("event_msg", "turn_aborted"): _turn_ended,
        ("event_msg", "user_message"): _user_message,
        ("event_msg", "agent_message"): _agent_message,
        ("event_msg", "error"): _error,
        ("event_msg", "stream_error"): _error,
        ("event_msg", "item_completed"): _item,
        ("event_msg", "patch_apply_end"): _patch_end,
        ("response_item", "message"): _message,
        ("response_item", "reasoning"): _reasoning,
        ("response_item", "function_call"): _tool_call,
        ("response_item", "custom_tool_call"): _tool_call,
        ("response_item", "local_shell_call"): _tool_call,
        ("response_item", "web_search_call"): _tool_call,
        ("response_item", "tool_search_call"): _tool_call,
        ("response_item", "function_call_output"): _tool_output,
        ("response_item", "custom_tool_call_output"): _tool_output,
        ("response_item", "tool_search_output"): _tool_output,
    }
