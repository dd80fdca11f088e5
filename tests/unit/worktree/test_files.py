"""What the tree reports by itself, on real files and a real git."""

import errno
import os
import shutil
import stat
import time

import pytest

from flipwatch.model.errors import UserError
from flipwatch.model.events import Change, Trouble
from flipwatch.system.watchers import RecursiveWatcher
from flipwatch.worktree import ChangedFile, baseline, merger, scanner, versions, working_tree


def summary(edits):
    return sorted((edit.path, edit.kind) for edit in edits)


BASELINES = {
    "clean": "git init -q; git add -A; git commit -qm a",
    "dirty": "git init -q; mv d/f keep; echo old >d/f; git add d; git commit -qm a; mv keep d/f",
    "staged on an unborn HEAD": "git init -q; git add -A",
    "untracked": "git init -q",
    "no repository": "true",
    "SHA-256": "git init -q --object-format=sha256; git add -A; git commit -qm a",
    "index version 4": "git init -q; git add -A; git update-index --index-version 4",
    "assumed unchanged": "git init -q; mv d/f keep; echo old >d/f; git add d;"
    "git update-index --assume-unchanged d/f; mv keep d/f",
    "filtered": "git init -q; git config filter.r.clean 'tr a-z A-Z';"
    "git config filter.r.smudge 'tr A-Z a-z';"
    "echo '/d/f filter=r' >.gitattributes; git add -A; git commit -qm a",
    "nested repository": "git init -q; cd d; git init -q; git add -A; git commit -qm a",
    "submodule": "git init -q; cd d; git init -q; git add -A; git commit -qm a; cd ..; git add d",
}


@pytest.mark.parametrize("folder", ["", "d"])
@pytest.mark.parametrize("setup", BASELINES.values(), ids=BASELINES)
def test_the_first_edit_is_against_the_tree_as_it_was(project, setup, folder):
    project.sh(f"mkdir d; printf 'one\\ntwo\\n' >d/f; {setup}")
    project.start(folder).sh("printf 'one\\nthree\\n' >d/f")
    (edit,) = project.finish()
    assert (edit.path, edit.kind, edit.author) == ("f" if folder else "d/f", "modify", "agent")
    assert edit.changes == (Change("one\ntwo\n", "one\nthree\n", 1),)
    assert project.tree.version(edit.before) == b"one\ntwo\n"
    assert project.tree.version(edit.after) == b"one\nthree\n"
    assert project.net == (1, 1, 1)


def test_it_works_without_a_git_program(project, monkeypatch):
    project.sh("echo a >f; mkdir node_modules")
    monkeypatch.setenv("PATH", "")
    project.start()
    (project.root / "f").write_text("b\n")
    (project.root / "node_modules/x").write_text("b\n")
    assert [edit.changes for edit in project.finish()] == [(Change("a\n", "b\n", 1),)]


def test_a_root_that_its_repository_ignores_is_still_followed(project):
    project.commit("echo scratch >.gitignore; mkdir scratch; echo a >scratch/f").start("scratch")
    assert summary(project.then("echo b >scratch/f")) == [("f", "modify")]


@pytest.mark.parametrize("ending", ["\\r\\n", "\\n"])
def test_converted_line_ends_are_not_changes(project, ending):
    project.commit(f"git config core.autocrlf true; printf 'a{ending}b{ending}' | tee f >g").start()
    project.sh(f"touch g; printf 'a{ending}c{ending}' >f")
    assert summary(project.finish()) == [("f", "modify")]
    assert project.net == (1, 1, 1)


def test_a_large_untracked_tree_is_read_after_the_start(project, monkeypatch):
    monkeypatch.setattr(baseline, "_READ_AT_ONCE_SECONDS", 0)
    project.sh("echo a >f")
    project.start().wait_until(lambda: any(file.is_file() for file in project.store.iterdir()))
    assert project.then("echo b >f")[0].changes == (Change("a\n", "b\n", 1),)


def test_the_net_diff_holds_across_commits_and_returns_to_zero(project):
    project.commit("echo a >f; seq 3 >gone; seq 9 >old").start().merge()
    assert project.net == (0, 0, 0)
    project.sh("echo b >>f; rm gone; mv old moved; seq 2 >new; git add -A; git commit -qm b")
    edits = project.finish()
    assert summary(edits) == [("f", "modify"), ("gone", "delete"), ("moved", "rename"), ("new", "create")]
    assert [(e.renamed_from, e.added, e.removed) for e in edits if e.kind == "rename"] == [("old", 0, 0)]
    assert project.tree.changed_files() == [
        ChangedFile("f", "modified", 1, 0),
        ChangedFile("gone", "deleted", 0, 3),
        ChangedFile("moved", "renamed", 0, 0),
        ChangedFile("new", "added", 2, 0),
    ]
    assert project.net == (4, 3, 3)
    project.sh("git reset -q --hard HEAD^")
    project.finish()
    assert project.net == (0, 0, 0)


