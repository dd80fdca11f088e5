"""Write a message to the running model."""

from textual.app import ComposeResult
from textual.widgets import Input, Static

from flipwatch.tui.screens.dialog import CANCEL, Answer, Dialog


class MessageDialog(Dialog[str]):
    def __init__(self) -> None:
        super().__init__("Message the agent", Answer("enter", "Send", "primary"), CANCEL)

    def body(self) -> ComposeResult:
        yield Static("The model reads it at its next call. The agent is not restarted.")
        yield Input(placeholder="Keep the current design, and fix the test instead.", compact=True)

    def answered(self, key: str) -> None:
        self.dismiss(self.query_one(Input).value.strip() or None)
