"""The fields that we read in pi's session log and in its JSON output."""

from __future__ import annotations

from msgspec import Raw, Struct, field

from flipwatch.model.usage import Count, Usage


class Tokens(Struct, rename="camel", gc=False):
    input: Count | None = 0
    cache_read: Count | None = 0
    cache_write: Count | None = 0
    output: Count | None = 0
    long_lived: Count | None = field(default=0, name="cacheWrite1h")

    def classes(self) -> Usage:
        write = self.cache_write or 0
        long_lived = min(self.long_lived or 0, write)
        return Usage(self.input or 0, self.cache_read or 0, write, self.output or 0, long_lived)


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    arguments: Raw = Raw(b"{}")
    status: str = ""


class NestedCalls(Struct, gc=False):
    calls: list[Block] = []


class Message(Struct, rename="camel", gc=False):
    role: str = ""
    timestamp: Count = 0
    duration_ms: Count = 0
    content: str | list[Block] | None = None
    model: str = ""
    response_model: str | None = None
    response_id: str | None = None
    usage: Tokens | None = None
    stop_reason: str | None = None
    error_message: str | None = None
    tool_call_id: str = ""
    is_error: bool | None = False
    details: Raw = Raw(b"{}")
    nested_calls: NestedCalls | None = None

    @property
    def text(self) -> str:
        if isinstance(self.content, list):
            return "\n".join([block.text for block in self.content if block.text])
        return self.content or ""


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: str | None = None
    message: Message | str | None = None
    usage: Tokens | None = None
    model: str = ""
    model_id: str = ""
    first_kept_entry_id: str | None = None
    tokens_before: float = 0
    # Only in the header
    version: object = 1
    cwd: str = ""
    parent_session: str | None = None
    branched_from: str | None = None
    # Only on stdout
    result: Row | None = None
    entry: Row | None = None


class EditDetails(Struct, gc=False):
    patch: str = ""
