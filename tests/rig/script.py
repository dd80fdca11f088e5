"""What the scripted model hears and says, whatever the agent and its wire protocol."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

Json = dict[str, Any]
# "side" is the agent's housekeeping: titles, commit messages, model routing and loop checks.
Kind = Literal["main", "subagent", "handoff", "compaction", "side", "stranger"]

THOUGHT = "Choosing the next step."


@dataclass(frozen=True)
class Read:
    path: str


@dataclass(frozen=True)
class Edit:
    """Replace whole lines with the agent's own edit tool."""

    path: str
    old: str
    new: str


@dataclass(frozen=True)
class Write:
    path: str
    content: str


@dataclass(frozen=True)
class Shell:
    command: str


@dataclass(frozen=True)
class Delegate:
    prompt: str


@dataclass(frozen=True)
class AwaitDelegate:
    """For Codex, which abandons a subagent that is still working when the parent's turn ends."""


Action = Read | Edit | Write | Shell | Delegate | AwaitDelegate


@dataclass(frozen=True)
class Reply:
    text: str
    actions: tuple[Action, ...] = ()
    status: int = 200  # anything else is sent as an API error


class ToolCall(NamedTuple):
    """An action as one agent spells it."""

    name: str
    arguments: Json | str


@dataclass(frozen=True)
class Request:
    model: str
    history: list[str | None]  # oldest first: a user's prompt, or None for a reply of the model
    kind: Kind  # as far as the protocol alone can tell
    stream: bool
    body: Json

    @property
    def turns(self) -> int:
        return self.history.count(None)

    @property
    def prompts(self) -> list[str]:
        return [item for item in self.history if item is not None]

    @property
    def opening(self) -> list[str]:
        """The prompts that came before the model's first reply."""
        return self.prompts[: [*self.history, None].index(None)]

    @property
    def follow_ups(self) -> list[str]:
        return self.prompts[len(self.opening) :]


@dataclass(frozen=True)
class Usage:
    """The first four classes do not overlap, and are those of flipwatch's report."""

    input: int
    cache_read: int
    cache_write: int
    output: int
    reasoning: int  # a part of output

    @property
    def context(self) -> int:
        return self.input + self.cache_read + self.cache_write


@dataclass(frozen=True)
class Answer:
    """A reply that is ready for a protocol to put on the wire."""

    id: str
    text: str
    calls: list[ToolCall]
    usage: Usage
