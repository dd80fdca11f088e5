"""The fields that we read in DeepSeek Harness's session log, formats 0 to 4."""

from __future__ import annotations

from msgspec import Raw, Struct

from flipwatch.model.usage import Count, Usage


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    seq: int = 0
    time: Count = 0
    data: Raw = Raw(b"{}")
    """Plugins add types with any shape, so this is parsed only for the types that we know."""
    surface_op: object = None
    # Only in the header
    version: object = 0
    id: str = ""
    created_at: Count = 0
    cwd: str = ""
    parent_session: str | None = None
    origin: str | None = None
    is_seeded: bool = False
    seed_length: int = 0

    @property
    def is_subagent(self) -> bool:
        return self.origin == "subagent"


class Tokens(Struct, rename="camel", gc=False):
    input_tokens: Count | None = 0
    cache_read_tokens: Count | None = 0
    cache_write_tokens: Count | None = 0
    output_tokens: Count | None = 0

    def classes(self) -> Usage:
        read, write = self.cache_read_tokens or 0, self.cache_write_tokens or 0
        return Usage(self.input_tokens or 0, read, write, self.output_tokens or 0)


class Source(Struct, rename="camel", gc=False):
    kind: str = ""
    provider: str = ""
    model: str = ""
    call_id: str = ""
    sender_session_id: str = ""


class Block(Struct, rename="camel", gc=False):
    type: str = ""
    text: str = ""
    content: list[Block] | Block | None = None
    is_error: bool | None = False


class Message(Struct, rename="camel", gc=False):
    content: list[Block] = []
    source: Source | None = None
    is_error: bool | None = False


class Failure(Struct, gc=False):
    message: str = ""


class Reason(Struct, gc=False):
    kind: str = ""
    error: Failure | str | None = None

    @property
    def notice(self) -> str:
        return f"The turn failed: {self.error.message if isinstance(self.error, Failure) else self.error}"


class Chunk(Struct, gc=False):
    usage: Tokens | None = None
    reason: Reason | None = None


class StreamEntry(Struct, gc=False):
    chunk: Chunk | None = None


class Data(Struct, rename="camel", gc=False):
    turn: int | None = None
    step: int | None = None
    message: Message | None = None
    content: list[Block] = []
    source: Source | None = None
    usage: Tokens | None = None
    stream: Raw = Raw(b"[]")
    chunk: Chunk | None = None
    reason: Reason | None = None
    provider: str = ""
    model: str = ""
    interrupted: bool | None = False
    context_window: Count | None = 0
    compaction_id: str = ""
    error: object = None
    call_id: str = ""
    sub_call_id: str = ""
    name: str = ""
    arguments: Raw = Raw(b"{}")
    is_error: bool | None = False
    meta: Raw = Raw(b"{}")
    child_id: str = ""
    mode: str = ""
    inherited: bool = False


def text_of(content: list[Block] | Block | None) -> str:
    blocks = [content] if isinstance(content, Block) else content or ()
    return "\n".join([block.text or text_of(block.content) for block in blocks])
