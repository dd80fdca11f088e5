"""Leave the terminal usable after an interactive agent, however it ended."""

import os
import termios
from contextlib import suppress

# Mouse, focus and paste reports off; keyboard protocols off; main screen; cursor shown; plain colours.
_RESET = (
    b"\x1b[?1000l\x1b[?1002l\x1b[?1003l\x1b[?1006l\x1b[?1004l\x1b[?2004l\x1b[?2026l"
    b"\x1b[<u\x1b[>4m\x1b[?1047l\x1b[?25h\x1b[0m\r\n"
)


class SharedTerminal:
    def __init__(self) -> None:
        self._modes = termios.tcgetattr(0)

    def restore(self) -> None:
        with suppress(OSError, termios.error):  # the terminal may have been closed
            # Flushing keeps a half-typed prompt from reaching the shell as a command.
            termios.tcsetattr(0, termios.TCSAFLUSH, self._modes)
            os.write(1, _RESET)
