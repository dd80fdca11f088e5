import pytest

from flipwatch.runs.journal import read_journal
from flipwatch.tui.transcript import Transcript

GROWING = """
    me, first = sys.argv[-1], {"one": 10_000, "two": 50_000}[sys.argv[-1]]
    begin(me)
    (HOME / me).touch()
    wait_for("two")
    for step in range(4):
        call(first + 1800 * step, says=f"I am {me}.")
        time.sleep(0.4)
"""


def lines(bench):
    transcript, state = Transcript(), bench.state()
    transcript.extend(read_journal(bench.stored.journal).read(), 0, [])
    entries = (
        transcript.entry(n, state, with_results=False) for n in range(transcript.count(state.position))
    )
    return [entry.text for entry in entries]


def test_two_agents_at_once_each_have_a_context_and_a_label(bench):
    agent = bench.agent(GROWING, "claude")
    script = f"{agent} -p one & until [ -e ~/one ]; do sleep 0.05; done; {agent} -p two; wait"

    report = bench.run("--", "sh", "-c", script)

    state = bench.state()
    assert (state.context.growth_per_call, state.lanes[1].growth_per_call) == (1800, 1800)
    assert [session["peak_context"] for session in report["sessions"]] == [15_400, 55_400]
    assert {"[agent 1] I am one.", "[agent 2] I am two."} <= set(lines(bench))


def test_the_agents_of_a_loop_share_one_context(bench):
    agent = bench.agent("begin('go'); call(); time.sleep(0.4)", "claude")

    report = bench.run("--", "sh", "-c", f"for n in 1 2 3; do {agent} -p go; done")

    assert (len(report["sessions"]), len(bench.state().context.points), bench.state().lanes) == (3, 3, {})


@pytest.mark.parametrize("calling", ["call", "gated_call"])
def test_an_agent_that_a_tool_starts_is_a_subagent(bench, calling):
    script = f"""
        begin(sys.argv[sys.argv.index("-p") + 1])
        if "inner" in sys.argv:
            {calling}(90_000); time.sleep(1); sys.exit()
        {calling}(1000)
        note("outer", session)
        subprocess.run(["sh", "-c", sys.argv[0] + " -p inner; true"])
        {calling}(2000)
    """

    report = bench.run("--", bench.agent(script, "claude"), "-p", "outer")

    state = bench.state()
    assert [(each["id"], each["calls"]) for each in report["sessions"]] == [(bench.notes("outer")[0], 3)]
    assert [each["calls"] for each in report["subagents"]] == [1]
    assert (state.session, state.context.peak) == (bench.notes("outer")[0], 2000)
    assert [prompt.text for prompt in state.activity.prompts] == ["outer"]
