"""Messages and refusals, with a stand-in that speaks for Claude Code's hook."""

import pytest

from flipwatch.model import commands
from flipwatch.runs.live_run import send
from flipwatch.supervisor.kept_version import KeptVersion
from support.workbench import FLIPWATCH, wait_until

LISTENER = """
    begin("go")
    while True:
        gated_call(10)
        note("others", ask("tool", subagent="helper", listens=True))
        if said := ask("tool", listens=True).get("say"):
            note("heard", said)
            break
        time.sleep(0.05)
"""
LOCKED, UNLOCKED = "with lock:\n    value = fetch(key)\n", "value = cache.setdefault(key, fetch(key))\n"


def claude(bench, script):
    return bench.agent(script, "claude"), "-p", "go"


def test_a_message_reaches_the_main_thread_whole_and_counts_as_an_instruction(bench):
    process = bench.start("--", *claude(bench, LISTENER))
    bench.await_note("calls")
    text = 'Leave "cache.py" alone,\n$(not run) naïve 🙂'

    assert "next call" in bench.flipwatch("say", "last", text).stdout

    bench.finish(process, 0)
    assert bench.notes("heard")[0].endswith(f"\n\n{text}")
    assert not any(bench.notes("others"))
    assert [prompt.text for prompt in bench.state().activity.prompts] == ["go", text]
    assert "your message was delivered" in bench.stderr


def test_m_sends_a_message_from_the_screen(bench, terminal):
    terminal.run(*FLIPWATCH, "run", "--", *claude(bench, LISTENER))
    terminal.await_text("RUNNING")

    terminal.press("m")
    terminal.await_text("Message the agent")
    terminal.type("quit [b]it[/b]")

    terminal.await_text("your message was delivered")
    terminal.await_text("quit [b]it[/b]")
    assert bench.await_note("heard").endswith("quit [b]it[/b]")


def test_a_message_that_never_went_out_is_reported(bench):
    process = bench.start("--", *claude(bench, "begin('go'); gated_call(); wait_for('end')"))
    bench.await_note("calls")

    bench.flipwatch("say", "last", "Too late.")
    assert "from 1 to" in bench.flipwatch("say", "last", " ", status=2).stderr
    bench.signal("end")

    bench.finish(process, 0)
    assert "before your message could be delivered" in bench.stderr
    assert len(bench.state().activity.prompts) == 1


@pytest.mark.parametrize(
    ("options", "name", "reason"),
    [
        (["--no-hooks"], "claude", "--no-hooks"),
        ([], "claude", "not checked in"),
        ([], "aider", "none for aider"),
    ],
)
def test_without_a_gate_say_tells_why_it_cannot(bench, options, name, reason):
    bench.start(*options, "--", bench.agent("begin('go'); call_for_ever(10)", name), "-p", "go")
    wait_until(lambda: bench.notes("calls") and (name == "aider" or bench.state().brake))

    assert reason in bench.flipwatch("say", "last", "Stop.", status=2).stderr


def test_after_a_keep_the_agent_is_told_and_a_flip_back_is_refused_until_the_user_speaks(bench):
    script = """
        begin("go"); gated_call()
        for number in range(4):
            use_tool(work=lambda: (flip(number), time.sleep(0.3)), command="flip")
        for moment in ("kept", "allowed"):
            wait_for(moment)
            note("heard", ask("tool", listens=True))
            note("answers", ask("tool", tool="Edit", input={"path": "cache.py", "new_string": DESIGNS[1]}))
    """
    process = bench.start("--", *claude(bench, script))
    wait_until(
        lambda: bench.notes("calls") and sum(f.edits for f in bench.state().files.by_path.values()) == 4
    )

    for command in (commands.PreviewKeep("cache.py", 1), commands.Keep("cache.py", 1), commands.Resume()):
        assert send(bench.stored, command).ok
    bench.signal("kept")
    assert "chose to keep" in bench.await_note("answers")["deny"]
    bench.flipwatch("say", "last", "Either design will do.")
    bench.signal("allowed")

    bench.finish(process, 0)
    assert "restored an earlier version of cache.py" in bench.notes("heard")[0]["say"]
    assert bench.notes("answers")[1] == {}


def patch(old, new):
    lines = [*(f"-{line}" for line in old.splitlines()), *(f"+{line}" for line in new.splitlines())]
    return {"command": "\n".join(["*** Begin Patch", "*** Update File: src/cache.py", "@@", *lines])}


@pytest.mark.parametrize(
    ("tool", "given", "is_refused"),
    [
        ("Edit", {"file_path": "/p/src/cache.py", "old_string": LOCKED, "new_string": UNLOCKED}, True),
        ("edit", {"path": "src/cache.py", "edits": [{"oldText": LOCKED, "newText": f"  {UNLOCKED}"}]}, True),
        ("Write", {"file_path": "src/cache.py", "content": f"import os\n{UNLOCKED}"}, True),
        ("apply_patch", patch(LOCKED, UNLOCKED), True),
        ("Bash", {"command": f"cat > src/cache.py <<'E'\n{UNLOCKED}E"}, True),
        (
            "Edit",
            {"file_path": "src/cache.py", "old_string": LOCKED, "new_string": f"log(key)\n{LOCKED}"},
            False,
        ),
        (
            "Edit",
            {"file_path": "src/cache.py", "old_string": "", "new_string": "def lost_work(): ..."},
            False,
        ),
        ("Edit", {"file_path": "src/other.py", "old_string": "", "new_string": UNLOCKED}, False),
        ("Bash", {"command": f"grep '{UNLOCKED.strip()}' src/cache.py 2>&1"}, False),
        ("Grep", {"path": "src/cache.py", "pattern": UNLOCKED}, False),
        ("Edit", None, False),
    ],
)
def test_only_an_edit_that_brings_back_a_rival_design_is_refused(tool, given, is_refused):
    versions = [LOCKED, UNLOCKED, LOCKED, UNLOCKED + "def lost_work(): ...\n", LOCKED]

    assert (
        KeptVersion("src/cache.py", [text.encode() for text in versions]).is_undone_by(tool, given)
        == is_refused
    )


def test_where_a_block_went_in_and_out_taking_it_out_again_is_refused():
    kept = KeptVersion("src/cache.py", [b"", LOCKED.encode(), b"", LOCKED.encode()])

    assert kept.is_undone_by("apply_patch", patch(LOCKED, ""))
    assert not kept.is_undone_by("apply_patch", patch("    value = fetch(key)", "    value = fetch(key, 5)"))
