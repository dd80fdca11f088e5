"""The search line, which takes the footer's place while it is open."""

from dataclasses import dataclass
from typing import ClassVar

from textual import getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.message import Message
from textual.widgets import Input, Label


class SearchBox(Horizontal):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "step(-1)"),
        Binding("down", "step(1)"),
        Binding("escape", "close"),
    ]

    box = getters.query_one(Input)

    @dataclass
    class Sought(Message):
        text: str
        step: int = 0

    class Closed(Message):
        pass

    def compose(self) -> ComposeResult:
        yield Label("/")
        yield Input(placeholder="Search the output", compact=True)
        yield Label("enter or ↑ older · ↓ newer · esc closes")

    def open(self) -> None:
        self.display = True
        self.screen.set_focus(self.box)
        self.action_step(0)

    def on_input_changed(self) -> None:
        self.action_step(0)

    def on_input_submitted(self) -> None:
        self.action_step(-1)

    def on_descendant_blur(self) -> None:
        if self.app.app_focus:
            self.display = False

    def action_step(self, step: int) -> None:
        self.post_message(self.Sought(self.box.value, step))

    def action_close(self) -> None:
        self.post_message(self.Closed())
