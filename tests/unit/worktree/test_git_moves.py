"""Which changes are git's own, and which are the agent's though it used git."""

import time

import pytest

BRANCHES = """git init -q -b main; mkdir d; echo a >d/f; git add -A; git commit -qm a
git checkout -qb other; echo b >d/f; echo new >d/g; git add -A; git commit -qm b; git checkout -q main"""
DIVERGED = "echo c >d/f; git commit -qam c"

# What was done before the start, then commands that each change d/f once, and the author of each change.
CASES = {
    "switch": ("", ["git switch -q other", "git checkout -q main"], "git git"),
    "stash": ("", ["echo x >d/f", "git stash -q", "git stash pop -q"], "agent git git"),
    "stash apply": ("echo x >d/f", ["git stash -q", "git stash apply -q"], "git git"),
    "stash of untracked": ("echo x | tee d/f >d/u", ["git stash -uq", "git stash pop -q"], "git git"),
    "merge": ("", ["git merge -q other"], "git"),
    "pull": ("", ["git pull -q --ff-only . other"], "git"),
    "conflict": (DIVERGED, ["git merge other || true", "echo d >d/f; git commit -qam d"], "git agent"),
    "rebase": ("echo h >h; git add h; git commit -qm h", ["git rebase -q other"], "git"),
    "converted": ("git config core.autocrlf true", ["git switch -q other"], "git"),
    "commits": ("", [f"echo {text} >d/f; git commit -qam x" for text in "bab"], "agent agent agent"),
    "new branch": ("", ["echo b >d/f; git checkout -qb new", "echo a >d/f"], "agent agent"),
    "edit after a switch": ("", ["git switch -q other", "echo a >d/f"], "git agent"),
    "edit before a switch": ("", [DIVERGED, "git switch -q other"], "agent git"),
    "undo": ("echo x >d/f", ["git checkout -- d/f", "echo x >d/f", "git restore d/f"], "agent agent agent"),
    "undo from a branch": ("", ["git checkout other -- d/f", "git reset -q --hard"], "agent agent"),
    "revert": (DIVERGED, ["git revert --no-edit HEAD"], "agent"),
}


@pytest.mark.parametrize("folder", ["", "d"])
@pytest.mark.parametrize(("setup", "commands", "authors"), CASES.values(), ids=CASES)
def test_authors(project, folder, setup, commands, authors):
    project.sh(f"{BRANCHES}\n{setup}")
    project.start(folder)
    for command in commands:
        project.sh(command)
        project.finish()
    assert [edit.author for edit in project.edits if edit.path.endswith("f")] == authors.split()
    assert {edit.author for edit in project.edits if not edit.path.endswith("f")} <= {"git"}


def test_a_stash_and_its_pop_while_the_edit_before_them_is_still_held(project):
    project.sh(BRANCHES)
    project.start(tools_logged=True)
    for command, content in [("echo x >d/f", b"x\n"), ("git stash -q", b"a\n"), ("git stash pop", b"x\n")]:
        project.sh(command)
        assert project.tree.read("d/f") == content
        project.tree._home._follower.scanner.suspect("d/f", time.time() - 1)
        project.wait_until(lambda: not project.tree._home._follower.scanner.suspects)
    assert [edit.author for edit in project.finish()] == ["outside", "git", "git"]


def test_a_large_checkout_comes_in_small_batches(project):
    project.commit("mkdir d; for n in $(seq 300); do echo a$n >d/$n; done")
    project.sh("git switch -qc other; sed -i s/a/b/ d/*; git commit -qam b")
    project.start().sh("git switch -q main")
    batches = []
    project.wait_until(lambda: batches.append(len(project.merge())) or len(project.edits) == 300)
    assert max(batches) <= 50
    assert {(edit.author, edit.added, edit.removed) for edit in project.finish()} == {("git", 1, 1)}
    assert project.net == (300, 300, 300)
