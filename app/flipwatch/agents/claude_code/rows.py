"""The fields that we read in Claude Code's session log and in its stream-json output."""

from __future__ import annotations

from msgspec import Raw, Struct, field

from flipwatch.model.usage import Count, Usage


class CacheCreation(Struct, gc=False):
    ephemeral_1h_input_tokens: Count | None = 0


class ApiUsage(Struct, gc=False):
    input_tokens: Count | None = 0
    cache_read_input_tokens: Count | None = 0
    cache_creation_input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    cache_creation: CacheCreation | None = None
    iterations: list[ApiUsage] | None = None
    type: str = "message"
    model: str | None = None

    def classes(self) -> Usage:
        write = self.cache_creation_input_tokens or 0
        long_lived = self.cache_creation and self.cache_creation.ephemeral_1h_input_tokens
        fresh, read = self.input_tokens or 0, self.cache_read_input_tokens or 0
        return Usage(fresh, read, write, self.output_tokens or 0, min(long_lived or 0, write))


class ModelTotals(Struct, rename="camel", gc=False):
    input_tokens: Count = 0
    cache_read_input_tokens: Count = 0
    cache_creation_input_tokens: Count = 0
    output_tokens: Count = 0
    context_window: Count = 0

    def classes(self) -> Usage:
        read, write = self.cache_read_input_tokens, self.cache_creation_input_tokens
        return Usage(self.input_tokens, read, write, self.output_tokens)


class Block(Struct, gc=False):
    type: str = ""
    text: str = ""
    thinking: str = ""
    id: str = ""
    name: str = ""
    input: Raw = Raw(b"{}")
    tool_use_id: str = ""
    content: str | list[Block] | Block | None = None
    is_error: bool | None = False


class Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: str | list[Block] | None = None
    stop_reason: str | None = None
    usage: ApiUsage | None = None


class PatchHunk(Struct, rename="camel", gc=False):
    lines: list[str]
    new_start: int = 0


class EditResult(Struct, rename="camel", gc=False):
    type: str = ""
    structured_patch: list[PatchHunk] = []


class Attachment(Struct, gc=False):
    """A `queued_command` with its prompt, or a `model_call`: one row for the request, one for the reply."""

    type: str = ""
    source: object = None
    sent: Message | None = None
    came: Message | None = None
    prompt: str | list[Block] | None = None


class Progress(Struct, gc=False):
    agent_id: str = field(default="", name="agentId")
    message: Row | str | None = None


class StreamEvent(Struct, gc=False):
    type: str = ""
    message: Message | None = None
    usage: ApiUsage | None = None


class Row(Struct, rename="camel", gc=False):
    type: str = ""
    subtype: str | None = None
    timestamp: str | None = None
    uuid: str | None = None
    cwd: str | None = None
    message: Message | str | None = None
    model_usage: dict[str, ModelTotals] = {}
    # Only in the session log
    session_id: str | None = None
    agent_id: str | None = None
    is_sidechain: bool | None = False
    is_meta: bool | None = False
    is_compact_summary: bool | None = False
    forked_from: object = None
    tool_use_result: Raw = Raw()
    attachment: Attachment | None = None
    data: Progress | None = None
    start_time: float = 0.0
    # Only on stdout
    stream_session_id: str | None = field(default=None, name="session_id")
    parent_tool_use_id: str | None = field(default=None, name="parent_tool_use_id")
    stream_tool_use_result: Raw = field(default=Raw(), name="tool_use_result")
    is_synthetic: bool | None = False
    event: StreamEvent | None = None
    usage: ApiUsage | None = None