def test_temporary_and_own_files_are_not_edits(project, monkeypatch):
    monkeypatch.setattr(merger, "_SCRATCH_SECONDS", 60)  # test_merger.py checks the real one
    uuid = "0c0ffee0-1234-4abc-8def-0123456789ab"
    project.commit("echo a >f").start(own_files=[project.root / "report.json", project.root / "state"])
    project.sh(
        f"""mkdir state __pycache__ .f.7.{uuid}.tmpdir .aider.tags.cache.v4
        for name in f.tmp.15.0fcbb5f9d2c8 f.{uuid}.tmp .f.7.{uuid}.tmpdir/f .f.swp f~ '#f#' 4913 report.json \
            state/journal __pycache__/f.pyc .aider.chat.history.md .aider.tags.cache.v4/db
        do echo x >"$name"; done
        chmod +x f; mkfifo pipe; echo b >draft; sleep 0.03; mv draft f"""
    )
    assert summary(project.finish()) == [("f", "modify")]


def test_a_file_that_is_briefly_empty_or_absent_is_one_edit(project, monkeypatch):
    monkeypatch.setattr(scanner, "_CONFIRM_EMPTY_SECONDS", 1)  # test_scanner.py checks the real one
    project.commit("echo a >f").start()
    assert project.then(": >f; sleep 0.02; echo b >f")[0].changes == (Change("a\n", "b\n", 1),)
    assert project.then("rm f; sleep 0.02; echo c >f")[0].changes == (Change("b\n", "c\n", 1),)
    assert project.then(": >f")[0].changes == (Change("c\n", "", 1),)
    assert len(project.finish()) == 3


@pytest.mark.parametrize("is_recursive", [False, True], ids=["linux", "macos"])
def test_new_replaced_and_renamed_folders_are_followed(project, monkeypatch, is_recursive):
    monkeypatch.setattr(scanner, "_CONFIRM_EMPTY_SECONDS", 0.5)  # a busy machine is slow to replace a folder
    monkeypatch.setattr(merger, "_GIT_LAG_SECONDS", 0.7)
    if is_recursive:
        monkeypatch.setattr(working_tree, "tree_watcher", RecursiveWatcher)
    project.commit("echo a >f; mkdir empty").start()
    made = project.then("mkdir -p a/b/c; echo 1 >a/b/c/f; echo 2 >empty/f", 2)
    assert summary(made) == [("a/b/c/f", "create"), ("empty/f", "create")]
    assert summary(project.then("rm -r a; mkdir -p a/b/c; echo 3 >a/b/c/f")) == [("a/b/c/f", "modify")]
    assert summary(project.then("echo 4 >a/b/c/f")) == [("a/b/c/f", "modify")]
    assert [(e.path, e.renamed_from) for e in project.then("mv a z")] == [("z/b/c/f", "a/b/c/f")]
    assert summary(project.then("echo 5 >z/b/c/f")) == [("z/b/c/f", "modify")]
    assert len(project.finish()) == 6


def test_names_that_are_not_utf8_or_look_like_syntax(project):
    project.commit("echo a >f").start()
    names = [b"caf\xe9", b":(top)x", b"two\nlines", b"-n", b"d\xff/f"]
    (project.root / os.fsdecode(b"d\xff")).mkdir()
    for name in names:
        (project.root / os.fsdecode(name)).write_bytes(name)
    project.wait_until(lambda: len(project.edits) == len(names))
    assert {e.path for e in project.edits} == {"caf\\udce9", ":(top)x", "two\nlines", "-n", "d\\udcff/f"}
    assert project.tree.read("caf\\udce9") == b"caf\xe9"
    assert summary(project.then("echo b >f")) == [("f", "modify")]


