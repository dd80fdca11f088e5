"""Decode the output of `gemini -o stream-json`. It lists no single calls, but its sums hold every one."""

from collections.abc import Iterator

import msgspec
from msgspec import Raw, Struct

from flipwatch.agents.gemini_cli.session_log import FileDiff, Tools
from flipwatch.logs import transcript
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import Event, PhaseChanged, SessionStarted, Totals
from flipwatch.model.usage import Count, Usage


class _Sums(Struct, gc=False):
    """Input includes the cache, and thoughts appear only in the total."""

    total_tokens: Count = 0
    input_tokens: Count = 0
    output_tokens: Count = 0
    cached: Count = 0
    models: "dict[str, _Sums]" = {}

    def classes(self) -> Usage:
        output = max(self.total_tokens - self.input_tokens, self.output_tokens)
        return Usage(max(self.input_tokens - self.cached, 0), self.cached, 0, output)


class _Error(Struct, gc=False):
    message: str = ""


class _Row(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    session_id: str = ""
    model: str = ""
    role: str = ""
    content: str = ""
    tool_id: str = ""
    tool_name: str = ""
    parameters: Raw = Raw(b"{}")
    status: str = ""
    output: str | None = None
    message: str = ""
    error: _Error | None = None
    stats: _Sums | None = None


class Stream(Decoder[_Row]):
    rows = msgspec.json.Decoder(_Row)
    row_types = frozenset({"init", "message", "tool_use", "tool_result", "result"})

    def __init__(self) -> None:
        self._launch = _Row()
        self._launched_at = 0.0
        self._reply: list[str] = []
        self._tools = Tools()
        self._started: set[str] = set()

    def decode(self, row: _Row) -> Iterator[Event]:
        self.at = transcript.epoch_seconds(row.timestamp, self.at)
        if row.role == "assistant":
            self._reply.append(row.content)  # it comes in pieces of a few words
            return
        if self._reply:
            yield self.output("reply", "".join(self._reply))
            self._reply = []
        error = row.error.message if row.error else row.message
        if row.type == "init":
            self._launch, self._launched_at = row, self.at
            yield SessionStarted(self.at, row.session_id, "gemini-cli")
        elif row.role == "user":
            yield transcript.prompt(self.at, row.content)
            yield PhaseChanged(self.at, "running")
        elif row.type == "tool_use" and row.tool_id not in self._started:
            self._started.add(row.tool_id)
            yield self._tools.start(self.at, row.tool_id, row.tool_name, row.parameters)
        elif row.type == "tool_result" and row.tool_id in self._tools.running:
            failed = row.status != "success"
            yield from self._tools.finish(self.at, row.tool_id, row.output or error, failed, FileDiff())
        elif error and row.type in ("error", "result"):
            yield self.output("notice", error)
        if row.type == "result" and row.stats:
            models = row.stats.models or {self._launch.model: row.stats}  # older versions give one sum
            by_model = {model: sums.classes() for model, sums in models.items()}
            yield Totals(self.at, self._launch.session_id, self._launched_at, by_model)
            yield PhaseChanged(self.at, "waiting")
