"""The merging itself, on a scripted clock: what the watcher saw, against what the log said and when."""

import json
import random
from math import inf
from operator import itemgetter
from pathlib import Path

import pytest
from msgspec.structs import replace

from flipwatch.agents.formats import recognise_file
from flipwatch.diffs.edits import changes_between, edit_of
from flipwatch.model.events import Change, Edit, ModelCall
from flipwatch.model.usage import Usage
from flipwatch.worktree.history import Snapshot
from flipwatch.worktree.merger import Merger
from flipwatch.worktree.versions import MISSING, Versions
from support.tree import tool_call, tool_result

RECORDINGS = Path(__file__).parents[2] / "data" / "tree"


def design(body, notes=0):
    lines = ["import os", "", "def load(key):", *body, "", "def other():", "\tpass", *["# filler"] * 8]
    return "".join(f"{line}\n" for line in [*lines, *(f"# note {n}" for n in range(notes)), "# end"])


BODIES = ["\twith LOCK:", "\t\treturn CACHE[key]"], ["\treturn fetch(key)"], ["\tif key:", "\t\treturn None"]
A, B, C = map(design, BODIES)


class NoGit:
    def is_busy(self, path):
        return False

    def wrote(self, path, held):
        return False


class Timeline:
    """One file. Things are scheduled in any order, and played in the order in which they become known."""

    def __init__(self, folder, first=A):
        self.versions = Versions(folder)
        baseline = self.digest(first)
        self.merger = Merger(self.versions, lambda path: baseline, NoGit())
        self.merger.tools_logged = True
        self.schedule = []
        self.released_at = []

    def digest(self, text):
        return MISSING if text is None else self.versions.add(text.encode())

    def seen(self, at, text, lag=0.01):
        self.schedule.append((at + lag, Snapshot(self.digest(text), at, at + lag, at + lag)))

    def logged(self, known_at, *events):
        self.schedule.append((known_at, events))

    def edited(self, at, before, after, lag=0.2, changes=None, lead=0.0004):
        id = f"edit at {at}"
        edit = edit_of(at + lead, id, "f", changes or changes_between(before, after), tool=id)
        self.logged(at + lag, tool_call(at - lead, id, "edit"), edit, tool_result(at + 2 * lead, id))

    def shell(self, start, end, known_at):
        self.logged(known_at, tool_call(start, f"shell at {start}"), tool_result(end, f"shell at {start}"))

    def play(self):
        first, last = min(at for at, _ in self.schedule), max(at for at, _ in self.schedule)
        ticks = [(first + n / 20, ()) for n in range(int((last - first + 2) * 20))]
        edits = []
        for now, news in sorted(self.schedule + ticks, key=itemgetter(0)):
            if isinstance(news, Snapshot):
                self.merger.see("f", news)
                continue
            self.merger.tool_runs.note(news)
            for edit in (event for event in news if isinstance(event, Edit)):
                edits += self.merger.claim(replace(edit, path="f"), now)
            edits += self.merger.release(now)
            self.released_at += [now] * (len(edits) - len(self.released_at))
        return [*edits, *self.merger.release(inf)]

    def story(self):
        """Each edit's source and the text that it left."""
        edits = self.play()
        assert [edit.after for edit in edits[:-1]] == [edit.before for edit in edits[1:]]
        return [
            ("log" if edit.id.startswith("edit") else edit.author, self.versions.text(edit.after))
            for edit in edits
        ]


@pytest.fixture
def timeline(tmp_path):
    return Timeline(tmp_path)


def with_spaces(before, after):
    spaced = changes_between(before.replace("\t", "  "), after.replace("\t", "  "))
    return tuple(spaced)


def as_strings(before, after):
    return tuple(Change(change.old.strip(), change.new.strip()) for change in changes_between(before, after))


SPELLINGS = changes_between, with_spaces, as_strings


