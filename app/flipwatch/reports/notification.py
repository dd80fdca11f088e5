"""Ask the terminal for the user's attention."""

import os

from flipwatch.model.text import one_line


def desktop_notification(message: str) -> str:
    """The escape sequence that makes the terminal show a desktop notification (OSC 9)."""
    sequence = f"\x1b]9;flipwatch: {one_line(message)}\x07"
    return f"\x1bPtmux;\x1b{sequence}\x1b\\" if "TMUX" in os.environ else sequence
