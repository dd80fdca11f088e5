"""The fields that we read in Gemini's session log."""

from __future__ import annotations

from msgspec import Raw, Struct, field

from flipwatch.model.usage import Count, Usage


class Tokens(Struct, gc=False):
    """Input includes the cache but not the prompts of built-in tools. Output leaves out thoughts."""

    input: Count | None = 0
    cached: Count | None = 0
    tool: Count | None = 0
    output: Count | None = 0
    thoughts: Count | None = 0

    def classes(self) -> Usage:
        cached = self.cached or 0
        fresh = max((self.input or 0) - cached, 0) + (self.tool or 0)
        return Usage(fresh, cached, 0, (self.output or 0) + (self.thoughts or 0))


class Response(Struct, gc=False):
    output: object = None
    error: object = None


class FunctionResponse(Struct, gc=False):
    response: Response | None = None


class Part(Struct, rename="camel", gc=False):
    text: str | None = None
    thought: object = None
    function_response: FunctionResponse | None = None


Content = str | Part | list[Part | str] | None


class FileDiff(Struct, rename="camel", gc=False):
    file_path: str = ""
    file_diff: str = ""
    is_new_file: bool = False


class Call(Struct, rename="camel", gc=False):
    id: str = ""
    name: str = ""
    args: Raw = Raw(b"{}")
    status: str = ""
    timestamp: str | None = None
    result: Content = None
    result_display: str | FileDiff | list[Raw] | None = None


class Thought(Struct, gc=False):
    subject: str = ""
    description: str = ""


class Row(Struct, rename="camel", gc=False):
    """The header, a message or an operation. Older versions write one object that holds every message."""

    session_id: str = ""
    project_hash: str = ""
    start_time: str = ""
    messages: list[Raw] = []
    id: str = ""
    type: str = ""
    timestamp: str | None = None
    content: Content = None
    display_content: Content = None
    thoughts: list[Thought] | None = None
    tokens: Tokens | None = None
    model: str | None = None
    tool_calls: list[Call] | None = None
    set: Row | None = field(default=None, name="$set")
    rewind_to: str = field(default="", name="$rewindTo")


def parts_of(content: Content) -> list[Part]:
    parts = content if isinstance(content, list) else [content] if content else []
    return [Part(part) if isinstance(part, str) else part for part in parts]


def text_of(content: Content) -> str:
    return "".join([part.text for part in parts_of(content) if part.text and not part.thought])


def result_of(call: Call) -> str:
    responses = [part.function_response.response for part in parts_of(call.result) if part.function_response]
    texts = [response.error or response.output for response in responses if response]
    shown = call.result_display if isinstance(call.result_display, str) else ""
    return "\n".join([text for text in texts if isinstance(text, str)]) or shown
