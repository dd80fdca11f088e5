"""One alert or notice at a time, with its evidence."""

from dataclasses import dataclass

from textual.content import Content
from textual.message import Message

from flipwatch_widgets.drawing import NEWLINE, Drawing, Tone, toned


@dataclass(frozen=True)
class Notice:
    title: str
    text: str
    tone: Tone
    notes: tuple[str, ...] = ()
    hint: str = ""


class Banner(Drawing[Notice | None]):
    ALLOW_SELECT = True

    class Dismissed(Message):
        pass

    def view_changed(self, view: Notice | None) -> None:
        self.display = view is not None
        self.set_classes(view.tone if view else "")
        self.refresh(layout=True)

    def render(self) -> Content:
        if self.view is None:
            return Content()
        view = self.view
        hint = toned(f"  {view.hint}", "quiet")
        first = toned(f"{view.title}  ", view.tone, bold=True) + view.text + hint
        return NEWLINE.join([first, *view.notes])

    def on_click(self) -> None:
        if self.view and self.view.hint:
            self.post_message(self.Dismissed())
