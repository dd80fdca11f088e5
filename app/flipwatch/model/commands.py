"""What a viewer can ask of a supervisor."""

from typing import ClassVar

from msgspec import Struct

from flipwatch.model.events import Control
from flipwatch.model.limits import Limits

SUMMARY_SLOT = "[The outgoing agent's summary goes here.]"


class Command(Struct, frozen=True, tag=True):
    control: ClassVar[Control]
    """The run can declare it unavailable."""


class Pause(Command, frozen=True):
    control = "pause"
    caution_seen: bool = False
    """The user has read the run's `pause_caution`, if it has one."""


class Resume(Command, frozen=True):
    control = "pause"


class Kill(Command, frozen=True):
    control = "kill"


class SetLimits(Command, frozen=True):
    """A run that is paused at a limit resumes if the new limits leave room."""

    control = "budget"
    limits: Limits


class DraftHandoff(Command, frozen=True):
    """The reply is the handoff as it would be now, with `SUMMARY_SLOT` in it."""

    control = "rotate"


class Rotate(Command, frozen=True):
    """For an agent that cannot be restarted, the reply says how to continue and `copy` is the handoff."""

    control = "rotate"
    handoff: str | None = None
    """The user's edited draft."""


class PreviewKeep(Command, frozen=True):
    """Pause the agent. The reply is a unified diff from the file as it is now to that version."""

    control = "keep"
    path: str
    version: int
    """The file after this edit, counted from 1; 0 is the file before its first edit."""


class Keep(Command, frozen=True):
    """Restore the version just previewed, unless the file has changed since. The agent stays paused."""

    control = "keep"
    path: str
    version: int


class Say(Command, frozen=True):
    """Put the user's words before the running model."""

    control = "say"
    text: str


class Reply(Struct, frozen=True):
    ok: bool
    text: str = ""
    copy: str = ""
    """Text for the clipboard."""


RUN_HAS_ENDED = Reply(False, "The run has ended.")

AnyCommand = Pause | Resume | Kill | SetLimits | DraftHandoff | Rotate | PreviewKeep | Keep | Say
