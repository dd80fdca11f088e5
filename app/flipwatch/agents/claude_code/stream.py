"""Decode the output of `claude --output-format stream-json`."""

from collections.abc import Iterable, Iterator

from flipwatch.agents.claude_code.conversation import ApiUsage, Conversation, Message, Row, StreamEvent
from flipwatch.logs import transcript
from flipwatch.model.events import Compaction, Event, ModelDescribed, Totals
from flipwatch.model.usage import Usage


class Stream(Conversation):
    """Output counts on stdout are placeholders until a `message_delta` or the `result` row."""

    def __init__(self) -> None:
        super().__init__()
        self._streaming = Message()
        self._begin_launch()

    def _begin_launch(self) -> None:
        self._main_model = ""
        self._prompt_sizes: dict[str, int] = {}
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
            if row.message.usage and not subagent and (size := row.message.usage.classes().context):
                self._main_model = row.message.model or ""
                self._prompt_sizes[row.message.id or ""] = size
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

    def _partial(self, event: StreamEvent, subagent: str) -> Iterable[Event]:
        if event.message:
            self._streaming = event.message
        if event.type == "message_delta" and event.usage and self._streaming.id:
            return self.calls(self._streaming.id, self._streaming.model or "", event.usage, True, subagent)
        return ()

    def _result(self, row: Row) -> Iterator[Event]:
        totals: dict[str, Usage] = {}
        for name, sums in row.model_usage.items():
            model = name.removesuffix("[1m]")
            totals[model] = sums.classes()
            if sums.context_window:
                yield ModelDescribed(self.at, model, window=sums.context_window)
        self._turns += (row.usage or ApiUsage()).classes()
        listed = sum(self._prompt_sizes.values())
        main_total = totals.get(self._main_model)
        # After a resume or a fork, modelUsage also holds what earlier launches spent.
        if not main_total or (main_total.context > listed and not self._has_unlisted_calls):
            totals[self._main_model] = self._turns
        yield Totals(self.at, self.session, 0, totals)
