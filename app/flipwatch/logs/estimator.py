"""Estimate from the transcript the calls for which a backend reported zero usage."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from flipwatch.model.events import (
    Compaction,
    Event,
    ModelCall,
    Output,
    Prompt,
    SessionStarted,
    ToolCall,
    ToolResult,
)
from flipwatch.model.usage import Usage
from flipwatch.pricing.tokens import count_tokens

Written = Output | ToolCall
Passage = Written | Prompt | ToolResult

_BYTES_PER_TOKEN_OF_INPUT = 3.5


class Estimator:
    """Fills in each estimated call that has no counts. Such a call must come after its reply.

    Until there is one it only holds the events, so a log with real counts never loads the tokenizer.
    """

    def __init__(self, times_calls_at_end: bool) -> None:
        self._times_calls_at_end = times_calls_at_end
        self._held: list[Event] = []
        self._threads: defaultdict[str, _Thread] = defaultdict(_Thread)
        self._callers: dict[str, str] = {}
        self._session = ""

    def fill(self, events: Iterable[Event]) -> Iterator[Event]:
        hold = self._held.append
        for event in events:
            if type(event) is ModelCall and event.accuracy == "estimated" and not event.usage:
                self._sort_into_threads()
                yield from self._threads[event.subagent].estimate(
                    event, 0 if self._times_calls_at_end else event.at
                )
                continue
            if type(event) is Compaction:
                self._held.clear()
                self._threads.pop("", None)
            hold(event)
            yield event

    def _sort_into_threads(self) -> None:
        for event in self._held:
            match event:
                case SessionStarted() if event.id != self._session:
                    self._session = event.id
                    self._threads.clear()
                case ModelCall(kind="main" | "subagent"):
                    self._threads[event.subagent].note_measured_call()
                case Output(kind="reply" | "thinking"):
                    self._threads[event.subagent].since_call.append(event)
                case ToolCall():
                    self._callers[event.id] = event.subagent
                    self._threads[event.subagent].since_call.append(event)
                case ToolResult():
                    self._threads[self._callers.pop(event.id, "")].since_call.append(event)
                case Prompt():
                    self._threads[""].since_call.append(event)
        self._held.clear()


class _Thread:
    """The transcript of the main thread or of one subagent."""

    def __init__(self) -> None:
        self.since_call: list[Passage] = []
        self._uncounted: list[Passage] = []
        self._tokens = 0
        self._latest: ModelCall | None = None

    def note_measured_call(self) -> None:
        self._uncounted += self.since_call
        self.since_call = []

    def estimate(self, call: ModelCall, began: float) -> Iterator[ModelCall]:
        """Nothing, if the model wrote nothing. A reply that is logged in pieces is estimated again."""
        starts = (
            i for i, each in enumerate(self.since_call) if isinstance(each, Written) and each.at >= began
        )
        if (start := next(starts, None)) is None:
            return
        prompt, rest = self._uncounted + self.since_call[:start], self.since_call[start:]
        self._uncounted, self.since_call = [each for each in rest if not isinstance(each, Written)], []
        self._tokens += sum(map(_tokens_in, prompt))
        before = self._latest.usage if self._latest and self._latest.id == call.id else Usage(self._tokens)
        written = sum(_tokens_in(each) for each in rest if isinstance(each, Written))
        self._tokens += written
        self._latest = replace(call, usage=before + Usage(output=written))
        yield self._latest


def _tokens_in(passage: Passage) -> int:
    """An abridged text stands for its whole length. Of a tool's input, events keep only the size."""
    if isinstance(passage, ToolCall):
        return count_tokens(passage.name) + round(passage.size / _BYTES_PER_TOKEN_OF_INPUT)
    return round(count_tokens(passage.text) * passage.size / (len(passage.text) or 1))
