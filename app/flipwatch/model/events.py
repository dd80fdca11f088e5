"""The one vocabulary. Every source becomes these events, and the journal stores them as they are."""

from functools import reduce
from operator import or_
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct

from flipwatch.model.limits import Limits
from flipwatch.model.usage import Count, Dollars, Rates, Usage

Accuracy = Literal["exact", "lower-bound", "estimated"]
CallKind = Literal["main", "subagent", "compaction", "side"]
ToolKind = Literal["shell", "edit", "read", "delegate", "other"]
Phase = Literal["running", "waiting", "paused", "rotating", "stopping"]
Outcome = Literal["finished", "failed", "limit", "oscillation", "killed", "running", "unknown"]
Brake = Literal["gate", "signals"]
Control = Literal["pause", "kill", "rotate", "budget", "keep", "say"]
Purpose = Literal["message", "nudge", "kept version", "refusal"]


class Event(Struct, frozen=True, omit_defaults=True, gc=False, tag=True):
    at: Annotated[float, Meta(ge=0, le=1e12)]
    """Seconds since the epoch, or 0 where the source has no times."""


# What the agent did


class SessionStarted(Event, frozen=True):
    """A main session begins or is resumed. A subagent's work belongs to the session that started it."""

    id: str
    agent: str
    cwd: str = ""
    resumed: bool = False
    """It has a past that is not part of this run."""
    lane: Count = 0
    """Above 0 for an agent that works beside the main one, in a context of its own."""
    parent: str = ""
    """The session whose tool started this agent, and of which it counts as a subagent."""

    @property
    def label(self) -> str:
        return f"{self.agent} {self.id[-8:]}"


class Prompt(Event, frozen=True):
    """An instruction from the user, as opposed to text that the agent injects."""

    text: str
    digest: int
    size: Count
    from_flipwatch: bool = False
    """A handoff, or the request for a summary."""


class ModelCall(Event, frozen=True):
    """One paid reply. A later event with the same id can raise its counts, or replace an estimate."""

    id: str
    session: str
    model: str
    usage: Usage
    kind: CallKind = "main"
    subagent: str = ""
    """Its kind and id. Never its description, which is the model's text and would reach shared reports."""
    accuracy: Accuracy = "exact"
    context: Count = 0
    """The prompt's size, where it is not `usage.context`."""
    provider: str = ""
    """Who served it, in the agent's words."""
    tier: str = ""
    """Such as `fast`, `priority`, `flex` or `batch`; empty for the standard one."""
    dollars: Dollars | None = None
    """The cost that the agent logged. It counts where the provider has no list price."""

    @property
    def prompt_size(self) -> int:
        return self.context or self.usage.context


class Totals(Event, frozen=True):
    """The agent's own sum, by model, of a session's calls from `since` until `at`.

    Whatever it holds beyond the calls that were listed one by one is spend too.
    A later event with the same session and `since` replaces it.
    """

    session: str
    since: float
    by_model: dict[str, Usage]
    complete: bool = True
    """False if the sums are known to leave calls out."""
    timed: bool = True
    """False if `at` is only the time of an earlier row. It then covers all until the next main call."""
    dollars: dict[str, Dollars] = {}
    """The costs that the agent logged, by model."""


class Estimate(Event, frozen=True):
    """The tokens in all visible output so far. It stands only until real usage arrives."""

    tokens: Count


class Output(Event, frozen=True):
    kind: Literal["reply", "thinking", "stdout", "stderr", "notice"]
    text: str
    size: Count = 0
    """Characters before the text was abridged."""
    subagent: str = ""
    lane: Count = 0


class ToolCall(Event, frozen=True):
    id: str
    name: str
    kind: ToolKind
    target: str
    """The command, path or pattern."""
    digest: int
    """Equal for calls with equal input."""
    size: Count = 0
    subagent: str = ""
    lane: Count = 0


class ToolResult(Event, frozen=True):
    id: str
    text: str
    size: Count
    failure: int = 0
    """0 for success; otherwise equal for results that failed the same way."""


class Compaction(Event, frozen=True):
    """The main thread's history was summarised."""

    lane: Count = 0


