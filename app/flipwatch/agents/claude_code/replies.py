"""Tell which model call a row of a reply belongs to."""

from msgspec import Struct

from flipwatch.agents.claude_code.usage import ApiUsage
from flipwatch.model.events import ModelCall


class Reply(Struct, gc=False):
    """A thread's latest reply. It is logged as one row for each block, and each repeats the usage."""

    message_id: str = ""
    request: str | None = None
    call_id: str = ""
    prompt_size: int = 0
    reported: ApiUsage | None = None
    is_final: bool = False
    is_answered: bool = False
    """A tool's result or a prompt has followed it."""
    call: ModelCall | None = None

    def goes_on_in(self, request: str | None, prompt_size: int) -> bool:
        """Some gateways give every reply the same id. A new call then shows in its prompt or its request."""
        if not (prompt_size and self.prompt_size):
            return request == self.request and not (self.is_final and self.is_answered and not request)
        is_open = not self.is_answered or (bool(request) and not self.is_final)
        return prompt_size == self.prompt_size or (request == self.request and is_open)


class CallIds:
    """Shared by a session's files, as several of them can hold one reply. A call's id is its message's."""

    def __init__(self) -> None:
        self._known: dict[str, dict[int, str]] = {}

    def id_for(self, message_id: str, prompt_size: int) -> str:
        if not (known := self._known.get(message_id)):
            self._known[message_id] = {prompt_size or -1: message_id}
            return message_id
        if prompt_size in known:
            return known[prompt_size]
        if not prompt_size and max(known) > 0:
            return known[max(known)]  # a copy of a reply, with its counts removed
        id = f"{message_id}#{len(known)}"
        known[prompt_size or -len(known) - 1] = id
        return id

    def note_size(self, reply: Reply) -> None:
        """A reply's prompt can grow from row to row, as with tools that the provider runs."""
        if reply.prompt_size:
            self._known[reply.message_id][reply.prompt_size] = reply.call_id
