"""The real screen, in a real terminal, on a real supervisor."""

from support.agent_trials import DATA
from support.workbench import FLIPWATCH, is_gone, wait_until

WORKING = "note('pids', os.getpid()); call(); print('working on 界'); wait_for('go-on'); call_for_ever()"


def test_the_budget_outlives_the_screen_and_the_user_can_come_back(bench, terminal):
    terminal.run(*FLIPWATCH, "run", "--budget-tokens", "4k", "--", bench.agent(WORKING))
    terminal.await_text("working on 界")

    terminal.hang_up()
    bench.signal("go-on")

    wait_until(lambda: bench.state().phase == "paused")
    assert len(bench.notes("calls")) in (4, 5)
    terminal.run(*FLIPWATCH, "watch", "last")
    terminal.await_text("Paused at a limit")
    terminal.press("k")
    wait_until(lambda: terminal.press("y") or "KILLED" in terminal.screen())
    terminal.press("q")
    terminal.await_text("status=13")
    assert is_gone(bench.await_note("pids"))


def test_a_prompt_on_stdin_goes_to_the_agent_and_the_keys_to_the_screen(bench, terminal):
    agent = bench.agent("print('was told', sys.stdin.read())")

    terminal.type(f'echo "$((6 * 7))" | {" ".join(FLIPWATCH)} run -- {agent}; echo "status=$?"')

    terminal.await_text("was told 42")
    terminal.await_text("FINISHED")
    terminal.press("q")
    terminal.await_text("status=0")


def test_replay_opens_an_agents_own_log_on_its_findings(terminal):
    terminal.run(*FLIPWATCH, "replay", DATA / "claude-code/captures/pendulum.jsonl")

    terminal.await_text("src/cache.py began to flip")
    terminal.press("q")
    terminal.await_text("status=0")