@pytest.mark.parametrize("spell", SPELLINGS)
@pytest.mark.parametrize(
    "story",
    [
        pytest.param([("log", B), ("log", C)], id="two logged edits"),
        pytest.param([("log", B), ("log", A)], id="there and back"),
        pytest.param([("log", B), ("agent", A), ("log", B)], id="a shell flip between logged flips"),
        pytest.param([("agent", B), ("log", A)], id="a shell flip, undone"),
        pytest.param([("log", B), ("agent", A)], id="undone by a shell flip"),
        pytest.param([("log", B), ("agent", B + "# formatted\n")], id="a formatter hook"),
    ],
)
def test_edits_too_quick_for_the_watcher(timeline, story, spell):
    before = A
    for number, (source, after) in enumerate(story):
        if source == "log":
            timeline.edited(10 + number / 1000, before, after, changes=spell(before, after))
        before = after
    timeline.seen(10 + (len(story) - 1) / 1000, before)
    assert timeline.story() == story


def test_a_draft_that_a_tool_overwrites_is_no_edit(timeline):
    timeline.seen(10, B + "draft\n")
    timeline.seen(10.004, B)
    timeline.edited(10.004, A, B, lead=0.01)
    assert timeline.story() == [("log", B)]


@pytest.mark.parametrize(("lifetime", "kinds"), [(0.03, []), (0.2, []), (0.3, ["create", "delete"])])
def test_a_new_file_that_is_soon_gone_was_a_temporary_one(tmp_path, lifetime, kinds):
    timeline = Timeline(tmp_path, first=None)
    timeline.seen(10, B)
    timeline.seen(10 + lifetime, None)
    assert [edit.kind for edit in timeline.play()] == kinds


def released_together(folder, sightings):
    """Sightings of files that are all new, none of which is released before the last is seen."""
    versions = Versions(folder)
    merger = Merger(versions, lambda path: MISSING, NoGit())
    for at, (path, text) in enumerate(sightings):
        merger.see(path, Snapshot(MISSING if text is None else versions.add(text.encode()), at, at, at))
    return list(merger.release(inf)), merger.differences.files()


def test_a_file_that_comes_and_goes_is_not_renamed_from_itself(tmp_path):
    edits, net = released_together(tmp_path, [("f", A), ("f", None)] * 2)
    assert ([edit.kind for edit in edits], net) == (["create", "delete"] * 2, [])


def test_a_new_file_can_be_renamed_while_its_creation_is_held(timeline):
    merger = Merger(timeline.versions, lambda path: MISSING, NoGit())
    for at, path, text in ((10, "f", A), (10.3, "g", A), (10.4, "f", None)):
        merger.see(path, Snapshot(timeline.digest(text), at, at, at))
    assert [(edit.path, edit.renamed_from) for edit in merger.release(10.5)] == [("f", ""), ("g", "f")]


@pytest.mark.parametrize("seed", range(20))
def test_files_with_equal_content_may_come_and_go_in_any_order(tmp_path, seed):
    choices, texts = random.Random(seed), dict.fromkeys("fghi")
    sightings = []
    for path in choices.choices("fghi", k=12):
        texts[path] = None if texts[path] else A
        sightings.append((path, texts[path]))
    _, net = released_together(tmp_path, sightings)
    assert [file.path for file in net] == [path for path, text in texts.items() if text]


def test_a_logged_edit_that_comes_too_late_is_dropped(timeline):
    timeline.seen(10, B)
    timeline.edited(10, A, B, lag=5)
    timeline.seen(20, A)
    timeline.edited(20, B, A)
    assert [text for _, text in timeline.story()] == [B, A]


@pytest.mark.parametrize("changes", [(), (Change("", "a notebook cell"),), (Change("not\n", "there\n"),)])
def test_a_logged_edit_that_does_not_fit_takes_the_change_of_its_time(timeline, changes):
    timeline.seen(10, B)
    timeline.logged(10.2, edit_of(10.01, "edit", "f", changes))
    assert timeline.story() == [("log", B)]


def test_a_file_created_and_changed_unseen(tmp_path):
    timeline = Timeline(tmp_path, first=None)
    timeline.edited(10, "", A, changes=[Change("", A, 1)])
    timeline.edited(10.001, A, B)
    timeline.seen(10.001, B)
    assert [edit.kind for edit in timeline.play()] == ["create", "modify"]


