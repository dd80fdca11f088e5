from copy import copy, deepcopy

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from flipwatch.analysis.edits.files import SETTLED_AFTER, SETTLED_AFTER_ELSEWHERE, Files, Moment
from flipwatch.diffs.edits import edit_of
from flipwatch.model.events import Change, Edit
from support.histories import Project, from_tree
from support.histories_by_kind import FLIPPING, three_designs

LOCKED = "with LOCK:\n    return CACHE[key]\n"
UNLOCKED = "value = CACHE.get(key)\nreturn value or fetch(key)\n"


class Run:
    def __init__(self):
        self.files, self.count, self.instruction = Files(), 0, 1
        self.designs = LOCKED, UNLOCKED

    def edit(self, old, new, path="cache.py", **fields):
        self.count += 1
        edit = edit_of(self.count, str(self.count), f"/repo/{path}", [Change(old, new)], **fields)
        return self.files.add(edit, path, Moment(self.count, 100.0 * self.count, -1, self.instruction))

    def flip(self, times, path="cache.py", **fields):
        """Returns which of these flips raised an alert, counted from 1."""
        alerted = []
        for number in range(1, times + 1):
            if self.edit(*self.designs, path, **fields):
                alerted.append(number)
            self.designs = self.designs[::-1]
        return alerted

    def work(self, times, path="cache.py"):
        for _ in range(times):
            self.edit("", f"step_{self.count} = run({self.count})\n", path)

    @property
    def file(self):
        return self.files.by_path["cache.py"]


@pytest.fixture
def run():
    return Run()


def letters(file):
    return "".join(mark.design or "." for mark in file.marks)


def test_a_pendulum_wobbles_at_its_third_edit_and_oscillates_at_its_fourth(run):
    states = []
    for _ in range(5):
        run.flip(1)
        states.append(run.file.state)
    assert states == ["calm", "calm", "wobbling", "oscillating", "oscillating"]
    assert (run.file.flagged_at_edit, run.file.added, run.file.removed) == (4, 10, 10)
    assert letters(run.file) == "ABABA"
    assert [mark.undoes for mark in run.file.marks] == [None, 1, 2, 3, 4]
    assert run.file.flipping_since == run.file.marks[1]


def test_the_alert_names_the_file_and_the_edits_but_no_content(run):
    run.work(1)
    run.flip(3)
    alert = run.edit(UNLOCKED, LOCKED)
    assert (alert.kind, alert.path) == ("oscillation", "cache.py")
    assert alert.message == (
        "cache.py is oscillating: the same lines have been reversed 3 times."
        " Edits 2, 3, 4 and 5 went A B A B."
    )


def test_three_designs_get_three_letters():
    project = Project(1)
    three_designs(project)
    assert letters(project.fold()[0].by_path[project.path]) == "ABCABCAB"


def test_rewrites_before_the_flipping_are_not_part_of_it(run):
    first, second = "draft = one()\nuse(draft)\n", "sketch = two()\nshow(sketch)\n"
    run.edit("", first)
    run.edit(first, second)
    run.edit(second, LOCKED)
    assert run.flip(4) == [4]
    assert letters(run.file) == "..ABABA"
    assert [mark.undoes for mark in run.file.marks[:4]] == [None] * 4


def test_one_old_line_coming_back_does_not_undo_an_edit(run):
    run.edit("check(size)\n" + LOCKED + UNLOCKED, "first()\n")
    run.edit("other()\n", "check(size)\nsecond()\n")
    assert run.file.marks[1].undoes is None


def test_a_flip_seen_twice_in_a_row_keeps_its_letter_and_is_no_reversal(run):
    run.flip(3)
    assert run.edit(LOCKED, UNLOCKED) is None
    assert run.flip(1) == [1]
    assert letters(run.file) == "ABAAB"
    assert run.file.marks[3].undoes is None


def test_taking_back_a_rename_at_many_sites_only_wobbles(run):
    for old, new in ("load", "fetch"), ("fetch", "load"):
        for site in range(8):
            run.edit(f"{old}({site})", f"{new}({site})")
    assert (run.file.worst, run.file.flipping_since) == ("wobbling", run.file.marks[8])


def test_the_alert_returns_after_every_three_reversals(run):
    assert run.flip(11) == [4, 7, 10]


