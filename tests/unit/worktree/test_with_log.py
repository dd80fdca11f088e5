"""Logged edits meet real files."""

import time

from flipwatch.diffs.edits import edit_of
from flipwatch.model.events import Edit, Output, SessionStarted
from flipwatch.worktree import Trees
from support.tree import logged_edit, tool_call, tool_result


def test_flips_at_full_speed_are_each_counted_once(project):
    project.commit("echo 'x = 0' >f").start(tools_logged=True)
    file, texts = project.root / "f", [f"x = {number % 2}\n" for number in range(15)]
    for number in range(1, 15):
        id, is_shell = str(number), number in (4, 9, 13)
        events = [tool_call(time.time(), id, "shell" if is_shell else "edit")]
        file.write_text(texts[number])
        if not is_shell:
            events.append(logged_edit(time.time(), id, file, texts[number - 1], texts[number]))
        project.merge(*events, tool_result(time.time(), id))
    edits = project.finish()
    assert [project.tree.version(edit.after).decode() for edit in edits] == texts[1:]
    assert {(edit.path, edit.author) for edit in edits} == {("f", "agent")}


def test_other_events_pass_at_once_and_a_repeated_edit_counts_once(project):
    project.commit("mkdir d; echo a >d/f; ln -s d alias").start(tools_logged=True).sh("echo b >d/f")
    session, reply = SessionStarted(1, "s", "x", str(project.root / "alias")), Output(2, "reply", "done")
    edit = logged_edit(time.time(), "e", "./f", "a\n", "b\n")
    assert project.merge(session, edit, reply, edit)[:2] == [session, reply]
    project.wait_until(lambda: project.edits)
    assert [(e.id, e.tool, e.path) for e in project.finish()] == [("e", "e", "d/f")]


def test_ignored_and_outside_files_keep_only_fingerprints(project, tmp_path):
    project.commit("echo .env >.gitignore").start(own_files=[project.root / "report"], tools_logged=True)
    paths = [project.root / ".env", tmp_path / "elsewhere", project.root / "report"]
    for path in paths:
        path.write_text("secret = 1\n")
    project.merge(*(logged_edit(time.time(), "e", path, "", "secret = 1\n") for path in paths))
    edits = project.finish()
    assert [(e.path, e.changes, e.added) for e in edits] == [(".env", (), 1), (str(paths[1]), (), 1)]
    assert all(edit.hunks for edit in edits)


def test_an_attached_sessions_past_passes_in_order(project):
    project.commit("echo b >f; echo .env >.gitignore").start(tools_logged=True)
    past = [logged_edit(1, name, project.root / name, "a\n", "b\n") for name in ("f", ".env")]
    merged = [event for event in project.merge(*past) if isinstance(event, Edit)]
    assert [(edit.path, bool(edit.changes)) for edit in merged] == [("f", True), (".env", False)]
    assert project.finish() == merged


def test_logged_renames_and_deletes(project):
    project.commit("seq 9 >old; seq 5 >plain; echo x >gone").start(tools_logged=True)
    project.sh("seq 10 >new; rm old gone; mv plain moved")
    now, nine = time.time(), "".join(f"{n}\n" for n in range(1, 10))
    project.merge(
        logged_edit(now, "1", "new", nine, nine + "10\n", kind="rename", renamed_from="old"),
        edit_of(now, "2", "moved", [], kind="rename", renamed_from="plain"),
        edit_of(now, "3", "gone", [], kind="delete"),
    )
    assert [(e.id, e.kind, e.renamed_from, e.added, e.removed) for e in project.finish()] == [
        ("1", "rename", "old", 1, 0),
        ("2", "rename", "plain", 0, 0),
        ("3", "delete", "", 0, 1),
    ]


def test_two_runs_in_one_repository_each_know_their_own(project, tmp_path):
    project.commit("echo a >f").start(tools_logged=True)
    other = Trees(project.root, tmp_path / "other", [])
    project.sh("echo b >f")
    project.merge(logged_edit(time.time(), "e", "f", "a\n", "b\n"))
    seen = [*other.sift([], time.time(), True), *other.finish()]
    other.close()
    assert [edit.author for edit in project.finish()] == ["agent"]
    assert [event.author for event in seen if isinstance(event, Edit)] == ["outside"]