@pytest.mark.parametrize("setup", ["git init -q", "true"])
def test_ignore_rules_apply_as_they_change(project, setup):
    project.sh(f"{setup}; printf '.env\\nout/\\n' >.gitignore; mkdir out; echo 1 >out/f; echo 1 >notes")
    project.start().sh("echo secret >.env; echo 2 >out/g")
    assert project.finish() == []
    project.sh("printf '.env\\nnotes\\n' >.gitignore")
    assert summary(project.finish()) == [(".gitignore", "modify")]
    project.sh("echo secret >notes; echo 3 >out/f")
    assert [(e.path, e.changes) for e in project.finish()[1:]] == [("out/f", (Change("1\n", "3\n", 1),))]
    assert b"secret\n" not in [project.tree.version(file.name) for file in project.store.iterdir()]


def test_links_are_not_followed(project, tmp_path):
    project.commit("mkdir ../outside d; echo a | tee ../outside/f >d/f; ln -s ../outside out").start()
    project.sh("echo secret >../outside/f; ln -s loop loop; rm -r d; ln -s ../outside d")
    assert summary(project.finish()) == [("d", "create"), ("d/f", "delete"), ("loop", "create")]


def test_generated_binary_and_huge_files_are_marked(project):
    project.commit("head -c 3000000 /dev/zero | tr '\\0' x | tee huge >same").start()
    time.sleep(0.05)  # a file's time can lag the clock, and a huge file is judged by its time
    project.sh(
        """echo x >>huge; chmod +x same; printf 'a\\0b' >binary
        echo '// Code generated by protoc. DO NOT EDIT.' >pb.go
        echo '# Parses the reports generated by the nightly job.' >plain.py"""
    )
    marks = {edit.path: (edit.generated, bool(edit.changes)) for edit in project.finish()}
    assert marks == {
        "huge": (True, False),
        "binary": (True, False),
        "pb.go": (True, True),
        "plain.py": (False, True),
    }


def test_without_watches_it_says_so_and_sweeps(project, monkeypatch):
    def refuse(*arguments):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("inotify_simple.INotify.add_watch", refuse)
    project.commit("echo a >f").start()
    assert summary(project.then("echo b >f; mkdir d; echo c >d/g", 2)) == [("d/g", "create"), ("f", "modify")]
    (trouble,) = [event for event in project.events if isinstance(event, Trouble)]
    assert "limit on inotify watches" in trouble.message


def test_the_repository_is_left_alone_and_the_store_is_private(project):
    def listing():
        return {path: path.stat().st_mtime_ns for path in project.root.rglob("*")}

    project.commit("echo a | tee f >g").sh("touch g")
    before = listing()
    project.start().then("echo b >f")
    project.finish()
    assert [path.name for path, time in listing().items() if before.get(path) != time] == ["f"]
    assert stat.S_IMODE(project.store.stat().st_mode) == 0o700


def test_the_store_drops_old_versions_but_not_the_baseline(tmp_path, monkeypatch):
    monkeypatch.setattr(versions, "MAX_STORE_BYTES", 50_000)
    store = versions.Versions(tmp_path)
    first = store.add(b"first", pin=True)
    digests = [store.add(os.urandom(10_000)) for _ in range(20)]
    assert sum(file.stat().st_size for file in tmp_path.iterdir()) <= 50_000
    assert [store.content(digest) is not None for digest in (first, digests[0], digests[-1])] == [1, 0, 1]


def test_edits_are_still_counted_when_versions_cannot_be_kept(project):
    project.commit("echo a >f").start().finish()
    shutil.rmtree(project.store)
    project.sh("echo b >f")
    assert summary(project.finish()) == [("f", "modify")]
    assert [event for event in project.events if isinstance(event, Trouble)]


def test_a_restore_is_an_outside_edit_and_keeps_the_mode(project):
    project.commit("echo a >f; chmod 750 f").start()
    project.sh("echo b >f")
    assert project.tree.read("f") == b"b\n"
    for content in (b"a\n", None, b"c\n"):
        project.tree.restore("f", content)
        assert project.tree.read("f") == content
        if content == b"a\n":
            assert stat.S_IMODE((project.root / "f").stat().st_mode) == 0o750
    assert [edit.author for edit in project.finish()] == ["agent", "outside", "outside", "outside"]
    assert sorted(path.name for path in project.root.iterdir()) == [".git", "f"]


@pytest.mark.parametrize("path", ["../outside/f", "{outside}/f", "out/f", "link", ".git/config", "", "d"])
def test_a_restore_stays_on_plain_files_under_the_root(project, tmp_path, path):
    project.commit("mkdir ../outside d; echo a >../outside/f; ln -s ../outside out; ln -s out/f link").start()
    with pytest.raises(UserError):
        project.tree.restore(path.format(outside=tmp_path / "outside"), b"x")
    assert (tmp_path / "outside/f").read_text() == "a\n"
    assert project.finish() == []
