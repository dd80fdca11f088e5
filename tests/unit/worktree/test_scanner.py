"""When a file is at rest, on a scripted clock."""

from types import SimpleNamespace

import pytest

from flipwatch.worktree.baseline import Baseline
from flipwatch.worktree.scanner import Scanner
from flipwatch.worktree.scope import Scope
from flipwatch.worktree.versions import Versions


@pytest.mark.parametrize("change", [": >f", "rm f"])
def test_a_file_is_taken_for_empty_or_absent_only_if_it_stays_so(project, monkeypatch, change):
    project.commit("echo a >f")
    scope, versions = Scope(project.root, ()), Versions(project.store)
    scanner = Scanner(scope, Baseline(scope, versions, project.store / "git"), versions)
    clock = SimpleNamespace()
    monkeypatch.setattr("flipwatch.worktree.scanner.time", clock)

    def texts_read_at(now):
        clock.time = lambda: now
        scanner.suspect("f", 0)
        return [versions.text(snapshot.version) for snapshot in scanner.look().values()]

    project.sh(change)
    assert [texts_read_at(now) for now in (10, 10.02, 10.07)] == [[], [], []]
    project.sh("echo b >f")
    assert [texts_read_at(now) for now in (10.075, 10.09)] == [[], ["b\n"]]
    project.sh(change)
    assert [texts_read_at(now) for now in (11, 11.09)] == [[], [""]]
