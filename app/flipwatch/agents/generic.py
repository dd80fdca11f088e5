"""Any other program: it is metered exactly if it prints a JSON line with a `usage` object for each call."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct

from flipwatch.agents.log_format import FileKind, LogFormat
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import Event, ModelCall, SessionStarted
from flipwatch.model.usage import Count, Usage


class _Cached(Struct):
    cached_tokens: Count | None = 0
    cache_write_tokens: Count | None = 0


class _Usage(Struct):
    """Anthropic's, DeepSeek's and OpenAI's shapes. Only Anthropic's input leaves out the cache."""

    input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    prompt_tokens: Count | None = 0
    completion_tokens: Count | None = 0
    prompt_cache_hit_tokens: Count | None = 0
    prompt_cache_miss_tokens: Count | None = 0
    prompt_tokens_details: _Cached | None = None
    input_tokens_details: _Cached | None = None

    def classes(self) -> Usage:
        details = self.prompt_tokens_details or self.input_tokens_details or _Cached()
        read = self.cache_read_input_tokens or self.prompt_cache_hit_tokens or details.cached_tokens or 0
        write = self.cache_creation_input_tokens or details.cache_write_tokens or 0
        fresh = self.prompt_tokens or self.input_tokens or 0
        if self.prompt_tokens or self.input_tokens_details:
            fresh = max(0, fresh - read - write)
        output = self.completion_tokens or self.output_tokens or 0
        return Usage(self.prompt_cache_miss_tokens or fresh, read, write, output)


class _Row(Struct):
    model: object = None
    usage: _Usage | None = None
    message: msgspec.Raw = msgspec.Raw()
    response: msgspec.Raw = msgspec.Raw()


class UsageLines(Decoder[_Row]):
    rows = msgspec.json.Decoder(_Row, strict=False)  # some programs write counts as 1000.0 or "1000"

    def __init__(self, session: str = "command") -> None:
        self.session = session
        self._calls = 0

    def decode(self, row: _Row) -> Iterator[Event]:
        for nested in (row.message, row.response):
            if not row.usage and bytes(nested).startswith(b"{"):
                row = self.rows.decode(nested)
        if row.usage and (usage := row.usage.classes()):
            if not self._calls:
                yield SessionStarted(self.at, self.session, GenericFormat.name)
            self._calls += 1
            model = row.model if isinstance(row.model, str) else ""
            yield ModelCall(self.at, f"{self.session}:{self._calls}", self.session, model, usage)


class GenericFormat(LogFormat):
    name = "command"
    stream_decoder = UsageLines
    logs_tools = False

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        holders = (row, row.get("message"), row.get("response"))
        has_usage = any(isinstance(h, dict) and isinstance(h.get("usage"), dict) for h in holders)
        return "stream" if has_usage else None
