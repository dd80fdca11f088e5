"""Read and edit the handoff before a rotation."""

from textual.app import ComposeResult
from textual.widgets import Static, TextArea

from flipwatch.tui.screens.dialog import CANCEL, Answer, Dialog


class HandoffDialog(Dialog[str]):
    def __init__(self, draft: str) -> None:
        super().__init__("Rotate to a fresh session", Answer("ctrl+s", "Rotate", "primary"), CANCEL)
        self._draft = draft
        self.add_class("large")

    def body(self) -> ComposeResult:
        yield Static("The next session starts from this handoff. You can edit it.")
        yield TextArea(self._draft, compact=True, highlight_cursor_line=False)

    def answered(self, key: str) -> None:
        if (handoff := self.query_one(TextArea).text).strip():
            self.dismiss(handoff)
        else:
            self.notify("The handoff is empty, so the next session would have no task.", severity="error")
