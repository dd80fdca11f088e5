import subprocess

import pytest

from support.workbench import wait_until


def test_plain_output_is_an_estimate_that_a_budget_holds(bench):
    agent = bench.agent("while True: print('one two three four five ' * 20); time.sleep(0.01)")

    report = bench.run("--budget-tokens", 2000, "--", agent, status=11)

    assert (report["tokens"]["accuracy"], report["calls"], report["cost_usd"]) == ("estimated", None, None)
    assert "leaves out hidden tokens" in bench.stderr


def test_text_before_the_first_usage_line_is_not_charged(bench):
    agent = bench.agent("print('a banner ' * 50); wait_for('estimated'); call(1000, 50)")
    process = bench.start("--", agent)
    wait_until(lambda: bench.state().spend.is_output_estimate)

    bench.signal("estimated")

    report = bench.finish(process, 0)
    assert (report["tokens"]["equivalent"], report["tokens"]["accuracy"]) == (1050, "exact")


def test_a_program_that_buffers_when_piped_is_seen_live_and_passed_through_unchanged(bench, monkeypatch):
    monkeypatch.delenv("PYTHONUNBUFFERED", raising=False)
    process = bench.start(
        "--", bench.agent("print('早い'); wait_for('seen'); print('late')"), stdout=subprocess.PIPE
    )

    wait_until(lambda: "早い" in bench.stored.journal.read_text())
    bench.signal("seen")

    assert process.communicate()[0] == "早い\nlate\n".encode()


def test_a_resumed_session_is_charged_only_for_what_is_new(bench):
    agent = bench.agent("begin('go'); call(700)", "claude")
    bench.spawn(agent, "--session-id", "old").wait()

    report = bench.run("--", agent, "--resume", "old", "-p", "go")

    assert (report["calls"], report["tokens"]["input"]) == (1, 700)


def test_a_missing_log_is_announced_and_stdout_is_enforced_instead(bench):
    script = """
        import json
        for n in range(10**6):
            message = {"id": str(n), "model": "claude-sonnet-4-6", "usage": {"input_tokens": 1000}}
            print(json.dumps({"type": "assistant", "session_id": session, "message": message}), flush=True)
            time.sleep(0.2)
    """

    report = bench.run("--budget-tokens", 4000, "--", bench.agent(script, "claude"), status=11)

    assert "Cannot find claude-code's session log" in bench.stderr
    assert report["calls"] in (4, 5)


def test_a_wrapper_has_one_total_for_its_sessions_and_none_for_a_strangers(bench):
    agent = bench.agent("begin(sys.argv[1]); call(int(sys.argv[2])); wait_for(sys.argv[1])", "claude")
    stranger = bench.spawn(agent, "stranger", 50_000)
    process = bench.start("--", "sh", "-c", f"{agent} first 1000; {agent} second 200")

    for name, spent in (("first", 1000), ("second", 1200)):
        wait_until(lambda spent=spent: bench.state().spent == spent)
        bench.signal(name)

    report = bench.finish(process, 0)
    assert (report["tokens"]["input"], len(report["sessions"])) == (1200, 2)
    assert stranger.poll() is None


def test_our_own_files_in_the_tree_are_not_edits_and_no_git_is_needed(bench, tmp_path, monkeypatch):
    plain = tmp_path / "plain"
    plain.mkdir()
    monkeypatch.setenv("FLIPWATCH_HOME", str(plain / "state"))

    with (plain / "out.txt").open("w") as out:
        agent = bench.agent("call(); flip(0)")
        report = bench.run("--cwd", plain, "--journal", plain / "run.jsonl", "--", agent, stdout=out)

    assert [(file["path"], file["edits"]) for file in report["files"]] == [("cache.py", 1)]
    assert report["net_diff"] == {"files": 1, "added": 4, "removed": 0}


@pytest.mark.parametrize(
    "stamp", ["2020-01-01T00:00:00Z", "2040-01-01T00:00:00Z", "9999-12-31T23:59:59-12:00", None]
)
def test_a_logs_clock_changes_neither_the_spend_nor_the_time(bench, stamp):
    row = "{'id': str(n), 'usage': {'input_tokens': 1000}}"
    script = f"for n in range(3): log('assistant', timestamp={stamp!r}, message={row}); time.sleep(0.1)"

    report = bench.run("--max-time", "1h", "--", bench.agent(script, "claude"))

    assert report["tokens"]["input"] == 3000
    assert report["elapsed_s"] < 3600


def test_usage_lines_count_however_they_are_dressed(bench):
    usage = '"usage": {"input_tokens": 1000}'
    lines = [
        '{"type": "user", "message": {"content": "hello"}}',
        f'{{"type": "assistant", "message": {{{usage}}}}}',
        f'{{"type": "assistant", "message": {{{usage}}}}}',
        f'{{"type": "turn.completed", {usage}}}',
        f"\x1b[1;39m{{\x1b[0m{usage}}}",
        f"...{{{usage}}}",
        '{"usage": {"input_tokens": 1000.0}}',
    ]

    report = bench.run("--", "printf", "%s\\n", *lines)

    assert (report["calls"], report["tokens"]["input"]) == (6, 6000)


def test_the_users_own_flips_beside_the_agents_edits_trigger_nothing(bench):
    script = """
        for n in range(6):
            def write():
                Path(f"step{n}.py").write_text("x = 1\\n")
                note("edits"); wait_for(f"flipped-{n}")
            use_tool(name="Write", work=write, file_path=f"step{n}.py", content="x = 1\\n")
    """
    process = bench.start("--on-oscillation", "kill", "--", bench.agent(script, "claude"))

    for n in range(6):
        bench.await_note("edits", n + 1)
        (bench.project / "mine.py").write_text(f"DEBUG = {n % 2}\n")
        wait_until(lambda n=n: len(getattr(bench.state().files.by_path.get("mine.py"), "marks", ())) > n)
        bench.signal(f"flipped-{n}")

    assert "mine.py" not in [file["path"] for file in bench.finish(process, 0)["files"]]