class Change(Struct, frozen=True, omit_defaults=True, gc=False):
    """Text and its replacement, with any lines of context on both sides."""

    old: str
    new: str
    line: Count = 0
    """Where `new` starts, counted from 1; 0 if unknown."""


class Hunk(Struct, frozen=True, array_like=True, gc=False):
    """Fingerprints of the lines that changed in one place, and of their neighbours."""

    removed: tuple[int, ...]
    added: tuple[int, ...]
    above: tuple[int, ...] = ()
    below: tuple[int, ...] = ()
    removed_words: bytes = b""
    added_words: bytes = b""
    """One byte for each word that only that side of a replacement has."""
    incidental: bool = False
    """Only layout, debug output or one commonplace line changed."""


class Edit(Event, frozen=True):
    """One successful change to one file. An id counts once."""

    id: str
    path: str
    added: Count
    removed: Count
    hunks: tuple[Hunk, ...]
    changes: tuple[Change, ...] = ()
    tool: str = ""
    """The id of the tool call that made it."""
    kind: Literal["modify", "create", "delete", "rename"] = "modify"
    renamed_from: str = ""
    author: Literal["agent", "outside", "git"] = "agent"
    """`git` is a stash, a branch switch or the like, whoever ran it."""
    generated: bool = False
    """The file says that a program writes it, or it is binary or too large to compare."""
    before: str = ""
    after: str = ""
    """Digests of the whole file, where a live run kept those versions."""


# What flipwatch saw and did


class RunStarted(Event, frozen=True):
    id: str
    agent: str
    cwd: str
    command: tuple[str, ...] = ()
    task: str = ""
    attached: bool = False
    started_from: str = ""
    """The folder in which flipwatch was run."""


class LimitsSet(Event, frozen=True):
    limits: Limits
    from_now: bool = False
    """Leave out what was spent and edited before this moment."""
    is_backstop: bool = False
    """The token budget is flipwatch's, and not one that the user gave."""


class ControlsSet(Event, frozen=True):
    unavailable: dict[Control, str]
    """The reason for each control that cannot be used."""
    pause_caution: str = ""
    """What the user must be told before a pause."""


class ModelDescribed(Event, frozen=True):
    """A model's prices and window from now on. A missing field leaves what is known unchanged."""

    model: str
    rates: tuple[Rates, ...] = ()
    """By rising `above`."""
    window: Count = 0
    provider: str = ""
    tier: str = ""
    """The prices are for calls with this provider and tier."""
    search_fee: Dollars = 0.0
    call_fee: Dollars = 0.0
    assumed: bool = False
    """The prices are another provider's, so a cost that the agent logged comes first."""


class NetDiff(Event, frozen=True):
    """The working tree against the tree at the start."""

    files: Count
    added: Count
    removed: Count


class PhaseChanged(Event, frozen=True):
    phase: Phase
    reason: str = ""


class Trouble(Event, frozen=True):
    """Something that weakens the supervision, such as a log that cannot be found."""

    message: str


class Unmetered(Event, frozen=True):
    """Model calls are being made that nothing counts."""

    message: str
    is_certain: bool = True
    """False for an unknown command, which may make no calls at all."""


class BrakeChosen(Event, frozen=True):
    """How the limits are enforced from now on."""

    brake: Brake
    reason: str = ""


class Said(Event, frozen=True):
    """Words have been put before the model. The user's own are in the `Prompt` that follows."""

    purpose: Purpose
    text: str = ""


class Moved(Event, frozen=True):
    """The agent works in another folder than before. Paths are relative to that one from here on."""

    cwd: str


class Damage(Event, frozen=True):
    lines: Count = 1


class Rotation(Event, frozen=True):
    """The session was stopped; the next one starts from `handoff`."""

    reason: str
    handoff: str


class VersionKept(Event, frozen=True):
    """The user restored the version after edit number `version`. `discarded` is what the file held."""

    path: str
    version: Count
    discarded: bytes


class Tick(Event, frozen=True):
    """Time has passed with nothing else to tell."""


class RunEnded(Event, frozen=True):
    outcome: Outcome
    reason: str = ""
    exit_status: int | None = None
    notes: tuple[str, ...] = ()
    """What to do next: how to resume, where the handoff is, what is still running."""


AnyEvent: Any = reduce(or_, Event.__subclasses__())
"""The union of all events, for decoding."""
