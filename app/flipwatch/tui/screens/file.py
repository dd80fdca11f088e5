"""One file: its versions in order, each one's diff, and the designs that compete."""

from copy import copy
from typing import ClassVar

from textual import getters
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.screen import Screen

from flipwatch.analysis.edits.files import FileHistory
from flipwatch.model.events import Edit
from flipwatch.model.text import one_line
from flipwatch.model.units import counted
from flipwatch.tui.controls import Controls
from flipwatch.tui.presenters.versions import competing_designs, edit_lines, version_rows
from flipwatch.tui.run_history import RunHistory
from flipwatch_widgets.diff_view import DiffLine, DiffView
from flipwatch_widgets.drawing import Tone, letters
from flipwatch_widgets.key_bar import Hint, KeyBar
from flipwatch_widgets.status_bar import Status, StatusBar
from flipwatch_widgets.version_list import VersionList

_CATCH_UP_SECONDS = 0.5
_TONES: dict[str, Tone] = {"calm": "good", "wobbling": "warning", "oscillating": "alarm"}


class FileScreen(Screen[int | None]):
    """Its result is the position of the run to go to, if the user asked for one."""

    DEFAULT_CSS = """
    FileScreen {
        VersionList { width: 38%; min-width: 32; max-width: 46; height: 1fr; }
        DiffView { width: 1fr; height: 1fr; }
    }
    """
    AUTO_FOCUS = "VersionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "keep", tooltip="Keep this version"),
        Binding("g", "go", tooltip="Go to this edit in the run"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("escape,q", "dismiss", tooltip="Back to the run"),
    ]

    versions = getters.query_one(VersionList)
    diff = getters.query_one("#diff", DiffView)

    def __init__(self, file: FileHistory, history: RunHistory, controls: Controls, *, follows: bool) -> None:
        """With `follows`, it takes in new edits; otherwise it stays at the moment that `file` is from."""
        super().__init__()
        self._file, self._history, self._controls, self._follows = file, history, controls, follows

    def compose(self) -> ComposeResult:
        file = self._file
        edits = counted(len(file.marks), "edit")
        yield StatusBar(Status(file.state.upper(), _TONES[file.state], one_line(file.path), doing=edits))
        with Horizontal():
            yield VersionList()
            yield DiffView(file.path, id="diff")
        if designs := competing_designs(file):
            with Horizontal():
                for letter, version in designs.items():
                    lines = [line for line in self._lines(version) if line.sign != "-"]
                    design = DiffView(file.path, lines)
                    design.set_title("Design", letters([letter]), f"as of version {version}")
                    yield design
        yield KeyBar(
            (
                Hint("↑↓", "Version", "next"),
                *([] if self._controls.obstacle("keep") else [Hint("k", "Keep this version", "keep")]),
                Hint("g", "Go to this edit", "go"),
                Hint("tab", "Next panel", "app.focus_next", optional=True),
                Hint("esc", "Back", "dismiss"),
            )
        )

    def on_mount(self) -> None:
        self._list_versions(len(self._file.marks))
        if self._follows:
            self.set_interval(_CATCH_UP_SECONDS, self._catch_up)

    def _list_versions(self, chosen: int) -> None:
        self.versions.set_title("Versions")
        self.versions.set_rows(
            version_rows(self._file, self._history.timeline.latest.kept.get(self._file.path))
        )
        self.versions.move_to(chosen)

    async def _catch_up(self) -> None:
        """The cursor stays on its version, so that k keeps the one that the user was looking at."""
        with self._history.lock:
            latest = self._history.timeline.latest.files.by_path.get(self._file.path, self._file)
            if len(latest.marks) == len(self._file.marks):
                return
            self._file, chosen = copy(latest), self.versions.cursor
        with self.app.batch_update():
            await self.recompose()
            self._list_versions(chosen)
            self.versions.focus()

    def on_row_list_moved(self, moved: VersionList.Moved) -> None:
        version = moved.index
        self.diff.set_title(f"Version {version}", f"against version {version - 1}" if version else "")
        self.diff.show(self._lines(version))

    def action_next(self) -> None:
        self.versions.move_to((self.versions.cursor + 1) % len(self.versions.rows))

    def action_page(self, direction: int) -> None:
        self.diff.scroll_relative(y=direction * self.diff.size.height, animate=False)

    def action_go(self) -> None:
        version = self.versions.cursor
        self.dismiss(self._file.marks[max(0, version - 1)].moment.position + bool(version))

    def action_keep(self) -> None:
        self._controls.use("keep", self._keep)

    async def _keep(self) -> None:
        if await self._controls.keep(self._file.path, self.versions.cursor) and self.is_active:
            self.dismiss(None)

    def _lines(self, version: int) -> list[DiffLine]:
        edit = self._history.timeline.events[self._file.marks[max(0, version - 1)].moment.position]
        assert isinstance(edit, Edit)
        if version:
            return edit_lines(edit)
        if edit.kind == "create":
            return [DiffLine("note", "The file did not exist.")]
        return [
            DiffLine(line.sign if line.sign == "note" else " ", line.text)
            for line in edit_lines(edit)
            if line.sign != "+"
        ]
