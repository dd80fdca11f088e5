"""The application: a first screen, the themes, and the keys that work everywhere."""

import os
import sys
from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar, TypeVar

from textual.app import App, SystemCommand
from textual.binding import Binding, BindingType
from textual.driver import Driver
from textual.screen import Screen

from flipwatch.model.errors import UserError
from flipwatch.tui.themes import DARK, LIGHT
from flipwatch_widgets import STYLESHEET

Result = TypeVar("Result")


class FlipwatchApp(App[Result | UserError]):
    """A screen that meets bad input exits with the `UserError` as its result."""

    TITLE = "flipwatch"
    CSS_PATH = [STYLESHEET, "screens/screens.tcss"]  # noqa: RUF012 (Textual types it)
    BINDINGS: ClassVar[list[BindingType]] = [Binding("ctrl+c", "quit", show=False)]

    def __init__(self, first: Screen[Any]) -> None:
        super().__init__()
        self._first = first
        self.register_theme(DARK)
        self.register_theme(LIGHT)
        if "TEXTUAL_THEME" not in os.environ:
            self.theme = DARK.name

    def get_driver_class(self) -> type[Driver]:
        if sys.platform == "win32":
            return super().get_driver_class()
        from flipwatch.tui.driver import SleepingDriver

        return SleepingDriver

    def get_default_screen(self) -> Screen[Any]:
        return self._first

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        active = {each.binding.action for each in screen.active_bindings.values()}
        for key in screen.BINDINGS:
            if isinstance(key, Binding) and key.tooltip and key.action in active:
                run = partial(self.run_action, key.action, screen)
                yield SystemCommand(key.tooltip, f"Key: {self.get_key_display(key)}", run)

    def run_to_end(self) -> Result | None:
        result = self.run()
        if isinstance(result, UserError):
            raise result
        if self.return_code:
            raise SystemExit(self.return_code)  # Textual has printed the traceback
        return result

    def alarm(self, notification: str) -> None:
        """Ring the bell, and send the terminal a desktop notification's escape sequence."""
        self.bell()
        if self._driver:  # Textual has no public way to write to the terminal
            self._driver.write(notification)

    def action_toggle_theme(self) -> None:
        self.theme = (LIGHT if self.current_theme.dark else DARK).name

    async def action_quit(self) -> None:
        """The first screen may have something to ask."""
        await self.run_action("leave", self._first)
