import json

import pytest
from msgspec import Raw

from flipwatch.agents.tools import ToolTable, ToolTracker
from flipwatch.diffs.edits import edit_of
from flipwatch.model.events import Change


class Tools(ToolTracker):
    """An agent whose results hold a command's exit status, and never a diff."""

    table = ToolTable(
        kinds={"edit": ("swap", "save"), "shell": ("run",)},
        target=("file", "command"),
        path=("file",),
        content=("text",),
        old=("was",),
        new=("now", "cell"),
        write_tool="save",
        has_edits=True,
        tolerated={"cell": None},
    )

    def edits(self, at, id, call, details):
        path = self.table.path(call.given)
        yield edit_of(at, id, path, self.requested_changes(call, path), tool=call.id)

    def shell_result(self, text, failed, details):
        return text.strip(), failed or details != 0


@pytest.fixture
def tools():
    return Tools()


def start(tools, name, given, id="c"):
    return tools.start(1, id, name, Raw(json.dumps(given)))


def changes_of(tools, name, given):
    start(tools, name, given)
    edit, _ = tools.finish(2, "c", "", False, None)
    return edit.changes


@pytest.mark.parametrize(
    ("name", "given", "kind", "target"),
    [
        ("run", {"command": "ls", "file": ""}, "shell", "ls"),
        ("swap", {"command": "ls", "file": "a.py"}, "edit", "a.py"),
        ("swap", {"file": "a.py", "cell": None}, "edit", "a.py"),
        ("plugin", {"command": ["ls"]}, "other", ""),
        ("run", "ls", "shell", ""),
    ],
)
def test_the_table_gives_a_call_its_kind_and_target(tools, name, given, kind, target):
    call = start(tools, name, given)
    assert (call.name, call.kind, call.target, call.size) == (name, kind, target, len(json.dumps(given)))


def test_a_result_follows_the_edit_of_its_own_call(tools):
    start(tools, "swap", {"file": "a.py", "was": "x\n", "now": "y\nz\n"}, "first")
    start(tools, "swap", {"file": "b.py"}, "second")
    edit, result = tools.finish(2, "first", "Done.", False, None, "step:first")
    assert (edit.id, edit.tool, edit.path, edit.added, edit.removed) == ("step:first", "first", "a.py", 2, 1)
    assert (result.at, result.id, result.text, result.failure) == (2, "first", "Done.", 0)
    assert list(tools.running) == ["second"]


def test_a_call_that_failed_or_has_ended_makes_no_edit(tools):
    start(tools, "swap", {"file": "a.py", "was": "x", "now": "y"})
    (failure,) = tools.finish(2, "c", "Not found.", True, None)
    (repeat,) = tools.finish(3, "c", "Done.", False, None)
    assert (bool(failure.failure), bool(repeat.failure)) == (True, False)


def test_an_input_holds_one_replacement_or_a_list(tools):
    assert changes_of(tools, "swap", {"cell": "y", "edits": []}) == (Change("", "y"),)
    listed = {"edits": [{"was": "a", "now": "b"}, {"was": "c"}]}
    assert changes_of(tools, "swap", listed) == (Change("a", "b"), Change("c", ""))


def test_a_write_is_compared_with_the_last_write_of_that_file(tools):
    assert changes_of(tools, "save", {"file": "a", "text": "x\n"}) == (Change("", "x\n", 1),)
    assert changes_of(tools, "save", {"file": "b", "text": "y\n"}) == (Change("", "y\n", 1),)
    assert changes_of(tools, "save", {"file": "a", "text": "z\n"}) == (Change("x\n", "z\n", 1),)


@pytest.mark.parametrize(("name", "text", "failed"), [("run", "out", True), ("plugin", " out ", False)])
def test_only_a_command_is_judged_by_its_exit_status(tools, name, text, failed):
    start(tools, name, {})
    (result,) = tools.finish(2, "c", " out ", False, 1)
    assert (result.text, bool(result.failure)) == (text, failed)


def test_abandoned_calls_fail_once_in_the_order_that_they_started(tools):
    for id in "bca":
        start(tools, "run", {}, id)
    ends = [(end.id, end.text, bool(end.failure)) for end in tools.abandon(5)]
    assert ends == [(id, "Interrupted.", True) for id in "bca"]
    assert tools.abandon(6) == []
