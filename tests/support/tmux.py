"""A real terminal with a real shell in it."""

import shlex
import subprocess

from support.workbench import wait_until

PROMPT = "ready>"


class Tmux:
    def __init__(self, folder, width=100, height=30):
        self._server = ["tmux", "-u", "-f", "/dev/null", "-L", f"flipwatch-{folder.parent.name}-{id(self)}"]
        shell = f"env PS1='{PROMPT} ' bash --norc --noprofile"
        self._tell("new-session", "-d", "-x", width, "-y", height, "-c", folder, shell)
        self.await_text(PROMPT)

    def _tell(self, *words, check=True):
        return subprocess.run(
            [*self._server, *map(str, words)], check=check, capture_output=True, text=True
        ).stdout

    def press(self, *keys):
        self._tell("send-keys", *keys)

    def type(self, line):
        self.press("-l", line)
        self.press("Enter")

    def run(self, *words):
        self.type(shlex.join(map(str, words)) + '; echo "status=$?"')

    def screen(self):
        return self._tell("capture-pane", "-p", "-J")

    def await_text(self, text):
        try:
            wait_until(lambda: text in self.screen())
        except AssertionError:
            raise AssertionError(f"{text!r} never appeared in:\n{self.screen()}") from None

    def hang_up(self):
        """Close the terminal under whatever runs in it, and open a new one."""
        self._tell("respawn-pane", "-k")
        self.await_text(PROMPT)

    def close(self):
        self._tell("kill-server", check=False)
