import subprocess
from zlib import crc32

import pytest
from hypothesis import given
from hypothesis import strategies as st

from flipwatch.diffs.edits import MAX_CHANGE_CHARACTERS, Writes, changes_between, changes_in_patch, edit_of
from flipwatch.model.events import Change

texts = st.lists(st.sampled_from(["a = 1\n", "b()\n", "c\fd\n", "}\n", "\n", "e\r\n", "  b()\n", "é"])).map(
    "".join
)


def edit(*changes, path="a.py"):
    return edit_of(0, "1", path, changes)


def hunks(old, new, path="a.py"):
    return edit(Change(old, new), path=path).hunks


@given(before=texts, after=texts)
def test_counts_agree_with_git(tmp_path_factory, before, after):
    folder = tmp_path_factory.mktemp("versions")
    (folder / "old").write_bytes(before.encode())
    (folder / "new").write_bytes(after.encode())
    command = ["git", "diff", "--no-index", "--minimal", "--numstat", "--patch", "old", "new"]
    diff = subprocess.run(command, cwd=folder, capture_output=True, check=False).stdout.decode()
    expected = tuple(map(int, diff.split()[:2])) or (0, 0)
    for changes in changes_between(before, after), changes_in_patch(diff):
        counted = edit(*changes)
        assert (counted.added, counted.removed) == expected


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [
        ("import os", "import os\nimport re", (1, 0)),
        ("30", "60", (1, 1)),
        ("a\nb\n", "", (0, 2)),
        ("", "a\n\nb", (3, 0)),
        ("a\n", "  a\n", (1, 1)),
        ("a", "\ud800", (1, 1)),
    ],
)
def test_counts_of_bare_replacements(old, new, counts):
    counted = edit(Change(old, new))
    assert (counted.added, counted.removed) == counts


def test_distant_changes_keep_their_own_context_and_line():
    lines = [f"line {number}\n" for number in range(1, 31)]
    after = "".join(lines).replace("line 10\n", "ten\n").replace("line 25\n", "")
    first, second = changes_between("".join(lines), after)
    assert first == Change("".join(lines[6:13]), "".join([*lines[6:9], "ten\n", *lines[10:13]]), 7)
    assert second.line == 22


def test_a_write_is_compared_with_the_last_one():
    writes = Writes()
    assert writes.changes("a.py", "a\n") == [Change("", "a\n", 1)]
    assert writes.changes("a.py", "a\nb\n") == [Change("a\n", "a\nb\n", 1)]


def test_a_huge_edit_keeps_its_counts_and_fingerprints_but_not_its_text():
    huge = edit(Change("", "x" * MAX_CHANGE_CHARACTERS + "\n"))
    assert (huge.added, len(huge.hunks), huge.changes) == (1, 1, ())


def test_fingerprints_are_the_same_in_every_process():
    (hunk,) = hunks("def f():\n    x = 'a',  # why\n}\n", "def f():\n    x = 2\n}\n")
    assert (hunk.removed, hunk.added) == ((crc32(b'x="a"'),), (crc32(b"x=2"),))
    assert (hunk.above, hunk.below) == ((crc32(b"deff():"),), ())


def test_unchanged_lines_divide_a_change_into_places():
    assert len(hunks("a = 1\nkeep()\nstay()\nb = 1\n", "a = 2\nkeep()\nstay()\nb = 2\n")) == 2


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("f('a')\n", '\tf( "a" );\r\n'),
        ("f(a, b)\n", "f(\n    a,\n    b,\n)\n"),
        ("x = a + b\n", "x = (\n    a\n    + b\n)\n"),
        ("one two\nthree\n", "one\ntwo three\n"),
        ("", "import pdb; pdb.set_trace()\nlogger.debug(x)\n"),
        ("return None\n", ""),
        ("", "from os import path\n"),
    ],
)
def test_layout_and_debug_output_are_no_design(old, new):
    assert all(hunk.incidental for hunk in hunks(old, new))


def test_two_slashes_open_a_comment_except_in_python():
    change = "x = a // 2\nf()\n", "x = a // 3\ng()\n"
    assert [len(hunks(*change, path)[0].added) for path in ("a.py", "a.go")] == [2, 1]
