"""The frame of every dialog, and the simplest one: a question whose answers are keys."""

from typing import NamedTuple, TypeVar

from textual import events
from textual.app import ComposeResult
from textual.containers import HorizontalGroup, Vertical
from textual.content import Content
from textual.screen import ModalScreen
from textual.widget import Widget
from textual.widgets import Button, Static
from textual.widgets.button import ButtonVariant

Result = TypeVar("Result")


class Answer(NamedTuple):
    key: str
    label: str
    variant: ButtonVariant = "default"


CANCEL = Answer("escape", "Cancel")


class Dialog(ModalScreen[Result | None]):
    """Each answer is a key and a button. Escape always dismisses it with None."""

    CSS_PATH = "dialogs.tcss"
    AUTO_FOCUS = "Input, TextArea, DiffView, VerticalScroll"

    def __init__(self, heading: str, *answers: Answer) -> None:
        super().__init__()
        self._heading, self._answers = heading, answers

    @property
    def asks(self) -> bool:
        """As opposed to telling something that stays true."""
        return len(self._answers) > 1

    def body(self) -> ComposeResult:
        raise NotImplementedError

    def answered(self, key: str) -> None:
        """Any answer but Escape."""

    def compose(self) -> ComposeResult:
        with Vertical(id="frame") as frame:
            frame.border_title = Content(self._heading)
            yield from self.body()
            with HorizontalGroup(id="answers"):
                for key, label, variant in self._answers:
                    text = Content.assemble((key.replace("escape", "esc"), "bold"), (f" {label}", "not bold"))
                    button = Button(text, variant, name=key, compact=True)
                    button.can_focus = False
                    button.set_class(variant == "default", "plain")
                    yield button

    def on_mount(self) -> None:
        self.app.clear_notifications()  # they would cover the answers

    def on_key(self, event: events.Key) -> None:
        if event.key == "escape" or any(event.key == answer.key for answer in self._answers):
            event.stop()
            self._respond(event.key)

    def on_button_pressed(self, event: Button.Pressed) -> None:
        self._respond(event.button.name or "")

    def _respond(self, key: str) -> None:
        if not self.is_active:
            return  # a second press, while the first was closing it
        if key == "escape":
            self.dismiss(None)
        else:
            self.answered(key)


class Question(Dialog[str]):
    def __init__(self, heading: str, text: str, *answers: Answer, exhibit: Widget | None = None) -> None:
        super().__init__(heading, *answers)
        self._text, self._exhibit = text, exhibit
        self.set_class(exhibit is not None, "large")

    def body(self) -> ComposeResult:
        yield Static(self._text, markup=False)
        if self._exhibit:
            yield self._exhibit

    def answered(self, key: str) -> None:
        self.dismiss(key)
