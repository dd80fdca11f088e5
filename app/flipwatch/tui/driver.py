"""Textual's terminal driver, without the ten wake-ups a second with which it looks for keys."""

import os
from codecs import getincrementaldecoder
from select import select

from textual._xterm_parser import XTermParser
from textual.constants import ESCAPE_DELAY
from textual.drivers.linux_driver import LinuxDriver

_woken, _wake = os.pipe()


class SleepingDriver(LinuxDriver):
    def run_input_thread(self) -> None:
        parser, decode = XTermParser(), getincrementaldecoder("utf-8")(errors="replace").decode
        timeout = None
        while _woken not in (ready := select([self.fileno, _woken], [], [], timeout)[0]):
            typed = os.read(self.fileno, 4096) if ready else b""
            if ready and not typed:
                return  # the terminal has closed
            for message in parser.feed(text) if (text := decode(typed)) else parser.tick():
                self.process_message(message)
            timeout = ESCAPE_DELAY if ready else None  # only a pause tells Escape from a sequence
        os.read(_woken, 1)

    def disable_input(self) -> None:
        if self._key_thread and self._key_thread.is_alive():
            os.write(_wake, b".")
        super().disable_input()