@pytest.mark.parametrize(
    ("path", "edits"), [("cache.py", SETTLED_AFTER), ("api.py", SETTLED_AFTER_ELSEWHERE)]
)
def test_a_file_settles_when_the_work_moves_on_and_alerts_if_it_relapses(run, path, edits):
    run.flip(4)
    run.work(edits - 1, path)
    assert run.file.state == "oscillating"
    run.work(1, path)
    assert (run.file.state, run.file.worst, run.file.flipping_since) == ("calm", "oscillating", None)
    assert run.flip(1) == [1]
    assert (run.file.state, run.file.flagged_at_edit) == ("oscillating", 4)


def test_keeping_a_version_starts_the_count_again(run):
    run.flip(5)
    run.files.settle("cache.py")
    run.files.settle("never-edited.py")
    assert (run.file.state, run.file.worst) == ("calm", "oscillating")
    assert run.flip(4) == [4]


def test_a_reversal_that_the_user_asked_for_does_not_count(run):
    run.flip(3)
    run.instruction += 1
    assert run.flip(2) == [2]


@pytest.mark.parametrize("author", ["outside", "git"])
def test_edits_by_others_are_shown_but_are_not_the_agents(run, author):
    assert run.flip(8, author=author) == []
    assert (run.file.edits, len(run.file.marks), run.file.worst) == (0, 8, "calm")


@pytest.mark.parametrize(
    "path", ["uv.lock", "web/package-lock.json", "pnpm-lock.yaml", "go.sum", "api.pb.go", "dist/app.js"]
)
def test_lock_files_and_generated_files_are_counted_but_never_alert(run, path):
    assert run.flip(8, path) == []
    assert (run.files.by_path[path].edits, run.files.by_path[path].generated) == (8, True)


def test_a_file_that_says_it_is_generated_never_alerts(run):
    assert run.flip(8, generated=True) == []


@pytest.mark.parametrize("path", ["lock.py", "src/clock.json", "map.ts", "distance/token_generator.go"])
def test_lookalike_names_still_alert(run, path):
    assert run.flip(4, path) == [4]


def test_a_new_file_starts_from_its_first_version(run):
    run.edit("", LOCKED, kind="create")
    assert run.flip(4) == [4]
    assert letters(run.file) == ".ABAB"


def test_a_file_that_is_deleted_and_written_again_and_again_oscillates(run):
    for _ in range(3):
        run.edit("", LOCKED, kind="create")
        run.edit(LOCKED, "", kind="delete")
    assert (run.file.flagged_at_edit, run.file.added, run.file.removed) == (5, 6, 6)


def test_a_rename_carries_the_history(run):
    run.flip(3)
    run.edit("", "", "store.py", kind="rename", renamed_from="/repo/cache.py")
    assert run.flip(1, "store.py") == [1]
    assert [(file.path, file.edits) for file in run.files.ranked()] == [("store.py", 5)]
    run.work(SETTLED_AFTER_ELSEWHERE, "api.py")
    assert run.files.by_path["store.py"].state == "calm"


def test_oscillating_files_rank_first_and_generated_ones_last(run):
    run.work(9, "uv.lock")
    run.work(7, "busy.py")
    run.work(1, "quiet.py")
    run.flip(3, "wobbly.py")
    run.flip(4)
    paths = [file.path for file in run.files.ranked()]
    assert paths == ["cache.py", "wobbly.py", "busy.py", "quiet.py", "uv.lock"]


def test_what_a_checkpoint_holds_besides_the_marks_does_not_grow(run):
    def size():
        flips = vars(run.file._flips)
        return sum(len(value) for value in flips.values() if not isinstance(value, int))

    run.work(1000)
    assert size() < 200


@given(st.sampled_from(FLIPPING), st.integers(0, 999), st.integers(0, 6))
def test_a_checkpoint_is_independent_and_needs_no_content(kind, seed, cut):
    project = Project(seed)
    kind(project)
    edits, files = list(project.edits(from_tree)), Files()
    for edit in edits[:cut]:
        files.add(*edit)
    checkpoint, as_it_was = copy(files), deepcopy(files)
    for edit in edits[cut:]:
        files.add(*edit)
    assert checkpoint == as_it_was
    for edit, path, moment in edits[cut:]:
        journalled = msgspec.json.encode(msgspec.structs.replace(edit, changes=()))
        checkpoint.add(msgspec.json.decode(journalled, type=Edit), path, moment)
    assert checkpoint == files
