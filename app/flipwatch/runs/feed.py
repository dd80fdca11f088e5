"""What a viewer needs: events to fold, and somewhere to send commands."""

from typing import Protocol

from flipwatch.logs.log import Log
from flipwatch.model.commands import Command, Reply


class Feed(Log, Protocol):
    """Poll `read` from one thread. A replay is read once, as `final`; a live feed ends with `RunEnded`."""

    @property
    def live(self) -> bool: ...

    @property
    def outlives_viewer(self) -> bool:
        """A supervisor in another process goes on enforcing the limits when the viewer quits."""

    def send(self, command: Command) -> Reply:
        """Blocks until the supervisor answers. A failure is a reply that is not `ok`, never an exception."""

    def close(self) -> None: ...
