"""Decode the output of `claude --output-format stream-json`."""

from collections.abc import Iterator

from flipwatch.agents.claude_code.conversation import Conversation, Message, Row, StreamEvent
from flipwatch.agents.claude_code.usage import LONG_WINDOW_MARK, ApiUsage, totals_of
from flipwatch.logs import transcript
from flipwatch.model.events import Compaction, Event, ModelDescribed
from flipwatch.model.usage import Usage


class Stream(Conversation):
    """Output counts on stdout are placeholders until a `message_delta` or the `result` row."""

    def __init__(self) -> None:
        super().__init__()
        self._streaming = Message()
        self._begin_launch()

    def _begin_launch(self) -> None:
        self._main_model = ""
        self.main_prompts = 0
        self._has_unlisted_calls = False
        self._turns = Usage()

    def decode(self, row: Row) -> Iterator[Event]:
        self.at = transcript.epoch_seconds(row.timestamp, self.at)
        if row.stream_session_id and row.stream_session_id != self.session:
            self._begin_launch()
            yield self.enter(row.stream_session_id, row)
        subagent = row.parent_tool_use_id or ""
        self._has_unlisted_calls |= bool(subagent) or row.subtype == "compact_boundary"
        if row.type == "assistant" and isinstance(row.message, Message):
            if row.message.usage and not subagent and row.message.usage.classes():
                self._main_model = row.message.model or ""
            yield from self.reply(row, row.message, subagent)
        elif row.type == "user" and isinstance(row.message, Message):
            yield from self.user_turn(row, row.message, subagent)
        elif row.event:
            yield from self._partial(row.event, subagent)
        elif row.type == "result":
            yield from self._result(row)
        elif row.subtype == "compact_boundary":
            yield Compaction(self.at)
        elif row.subtype == "api_retry":
            yield self.output("notice", self.RETRY_NOTICE)

    def _partial(self, event: StreamEvent, subagent: str) -> Iterator[Event]:
        if event.message:
            self._streaming = event.message
        if event.type == "message_delta" and event.usage and self._streaming.id:
            yield from self.calls(
                self._streaming.id, self._streaming.model or "", event.usage, True, subagent
            )
            yield from self.end_reply(subagent)

    def _result(self, row: Row) -> Iterator[Event]:
        self._turns += (row.usage or ApiUsage()).classes()
        if row.subtype == "success":
            yield from self.end_reply()
        totals = totals_of(self.at, self.session, row.model_usage, knows_prices=False)
        by_model, dollars = totals.by_model, totals.dollars
        booked = self._booked_name(by_model)
        main = self._main_model or booked
        for name, sums in row.model_usage.items():
            if sums.context_window:
                model = name.removesuffix(LONG_WINDOW_MARK)
                yield ModelDescribed(self.at, main if model == booked else model, window=sums.context_window)
        main_total, cost = by_model.pop(booked, Usage()), dollars.pop(booked, None)
        # After a resume or a fork, modelUsage also holds what earlier launches spent.
        has_a_past = main_total.context > self.main_prompts and not self._has_unlisted_calls
        by_model[main] = self._turns if has_a_past or not main_total else main_total
        if cost and by_model[main].context == main_total.context:
            dollars[main] = cost
        yield totals

    def _booked_name(self, by_model: dict[str, Usage]) -> str:
        """The sums go by the name that was asked for, and the replies by the name that answered."""
        if self._main_model in by_model:
            return self._main_model
        fitting = [model for model, sums in by_model.items() if sums.context >= self._turns.context]
        alike = [model for model in fitting if model in self._main_model or self._main_model in model]
        return min(alike or fitting, key=lambda model: by_model[model].context, default=self._main_model)
