import subprocess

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