def test_a_change_during_a_long_tool_appears_at_once_and_others_are_outside_edits(timeline):
    timeline.logged(10.2, tool_call(10, "s"))
    timeline.logged(60.2, tool_result(60, "s"))
    timeline.seen(10.01, B)
    timeline.logged(70, tool_call(70, "r", "read"))
    timeline.seen(71, C)
    assert timeline.story() == [("agent", B), ("outside", C)]
    assert timeline.released_at[0] < 10.6


@pytest.mark.parametrize("logged_start", [10, 18])
def test_a_tool_that_is_logged_only_when_it_ends(timeline, logged_start):
    timeline.logged(5, tool_call(4.9, "r", "read"), tool_result(5, "r"))
    timeline.logged(9, ModelCall(9, "call", "session", "model", Usage()))
    timeline.seen(10.5, B)
    timeline.logged(18.1, tool_call(logged_start, "s"), tool_result(18, "s"))
    assert timeline.story() == [("agent", B)]


@pytest.mark.parametrize("seed", range(150))
def test_any_interleaving_gives_every_edit_once_and_in_order(timeline, seed):
    """The watcher misses any version that lasts under 10 ms; the log lags by up to 300 ms.

    Two shell edits in a row are never that close, since nothing could tell them from one.
    """
    chance = random.Random(seed)
    spell, adds_notes = chance.choice(SPELLINGS), chance.random() < 0.5
    lead = chance.choice([0.0001, 0.0004])  # the shorter makes the call and its result seem simultaneous
    at, known_at, body, before, story = 10.0, 0.0, BODIES[0], A, []
    sources = [chance.choice(["log", "log", "agent"]) for _ in range(14)]
    for number, (source, following) in enumerate(zip(sources, [*sources[1:], None], strict=True), 1):
        body = chance.choice([other for other in BODIES if other != body])
        after = design(body, number * adds_notes)
        lasts = chance.choice([0.001, 0.004, 0.02, 0.1, 0.6] if following == "log" else [0.02, 0.1, 0.6])
        if source == "log" and following == "agent" and chance.random() < 0.3:
            lasts = 0.002
        known_at = max(known_at + 0.00001, at + chance.uniform(0.04, 0.3))
        if source == "log":
            timeline.edited(at, before, after, known_at - at, spell(before, after), lead)
        else:
            timeline.shell(at - 0.0005, at + 0.0006, known_at)
        if lasts >= 0.01:
            timeline.seen(at - chance.uniform(0, 0.004), after)
        story.append((source, after.split()))
        at, before = at + lasts, after
    assert [(source, text.split()) for source, text in timeline.story()] == story


@pytest.mark.parametrize("gap", [0.02, 0.05, 0.35])
@pytest.mark.parametrize("notes", [0, 1])
def test_a_log_that_dates_its_rows_when_it_writes_them(timeline, gap, notes):
    texts = [design(BODIES[number % 2], number * notes) for number in range(15)]
    for number in range(1, 15):
        at = 10 + number * gap
        timeline.seen(at, texts[number])
        if number % 4:
            timeline.edited(at + 0.12, texts[number - 1], texts[number], lag=0.02)
        else:
            timeline.shell(at + 0.118, at + 0.12, at + 0.14)
    edits = timeline.play()
    assert [timeline.versions.text(edit.after) for edit in edits] == texts[1:]
    assert {edit.author for edit in edits} == {"agent"}


@pytest.mark.parametrize("lag", [0.03, 0.3])
@pytest.mark.parametrize("agent", ["claude-code", "codex", "gemini-cli"])
def test_a_recorded_pendulum_is_fourteen_edits(tmp_path, agent, lag):
    first, *rest = map(json.loads, (RECORDINGS / f"{agent}.tree.jsonl").read_text().splitlines())
    timeline = Timeline(tmp_path, first["content"])
    for row in rest:
        timeline.seen(row["time"] - 0.02, row["content"], lag=0.02)
    known_at = 0
    for event in recognise_file(RECORDINGS / f"{agent}.jsonl").open().read(final=True):
        timeline.logged(known_at := max(known_at, event.at + lag, first["time"]), event)
    edits = timeline.play()
    assert [timeline.versions.text(edit.after) for edit in edits] == [row["content"] for row in rest]
    assert [edit.author for edit in edits] == ["agent"] * 14
    assert sum(edit.id.startswith("tree:") for edit in edits) == 3
