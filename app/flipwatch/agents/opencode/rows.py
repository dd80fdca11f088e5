"""The fields that we read in OpenCode's database and in its JSON output."""

from __future__ import annotations

from msgspec import Raw, Struct, field

from flipwatch.model.usage import Count, Usage


class Cache(Struct, frozen=True, gc=False):
    read: Count = 0
    write: Count = 0


class Tokens(Struct, gc=False):
    total: Count | None = None
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: Cache = Cache()

    def classes(self) -> Usage:
        usage = Usage(self.input, self.cache.read, self.cache.write, self.output)
        holds_reasoning = self.total == usage.context + self.output  # the total leaves no room for more
        return usage if holds_reasoning else usage + Usage(output=self.reasoning)


class Span(Struct, frozen=True, gc=False):
    start: Count = 0
    end: Count | None = None


class ToolState(Struct, gc=False):
    status: str = ""
    input: Raw = Raw(b"{}")
    output: str = ""
    error: str = ""
    title: str = ""
    metadata: Raw = Raw(b"{}")
    time: Span = Span()


class Marks(Struct, gc=False):
    compaction_continue: bool = False


class Part(Struct, gc=False):
    type: str = ""
    id: str = ""
    text: str = ""
    synthetic: bool = False
    ignored: bool = False
    metadata: Marks | None = None
    time: Span | None = None
    tool: str = ""
    state: ToolState | None = None
    reason: str = ""
    tokens: Tokens | None = None


class Cause(Struct, frozen=True, gc=False):
    message: str = ""


class Failure(Struct, gc=False):
    name: str = ""
    data: Cause = Cause()


class Message(Struct, gc=False):
    role: str = "assistant"
    model: str = field(default="", name="modelID")
    summary: Raw = Raw()
    """`true` on a compaction's reply; on a user's message, the diffs of the whole turn."""
    error: Failure | None = None

    @property
    def is_summary(self) -> bool:
        return self.summary == Raw(b"true")


class Line(Struct, gc=False):
    type: str = ""
    timestamp: Count = 0
    session: str = field(default="", name="sessionID")
    part: Part | None = None
    error: Failure | None = None


class PatchedFile(Struct, rename="camel", gc=False):
    file: str = ""
    file_path: str = ""
    move_path: str | None = None
    type: str = ""
    patch: str = ""
    diff: str = ""


class ToolMetadata(Struct, gc=False):
    exit: int | None = 0
    diff: str = ""
    filediff: PatchedFile | None = None
    files: list[PatchedFile] = []
    filepath: str = ""
    exists: bool = True
