"""The fields that we read in a Codex rollout."""

from msgspec import Raw, Struct

from flipwatch.model.usage import Count, Usage


class TokenUsage(Struct, gc=False):
    """Input includes both cache classes, and output includes reasoning."""

    input_tokens: Count | None = 0
    cached_input_tokens: Count | None = 0
    cache_write_input_tokens: Count | None = 0
    output_tokens: Count | None = 0
    total_tokens: Count | None = 0

    def classes(self) -> Usage:
        read, write = self.cached_input_tokens or 0, self.cache_write_input_tokens or 0
        return Usage(max((self.input_tokens or 0) - read - write, 0), read, write, self.output_tokens or 0)


class TokenCount(Struct, gc=False):
    total_token_usage: TokenUsage | None = None
    last_token_usage: TokenUsage | None = None
    model_context_window: Count | None = None


class Block(Struct, gc=False):
    text: str | None = None


class FileChange(Struct, gc=False):
    type: str = ""
    unified_diff: str = ""
    content: str = ""
    move_path: str | None = None


class Item(Struct, gc=False):
    type: str = ""
    id: str = ""
    status: str | None = None
    content: str | list[Block] | None = None
    changes: dict[str, FileChange] | None = None


class ThreadSettings(Struct, gc=False):
    model_provider_id: str | None = None
    service_tier: str | None = None


class Payload(Struct, gc=False):
    """Every kind of payload in one, so that a line is parsed once."""

    type: str = ""
    # session_meta and turn_context
    id: str | None = None
    timestamp: object = None
    cwd: str | None = None
    model: str | None = None
    model_provider: str | None = None
    service_tier: str | None = None
    source: object = None
    forked_from_id: str | None = None
    parent_thread_id: str | None = None
    agent_nickname: str | None = None
    subagent_history_start_ordinal: int | None = None
    # token_usage_record
    thread_id: str | None = None
    response_id: str | None = None
    usage: TokenUsage | None = None
    # event_msg
    turn_id: str | None = None
    thread_settings: ThreadSettings | None = None
    model_context_window: Count | None = None
    info: TokenCount | None = None
    item: Item | None = None
    message: object = None
    success: bool | None = None
    changes: dict[str, FileChange] | None = None
    # response_item
    role: str | None = None
    content: Raw = Raw(b"null")
    summary: str | list[Block] | None = None
    call_id: str | None = None
    name: str | None = None
    input: object = None
    arguments: object = None
    action: Raw = Raw(b"{}")
    output: str | list[Block] | dict[str, object] | None = None

    @property
    def parent(self) -> str:
        """The thread that started this one as its subagent."""
        match self.source:
            case {"subagent": {"thread_spawn": {"parent_thread_id": str(parent)}}}:
                return parent
        return self.parent_thread_id or ""

    @property
    def is_subagent(self) -> bool:
        return bool(self.parent) or (isinstance(self.source, dict) and "subagent" in self.source)


class Row(Struct, gc=False):
    type: str = ""
    timestamp: str | None = None
    ordinal: int | None = None
    payload: Payload | None = None


def text_of(content: object) -> str:
    if isinstance(content, list):
        return "\n".join([block.text for block in content if isinstance(block, Block) and block.text])
    return content if isinstance(content, str) else ""


def created_at(id: str | None) -> float | None:
    """The time in a UUIDv7, which is what thread and turn ids are."""
    try:
        return int(id[:8] + id[9:13], 16) / 1000 if id and id[13:15] == "-7" else None
    except ValueError:
        return None
