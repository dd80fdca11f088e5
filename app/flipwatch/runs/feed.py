"""What a viewer needs: events to fold, and somewhere to send commands."""

from collections.abc import Iterator
from typing import Protocol

from flipwatch.model.commands import Command, Reply
from flipwatch.model.events import Event


class Feed(Protocol):
    """A replay is read once, as `final`. A live feed is read after each `wait`, and ends with `RunEnded`."""

    @property
    def live(self) -> bool: ...

    @property
    def outlives_viewer(self) -> bool:
        """A supervisor in another process goes on enforcing the limits when the viewer quits."""

    @property
    def progress(self) -> float:
        """How much of what exists has been read, from 0 to 1."""

    def read(self, final: bool = False) -> Iterator[Event]:
        """The events that are new. It may be slow, and any thread may call it, one at a time."""

    async def wait(self) -> None:
        """Sleep until there may be new events."""

    def send(self, command: Command) -> Reply:
        """Blocks until the supervisor answers. A failure is a reply that is not `ok`, never an exception."""

    def close(self) -> None: ...
