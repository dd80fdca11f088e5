"""A real folder under a `Trees`, driven as the supervisor drives it."""

import subprocess
import time

from flipwatch.diffs.edits import changes_between, edit_of
from flipwatch.model.events import Edit, NetDiff, ToolCall, ToolResult
from flipwatch.worktree import Trees


def logged_edit(at, id, path, before, after, **fields):
    return edit_of(at, id, str(path), changes_between(before, after), tool=id, **fields)


def tool_call(at, id, kind="shell"):
    return ToolCall(at, id, kind, kind, "", 0)


def tool_result(at, id):
    return ToolResult(at, id, "", 0)


class Watched:
    def __init__(self, root, store):
        root.mkdir()
        self.root, self.store = root, store
        self.tree = None
        self.events = []
        self.tools_logged = False

    def sh(self, script):
        return subprocess.run(["sh", "-ec", script], cwd=self.root, check=True, capture_output=True).stdout

    def commit(self, script):
        self.sh(f"git init -q -b main; {script}; git add -A; git commit -qm first")
        return self

    def start(self, folder="", own_files=(), tools_logged=False):
        self.tools_logged = tools_logged
        self.tree = Trees(self.root / folder, self.store, own_files)
        return self

    def merge(self, *events):
        merged = [*self.tree.sift(events, time.time(), self.tools_logged), *self.tree.turn()]
        self.events += merged
        return merged

    def wait_until(self, condition):
        deadline = time.monotonic() + 20
        while not condition():
            assert time.monotonic() < deadline, self.events
            self.merge()
            time.sleep(0.005)

    def then(self, script, edits=1):
        """Run a script, and wait for the edits that it makes without asking for a sweep."""
        known = len(self.edits)
        self.sh(script)
        self.wait_until(lambda: len(self.edits) >= known + edits)
        return self.edits[known:]

    def finish(self):
        self.events += self.tree.finish()
        return self.edits

    @property
    def edits(self):
        return [event for event in self.events if isinstance(event, Edit)]

    @property
    def net(self):
        latest = [event for event in self.events if isinstance(event, NetDiff)][-1]
        return latest.files, latest.added, latest.removed
