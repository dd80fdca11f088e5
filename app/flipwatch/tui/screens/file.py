"""One file: its versions in order, each one's diff, and the designs that compete."""

from itertools import zip_longest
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
from flipwatch.tui.presenters.versions import DESIGNS_COMPARED, competing_designs, edit_lines, version_rows
from flipwatch.tui.reader import Snapshot
from flipwatch_widgets.bars import Hint, KeyBar, Status, StatusBar
from flipwatch_widgets.diff_view import DiffLine, DiffView
from flipwatch_widgets.drawing import Tone, letters
from flipwatch_widgets.lists import VersionList

_TONES: dict[str, Tone] = {"calm": "good", "wobbling": "warning", "oscillating": "alarm"}


class FileScreen(Screen[int | None]):
    """Its result is the position of the run to go to, if the user asked for one."""

    AUTO_FOCUS = "VersionList"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("k", "keep", tooltip="Keep this version"),
        Binding("g", "go", tooltip="Go to this edit in the run"),
        Binding("pageup", "page(-1)"),
        Binding("pagedown", "page(1)"),
        Binding("escape,q", "dismiss", tooltip="Back to the run"),
    ]

    status = getters.query_one(StatusBar)
    versions = getters.query_one(VersionList)
    diff = getters.query_one("#diff", DiffView)

    def __init__(self, file: FileHistory, snapshot: Snapshot, controls: Controls, *, follows: bool) -> None:
        """With `follows`, it takes in new edits; otherwise it stays at the moment that `file` is from."""
        super().__init__()
        self._file, self._snapshot, self._controls, self._follows = file, snapshot, controls, follows

    def compose(self) -> ComposeResult:
        yield StatusBar()
        yield Horizontal(VersionList(), DiffView(self._file.path, id="diff"))
        yield Horizontal(*(DiffView(self._file.path) for _ in range(DESIGNS_COMPARED)), id="designs")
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
        self.versions.set_title("Versions")
        self._show(len(self._file.marks))

    def keep_up(self, snapshot: Snapshot) -> None:
        """The cursor stays on its version, so that k keeps the one that the user was looking at."""
        file = snapshot.latest.files.by_path.get(self._file.path)
        if self._follows and file and len(file.marks) != len(self._file.marks):
            self._file, self._snapshot = file, snapshot
            self._show(self.versions.cursor)

    def _show(self, chosen: int) -> None:
        file, designs = self._file, competing_designs(self._file)
        edits = counted(len(file.marks), "edit")
        self.status.show(Status(file.state.upper(), _TONES[file.state], one_line(file.path), doing=edits))
        self.versions.set_rows(version_rows(file, self._snapshot.latest.kept.get(file.path)))
        self.versions.move_to(chosen)
        self.query_one("#designs").display = bool(designs)
        for panel, design in zip_longest(self.query("#designs DiffView").results(DiffView), designs.items()):
            panel.display = bool(design)
            if design:
                letter, version = design
                panel.set_title("Design", letters([letter]), f"as of version {version}")
                panel.show([line for line in self._lines(version) if line.sign != "-"])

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
        edit = self._snapshot.timeline.events[self._file.marks[max(0, version - 1)].moment.position]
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
