"""Any other program: it is metered exactly if it prints a JSON line with the usage of each call."""

from collections.abc import Iterator
from typing import Any

import msgspec
from msgspec import Struct, field

from flipwatch.agents.log_format import FileKind, LogFormat
from flipwatch.agents.vendor_usage import usage_in
from flipwatch.logs.decoder import Decoder
from flipwatch.model.events import Event, ModelCall, SessionStarted
from flipwatch.model.usage import logged_dollars, tier_named

_USAGE_KEYS = ("usage", "usageMetadata", "usage_metadata")
_OPENROUTER_ID = "gen-"


class _Row(Struct):
    type: object = None
    id: object = None
    provider: object = None
    model: object = None
    model_version: object = None
    gemini_model: object = field(default=None, name="modelVersion")
    service_tier: object = None
    usage: dict[str, object] | None = None
    usage_metadata: object = None
    gemini_usage: object = field(default=None, name="usageMetadata")
    message: msgspec.Raw = msgspec.Raw()
    response: msgspec.Raw = msgspec.Raw()

    @property
    def counts(self) -> dict[str, object]:
        counts = self.usage or self.gemini_usage or self.usage_metadata
        return counts if isinstance(counts, dict) else {}


def _text(*values: object) -> str:
    return next((value for value in values if isinstance(value, str)), "")


class UsageLines(Decoder[_Row]):
    rows = msgspec.json.Decoder(_Row)

    def __init__(self, session: str = "command") -> None:
        self.session = session
        self._calls = 0
        self._is_streaming = False

    def decode(self, row: _Row) -> Iterator[Event]:
        # Anthropic's stream reports a call at its start, and again with the output at its end.
        is_new_call = row.type != "message_delta" or not self._is_streaming
        starts_stream = row.type == "message_start"
        for nested in (row.message, row.response):
            if not row.counts and bytes(nested).startswith(b"{"):
                row = self.rows.decode(nested)
        if not (row.counts and (usage := (reported := usage_in(row.counts)).classes())):
            return
        if not self._calls:
            yield SessionStarted(self.at, self.session, GenericFormat.name)
        self._calls += is_new_call
        self._is_streaming = starts_stream
        yield from reported.split(
            ModelCall(
                self.at,
                f"{self.session}:{self._calls}",
                self.session,
                _text(row.model, row.gemini_model, row.model_version),
                usage,
                # OpenRouter's `provider` is the one behind it, which does not send the bill.
                provider="openrouter" if _text(row.id).startswith(_OPENROUTER_ID) else _text(row.provider),
                tier=tier_named(reported.speed, reported.service_tier, _text(row.service_tier)),
                dollars=None if reported.iterations else logged_dollars(reported.cost),
            )
        )


class GenericFormat(LogFormat):
    name = "command"
    stream_decoder = UsageLines
    logs_tools = False

    def kind_of(self, row: dict[str, Any]) -> FileKind | None:
        holders = (row, row.get("message"), row.get("response"))
        has_usage = any(
            isinstance(h, dict) and isinstance(h.get(key), dict) for h in holders for key in _USAGE_KEYS
        )
        return "stream" if has_usage else None
