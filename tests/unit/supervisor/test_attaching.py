import json

from support.workbench import FLIPWATCH, is_frozen, is_gone, wait_until

WORKING = "begin('go', 'first'); call(50_000); note('ready'); wait_for('attached'); "


def attach(bench, *options):
    process = bench.start(*options, command="watch")
    wait_until(lambda: bench.state().budget.limits.capped)
    bench.signal("attached")
    return process


def test_a_budget_counts_from_the_moment_of_attaching_and_follows_a_cleared_session(bench):
    agent = bench.agent(WORKING + "call(); begin('again', 'second'); call_for_ever(pause=0.6)", "claude")
    running = bench.spawn(agent)
    bench.await_note("ready")

    report = bench.finish(attach(bench, "--budget-tokens", 5000), 11)

    assert running.wait() != 0
    assert [session["id"] for session in report["sessions"]] == ["first", "second"]
    assert report["tokens"]["input"] in (55_000, 56_000)


def test_only_the_process_of_the_named_session_is_stopped(bench):
    agent = bench.agent("begin('go', sys.argv[1]); wait_for('attached'); call_for_ever()", "claude")
    target, neighbour = bench.spawn(agent, "target"), bench.spawn(agent, "neighbour")
    bench.await_note("pids", 2)

    bench.finish(
        attach(bench, bench.home / ".claude/projects/project/target.jsonl", "--budget-tokens", 2000), 11
    )

    assert target.wait() != 0
    assert neighbour.poll() is None


def test_a_limit_on_a_session_with_no_certain_process_is_refused(bench):
    bench.spawn(bench.agent("begin('go', 'ended'); call()", "claude")).wait()
    log = bench.home / ".claude/projects/project/ended.jsonl"

    refusal = bench.flipwatch("watch", log, "--budget-tokens", 10, status=2)

    assert "No process is tied to this session" in refusal.stderr


def test_when_its_supervisor_is_killed_an_attached_agent_is_thawed_and_left_alone(bench):
    running = bench.spawn(bench.agent(WORKING + "call_for_ever()", "claude"))
    bench.await_note("ready")
    supervisor = attach(bench, "--pid", running.pid, "--budget-tokens", "1M")
    bench.flipwatch("pause", "last")
    assert is_frozen(running.pid)

    supervisor.kill()

    wait_until(lambda: not is_frozen(running.pid))
    assert not is_gone(running.pid)


def test_observing_stores_nothing_and_ends_with_the_agent(bench):
    running = bench.spawn(bench.agent(WORKING + "call()", "claude"))
    bench.await_note("ready")
    with (said := bench.home / "said").open("w") as stderr:
        observer = bench.spawn(*FLIPWATCH, "watch", stderr=stderr)
    wait_until(lambda: "50,000 tokens" in said.read_text())
    listed = json.loads(bench.flipwatch("ls", "--json").stdout)

    bench.signal("attached")

    assert (running.wait(), observer.wait()) == (0, 0)
    assert "51,000 tokens" in said.read_text().splitlines()[-1]
    assert [(entry["kind"], entry["live"], entry["context"]) for entry in listed] == [
        ("session", True, 50_000)
    ]


def test_a_shells_foreground_job_is_paused_only_after_a_warning_and_runs_again_only_after_fg(bench, terminal):
    script = "import tty; tty.setcbreak(0); " + WORKING + "note('keys', sys.stdin.read(1)); call_for_ever()"
    terminal.type(str(bench.agent(script, "claude")))
    bench.await_note("ready")
    attach(bench, "--budget-tokens", "1M")

    assert "`fg`" in bench.flipwatch("pause", "last", status=2).stderr
    bench.flipwatch("pause", "last", "--yes")
    terminal.await_text("Stopped")
    assert "`fg`" in bench.flipwatch("resume", "last").stdout
    assert bench.state().phase == "paused"
    terminal.type("fg")
    wait_until(lambda: bench.state().phase == "running")
    terminal.press("Escape")
    assert bench.await_note("keys") == "\x1b", "its terminal's modes are back"
    bench.flipwatch("kill", "last")

    terminal.type("echo the shell $((40 + 2))")
    terminal.await_text("the shell 42")


def test_an_interactive_agent_keeps_its_terminal_through_a_pause_and_leaves_it_usable(bench, terminal):
    script = """
        import tty
        begin("go"); tty.setraw(0); print("\\x1b[?1049h\\x1b[?25llistening", flush=True)
        while True: note("keys", sys.stdin.read(1))
    """
    terminal.run(*FLIPWATCH, "run", "--interactive", "--", bench.agent(script, "claude"))
    terminal.await_text("listening")

    bench.flipwatch("pause", "last")
    terminal.press("a")
    bench.flipwatch("resume", "last")
    assert bench.await_note("keys") == "a"
    bench.flipwatch("kill", "last")

    terminal.await_text("status=13")
    terminal.type("stty -a | grep -c ' icanon' | sed s/^/cooked=/")
    terminal.await_text("cooked=1")


def test_with_two_agents_in_the_folder_the_user_must_choose(bench):
    agent = bench.agent("begin('go'); wait_for('done')", "claude")
    pids = [bench.spawn(agent).pid for _ in range(2)]
    bench.await_note("pids", 2)

    refusal = bench.flipwatch("watch", status=2).stderr

    assert all(f"--pid {pid}" in refusal for pid in pids)


def test_an_agent_under_a_launcher_is_not_the_shells_job_and_resumes_without_fg(bench, terminal):
    terminal.type(f"sh -c '{bench.agent(WORKING + 'call_for_ever()', 'claude')}; true'")
    pid = bench.await_note("pids")
    attach(bench, "--budget-tokens", "1M")

    bench.flipwatch("pause", "last")
    bench.flipwatch("resume", "last")

    assert not is_frozen(pid)


def test_rotating_an_attached_agent_gives_a_command_that_continues_with_its_options(bench):
    agent = bench.agent("note('argv', sys.argv[1:]); begin('go'); call(); wait_for('done')", "claude")
    running = bench.spawn(agent, "--model", "opus", "--continue", "go")
    bench.await_note("calls")
    attach(bench, "--budget-tokens", "1M")

    command = bench.flipwatch("rotate", "last").stdout.splitlines()[-1]

    assert running.poll() is None
    bench.spawn("sh", "-c", f"PATH={bench.home}:$PATH; {command}")
    *options, handoff = bench.await_note("argv", 2)
    assert options == ["--model", "opus"]
    assert "# Task\ngo\n" in handoff
