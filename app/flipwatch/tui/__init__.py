"""The screen: the only part of the application that knows Textual."""

from flipwatch.analysis.state import RunState
from flipwatch.feed import Feed
from flipwatch.limits import Limits
from flipwatch.tui.app import FlipwatchApp
from flipwatch.tui.recording import Recording
from flipwatch.tui.screens.run import RunScreen


def view(feed: Feed, what_if: Limits | None = None) -> RunState:
    """Show a run until the user leaves, and return its latest state. The caller closes the feed."""
    recording = Recording(feed, what_if)
    FlipwatchApp(RunScreen(recording)).run_to_end()
    return recording.timeline.latest
